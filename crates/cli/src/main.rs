//! The `epigrid` command, with the built-in models.

// mimalloc asks for huge pages, which make the steps of a large grid about 10 % faster.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    epigrid::main(std::env::args_os(), epigrid::Loader::built_in()).into()
}

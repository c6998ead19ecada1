//! The `epigrid` command, with the built-in models.

// It asks for huge pages, which make the steps of a large grid about a tenth quicker.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    epigrid::main(std::env::args_os(), epigrid::Loader::built_in()).into()
}

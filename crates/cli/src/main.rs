//! The `epigrid` command, with the built-in models.

fn main() -> std::process::ExitCode {
    epigrid::main(std::env::args_os(), epigrid::Loader::built_in()).into()
}

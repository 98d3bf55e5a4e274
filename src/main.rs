//! The `kelvin` command.

fn main() -> std::process::ExitCode {
    kelvin::main()
}

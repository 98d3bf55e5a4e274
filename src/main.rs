//! The `kelvin` command.

/// The passes allocate a great deal from every thread, and it asks the system for memory in large pages.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    kelvin::main()
}

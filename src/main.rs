//! The `usher` program.

use std::process::ExitCode;

// Loading and compiling policies is mostly small allocations, which mimalloc serves faster than the system
// allocator, above all musl's.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    usher::cli::main()
}

//! The `usher` program.

use std::process::ExitCode;
use std::thread;
use std::time::Duration;

// Loading and compiling policies is mostly small allocations, which mimalloc serves faster than the system
// allocator, above all musl's.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// mimalloc returns freed memory to the system only in the course of later large allocations. Without this, a server
/// would keep what a burst of lookups took.
fn return_freed_memory() {
    loop {
        thread::sleep(Duration::from_secs(10));
        mimalloc::collect(true);
    }
}

/// How long freed pages stay resident. With mimalloc's own delay, a server's peak is 1.5 MiB higher.
const PURGE_DELAY_MS: std::ffi::c_long = 25;

fn main() -> ExitCode {
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, PURGE_DELAY_MS);
    // usher also works without this thread.
    _ = thread::Builder::new().spawn(return_freed_memory);
    usher::cli::main()
}

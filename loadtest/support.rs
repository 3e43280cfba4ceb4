//! The parts of the integration tests' harness that start programs and control planes.

#![allow(dead_code, reason = "the tests use the rest")]
#![allow(clippy::unwrap_used, clippy::panic, reason = "a harness that cannot start ends the run")]

#[path = "../tests/it/support/authority.rs"]
mod authority;
#[path = "../tests/it/support/client.rs"]
mod client;
#[path = "../tests/it/support/control_plane.rs"]
mod control_plane;
#[path = "../tests/it/support/process.rs"]
mod process;
#[path = "../tests/it/support/wait.rs"]
mod wait;

pub use self::authority::{Authority, Identity};
pub use self::client::{Client, Response};
pub use self::control_plane::{ADMIN_TOKEN, ControlPlane};
pub use self::process::{Daemon, Finished, free_port, program, run, skip};
pub use self::wait::{wait_for, wait_until};

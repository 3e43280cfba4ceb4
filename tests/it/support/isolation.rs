//! Runs a test again inside network and mount namespaces of its own, where only loopback exists.

use std::path::Path;
use std::process::Command;

use super::{program, run, skip};

const INSIDE: &str = "INSIDE_TEST_NAMESPACES";

/// Whether the caller is the copy of the test that runs inside. If not, that copy has passed or was skipped.
pub fn is_isolated() -> bool {
    if std::env::var_os(INSIDE).is_some() {
        run(Command::new("ip").args(["link", "set", "lo", "up"]), "").success();
        return true;
    }
    if program("unshare").and(program("ip")).is_none() {
        return false;
    }
    let unshare = |program: &Path| {
        let mut command = Command::new("unshare");
        command.args(["--map-root-user", "--net", "--mount"]).arg(program).env(INSIDE, "1");
        command
    };
    if !run(&mut unshare(Path::new("true")), "").ok() {
        skip("this user may not make namespaces");
        return false;
    }
    let test = std::thread::current().name().unwrap().to_owned();
    let inside = run(unshare(&std::env::current_exe().unwrap()).args(["--exact", &test]), "");
    assert!(inside.ok() && inside.stdout.contains("1 passed"), "{}{}", inside.stdout, inside.stderr);
    false
}

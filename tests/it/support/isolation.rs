//! Runs a test again inside namespaces of its own, from which no other host can be reached.

use std::process::Command;

use super::{program, run, skip};

const INSIDE: &str = "INSIDE_TEST_NAMESPACES";

/// Whether the caller is the copy of the test that runs where only loopback exists. If not, that copy has passed
/// or was skipped.
pub fn is_isolated() -> bool {
    runs_under(&["--map-root-user", "--net", "--mount"], "this user may not make namespaces")
}

/// The same, with the namespaces that `arguments` of unshare ask for. `refusal` is the reason for a skip.
pub(super) fn runs_under(arguments: &[&str], refusal: &str) -> bool {
    if std::env::var_os(INSIDE).is_some() {
        run(Command::new("ip").args(["link", "set", "lo", "up"]), "").success();
        return true;
    }
    if program("unshare").and(program("ip")).is_none() {
        return false;
    }
    let unshare = || {
        let mut command = Command::new("unshare");
        command.args(arguments).env(INSIDE, "1");
        command
    };
    if !run(unshare().arg("true"), "").ok() {
        skip(refusal);
        return false;
    }
    let test = std::thread::current().name().unwrap().to_owned();
    let again = ["--exact", &test, "--include-ignored", "--show-output"];
    let inside = run(unshare().arg(std::env::current_exe().unwrap()).args(again), "");
    println!("{}{}", inside.stdout, inside.stderr);
    assert!(inside.ok() && inside.stdout.contains("1 passed"), "the test failed in its namespaces");
    false
}

//! Faults that Kyverno's users have reported, each as a test that states the right result.

use crate::support::{assert_contains, repository, run, usher};

#[test]
fn every_reported_case_gives_its_stated_result() {
    for case in std::fs::read_dir(repository("tests/reported")).unwrap() {
        let tested = run(usher().args(["test", "--strict", "--require-tests"]).arg(case.unwrap().path()), "");
        assert!(tested.ok(), "{}{}", tested.stdout, tested.stderr);
        assert_contains(&tested.stdout, "and 0 tests failed");
    }
}

//! The `checks` of a test: assertion trees about the results of rules.

use super::judge::Findings;
use super::manifest::Check;
use crate::cli::offline::Evaluation;
use crate::cli::{Error, Result};

pub fn run(_: &Check, _: &[Evaluation], _: &mut Findings) -> Result<()> {
    Err(Error::new("checks are not supported"))
}

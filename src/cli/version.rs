//! `usher version`.

use std::io::Write;

use super::{Exit, Result, terminal};

/// The release whose behaviour usher is checked against.
const KYVERNO_VERSION: &str = "1.17.1";

pub fn run() -> Result<Exit> {
    let mut out = terminal::stdout();
    writeln!(out, "Version: {}", env!("CARGO_PKG_VERSION"))?;
    writeln!(out, "Compatible with: Kyverno {KYVERNO_VERSION}")?;
    out.flush()?;
    Ok(Exit::SUCCESS)
}

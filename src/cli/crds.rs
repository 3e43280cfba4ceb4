//! `usher crds`: the CustomResourceDefinitions, for `kubectl apply -f -`.

use std::io::Write;

use super::{Exit, Result, terminal};
use crate::cluster::crds;
use crate::value::yaml;

pub fn run() -> Result<Exit> {
    let mut out = terminal::stdout();
    for definition in crds::definitions() {
        write!(out, "---\n{}", yaml::to_string(&definition))?;
    }
    Ok(Exit::SUCCESS)
}

//! `usher schema`: the JSON Schema of policies and exceptions, for editors.

use std::io::Write;

use serde_json::{Map, Value as Json, json};

use super::{Error, Exit, Result, terminal};
use crate::cluster::kinds::{KINDS, Kind};
use crate::policy::Invalid;
use crate::policy::schema::Described;

#[derive(clap::Args)]
pub struct Args {
    /// Only this kind, such as ClusterPolicy or vpol [default: all, and any other document passes]
    kind: Option<String>,
}

pub fn run(args: &Args) -> Result<Exit> {
    let all: Vec<_> =
        KINDS.iter().filter_map(|kind| Some((kind, Described::of(kind.group, kind.kind)?))).collect();
    let is_wanted = |kind: &Kind| {
        let names = [kind.kind, kind.short_name, &kind.plural()];
        args.kind.as_ref().is_none_or(|wanted| names.iter().any(|name| name.eq_ignore_ascii_case(wanted)))
    };
    let wanted: Vec<_> = all.iter().filter(|(kind, _)| is_wanted(kind)).collect();
    if let Some(name) = args.kind.as_ref().filter(|_| wanted.is_empty()) {
        let known: Vec<_> = all.iter().map(|(kind, _)| kind.kind).collect();
        return Err(Error::new(
            Invalid::new(format_args!("there is no kind {name:?}")).suggesting(name, &known),
        ));
    }
    let mut definitions = Map::new();
    let cases: Json =
        wanted.iter().map(|(kind, described)| case(kind, *described, &mut definitions)).collect();
    let mut kinds: Vec<_> = wanted.iter().map(|(kind, _)| kind.kind).collect();
    kinds.sort_unstable();
    kinds.dedup();
    let kind = if args.kind.is_some() { json!({"enum": kinds}) } else { json!({"examples": kinds}) };
    let schema = json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "Policies and exceptions, as usher reads them",
        "properties": {"kind": kind},
        "allOf": cases,
        "definitions": definitions,
    });
    let mut out = terminal::stdout();
    writeln!(out, "{schema:#}")?;
    out.flush()?;
    Ok(Exit::SUCCESS)
}

/// What a document must be like if it is of `kind`.
fn case(kind: &Kind, described: Described, definitions: &mut Map<String, Json>) -> Json {
    let versions: Vec<_> = kind.versions.iter().map(|version| format!("{}/{version}", kind.group)).collect();
    let in_group = format!("^{}/", regex::escape(kind.group));
    json!({
        "if": {
            "type": "object",
            "required": ["apiVersion", "kind"],
            "properties": {"apiVersion": {"pattern": in_group}, "kind": {"const": kind.kind}},
        },
        "then": {
            "description": described.description,
            "required": ["metadata", "spec"],
            "additionalProperties": false,
            "properties": {
                "apiVersion": {"enum": versions},
                "kind": {},
                "metadata": {"type": "object", "required": ["name"]},
                "spec": described.json_schema(definitions),
                "status": {},
            },
        },
    })
}

//! Real requests to compare on: those in recordings, and those that the cluster's objects would make.

use std::path::PathBuf;

use serde_json::Value as Json;

use super::compare::{Base, Case, Evidence};
use super::kinds::Kinds;
use crate::cli::apply::LiveCluster;
use crate::cli::replay::{Batch, Input};
use crate::cli::{Error, Result};
use crate::policy::{Definition, Operation};

/// Takes the requests a batch at a time, so that memory does not grow with a recording.
type Check<'c> = &'c mut dyn FnMut(&[Case], Evidence);

fn base(cluster: &LiveCluster) -> Base {
    cluster.lookup.clone()
}

pub fn learn_kinds(cluster: &LiveCluster, known: &mut Kinds) -> Result<()> {
    let mut definitions =
        cluster.discovery.resources.iter().filter(|it| it.kind == "CustomResourceDefinition");
    if let Some(served) = definitions.next() {
        cluster.objects(served)?.iter().for_each(|it| known.learn(it));
    }
    Ok(())
}

pub fn recorded(paths: &[PathBuf], cluster: Option<&LiveCluster>, check: Check<'_>) -> Result<()> {
    let (mut input, mut batch, mut count) = (Input::open(paths)?, Batch::default(), 0);
    while input.next(&mut batch)? {
        let mut cases = Vec::new();
        for piece in batch.pieces() {
            let text = String::from_utf8_lossy(piece.bytes);
            match serde_json::from_str::<Json>(text.trim_start_matches('\u{feff}')) {
                Ok(mut line) if line["request"].is_object() => {
                    cases.push(Case { base: cluster.map(base), ..Case::new(line["request"].take()) })
                }
                Ok(line) if line.get("usherRecording").is_some() => {}
                // The recorder may be writing the last line still.
                Err(_) if piece.is_unfinished => {}
                _ => {
                    return Err(Error::new(format_args!(
                        "{}:{}: this is no AdmissionReview",
                        batch.file, piece.line
                    )));
                }
            }
        }
        count += cases.len();
        check(&cases, Evidence::Recordings);
    }
    if count == 0 && !paths.is_empty() { Err(Error::new("the recordings hold no request")) } else { Ok(()) }
}

/// Each object is judged as if it were being created, and as if it were being deleted.
pub fn stored(cluster: &LiveCluster, policies: &[&Definition], check: Check<'_>) -> Result<()> {
    let mut listed = Vec::new();
    for served in policies.iter().flat_map(|it| cluster.resources_of(it)) {
        if listed.contains(&served) {
            continue;
        }
        listed.push(served);
        for objects in cluster.objects(served)?.chunks(500) {
            let cases = objects.iter().flat_map(|object| {
                [Operation::Create, Operation::Delete].map(|operation| Case {
                    base: Some(base(cluster)),
                    ..Case::about(object, None, operation, [&served.plural, ""], &Json::Null)
                })
            });
            check(&Vec::from_iter(cases), Evidence::Cluster);
        }
    }
    Ok(())
}

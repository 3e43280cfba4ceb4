//! The routes that concern usher itself. They validate policies and exceptions, prove that the API server can reach
//! usher, and mark the requests that Kyverno mutates.

use std::sync::Arc;

use bytes::Bytes;
use serde_json::Value as Json;

use super::limits::Shed;
use super::pool::Unfinished;
use super::reply::Refusal;
use super::review::{Received, answer_unread};
use super::{Gateway, PolicyCheck};
use crate::admission::Answer;
use crate::engine::Compiled;
use crate::expr::{Budget, Claim};
use crate::kube::is_whole;
use crate::lookups::live::GlobalEntry;
use crate::policy::{Loaded, admission};
use crate::value::{Document, Parser};

/// About how many times a definition is in memory while it is checked.
const COPIES: usize = 8;

/// What a marked object has as its `metadata.selfLink`. The API server passes that field from one webhook to the next,
/// and never stores it.
pub const MARK: &str = "mutated-by-kyverno";

/// Warnings, or the reason for a denial.
type Judgement = Result<Vec<String>, String>;

/// Denies a policy or an exception that usher could not put in force.
pub(super) async fn check_definition(gateway: &Arc<Gateway>, received: Received) -> Result<Bytes, Refusal> {
    let (body, deadline) = (received.body.clone(), received.deadline);
    let too_slow = || Err("usher could not check it before the request's deadline".to_owned());
    let cluster = gateway.hooks.policy_check.clone();
    let judgement =
        match gateway.pool.computing.run(deadline, move || compile(received, cluster.as_deref())).await {
            Ok(compiled) => match (compiled?, &gateway.hooks.policy_check) {
                ((Some(request), Ok(warnings)), Some(cluster)) => {
                    let checked = tokio::time::timeout_at(deadline.into(), cluster.check(request)).await;
                    checked.unwrap_or_else(|_| too_slow()).map(|more| [warnings, more].concat())
                }
                ((_, judgement), _) => judgement,
            },
            Err(Unfinished::Refused) => return Err(Refusal::Overloaded(Shed::Queue)),
            Err(Unfinished::Expired) => too_slow(),
            Err(Unfinished::Panicked) => {
                Err("usher met an internal error, which its log describes".to_owned())
            }
        };
    let warnings: Vec<_> = judgement.iter().flatten().map(String::as_str).collect();
    let answer = Answer {
        denial: judgement.as_ref().err().map(String::as_str),
        warnings: &warnings,
        ..Answer::default()
    };
    answer_unread(&body, |reviewer, body| reviewer.answer(body, &answer))
}

/// The AdmissionRequest, unless there is nothing in it to judge, and what compiling its object shows.
fn compile(
    received: Received,
    cluster: Option<&dyn PolicyCheck>,
) -> Result<(Option<Json>, Judgement), Refusal> {
    let (claim, needed) = (Claim::default(), Parser::footprint(&received.body) * COPIES);
    if let Err(halt) = Budget::until(received.deadline).shared().cover(needed, &claim) {
        return Ok((None, Err(format!("usher could not check it: {halt}"))));
    }
    let review = Document::parse(&received.body).map_err(|error| Refusal::Malformed(error.to_string()))?;
    let request = review.value().field("request");
    let (object, old) = (request.field("object"), request.field("oldObject"));
    // It must remain possible to remove the finalizers of a broken policy, so that it can be deleted.
    let is_going =
        !object.at(&["metadata", "deletionTimestamp"]).is_null() && object.field("spec") == old.field("spec");
    if object.is_null() || is_going {
        return Ok((None, Ok(Vec::new())));
    }
    // usher's watch would skip this object, so it would be stored but never be in force.
    if !is_whole(object) {
        return Ok((None, Err("it is nested too deeply".into())));
    }
    let known = |object: Json| match cluster {
        Some(cluster) => cluster.without_unknown_defaults(object, received.deadline),
        None => object,
    };
    let (object, old) = (known(object.to_json()), (!old.is_null()).then(|| known(old.to_json())));
    if object["kind"] == "GlobalContextEntry" {
        return Ok((None, GlobalEntry::from_json(&object).map(|_| Vec::new()).map_err(|it| it.to_string())));
    }
    let mut request = request.to_json();
    request["object"] = object.clone();
    let judgement = admission::review(&object, old.as_ref()).and_then(|warnings| {
        let compiled = Loaded::from_json(object).and_then(|loaded| Compiled::new(&loaded));
        compiled.map(|_| warnings).map_err(|diagnostic| diagnostic.to_string())
    });
    Ok((Some(request), judgement))
}

/// Marks the object, so that whoever sent it in a dry run sees that the API server called usher.
pub(super) fn verify(body: &[u8]) -> Result<Bytes, Refusal> {
    let patch = r#"[{"op":"add","path":"/metadata/annotations","value":{"kyverno.io/reached":"true"}}]"#;
    answer_unread(body, |reviewer, body| {
        reviewer.answer(body, &Answer { patch: Some(patch), ..Answer::default() })
    })
}

/// A deletion has no object, and the options of a `CONNECT` have no metadata.
pub(super) fn mark(body: &[u8]) -> Result<Bytes, Refusal> {
    let review = Document::parse(body).map_err(|error| Refusal::Malformed(error.to_string()))?;
    let can_be_marked = review.value().at(&["request", "object", "metadata"]).as_object().is_some();
    let patch = format!(r#"[{{"op":"add","path":"/metadata/selfLink","value":"{MARK}"}}]"#);
    let answer = Answer { patch: can_be_marked.then_some(&patch), ..Answer::default() };
    answer_unread(body, |reviewer, body| reviewer.answer(body, &answer))
}

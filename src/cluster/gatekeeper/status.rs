//! The leader's loop that makes the CRDs, and writes the status of Gatekeeper's objects where it would change.
//!
//! The audit's part of a constraint's status has a writer of its own, so each patches only its own fields.

use std::collections::HashMap;
use std::time::Duration;

use http::Method;
use serde_json::{Value as Json, json};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::crds;
use crate::cluster::catalog::Entry;
use crate::cluster::kinds::{CONSTRAINT, GATEKEEPER, StatusLayout, TEMPLATE};
use crate::cluster::webhook_reconciler::Enforcement;
use crate::cluster::{Cluster, Installation};
use crate::kube::{Api, ApiError, Backoff, Call, Collection, Discovery};
use crate::policy::gatekeeper::{CONSTRAINTS, Object, Spec};

/// A Gatekeeper that still runs would undo each write at once.
const BETWEEN_PASSES: Duration = Duration::from_millis(250);

/// By a template's uid: the generation whose CRD was last applied, and why the API server refused it.
type Applied = HashMap<String, (Option<i64>, Option<String>)>;

/// Never returns.
pub async fn write(cluster: &Cluster, mut enforced: watch::Receiver<Enforcement>) {
    let (mut applied, mut backoff) = (Applied::new(), Backoff::default());
    loop {
        let (enforcement, discovery) =
            (enforced.borrow_and_update().clone(), cluster.discovery.borrow().clone());
        let pause = match pass(cluster, &enforcement, &discovery, &mut applied).await {
            Ok(()) => {
                backoff.reset();
                Duration::MAX
            }
            Err(error) => {
                tracing::warn!(%error, "cannot write a CRD or a status for Gatekeeper's objects; trying again");
                backoff.next_pause()
            }
        };
        sleep(BETWEEN_PASSES).await;
        _ = timeout(pause, enforced.changed()).await;
    }
}

/// One object that cannot be written holds up no other.
async fn pass(
    cluster: &Cluster,
    enforcement: &Enforcement,
    discovery: &Discovery,
    applied: &mut Applied,
) -> Result<(), ApiError> {
    let (api, mut outcome, mut earlier) = (&cluster.api, Ok(()), std::mem::take(applied));
    let mut note = |written: Result<(), ApiError>| match written {
        Err(error) if !error.is_conflict() && !error.is_not_found() => outcome = Err(error),
        _ => {}
    };
    // Those that Gatekeeper has installed serve as well, and are left as they are.
    let is_known = !discovery.resources.is_empty();
    for kind in
        GATEKEEPER.iter().filter(|it| is_known && discovery.versions(it.group, &it.plural()).next().is_none())
    {
        note(api.create(&Collection::crds().path(), &crds::of_kind(kind)).await.map(drop));
    }
    for entry in enforcement.catalog.entries.iter().filter(|entry| entry.kind.status == StatusLayout::ByPod) {
        let (mut problem, mut created) = (entry.fault.as_deref().map(String::from), None);
        if let Some(Object { metadata, spec: Spec::Template(template) }) =
            entry.definition().and_then(|it| it.gatekeeper())
        {
            let is_served = discovery.versions(CONSTRAINTS, &metadata.name).next().is_some();
            let known = earlier
                .remove(&metadata.uid)
                .filter(|it| it.0 == metadata.generation && (is_served || it.1.is_some()));
            problem = match known {
                Some((_, refusal)) => refusal,
                None => match apply(api, &crds::of_template(template, metadata)).await {
                    Ok(()) => None,
                    Err(error) if error.is_transient() || error.is_forbidden() => {
                        note(Err(error));
                        continue;
                    }
                    Err(error) => Some(format!("the API server refuses its CRD: {error}")),
                },
            };
            applied.insert(metadata.uid.clone(), (metadata.generation, problem.clone()));
            created = Some(is_served && problem.is_none());
        }
        let is_enforced = problem.is_none() && !enforcement.disabled && enforcement.failure.is_none();
        let status = status(entry, &cluster.installation, problem, is_enforced, created);
        note(entry.patch_status(api, status).await);
    }
    outcome
}

async fn apply(api: &Api, definition: &Json) -> Result<(), ApiError> {
    let name = definition["metadata"]["name"].as_str().unwrap_or_default();
    let path = format!("{}?fieldManager=usher&force=true", Collection::crds().object(name));
    let call = Call::new(Method::PATCH, &path).with_body(definition);
    api.call(Call { content_type: "application/apply-patch+yaml", ..call }).await.map(drop)
}

/// Gatekeeper has an entry in `byPod` for each replica. usher has one for all.
fn status(
    entry: &Entry,
    usher: &Installation,
    problem: Option<String>,
    is_enforced: bool,
    created: Option<bool>,
) -> Json {
    let generation = entry.object.value().at(&["metadata", "generation"]);
    let mut own = json!({"id": usher.name, "observedGeneration": generation});
    if let Some(message) = problem {
        own["errors"] = json!([{ "message": message }]);
    }
    if entry.kind.kind == TEMPLATE.kind {
        own["templateUID"] = entry.uid().into();
        // Gatekeeper's own CRD demands a code.
        own.get_mut("errors").into_iter().for_each(|errors| errors[0]["code"] = "create_error".into());
        return json!({"created": created.unwrap_or(false), "byPod": [own]});
    }
    match entry.kind.group {
        group if group == CONSTRAINT.group => own["constraintUID"] = entry.uid().into(),
        "mutations.gatekeeper.sh" => own["mutatorUID"] = entry.uid().into(),
        _ => return json!({ "byPod": [own] }),
    }
    own["enforced"] = is_enforced.into();
    json!({ "byPod": [own] })
}

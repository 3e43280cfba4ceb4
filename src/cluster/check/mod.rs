//! The checks on a new policy or exception that take a cluster to make.

mod schemas;

use std::fmt::Display;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
pub use schemas::Schemas;
use serde_json::Value as Json;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

use super::catalog::Catalog;
use super::defaults::CrdDefaults;
use super::gatekeeper::linker;
use super::webhooks::{Scope, Target, refusal_of};
use crate::kube::{Api, Discovery};
use crate::lookups::live::Live;
use crate::policy::admission::{self, ObjectExpressions, ServedKind};
use crate::policy::classic::Policy;
use crate::policy::gatekeeper::Object;
use crate::policy::{Definition, Invalid, KindSelector};
use crate::server::PolicyCheck;

type Warnings = Vec<String>;

/// A policy must not be refused because the API server is slow to describe its kinds.
const SCHEMA_PATIENCE: Duration = Duration::from_secs(3);
/// The API server publishes the schema of a CRD a moment after it has stored it.
const PUBLICATION_DELAY: Duration = Duration::from_millis(500);

pub struct Check {
    pub api: Api,
    pub discovery: watch::Receiver<Arc<Discovery>>,
    pub live: Arc<Live>,
    pub exception_namespace: Option<String>,
    pub cel_exception_namespace: Option<String>,
    pub schemas: Schemas,
    pub catalog: watch::Receiver<Arc<Catalog>>,
    pub gatekeeper_namespace: String,
}

impl PolicyCheck for Check {
    fn check(&self, request: Json) -> BoxFuture<'_, Result<Warnings, String>> {
        async move {
            let object = &request["object"];
            let definition = Definition::from_json(object, &mut Vec::new()).map_err(|it| it.to_string())?;
            let expressions = ObjectExpressions::of(&definition, object).into();
            match definition {
                Definition::Policy(policy) => {
                    // A stored policy must still take a new label or lose a finalizer.
                    let is_new = object["spec"] != request["oldObject"]["spec"];
                    Ok([self.policy(&policy).await?, self.fields(&expressions, is_new).await?].concat())
                }
                Definition::Exception(it) => {
                    Ok(Self::exception(self.exception_namespace.as_deref(), &it.metadata.namespace))
                }
                Definition::CelException(it) => {
                    Ok(Self::exception(self.cel_exception_namespace.as_deref(), &it.metadata.namespace))
                }
                Definition::Gatekeeper(it) => self.gatekeepers(it, object),
                Definition::Cel(_) | Definition::Cleanup(_) | Definition::Binding(_) => {
                    Ok([self.unserved(&expressions).await, self.fields(&expressions, false).await?].concat())
                }
            }
        }
        .boxed()
    }

    fn without_unknown_defaults(&self, object: Json, deadline: Instant) -> Json {
        CrdDefaults::new(&*self.live, deadline).strip(object)
    }
}

impl Check {
    async fn policy(&self, policy: &Policy) -> Result<Warnings, String> {
        let known = Arc::clone(&self.discovery.borrow());
        let warnings = match check_kinds(policy, &known) {
            Ok(warnings) if warnings.is_empty() => warnings,
            // The CRD may have been created a moment before the policy.
            stale => known.refreshed(&self.api).await.map_or(stale, |fresh| check_kinds(policy, &fresh))?,
        };
        // If the API server cannot be asked now, it is asked again before the policy becomes ready.
        match refusal_of(&self.api, policy.spec.match_conditions()).await {
            Ok(Some(refusal)) => Err(format!("spec.webhookConfiguration: {refusal}")),
            _ => Ok(warnings),
        }
    }

    /// Refuses, or else warns of, the fields that the expressions read and that the matched kinds do not have.
    async fn fields(
        &self,
        expressions: &Arc<[ObjectExpressions]>,
        refuses: bool,
    ) -> Result<Warnings, String> {
        let discovery = Arc::clone(&self.discovery.borrow());
        let look = || self.schemas.undefined_fields(&self.api, &discovery, expressions);
        let settled = async {
            let found = look().await?;
            if found.is_empty() || !refuses {
                return Ok(found);
            }
            sleep(PUBLICATION_DELAY).await;
            look().await
        };
        let unchecked = |why: &dyn Display| {
            Ok(vec![format!("its fields were not checked against the cluster's schemas: {why}")])
        };
        let found: Warnings = match timeout(SCHEMA_PATIENCE, settled).await {
            Ok(Ok(found)) => found.iter().map(Invalid::to_string).collect(),
            Ok(Err(error)) => return unchecked(&error),
            Err(elapsed) => return unchecked(&elapsed),
        };
        if refuses && !found.is_empty() { Err(found.join("; ")) } else { Ok(found) }
    }

    /// Warns of the resources that a CEL kind names and that the cluster does not serve.
    async fn unserved(&self, expressions: &[ObjectExpressions]) -> Warnings {
        let among = |discovery: &Discovery| -> Warnings {
            let named = expressions.iter().flat_map(|it| &it.resources);
            let unserved =
                named.filter(|it| schemas::served(it, discovery).is_empty()).filter_map(|it| it.first());
            unserved.map(|kinds| format!("the cluster serves no {kinds} yet")).collect()
        };
        let known = Arc::clone(&self.discovery.borrow());
        match among(&known) {
            none if none.is_empty() => none,
            stale => known.refreshed(&self.api).await.map_or(stale, |fresh| among(&fresh)),
        }
    }

    fn gatekeepers(&self, mut object: Object, json: &Json) -> Result<Warnings, String> {
        let (counted, kind) = (&self.gatekeeper_namespace, json["kind"].as_str().unwrap_or_default());
        if json["metadata"]["namespace"]
            .as_str()
            .is_some_and(|namespace| !namespace.is_empty() && namespace != counted)
        {
            return Ok(vec![format!(
                "this {kind} has no effect: only the one in the namespace {counted} counts"
            )]);
        }
        // This replica may be a moment behind the one that has made the template's CRD.
        let (linker, mut doubts) = (linker(&self.catalog.borrow().entries, None), Vec::new());
        if linker.template(kind).is_some() {
            linker.link(&mut object, &mut doubts).map_err(|invalid| invalid.to_string())?;
        }
        Ok(doubts.iter().map(Invalid::to_string).collect())
    }

    fn exception(counted: Option<&str>, namespace: &str) -> Warnings {
        match counted {
            None => vec!["this exception has no effect: usher runs without --exception-namespace".into()],
            Some(only) if only != "*" && only != namespace => {
                vec![format!("this exception has no effect: only those in the namespace {only} count")]
            }
            Some(_) => Vec::new(),
        }
    }
}

/// A kind that is unknown beside one that is known gets a warning, since its CRD may be still to come.
fn check_kinds(policy: &Policy, discovery: &Discovery) -> Result<Warnings, String> {
    let served = |selector: &KindSelector| {
        let describe = |target: Target| ServedKind {
            is_namespaced: target.scope == Scope::Namespaced || target.resource == "*",
            is_subresource: !target.subresource.is_empty(),
        };
        Target::resolve(selector, discovery).into_iter().map(describe).collect::<Vec<_>>()
    };
    admission::check_kinds(policy, &served).map_err(|invalid| invalid.to_string())?;
    let kinds = policy.spec.rules.iter().flat_map(|rule| rule.match_resources.kinds());
    let unknown = kinds.filter(|kind| served(kind).is_empty());
    Ok(unknown.map(|kind| format!("the cluster serves no {} yet", kind.text)).collect())
}

//! `validate.manifests`: the object must be one that was signed, but for what the cluster adds to it.

use super::attestors::AttestorSet;
use super::image::concat;
use crate::engine::conditions::join;
use crate::engine::image_terms::{Logs, Proof, Terms};
use crate::engine::{Gvk, Gvr, Scope, Status, Verdict};
use crate::expr::{Eval, Query, Question, Runtime};
use crate::policy::classic::{self as written, IgnoredFields, ObjectReference};
use crate::policy::{FailurePolicy, Invalid};
use crate::text::wildcard;
use crate::value::{ArenaVec, Object, Value};

const DEFAULT_DOMAIN: &str = "cosign.sigstore.dev";
const DRY_RUN_NAMESPACE: &str = "kyverno-dryrun";
const DRY_RUN_SUFFIX: &str = "-dryrun";

/// By kind, what the API server and common tools fill in.
const FILLED_IN: [(&str, &str); 6] = [
    (
        "*",
        "status metadata.namespace metadata.uid metadata.generation metadata.creationTimestamp \
         metadata.resourceVersion metadata.selfLink metadata.managedFields metadata.finalizers \
         metadata.labels.app.kubernetes.io/instance metadata.annotations.deployment.kubernetes.io/revision \
         metadata.annotations.kubectl.kubernetes.io/last-applied-configuration \
         metadata.annotations.deprecated.daemonset.template.generation metadata.annotations.kyverno.io/verify-images \
         spec*.containers.*.imagePullPolicy spec*.containers.*.terminationMessagePath \
         spec*.containers.*.terminationMessagePolicy spec*.containers.*.ports.*.protocol spec*.dnsPolicy \
         spec*.restartPolicy spec*.schedulerName spec*.terminationGracePeriodSeconds",
    ),
    (
        "Pod",
        "spec.volumes.*.defaultMode spec.enableServiceLinks spec.preemptionPolicy spec.priority spec.serviceAccount",
    ),
    ("Deployment", "spec.progressDeadlineSeconds spec.revisionHistoryLimit spec.strategy"),
    (
        "Service",
        "spec.ports.*.nodePort spec.clusterIP spec.clusterIPs spec.sessionAffinity spec.ipFamilies \
         spec.ipFamilyPolicy spec.internalTrafficPolicy",
    ),
    ("ServiceAccount", "secrets imagePullSecrets"),
    ("CustomResourceDefinition", "spec.conversion.strategy spec.names.listKind"),
];

/// Elsewhere an empty object can mean a great deal, as an empty selector does.
const SAME_IF_EMPTY: [&str; 4] = [".resources", ".securityContext", ".annotations", ".labels"];

pub struct Manifests {
    attestors: Box<[AttestorSet]>,
    /// The annotations' domain, with its slash.
    prefix: String,
    ignored: Vec<IgnoredFields>,
    /// The namespace of dry runs, if the rule asks for them.
    dry_run: Option<String>,
}

impl Manifests {
    pub fn compile(written: &written::Manifests) -> Result<Self, Invalid> {
        if written.attestors.is_empty() {
            return Err(Invalid::new("an attestor is required").within("attestors"));
        }
        let domain =
            if written.annotation_domain.is_empty() { DEFAULT_DOMAIN } else { &written.annotation_domain };
        let of_kind = |kind: &str, fields: Vec<String>| IgnoredFields {
            fields,
            objects: vec![ObjectReference { kind: kind.to_owned(), ..ObjectReference::default() }],
        };
        let mut ignored = written.ignore_fields.clone();
        ignored.extend(
            FILLED_IN.map(|(kind, all)| of_kind(kind, all.split_whitespace().map(Into::into).collect())),
        );
        let own = ["message", "signature*", "certificate*", "bundle*", "resourceBundleRef", "imageRef"];
        ignored.push(of_kind("*", own.map(|name| format!("metadata.annotations.{domain}/{name}")).into()));
        let logs = Logs { ignore_log: true, ignore_sct: true, ..Logs::default() };
        let base = Terms { logs, repository: written.repository.clone(), ..Terms::default() };
        let written::DryRun { enable, namespace } = &written.dry_run;
        let dry_run =
            enable.then(|| if namespace.is_empty() { DRY_RUN_NAMESPACE } else { namespace }.to_owned());
        let attestors = AttestorSet::compile_all(&written.attestors, &base, "")?;
        Ok(Self { attestors, prefix: format!("{domain}/"), ignored, dry_run })
    }

    pub fn evaluate<'a>(&'a self, scope: &Scope<'a>) -> Eval<'a, Option<Verdict<'a>>> {
        let (rt, object, mut successes) = (scope.rt, scope.subject.object, "");
        let request = scope.subject.request;
        let is_own_dry_run =
            self.dry_run.is_some() && request.dry_run && request.object_name().ends_with(DRY_RUN_SUFFIX);
        if request.object.is_null() || is_own_dry_run {
            return Ok(None);
        }
        let annotations = self.annotations(object, rt);
        for set in &self.attestors {
            let mut is_forged = false;
            let tally = set.tally(scope, ",", &mut |terms| {
                let proof = Proof::ask(&scope.image_query(Question::Blob, annotations, "", terms), rt)?;
                is_forged |= proof.refusal.starts_with("no matching signatures");
                let mismatch =
                    if proof.verified > 0 { self.mismatch(proof.statements, scope)? } else { None };
                Ok(mismatch.map_or(proof, Proof::refused))
            })?;
            let counts =
                rt.text(format_args!("verifiedCount {}; requiredCount {}", tally.verified, tally.required));
            if !tally.is_met() {
                let parts = ["manifest verification failed; ", counts, "; message ", tally.reasons];
                // Kyverno calls a wrong signature an error. That holds only where an error lets nothing through.
                let is_error = is_forged && scope.policy.failure_policy == FailurePolicy::Fail;
                return Ok(Some(Verdict::new(
                    if is_error { Status::Error } else { Status::Fail },
                    concat(&parts, rt),
                )));
            }
            successes = join(successes, ",", concat(&["manifest verification succeeded; ", counts], rt), rt);
        }
        Ok(Some(Verdict::pass(concat(&["verified manifest signatures; ", successes], rt))))
    }

    /// The object's annotations in the signer's domain, as JSON.
    fn annotations<'a>(&self, object: Value<'a>, rt: &Runtime<'a>) -> &'a str {
        let all = object.at(&["metadata", "annotations"]).members();
        let own = all.filter_map(|(name, value)| Some((name.strip_prefix(&self.prefix)?, value)));
        rt.text(format_args!("{}", Value::object(&ArenaVec::from_iter_in(own, rt.arena()), rt.arena())))
    }

    /// Why the object is none of the `signed` ones.
    fn mismatch<'a>(&'a self, signed: &[Value<'a>], scope: &Scope<'a>) -> Eval<'a, Option<&'a str>> {
        let (object, rt) = (scope.subject.object, scope.rt);
        let (Gvk { group, version, kind }, metadata) = (Gvk::of(object), object.field("metadata"));
        let actual =
            [group, version, kind, metadata.field("name").text(), metadata.field("namespace").text()];
        let names_it = |it: &ObjectReference| {
            let wanted = [&it.group, &it.version, &it.kind, &it.name, &it.namespace];
            wanted
                .iter()
                .zip(actual)
                .all(|(wanted, actual)| wanted.is_empty() || wildcard::matches(wanted, actual))
        };
        let applying =
            self.ignored.iter().filter(|it| it.objects.is_empty() || it.objects.iter().any(names_it));
        let ignored = ArenaVec::from_iter_in(applying.flat_map(|it| &it.fields), rt.arena());
        let mut why = "the signed message holds no object of this kind";
        for &candidate in signed.iter().filter(|it| it.field("kind").text() == kind) {
            let Some(path) = difference(candidate, object, "", &ignored, rt)? else { return Ok(None) };
            why = concat(&["failed to verify signature. diff found at ", path], rt);
            let is_namesake = candidate.at(&["metadata", "name"]) == metadata.field("name");
            let Some(namespace) = self.dry_run.as_deref().filter(|_| is_namesake) else { continue };
            match after_dry_run(candidate, namespace, scope) {
                Ok(completed) if difference(completed, object, "", &ignored, rt)?.is_none() => {
                    return Ok(None);
                }
                Ok(_) => {}
                Err(fault) => {
                    why = concat(&[why, ", and its dry run failed: ", rt.describe(fault.recoverable()?)], rt)
                }
            }
        }
        Ok(Some(why))
    }
}

/// What the cluster's defaults and webhooks make of a signed object. It is tried under another name, which is free.
fn after_dry_run<'a>(signed: Value<'a>, namespace: &'a str, scope: &Scope<'a>) -> Eval<'a> {
    let (rt, request, name) = (scope.rt, scope.subject.request, signed.at(&["metadata", "name"]));
    let with = |object: Value<'a>, key, value| -> Value<'a> {
        object.as_object().unwrap_or(Object::EMPTY).with(key, value, rt.arena()).into()
    };
    let named =
        |object: Value<'a>, name| with(object, "metadata", with(object.field("metadata"), "name", name));
    let namespace = if request.namespace.is_empty() || request.is_for_namespace() { "" } else { namespace };
    let body = named(signed, concat(&[name.text(), DRY_RUN_SUFFIX], rt).into());
    let body = with(body, "metadata", with(body.field("metadata"), "namespace", namespace.into()));
    let Gvr { group, version, resource } = request.resource;
    let root = if group.is_empty() { "/api" } else { "/apis/" };
    let within = if namespace.is_empty() { "" } else { "/namespaces/" };
    let path = concat(&[root, group, "/", version, within, namespace, "/", resource, "?dryRun=All"], rt);
    Ok(named(rt.fetch(&Query::Api { method: "POST", path, body })?, name))
}

/// What the API server adds at a place where another value would grant more than was signed.
fn is_clusters_own(path: &str, value: Value<'_>) -> bool {
    let is_token = || value.field("name").text().starts_with("kube-api-access-");
    let is_harmless = |source: &Value<'_>| {
        source.get("secret").is_none()
            && source.get("configMap").is_none_or(|it| it.field("name").text() == "kube-root-ca.crt")
    };
    match path.trim_end_matches(|it: char| it.is_ascii_digit()) {
        "spec.type" => value.text() == "ClusterIP",
        "spec.serviceAccountName" => value.text() == "default",
        "spec.tolerations." => matches!(
            value.field("key").text(),
            "node.kubernetes.io/not-ready" | "node.kubernetes.io/unreachable"
        ),
        "spec.volumes." => {
            is_token()
                && value
                    .get("projected")
                    .is_some_and(|it| it.field("sources").items().iter().all(is_harmless))
        }
        list if list.ends_with(".volumeMounts.") => {
            is_token() && value.field("mountPath").text() == "/var/run/secrets/kubernetes.io/serviceaccount"
        }
        _ => false,
    }
}

/// The dotted path of the first difference that is not ignored. What is absent counts as null.
fn difference<'a>(
    signed: Value<'a>,
    actual: Value<'a>,
    path: &'a str,
    ignored: &[&String],
    rt: &Runtime<'a>,
) -> Eval<'a, Option<&'a str>> {
    rt.spend(ignored.len())?;
    let is_added = signed.is_null() && is_clusters_own(path, actual);
    if signed == actual || is_added || ignored.iter().any(|pattern| wildcard::matches(pattern, path)) {
        return Ok(None);
    }
    let below =
        |key: &'a str, signed, actual| difference(signed, actual, join(path, ".", key, rt), ignored, rt);
    let mut found = None;
    match (signed, actual) {
        (Value::Object(only), Value::Null) | (Value::Null, Value::Object(only)) if only.is_empty() => {
            found = Some(path).filter(|path| !SAME_IF_EMPTY.iter().any(|field| path.ends_with(field)));
        }
        (Value::Object(_) | Value::Null, Value::Object(_) | Value::Null) => {
            let added = actual.members().filter(|(key, _)| signed.get(key).is_none());
            for (key, _) in signed.members().chain(added) {
                found = found
                    .map_or_else(|| below(key, signed.field(key), actual.field(key)), |it| Ok(Some(it)))?;
            }
        }
        (Value::Array(_) | Value::Null, Value::Array(_) | Value::Null) => {
            for index in 0..signed.items().len().max(actual.items().len()) {
                let [signed, actual] =
                    [signed, actual].map(|it| it.items().get(index).copied().unwrap_or_default());
                let next = || below(rt.text(format_args!("{index}")), signed, actual);
                found = found.map_or_else(next, |it| Ok(Some(it)))?;
            }
        }
        _ => found = Some(path),
    }
    Ok(found)
}

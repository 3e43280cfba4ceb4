//! usher and a ValidatingAdmissionPolicy on a real kube-apiserver give the same answers.
//!
//! Each expression is a variable, printed and then used as a key that is missing, so that the warning
//! about the error quotes it. One that does not compile is named in the API server's refusal.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value as Json, json};
use usher::expr::cel::{self, Activation, Environment};
use usher::expr::{Budget, Lookup, LookupError, Query, Runtime, Scratch, Wait};
use usher::value::{Document, Value};

use crate::support::{ControlPlane, wait_for, wait_until};

const ADMISSION: &str = "/apis/admissionregistration.k8s.io/v1";
const FAILS: &str = "fails";
/// The API server cuts a response's warnings off after 4096 characters.
const PER_REQUEST: usize = 8;

struct Case {
    source: &'static str,
    must_fail: bool,
}

impl Case {
    /// Its type and its value, as a literal.
    fn printed(&self) -> String {
        format!("'%s %s'.format([dyn(type({0})), dyn([{0}])])", self.source)
    }
}

#[test]
fn answers_agree_with_the_api_server() {
    let Some(cluster) = ControlPlane::start().filter(ControlPlane::has_admission_policies) else { return };
    let lines =
        include_str!("cel_apiserver.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let cases: Vec<_> = lines
        .map(|line| Case { source: line.trim_start_matches("! "), must_fail: line.starts_with("! ") })
        .collect();
    assert!(cases.len() >= 300);
    grant_reader(&cluster);
    let theirs = their_answers(&cluster, &cases);
    let mut wrong = Vec::new();
    for (index, case) in cases.iter().enumerate() {
        let (ours, theirs) = (our_answer(&cluster, case), &theirs[&index]);
        if ours.as_deref().unwrap_or(FAILS) != theirs || ours.is_err() != case.must_fail {
            wrong.push(format!("{}\n  usher: {ours:?}\n  Kubernetes: {theirs}", case.source));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

fn config_map(batch: usize) -> Json {
    json!({
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "metadata": {
            "name": format!("batch-{batch}"),
            "labels": {"app": "web", "tier": "front"},
            "finalizers": ["a.io/one", "b.io/two"],
        },
        "data": {"replicas": "3", "dotted.key": "x", "empty": "", "letter": "a", "memory": "64Mi", "image": "web:1"},
    })
}

fn grant_reader(cluster: &ControlPlane) {
    let rbac = "/apis/rbac.authorization.k8s.io/v1/namespaces/default";
    let rules =
        json!([{"apiGroups": [""], "resources": ["pods"], "resourceNames": ["web"], "verbs": ["get"]}]);
    let role = json!({"metadata": {"name": "reader"}, "rules": rules});
    cluster.post(&format!("{rbac}/roles"), &role).success();
    let binding = json!({
        "metadata": {"name": "reader"},
        "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "Role", "name": "reader"},
        "subjects": [{"kind": "ServiceAccount", "namespace": "default", "name": "reader"}],
    });
    cluster.post(&format!("{rbac}/rolebindings"), &binding).success();
    let question = ["auth", "can-i", "get", "pods/web", "--as=system:serviceaccount:default:reader"];
    wait_until("the role takes effect", || cluster.kubectl(&question).ok());
}

fn their_answers(cluster: &ControlPlane, cases: &[Case]) -> BTreeMap<usize, String> {
    let all: Vec<_> = cases.iter().enumerate().collect();
    let refusal =
        cluster.post(&format!("{ADMISSION}/validatingadmissionpolicies?dryRun=All"), &policy(&all)).json();
    let fields =
        refusal["details"]["causes"].as_array().unwrap().iter().map(|cause| cause["field"].as_str().unwrap());
    let mut answers: BTreeMap<usize, String> = fields
        .map(|field| (field.split(['[', ']']).nth(1).unwrap().parse().unwrap(), FAILS.into()))
        .collect();
    let accepted: Vec<_> = all.into_iter().filter(|(index, _)| !answers.contains_key(index)).collect();
    cluster.post(&format!("{ADMISSION}/validatingadmissionpolicies"), &policy(&accepted)).success();
    let binding = json!({"metadata": {"name": "answers"}, "spec": {"policyName": "answers", "validationActions": ["Warn"]}});
    cluster.post(&format!("{ADMISSION}/validatingadmissionpolicybindings"), &binding).success();
    for (number, batch) in accepted.chunks(PER_REQUEST).enumerate() {
        answers.extend(wait_for("the policy warns of each expression", || {
            let warnings = warnings(cluster, number);
            if warnings.len() == batch.len() { Ok(warnings) } else { Err(warnings) }
        }));
    }
    answers
}

/// Each ConfigMap's name picks one batch of the cases.
fn policy(cases: &[(usize, &Case)]) -> Json {
    let variable =
        |(index, case): &(usize, &Case)| json!({"name": format!("v{index}"), "expression": case.printed()});
    let validation = |(position, (index, _)): (usize, &(usize, &Case))| {
        let batch = position / PER_REQUEST;
        json!({"expression": format!("object.metadata.name != 'batch-{batch}' || {{'': true}}[variables.v{index}]")})
    };
    let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["configmaps"]});
    let spec = json!({
        "matchConstraints": {"resourceRules": [rule]},
        "variables": cases.iter().map(variable).collect::<Json>(),
        "validations": cases.iter().enumerate().map(validation).collect::<Json>(),
    });
    json!({"metadata": {"name": "answers"}, "spec": spec})
}

/// The answers in one batch, by the number of their case.
fn warnings(cluster: &ControlPlane, batch: usize) -> Vec<(usize, String)> {
    let response = cluster.post("/api/v1/namespaces/default/configmaps?dryRun=All", &config_map(batch));
    let warnings = response.headers.iter().filter(|(name, _)| name.eq_ignore_ascii_case("warning"));
    let texts = warnings
        .map(|(_, header)| serde_json::from_str::<String>(header.trim_start_matches("299 - ")).unwrap());
    let answer = |text: String| {
        let (index, error) = text.split_once("[variables.v")?.1.split_once("]' resulted in error: ")?;
        Some((index.parse().ok()?, error.strip_prefix("no such key: ").unwrap_or(FAILS).to_owned()))
    };
    texts.filter_map(answer).collect()
}

struct Api<'c>(&'c ControlPlane);

impl Lookup for Api<'_> {
    fn fetch(&self, query: &Query<'_>, _: Option<Wait<'_>>) -> Result<Arc<Document>, LookupError> {
        let Query::Api { method: "POST", path, body } = query else { panic!("unexpected {query:?}") };
        Ok(Arc::new(Document::from_json(&self.0.post(path, &body.to_json()).success())))
    }
}

fn our_answer(cluster: &ControlPlane, case: &Case) -> Result<String, String> {
    let mut environment = Environment::with_roots(&["object"]);
    environment.declare_authorizer();
    let program = environment.compile(&case.printed()).map_err(|error| error.message)?;
    let request = json!({
        "userInfo": {"username": "admin", "groups": ["system:masters"]},
        "resource": {"group": "", "resource": "configmaps"},
        "namespace": "default",
        "object": config_map(0),
    });
    let (scratch, api) = (Scratch::default(), Api(cluster));
    let runtime = Runtime::new(&scratch, &api, Budget::full());
    let request = Value::from_json(&request, runtime.arena());
    let roots = [
        ("object", request.field("object").into()),
        ("authorizer", cel::authorizer(request, &runtime)),
        ("authorizer.requestResource", cel::request_resource(request, &runtime)),
    ];
    let answer = Activation::new(&environment, &roots, &runtime).json(&program);
    answer.map(|answer| answer.text().to_owned()).map_err(|fault| format!("{fault:?}"))
}

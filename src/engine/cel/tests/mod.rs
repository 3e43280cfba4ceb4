//! The CEL kinds, from policy to result.

mod exceptions;
mod generating;
mod matching;
mod mutating;
mod validating;

use serde_json::{Value as Json, json};

use crate::engine::testing::{Ran, World, compile, creation, parse, policy_with, run, run_in};
use crate::engine::{Origin, Phase, Request, Status};
use crate::expr::{Budget, Runtime, Scratch};
use crate::policy::cel::Mode;
use crate::value::Value;

const PODS: &str = "{apiGroups: [''], apiVersions: [v1], operations: ['*'], resources: [pods]}";
const DEPLOYMENT: &str =
    "{apiVersion: apps/v1, kind: Deployment, spec: {replicas: 2, template: {spec: {a: 1}}}}";

/// A policy that matches Pods, unless `spec` says otherwise.
fn policy(kind: &str, name: &str, spec: &str) -> String {
    let mut whole = parse(&format!("matchConstraints: {{resourceRules: [{PODS}]}}"));
    whole.as_object_mut().unwrap().extend(parse(spec).as_object().unwrap().clone());
    let group =
        if kind.contains("Admission") { "admissionregistration.k8s.io" } else { "policies.kyverno.io" };
    let metadata = json!({"name": name, "namespace": "shop"});
    format!(
        "{}\n---\n",
        json!({"apiVersion": format!("{group}/v1"), "kind": kind, "metadata": metadata, "spec": whole})
    )
}

fn validate(spec: &str, request: &Json) -> Vec<String> {
    run(&policy("ValidatingPolicy", "p", spec), Phase::Validate, request).results
}

fn patching(name: &str, operations: &str, more: &str) -> String {
    let mutation = json!({"patchType": "JSONPatch", "jsonPatch": {"expression": operations}});
    policy("MutatingPolicy", name, &format!("mutations: [{mutation}]\n{more}"))
}

fn configuring(expression: &str, more: &str) -> String {
    let mutation =
        json!({"patchType": "ApplyConfiguration", "applyConfiguration": {"expression": expression}});
    policy("MutatingPolicy", "p", &format!("mutations: [{mutation}]\n{more}"))
}

fn mutate(policies: &str, object: &str) -> Ran {
    run(policies, Phase::Mutate, &creation(object))
}

/// The status, message, properties, warning and written objects of each result.
fn results_of(world: Json, policies: &str, phase: Phase, mode: Mode, input: &Json) -> Vec<Json> {
    let (snapshot, scratch, world) = (compile(policies).unwrap(), Scratch::default(), World(world));
    let rt = Runtime::new(&scratch, &world, Budget::full());
    let input = Value::from_json(input, rt.arena());
    let request = match mode {
        Mode::Kubernetes => Request::new(input, Origin::Admission).unwrap(),
        _ => Request::payload_in(mode, input),
    };
    let results = snapshot.evaluate(phase.into(), &request, &rt).unwrap().results.iter().map(|result| {
        let written = result.effects.iter().filter(|it| it.status == Status::Pass);
        json!({
            "verdict": format!("{}: {}", result.status.as_str(), result.message),
            "properties": result.properties.to_json(),
            "warns": result.is_warning,
            "written": written.map(|it| it.object.to_json()).collect::<Json>(),
        })
    });
    results.collect()
}

fn result_of(policies: &str, phase: Phase, object: &str) -> Json {
    results_of(json!({}), policies, phase, Mode::Kubernetes, &creation(object)).remove(0)
}

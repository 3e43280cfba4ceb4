//! Holds the indexed evaluation of exceptions against the plain one, which runs when a trail is kept.

use fastrand::Rng;
use serde_json::{Value as Json, json};

use crate::engine::testing::{World, compile, creation, policy_with};
use crate::engine::{Origin, Phase, Request, Snapshot};
use crate::expr::{Budget, Runtime, Scratch};
use crate::value::Value;

const TEXTS: [&str; 6] =
    ["shop", "shop-eu", "web", "1", "1000m", "a-name-that-is-longer-than-the-longest-prefix"];
const PATTERNS: [&str; 7] =
    ["shop*", "s?op", "*eu", "*", "w*b", "", "a-name-that-is-longer-than-the-longest-*"];

fn pick<'t>(rng: &mut Rng, choices: &[&'t str]) -> &'t str {
    choices[rng.usize(..choices.len())]
}

fn pattern(rng: &mut Rng) -> &'static str {
    if rng.bool() { pick(rng, &TEXTS) } else { pick(rng, &PATTERNS) }
}

fn filter(rng: &mut Rng) -> Json {
    let mut resources = json!({"kinds": ["Pod"]});
    for _ in 0..rng.usize(1..3) {
        let (field, value) = match rng.usize(..4) {
            0 => ("namespaces", json!([pattern(rng), pattern(rng)])),
            1 => ("names", json!([pattern(rng)])),
            2 => ("selector", json!({"matchLabels": {"app": pattern(rng)}})),
            _ => {
                let (operator, values) = (pick(rng, &["In", "NotIn"]), [pick(rng, &TEXTS)]);
                (
                    "selector",
                    json!({"matchExpressions": [{"key": "app", "operator": operator, "values": values}]}),
                )
            }
        };
        resources[field] = value;
    }
    json!({"resources": resources})
}

fn classic(rng: &mut Rng) -> Json {
    let key = pick(rng, &["namespace", "name", "object.metadata.name", "object.metadata.labels.app || ''"]);
    let operator = pick(rng, &["Equals", "NotEquals", "AnyIn", "AllIn", "AnyNotIn"]);
    let value = if operator.ends_with("Equals") { json!(pattern(rng)) } else { json!([pattern(rng), 1]) };
    let condition = json!({"key": format!("{{{{ request.{key} }}}}"), "operator": operator, "value": value});
    let mut spec = json!({"exceptions": [{"policyName": "p", "ruleNames": ["r"]}], "background": false});
    spec["match"] = json!({pick(rng, &["any", "all"]): [filter(rng), filter(rng)]});
    if rng.bool() {
        spec["match"] = json!({"any": [{"resources": {"kinds": ["Pod"]}}]});
        spec["conditions"] = json!({pick(rng, &["any", "all"]): [condition]});
    }
    json!({"apiVersion": "kyverno.io/v2", "spec": spec})
}

fn cel_condition(rng: &mut Rng, depth: usize) -> String {
    const FIELDS: [&str; 6] = [
        "request.namespace",
        "object.metadata.namespace",
        "object.metadata.name",
        "oldObject.metadata.name",
        "object.metadata.labels['app']",
        "object.metadata.?labels.?app.orValue('web')",
    ];
    let (field, text) = (pick(rng, &FIELDS), pick(rng, &TEXTS));
    match rng.usize(..if depth < 2 { 8 } else { 5 }) {
        0 => format!("{field} == '{text}'"),
        1 => format!("'{text}' == {field}"),
        2 => format!("{field} != '{text}'"),
        3 => format!("{field} in ['{text}', '{}']", pick(rng, &TEXTS)),
        4 => format!("{field}.startsWith('{text}')"),
        5 => format!("!({})", cel_condition(rng, depth + 1)),
        _ => {
            let (left, right) = (cel_condition(rng, depth + 1), cel_condition(rng, depth + 1));
            format!("({left} {} {right})", pick(rng, &["&&", "||"]))
        }
    }
}

fn cel(rng: &mut Rng) -> Json {
    let conditions = json!([{"name": "c", "expression": cel_condition(rng, 0)}]);
    let spec =
        json!({"policyRefs": [{"name": "v", "kind": "ValidatingPolicy"}], "matchConditions": conditions});
    json!({"apiVersion": "policies.kyverno.io/v1", "spec": spec})
}

/// Two policies that deny every Pod, with these exceptions.
fn snapshot_with(exceptions: impl Iterator<Item = Json>) -> Snapshot {
    let validating = "{apiVersion: policies.kyverno.io/v1, kind: ValidatingPolicy, metadata: {name: v}, spec: {
        matchConstraints: {resourceRules: [{apiGroups: [''], apiVersions: [v1], operations: ['*'], resources: [pods]}]},
        validations: [{expression: 'false'}]}}";
    let exceptions = exceptions.enumerate().map(|(number, mut exception)| {
        exception["kind"] = "PolicyException".into();
        exception["metadata"] = json!({"name": format!("e{number}"), "namespace": "kyverno"});
        exception.to_string()
    });
    let policies = [policy_with("validate: {deny: {}}"), validating.to_owned()];
    compile(&policies.into_iter().chain(exceptions).collect::<Vec<_>>().join("\n---\n")).unwrap()
}

fn request(rng: &mut Rng) -> Json {
    let namespace = pick(rng, &TEXTS);
    let mut object = || {
        let app = [json!(pick(rng, &TEXTS)), json!(pick(rng, &TEXTS)), json!("*"), json!(1), Json::Null];
        let labels = json!({pick(rng, &["app", "app", "other"]): app[rng.usize(..app.len())]});
        json!({"metadata": {"name": pick(rng, &TEXTS), "namespace": namespace, "labels": labels}}).to_string()
    };
    let (mut request, old) = (creation(&object()), creation(&object())["object"].take());
    match rng.usize(..3) {
        0 => (request["operation"], request["oldObject"]) = ("UPDATE".into(), old),
        1 => {
            (request["operation"], request["object"], request["oldObject"]) =
                ("DELETE".into(), Json::Null, old)
        }
        _ => {}
    }
    request
}

/// Each rule's message, which names the exceptions that apply.
fn messages(snapshot: &Snapshot, request: &Json, budget: Budget, is_plain: bool) -> Vec<String> {
    let (scratch, world) = (Scratch::default(), World(json!({})));
    let rt = Runtime::new(&scratch, &world, budget);
    if is_plain {
        rt.start_trail();
    }
    let request = Request::new(Value::from_json(request, rt.arena()), Origin::Admission).unwrap();
    let outcome = snapshot.evaluate(Phase::Validate.into(), &request, &rt).unwrap();
    outcome.results.iter().map(|result| format!("{}: {}", result.status.as_str(), result.message)).collect()
}

#[test]
fn the_index_finds_every_exception_that_applies() {
    let (mut rng, mut applied) = (Rng::with_seed(21), 0);
    for _ in 0..10 {
        let snapshot =
            snapshot_with((0..60).map(|it| if it % 2 == 0 { classic(&mut rng) } else { cel(&mut rng) }));
        for _ in 0..60 {
            let request = request(&mut rng);
            let plain = messages(&snapshot, &request, Budget::full(), true);
            assert_eq!(messages(&snapshot, &request, Budget::full(), false), plain, "{request}");
            applied += plain.concat().matches("kyverno/e").count();
        }
    }
    assert!(applied > 3000, "{applied}");
}

#[test]
fn exceptions_for_other_objects_cost_no_fuel() {
    let exceptions = (0..600).map(|number| {
        let other = format!("other-{number}");
        let resources = match number % 6 {
            0 => json!({"namespaces": [other]}),
            1 => json!({"namespaces": ["shop"], "names": [format!("{other}-*")]}),
            2 => json!({"selector": {"matchLabels": {"app": other}}}),
            _ => {
                let expression = match number % 6 {
                    3 => format!("object.metadata.namespace == '{other}'"),
                    4 => format!("request.namespace == 'shop' && object.metadata.name.startsWith('{other}')"),
                    _ => format!("object.metadata.?labels.?app.orValue('') in ['{other}']"),
                };
                let mut exception = cel(&mut Rng::with_seed(0));
                exception["spec"]["matchConditions"][0]["expression"] = expression.into();
                return exception;
            }
        };
        let rules = json!([{"policyName": "p", "ruleNames": ["r"]}]);
        json!({"apiVersion": "kyverno.io/v2", "spec": {"exceptions": rules, "match": {"any": [{"resources": resources}]}}})
    });
    let results =
        messages(&snapshot_with(exceptions), &creation("{}"), Budget { fuel: 20, ..Budget::INLINE }, false);
    assert!(results.len() == 2 && results.iter().all(|result| result.starts_with("fail")), "{results:?}");
}

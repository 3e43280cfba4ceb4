//! The descriptions of fields: that they are those of the model, and that `kubectl explain` shows them.

use serde_json::{Value, json};
use usher::policy::Definition;

use crate::support::{Installation, POLICIES, assert_contains, cluster_policy, items, run, usher, wait_for};

/// Builds a document around a value.
type Wrap<'w> = &'w dyn Fn(Value) -> Value;

/// The model's errors list the fields or the values that it knows at a place, if one there resembles none of them.
fn compare(schema: &Value, definitions: &Value, wrap: Wrap<'_>, above: &[&str], compared: &mut usize) {
    const STRANGE: &str = "qqqqqqqqqqqq";
    let error = |value| Definition::from_json(&wrap(value), &mut Vec::new()).err();
    let known = |value| {
        let help = error(value)?.help?;
        let mut names: Vec<_> =
            help.strip_prefix("expected one of: ")?.split(", ").map(String::from).collect();
        names.sort();
        Some(names)
    };
    if let Some(name) = schema["allOf"][0]["$ref"].as_str().and_then(|it| it.rsplit('/').next()) {
        if above.contains(&name) {
            return;
        }
        let fields = definitions[name]["properties"].as_object().unwrap();
        // That type's `expression` is taken out before the model reads the rest.
        let mut described: Vec<_> =
            fields.keys().filter(|it| (name, it.as_str()) != ("Targets", "expression")).cloned().collect();
        described.sort();
        assert_eq!(known(json!({STRANGE: 1})), Some(described), "{}", wrap(json!(name)));
        *compared += 1;
        for (key, field) in fields {
            assert!(field["description"].as_str().is_some_and(|it| it.ends_with('.')), "{name}.{key}");
            compare(
                field,
                definitions,
                &|inner| wrap(json!({key: inner})),
                &[above, &[name]].concat(),
                compared,
            );
        }
    } else if schema.get("items").is_some() {
        compare(&schema["items"], definitions, &|inner| wrap(json!([inner])), above, compared);
    } else if schema.get("additionalProperties").is_some() {
        compare(
            &schema["additionalProperties"],
            definitions,
            &|inner| wrap(json!({"a": inner})),
            above,
            compared,
        );
    } else if schema.get("enum").is_some() {
        let missing = known(json!(STRANGE))
            .into_iter()
            .flatten()
            .find(|it| items(&schema["enum"]).all(|value| value != it));
        assert_eq!(missing, None, "{}", wrap(Value::Null));
    } else if let Some(type_name) = schema["type"][0].as_str() {
        let sample = &json!({"string": "a", "boolean": true, "integer": 1})[type_name];
        let mismatch = error(sample.clone())
            .filter(|it| it.message.starts_with("expected") && it.message.contains("found"));
        assert_eq!(mismatch, None, "{}", wrap(sample.clone()));
    }
}

#[test]
fn the_schema_has_the_fields_values_and_types_of_the_model() {
    let schema: Value = serde_json::from_str(&run(usher().arg("schema"), "").success()).unwrap();
    let mut compared = 0;
    for case in items(&schema["allOf"]) {
        let (kind, fields) = (&case["if"]["properties"]["kind"]["const"], &case["then"]["properties"]);
        let wrap = |mut spec: Value| {
            // The parts of some kinds are read only if the part that all of them share is sound.
            if schema["definitions"][spec_type(&fields["spec"])]["properties"]
                .get("matchConstraints")
                .is_some()
                && let Some(spec) = spec.as_object_mut()
            {
                spec.entry("matchConstraints").or_insert(json!({"resourceRules": [{}]}));
            }
            json!({"apiVersion": fields["apiVersion"]["enum"][0], "kind": kind, "metadata": {"name": "a"}, "spec": spec})
        };
        if kind != "GlobalContextEntry" {
            compare(&fields["spec"], &schema["definitions"], &wrap, &[], &mut compared);
        }
    }
    assert!(compared > 500, "{compared}");
    assert_contains(
        &run(usher().args(["schema", "ClusterPolcy"]), "").failure(),
        "did you mean `ClusterPolicy`?",
    );
}

fn spec_type(spec: &Value) -> &str {
    spec["allOf"][0]["$ref"].as_str().unwrap().rsplit('/').next().unwrap()
}

#[test]
fn kubectl_explains_the_fields_and_a_policy_is_stored_as_written() {
    let Some(cluster) = Installation::prepare() else { return };
    for (field, part) in [
        ("cpol.spec.rules.validate.failureAction", "Enforce denies a violation"),
        ("cpol.spec.rules.match.any.resources.kinds", "<[]string>"),
        ("vpol.spec.validations", "messageExpression"),
    ] {
        let explained = wait_for(field, || {
            Some(cluster.kubectl(&["explain", field])).filter(|it| it.ok()).ok_or("unpublished")
        });
        assert_contains(&explained.stdout, part);
    }
    let conditions = json!([{"key": null, "operator": "Equals", "value": {"a": null}}]);
    let rule = json!({"exclude": null, "misspelt": 1, "preconditions": conditions, "validate": {"anyPattern": [{"a": [null]}]}});
    let policy = cluster_policy("as-written", "Pod", rule);
    assert_eq!(cluster.post(POLICIES, &policy).success()["spec"], policy["spec"]);
}

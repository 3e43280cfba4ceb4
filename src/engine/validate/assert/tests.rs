use super::*;
use crate::engine::Phase;
use crate::engine::testing::{creation, policy_with, run};
use crate::expr::{Budget, NoLookup, Scratch};
use crate::value::yaml;

const VALUE: &str = "{count: 1, (odd): 2, labels: {a: b, c: d}, containers: [{image: a}, {image: b}]}";

fn failures(tree: &str) -> Result<Vec<String>, String> {
    let assertion =
        Assertion::compile(&yaml::parse_one(tree).unwrap()).map_err(|invalid| invalid.to_string())?;
    let (scratch, value) = (Scratch::default(), yaml::parse_one(VALUE).unwrap());
    let rt = Runtime::new(&scratch, &NoLookup, Budget::full());
    let bindings = Object::from_members(&[("image", Value::String("a"))]);
    let failures = assertion.failures(Value::from_json(&value, rt.arena()), bindings, &rt);
    failures.map(|all| all.iter().map(|one| one.to_string()).collect()).map_err(|fault| fault.to_string())
}

#[test]
fn trees_that_hold() {
    for tree in [
        "{count: 1.0, labels: {}, containers: [{image: a}, {}]}",
        "{(absent.deeper == null): true, (length(containers) > `1`): true}",
        r"{\(odd)\: 2}",
        "(count + `2` * count - `1`)->sum: {($sum): 2, (@): ($sum)}",
        "\"(containers[?image == $image] | length(@))\": 1",
        "~key.labels: {\"(contains('ac', $key))\": true, (upper(@) != @): true}",
        r#"labels: '(`{"a": "b"}`)'"#,
    ] {
        assert_eq!(failures(tree), Ok(vec![]), "{tree}");
    }
}

#[test]
fn each_failure_has_its_path() {
    assert_eq!(
        failures("{absent: 1, ~.containers: {image: ($image)}, containers: [{}], (absent): {}}").unwrap(),
        [
            "absent: Required value: field not found in the input object",
            r#"~.containers[1].image: Invalid value: "b": Expected value: "a""#,
            r#"containers: Invalid value: [{"image":"a"},{"image":"b"}]: lengths of slices don't match"#,
            "(absent): Invalid value: null: invalid value, must not be null",
        ]
    );
}

#[test]
fn what_cannot_be_compared_is_an_error() {
    for (tree, error) in [
        ("count: '1'", "count: Internal error: types are not comparable, string - number"),
        ("count: {a: 1}", "count.a: Internal error: projection not recognized"),
        ("~.count: 1", "~.count: Invalid value: 1: expected a slice or a map"),
        ("{count->c: 1, ($c): 1}", "($c): Internal error: variable not defined: $c"),
        ("count: (a)->b", "count: `~` and `->` belong in keys, not in values"),
    ] {
        assert_eq!(failures(tree).unwrap_err(), error);
    }
    assert!(failures("(a b): 1").unwrap_err().contains("invalid JMESPath in `a b`"));
}

#[test]
fn a_rule_sees_the_request_and_its_context() {
    let rule = policy_with(
        "{context: [{name: most, variable: {value: 1}}], \
         validate: {assert: {operation: CREATE, object: {(count <= $most): true, kind: Job}}}}",
    );
    let results = |object| run(&rule, Phase::Validate, &creation(object)).results.concat();
    let wrong_kind = r#"object.kind: Invalid value: "Pod": Expected value: "Job""#;
    assert_eq!(results("count: 1"), format!("fail: {wrong_kind}"));
    let too_many = "object.(count <= $most): Invalid value: false: Expected value: true";
    assert_eq!(results("count: 2"), format!("fail: {too_many}; {wrong_kind}"));
}

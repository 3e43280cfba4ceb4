use serde_json::{Value as Json, json};

use super::*;
use crate::expr::{Budget, NoLookup, Scratch};

/// `pass`, `skip`, or the path that failed.
fn verdict(pattern: Json, resource: Json) -> String {
    let scratch = Scratch::default();
    let rt = Runtime::new(&scratch, &NoLookup, Budget::full());
    let (pattern, resource) =
        (Value::from_json(&pattern, rt.arena()), Value::from_json(&resource, rt.arena()));
    match check_value(pattern, resource, &rt).unwrap() {
        None => "pass".into(),
        Some(mismatch) if mismatch.is_skip() => "skip".into(),
        Some(mismatch) => mismatch.path().to_string(),
    }
}

#[test]
fn operators() {
    for (pattern, fits, differs) in [
        (json!("?*"), json!("a"), json!("")),
        (json!("!*:latest"), json!("a:1"), json!("a:latest")),
        (json!("false"), json!(false), json!(true)),
        (json!(">0"), json!(1), json!(null)),
        (json!("<=1Gi"), json!("1024Mi"), json!("1025Mi")),
        (json!("<90m"), json!("1h"), json!("2h")),
        (json!("1-3 | 7"), json!(7), json!(4)),
        (json!("-5!-5"), json!(-6), json!(0)),
        (json!("!a & !b"), json!("c"), json!("b")),
        (json!(80), json!("80"), json!(81)),
        (json!(null), json!(""), json!("x")),
        (json!(["a*"]), json!(["ab", "ac"]), json!(["ab", "b"])),
    ] {
        assert_eq!(verdict(json!({"k": pattern}), json!({"k": fits})), "pass", "{pattern}");
        assert_eq!(verdict(json!({"k": pattern}), json!({"k": differs})), "/k/", "{pattern}");
    }
}

#[test]
fn anchors() {
    let pods = json!({"c": [{"image": "a", "safe": true}, {"image": "b", "safe": false}]});
    let on = |pattern| verdict(pattern, pods.clone());
    assert_eq!(on(json!({"c": [{"(image)": "a", "safe": true}]})), "pass");
    assert_eq!(on(json!({"c": [{"(image)": "b", "safe": true}]})), "/c/1/safe/");
    assert_eq!(on(json!({"c": [{"(image)": "z", "safe": true}]})), "skip");
    assert_eq!(on(json!({"c": [{"<(image)": "z"}], "a": 1})), "skip");
    assert_eq!(on(json!({"^(c)": [{"image": "b"}]})), "pass");
    assert_eq!(on(json!({"^(c)": [{"image": "z"}]})), "/c/");
    assert_eq!(on(json!({"=(other)": 1, "c": [{"X(image)": null}]})), "/c/0/image/");
    assert_eq!(on(json!({"^(other)": [{"a": 1}], "a": 1})), "/a/");
}

#[test]
fn anchors_are_visited_before_sorted_keys() {
    assert_eq!(verdict(json!({"b": 1, "a": 1}), json!({})), "/a/");
    assert_eq!(verdict(json!({"a": 1, "=(z)": 1}), json!({"z": 2})), "/z/");
    assert_eq!(verdict(json!({"a": 1, "z": {"=(k)": 1}}), json!({})), "/z/");
}

#[test]
fn a_wildcard_key_checks_every_matching_key() {
    let labels = |labels| json!({"metadata": {"labels": labels}});
    let pattern = labels(json!({"team/*": "ok"}));
    assert_eq!(verdict(pattern.clone(), labels(json!({"team/a": "ok", "other": "no"}))), "pass");
    assert_eq!(
        verdict(pattern.clone(), labels(json!({"team/a": "ok", "team/b": "no"}))),
        "/metadata/labels/team/b/"
    );
    assert_eq!(verdict(pattern, labels(json!({}))), "/metadata/labels/team/*/");
}

fn value<'a>(json: Json, rt: &Runtime<'a>) -> Value<'a> {
    Value::from_json(&json, rt.arena()).copy_into(rt.arena())
}

/// A pattern or a resource. They have the same few keys and leaves, so that many pairs fit.
fn random(rng: &mut fastrand::Rng, depth: usize, is_pattern: bool) -> Json {
    let leaves =
        [json!("x"), json!("*"), json!("!x"), json!(">0"), json!(1), json!("1"), json!(true), Json::Null];
    let key = |rng: &mut fastrand::Rng| {
        let key = ["a", "b"][rng.usize(..2)];
        match rng.usize(..if is_pattern { 12 } else { 1 }) {
            0..4 => key.to_owned(),
            4..9 => format!("=({key})"),
            anchor => format!("{}({key})", ["X", "", "^"][anchor - 9]),
        }
    };
    match rng.usize(..if depth == 0 { 2 } else { 6 }) {
        0 | 1 if depth < 3 => {
            (0..rng.usize(..3)).map(|_| (key(rng), random(rng, depth + 1, is_pattern))).collect()
        }
        2 if depth < 3 => (0..rng.usize(..3)).map(|_| random(rng, depth + 1, is_pattern)).collect(),
        _ => leaves[rng.usize(..leaves.len())].clone(),
    }
}

#[test]
fn a_set_clears_most_patterns_that_fit_and_no_other() {
    let (mut rng, mut fitting, mut cleared) = (fastrand::Rng::with_seed(21), 0, 0);
    for _ in 0..200 {
        let scratch = Scratch::default();
        let rt = Runtime::new(&scratch, &NoLookup, Budget::full());
        let written = (0..40).map(|_| value(random(&mut rng, 0, true), &rt));
        let patterns: Vec<_> =
            written.map(|it| (it, Pattern::compile(it, rt.arena()))).filter(|it| it.1.is_plain()).collect();
        let set = PatternSet::new(patterns.iter().map(|it| it.1));
        for _ in 0..40 {
            let resource = value(random(&mut rng, 0, false), &rt);
            for ((written, pattern), &is_clear) in patterns.iter().zip(set.fits(resource, &rt).unwrap()) {
                let fits = pattern.check(resource, &rt).unwrap().is_none();
                assert!(fits || !is_clear, "{written} on {resource}");
                (fitting, cleared) = (fitting + usize::from(fits), cleared + usize::from(is_clear));
            }
        }
    }
    assert!(cleared > 50_000 && cleared * 10 > fitting * 9, "{cleared} of {fitting}");
}

#[test]
fn a_set_that_gives_up_clears_nothing() {
    let scratch = Scratch::default();
    let rt = Runtime::new(&scratch, &NoLookup, Budget::full());
    let value = |json| value(json, &rt);
    let set = PatternSet::new([Pattern::compile(value(json!([{"a": 1}])), rt.arena())]);
    let ending_in =
        |last: u8, length| (0..length).map(|_| json!({"a": 1})).chain([json!({"a": last})]).collect();
    assert_eq!([1, 2].map(|last| set.fits(value(ending_in(last, 9)), &rt).unwrap()), [[true], [false]]);
    assert!(set.fits(value(ending_in(2, 40_000)), &rt).unwrap().is_empty());
}

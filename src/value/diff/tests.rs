use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value as Json, json};

use super::*;

fn patch_between(before: &Json, after: &Json) -> Json {
    let arena = Bump::new();
    let before = Value::parse(before.to_string(), &arena).unwrap();
    let mut text = String::new();
    write_patch(diff(before, Value::from_json(after, &arena), &arena), &mut text).unwrap();
    serde_json::from_str(&text).unwrap()
}

fn patched(before: &Json, patch: Json) -> Json {
    let mut document = before.clone();
    json_patch::patch(&mut document, &serde_json::from_value::<json_patch::Patch>(patch).unwrap()).unwrap();
    document
}

/// Few distinct keys and leaves, so that two random values have much in common.
fn any_json() -> impl Strategy<Value = Json> {
    let key = prop::sample::select(vec!["name", "a", "b/c", "~1", "", "0", "-", "\"é\n"]);
    let leaf =
        prop::sample::select(vec![json!(null), json!(true), json!(1), json!(2.5), json!("x"), json!("")]);
    leaf.prop_recursive(4, 48, 12, move |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..12).prop_map(Json::Array),
            prop::collection::vec((key.clone(), inner), 0..5).prop_map(Json::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(6902),
        failure_persistence: None,
        ..ProptestConfig::with_cases(400)
    })]

    #[test]
    fn the_patch_turns_the_input_into_the_output(before in any_json(), after in any_json()) {
        let (before, after) = (json!({"spec": before}), json!({"spec": after}));
        prop_assert_eq!(patched(&before, patch_between(&before, &after)), after);
        prop_assert_eq!(patch_between(&before, &before), json!([]));
    }

    #[test]
    fn edited_lists_are_patched_right(
        before in prop::collection::vec(any_json(), 0..20),
        edits in prop::collection::vec((any::<prop::sample::Index>(), prop::option::of(any_json())), 1..5),
    ) {
        let mut after = before.clone();
        for (place, inserted) in edits {
            match inserted {
                Some(element) => after.insert(place.index(after.len() + 1), element),
                None if after.is_empty() => {}
                None => drop(after.remove(place.index(after.len()))),
            }
        }
        let (before, after) = (Json::Array(before), Json::Array(after));
        prop_assert_eq!(patched(&before, patch_between(&before, &after)), after);
    }
}

#[test]
fn a_prepended_element_is_one_operation_even_when_its_neighbours_change() {
    let before = json!([{"name": "a", "image": "a:1"}, {"name": "b"}]);
    let after = json!([{"name": "side"}, {"name": "a", "image": "a:2"}, {"name": "b"}]);
    let expected = json!([
        {"op": "add", "path": "/0", "value": {"name": "side"}},
        {"op": "replace", "path": "/1/image", "value": "a:2"},
    ]);
    assert_eq!(patch_between(&before, &after), expected);
}

#[test]
fn a_removed_element_is_one_operation() {
    assert_eq!(patch_between(&json!([1, 2, 3]), &json!([1, 3])), json!([{"op": "remove", "path": "/1"}]));
}

#[test]
fn keys_are_escaped_and_parents_are_added_whole() {
    let patch = patch_between(&json!({"a/b": {}}), &json!({"a/b": {"~": {"c": 1}}}));
    assert_eq!(patch, json!([{"op": "add", "path": "/a~1b/~0", "value": {"c": 1}}]));
}

#[test]
fn a_change_below_the_depth_limit_is_still_patched() {
    let nest = |leaf| (0..MAX_DEPTH + 20).fold(json!(leaf), |inner, _| json!({"a": inner}));
    assert_eq!(patched(&nest(1), patch_between(&nest(1), &nest(2))), nest(2));
}

//! Compares the object that a policy made with the one that a test expects.

use bumpalo::Bump;
use serde_json::Value as Json;
use similar::TextDiff;

use crate::value::Value;
use crate::value::yaml;

/// A unified diff, if the two differ in more than nulls and empty containers.
pub fn difference(expected: &Json, actual: &Json) -> Option<String> {
    let [expected, actual] = [expected, actual].map(|object| tidy(object).unwrap_or_default());
    let arena = Bump::new();
    if Value::from_json(&expected, &arena) == Value::from_json(&actual, &arena) {
        return None;
    }
    let (expected, actual) = (yaml::to_string(&expected), yaml::to_string(&actual));
    Some(TextDiff::from_lines(&expected, &actual).unified_diff().header("expected", "actual").to_string())
}

fn tidy(json: &Json) -> Option<Json> {
    match json {
        Json::Null => None,
        Json::Array(items) => {
            let items: Vec<_> = items.iter().filter_map(tidy).collect();
            (!items.is_empty()).then(|| items.into())
        }
        Json::Object(members) => {
            let members = members.iter().filter_map(|(key, value)| Some((key.clone(), tidy(value)?)));
            Some(members.collect::<serde_json::Map<_, _>>()).filter(|it| !it.is_empty()).map(Json::Object)
        }
        scalar => Some(scalar.clone()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn emptiness_key_order_and_the_spelling_of_numbers_make_no_difference() {
        let expected = json!({ "a": 1, "b": "x", "resources": { "limits": {} }, "status": null });
        assert_eq!(difference(&expected, &json!({ "b": "x", "a": 1.0, "env": [] })), None);
    }

    #[test]
    fn a_difference_shows_both_lines() {
        let diff = difference(&json!({ "a": "1", "b": 2 }), &json!({ "b": 2, "a": 1 })).unwrap();
        assert!(diff.ends_with("-a: \"1\"\n+a: 1\n b: 2\n"), "{diff}");
    }
}

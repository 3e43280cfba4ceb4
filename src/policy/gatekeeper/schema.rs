//! A constraint's parameters against its template's schema, as the API server would default and check them.

use serde_json::Value as Json;

use crate::policy::{Invalid, Locate};
use crate::text::go_regex;

/// Fills in the defaults and checks `value`. The fields that the schema does not know go to `unknown`.
pub fn apply(schema: &Json, value: &mut Json, unknown: &mut Vec<Invalid>) -> Result<(), Invalid> {
    if value.is_null() && schema["nullable"] != true {
        *value = schema["default"].clone();
    }
    if value.is_null() || !schema.is_object() {
        return Ok(());
    }
    match value {
        Json::Array(items) => {
            for (index, item) in items.iter_mut().enumerate() {
                let mut inner = Vec::new();
                apply(&schema["items"], item, &mut inner).at_index(index)?;
                unknown.extend(inner.into_iter().map(|doubt| doubt.at_index(index)));
            }
        }
        Json::Object(members) => {
            let properties = || schema["properties"].as_object().into_iter().flatten();
            for (key, _) in properties().filter(|(_, property)| !property["default"].is_null()) {
                members.entry(key).or_insert(Json::Null);
            }
            for (key, member) in members.iter_mut() {
                let mut inner = Vec::new();
                match schema["properties"].get(key).or(schema.get("additionalProperties")) {
                    Some(property) => apply(property, member, &mut inner).within(key)?,
                    None if schema["x-kubernetes-preserve-unknown-fields"] == true
                        || schema["type"] != "object" => {}
                    None => {
                        let known: Vec<_> = properties().map(|(key, _)| key.as_str()).collect();
                        inner.push(
                            Invalid::new("the template's schema has no such parameter")
                                .suggesting(key, &known),
                        );
                    }
                }
                unknown.extend(inner.into_iter().map(|doubt| doubt.within(key)));
            }
            members.retain(|key, member| {
                !member.is_null() || schema["properties"].get(key).is_none_or(|it| it["nullable"] == true)
            });
        }
        _ => {}
    }
    problem(schema, value).map_or(Ok(()), |problem| Err(Invalid::new(problem)))
}

/// What is wrong with `value` itself, whatever its parts hold.
fn problem(schema: &Json, value: &Json) -> Option<String> {
    let wanted = schema["type"].as_str().unwrap_or_default();
    let (has_type, size) = match value {
        Json::Null => return None,
        Json::Bool(_) => (wanted == "boolean", None),
        Json::Number(it) => (wanted == "number" || wanted == "integer" && it.as_f64()?.fract() == 0.0, None),
        Json::String(text) => (wanted == "string", Some(("Length", text.chars().count()))),
        Json::Array(items) => (wanted == "array", Some(("Items", items.len()))),
        Json::Object(members) => (wanted == "object", Some(("Properties", members.len()))),
    };
    if !has_type && !wanted.is_empty() {
        return Some(format!("expected a value of type {wanted}"));
    }
    if schema["enum"].as_array().is_some_and(|allowed| !allowed.contains(value)) {
        return Some(format!("expected one of {}", schema["enum"]));
    }
    let mut required = schema["required"].as_array().into_iter().flatten().filter_map(Json::as_str);
    if let Some(missing) = required.find(|key| value.is_object() && value.get(key).is_none()) {
        return Some(format!("Required value: `{missing}`"));
    }
    if let Some((pattern, text)) = schema["pattern"].as_str().zip(value.as_str())
        && !go_regex::compile(pattern).is_ok_and(|regex| regex.is_match(text))
    {
        return Some(format!("expected a text that matches {pattern}"));
    }
    let (measure, amount) =
        size.map_or(("imum", value.as_f64()), |(measure, size)| (measure, Some(size as f64)));
    [("min", "exclusiveMinimum", -1.0), ("max", "exclusiveMaximum", 1.0)].into_iter().find_map(
        |(end, exclusive, sign)| {
            let keyword = format!("{end}{measure}");
            let excess = (amount? - schema[&keyword].as_f64()?) * sign;
            (excess > 0.0 || excess == 0.0 && schema[exclusive] == true)
                .then(|| format!("the schema's {keyword} is {}", schema[&keyword]))
        },
    )
}

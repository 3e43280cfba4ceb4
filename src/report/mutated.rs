//! The fields that a rule changed, by their JSON Pointers. Values are left out, since they may be secret.

use bumpalo::Bump;

use crate::engine::RuleResult;
use crate::value::Value;
use crate::value::diff::diff;

/// A rule can change thousands of fields, and a report must stay small.
const MOST_FIELDS: usize = 10;
const LONGEST_PATH: usize = 256;

/// Each of `results` with the object that its rule was given. The first was given `object`.
pub fn with_inputs<'r, 'a>(
    object: Value<'a>,
    results: &'r [RuleResult<'a>],
) -> impl Iterator<Item = (&'r RuleResult<'a>, Value<'a>)> + Clone {
    results.iter().scan(object, |object, result| {
        Some((result, std::mem::replace(object, result.patched.unwrap_or(*object))))
    })
}

/// Empty if the rule left `before` as it was.
pub fn mutated_fields(result: &RuleResult<'_>, before: Value<'_>) -> String {
    let (Some(after), arena) = (result.patched, Bump::new()) else { return String::new() };
    let operations = diff(before, after, &arena);
    let paths = operations
        .iter()
        .take(MOST_FIELDS)
        .map(|it| it.path.split_at(it.path.floor_char_boundary(LONGEST_PATH)).0);
    let fields = paths.collect::<Vec<_>>().join(",");
    match operations.len().saturating_sub(MOST_FIELDS) {
        0 => fields,
        more => format!("{fields} and {more} more"),
    }
}

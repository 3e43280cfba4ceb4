//! Checks of a rule's own preconditions and deny conditions. Kyverno is lenient inside `foreach`.

use serde_json::Value as Json;

use super::{Checked, each, refuse};
use crate::policy::classic::{Condition, Conditions};
use crate::policy::{Invalid, Locate, Operation};

pub(super) fn check(conditions: &Conditions) -> Checked {
    if conditions.is_list {
        return conditions.all.iter().enumerate().try_for_each(|(index, it)| condition(it).at_index(index));
    }
    each("any", conditions.any.as_deref().unwrap_or_default(), condition)?;
    each("all", &conditions.all, condition)
}

fn condition(condition: &Condition) -> Checked {
    for (field, operand) in [("key", &condition.key), ("value", &condition.value)] {
        refuse(
            operand.is_null(),
            field,
            format_args!("entered value of `{field}` is missing or misspelled"),
        )?;
    }
    if condition.key.as_str().is_none_or(|key| key.replace(' ', "") != "{{request.operation}}") {
        return Ok(());
    }
    match &condition.value {
        Json::String(text) if text.starts_with("{{") && text.ends_with("}}") => Ok(()),
        Json::Array(values) => each("value", values, operation),
        value => operation(value).within("value"),
    }
}

fn operation(value: &Json) -> Checked {
    let name = value.as_str().unwrap_or_default();
    if Operation::parse(name).is_some() {
        return Ok(());
    }
    let invalid = Invalid::new(format_args!("unknown value {value} for request.operation"));
    Err(invalid.suggesting(name, &Operation::ALL.map(Operation::as_str)))
}

//! Checks that each `{{ variable }}` of a rule can have a value where it stands.

use serde_json::Value as Json;

use super::{BACKGROUND_HELP, Checked, refuse_here, walk};
use crate::expr::jmespath::Expression;
use crate::expr::template::{dangling_reference, replace_variables};
use crate::policy::classic::{ContextEntry, Policy, Rule};
use crate::policy::{FieldPath, Invalid, Locate, nearest};
use crate::value::Document;

/// An expression passes if it has one of these anywhere in it. That is loose, but it is Kyverno's test.
const BUILT_IN: [&str; 7] =
    ["request.", "element", "@", "images", "image.", "serviceAccountName", "serviceAccountNamespace"];
const ABOUT_THE_USER: [&str; 5] = [
    "serviceAccountName",
    "serviceAccountNamespace",
    "request.userInfo",
    "request.roles",
    "request.clusterRoles",
];

pub(super) fn has_variables(text: &str) -> bool {
    each_variable(text, &|_| refuse_here(true, "")).is_err()
}

pub(super) fn check(rule: &Rule, written: &Json, policy: &Policy) -> Checked {
    references(written)?;
    let has_targets = |rule: &Rule| rule.mutate.as_ref().is_some_and(|it| !it.targets.is_empty());
    let scope = Scope {
        names: defined_names(rule),
        has_user: !policy.spec.background() || policy.spec.rules.iter().any(has_targets),
        has_target: false,
        has_element: false,
    };
    written.as_object().into_iter().flatten().try_for_each(|(field, value)| {
        match field.as_str() {
            "match" | "exclude" => each_text(value, &|text| {
                refuse_here(
                    has_variables(text),
                    format_args!("a rule should not have variables in {field} section"),
                )
            }),
            "verifyImages" => images(value, &scope),
            "validate" | "mutate" | "generate" => {
                action(value, &Scope { has_target: has_targets(rule), ..scope.clone() })
            }
            _ => scope.check(value),
        }
        .within(field)
    })
}

/// Most often this is Kubernetes' own `$(NAME)` in a container's arguments.
fn references(written: &Json) -> Checked {
    if each_text(written, &|text| refuse_here(text.contains("$("), "")).is_ok() {
        return Ok(());
    }
    dangling_reference(Document::from_json(written).value()).map_or(Ok(()), |(reference, path)| {
        let invalid = Invalid::new(format_args!("the reference $({reference}) leads to no text in the rule"))
            .with_help(format_args!("write \\$({reference}) to keep it as text"));
        Err(Invalid { path: FieldPath(path), ..invalid })
    })
}

fn action(written: &Json, scope: &Scope<'_>) -> Checked {
    written.as_object().into_iter().flatten().try_for_each(|(field, value)| {
        match (field.as_str(), value) {
            ("foreach", _) => Scope { has_element: true, ..scope.clone() }.check(value),
            ("targets", _) => scope.check(value).and_then(|()| targets(value, scope)),
            // The engine puts up with a broken message, so that it never changes a verdict.
            ("message", Json::String(text)) => scope.check(value).and_then(|()| syntax(text)),
            _ => scope.check(value),
        }
        .within(field)
    })
}

/// What selects a target cannot depend on it.
fn targets(written: &Json, scope: &Scope<'_>) -> Checked {
    let scope = Scope { has_target: false, ..scope.clone() };
    written.as_array().into_iter().flatten().enumerate().try_for_each(|(index, target)| {
        let check = |field| target.get(field).map_or(Ok(()), |value| scope.check(value).within(field));
        ["apiVersion", "kind", "namespace", "name"].into_iter().try_for_each(check).at_index(index)
    })
}

/// The conditions of an attestation read its predicate, whose fields can have any name.
fn images(written: &Json, scope: &Scope<'_>) -> Checked {
    let mut written = written.clone();
    let verifications = written.as_array_mut().into_iter().flatten();
    let attestations = verifications.filter_map(|it| it.get_mut("attestations")?.as_array_mut()).flatten();
    attestations.filter_map(|it| it.get_mut("conditions")).for_each(|conditions| *conditions = Json::Null);
    scope.check(&written)
}

fn syntax(message: &str) -> Checked {
    each_variable(message, &|expression| match Expression::parse(expression) {
        Err(error) if !expression.contains(NESTED) => {
            Err(Invalid::new(format_args!("invalid JMESPath query: {error}")))
        }
        _ => Ok(()),
    })
}

#[derive(Clone)]
struct Scope<'r> {
    names: Vec<&'r str>,
    has_user: bool,
    has_target: bool,
    has_element: bool,
}

impl Scope<'_> {
    fn check(&self, json: &Json) -> Checked {
        each_text(json, &|text| each_variable(text, &|expression| self.expression(expression)))
    }

    fn expression(&self, expression: &str) -> Checked {
        if !self.has_user && ABOUT_THE_USER.iter().any(|name| mentions(expression, name)) {
            let message = format_args!("variable {{{{{expression}}}}} is not allowed in background mode");
            return Err(Invalid::new(message).with_help(BACKGROUND_HELP));
        }
        let unquoted = expression.replace('"', "");
        let root =
            unquoted.split(|c: char| !c.is_alphanumeric() && !"_-".contains(c)).next().unwrap_or_default();
        let is_element = root.strip_prefix("element").is_some_and(|rest| {
            rest.strip_prefix("Index").unwrap_or(rest).chars().all(|c| c.is_ascii_digit())
        });
        let message = format_args!("variable '{expression}' present outside of foreach");
        refuse_here(is_element && !self.has_element, message)?;
        if self.knows(&unquoted) {
            return Ok(());
        }
        let unknown = Invalid::new(format_args!(
            "policy contains invalid variables: `{expression}` is not defined here"
        ));
        let candidates = [&["request", "element", "images"], self.names.as_slice()].concat();
        Err(match nearest(root, &candidates).filter(|name| *name != root) {
            Some(name) => unknown.with_help(format_args!("did you mean `{name}`?")),
            None => unknown
                .with_help("define it in the rule's `context`, or write `\\{{` to keep the braces as text"),
        })
    }

    fn knows(&self, expression: &str) -> bool {
        let ends_in_name =
            |text: &str| text.ends_with(|c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_');
        let calls_function =
            expression.split_inclusive('(').filter_map(|part| part.strip_suffix('(')).any(ends_in_name);
        calls_function
            || BUILT_IN.iter().any(|name| expression.contains(name))
            || (self.has_target && expression.contains("target."))
            || self.names.iter().any(|name| expression.starts_with(name))
    }
}

/// Whether `name` stands in `expression` as a whole, and not as the field of something else.
fn mentions(expression: &str, name: &str) -> bool {
    expression.match_indices(name).filter_map(|(at, _)| expression.split_at_checked(at)).any(
        |(before, rest)| {
            let after = rest.strip_prefix(name).unwrap_or_default();
            !before.ends_with('.') && !after.starts_with(|c: char| c.is_alphanumeric() || c == '_')
        },
    )
}

/// Kyverno looks no deeper than the outermost `foreach` for these.
fn defined_names(rule: &Rule) -> Vec<&str> {
    let mut contexts: Vec<&Vec<ContextEntry>> = vec![&rule.context];
    contexts.extend(rule.validate.iter().flat_map(|it| &it.foreach).map(|it| &it.context));
    contexts.extend(rule.mutate.iter().flat_map(|it| &it.foreach).map(|it| &it.context));
    contexts.extend(rule.mutate.iter().flat_map(|it| &it.targets).map(|it| &it.context));
    contexts.extend(rule.generate.iter().flat_map(|it| &it.foreach).map(|it| &it.context));
    let attestations = rule.verify_images.iter().flat_map(|it| &it.attestations).map(|it| it.name.as_str());
    let entries = contexts.into_iter().flatten().map(|entry| entry.name.as_str());
    entries.chain(attestations).filter(|name| !name.is_empty()).collect()
}

/// Checks `json` if it is a string, and every key and string below it.
fn each_text(json: &Json, check: &dyn Fn(&str) -> Checked) -> Checked {
    json.as_str().map_or(Ok(()), check)?;
    walk(json, &mut |key, value| check(key).and_then(|()| value.as_str().map_or(Ok(()), check)))
}

/// Stands for the value of an inner variable in the expression of an outer one.
const NESTED: &str = "…";

fn each_variable(text: &str, check: &dyn Fn(&str) -> Checked) -> Checked {
    let mut checked = Ok(());
    if text.contains("{{") {
        replace_variables(text, &mut |expression| {
            if checked.is_ok() {
                checked = check(expression.strip_prefix('-').unwrap_or(expression).trim());
            }
            NESTED.to_owned()
        });
    }
    checked
}

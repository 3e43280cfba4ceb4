//! Finds the exceptions that except nothing.

use jiff::Timestamp;

use super::findings::{At, Code, Notes};
use crate::engine::CompiledException;
use crate::policy::cel::PolicyRef;
use crate::policy::classic::ExceptedRules;
use crate::policy::{Definition, Invalid, Loaded, Severity, nearest};
use crate::text::wildcard;

pub fn expiry(exception: &CompiledException, notes: &mut Notes<'_>) {
    if let Some(expiry) = exception.expiry.filter(|expiry| *expiry <= Timestamp::now()) {
        let expired =
            At::default().key("metadata").key("name").says(format_args!("it expired at {expiry:.0}"));
        notes.add(Severity::Warning, Code::IdleException, expired);
    }
}

/// `all` are the policies that exist.
pub fn check(item: &Loaded, all: &[&Loaded], notes: &mut Notes<'_>) {
    let found: Vec<_> = match &item.definition {
        Definition::Exception(it) => At::spec()
            .each("exceptions", &it.spec.exceptions)
            .flat_map(|(at, it)| classic(&at, it, all))
            .collect(),
        Definition::CelException(it) => At::spec()
            .each("policyRefs", &it.spec.policy_refs)
            .filter_map(|(at, it)| cel(&at, it, all))
            .collect(),
        _ => return,
    };
    found.into_iter().for_each(|invalid| notes.error(Code::IdleException, invalid));
}

fn classic(at: &At, excepted: &ExceptedRules, all: &[&Loaded]) -> Vec<Invalid> {
    let (name, mut rules, mut is_found) = (&excepted.policy_name, Vec::new(), false);
    for item in all {
        if let Definition::Policy(policy) = &item.definition
            && policy.metadata.key() == *name
        {
            is_found = true;
            rules.extend(policy.rules().map(|it| it.rule.name.as_str()));
        }
    }
    if !is_found {
        let invalid = at.key("policyName").says(format_args!("there is no ClusterPolicy or Policy `{name}`"));
        return vec![with_help(invalid, name, all)];
    }
    let idle = at.each("ruleNames", &excepted.rule_names);
    let idle = idle.filter(|(_, pattern)| !rules.iter().any(|rule| wildcard::matches(pattern, rule)));
    idle.map(|(at, it)| at.says(format_args!("`{name}` has no rule `{it}`")).suggesting(it, &rules)).collect()
}

fn cel(at: &At, PolicyRef { name, kind }: &PolicyRef, all: &[&Loaded]) -> Option<Invalid> {
    let is_named = |it: &&Loaded| {
        matches!(&it.definition, Definition::Cel(policy) if policy.metadata.name == *name)
            && it.kind() == kind
    };
    let invalid = at.key("name").says(format_args!("there is no {kind} `{name}`"));
    (!all.iter().any(is_named)).then(|| with_help(invalid, name, all))
}

fn with_help(invalid: Invalid, name: &str, all: &[&Loaded]) -> Invalid {
    let policies =
        all.iter().filter(|it| matches!(it.definition, Definition::Policy(_) | Definition::Cel(_)));
    let names: Vec<_> = policies.clone().map(|it| it.definition.metadata().name.as_str()).collect();
    let meant = nearest(name.rsplit('/').next().unwrap_or(name), &names);
    match policies.clone().find(|it| Some(it.definition.metadata().name.as_str()) == meant) {
        Some(it) => {
            invalid.with_help(format_args!("there is the {} `{}`", it.kind(), it.definition.metadata().key()))
        }
        None => invalid.with_help("if it is kept elsewhere, check its file too, or use --cluster"),
    }
}

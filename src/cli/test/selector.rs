//! `--test-case-selector`: which expectations to check.

use super::manifest::Expectation;
use crate::text::wildcard;

/// Patterns that must all match.
#[derive(Clone, Default)]
pub struct Selector {
    policies: Vec<String>,
    rules: Vec<String>,
    resources: Vec<String>,
}

impl Selector {
    pub fn parse(text: &str) -> Result<Self, String> {
        let mut selector = Self::default();
        for term in text.split(',').map(str::trim).filter(|term| !term.is_empty()) {
            let (patterns, pattern) =
                match term.split_once('=').map(|(key, value)| (key.trim(), value.trim())) {
                    Some(("policy", pattern)) => (&mut selector.policies, pattern),
                    Some(("rule", pattern)) => (&mut selector.rules, pattern),
                    Some(("resource", pattern)) => (&mut selector.resources, pattern),
                    _ => return Err(format!("expected policy=, rule= or resource=, found `{term}`")),
                };
            patterns.push(pattern.to_owned());
        }
        Ok(selector)
    }

    pub fn selects(&self, policy: &str, rule: &str, resource: &str) -> bool {
        selects(&self.policies, policy) && selects(&self.rules, rule) && selects(&self.resources, resource)
    }

    /// The part of `expectation` that is selected. What it leaves unnamed matches any pattern.
    pub fn narrow(&self, mut expectation: Expectation) -> Option<Expectation> {
        let named_resources = !expectation.resources.is_empty();
        expectation.resources.retain(|name| selects(&self.resources, name));
        let selected = selects(&self.policies, &expectation.policy)
            && selects(&self.rules, &expectation.rule)
            && !(named_resources && expectation.resources.is_empty());
        selected.then_some(expectation)
    }
}

fn selects(patterns: &[String], name: &str) -> bool {
    name.is_empty() || patterns.iter().all(|pattern| wildcard::matches(pattern, name))
}

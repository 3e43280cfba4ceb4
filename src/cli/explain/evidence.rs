//! The links after a match, from the engine's notes: preconditions, exceptions, and what the rule did.

use std::sync::LazyLock;

use regex::Regex;

use super::chain::{Fact, Link, Step};
use super::narrate::RuleTrace;
use crate::engine::cel::PodTemplate;
use crate::engine::{Family, Phase, RuleResult, Status};
use crate::expr::{Note, Observation};
use crate::kube::key_of;
use crate::policy::Operation;
use crate::value::Value;
use crate::value::diff::{Change, diff};

impl<'a> RuleTrace<'_, 'a> {
    pub fn evidence(&self, notes: &[Note]) -> Vec<Step> {
        // Facts gather until a note says what they decided. Those left at the end decided the verdict.
        let (mut steps, mut facts, mut is_in_loop) = (Vec::new(), Vec::new(), false);
        for note in notes.iter().cloned() {
            match note {
                Note::Rule(_) => {}
                Note::Preconditions(hold) => steps.extend(preconditions(hold, std::mem::take(&mut facts))),
                Note::MatchConditions { unmet: Some(name) } if self.has_status(Status::Skip) => {
                    steps.push(self.unmet_condition(Link::Preconditions, &name));
                }
                // With several parameters, one that is passed over does not decide.
                Note::MatchConditions { unmet: Some(_) } => {}
                Note::MatchConditions { unmet: None } => {
                    steps.push(Link::Preconditions.passes("no match condition keeps it out"));
                }
                Note::Exception { key, applies, unmatched } => {
                    steps.push(self.exception(&key, applies, unmatched).with(std::mem::take(&mut facts)));
                }
                Note::Saw(element @ Observation::Element { .. }) => {
                    (facts, is_in_loop) = (vec![Fact::Observed(element)], true)
                }
                Note::Saw(observation) => facts.push(Fact::Observed(observation)),
                Note::Refuted(source) => facts.extend(self.refutation(&source)),
            }
        }
        steps.push(match self.result {
            Some(result) => self.action(&result, facts),
            None => self.nothing_to_check(is_in_loop).with(facts),
        });
        steps
    }

    fn has_status(&self, status: Status) -> bool {
        self.result.is_some_and(|result| result.status == status)
    }

    pub fn unmet_condition(&self, link: Link, name: &str) -> Step {
        let facts = self.written.condition(name).map(|source| self.refutation(source));
        link.stops(
            format!("the match condition {name} does not hold"),
            "change the request, or that condition",
        )
        .with(facts.unwrap_or_default())
    }

    fn exception(&self, key: &str, applies: bool, unmatched: Option<&str>) -> Step {
        // An exception for some controls, images or values leaves the rest of the rule in force.
        let waives = self.result.is_some_and(|result| {
            !result.exceptions.is_empty()
                && (result.status == Status::Skip || result.policy.family == Family::Cel)
        });
        match (applies, unmatched) {
            (true, _) if waives => Link::Exceptions
                .stops(format!("the PolicyException {key} applies"), "narrow that exception, or delete it"),
            (true, _) => Link::Exceptions.passes(format!("{key} applies, to a part of the rule")),
            (false, Some(field)) => Link::Exceptions.passes(format!("{key} does not apply: see its {field}")),
            (false, None) => Link::Exceptions.passes(format!("{key} does not apply: see its conditions")),
        }
    }

    fn nothing_to_check(&self, is_in_loop: bool) -> Step {
        if is_in_loop {
            Link::Check
                .stops("foreach passed over every element", "see the last one's preconditions and anchors")
        } else if self.seen.request.operation == Operation::Delete {
            Link::Check.stops("there is nothing to check in a DELETE", "use `deny` to refuse a DELETE")
        } else {
            Link::Check.stops(
                "there is nothing to check",
                "see that the list of foreach names a field that is there",
            )
        }
    }

    fn action(&self, result: &RuleResult<'a>, mut facts: Vec<Fact>) -> Step {
        facts.extend(effects(result));
        let link = if self.rule.phase == Phase::Mutate { Link::Mutation } else { Link::Check };
        let remedy = match (result.status, result.patched) {
            (Status::Pass, Some(after)) => {
                return link.passes("it changes the resource").with(self.changes(after));
            }
            (Status::Pass, None) if link == Link::Mutation => return link.passes("it leaves no change"),
            (Status::Pass, None) => return link.passes(result.message).with(effects(result)),
            (Status::Fail, _) if self.rule.phase == Phase::Delete => "change the policy's conditions",
            (Status::Fail, _) if result.blocks() && result.policy.family == Family::Gatekeeper => {
                "change the resource to fit, or take it out of the constraint's match"
            }
            (Status::Fail, _) if result.blocks() => "change the resource to fit, or write a PolicyException",
            (Status::Fail, _) => "change the resource to fit; the rule only audits, and does not deny it",
            (Status::Error, _) => "repair what the error names",
            (Status::Skip, _) if link == Link::Mutation => {
                "nothing, if the resource is as the rule wants it; otherwise see the patch's anchors"
            }
            (Status::Skip, _) if result.message.contains("pre-existing") => {
                "set allowExistingViolations: false"
            }
            (Status::Skip, _) => "change the resource to meet the rule's condition",
        };
        link.stops(result.message, remedy).with(facts)
    }

    fn changes(&self, after: Value<'a>) -> Vec<Fact> {
        let before = self.subject.object.to_json();
        let operations = diff(self.subject.object, after, self.seen.rt.arena()).iter();
        let changes = operations.map(|operation| {
            let old = || before.pointer(operation.path).cloned();
            let (before, after) = match operation.change {
                Change::Add(value) => (None, Some(value.to_json())),
                Change::Replace(value) => (old(), Some(value.to_json())),
                Change::Remove => (old(), None),
            };
            Fact::Change { path: operation.path.to_owned(), before, after }
        });
        changes.collect()
    }

    /// A false CEL expression, and the fields of the object that it names.
    fn refutation(&self, source: &str) -> Vec<Fact> {
        static FIELD: LazyLock<Result<Regex, regex::Error>> =
            LazyLock::new(|| Regex::new(r"(?:^|[^.\w])object((?:\.\??\w+)+)(\()?"));
        let template = PodTemplate::of(self.seen.request.resource.resource);
        let template = if self.sees_template() { template } else { PodTemplate::NONE };
        let object = template.as_pod(self.subject.object, self.seen.rt.arena());
        let mut paths = Vec::new();
        for found in FIELD.iter().flat_map(|field| field.captures_iter(source)) {
            let chain = found.get(1).map_or("", |chain| chain.as_str());
            let mut keys: Vec<_> = chain.split(['.', '?']).filter(|key| !key.is_empty()).collect();
            // What an opening parenthesis follows is a function.
            keys.truncate(keys.len().saturating_sub(usize::from(found.get(2).is_some())));
            if !keys.is_empty() && !paths.contains(&keys) {
                paths.push(keys);
            }
        }
        let readings = paths.iter().map(|keys| Fact::Reading {
            path: format!("object.{}", keys.join(".")),
            value: object.at(keys).to_json(),
        });
        std::iter::once(Fact::Expression { source: source.to_owned() }).chain(readings).collect()
    }
}

fn effects(result: &RuleResult<'_>) -> Vec<Fact> {
    let effects = result.effects.iter().map(|effect| {
        let (kind, (namespace, name)) = (effect.object.field("kind").text(), key_of(effect.object));
        Fact::Effect {
            kind: kind.into(),
            namespace: namespace.into(),
            name: name.into(),
            verdict: effect.status.as_str(),
        }
    });
    effects.collect()
}

fn preconditions(hold: bool, facts: Vec<Fact>) -> Option<Step> {
    let step = match hold {
        true if facts.is_empty() => return None,
        true => Link::Preconditions.passes("they hold"),
        false => Link::Preconditions
            .stops("they do not hold", "change the request, or the condition that is false"),
    };
    Some(step.with(facts))
}

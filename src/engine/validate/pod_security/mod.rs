//! `validate.podSecurity`: Kubernetes' Pod Security Standards, with Kyverno's exclusions and messages.

mod baseline;
mod checks;
mod exclusion;
mod pod;
mod restricted;
mod violations;

use std::ops::RangeInclusive;

pub use baseline::{DEFAULT_CAPABILITIES, SAFE_SYSCTLS, SE_LINUX_TYPES};
use checks::{CHECKS, Level};
pub use exclusion::Exclusion;
use pod::{Finding, Inspection, Pod};
pub use restricted::VOLUME_TYPES;
use violations::Violations;

use crate::engine::{RuleResult, Scope, Verdict};
use crate::expr::{Context as _, Eval, Halt, Runtime};
use crate::policy::{Invalid, Locate, Operation, classic};
use crate::value::{ArenaVec, Object, Value};

/// The minor versions of Kubernetes that a rule may name. `latest` is the last.
const VERSIONS: RangeInclusive<u32> = 19..=34;

#[derive(Debug)]
pub struct PodSecurity {
    standard: Standard,
    exclusions: Vec<Exclusion>,
    /// As written, for messages.
    level: String,
    version: String,
}

#[derive(Clone, Copy, Debug)]
struct Standard {
    level: Level,
    version: u32,
}

impl PodSecurity {
    pub fn compile(written: &classic::PodSecurity) -> Result<Self, Invalid> {
        let level = parse_level(&written.level).within("level")?;
        let version = parse_version(&written.version).within("version")?;
        Ok(Self {
            standard: Standard { level, version },
            exclusions: Exclusion::compile_all(&written.exclude).within("exclude")?,
            level: written.level.clone(),
            version: written.version.clone(),
        })
    }

    /// Adds the failed controls to the properties of `result`, and heeds its exceptions.
    pub(super) fn evaluate<'a>(
        &'a self,
        passed: &'a str,
        scope: &Scope<'a>,
        result: &mut RuleResult<'a>,
    ) -> Eval<'a, Option<Verdict<'a>>> {
        let Scope { rt, subject, rule, .. } = *scope;
        if subject.request.operation == Operation::Delete {
            return Ok(None);
        }
        let mut violations =
            self.check(subject.object, rt).context(rt, "Error while getting new resource")?;
        if violations.is_empty() {
            return Ok(Some(Verdict::pass(passed)));
        }
        for exception in result.exceptions {
            violations.excuse(&exception.pod_security, rt)?;
        }
        if violations.is_empty() {
            return Verdict::excepted(result.exceptions, rt).map(Some);
        }
        let own = result.properties.as_object().unwrap_or(Object::EMPTY);
        let add = |all: Object<'a>, (key, text): (_, &'a str)| all.with(key, text.into(), rt.arena());
        result.properties = violations.properties(rt).into_iter().fold(own, add).into();
        Ok(Some(Verdict::fail(rt.text(format_args!("Validation rule '{}' failed. {violations}", rule.name)))))
    }

    /// What the Pod, or the Pod template, of `resource` violates that the rule does not exclude.
    fn check<'a>(&'a self, resource: Value<'a>, rt: &Runtime<'a>) -> Eval<'a, Violations<'a>> {
        let pod = Pod::of(resource, rt)?;
        let mut violations = Violations { rule: self, pod, findings: self.standard.inspect(pod, rt)? };
        violations.excuse(&self.exclusions, rt)?;
        Ok(violations)
    }
}

impl Standard {
    /// As in Kyverno, the version decides what a check allows, but a check that came later applies all the same.
    fn inspect<'a>(self, pod: Pod<'a>, rt: &Runtime<'a>) -> Result<ArenaVec<'a, Finding<'a>>, Halt> {
        let findings = ArenaVec::new_in(rt.arena());
        let mut inspection = Inspection { pod, version: self.version, check: 0, findings, rt };
        for (position, check) in CHECKS.iter().enumerate().filter(|(_, check)| check.level <= self.level) {
            inspection.check = position;
            (check.run)(&mut inspection)?;
        }
        Ok(inspection.findings)
    }
}

fn parse_level(level: &str) -> Result<Level, Invalid> {
    match level {
        "privileged" => Ok(Level::Privileged),
        "baseline" => Ok(Level::Baseline),
        // Kyverno takes a rule without a level for the strictest.
        "restricted" | "" => Ok(Level::Restricted),
        _ => Err(Invalid::new(format_args!("unknown level `{level}`"))
            .suggesting(level, &["privileged", "baseline", "restricted"])),
    }
}

pub fn parse_version(version: &str) -> Result<u32, Invalid> {
    if matches!(version, "" | "latest") {
        return Ok(*VERSIONS.end());
    }
    let minor = version.strip_prefix("v1.").and_then(|minor| minor.parse().ok());
    minor.filter(|minor| VERSIONS.contains(minor)).ok_or_else(|| {
        Invalid::new(format_args!("unknown version `{version}`")).with_help(format_args!(
            "expected `latest`, or v1.{} to v1.{}",
            VERSIONS.start(),
            VERSIONS.end()
        ))
    })
}

#[cfg(test)]
mod tests;

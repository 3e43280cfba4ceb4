//! What a Pod does wrong, less what is excused, and the words for it.

use std::fmt;

use super::checks::{APP_ARMOR, CHECKS, Check, HOST_PORTS, HOST_PROBES, NON_ROOT, SE_LINUX};
use super::exclusion::Exclusion;
use super::pod::{Finding, Owner, Pod};
use super::{PodSecurity, Standard};
use crate::engine::variables::images::Found;
use crate::expr::{Halt, Runtime};
use crate::value::{ArenaVec, Value};

pub(super) struct Violations<'a> {
    pub(super) rule: &'a PodSecurity,
    pub(super) pod: Pod<'a>,
    /// Ordered by check.
    pub(super) findings: ArenaVec<'a, Finding<'a>>,
}

impl<'a> Violations<'a> {
    pub fn is_empty(&self) -> bool {
        self.findings.is_empty()
    }

    pub fn excuse(&mut self, exclusions: &[Exclusion], rt: &Runtime<'a>) -> Result<(), Halt> {
        for exclusion in exclusions {
            if self.is_empty() {
                break;
            }
            let mut kept = ArenaVec::with_capacity_in(self.findings.len(), rt.arena());
            for finding in &self.findings {
                if !exclusion.covers(finding, rt)? {
                    kept.push(*finding);
                }
            }
            self.findings = kept;
            if !exclusion.names_images() {
                self.excuse_one_container(exclusion, self.rule.standard, rt)?;
            }
        }
        Ok(())
    }

    /// Where the Pod's own settings would fail a container that sets nothing, Kyverno lets an exclusion
    /// without images excuse that field in one container. Policies for Pods of one container rely on it.
    fn excuse_one_container(
        &mut self,
        exclusion: &Exclusion,
        standard: Standard,
        rt: &Runtime<'a>,
    ) -> Result<(), Halt> {
        let place = |finding: &Finding<'a>| Some((finding.check, finding.container()?.list, finding.field));
        for bare in standard.inspect(self.pod.with_bare_container(), rt)? {
            if bare.container().is_some()
                && exclusion.describes(&bare, rt)
                && let Some(first) = self.findings.iter().position(|finding| place(finding) == place(&bare))
            {
                self.findings.remove(first);
            }
        }
        Ok(())
    }

    fn by_check(&self) -> impl Iterator<Item = (&'static Check, &[Finding<'a>])> {
        let groups = self.findings.chunk_by(|left, right| left.check == right.check);
        groups.filter_map(|findings| Some((CHECKS.get(findings.first()?.check)?, findings)))
    }

    fn write_finding(&self, finding: &Finding<'_>, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Kyverno gives this path to the metadata of every kind, Pods too.
        write!(out, "{}", finding.path("spec.template.metadata", self.pod.spec_path))?;
        match finding.value {
            Value::Null => out.write_str(": Required value"),
            Value::String("") => out.write_str(": Forbidden"),
            Value::String(text) => write!(out, " is forbidden, forbidden values found: {text}"),
            Value::Array(names) => {
                let names = joined(names.iter().map(|name| name.text()), " ");
                write!(out, " is forbidden, forbidden values found: [{names}]")
            }
            other => write!(out, " is forbidden, forbidden values found: {other}"),
        }
    }

    /// The entries that a policy report adds to a result.
    pub fn properties(&self, rt: &Runtime<'a>) -> [(&'static str, &'a str); 4] {
        let arena = rt.arena();
        let mut controls = ArenaVec::new_in(arena);
        controls.extend(self.by_check().map(|(check, findings)| {
            let images = images(check, findings, rt);
            Value::object(
                &[("ID", check.id.into()), ("Name", check.control.into()), ("Images", images)],
                arena,
            )
        }));
        let ids = joined(controls.iter().map(|control| control.field("ID").text()), ",");
        [
            ("standard", &self.rule.level),
            ("version", &self.rule.version),
            ("controls", rt.text(format_args!("{ids}"))),
            ("controlsJSON", rt.text(format_args!("{}", Value::Array(&controls)))),
        ]
    }
}

impl fmt::Display for Violations<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "It violates PodSecurity \"{}:{}\": ", self.rule.level, self.rule.version)?;
        for (check, findings) in self.by_check() {
            let plural = if check.id == APP_ARMOR && has_several_profiles(findings) { "s" } else { "" };
            write!(out, "(Forbidden reason: {}{plural}, field error list: [", check.reason)?;
            for (index, finding) in findings.iter().filter(|_| check.id != HOST_PROBES).enumerate() {
                out.write_str(if index > 0 { ", " } else { "" })?;
                self.write_finding(finding, out)?;
            }
            out.write_str("])")?;
        }
        Ok(())
    }
}

/// Each annotation counts as a profile of its own.
fn has_several_profiles(findings: &[Finding<'_>]) -> bool {
    findings.windows(2).any(|pair| {
        matches!(pair, [left, right] if left.value != right.value || matches!(right.owner, Owner::Metadata))
    })
}

/// The images of the containers that fail a check, for the checks that Kyverno names them for.
fn images<'a>(check: &Check, findings: &[Finding<'a>], rt: &Runtime<'a>) -> Value<'a> {
    let mut containers = ArenaVec::new_in(rt.arena());
    let is_explicit = |finding: &Finding<'_>| !finding.value.is_null();
    let only_explicit = check.id == NON_ROOT && findings.iter().any(is_explicit);
    let named = findings.iter().filter(|finding| !only_explicit || is_explicit(finding));
    containers.extend(named.filter_map(Finding::container));
    if containers.is_empty() || [HOST_PORTS, HOST_PROBES, SE_LINUX].contains(&check.id) {
        return Value::Null;
    }
    containers.sort_unstable_by_key(|container| std::ptr::from_ref(*container));
    containers.dedup_by_key(|container| std::ptr::from_ref(*container));
    let images = containers
        .iter()
        .map(|container| Value::String(full_name(container.value.field("image").text(), rt)));
    Value::Array(rt.arena().alloc_slice_fill_iter(images))
}

fn full_name<'a>(image: &'a str, rt: &Runtime<'a>) -> &'a str {
    let found = Found { group: "", key: "", pointer: "", written: image };
    found.describe(rt).map_or(image, |parts| parts.field("reference").text())
}

fn joined<'t>(texts: impl Iterator<Item = &'t str> + Clone, separator: &'static str) -> impl fmt::Display {
    fmt::from_fn(move |out| {
        texts.clone().enumerate().try_for_each(|(index, text)| {
            out.write_str(if index > 0 { separator } else { "" })?;
            out.write_str(text)
        })
    })
}

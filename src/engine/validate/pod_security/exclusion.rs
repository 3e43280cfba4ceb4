//! What a rule's `exclude` or an exception's `podSecurity` lets pass.

use super::checks::CHECKS;
use super::pod::Finding;
use crate::expr::{Halt, Runtime};
use crate::policy::classic::PodSecurityExclusion;
use crate::policy::{Invalid, Locate};
use crate::text::wildcard;
use crate::value::{ArenaString, Value};

#[derive(Debug)]
pub struct Exclusion(PodSecurityExclusion);

impl Exclusion {
    pub fn compile_all(written: &[PodSecurityExclusion]) -> Result<Vec<Self>, Invalid> {
        let compile = |(index, exclusion)| Self::compile(exclusion).within("controlName").at_index(index);
        written.iter().enumerate().map(compile).collect()
    }

    fn compile(written: &PodSecurityExclusion) -> Result<Self, Invalid> {
        let mut controls: Vec<_> =
            CHECKS.iter().map(|check| check.control).filter(|name| !name.is_empty()).collect();
        controls.dedup();
        let name = written.control_name.as_str();
        if !controls.contains(&name) {
            return Err(Invalid::new(format_args!("unknown control `{name}`")).suggesting(name, &controls));
        }
        Ok(Self(written.clone()))
    }

    pub(super) fn names_images(&self) -> bool {
        !self.0.images.is_empty()
    }

    /// With images it covers the fields of those containers; without, the Pod's own.
    pub(super) fn covers(&self, finding: &Finding<'_>, rt: &Runtime<'_>) -> Result<bool, Halt> {
        rt.spend(1 + self.0.images.len() + self.0.values.len() * finding.value.items().len())?;
        let owned = match finding.container() {
            Some(container) => matches_any(&self.0.images, container.value.field("image").text()),
            None => !self.names_images(),
        };
        Ok(owned && self.describes(finding, rt))
    }

    /// Whether the control, the field and the values are those of `finding`.
    pub(super) fn describes(&self, finding: &Finding<'_>, rt: &Runtime<'_>) -> bool {
        CHECKS.get(finding.check).is_some_and(|check| check.control == self.0.control_name)
            && (self.0.restricted_field.is_empty() || self.names_field(finding, rt))
            && (self.0.values.is_empty() || self.allows(finding.value, rt))
    }

    /// Each number in a path is written `*`, even one in an annotation's key.
    fn names_field(&self, finding: &Finding<'_>, rt: &Runtime<'_>) -> bool {
        let path = rt.text(format_args!("{}", finding.path("metadata", "spec")));
        let mut starred = ArenaString::with_capacity_in(path.len(), rt.arena());
        for character in path.chars() {
            match character {
                '0'..='9' if starred.ends_with('*') => {}
                '0'..='9' => starred.push('*'),
                other => starred.push(other),
            }
        }
        self.0.restricted_field == starred.as_str()
    }

    fn allows(&self, value: Value<'_>, rt: &Runtime<'_>) -> bool {
        match value {
            Value::Null | Value::String("") => true,
            Value::String(text) => matches_any(&self.0.values, text),
            Value::Array(names) => names.iter().all(|name| matches_any(&self.0.values, name.text())),
            other => matches_any(&self.0.values, rt.text(format_args!("{other}"))),
        }
    }
}

fn matches_any(patterns: &[String], text: &str) -> bool {
    patterns.iter().any(|pattern| wildcard::matches(pattern, text))
}

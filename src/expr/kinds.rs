//! Resources named by kind or by plural, before anyone knows what the cluster serves.

use std::fmt;

use crate::text::wildcard;

/// Each part may hold wildcards.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Kinds {
    pub group: String,
    pub version: String,
    pub kind: String,
    pub plural: String,
    /// Empty for the resource itself.
    pub subresource: String,
}

impl Kinds {
    /// `kind` may end in a subresource, as in `Deployment/scale`. An empty `api_version` stands for any.
    pub fn by_kind(api_version: &str, kind: &str) -> Self {
        let (group, version) = match api_version {
            "" | "*" => ("*", "*"),
            _ => api_version.split_once('/').unwrap_or(("", api_version)),
        };
        let (kind, subresource) = kind.split_once('/').unwrap_or((kind, ""));
        Self::of([group, version, kind, "*", subresource])
    }

    /// `resource` may end in a subresource, as in `deployments/scale`.
    pub fn by_resource(group: &str, version: &str, resource: &str) -> Self {
        let (plural, subresource) = resource.split_once('/').unwrap_or((resource, ""));
        Self::of([group, version, "*", plural, subresource])
    }

    pub fn of(parts: [&str; 5]) -> Self {
        let [group, version, kind, plural, subresource] = parts.map(String::from);
        Self { group, version, kind, plural, subresource }
    }

    pub fn include(&self, group: &str, version: &str, kind: &str, plural: &str) -> bool {
        [(&self.kind, kind), (&self.plural, plural), (&self.group, group), (&self.version, version)]
            .iter()
            .all(|(pattern, name)| wildcard::matches(pattern, name))
    }

    /// Whether it names no resource in particular.
    pub fn is_any(&self) -> bool {
        self.kind == "*" && self.plural == "*"
    }
}

impl fmt::Display for Kinds {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = if self.kind == "*" { &self.plural } else { &self.kind };
        let parts =
            [&self.group, &self.version].into_iter().filter(|part| !matches!(part.as_str(), "" | "*"));
        parts.into_iter().try_for_each(|part| write!(formatter, "{part}/"))?;
        formatter.write_str(name)
    }
}

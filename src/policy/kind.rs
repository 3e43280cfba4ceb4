//! The entries of `kinds`: `Pod`, `v1/Pod`, `apps/v1/Deployment`, `Pod/status`, `*/scale`.

use serde::{Deserialize, Deserializer};

use super::Invalid;
use crate::expr::Kinds;

/// One entry of `kinds`. Every part may hold wildcards; a group or version left out is `*`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct KindSelector {
    /// The entry as it was written.
    pub text: String,
    pub group: String,
    pub version: String,
    /// Empty when the entry has more than four parts, which the checks refuse.
    pub kind: String,
    /// Empty for the resource itself.
    pub subresource: String,
}

impl KindSelector {
    pub fn parse(text: &str) -> Self {
        let (head, last) = text.rsplit_once('/').map_or((None, text), |(head, last)| (Some(head), last));
        // `Pod.status` is an older spelling of `Pod/status`.
        let parts: Vec<&str> =
            head.into_iter().flat_map(|head| head.split('/')).chain(last.split('.')).collect();
        let [group, version, kind, subresource] = match *parts.as_slice() {
            [kind] => ["*", "*", kind, ""],
            ["*", subresource] if is_lowercase(subresource) => ["*", "*", "*", subresource],
            [version, kind] if is_version(version) => ["*", version, kind, ""],
            [kind, subresource] => ["*", "*", kind, subresource],
            [version, kind, subresource] if is_version(version) => ["*", version, kind, subresource],
            [group, version, kind] => [group, version, kind, ""],
            [group, version, kind, subresource] => [group, version, kind, subresource],
            _ => [""; 4],
        }
        .map(str::to_owned);
        Self { text: text.to_owned(), group, version, kind, subresource }
    }

    pub fn kinds(&self) -> Kinds {
        Kinds::of([&self.group, &self.version, &self.kind, "*", &self.subresource])
    }
}

const COMMON_KINDS: [&str; 16] = [
    "ClusterRole",
    "ClusterRoleBinding",
    "ConfigMap",
    "CronJob",
    "DaemonSet",
    "Deployment",
    "Ingress",
    "Job",
    "Namespace",
    "PersistentVolumeClaim",
    "Pod",
    "RoleBinding",
    "Secret",
    "Service",
    "ServiceAccount",
    "StatefulSet",
];

/// Why `kind` is probably a slip, such as `pod` or `Pods`. Nothing fails on one: it just never matches.
pub fn doubt_kind(kind: &str) -> Option<Invalid> {
    let stem = kind.trim_end_matches(['s', '.', ' ']);
    let help = match COMMON_KINDS.iter().find(|it| it.trim_end_matches('s').eq_ignore_ascii_case(stem)) {
        Some(common) if *common != kind => format!("did you mean `{common}`?"),
        None if kind.starts_with(char::is_lowercase) || !kind.is_ascii() => {
            "a kind is written in ASCII and starts with a capital letter".to_owned()
        }
        _ => return None,
    };
    Some(Invalid::new(format_args!("the kind `{kind}` probably matches nothing")).with_help(help))
}

fn is_lowercase(text: &str) -> bool {
    !text.chars().any(char::is_uppercase)
}

/// `*`, or a version such as `v1` or `v2beta12`.
fn is_version(text: &str) -> bool {
    let is_number = |rest: &str| !rest.is_empty() && rest.bytes().all(|byte| byte.is_ascii_digit());
    let release = text.split_once("alpha").or_else(|| text.split_once("beta"));
    let (major, stage_is_valid) = release.map_or((text, true), |(major, n)| (major, is_number(n)));
    text == "*" || (stage_is_valid && major.strip_prefix('v').is_some_and(is_number))
}

impl<'de> Deserialize<'de> for KindSelector {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(|text| Self::parse(&text))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_groups_versions_and_subresources_apart() {
        for (text, parts) in [
            ("Pod", ["*", "*", "Pod", ""]),
            ("*", ["*", "*", "*", ""]),
            ("*/*", ["*", "*", "*", "*"]),
            ("*/scale", ["*", "*", "*", "scale"]),
            ("*/Pod", ["*", "*", "Pod", ""]),
            ("v2beta1/Widget", ["*", "v2beta1", "Widget", ""]),
            ("Pod/exec", ["*", "*", "Pod", "exec"]),
            ("Pod.status", ["*", "*", "Pod", "status"]),
            ("v1/Pod/status", ["*", "v1", "Pod", "status"]),
            ("example.com/*/Widget", ["example.com", "*", "Widget", ""]),
            ("apps/v1/Deployment/scale", ["apps", "v1", "Deployment", "scale"]),
            ("a/b/c/d/e", ["", "", "", ""]),
        ] {
            let KindSelector { group, version, kind, subresource, .. } = KindSelector::parse(text);
            assert_eq!([group, version, kind, subresource], parts, "{text}");
        }
    }
}

//! API paths. Every name is escaped, so none can leave its segment.

use std::fmt::{self, Display};

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b':');

pub(super) fn escaped(text: &str) -> impl Display {
    utf8_percent_encode(text, RESERVED)
}

/// The objects of one resource, perhaps narrowed by namespace and selectors.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Collection {
    api_version: String,
    plural: String,
    namespace: String,
    labels: String,
    fields: String,
    pub(super) metadata_only: bool,
    pub(super) page_size: Option<u32>,
}

impl Collection {
    pub fn new(api_version: &str, plural: &str) -> Self {
        Self { api_version: api_version.into(), plural: plural.into(), ..Self::default() }
    }

    pub fn crds() -> Self {
        Self::new("apiextensions.k8s.io/v1", "customresourcedefinitions")
    }

    /// An empty `namespace` means all of them.
    pub fn within(self, namespace: &str) -> Self {
        Self { namespace: namespace.into(), ..self }
    }

    pub fn labelled(self, selector: &str) -> Self {
        Self { labels: selector.into(), ..self }
    }

    /// Only objects of this name, which RBAC can grant through `resourceNames`.
    pub fn named(self, name: &str) -> Self {
        let name = name.replace('\\', r"\\").replace(',', r"\,").replace('=', r"\=");
        Self { fields: format!("metadata.name={name}"), ..self }
    }

    /// Lists and watches bring `metadata` alone.
    pub fn metadata_only(self) -> Self {
        Self { metadata_only: true, ..self }
    }

    /// How many objects a list fetches at a time.
    pub fn paged(self, size: u32) -> Self {
        Self { page_size: Some(size.max(1)), ..self }
    }

    /// Where objects are created.
    pub fn path(&self) -> String {
        let mut path = match self.api_version.split_once('/') {
            Some((group, version)) => format!("/apis/{}/{}", escaped(group), escaped(version)),
            None => format!("/api/{}", escaped(&self.api_version)),
        };
        if !self.namespace.is_empty() {
            path += &format!("/namespaces/{}", escaped(&self.namespace));
        }
        format!("{path}/{}", escaped(&self.plural))
    }

    pub fn object(&self, name: &str) -> String {
        format!("{}/{}", self.path(), escaped(name))
    }

    /// The path with the selectors and those of `parameters` that have a value.
    pub fn query(&self, parameters: &[(&str, &str)]) -> String {
        let selectors = [("labelSelector", self.labels.as_str()), ("fieldSelector", self.fields.as_str())];
        let given = selectors.iter().chain(parameters).filter(|(_, value)| !value.is_empty());
        let pairs: Vec<_> = given.map(|(key, value)| format!("{key}={}", escaped(value))).collect();
        if pairs.is_empty() { self.path() } else { format!("{}?{}", self.path(), pairs.join("&")) }
    }
}

impl Display for Collection {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.api_version.split_once('/') {
            Some((group, _)) => write!(formatter, "{}.{group}", self.plural),
            None => formatter.write_str(&self.plural),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_stay_in_their_segment() {
        let maps = Collection::new("v1", "configmaps").within("a/../b");
        assert_eq!(maps.object("x?y"), "/api/v1/namespaces/a%2F..%2Fb/configmaps/x%3Fy");
        let named = Collection::new("apps/v1", "deployments").named("a,b=c");
        assert_eq!(
            named.query(&[("limit", "5"), ("continue", "")]),
            "/apis/apps/v1/deployments?fieldSelector=metadata.name%3Da%5C%2Cb%5C%3Dc&limit=5"
        );
    }
}

//! Which resources the cluster serves, from aggregated discovery: two requests however many groups there are.

use http::Method;

use super::{Api, ApiError, Call, Collection};
use crate::expr::Kinds;
use crate::value::Value;

const AGGREGATED: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
                          application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList";

/// A resource in one version.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Deserialize)]
#[serde(default)]
pub struct Resource {
    pub group: String,
    pub version: String,
    pub kind: String,
    pub plural: String,
    pub short_names: Vec<String>,
    pub namespaced: bool,
    pub verbs: Vec<String>,
    pub subresources: Vec<String>,
}

impl Resource {
    pub fn api_version(&self) -> String {
        if self.group.is_empty() { self.version.clone() } else { format!("{}/{}", self.group, self.version) }
    }

    pub fn collection(&self) -> Collection {
        Collection::new(&self.api_version(), &self.plural)
    }

    pub fn allows(&self, verb: &str) -> bool {
        self.verbs.iter().any(|allowed| allowed == verb)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Discovery {
    /// The core group first, and within a group the preferred version first.
    pub resources: Vec<Resource>,
}

impl Discovery {
    /// A group whose own API server is down keeps what `self` knew of it, so its policies stay in force.
    pub async fn refreshed(&self, api: &Api) -> Result<Self, ApiError> {
        let ask = |path| api.call(Call { accept: AGGREGATED, ..Call::new(Method::GET, path) });
        let (core, named) = tokio::try_join!(ask("/api"), ask("/apis"))?;
        let mut resources = Vec::new();
        for list in [core.value(), named.value()] {
            if list.field("kind").text() != "APIGroupDiscoveryList" {
                return Err(ApiError::Transport(
                    "no aggregated discovery: usher needs Kubernetes 1.28".into(),
                ));
            }
            for group in list.field("items").items() {
                self.read_group(*group, &mut resources);
            }
        }
        Ok(Self { resources })
    }

    fn read_group(&self, listed: Value<'_>, resources: &mut Vec<Resource>) {
        let group = listed.at(&["metadata", "name"]).text();
        for listed in listed.field("versions").items() {
            let (version, served) = (listed.field("version").text(), listed.field("resources").items());
            if served.is_empty() && listed.field("freshness").text() == "Stale" {
                let known = self.resources.iter().filter(|old| old.group == group && old.version == version);
                resources.extend(known.cloned());
            }
            resources.extend(served.iter().map(|&resource| read_resource(group, version, resource)));
        }
    }

    pub fn by_kind(&self, api_version: &str, kind: &str) -> Option<&Resource> {
        let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
        self.resources
            .iter()
            .find(|found| found.kind == kind && found.group == group && found.version == version)
    }

    /// Each resource among `kinds` once, in the most preferred version that they allow.
    pub fn preferred<'d>(&'d self, kinds: &Kinds) -> impl Iterator<Item = &'d Resource> + use<'d> {
        let mut found: Vec<&Resource> = Vec::new();
        for served in
            self.resources.iter().filter(|it| kinds.include(&it.group, &it.version, &it.kind, &it.plural))
        {
            if !found.iter().any(|known| known.plural == served.plural && known.group == served.group) {
                found.push(served);
            }
        }
        found.into_iter()
    }

    /// Every served version of a resource, the preferred one first.
    pub fn versions<'a>(&'a self, group: &str, plural: &str) -> impl Iterator<Item = &'a Resource> {
        self.resources.iter().filter(move |found| found.plural == plural && found.group == group)
    }
}

fn read_resource(group: &str, version: &str, listed: Value<'_>) -> Resource {
    let texts = |key| listed.field(key).items().iter().map(|item| item.text().to_owned()).collect();
    let subresource = |listed: &Value<'_>| listed.field("subresource").text().to_owned();
    Resource {
        group: group.into(),
        version: version.into(),
        kind: listed.at(&["responseKind", "kind"]).text().into(),
        plural: listed.field("resource").text().into(),
        short_names: texts("shortNames"),
        namespaced: listed.field("scope").text() == "Namespaced",
        verbs: texts("verbs"),
        subresources: listed.field("subresources").items().iter().map(subresource).collect(),
    }
}

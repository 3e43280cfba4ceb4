//! The resources that exist, and their fields: Kubernetes' own, those of CRDs, or those of a cluster.

use futures_util::{StreamExt, TryStreamExt, stream};
use serde::Deserialize;
use serde_json::{Value as Json, json};

use crate::cli::Result;
use crate::cluster::crds;
use crate::expr::Kinds;
use crate::expr::cel::{OpenApi, Shape};
use crate::kube::{Api, Discovery, Resource};
use crate::text::wildcard;
use crate::value::Document;

/// `tests/generate-kinds` writes it.
pub const BUILT_IN: &str = include_str!("kubernetes.json");

pub const OBJECT_META: &str = "io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta";

const CONCURRENT_READS: usize = 8;

/// Requests for these hold the resource's own object.
const OF_SAME_KIND: [&str; 5] = ["", "status", "ephemeralcontainers", "resize", "finalize"];

pub struct KnownApis {
    pub discovery: Discovery,
    schemas: OpenApi,
    /// Who does not serve what is missing, such as `Kubernetes 1.34`.
    pub server: String,
    /// Whether the CRDs are all there are.
    pub is_cluster: bool,
    /// What Kubernetes' role `view` may read, each as `GROUP/RESOURCE`.
    pub viewable: Vec<String>,
}

#[derive(Deserialize)]
struct BuiltIn {
    version: String,
    viewable: Vec<String>,
    resources: Vec<Resource>,
}

impl KnownApis {
    pub fn built_in() -> Result<Self> {
        let mut apis = Self::undescribed()?;
        apis.describe(&Document::parse(BUILT_IN.as_bytes())?);
        crds::definitions(true).for_each(|crd| apis.define(&crd));
        Ok(apis)
    }

    pub async fn of_cluster(api: &Api, discovery: Discovery) -> Result<Self> {
        let mut apis =
            Self { discovery, server: "the cluster".into(), is_cluster: true, ..Self::undescribed()? };
        let index = api.get("/openapi/v3").await?;
        let paths = index.value().field("paths").members().map(|(path, _)| path);
        let of_versions = paths.filter(|path| *path == "api/v1" || path.matches('/').count() == 2);
        let reads =
            stream::iter(of_versions).map(async |path| match api.get(&format!("/openapi/v3/{path}")).await {
                // The server behind an APIService may be down or publish nothing. Its fields then go unchecked.
                Err(error) if matches!(error.code(), Some(404 | 503)) => Ok(None),
                read => read.map(Some),
            });
        let mut documents = reads.buffered(CONCURRENT_READS);
        while let Some(document) = documents.try_next().await? {
            document.iter().for_each(|document| apis.describe(document));
        }
        Ok(apis)
    }

    fn undescribed() -> Result<Self> {
        let BuiltIn { version, viewable, resources } = serde_json::from_str(BUILT_IN)?;
        let (discovery, server) = (Discovery { resources }, format!("Kubernetes {version}"));
        Ok(Self { discovery, schemas: OpenApi::default(), server, is_cluster: false, viewable })
    }

    fn describe(&mut self, document: &Document) {
        self.schemas.add(document.value(), |parts| Some(parts.join("/")));
    }

    /// Adds the kind that `crd` defines, in place of any of that name.
    pub fn define(&mut self, crd: &Json) {
        let (spec, text) = (&crd["spec"], |json: &Json| json.as_str().unwrap_or_default().to_owned());
        let [group, kind, plural] =
            [&spec["group"], &spec["names"]["kind"], &spec["names"]["plural"]].map(text);
        self.discovery.resources.retain(|it| (&it.group, &it.plural) != (&group, &plural));
        for version in spec["versions"].as_array().into_iter().flatten().filter(|it| it["served"] != false) {
            let mut schema = version["schema"]["openAPIV3Schema"].clone();
            // The API server adds what every object has.
            if let Some(fields) = schema.get_mut("properties").and_then(Json::as_object_mut) {
                let metadata = json!({"$ref": OBJECT_META});
                let common = [("apiVersion", json!({})), ("kind", json!({})), ("metadata", metadata)];
                fields.extend(common.map(|(name, field)| (name.to_owned(), field)));
            }
            if let Some(schema) = schema.as_object_mut() {
                let described = json!([{"group": group, "version": version["name"], "kind": kind}]);
                schema.insert("x-kubernetes-group-version-kind".into(), described);
            }
            let name = format!("{kind}.{}.{group}", version["name"]);
            self.describe(&Document::from_json(&json!({"components": {"schemas": {name: schema}}})));
            self.discovery.resources.push(Resource {
                group: group.clone(),
                version: text(&version["name"]),
                kind: kind.clone(),
                plural: plural.clone(),
                namespaced: spec["scope"] != "Cluster",
                verbs: ["create", "delete", "get", "list", "patch", "update", "watch"]
                    .map(String::from)
                    .into(),
                subresources: version["subresources"]
                    .as_object()
                    .into_iter()
                    .flat_map(|it| it.keys())
                    .cloned()
                    .collect(),
                ..Resource::default()
            });
        }
    }

    /// The resources that any of `named` is, whether or not they have its subresource.
    pub fn parents(&self, named: &[Kinds]) -> Vec<&Resource> {
        self.discovery.resources.iter().filter(|it| named.iter().any(|kinds| includes(kinds, it))).collect()
    }

    /// Those of [`Self::parents`] that have the subresource.
    pub fn served(&self, named: &[Kinds]) -> Vec<&Resource> {
        let is_served = |kinds: &Kinds, resource: &Resource| {
            let mut subresources = resource.subresources.iter().map(String::as_str).chain([""]);
            includes(kinds, resource) && subresources.any(|it| wildcard::matches(&kinds.subresource, it))
        };
        self.discovery.resources.iter().filter(|it| named.iter().any(|kinds| is_served(kinds, it))).collect()
    }

    /// The resources that `all` stands for, unless one of its entries may also mean something unknown.
    pub fn exactly(&self, all: &[Vec<Kinds>]) -> Option<Vec<&Resource>> {
        let is_one =
            |kinds: &Kinds| [&kinds.kind, &kinds.plural].iter().any(|it| !wildcard::has_wildcard(it));
        let each = all
            .iter()
            .map(|named| Some(self.served(named)).filter(|it| !it.is_empty() && named.iter().all(is_one)));
        Some(each.collect::<Option<Vec<_>>>()?.concat()).filter(|it| !it.is_empty())
    }

    /// Of the object of a request for any of `all`.
    pub fn shape(&self, all: &[Vec<Kinds>]) -> Shape<'_> {
        let holds_object = all.iter().flatten().all(|it| OF_SAME_KIND.contains(&it.subresource.as_str()));
        let Some(resources) = self.exactly(all).filter(|_| holds_object) else { return Shape::UNKNOWN };
        Shape::of(
            resources.iter().map(|it| (&self.schemas, format!("{}/{}/{}", it.group, it.version, it.kind))),
        )
    }
}

fn includes(kinds: &Kinds, resource: &Resource) -> bool {
    kinds.include(&resource.group, &resource.version, &resource.kind, &resource.plural)
}

//! The Test file, `kyverno-test.yaml`.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value as Json;

use super::gator;
use super::mocks::{self, GlobalContextEntry};
use crate::cli::offline::{API_VERSION, Inputs, Resource, Values, drop_header};
use crate::cli::remote::as_url;
use crate::cli::{Error, Result};
use crate::lookups::offline::{ApiCallResponse, Offline};
use crate::policy::cel::Mode;
use crate::policy::{Invalid, Locate, Metadata, Operation, Origin, files};
use crate::report::ResultKind;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Test {
    #[serde(rename = "apiVersion")]
    _api_version: IgnoredAny,
    #[serde(rename = "kind")]
    _kind: IgnoredAny,
    metadata: Metadata,
    policies: Vec<PathBuf>,
    resources: Vec<PathBuf>,
    exceptions: Vec<PathBuf>,
    /// The older form of `json_payloads`.
    json_payload: String,
    json_payloads: Vec<PathBuf>,
    http_payloads: Vec<PathBuf>,
    envoy_payloads: Vec<PathBuf>,
    target_resources: Vec<PathBuf>,
    param_resources: Vec<PathBuf>,
    cluster_resources: Vec<PathBuf>,
    context: String,
    userinfo: String,
    variables: String,
    values: Option<Values>,
    api_call_responses: Vec<ApiCallResponse>,
    global_context_entries: Vec<GlobalContextEntry>,
    pub results: Vec<Expectation>,
    pub checks: Vec<Check>,
    #[serde(skip)]
    origin: Origin,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Expectation {
    pub policy: String,
    /// Empty for all of the policy's rules.
    #[serde(default)]
    pub rule: String,
    pub result: ResultKind,
    /// Goes before the operation that the values name.
    pub operation: Option<Operation>,
    #[serde(default)]
    pub kind: String,
    /// Each is `name` or `namespace/name`.
    #[serde(default)]
    pub resources: Vec<String>,
    #[serde(default)]
    pub resource_specs: Vec<ResourceSpec>,
    #[serde(default)]
    pub patched_resources: String,
    #[serde(default)]
    generated_resource: String,
    #[serde(default)]
    pub clone_source_resource: String,
    #[serde(default)]
    generated_resources: Vec<String>,
    /// Fails the test if a resource that it names does not exist, or is not among the patched ones.
    #[serde(default)]
    pub fail_on_missing_resources: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ResourceSpec {
    group: String,
    version: String,
    kind: String,
    namespace: String,
    #[serde(rename = "subresource")]
    _subresource: IgnoredAny,
    pub name: String,
}

/// Assertion trees about the results of the rules that `match` picks.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Check {
    #[serde(rename = "match")]
    pub picks: Picks,
    pub assert: Option<Json>,
    /// An assertion that must not hold.
    pub error: Option<Json>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Picks {
    pub resource: Option<Json>,
    pub policy: Option<Json>,
    pub rule: Option<Json>,
}

impl Test {
    /// The tests in the file at `path`.
    pub fn read(path: &Path) -> Result<Vec<Self>> {
        let mut tests = Vec::new();
        for mut document in files::read_file(path)?.documents()? {
            drop_family_flags(&mut document.json);
            document.json.get_mut("values").into_iter().for_each(drop_header);
            refuse_older_form(&document.json).map_err(|invalid| document.origin.error(invalid))?;
            tests.push(Self { origin: document.origin.clone(), ..document.decode()? });
        }
        Ok(tests)
    }

    pub fn name(&self) -> &str {
        &self.metadata.name
    }

    /// What to run. The test's paths are relative to its `folder`.
    pub fn inputs(&mut self, folder: &Path) -> Result<Inputs> {
        let all = |paths: &[PathBuf]| paths.iter().map(|path| folder.join(path)).collect::<Vec<_>>();
        let one = |path: &str| (!path.is_empty()).then(|| folder.join(path));
        let values = match (self.values.take(), one(&self.variables)) {
            (Some(inline), _) => inline,
            (None, Some(file)) => Values::read(&file)?,
            (None, None) => Values::default(),
        };
        Ok(Inputs {
            policies: self
                .policies
                .iter()
                .chain(&self.exceptions)
                .map(|path| resolve(folder, path))
                .collect(),
            values,
            userinfo: one(&self.userinfo),
            contexts: one(&self.context).into_iter().chain(all(&self.cluster_resources)).collect(),
            existing: [all(&self.param_resources), all(&self.target_resources)].concat(),
            lookup: self.mocks(folder).map_err(|invalid| self.origin.error(invalid))?,
            ..Inputs::default()
        })
    }

    fn mocks(&self, folder: &Path) -> Result<Offline, Invalid> {
        for (index, response) in self.api_call_responses.iter().enumerate() {
            response.check().at_index(index).within("apiCallResponses")?;
        }
        let mut lookup = Offline::default();
        lookup.responses.clone_from(&self.api_call_responses);
        lookup.globals =
            mocks::resolve(&self.global_context_entries, folder).within("globalContextEntries")?;
        lookup.is_whole_cluster = !self.cluster_resources.is_empty();
        Ok(lookup)
    }

    pub fn payloads(&self, folder: &Path) -> Result<Vec<Resource>> {
        let single =
            Vec::from_iter((!self.json_payload.is_empty()).then(|| PathBuf::from(&self.json_payload)));
        let mut payloads = Vec::new();
        for (files, mode) in [
            (&single, Mode::Json),
            (&self.json_payloads, Mode::Json),
            (&self.http_payloads, Mode::Http),
            (&self.envoy_payloads, Mode::Envoy),
        ] {
            for file in files {
                payloads.push(Resource::read_payload(folder, file, mode)?);
            }
        }
        Ok(payloads)
    }

    pub fn resource_paths(&self, folder: &Path) -> Vec<PathBuf> {
        self.resources.iter().map(|path| resolve(folder, path)).collect()
    }
}

fn resolve(folder: &Path, path: &Path) -> PathBuf {
    if as_url(path).is_some() { path.to_owned() } else { folder.join(path) }
}

/// Kyverno has stopped reading tests without a header, and these fields.
fn refuse_older_form(test: &Json) -> Result<(), Invalid> {
    const RESULT_FIELDS: [(&str, &str); 4] = [
        ("status", "write `result`"),
        ("resource", "write `resources: [NAME]`"),
        ("namespace", "write `resources: [NAMESPACE/NAME]`"),
        ("patchedResource", "write `patchedResources`"),
    ];
    let older = |field, help| {
        Invalid::new("this field of the older Test format is no longer read").with_help(help).within(field)
    };
    if test.get("name").is_some() {
        return Err(older("name", "write `metadata.name`"));
    }
    for (index, result) in test["results"].as_array().into_iter().flatten().enumerate() {
        if let Some((field, help)) = RESULT_FIELDS.into_iter().find(|(field, _)| result.get(field).is_some())
        {
            return Err(older(field, help).at_index(index).within("results"));
        }
    }
    if let Some(kind) = test.get("kind").filter(|kind| *kind != "Test") {
        return Err(Invalid::new(format_args!("expected Test, found {kind}")).within("kind"));
    }
    if test["kind"].is_null() || !test["apiVersion"].is_string() {
        let help = format!("begin it with `apiVersion: {API_VERSION}` and `kind: Test`");
        return Err(Invalid::new("this is not a Test").with_help(help));
    }
    Ok(())
}

/// `isValidatingPolicy` and its like repeat what the policy's kind says. Go reads them in any case.
fn drop_family_flags(test: &mut Json) {
    const FAMILIES: [&str; 7] = [
        "Validating",
        "Mutating",
        "Generating",
        "Deleting",
        "ImageValidating",
        "ValidatingAdmission",
        "MutatingAdmission",
    ];
    let is_flag =
        |key: &str| FAMILIES.iter().any(|family| key.eq_ignore_ascii_case(&format!("is{family}Policy")));
    let results = test.get_mut("results").and_then(Json::as_array_mut).into_iter().flatten();
    results.filter_map(Json::as_object_mut).for_each(|result| result.retain(|key, _| !is_flag(key)));
}

impl Expectation {
    /// The files of the resources that are to be generated.
    pub fn generated_files(&self) -> Vec<&str> {
        let all = [&self.generated_resource].into_iter().chain(&self.generated_resources);
        all.map(String::as_str).filter(|file| !file.is_empty()).collect()
    }
}

impl ResourceSpec {
    pub fn names(&self, resource: &Resource) -> bool {
        let namespace = if self.namespace.is_empty() { "default" } else { &self.namespace };
        resource.group_and_version() == (&self.group, &self.version)
            && (resource.kind(), resource.name()) == (&self.kind, &self.name)
            && resource.is_in(namespace)
    }
}

/// The files called `file_name` in and below `path`, in order. A path to a file stands for itself.
pub fn find(path: &Path, file_name: &str, found: &mut Vec<PathBuf>) -> Result<()> {
    let unreadable = |error| Error::new(format_args!("cannot read {}: {error}", path.display()));
    if !fs::metadata(path).map_err(unreadable)?.is_dir() {
        found.push(path.to_owned());
        return Ok(());
    }
    let mut entries =
        fs::read_dir(path).and_then(Iterator::collect::<Result<Vec<_>, _>>).map_err(unreadable)?;
    entries.sort_by_key(fs::DirEntry::file_name);
    for entry in entries {
        // A link to a folder is not followed, since it may lead in a circle.
        let is_folder = entry.file_type().map_err(unreadable)?.is_dir();
        if is_folder && entry.file_name() != ".git" {
            find(&entry.path(), file_name, found)?;
        } else if entry.file_name() == file_name || gator::holds_suite(&entry.path()) {
            found.push(entry.path());
        }
    }
    Ok(())
}

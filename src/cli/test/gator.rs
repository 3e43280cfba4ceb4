//! Runs gator's `Suite` files, which test Gatekeeper's templates.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value as Json, json};

use super::output::Row;
use crate::cli::offline::Resources;
use crate::cli::{Error, Result};
use crate::engine::{Gvk, Origin, Phase, Request, RuleResult, Settings, Snapshot, Status};
use crate::expr::{Budget, Runtime, Scratch};
use crate::lookups::offline::Offline;
use crate::policy::gatekeeper::Spec;
use crate::policy::{Definition, Diagnostic, Diagnostics, Located, Operation, PolicySet, decode, files};
use crate::text::{go_regex, plural};
use crate::value::Value;

const GROUP: &str = "test.gatekeeper.sh/";

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Suite {
    #[serde(rename = "apiVersion")]
    _api_version: IgnoredAny,
    #[serde(rename = "kind")]
    _kind: IgnoredAny,
    #[serde(rename = "metadata")]
    _metadata: Option<IgnoredAny>,
    tests: Vec<Test>,
    #[serde(default)]
    skip: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Test {
    name: String,
    template: String,
    constraint: String,
    expansion: String,
    cases: Vec<Case>,
    skip: bool,
    /// The constraint is expected not to fit the template's schema.
    invalid: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Case {
    name: String,
    object: String,
    inventory: Vec<String>,
    assertions: Vec<Assertion>,
    skip: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Assertion {
    /// A number, `yes` or `no`. YAML reads those words as booleans.
    violations: Json,
    message: Option<String>,
}

/// `None` unless the file is meant as a Suite. One that names their API group and does not parse is.
pub fn suites_in(file: &Path) -> Option<Result<Vec<Located>, Diagnostic>> {
    let source = file.is_file().then(|| files::read_file(file).ok())?.filter(|it| it.text.contains(GROUP))?;
    let is_suite =
        |document: &Located| document.api_version().starts_with(GROUP) && document.kind() == "Suite";
    let suites = source.documents().map(|all| all.into_iter().filter(is_suite).collect::<Vec<_>>());
    Some(suites).filter(|suites| !suites.as_ref().is_ok_and(Vec::is_empty))
}

/// As for gator, the Suites in a folder can have any name.
pub fn holds_suite(file: &Path) -> bool {
    file.extension().is_some_and(|it| it == "yaml" || it == "yml") && suites_in(file).is_some()
}

/// A row for each case that `selects` takes, by test, name and file. A test that cannot be loaded has one that fails.
pub fn run(
    document: &Located,
    folder: &Path,
    prefers_rego: bool,
    selects: impl Fn(&str, &str, &str) -> bool,
    doubts: &mut Vec<String>,
) -> Result<Vec<Row>> {
    let mut json = document.json.clone();
    // gator passes over the fields that it does not know.
    let suite: Suite = loop {
        match decode(&json) {
            Err(unknown) if unknown.is_unknown_field() && unknown.path.remove_from(&mut json).is_some() => {
                doubts.push(document.origin.warning(unknown).to_string());
            }
            decoded => break decoded.map_err(|invalid| document.origin.error(invalid))?,
        }
    };
    let mut rows = Vec::new();
    for test in suite.tests.iter().filter(|test| !test.skip && !suite.skip) {
        let selects = |case: &str, file: &str| selects(&test.name, case, file);
        let row = |case: &str, file: &str, outcome: Result<(), (&str, String)>| {
            let (passed, (reason, message)) =
                (outcome.is_ok(), outcome.err().unwrap_or(("Ok", String::new())));
            Row {
                policy: test.name.clone(),
                rule: case.into(),
                resource: file.into(),
                passed,
                reason: reason.into(),
                message,
            }
        };
        match (test.load(folder, prefers_rego), test.invalid) {
            _ if !selects("", "") => {}
            (Ok(snapshot), false) => {
                let cases = test.cases.iter().filter(|case| !case.skip && selects(&case.name, &case.object));
                rows.extend(cases.map(|case| row(&case.name, &case.object, case.check(&snapshot, folder))));
            }
            (Ok(_), true) => {
                rows.push(row("", &test.constraint, Err(("Want invalid", "the constraint is valid".into()))))
            }
            (Err(errors), true) if errors.0.iter().all(|it| it.message.starts_with("spec.parameters")) => {
                rows.push(row("", &test.constraint, Ok(())));
            }
            (Err(errors), _) => rows.push(row("", &test.template, Err(("Cannot run", errors.render(false))))),
        }
    }
    Ok(rows)
}

impl Test {
    fn load(&self, folder: &Path, prefers_rego: bool) -> Result<Snapshot, Diagnostics> {
        let paths =
            [&self.template, &self.constraint, &self.expansion].into_iter().filter(|path| !path.is_empty());
        let mut set = PolicySet::from_sources(&files::read(paths.map(|path| folder.join(path)))?)?;
        for item in set.items.iter_mut().filter(|_| prefers_rego) {
            if let Definition::Gatekeeper(object) = &mut item.definition
                && let Spec::Template(template) = &mut object.spec
            {
                Arc::make_mut(template).prefer_rego();
            }
        }
        let snapshot = Snapshot::compile(&set, Settings::default())?;
        if snapshot.policies().is_empty() {
            return Err(Diagnostic::error("the test names no constraint").into());
        }
        Ok(snapshot)
    }
}

impl Case {
    /// Fails with a short reason and a message.
    fn check(&self, snapshot: &Snapshot, folder: &Path) -> Result<(), (&'static str, String)> {
        let cannot_run = |error: Error| ("Cannot run", error.to_string());
        if self.assertions.is_empty() {
            return Err(cannot_run(Error::new("the case has no assertions")));
        }
        let messages = self.violations(snapshot, folder).map_err(cannot_run)?;
        for assertion in &self.assertions {
            if let Some(wanted) = assertion.unmet(&messages).map_err(cannot_run)? {
                let found: String = messages.iter().map(|message| format!("\n  {message}")).collect();
                return Err((
                    "Wrong violations",
                    format!("want {wanted}; there are {} in all{found}", messages.len()),
                ));
            }
        }
        Ok(())
    }

    fn violations(&self, snapshot: &Snapshot, folder: &Path) -> Result<Vec<String>> {
        let read = |paths: &[String]| {
            Resources::read(&paths.iter().map(|it| folder.join(it)).collect::<Vec<PathBuf>>()).complete()
        };
        let objects =
            if self.object.is_empty() { Vec::new() } else { read(std::slice::from_ref(&self.object))? };
        let [object] = objects.as_slice() else {
            return Err(Error::new(format_args!(
                "`object` must name a file with one object, and not {}",
                objects.len()
            )));
        };
        let mut lookup = Offline::default();
        read(&self.inventory)?.iter().for_each(|it| lookup.add_object(&it.json));
        let (review, scratch) = (review_of(&object.json)?, Scratch::default());
        let rt = Runtime::new(&scratch, &lookup, Budget::full());
        let request = request(Value::from_json(&review, rt.arena()), &rt)?;
        let outcome = snapshot.evaluate(Phase::Validate.into(), &request, &rt).map_err(Error::new)?;
        // An error that has a list of messages is one that the template ignores.
        if let Some(broken) =
            outcome.results.iter().find(|it| it.status == Status::Error && it.properties.is_null())
        {
            return Err(Error::new(broken.message));
        }
        let counts = |result: &&RuleResult<'_>| result.status == Status::Fail;
        Ok(outcome.results.iter().filter(counts).flat_map(RuleResult::violations).map(String::from).collect())
    }
}

/// The AdmissionRequest as Go writes it, with every field that is not optional. An object comes with no operation.
fn review_of(json: &Json) -> Result<Json> {
    let empty_kind = json!({"group": "", "version": "", "kind": ""});
    let mut review = json!({
        "uid": "", "kind": empty_kind, "resource": {"group": "", "version": "", "resource": ""}, "operation": "",
        "userInfo": {}, "object": null, "oldObject": null, "options": null,
    });
    if json["kind"] == "AdmissionReview" {
        let given = json["request"]
            .as_object()
            .filter(|it| it.contains_key("object") || it.contains_key("oldObject"));
        for (key, value) in
            given.ok_or_else(|| Error::new("the AdmissionReview has no request with an object"))?
        {
            review[key] = value.clone();
        }
        return Ok(review);
    }
    let api_version = json["apiVersion"].as_str().unwrap_or_default();
    let (group, version) = api_version.split_once('/').unwrap_or(("", api_version));
    review["kind"] = json!({"group": group, "version": version, "kind": json["kind"]});
    review["object"] = json.clone();
    for field in ["name", "namespace"].into_iter().filter(|&field| json["metadata"][field].is_string()) {
        review[field] = json["metadata"][field].clone();
    }
    Ok(review)
}

/// Templates see `review` as it is, and constraints match the object, whatever the rest of it says.
fn request<'a>(review: Value<'a>, rt: &Runtime<'a>) -> Result<Request<'a>> {
    let operation = Operation::parse(review.field("operation").text());
    let mut request = Request::payload(review.field("object"));
    (request.value, request.old_object) = (review, review.field("oldObject"));
    (request.operation, request.origin) = (operation.unwrap_or(request.operation), Origin::Offline);
    let object = request.current_object();
    request.kind = Some(Gvk::of(object))
        .filter(|it| !it.kind.is_empty())
        .ok_or_else(|| Error::new("the object has no kind"))?;
    request.resource.resource = rt.arena().alloc_str(&plural(request.kind.kind));
    request.namespace =
        object.at(&["metadata", "namespace"]).as_str().unwrap_or(review.field("namespace").text());
    Ok(request)
}

impl Assertion {
    /// What was wanted, if `messages` are not that.
    fn unmet(&self, messages: &[String]) -> Result<Option<String>> {
        let pattern = go_regex::compile(self.message.as_deref().unwrap_or_default()).map_err(Error::new)?;
        let count = messages.iter().filter(|message| pattern.is_match(message)).count() as u64;
        let (holds, wanted) = match (&self.violations, self.violations.as_str(), self.violations.as_u64()) {
            (Json::Null | Json::Bool(true), ..) | (_, Some("yes"), _) => (count > 0, "some".to_owned()),
            (Json::Bool(false), ..) | (_, Some("no"), _) => (count == 0, "no".to_owned()),
            (.., Some(exact)) => (count == exact, exact.to_string()),
            _ => return Err(Error::new("`violations` must be yes, no or a number")),
        };
        let matching =
            self.message.as_ref().map_or(String::new(), |message| format!(" matching `{message}`"));
        Ok((!holds).then(|| format!("{wanted} violation(s){matching}, got {count}")))
    }
}

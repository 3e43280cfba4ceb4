//! Assign, AssignMetadata, ModifySet and AssignImage. Each makes one change at one location.

use std::sync::Arc;

use serde::Deserialize;
use serde::de::Error;
use serde_json::Value as Json;

use super::location::{self, Key, Step};
use super::matching::{ApplyTo, Match, Reach};
use crate::policy::{Invalid, Locate, decode};

#[derive(Clone, Debug)]
pub struct Mutator {
    /// An AssignMetadata has none, and applies to every kind.
    pub apply_to: Vec<ApplyTo>,
    pub matching: Match,
    /// Each step, with what a path test demands of it.
    pub location: Vec<(Step, Option<Condition>)>,
    pub change: Change,
    /// Set by linking.
    pub reach: Arc<Reach>,
}

#[derive(Clone, Debug)]
pub enum Change {
    Assign(Json),
    /// Assigns the object's own `name` or `namespace`.
    FromMetadata(&'static str),
    Merge(Json),
    Prune(Json),
    /// The domain, the path and the tag. An empty one stays as it is.
    Image([String; 3]),
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
pub enum Condition {
    MustExist,
    MustNotExist,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct Written {
    apply_to: Vec<ApplyTo>,
    #[serde(rename = "match")]
    matching: Match,
    location: String,
    parameters: Parameters,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Parameters {
    path_tests: Vec<PathTest>,
    assign: Assign,
    operation: Option<SetOperation>,
    values: Values,
    assign_domain: String,
    assign_path: String,
    assign_tag: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct PathTest {
    sub_path: String,
    condition: Condition,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct Assign {
    value: Json,
    from_metadata: Option<FromMetadata>,
    external_data: Json,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FromMetadata {
    field: MetadataField,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum MetadataField {
    Name,
    Namespace,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum SetOperation {
    Merge,
    Prune,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct Values {
    from_list: Vec<Json>,
}

impl Mutator {
    pub(super) fn read(kind: &str, spec: &Json) -> Result<Self, Invalid> {
        let known: &[_] = match kind {
            "Assign" => &["assign", "pathTests"],
            "AssignMetadata" => &["assign"],
            "ModifySet" => &["operation", "values", "pathTests"],
            _ => &["assignDomain", "assignPath", "assignTag", "pathTests"],
        };
        let mut given = spec["parameters"].as_object().into_iter().flat_map(|it| it.keys());
        if let Some(unknown) = given.find(|key| !known.contains(&key.as_str())) {
            return Err(Invalid::unknown_field(unknown, known).within(unknown).within("parameters"));
        }
        let Written { apply_to, matching, location, mut parameters } = decode(spec)?;
        matching.check().within("match")?;
        let steps = location::parse(&location).within("location")?;
        let mut location: Vec<_> = steps.iter().map(|step| (step.clone(), None)).collect();
        for (index, test) in std::mem::take(&mut parameters.path_tests).iter().enumerate() {
            test.attach(&mut location).at_index(index).within("pathTests").within("parameters")?;
        }
        let change = parameters.change(kind).within("parameters")?;
        if kind == "AssignMetadata" {
            check_metadata(&steps, &change).within("location")?;
            location.last_mut().into_iter().for_each(|last| last.1 = Some(Condition::MustNotExist));
        } else {
            ApplyTo::check(&apply_to).within("applyTo")?;
            check_location(&steps, &change).within("location")?;
        }
        Ok(Self { apply_to, matching, location, change, reach: Arc::default() })
    }
}

impl PathTest {
    fn attach(&self, location: &mut [(Step, Option<Condition>)]) -> Result<(), Invalid> {
        let steps = location::parse(&self.sub_path).within("subPath")?;
        let tested = location.get_mut(..steps.len()).filter(|start| start.iter().map(|it| &it.0).eq(&steps));
        let Some([.., (_, condition)]) = tested else {
            return Err(Invalid::new("a subPath must be the start of the location").within("subPath"));
        };
        match condition.replace(self.condition) {
            Some(other) if other != self.condition => Err(Invalid::new("another test demands the opposite")),
            _ => Ok(()),
        }
    }
}

impl Parameters {
    fn change(self, kind: &str) -> Result<Change, Invalid> {
        match kind {
            "ModifySet" if self.operation == Some(SetOperation::Prune) => {
                Ok(Change::Prune(self.values.from_list.into()))
            }
            "ModifySet" => Ok(Change::Merge(self.values.from_list.into())),
            "AssignImage" => image([self.assign_domain, self.assign_path, self.assign_tag]),
            _ if !self.assign.external_data.is_null() => {
                Err(Invalid::new("usher does not support external data providers")
                    .within("externalData")
                    .within("assign"))
            }
            _ => match (self.assign.value, self.assign.from_metadata.map(|it| it.field)) {
                (Json::Null, Some(MetadataField::Name)) => Ok(Change::FromMetadata("name")),
                (Json::Null, Some(MetadataField::Namespace)) => Ok(Change::FromMetadata("namespace")),
                (value, None) if !value.is_null() => Ok(Change::Assign(value)),
                _ => Err(Invalid::new("give either `value` or `fromMetadata`").within("assign")),
            },
        }
    }
}

/// The domain, the path, and the tag or digest with its `:` or `@`. No registry is filled in.
pub fn split_image(image: &str) -> [&str; 3] {
    let is_domain = |(first, _): &(&str, &str)| first.contains(['.', ':']) || *first == "localhost";
    let (domain, rest) = image.split_once('/').filter(is_domain).unwrap_or(("", image));
    let (path, tag) = rest.split_at(rest.find([':', '@']).unwrap_or(rest.len()));
    [domain, path, tag]
}

/// Each part must read back as that part, or the image would change again with every round.
fn image(parts: [String; 3]) -> Result<Change, Invalid> {
    let [domain, path, tag] = parts.each_ref().map(String::as_str);
    let (slash, sample) =
        (if domain.is_empty() { "" } else { "/" }, if path.is_empty() { "app" } else { path });
    let whole = format!("{domain}{slash}{sample}{tag}");
    let is_plain =
        whole.chars().all(|it| it.is_ascii_alphanumeric() || "._-+/:@".contains(it)) && !tag.contains('/');
    if parts.iter().all(String::is_empty) || !is_plain || split_image(&whole) != [domain, sample, tag] {
        let example = "assignDomain: registry.example.com, assignPath: team/app, or assignTag: \":v1\"";
        return Err(
            Invalid::new("expected the parts of an image").with_help(format_args!("such as {example}"))
        );
    }
    Ok(Change::Image(parts))
}

fn check_metadata(steps: &[Step], change: &Change) -> Result<(), Invalid> {
    match (steps, change) {
        (_, Change::Assign(value)) if !value.is_string() => {
            Err(Invalid::new("a label or an annotation takes a string"))
        }
        ([Step::Field(root), Step::Field(map), Step::Field(_)], _)
            if root == "metadata" && matches!(map.as_str(), "labels" | "annotations") =>
        {
            Ok(())
        }
        _ => Err(Invalid::new("expected metadata.labels.NAME or metadata.annotations.NAME")),
    }
}

fn check_location(steps: &[Step], change: &Change) -> Result<(), Invalid> {
    if matches!(steps.first(), Some(Step::Field(root)) if root == "metadata") {
        return Err(Invalid::new("only an AssignMetadata can change metadata"));
    }
    let Some(Step::Element(field, key)) = steps.last() else { return Ok(()) };
    match (key, change) {
        (Key::Text(text), Change::Assign(value)) if value[field] == *text => Ok(()),
        (Key::Number(number), Change::Assign(value)) if value[field] == *number => Ok(()),
        _ => Err(Invalid::new(format_args!(
            "a location can end in an element only to assign an object with that `{field}`"
        ))),
    }
}

//! Checks a policy's CEL against the schemas of the kinds that it matches.

use serde_json::Value as Json;

use crate::expr::Kinds;
use crate::expr::cel::{FieldCheck, OpenApi, Shape, UndefinedField};
use crate::policy::cel::{MatchConstraints, ResourceRule, expressions};
use crate::policy::cleanup::Criteria;
use crate::policy::{Definition, FieldPath, Invalid};
use crate::value::yaml::Step;

/// The expressions of one policy or rule, and what they see as `object`.
pub struct ObjectExpressions {
    /// Each entry is one resource as the policy names it, in all the groups and versions that it gives for it.
    pub resources: Vec<Vec<Kinds>>,
    /// Each with the name of the variable that it defines. Those come first.
    sources: Vec<(FieldPath, String, Option<String>)>,
}

impl ObjectExpressions {
    /// `json` is `definition` as it is written. Rules that autogen adds read the same fields of a template.
    pub fn of(definition: &Definition, json: &Json) -> Vec<Self> {
        let (spec, key) = (&json["spec"], |name: &str| Step::Key(name.to_owned()));
        let whole = |resources| vec![Self::new(resources, &[(vec![key("spec")], spec)])];
        match definition {
            Definition::Cel(policy) => {
                let targets = policy.targets().map(|it| resources_of(&it.constraints));
                let triggers = resources_of(&policy.frame.match_constraints);
                match targets {
                    // Only the targets' expression knows their kind.
                    Some(targets) if targets.is_empty() => vec![Self::new(triggers, &[])],
                    _ => whole([triggers, targets.unwrap_or_default()].concat()),
                }
            }
            Definition::Cleanup(policy) => match &policy.criteria {
                Criteria::Cel(spec) => whole(resources_of(&spec.match_constraints)),
                Criteria::Classic(_) => Vec::new(),
            },
            Definition::Policy(policy) => {
                let rules = policy.spec.rules.iter().enumerate().map(|(index, rule)| {
                    let (written, path) =
                        (&spec["rules"][index], [key("spec"), key("rules"), Step::Index(index)]);
                    let parts = [
                        ([&path[..], &[key("validate"), key("cel")]].concat(), &written["validate"]["cel"]),
                        ([&path[..], &[key("celPreconditions")]].concat(), &written["celPreconditions"]),
                    ];
                    Self::new(rule.match_resources.kinds().map(|it| vec![it.kinds()]).collect(), &parts)
                });
                rules.filter(|rule| !rule.is_empty()).collect()
            }
            Definition::Exception(_)
            | Definition::CelException(_)
            | Definition::Binding(_)
            | Definition::Gatekeeper(_) => Vec::new(),
        }
    }

    fn new(resources: Vec<Vec<Kinds>>, parts: &[(Vec<Step>, &Json)]) -> Self {
        let mut sources = Vec::new();
        for (prefix, json) in parts {
            for (FieldPath(path), source) in expressions(json) {
                let variable = match path.as_slice() {
                    [Step::Key(key), Step::Index(index), _] if key == "variables" => {
                        json[key][index]["name"].as_str()
                    }
                    _ => None,
                };
                sources.push((FieldPath([&prefix[..], &path].concat()), source, variable.map(str::to_owned)));
            }
        }
        sources.sort_by_key(|(.., variable)| variable.is_none());
        Self { resources, sources }
    }

    pub fn is_empty(&self) -> bool {
        self.sources.is_empty()
    }

    /// The fields that none of `kinds` has.
    pub fn undefined_fields<'s>(
        &self,
        kinds: impl IntoIterator<Item = (&'s OpenApi, &'s str)>,
    ) -> Vec<Invalid> {
        let found = self.undefined_in(Shape::of(kinds)).map(|(path, source, offset, field)| {
            let error = field.as_error(source, offset);
            let message = format_args!("ERROR: <input>:{}:{}: {}", error.line, error.column, error.message);
            Invalid { path: path.clone(), ..Invalid::new(message) }
        });
        found.collect()
    }

    /// The fields that `object` does not have, each after its expression's path and source and its offset in that.
    pub fn undefined_in(
        &self,
        object: Shape<'_>,
    ) -> impl Iterator<Item = (&FieldPath, &str, usize, UndefinedField)> {
        let mut check = FieldCheck::new(object);
        self.sources.iter().flat_map(move |(path, source, variable)| {
            let found = check.undefined_fields(source, variable.as_deref()).into_iter();
            found.map(move |(offset, field)| (path, source.as_str(), offset, field))
        })
    }
}

fn resources_of(constraints: &MatchConstraints) -> Vec<Vec<Kinds>> {
    constraints.resource_rules.iter().flat_map(ResourceRule::kinds).collect()
}

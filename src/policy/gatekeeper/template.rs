//! ConstraintTemplate.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value as Json;

use crate::policy::{CelValidation, CelVariable, FailurePolicy, Invalid, Locate, MatchCondition, decode};

const TARGET: &str = "admission.k8s.gatekeeper.sh";

#[derive(Clone, Debug)]
pub struct Template {
    /// The kind of its constraints.
    pub kind: String,
    pub short_names: Vec<String>,
    /// Of a constraint's `parameters`, or null.
    pub schema: Json,
    /// The schema need not be one that Kubernetes accepts, and unknown parameters are kept.
    pub has_legacy_schema: bool,
    /// At least one. The first is run, and as in Gatekeeper, CEL goes before Rego.
    pub code: Vec<Code>,
}

/// With its position in the target's `code`. Rego may also stand in the target itself.
#[derive(Clone, Debug)]
pub enum Code {
    Cel(usize, Cel),
    Rego(Option<usize>, Rego),
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Cel {
    pub validations: Vec<CelValidation>,
    pub variables: Vec<CelVariable>,
    /// Gatekeeper's own field lacks the last letter.
    #[serde(alias = "matchCondition")]
    pub match_conditions: Vec<MatchCondition>,
    pub failure_policy: Option<FailurePolicy>,
    #[serde(rename = "generateVAP")]
    _generate_vap: Option<bool>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rego {
    pub rego: String,
    pub libs: Vec<String>,
    pub version: String,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Written {
    crd: Crd,
    targets: Vec<Target>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Crd {
    spec: CrdSpec,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct CrdSpec {
    names: Names,
    validation: Validation,
}

/// Older templates also give `plural`, `singular` and `listKind`, which Gatekeeper drops.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Names {
    kind: String,
    short_names: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct Validation {
    #[serde(rename = "openAPIV3Schema")]
    schema: Json,
    legacy_schema: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Target {
    target: String,
    rego: String,
    libs: Vec<String>,
    code: Vec<Engine>,
    /// Only for the ValidatingAdmissionPolicies that Gatekeeper can generate.
    #[serde(rename = "operations")]
    _operations: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Engine {
    engine: String,
    source: Json,
}

impl Template {
    pub(super) fn read(spec: &Json, version: &str) -> Result<Self, Invalid> {
        let Written { crd: Crd { spec: CrdSpec { names, validation } }, targets } = decode(spec)?;
        let is_name = names.kind.starts_with(|it: char| it.is_ascii_alphabetic())
            && names.kind.chars().all(|it| it.is_ascii_alphanumeric() || it == '-');
        if !is_name {
            let invalid = Invalid::new("expected a kind such as K8sRequiredLabels");
            return Err(invalid.within("kind").within("names").within("spec").within("crd"));
        }
        let [target] =
            <[_; 1]>::try_from(targets).map_err(|_| Invalid::new("expected one target").within("targets"))?;
        Ok(Self {
            kind: names.kind,
            short_names: names.short_names,
            schema: validation.schema,
            has_legacy_schema: validation.legacy_schema.unwrap_or(version != "v1"),
            code: target.code().at_index(0).within("targets")?,
        })
    }

    /// What an error of its code means.
    pub fn failure_policy(&self) -> FailurePolicy {
        match self.code.first() {
            Some(Code::Cel(_, cel)) => cel.failure_policy.unwrap_or_default(),
            _ => FailurePolicy::Fail,
        }
    }

    /// Makes the Rego the code that is run, if there is any.
    pub fn prefer_rego(&mut self) {
        self.code.sort_by_key(|code| matches!(code, Code::Cel(..)));
    }
}

impl Target {
    fn code(self) -> Result<Vec<Code>, Invalid> {
        if self.target != TARGET {
            return Err(Invalid::new("unknown target").suggesting(&self.target, &[TARGET]).within("target"));
        }
        // As in Gatekeeper, this field replaces any Rego in `code`.
        let rego = Rego { rego: self.rego, libs: self.libs, version: String::new() };
        let mut all = Vec::from_iter((!rego.rego.is_empty()).then_some(Code::Rego(None, rego)));
        for (index, engine) in self.code.iter().enumerate() {
            all.push(engine.code(index).at_index(index).within("code")?);
        }
        all.sort_by_key(|code| matches!(code, Code::Rego(..)));
        if all.is_empty() { Err(Invalid::new("Required value: `rego` or `code`")) } else { Ok(all) }
    }
}

impl Engine {
    fn code(&self, index: usize) -> Result<Code, Invalid> {
        match self.engine.as_str() {
            "K8sNativeValidation" => Ok(Code::Cel(index, decode(&self.source).within("source")?)),
            "Rego" => match decode::<Rego>(&self.source).within("source")? {
                rego if matches!(rego.version.as_str(), "" | "v0" | "v1") => {
                    Ok(Code::Rego(Some(index), rego))
                }
                _ => Err(Invalid::new("expected v0 or v1").within("version").within("source")),
            },
            other => {
                let invalid = Invalid::new(format_args!("usher does not support the engine `{other}`"));
                Err(invalid.suggesting(other, &["K8sNativeValidation", "Rego"]).within("engine"))
            }
        }
    }
}

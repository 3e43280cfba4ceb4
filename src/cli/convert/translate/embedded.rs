//! `validate.cel` and `celPreconditions`, which are CEL already. Only the names of their roots change.

use super::{Operand, Translated, Translator, Validation, unsupported};
use crate::cli::convert::cel::{Cel, mentions, renamed, runs};
use crate::cli::convert::clues::{Place, Root};
use crate::cli::convert::shape::Shape;
use crate::policy::classic::{self, ParameterNotFoundAction};
use crate::policy::{KindSelector, MatchCondition};

impl Translator<'_> {
    pub(super) fn embedded(&mut self, written: &classic::Cel, message: &str) -> Translated<Vec<Validation>> {
        let validation = |it: &crate::policy::CelValidation| {
            let message = if it.message.is_empty() { message } else { &it.message };
            Validation {
                message_expression: (!it.message_expression.is_empty())
                    .then(|| self.written_cel(&it.message_expression)),
                reason: it.reason.clone(),
                ..Validation::new(self.written_cel(&it.expression), message)
            }
        };
        Ok(written.expressions.iter().map(validation).collect())
    }

    /// Declares the rule's own variables, and gives the conditions under which its expressions run.
    pub fn embedded_context(
        &mut self,
        written: &classic::Cel,
        preconditions: &[MatchCondition],
    ) -> Translated<Vec<(String, Cel)>> {
        let mut conditions = Vec::new();
        if let Some((kind, reference)) = written.param_kind.as_ref().zip(written.param_ref.as_ref()) {
            let kind =
                self.known.resolve(&KindSelector::parse(&format!("{}/{}", kind.api_version, kind.kind)));
            if reference.name.is_empty() || kind.namespaced.is_none() && reference.namespace.is_empty() {
                return unsupported(
                    "only a `paramRef` with a name is translated, and it needs a namespace or the kind's CRD",
                );
            }
            let is_own = reference.namespace.is_empty() && kind.namespaced == Some(true);
            let namespace = if is_own {
                self.request_field("namespace")?.required()
            } else {
                Operand::constant(&*reference.namespace)
            };
            let (resource, name) = ([&*kind.api_version, &*kind.plural], Operand::constant(&*reference.name));
            let params = if reference.parameter_not_found_action == Some(ParameterNotFoundAction::Allow) {
                let params = self.get_or_null(resource, &namespace, &name).cel;
                let params = self.define("params", params);
                conditions.push(("params-exist".into(), params.compare("!=", &Cel::atom("null"))));
                params
            } else {
                let params = self.get("params", resource, &namespace, &name).cel;
                conditions.push(("params-exist".into(), params.compare("!=", &Cel::atom("null"))));
                params
            };
            self.bindings.push(("params".into(), Ok(Operand::new(params, Shape::Unknown))));
        }
        for variable in &written.variables {
            let cel = self.written_cel(&variable.expression);
            // The rule's variables keep their names, even where two are the same expression.
            let name = if self.setting.is_prior {
                super::identifier(&format!("old-{}", variable.name))
            } else {
                variable.name.clone()
            };
            let name = super::unused(&name, |name| self.variables.iter().any(|it| it.0 == name));
            let own = Operand::new(Cel::atom(format_args!("variables.{name}")), Shape::Unknown);
            self.bindings.push((format!("variables.{}", variable.name), Ok(own)));
            self.variables.push((name, cel));
        }
        conditions.extend(
            preconditions.iter().map(|it| (it.name.clone(), self.written_cel(&it.expression).raising(true))),
        );
        Ok(conditions)
    }

    /// The user's own CEL, with the names that it has in the new policy.
    pub fn written_cel(&mut self, source: &str) -> Cel {
        self.scan(source);
        let own = self.bindings.iter().filter(|it| it.0 == "params" || it.0.starts_with("variables."));
        let mut names: Vec<_> =
            own.filter_map(|(name, it)| Some((name.clone(), it.as_ref().ok()?.cel.to_string()))).collect();
        let is_prior = self.setting.is_prior;
        let roots = [
            ("object", if is_prior { "oldObject" } else { "object" }, "pod"),
            ("oldObject", if is_prior { "dyn(null)" } else { "oldObject" }, "oldPod"),
        ];
        for (root, now, variable) in roots.into_iter().filter(|it| mentions(source, it.0)) {
            if self.setting.covers_templates && now != "dyn(null)" {
                let pod = self.pod_of(&Operand::new(Cel::atom(now), Shape::Unknown), variable).cel;
                names.extend(
                    ["spec", "metadata"].map(|field| (format!("{root}.{field}"), format!("{pod}.{field}"))),
                );
            }
            names.push((root.into(), now.into()));
        }
        names.extend(is_prior.then(|| ("request.operation".into(), "'CREATE'".into())));
        // In two steps, so that no new name is taken for an old one.
        let stand_in = |number: usize| format!("usher_name_{number}_");
        let text = names
            .iter()
            .enumerate()
            .fold(source.to_owned(), |text, (number, it)| renamed(&text, &it.0, &stand_in(number)));
        Cel::written(
            &names
                .iter()
                .enumerate()
                .fold(text, |text, (number, it)| renamed(&text, &stand_in(number), &it.1)),
        )
    }

    /// Takes clues from CEL that is not translated: its words, its strings and the paths that start at `object`.
    pub fn scan(&mut self, source: &str) {
        let root = if self.setting.covers_templates { Root::Pod } else { Root::Object };
        for (run, is_code) in runs(source) {
            if !is_code {
                self.clues
                    .texts
                    .extend((!run.starts_with("//")).then(|| run.trim_matches(['\'', '"']).to_owned()));
                continue;
            }
            for path in run.replace(".?", ".").split(|it: char| !it.is_alphanumeric() && it != '.') {
                self.clues.words.extend(path.split('.').map(String::from));
                self.clues.texts.extend(path.parse::<i64>().ok().map(|it| it.to_string()));
                let Some(path) = path.strip_prefix("object.") else { continue };
                let is_method = |key: &&str| source.contains(&format!(".{key}("));
                let keys: Vec<_> =
                    path.split('.').take_while(|key| !key.is_empty() && !is_method(key)).collect();
                self.clues.add(&Place::of(root, &keys), []);
            }
        }
    }
}

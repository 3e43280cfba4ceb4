//! Selectors of labels, annotations and Namespaces.

use super::{Operand, Translator};
use crate::cli::convert::cel::Cel;
use crate::cli::convert::clues::example_of;
use crate::policy::{KindSelector, LabelOperator, LabelSelector, StringMap};
use crate::text::wildcard::{self, has_wildcard};
use serde_json::{Value as Json, json};

impl Translator<'_> {
    pub(super) fn namespace_labels(&mut self) -> Operand {
        self.namespace_object().member(&Operand::constant("metadata")).member(&Operand::constant("labels"))
    }

    pub fn in_selected_namespace(&mut self, selector: &LabelSelector) -> Cel {
        let labels = self.namespace_labels();
        let (within, outside) =
            (self.selects(selector, &labels), self.selects(selector, &Operand::constant(json!({}))));
        let is_namespaced = match self.setting.kinds.iter().all(|it| it.namespaced == Some(true)) {
            true => true.into(),
            false => Cel::atom("request.?namespace.orValue('')").compare("!=", &Cel::string("")),
        };
        self.is_of_kinds(&[KindSelector::parse("Namespace")]).not().and(&Cel::choose(
            &is_namespaced,
            &within,
            &outside,
        ))
    }

    pub(super) fn has_all(&mut self, wanted: &StringMap, tags: &Operand) -> Cel {
        let has = |(key, value): (&String, &String)| {
            let tag = tags.member(&Operand::constant(example_of(key)));
            self.clue(&tag, [example_of(value).into()]);
            if !has_wildcard(key) {
                let is_there = if wildcard::matches(value, "") { tag.present.clone() } else { true.into() };
                return is_there.and(&tag.or(&Cel::string("")).fits(value));
            }
            self.scoped(|this| {
                let keys = this.keys(tags);
                keys.any(&keys.item.cel.fits(key).and(&tags.cel.index(&keys.item.cel).fits(value)))
            })
        };
        if tags.as_constant().is_some() {
            wanted.is_empty().into()
        } else {
            Cel::all_of(wanted.iter().map(has))
        }
    }

    pub(super) fn selects(&mut self, selector: &LabelSelector, labels: &Operand) -> Cel {
        let mut all = self.has_all(&selector.match_labels, labels);
        for requirement in &selector.match_expressions {
            let label = if labels.as_constant().is_some() {
                Operand::null()
            } else {
                labels.member(&Operand::constant(&*requirement.key))
            };
            self.clue(&label, Vec::from_iter(requirement.values.iter().map(|it| Json::from(it.as_str()))));
            let is_listed = label.present.and(&label.cel.is_among(&requirement.values));
            all = all.and(&match requirement.operator {
                LabelOperator::In => is_listed,
                LabelOperator::NotIn => is_listed.not(),
                LabelOperator::Exists => label.present,
                LabelOperator::DoesNotExist => label.present.not(),
            });
        }
        all
    }
}

pub(super) fn selector_json(selector: &LabelSelector) -> Json {
    let requirement = |it: &crate::policy::LabelRequirement| json!({"key": it.key, "operator": format!("{:?}", it.operator), "values": it.values});
    let mut json = json!({"matchLabels": selector.match_labels, "matchExpressions": Vec::from_iter(selector.match_expressions.iter().map(requirement))});
    json.as_object_mut()
        .into_iter()
        .for_each(|it| it.retain(|_, part| *part != json!({}) && *part != json!([])));
    json
}

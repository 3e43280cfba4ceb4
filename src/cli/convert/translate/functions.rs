//! The JMESPath functions that CEL has an equal of.

use serde_json::Value as Json;

use super::jmespath::are_equal;
use super::projection::listed;
use super::{Form, Operand, Translated, Translator};
use crate::cli::convert::cel::Cel;
use crate::cli::convert::clues::{Step, example_of};
use crate::cli::convert::shape::Shape;

pub const NUMBER: &str = r"^[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?$";

impl Translator<'_> {
    pub(super) fn call(&mut self, name: &str, mut arguments: Vec<Operand>) -> Translated<Operand> {
        if let Some((position, choice)) =
            arguments.iter().enumerate().find(|it| matches!(it.1.form, Form::Choice(_)))
        {
            return self.each_choice(&choice.clone(), &mut |this, chosen| {
                let mut arguments = arguments.clone();
                arguments.iter_mut().skip(position).take(1).for_each(|it| *it = chosen.clone());
                this.call(name, arguments)
            });
        }
        if let Some(result) = self.of_anything(name, &arguments)? {
            return Ok(result);
        }
        let variable: Vec<_> =
            arguments.iter().filter(|it| it.as_constant().is_none_or(Json::is_null)).collect();
        let present = match variable[..] {
            [only] if self.forgives && only.present.is(false) => return Ok(Operand::null()),
            [only] if self.forgives => only.present.clone(),
            _ => {
                // What `contains` looks for may be null.
                let typed = if name == "contains" { 1 } else { arguments.len() };
                arguments.iter_mut().take(typed).for_each(|it| *it = it.required());
                true.into()
            }
        };
        let texts = arguments.iter().filter_map(Operand::as_literal);
        let examples: Vec<Json> =
            texts.flat_map(|it| [it.into(), format!("a{it}b").into(), example_of(it).into()]).collect();
        arguments.iter().for_each(|it| self.clue(it, examples.clone()));
        let result = match self.of_collections(name, &arguments)? {
            Some(result) => result,
            None => self.of_texts(name, &arguments)?,
        };
        Ok(Operand { present: present.and(&result.present), ..result })
    }

    /// The functions that take null too.
    fn of_anything(&mut self, name: &str, arguments: &[Operand]) -> Translated<Option<Operand>> {
        Ok(Some(match (name, arguments) {
            ("to_string", [value]) => self.as_text(value)?,
            ("to_array", [value]) => {
                Operand::choice(&value.present, listed(&value.assumed()), Operand::constant(vec![Json::Null]))
            }
            ("not_null", all) => all
                .iter()
                .rev()
                .fold(Operand::null(), |rest, it| Operand::choice(&it.present, it.assumed(), rest)),
            ("to_number", [value]) if value.shape.is_number() => value.clone(),
            ("to_number", [value])
                if let Some(number) = value.as_literal().and_then(|it| it.parse::<f64>().ok()) =>
            {
                Operand::constant(number)
            }
            ("to_number", [value]) => {
                self.single(value)?;
                let present = value.present.and(&value.text().matches(NUMBER));
                Operand { present, ..value.computed(value.cel.wrapped("double"), Shape::Float) }
            }
            _ => return Ok(None),
        }))
    }

    fn of_collections(&mut self, name: &str, arguments: &[Operand]) -> Translated<Option<Operand>> {
        Ok(Some(match (name, arguments) {
            ("length", [value]) => match value.as_constant() {
                Some(Json::String(text)) => Operand::constant(text.chars().count()),
                _ => Operand::new(value.cel.wrapped("size"), Shape::Int),
            },
            ("keys", [map]) => self.keys(map).into_operand(),
            ("values", [map]) => self.values(map).into_operand(),
            ("contains", [list, sought]) if list.shape.is_list() => {
                let elements = self.elements(list);
                self.clue_of_member(&elements.item, sought.as_literal().as_slice());
                Operand::boolean(elements.any(&are_equal(&elements.item, sought)))
            }
            ("contains", [whole, sought]) if whole.shape == Shape::Unknown => {
                let is_list = whole.cel.wrapped("type").equals(&Cel::atom("list"));
                let within = whole.cel.method("contains", std::slice::from_ref(&sought.cel));
                Operand::boolean(Cel::choose(&is_list, &sought.cel.compare("in", &whole.cel), &within))
            }
            ("join", [separator, list]) => {
                let parts = match &list.form {
                    Form::Tuple(parts) => {
                        parts.iter().flat_map(|it| [separator.clone(), it.required()]).skip(1)
                    }
                    _ => {
                        return Ok(Some(list.computed(
                            list.cel.method("join", std::slice::from_ref(&separator.cel)),
                            Shape::Text,
                        )));
                    }
                };
                self.concatenated(&Vec::from_iter(parts))?
            }
            ("sum", [list]) => {
                // Kyverno has no sum of nothing.
                let first = list.cel.index(&Cel::atom(0)).raising(true);
                list.computed(
                    Cel::choose(&list.is_truthy(), &list.cel.method("sum", &[]), &first),
                    list.shape.item(),
                )
            }
            ("max" | "min", [list]) => {
                let cel = if let Form::Tuple(items) = &list.form {
                    Cel::list(&Vec::from_iter(items.iter().map(|it| it.required().cel)))
                } else {
                    list.cel.clone()
                };
                let is_filled = matches!(list.form, Form::Tuple(_));
                let present =
                    if is_filled { true.into() } else { cel.wrapped("size").compare(">", &Cel::atom(0)) };
                Operand { present, ..list.computed(cel.method(name, &[]), list.shape.item()) }
            }
            ("label_match", [wanted, labels]) => {
                let keys = self.keys(wanted);
                let (one, other) =
                    (wanted.assumed().member(&keys.item).assumed(), labels.assumed().member(&keys.item));
                self.clue(&other, []);
                // `all` over no keys would not notice that the labels are absent.
                let are_there = if labels.cel.raises {
                    labels.cel.wrapped("size").compare(">=", &Cel::atom(0))
                } else {
                    true.into()
                };
                Operand::boolean(are_there.and_then(&keys.all(&are_equal(&one, &other))))
            }
            ("merge", [base, top]) => {
                self.clue(&base.member(&Operand::constant("a")), []);
                let named = match &top.form {
                    Form::Record(members) => members.iter().map(|it| it.0.as_str()).collect(),
                    _ => Vec::new(),
                };
                named.into_iter().for_each(|key| self.clue(&base.member(&Operand::constant(key)), []));
                let key = Cel::atom(self.local("key"));
                let keys = |it: &Operand| it.cel.wrapped("dyn").method("map", &[key.clone(), key.clone()]);
                let value = Cel::choose(
                    &key.compare("in", &top.cel),
                    &top.cel.index(&key).wrapped("dyn"),
                    &base.cel.index(&key).wrapped("dyn"),
                );
                let entry =
                    [Cel::atom(self.local("index")), key.clone(), Cel::map(vec![(key.clone(), value)])];
                let merged =
                    keys(base).plus(&keys(top)).method("distinct", &[]).method("transformMapEntry", &entry);
                Operand::new(merged, Shape::map(Shape::Unknown))
            }
            ("add" | "subtract" | "multiply", [left, right])
                if left.shape == Shape::Int && right.shape == Shape::Int =>
            {
                let operator = if name == "add" {
                    '+'
                } else if name == "subtract" {
                    '-'
                } else {
                    '*'
                };
                left.computed(left.cel.arithmetic(operator, &right.cel), Shape::Int)
            }
            _ => return Ok(None),
        }))
    }

    /// Records that the policy looks for `names` among the elements of a list, or the keys of a map.
    pub(super) fn clue_of_member(&mut self, item: &Operand, names: &[&str]) {
        if item.cel.text().starts_with("key") && item.places.is_empty() {
            let places = item
                .origins
                .iter()
                .flat_map(|map| names.iter().map(|name| map.then(Step::Key((*name).into()))));
            places.for_each(|place| self.clues.add(&place, []));
        } else {
            self.clue(item, Vec::from_iter(names.iter().map(|it| Json::from(*it))));
        }
    }
}

//! JMESPath's projections, filters and flattening.

use super::{Elements, Form, Operand, Translated, Translator, unsupported};
use crate::cli::convert::cel::Cel;
use crate::cli::convert::shape::Shape;
use crate::expr::jmespath::{Ast, Spread};
use serde_json::Value as Json;
use std::rc::Rc;

impl Translator<'_> {
    pub(super) fn project(
        &mut self,
        source: &Ast,
        spread: Spread,
        condition: Option<&Ast>,
        body: &Ast,
        current: &Operand,
    ) -> Translated<Operand> {
        let forgives =
            self.forgives || condition.is_some() || matches!(spread, Spread::Flatten | Spread::Values);
        let source = self.forgiving(forgives, |it| it.operand(source, current))?;
        self.each_choice(&source, &mut |this, source| {
            let Some(mut elements) = this.spread(source, spread)? else { return Ok(Operand::null()) };
            let item = elements.item.clone();
            if let Some(condition) = condition {
                elements.keep(&this.forgiving(false, |it| it.truth(condition, &item))?);
            }
            // What is yielded for an element stays optional until it is known whether it is flattened.
            let yielded = this.operand(body, &item)?;
            if yielded.present.is(false) {
                return Ok(Operand {
                    present: source.present.clone(),
                    ..Operand::constant(Json::Array(Vec::new()))
                });
            }
            let all = Elements { item: yielded.clone(), ..elements.clone() };
            elements.keep(&yielded.present);
            elements.item = yielded.assumed();
            let list = Operand { present: source.present.clone(), ..elements.into_operand() };
            Ok(Operand { unfiltered: Some(Rc::new(all)), ..list })
        })
    }

    /// The elements that a projection visits. `None` if `source` is of a type that has none.
    pub(super) fn spread(&mut self, source: &Operand, spread: Spread) -> Translated<Option<Elements>> {
        let may_be = |is_it: bool| (is_it || source.shape == Shape::Unknown) && !source.present.is(false);
        Ok(Some(match (spread, &source.form) {
            (Spread::Slice(_), _) => return unsupported("a slice has no counterpart in CEL"),
            (Spread::Values, Form::ImageGroup(containers)) => self.images_of(containers),
            (Spread::Values, Form::Images(_) | Form::Image | Form::Scope) => {
                return unsupported("`*` over all of `images` is not translated");
            }
            (Spread::Values, _) if may_be(source.shape.is_map()) => self.values(source),
            (Spread::Flatten, Form::Tuple(lists)) => self.chained(lists)?,
            (Spread::Flatten, _) if may_be(source.shape.is_list()) => self.flattened(source),
            (Spread::Items, _) if may_be(source.shape.is_list()) => self.elements(source),
            _ => return Ok(None),
        }))
    }

    pub(super) fn values(&mut self, map: &Operand) -> Elements {
        let keys = self.keys(map);
        let member = map.assumed().member(&keys.item);
        Elements { item: member.assumed(), ..keys }
    }

    pub(super) fn flattened(&mut self, list: &Operand) -> Elements {
        let is_projected = matches!(list.form, Form::Elements(_));
        let outer = self.elements(list);
        let (mut outer, inner) = match (&outer.item.shape, &list.unfiltered) {
            (Shape::List(_), Some(all)) => ((**all).clone(), all.item.clone()),
            (Shape::List(_), None) => (outer.clone(), outer.item),
            (Shape::Unknown, _)
                if is_projected
                    && (outer.item.places.is_empty()
                        || outer.loops.iter().all(|it| it.variable != outer.item.cel.text())) =>
            {
                (outer.clone(), listed(&outer.item))
            }
            _ => return outer,
        };
        let Elements { loops, mut item } = self.elements(&inner);
        outer.loops.extend(loops);
        // A list that the expression has built may hold nulls, which an object's own do not.
        if item.places.is_empty() && !item.shape.is_single() {
            item.present = item.cel.wrapped("dyn").compare("!=", &Cel::atom("null"));
        }
        Elements { item, ..outer }
    }

    /// `[one, other][]`.
    pub(super) fn chained(&mut self, lists: &[Operand]) -> Translated<Elements> {
        let group = |it: &Operand| {
            if let Form::ImageGroup(containers) = &it.form { Some((**containers).clone()) } else { None }
        };
        if let Some(groups) = lists.iter().map(group).collect::<Option<Vec<_>>>() {
            let all = self.chained(&groups)?.into_operand();
            return Ok(Elements {
                loops: Vec::new(),
                item: all.clone().with_form(Form::ImageGroup(Rc::new(all))),
            });
        }
        let as_list = |it: &Operand| match it.shape.is_list() {
            true => it.clone(),
            false => Operand { present: it.present.clone(), ..listed(it) },
        };
        let lists: Vec<_> = lists.iter().map(as_list).collect();
        let all = lists.iter().map(|it| it.or(&Cel::atom("[]"))).reduce(|all, it| all.plus(&it));
        let shape = lists.iter().map(|it| it.shape.clone()).reduce(|one, other| one.union(&other));
        let mut all = Operand::new(all.unwrap_or(Cel::atom("[]")), shape.unwrap_or_default());
        all.places = lists.iter().flat_map(|it| it.places.clone()).collect();
        all.origins = lists.iter().flat_map(|it| it.origins.clone()).collect();
        let is_of_pod = |it: &Operand| {
            let root = it.cel.text().rsplit_once(".spec.").filter(|it| it.1.ends_with("ontainers"));
            root.is_some_and(|it| {
                ["object", "oldObject"].contains(&it.0)
                    || it.0.starts_with("variables.") && !it.0.contains(['(', '['])
            })
        };
        if lists.iter().all(is_of_pod) {
            all.cel = self.define("containers", all.cel);
        }
        Ok(self.elements(&all))
    }
}

/// `operand` if it is a list, and else a list of it alone.
pub(super) fn listed(operand: &Operand) -> Operand {
    let alone = Cel::list(std::slice::from_ref(&operand.cel));
    match operand.shape {
        Shape::List(_) => operand.clone(),
        Shape::Unknown => {
            let list = operand.computed(alone.method("flatten", &[]), Shape::list(Shape::Unknown));
            Operand { places: operand.places.clone(), origins: operand.origins.clone(), ..list }
        }
        _ => operand.computed(alone, Shape::list(operand.shape.clone())),
    }
}

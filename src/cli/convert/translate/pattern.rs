//! Overlay patterns and their anchors. The engine's compiled form is walked, since its order of keys decides.

use bumpalo::Bump;
use serde_json::Value as Json;

use super::template::MARK;
use super::{Operand, Translated, Translator, unsupported, within_limit};
use crate::cli::convert::cel::Cel;
use crate::cli::convert::clues::example_of;
use crate::cli::convert::shape::Shape;
use crate::engine::pattern::{Field, Map, Pattern};
use crate::engine::variables::images::CONTAINER_LISTS;
use crate::text::anchor::AnchorKind;
use crate::value::Value;

/// A value fits a pattern, violates it, or is skipped by one of its conditions.
#[derive(Clone, PartialEq)]
pub(super) struct Fit {
    /// It is no violation.
    pub holds: Cel,
    pub skips: Cel,
    /// It is neither a violation nor skipped.
    pub fits: Cel,
}

impl Fit {
    fn plain(holds: Cel) -> Self {
        Self { fits: holds.clone(), holds, skips: false.into() }
    }

    fn condition(is_met: Cel) -> Self {
        Self { holds: true.into(), skips: is_met.not(), fits: is_met }
    }

    fn choose(condition: &Cel, then: &Self, otherwise: &Self) -> Self {
        let pick = |part: fn(&Self) -> &Cel| Cel::choose(condition, part(then), part(otherwise));
        Self { holds: pick(|it| &it.holds), skips: pick(|it| &it.skips), fits: pick(|it| &it.fits) }
    }

    /// The first of the two that does not fit decides.
    fn then(&self, next: &Self) -> Self {
        Self {
            holds: self.holds.and(&self.skips.or(&next.holds)),
            skips: self.skips.or(&self.holds.and(&next.skips)),
            fits: self.fits.and(&next.fits),
        }
    }

    /// Any violation counts, but a skip only if all skip.
    fn of_all(holds: Cel, skips: Cel) -> Self {
        Self { fits: holds.and(&skips.not()), holds, skips }
    }
}

impl Translator<'_> {
    pub(super) fn pattern(&mut self, written: &Json, value: &Operand) -> Translated<Fit> {
        let marked = self.marked_tree(written)?;
        self.marked_pattern(&marked, value)
    }

    pub(super) fn marked_pattern(&mut self, marked: &Json, value: &Operand) -> Translated<Fit> {
        let arena = Bump::new();
        self.fit(Pattern::compile(Value::from_json(marked, &arena), &arena), value)
    }

    fn fit(&mut self, pattern: Pattern<'_>, value: &Operand) -> Translated<Fit> {
        self.clue(value, []);
        let may_be = |is_it: bool| (is_it || value.shape == Shape::Unknown) && !value.present.is(false);
        let there = value.assumed();
        let fit = match pattern {
            Pattern::Scalar(scalar) => {
                let violates_if_absent =
                    !crate::engine::pattern::scalar_matches(scalar.written, Value::Null, &Bump::new());
                let value = if value.is_required && violates_if_absent { &there } else { value };
                return self.scalar(&scalar.written.to_json(), value).map(Fit::plain);
            }
            Pattern::Map(map) if may_be(value.shape.is_map()) => self.map(map, &there)?,
            Pattern::List([first @ Pattern::Scalar(_), ..]) if may_be(value.shape.is_list()) => {
                self.fit(*first, &Operand { shape: Shape::list(there.shape.item()), ..there })?
            }
            Pattern::List([each @ Pattern::Map(_), ..]) if may_be(value.shape.is_list()) => {
                self.each(*each, &there)?
            }
            Pattern::List([Pattern::List(_), ..]) => {
                return unsupported("a pattern over lists of lists is not translated");
            }
            _ => Fit::plain(false.into()),
        };
        within_limit(&fit.holds).and(within_limit(&fit.skips)).and(within_limit(&fit.fits))?;
        Ok(Fit::choose(&value.present, &fit, &Fit::plain(false.into())))
    }

    fn each(&mut self, pattern: Pattern<'_>, list: &Operand) -> Translated<Fit> {
        self.scoped(|this| {
            let elements = this.elements(list);
            let fit = this.fit(pattern, &elements.item)?;
            let skips = if fit.skips.is(false) {
                fit.skips
            } else {
                elements.any(&true.into()).and(&elements.all(&fit.skips))
            };
            Ok(Fit::of_all(elements.all(&fit.holds), skips))
        })
    }

    fn map(&mut self, map: &Map<'_>, object: &Operand) -> Translated<Fit> {
        let (merged, of_containers) = self.containers(map, object)?;
        let mut each = |fields: &[Field<'_>]| {
            let fit = |it: &Field<'_>| {
                if merged.contains(&it.key) { Ok(Fit::plain(true.into())) } else { self.member(it, object) }
            };
            fields.iter().map(fit).collect::<Translated<Vec<_>>>()
        };
        let (anchors, others) = (each(map.anchors)?, each(map.others)?);
        let first = match &anchors[..] {
            [] => Fit::plain(true.into()),
            [only] => only.clone(),
            all => Fit::of_all(
                Cel::all_of(all.iter().map(|it| it.holds.clone())),
                Cel::all_of(all.iter().map(|it| it.skips.clone())),
            ),
        };
        let rest = others.iter().rev().fold(Fit::plain(of_containers), |rest, it| it.then(&rest));
        Ok(first.then(&rest))
    }

    /// Where several lists of containers have one pattern, their keys and one check of them all.
    fn containers<'p>(&mut self, map: &Map<'p>, spec: &Operand) -> Translated<(Vec<&'p str>, Cel)> {
        let fields = || map.anchors.iter().chain(map.others);
        let is_plain = |it: &&Field<'p>| match it.anchor {
            Some(AnchorKind::Equality) => true,
            other => other.is_none() && spec.member(&Operand::constant(it.key)).present.is(true),
        };
        let lists: Vec<_> = CONTAINER_LISTS
            .iter()
            .filter_map(|key| fields().find(|it| it.key == *key))
            .filter(is_plain)
            .collect();
        let operands: Vec<_> = lists.iter().map(|it| spec.member(&Operand::constant(it.key))).collect();
        let none = (Vec::new(), Cel::from(true));
        let (Some(Pattern::List([pattern @ Pattern::Map(_), ..])), [list, _, ..]) =
            (lists.first().map(|it| it.pattern), &operands[..])
        else {
            return Ok(none);
        };
        let mut trial = self.clone();
        let fits =
            lists.iter().map(|it| trial.fit(it.pattern, &list.assumed())).collect::<Translated<Vec<_>>>()?;
        let others = fields().map(|it| trial.member(it, spec)).collect::<Translated<Vec<_>>>()?;
        if fits.iter().any(|it| Some(it) != fits.first())
            || others.iter().any(|it| !it.skips.is(false))
            || !list.shape.is_list()
        {
            return Ok(none);
        }
        self.scoped(|this| {
            let elements = this.chained(&operands)?;
            Ok((
                lists.iter().map(|it| it.key).collect(),
                elements.all(&this.fit(*pattern, &elements.item)?.holds),
            ))
        })
    }

    fn member(&mut self, field: &Field<'_>, object: &Operand) -> Translated<Fit> {
        let absent = match field.anchor {
            None => None,
            Some(AnchorKind::Condition) => Some(Fit::condition(false.into())),
            Some(_) => Some(Fit::plain(true.into())),
        };
        if field.is_wildcard {
            let absent = absent.map_or_else(|| self.present(field, &Operand::null()), Ok)?;
            return self.scoped(|it| it.wildcard_member(field, object, &absent));
        }
        let value = object.member(&self.filled_text(field.key)?);
        self.clue(&value, []);
        let Some(absent) = absent else { return self.present(field, &value) };
        let there = if value.found == value.present { value.assumed() } else { value.clone() };
        Ok(Fit::choose(&value.found, &self.present(field, &there)?, &absent))
    }

    /// Every matching key must fit. For a condition one is enough.
    fn wildcard_member(&mut self, field: &Field<'_>, object: &Operand, absent: &Fit) -> Translated<Fit> {
        if field.key.contains(MARK) {
            return unsupported("a key has both a variable and a wildcard");
        }
        let mut keys = self.keys(object);
        keys.keep(&keys.item.cel.fits(field.key));
        let mut value = object.member(&keys.item).assumed();
        value.places = [example_of(field.key), field.key.replace(['*', '?'], "y")]
            .iter()
            .flat_map(|it| object.member(&Operand::constant(it.as_str())).places)
            .collect();
        self.clue(&value, []);
        let fit = self.present(field, &value)?;
        if fit.skips.is(false) && absent.holds.is(true) && absent.skips.is(false) {
            return Ok(Fit::plain(keys.all(&fit.holds)));
        }
        let skips = if fit.skips.is(false) { false.into() } else { keys.all(&fit.skips) };
        Ok(Fit::choose(&keys.any(&true.into()), &Fit::of_all(keys.all(&fit.holds), skips), absent))
    }

    fn present(&mut self, field: &Field<'_>, value: &Operand) -> Translated<Fit> {
        Ok(match (field.anchor, field.pattern) {
            (None, Pattern::Scalar(scalar)) if scalar.is_anything => {
                Fit::plain(if value.is_required { true.into() } else { value.present.clone() })
            }
            (Some(AnchorKind::Negation), _) => Fit::plain(false.into()),
            (Some(AnchorKind::Existence), Pattern::List(patterns))
                if value.shape.is_list() || value.shape == Shape::Unknown =>
            {
                let is_met = |pattern: &Pattern<'_>| {
                    self.scoped(|this| {
                        let elements = this.elements(value);
                        Ok(elements.any(&this.fit(*pattern, &elements.item)?.fits))
                    })
                };
                Fit::plain(Cel::all_of(patterns.iter().map(is_met).collect::<Translated<Vec<_>>>()?))
            }
            (Some(AnchorKind::Existence), _) => Fit::plain(false.into()),
            (Some(AnchorKind::Condition | AnchorKind::Global), pattern) => {
                Fit::condition(self.fit(pattern, value)?.fits)
            }
            (_, pattern) => self.fit(pattern, value)?,
        })
    }
}

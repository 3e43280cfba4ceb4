//! A list of JSON Patch operations, some of them conditional, as one CEL expression.

use super::{Operand, Translated, Translator, unsupported};
use crate::cli::convert::cel::{Cel, mentions};
use crate::value::pointer::Segment;

#[derive(Clone, Default)]
pub(super) struct Patch(Vec<Part>);

#[derive(Clone)]
enum Part {
    Operation(Cel),
    List(Cel),
}

/// A place in the object: what is there now, and the JSON pointer to it.
#[derive(Clone)]
pub(super) struct Site {
    pub value: Operand,
    pub pointer: Vec<Operand>,
}

impl Patch {
    pub fn operation(name: &str, path: &Cel, value: Option<&Cel>) -> Self {
        let value = value.map(|it| format!(", value: {it}")).unwrap_or_default();
        Self(vec![Part::Operation(Cel::atom(format_args!("JSONPatch{{op: '{name}', path: {path}{value}}}")))])
    }

    /// From a list that holds a list of operations for each element of something.
    pub fn flattened(lists: &Cel) -> Self {
        Self(vec![Part::List(lists.method("flatten", &[]))])
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add(&mut self, more: Self) {
        self.0.extend(more.0);
    }

    pub fn when(self, condition: &Cel) -> Self {
        match condition.truth() {
            _ if self.is_empty() && !condition.raises => self,
            Some(true) => self,
            Some(false) => Self::default(),
            None => Self(vec![Part::List(Cel::choose(condition, &self.cel(), &Cel::atom("[]")))]),
        }
    }

    pub fn cel(&self) -> Cel {
        let runs =
            self.0.chunk_by(|one, other| matches!((one, other), (Part::Operation(_), Part::Operation(_))));
        let list = |run: &[Part]| match run {
            [Part::List(list)] => list.clone(),
            _ => Cel::list(&Vec::from_iter(
                run.iter().map(|(Part::Operation(it) | Part::List(it))| it.clone()),
            )),
        };
        runs.map(list).reduce(|all, it| all.plus(&it)).unwrap_or(Cel::atom("[]"))
    }
}

impl Site {
    pub fn member(&self, key: &Operand) -> Self {
        let segment = match key.as_literal() {
            Some(text) => Operand::constant(Segment(text).to_string()),
            None => key.computed(key.cel.wrapped("jsonpatch.escapeKey"), key.shape.clone()),
        };
        self.at(self.value.member(key), segment)
    }

    pub fn at(&self, value: Operand, segment: Operand) -> Self {
        Self {
            value,
            pointer: self.pointer.iter().cloned().chain([Operand::constant("/"), segment]).collect(),
        }
    }
}

impl Translator<'_> {
    pub(super) fn operation(&mut self, name: &str, site: &Site, value: Option<&Cel>) -> Translated<Patch> {
        self.clue(&site.value, []);
        Ok(Patch::operation(name, &self.concatenated(&site.pointer)?.cel, value))
    }

    /// Adds the `empty` map or list where `site` has none, since CEL's `add` does not create parents.
    pub(super) fn parent(&mut self, site: &Site, empty: &str) -> Translated<Patch> {
        let pointer = self.concatenated(&site.pointer)?.cel;
        if site.value.present.is(true) {
            return Ok(Patch::default());
        }
        // Each turn of a loop sees the object as it was, so a second would empty what the first has filled.
        if self.depth > 0
            && !self.locals.iter().any(|it| it.starts_with("index") && mentions(pointer.text(), it))
        {
            return unsupported(format_args!("each element of a `foreach` may have to create {pointer}"));
        }
        Ok(self.operation("add", site, Some(&Cel::atom(empty)))?.when(&site.value.present.not()))
    }
}

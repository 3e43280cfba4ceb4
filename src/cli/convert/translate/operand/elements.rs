//! Lists, as the loops that yield their elements.

use super::{Form, Operand};
use crate::cli::convert::cel::Cel;
use crate::cli::convert::shape::Shape;
use std::rc::Rc;

/// A list as the loops that yield it, so that a question about its elements need not build it.
#[derive(Clone, Debug)]
pub struct Elements {
    /// Outermost first. With none, `item` is the only element.
    pub loops: Vec<Loop>,
    pub item: Operand,
}

#[derive(Clone, Debug)]
pub struct Loop {
    /// Empty where the list is absent.
    pub source: Cel,
    /// An error where the list is absent.
    pub strict_source: Cel,
    pub variable: String,
    pub filter: Cel,
}

impl Elements {
    pub fn keep(&mut self, condition: &Cel) {
        if let Some(last) = self.loops.last_mut() {
            last.filter = last.filter.and_then(condition);
        }
    }

    /// Whether `question`, which is about `item`, holds for any.
    pub fn any(&self, question: &Cel) -> Cel {
        if self.loops.iter().any(|it| it.source.text() == "[]") {
            return false.into();
        }
        self.loops.iter().rev().fold(question.clone(), |inner, it| match &it.filter {
            filter if inner.is(true) && filter.is(true) => {
                it.source.wrapped("size").compare(">", &Cel::atom(0))
            }
            // `exists` would overlook the filter's error once it had found an element.
            filter if filter.raises => it.filtered().exists(&it.variable, &inner),
            filter => it.source.exists(&it.variable, &filter.and(&inner)),
        })
    }

    pub fn all(&self, question: &Cel) -> Cel {
        self.any(&question.not()).not()
    }

    /// The list of what `value`, which is about `item`, is for each.
    pub fn collect(&self, value: &Cel) -> Cel {
        let Some((last, outer)) = self.loops.split_last() else {
            return Cel::list(std::slice::from_ref(value));
        };
        let innermost = if value.text() == last.variable { last.filtered() } else { last.mapped(value) };
        outer.iter().rev().fold(innermost, |inner, it| it.mapped(&inner).method("flatten", &[]))
    }

    pub fn into_operand(self) -> Operand {
        let list = self.item.computed(self.collect(&self.item.cel), Shape::list(self.item.shape.clone()));
        list.with_form(Form::Elements(Rc::new(self)))
    }
}

impl Loop {
    fn filtered(&self) -> Cel {
        match self.filter.is(true) {
            true => self.source.clone(),
            false => self.source.method("filter", &[Cel::atom(&self.variable), self.filter.clone()]),
        }
    }

    fn mapped(&self, value: &Cel) -> Cel {
        self.filtered().method("map", &[Cel::atom(&self.variable), value.clone()])
    }
}

//! One evaluation of one policy: where roots come from, and what is already computed.

use std::cell::Cell;

use super::eval::Scope;
use super::global::Global;
use super::{Environment, Identity, Program, Val};
use crate::expr::{Eval, Fault, Runtime};
use crate::value::Object;

/// Supplies what an [`Environment`] declares but does not define.
pub trait Host<'a> {
    /// The value of a root. Asked at most once in an activation, and only if an expression reads it.
    fn root(&self, name: &str, runtime: &Runtime<'a>) -> Eval<'a, Val<'a>>;

    /// Runs a declared function. The arguments are of the kinds in its signature.
    fn call(&self, function: &str, _arguments: &[Val<'a>], runtime: &Runtime<'a>) -> Eval<'a, Val<'a>> {
        Err(runtime.error(format_args!("{function} cannot be called here")))
    }
}

/// Roots whose values are at hand.
impl<'a, const N: usize> Host<'a> for [(&str, Val<'a>); N] {
    fn root(&self, name: &str, runtime: &Runtime<'a>) -> Eval<'a, Val<'a>> {
        let found = self.iter().find(|root| root.0 == name).map(|root| root.1);
        found.ok_or_else(|| runtime.error(format_args!("no such attribute(s): {name}")))
    }
}

/// Runs the programs of one environment. They share its roots and variables, so an object that
/// changed needs a new activation, which costs a few nanoseconds.
pub struct Activation<'a, 'r> {
    globals: &'a [Global],
    computed: &'a [Cell<Option<Eval<'a, Val<'a>>>>],
    pub(super) host: &'r dyn Host<'a>,
    pub(super) runtime: &'r Runtime<'a>,
}

impl<'a, 'r> Activation<'a, 'r> {
    #[inline]
    pub fn new(environment: &'a Environment, host: &'r dyn Host<'a>, runtime: &'r Runtime<'a>) -> Self {
        let globals = environment.globals.as_slice();
        let computed = runtime.arena().alloc_slice_fill_with(globals.len(), |_| Cell::new(None));
        Self { globals, computed, host, runtime }
    }

    #[inline(never)]
    pub fn evaluate(&self, program: &'a Program) -> Eval<'a, Val<'a>> {
        self.run(program)
    }

    #[inline(always)]
    fn run(&self, program: &'a Program) -> Eval<'a, Val<'a>> {
        let compute = || program.node.value(&Scope::outermost(self));
        match self.shared(program) {
            Some((identity, object)) => identity.value(object, self.runtime, compute),
            None => compute(),
        }
    }

    /// The result of a condition. Anything but a bool is an error.
    pub fn holds(&self, program: &'a Program) -> Eval<'a, bool> {
        let compute = || program.node.truth(&Scope::outermost(self));
        let Some((identity, object)) = self.shared(program) else { return compute() };
        match identity.value(object, self.runtime, || compute().map(Val::Bool))? {
            Val::Bool(truth) => Ok(truth),
            // Another policy has this expression as a variable.
            _ => compute(),
        }
    }

    /// What other policies know `program` by, and the object that settles its value.
    #[inline]
    fn shared(&self, program: &'a Program) -> Option<(&'a Identity, Object<'a>)> {
        let identity = program.identity.as_ref().filter(|_| program.is_costly)?;
        if let Ok(Val::Object(object)) = self.global(program.object?) {
            Some((identity, object))
        } else {
            None
        }
    }

    /// The result as JSON: see [`Val::to_json`].
    pub fn json(&self, program: &'a Program) -> Eval<'a> {
        self.evaluate(program)?.to_json(self.runtime)
    }

    #[inline]
    pub(super) fn global(&self, index: usize) -> Eval<'a, Val<'a>> {
        self.known(index).unwrap_or_else(|| self.compute(index))
    }

    #[inline(always)]
    pub(super) fn known(&self, index: usize) -> Option<Eval<'a, Val<'a>>> {
        self.computed.get(index)?.get()
    }

    #[inline(never)]
    fn compute(&self, index: usize) -> Eval<'a, Val<'a>> {
        let (Some(global), Some(cell)) = (self.globals.get(index), self.computed.get(index)) else {
            return Err(Fault::Error("the expression was compiled for another environment"));
        };
        let result = match global {
            Global::Root { name, .. } => self.host.root(name, self.runtime),
            Global::Variable { program, .. } => self.run(program),
        };
        cell.set(Some(result));
        result
    }
}

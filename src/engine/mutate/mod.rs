//! `mutate` rules, and the ways to merge a patch into an object.

mod configuration;
mod index;
mod json6902;
mod members;
mod pending;
mod strategic;

pub use configuration::apply_configuration;
use json6902::JsonPatch;
use pending::Pending;
use serde_json::Value as Json;

use super::foreach::Loop;
use super::variables::compile_template;
use super::{Scope, Verdict};
use crate::expr::template::Template;
use crate::expr::{Context as _, Eval, Runtime};
use crate::policy::classic::{ForEachMutation, ForEachOrder, Mutation};
use crate::policy::{Invalid, Locate};
use crate::value::Value;

pub struct Mutate(Step);

enum Step {
    StrategicMerge(Template),
    JsonPatch(JsonPatch),
    ForEach(Box<[ForEach]>),
}

struct ForEach {
    each: Loop,
    descending: bool,
    step: Step,
}

impl Mutate {
    /// Compiles the patches. `targets` are the caller's affair.
    pub fn compile(written: &Mutation) -> Result<Self, Invalid> {
        Step::compile(written.patch_strategic_merge.as_ref(), &written.patches_json6902, &written.foreach)
            .map(Self)
    }

    /// Patches the request's object.
    pub fn evaluate<'a>(&'a self, scope: &Scope<'a>) -> Eval<'a, Verdict<'a>> {
        let object = scope.subject.object;
        let object = if object.is_null() { scope.subject.request.old_object } else { object };
        self.patch(object, scope, Scope::with_object)
    }

    /// Patches `object`. After each `foreach` block, `show` lets the next one see the patched object.
    pub fn patch<'a>(
        &'a self,
        object: Value<'a>,
        scope: &Scope<'a>,
        show: Show<'a>,
    ) -> Eval<'a, Verdict<'a>> {
        let mut pending = Pending::new(object, scope.rt);
        let applied = self.0.run(scope, show, &mut pending).and_then(|()| pending.apply());
        let (patched, unchanged) = match self.0 {
            Step::ForEach(_) => {
                (applied.context(scope.rt, "failed to mutate elements")?, "0 elements processed")
            }
            _ => (applied?, "no patches applied"),
        };
        if patched == object {
            return Ok(Verdict::skip(unchanged));
        }
        let kind = patched.field("kind").text();
        if kind.is_empty() {
            return Err(scope.rt.error(format_args!("the patched resource has no kind")));
        }
        Ok(Verdict::patched(patched, mutated_message(kind, patched, scope.rt)))
    }
}

type Show<'a> = fn(Scope<'a>, Value<'a>) -> Scope<'a>;

impl Step {
    fn compile(merge: Option<&Json>, json_patch: &str, foreach: &[ForEachMutation]) -> Result<Self, Invalid> {
        if !foreach.is_empty() {
            let loops =
                foreach.iter().enumerate().map(|(index, each)| ForEach::compile(each).at_index(index));
            loops.collect::<Result<_, _>>().map(Self::ForEach).within("foreach")
        } else if let Some(patch) = merge {
            compile_template(patch).map(Self::StrategicMerge).within("patchStrategicMerge")
        } else if !json_patch.is_empty() {
            JsonPatch::compile(json_patch).map(Self::JsonPatch).within("patchesJson6902")
        } else {
            Err(Invalid::new("a mutation needs `patchStrategicMerge`, `patchesJson6902` or `foreach`"))
        }
    }

    fn run<'a>(&'a self, scope: &Scope<'a>, show: Show<'a>, pending: &mut Pending<'a>) -> Eval<'a, ()> {
        const UNRESOLVED: &str = "variable substitution failed";
        match self {
            Self::StrategicMerge(patch) => pending.merge(scope.render(patch).context(scope.rt, UNRESOLVED)?),
            Self::JsonPatch(patch) => pending.patch(patch.render(scope).context(scope.rt, UNRESOLVED)?),
            Self::ForEach(loops) => {
                let Some((last, earlier)) = loops.split_last() else { return Ok(()) };
                let mut scope = *scope;
                for foreach in earlier {
                    foreach.run(&scope, show, pending)?;
                    scope = show(scope, pending.apply()?);
                }
                last.run(&scope, show, pending)
            }
        }
    }
}

impl ForEach {
    fn compile(written: &ForEachMutation) -> Result<Self, Invalid> {
        let merge = written.patch_strategic_merge.as_ref();
        Ok(Self {
            each: Loop::compile(&written.list, &written.context, written.preconditions.as_ref())?,
            // A merge adds a new element at the front, so going backwards adds them in the list's order.
            descending: written.order.map_or(merge.is_some(), |order| order == ForEachOrder::Descending),
            step: Step::compile(merge, &written.patches_json6902, &written.foreach)?,
        })
    }

    fn run<'a>(&'a self, scope: &Scope<'a>, show: Show<'a>, pending: &mut Pending<'a>) -> Eval<'a, ()> {
        let mut elements = self.each.elements(scope)?;
        while let Some((index, element)) =
            if self.descending { elements.next_back() } else { elements.next() }
        {
            if let Some(scope) = self.each.enter(scope, index, element)? {
                self.step.run(&scope, show, pending)?;
            }
        }
        Ok(())
    }
}

fn mutated_message<'a>(kind: &str, object: Value<'a>, rt: &Runtime<'a>) -> &'a str {
    let metadata = object.field("metadata");
    let (name, namespace) = (metadata.field("name").text(), metadata.field("namespace").text());
    let place = if namespace.is_empty() { "" } else { " in namespace " };
    rt.concat(&["mutated ", kind, "/", name, place, namespace])
}

#[cfg(test)]
mod tests;

//! Resolves the conditional `(key)`, global `<(key)` and add-if-absent `+(key)` anchors of a patch.

use super::merge::{DIRECTIVE, wrong_kind};
use super::scalar_text;
use crate::engine::pattern;
use crate::expr::{Eval, Fault, Halt, Runtime};
use crate::text::anchor::{Anchor, AnchorKind};
use crate::value::{ArenaVec, Object, Value};

const MAX_DEPTH: usize = 256;

/// Ends a list whose elements were made for existing ones. They merge even where the list has no key.
const REFINES: Value<'static> = Value::Object(Object::from_members(&[(DIRECTIVE, Value::String("merge"))]));

/// Why a part of a patch does not apply.
enum Stop<'a> {
    /// Ends the nearest list element around it, or else the patch.
    Condition,
    /// Ends the patch, unless another element of the list around it passes.
    Global,
    Fault(Fault<'a>),
}

impl<'a> From<Fault<'a>> for Stop<'a> {
    fn from(fault: Fault<'a>) -> Self {
        Self::Fault(fault)
    }
}

impl From<Halt> for Stop<'_> {
    fn from(halt: Halt) -> Self {
        Self::Fault(halt.into())
    }
}

/// `None` where nothing is left. As in Kyverno, that is also the fate of a map that was written empty.
type Resolved<'a> = Result<Option<Value<'a>>, Stop<'a>>;

/// The plain patch that `patch` amounts to for `object`, if any.
pub(super) fn resolve<'a>(
    patch: Value<'a>,
    object: Value<'a>,
    rt: &Runtime<'a>,
) -> Eval<'a, Option<Value<'a>>> {
    if is_resolved(patch, 0) {
        return Ok(Some(patch));
    }
    match (Resolver { rt, depth: 0 }).value(patch, Some(object)) {
        Ok(resolved) => Ok(resolved),
        Err(Stop::Condition | Stop::Global) => Ok(None),
        Err(Stop::Fault(fault)) => Err(fault),
    }
}

/// Whether resolving would only copy `patch`, as it would most.
fn is_resolved(patch: Value<'_>, depth: usize) -> bool {
    let is_kept = |part: Value<'_>| {
        !matches!(part, Value::Object(_) | Value::Array(_))
            || depth < MAX_DEPTH && is_resolved(part, depth + 1)
    };
    match patch {
        Value::Object(members) => {
            !members.is_empty() && members.iter().all(|(key, value)| anchor(key).is_none() && is_kept(value))
        }
        _ => patch.items().iter().all(|&item| is_kept(item)),
    }
}

/// The anchors that mean something in a patch; any other is an ordinary key.
#[inline]
pub(super) fn anchor(key: &str) -> Option<Anchor<'_>> {
    use AnchorKind::{AddIfAbsent, Condition, Global};
    // Nearly every key ends in a letter, and each is asked about several times.
    if key.as_bytes().last().is_some_and(u8::is_ascii_alphanumeric) {
        return None;
    }
    Anchor::parse(key).filter(|anchor| matches!(anchor.kind, Condition | Global | AddIfAbsent))
}

/// Whether `patch` holds, at any depth, an anchor of a `wanted` kind.
pub(super) fn has_anchor(patch: Value<'_>, wanted: fn(AnchorKind) -> bool) -> bool {
    let is_wanted = |key| anchor(key).is_some_and(|anchor| wanted(anchor.kind));
    match patch {
        Value::Object(members) => {
            members.iter().any(|(key, value)| is_wanted(key) || has_anchor(value, wanted))
        }
        Value::Array(items) => items.iter().any(|item| has_anchor(*item, wanted)),
        _ => false,
    }
}

/// A condition with `+(key)` directly inside asks only that its key exists, and goes on patching.
fn only_adds(condition: Value<'_>) -> bool {
    condition
        .members()
        .any(|(key, _)| anchor(key).is_some_and(|anchor| anchor.kind == AnchorKind::AddIfAbsent))
}

#[derive(Clone, Copy)]
struct Resolver<'r, 'a> {
    rt: &'r Runtime<'a>,
    depth: usize,
}

impl<'a> Resolver<'_, 'a> {
    fn value(self, patch: Value<'a>, target: Option<Value<'a>>) -> Resolved<'a> {
        self.rt.spend(1)?;
        if self.depth > MAX_DEPTH {
            return Err(Fault::Error("the patch is nested too deeply").into());
        }
        let inner = Self { depth: self.depth + 1, ..self };
        match patch {
            Value::Object(members) => inner.map(members, target.unwrap_or_default()),
            Value::Array(elements @ [_, ..]) => inner.list(elements, target),
            _ => Ok(Some(patch)),
        }
    }

    fn map(self, patch: Object<'a>, target: Value<'a>) -> Resolved<'a> {
        let has_anchors = patch.iter().any(|(key, _)| anchor(key).is_some());
        if has_anchors && !self.holds(patch, target, AnchorKind::Global)? {
            return Err(Stop::Global);
        }
        if has_anchors && !self.holds(patch, target, AnchorKind::Condition)? {
            return Err(Stop::Condition);
        }
        let mut members = ArenaVec::with_capacity_in(patch.len(), self.rt.arena());
        for (written, value) in patch {
            let key = match anchor(written) {
                None => written,
                Some(Anchor { kind: AnchorKind::AddIfAbsent, key }) if target.get(key).is_none() => key,
                Some(Anchor { kind, key }) if kind != AnchorKind::AddIfAbsent && only_adds(value) => key,
                Some(_) => continue,
            };
            // An anchor is only unwrapped where that gives no key twice.
            if key.len() != written.len() && patch.get(key).is_some() {
                continue;
            }
            if !matches!(value, Value::Object(_) | Value::Array(_)) {
                self.rt.spend(1)?;
                members.push((key, value));
            } else if let Some(resolved) = self.value(value, target.get(key))? {
                members.push((key, resolved));
            }
        }
        Ok((!members.is_empty()).then(|| Value::Object(members.into())))
    }

    fn holds(self, patch: Object<'a>, target: Value<'a>, kind: AnchorKind) -> Eval<'a, bool> {
        for (written, condition) in patch {
            let Some(anchor) = anchor(written).filter(|anchor| anchor.kind == kind) else { continue };
            let Some(found) = target.get(anchor.key) else { return Ok(false) };
            let (pattern, found) = (scalar_text(condition, self.rt), scalar_text(found, self.rt));
            if !only_adds(condition) && !pattern::matches_value(pattern, found, self.rt)? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Plain elements come first, then those that anchored elements make for the target's.
    fn list(self, patch: &'a [Value<'a>], target: Option<Value<'a>>) -> Resolved<'a> {
        let is_anchored = |element: &&Value<'_>| has_anchor(**element, |_| true);
        let mut elements = ArenaVec::with_capacity_in(patch.len() + 1, self.rt.arena());
        let mut anchored = ArenaVec::new_in(self.rt.arena());
        for element in patch {
            if is_anchored(&element) {
                anchored.push(*element);
            } else {
                elements.extend(self.value(*element, None)?);
            }
        }
        let plain = elements.len();
        for element in anchored {
            self.expand(element, target, &mut elements)?;
        }
        if elements.len() > plain {
            elements.push(REFINES);
        }
        Ok((!elements.is_empty()).then(|| Value::Array(elements.into_bump_slice())))
    }

    /// Makes one element for each named element of `target` that `element` applies to.
    fn expand(
        self,
        element: Value<'a>,
        target: Option<Value<'a>>,
        made: &mut ArenaVec<'a, Value<'a>>,
    ) -> Result<(), Stop<'a>> {
        let items = match target {
            // A global condition fails on an absent list, but not on an empty one.
            None => &[Value::Null],
            Some(list @ (Value::Null | Value::Array(_))) => list.items(),
            Some(other) => return Err(wrong_kind(Value::Array(&[]), other, self.rt).into()),
        };
        let is_global = has_anchor(element, |kind| kind == AnchorKind::Global);
        let (start, mut changes, mut refused) = (made.len(), false, false);
        for item in items {
            match self.value(element, Some(*item)) {
                Ok(_) if is_global => return Ok(()),
                Ok(resolved) => {
                    // One that needs nothing is named all the same, so that those that match keep their order.
                    changes |= resolved.is_some();
                    made.extend(self.named_after(resolved.unwrap_or(Value::EMPTY_OBJECT), *item));
                }
                Err(Stop::Condition) => {}
                Err(Stop::Global) => refused = true,
                Err(fault) => return Err(fault),
            }
        }
        if !changes {
            made.truncate(start);
        }
        if refused { Err(Stop::Global) } else { Ok(()) }
    }

    fn named_after(self, element: Value<'a>, item: Value<'a>) -> Option<Value<'a>> {
        let name = item.get("name").filter(|name| !name.is_null())?;
        Some(element.as_object()?.with("name", name, self.rt.arena()).into())
    }
}

//! Runs compiled nodes.
//!
//! Unlike in standard JMESPath, a key that an object lacks is an error. It becomes null in every
//! operand except those of a dot or an index and the right one of `&&`.

use super::ast::{Comparator, Slice, Spread};
use super::equality::equal;
use super::node::{Node, Projection, Step};
use crate::expr::{Eval, Fault, Runtime};
use crate::value::{ArenaVec, Object, Value};

impl Node {
    /// Most nodes are paths, which need none of the registers that the others save.
    #[inline]
    pub(super) fn eval<'a>(&'a self, current: Value<'a>, rt: &Runtime<'a>) -> Eval<'a> {
        if let Self::Path(steps) = self { follow(steps, current, rt) } else { self.compute(current, rt) }
    }

    #[inline(never)]
    fn compute<'a>(&'a self, current: Value<'a>, rt: &Runtime<'a>) -> Eval<'a> {
        match self {
            Self::Literal(document) => Ok(document.value()),
            Self::Binding(name) => {
                rt.binding(name).ok_or_else(|| rt.error(format_args!("variable not defined: ${name}")))
            }
            Self::Hole(number) => Ok(rt.hole(*number).into()),
            Self::Path(steps) => follow(steps, current, rt),
            Self::Projection(projection) => projection.eval(current, rt),
            Self::Pipe(pair) => pair[1].or_null(pair[0].or_null(current, rt)?, rt),
            Self::Or(pair) => {
                let left = pair[0].or_null(current, rt)?;
                if is_truthy(left) { Ok(left) } else { pair[1].or_null(current, rt) }
            }
            Self::And(pair) => {
                let left = pair[0].or_null(current, rt)?;
                if is_truthy(left) { pair[1].eval(current, rt) } else { Ok(left) }
            }
            Self::Not(operand) => Ok(Value::Bool(!is_truthy(operand.or_null(current, rt)?))),
            Self::Compare(how, pair) => {
                compare(*how, pair[0].or_null(current, rt)?, pair[1].or_null(current, rt)?, rt)
            }
            Self::List(_) | Self::Hash(_) if current.is_null() => Ok(Value::Null),
            Self::List(items) => eval_each(items, current, rt).map(Value::Array),
            Self::Hash(members) => hash(members, current, rt),
            Self::Call(site) => site.call(eval_each(&site.arguments, current, rt)?, rt),
        }
    }

    /// Evaluates an operand in which a missing key is null.
    #[inline]
    pub(super) fn or_null<'a>(&'a self, current: Value<'a>, rt: &Runtime<'a>) -> Eval<'a> {
        rt.spend(1)?;
        match self.eval(current, rt) {
            Err(Fault::NotFound(_)) => Ok(Value::Null),
            other => other,
        }
    }
}

fn is_truthy(value: Value<'_>) -> bool {
    match value {
        Value::Null | Value::Bool(false) | Value::String("") | Value::Array([]) => false,
        Value::Object(object) => !object.is_empty(),
        _ => true,
    }
}

#[inline(never)]
fn follow<'a>(steps: &'a [Step], mut value: Value<'a>, rt: &Runtime<'a>) -> Eval<'a> {
    for step in steps {
        value = match (step, value) {
            (Step::Key(key), Value::Object(object)) => object.get(key).ok_or(Fault::NotFound(key))?,
            (Step::Hole(number), Value::Object(object)) => {
                object.get(rt.hole(*number)).ok_or(Fault::NotFound(rt.hole(*number)))?
            }
            (Step::Index(index), Value::Array(items)) => element(items, *index).unwrap_or_default(),
            (Step::Apply(node), _) => node.eval(value, rt)?,
            _ => Value::Null,
        };
    }
    Ok(value)
}

/// A negative index counts from the end.
fn element<'a>(items: &[Value<'a>], index: i64) -> Option<Value<'a>> {
    let index = if index < 0 { index + items.len() as i64 } else { index };
    items.get(usize::try_from(index).ok()?).copied()
}

fn eval_each<'a>(nodes: &'a [Node], current: Value<'a>, rt: &Runtime<'a>) -> Eval<'a, &'a [Value<'a>]> {
    let values = rt.arena().alloc_slice_fill_copy(nodes.len(), Value::Null);
    for (value, node) in values.iter_mut().zip(nodes) {
        *value = node.or_null(current, rt)?;
    }
    Ok(values)
}

fn hash<'a>(members: &'a [(Box<str>, Node)], current: Value<'a>, rt: &Runtime<'a>) -> Eval<'a> {
    let mut built = ArenaVec::with_capacity_in(members.len(), rt.arena());
    for (key, node) in members {
        built.push((&**key, node.or_null(current, rt)?));
    }
    Ok(Object::from(built).into())
}

/// Only numbers have an order; for anything else the answer is null.
fn compare<'a>(how: Comparator, left: Value<'a>, right: Value<'a>, rt: &Runtime<'a>) -> Eval<'a> {
    Ok(Value::Bool(match (how, left.as_f64().zip(right.as_f64())) {
        (Comparator::Equal, _) => equal(left, right, rt)?,
        (Comparator::NotEqual, _) => !equal(left, right, rt)?,
        (_, None) => return Ok(Value::Null),
        (Comparator::Less, Some((left, right))) => left < right,
        (Comparator::LessOrEqual, Some((left, right))) => left <= right,
        (Comparator::Greater, Some((left, right))) => left > right,
        (Comparator::GreaterOrEqual, Some((left, right))) => left >= right,
    }))
}

impl Projection {
    /// Policies write `keys(labels)[?..]` to tolerate an object without labels, since Kyverno turns any error to the
    /// left of `[]`, `[?..]` and `*` into null. Only absence is forgiven here: any other error could hide a violation.
    fn eval<'a>(&'a self, current: Value<'a>, rt: &Runtime<'a>) -> Eval<'a> {
        let forgives = self.then_flatten
            || self.condition.is_some()
            || matches!(self.spread, Spread::Flatten | Spread::Values)
            || rt.forgives_absence();
        let source = rt.forgiving_absence(forgives, || self.source.or_null(current, rt))?;
        rt.forgiving_absence(self.then_flatten || rt.forgives_absence(), || self.project(source, rt))
    }

    fn project<'a>(&'a self, source: Value<'a>, rt: &Runtime<'a>) -> Eval<'a> {
        // Room for a Pod's containers, since growing copies.
        let mut results = ArenaVec::with_capacity_in(8, rt.arena());
        let mut visit = |element| self.visit(element, &mut results, rt);
        match (self.spread, source) {
            (Spread::Items, Value::Array(items)) => items.iter().copied().try_for_each(visit)?,
            (Spread::Values, Value::Object(object)) => {
                object.iter().try_for_each(|(_, value)| visit(value))?
            }
            (Spread::Slice(slice), Value::Array(items)) => slice.select(items).try_for_each(visit)?,
            (Spread::Flatten, Value::Array(items)) => {
                rt.spend(items.len())?;
                for item in items {
                    flattened(item).iter().copied().try_for_each(&mut visit)?;
                }
            }
            _ => return Ok(Value::Null),
        }
        Ok(Value::Array(results.into_bump_slice()))
    }

    fn visit<'a>(
        &'a self,
        element: Value<'a>,
        results: &mut ArenaVec<'a, Value<'a>>,
        rt: &Runtime<'a>,
    ) -> Eval<'a, ()> {
        // A filter that cannot be decided for an element must not drop it in silence.
        if let Some(condition) = &self.condition
            && !is_truthy(rt.forgiving_absence(false, || condition.or_null(element, rt))?)
        {
            return Ok(());
        }
        match self.body.or_null(element, rt)? {
            Value::Null => {}
            Value::Array(items) if self.then_flatten => {
                rt.spend(items.len())?;
                results.extend(items.iter().copied().filter(|item| !item.is_null()));
            }
            result => results.push(result),
        }
        Ok(())
    }
}

fn flattened<'v, 'a>(item: &'v Value<'a>) -> &'v [Value<'a>] {
    item.as_array().unwrap_or(std::slice::from_ref(item))
}

impl Slice {
    /// The elements that Python's slice of the same bounds has.
    fn select<'a>(self, items: &'a [Value<'a>]) -> impl Iterator<Item = Value<'a>> {
        let (length, step) = (items.len() as i64, self.step.unwrap_or(1));
        let (first, last) = if step < 0 { (length - 1, -1) } else { (0, length) };
        let resolve = |bound: i64| {
            let bound = if bound < 0 { bound + length } else { bound };
            bound.clamp(first.min(last), first.max(last))
        };
        let stop = self.stop.map_or(last, resolve);
        std::iter::successors(Some(self.start.map_or(first, resolve)), move |index| index.checked_add(step))
            .take_while(move |&index| if step < 0 { index > stop } else { index < stop })
            .filter_map(|index| element(items, index))
    }
}

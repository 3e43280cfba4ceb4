//! Equality, order and membership.

use std::cmp::Ordering;

use super::error::no_such_overload;
use super::{List, Map, Val, descend};
use crate::expr::{Eval, Fault, Halt, Runtime};
use crate::text::equal;
use crate::value::Value;

impl<'a> Val<'a> {
    /// Values of different kinds are unequal, except that numbers compare by what they count.
    #[inline(always)]
    pub(super) fn equals(self, other: Self, runtime: &Runtime<'a>) -> Result<bool, Halt> {
        match (self, other) {
            (Self::String(left), Self::String(right)) if left.len() < 256 => Ok(equal(left, right)),
            (Self::Bool(left), Self::Bool(right)) => Ok(left == right),
            (Self::Int(left), Self::Int(right)) => Ok(left == right),
            // A policy finds an element's index by comparing it with itself.
            (Self::Object(left), Self::Object(right)) if left.same(right) => Ok(true),
            _ => self.equals_in_general(other, runtime),
        }
    }

    #[inline(never)]
    fn equals_in_general(self, other: Self, runtime: &Runtime<'a>) -> Result<bool, Halt> {
        if let (Some(left), Some(right)) = (self.as_list(), other.as_list()) {
            return Ok(left.len() == right.len() && descend(|| equal_lists(left, right, runtime))?);
        }
        if let (Some(left), Some(right)) = (self.as_map(), other.as_map()) {
            return Ok(left.len() == right.len() && descend(|| equal_maps(left, right, runtime))?);
        }
        Ok(match (self, other) {
            (Self::Null, Self::Null) | (Self::Optional(None), Self::Optional(None)) => true,
            (Self::Optional(Some(left)), Self::Optional(Some(right))) => {
                descend(|| left.equals(*right, runtime))?
            }
            (Self::Type(left), Self::Type(right)) => left == right,
            (Self::Opaque(left), Self::Opaque(right)) => left.equals(right),
            _ => {
                runtime.spend(self.weight().min(other.weight()))?;
                self.partial_order(other) == Some(Ordering::Equal)
            }
        })
    }

    #[inline]
    pub(super) fn is_same_key(self, other: Val<'_>) -> bool {
        match (self, other) {
            (Self::String(left), Val::String(right)) => equal(left, right),
            _ => self.partial_order(other) == Some(Ordering::Equal),
        }
    }

    #[inline]
    pub(super) fn order(self, other: Self, runtime: &Runtime<'a>) -> Eval<'a, Ordering> {
        runtime.spend(self.weight())?;
        self.partial_order(other).ok_or_else(|| match (self, other) {
            (Self::Double(number), _) | (_, Self::Double(number)) if number.is_nan() => {
                Fault::Error("NaN values cannot be ordered")
            }
            _ => no_such_overload(),
        })
    }

    pub(super) fn partial_order(self, other: Val<'_>) -> Option<Ordering> {
        match (self, other) {
            (Self::Int(left), Val::Int(right)) | (Self::Duration(left), Val::Duration(right)) => {
                Some(left.cmp(&right))
            }
            (Self::Uint(left), Val::Uint(right)) => Some(left.cmp(&right)),
            (Self::Int(left), Val::Uint(right)) => Some(i128::from(left).cmp(&right.into())),
            (Self::Uint(left), Val::Int(right)) => Some(i128::from(left).cmp(&right.into())),
            (Self::Bool(left), Val::Bool(right)) => Some(left.cmp(&right)),
            (Self::String(left), Val::String(right)) => Some(left.cmp(right)),
            (Self::Bytes(left), Val::Bytes(right)) => Some(left.cmp(right)),
            (Self::Timestamp(left), Val::Timestamp(right)) => {
                Some(left.nanoseconds().cmp(&right.nanoseconds()))
            }
            _ => self.as_f64()?.partial_cmp(&other.as_f64()?),
        }
    }

    pub(super) fn as_f64(self) -> Option<f64> {
        match self {
            Self::Int(number) => Some(number as f64),
            Self::Uint(number) => Some(number as f64),
            Self::Double(number) => Some(number),
            _ => None,
        }
    }

    /// The `in` operator: an element of a list, or a key of a map.
    #[inline(always)]
    pub(super) fn is_in(self, container: Self, runtime: &Runtime<'a>) -> Eval<'a, bool> {
        if let Self::Array([]) | Self::List([]) = container {
            Ok(false)
        } else {
            self.search(container, runtime)
        }
    }

    #[inline(never)]
    fn search(self, container: Self, runtime: &Runtime<'a>) -> Eval<'a, bool> {
        if let (Self::String(text), Self::Array(items)) = (self, container) {
            if let Some(is_listed) = runtime.lists(items, text)? {
                return Ok(is_listed);
            }
            runtime.spend(container.weight())?;
            return Ok(items.iter().any(|item| matches!(*item, Value::String(item) if equal(item, text))));
        }
        runtime.spend(container.weight())?;
        match (container.as_list(), container.as_map()) {
            (Some(list), _) => Ok(list.position(self, runtime)?.is_some()),
            (_, Some(map)) => Ok(map.get(self).is_some()),
            _ => Err(no_such_overload()),
        }
    }
}

impl<'a> List<'a> {
    pub(super) fn position(self, wanted: Val<'a>, runtime: &Runtime<'a>) -> Result<Option<usize>, Halt> {
        for (index, item) in self.iter().enumerate() {
            if item.equals(wanted, runtime)? {
                return Ok(Some(index));
            }
        }
        Ok(None)
    }
}

fn equal_lists<'a>(left: List<'a>, right: List<'a>, runtime: &Runtime<'a>) -> Result<bool, Halt> {
    for (left, right) in left.iter().zip(right.iter()) {
        runtime.spend(1)?;
        if !left.equals(right, runtime)? {
            return Ok(false);
        }
    }
    Ok(true)
}

fn equal_maps<'a>(left: Map<'a>, right: Map<'a>, runtime: &Runtime<'a>) -> Result<bool, Halt> {
    let search_cost = right.len() / 8;
    for ((key, value), (facing_key, facing)) in left.iter().zip(right.iter()) {
        // Two versions of one object mostly list their keys in the same order.
        let in_step = key.is_same_key(facing_key);
        runtime.spend(if in_step { 1 } else { 1 + search_cost })?;
        let Some(theirs) = (if in_step { Some(facing) } else { right.get(key) }) else { return Ok(false) };
        if !value.equals(theirs, runtime)? {
            return Ok(false);
        }
    }
    Ok(true)
}

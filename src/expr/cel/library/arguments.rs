//! What a function is called with.

use std::fmt;

use regex::Regex;

use super::{Answer, Opaque, Timestamp};
use crate::expr::cel::error::no_such_overload;
use crate::expr::cel::{List, Map, Val};
use crate::expr::{Eval, Runtime, patterns};
use crate::value::ArenaVec;

/// The values match the signature, so the accessors need not fail. An argument that a shorter
/// overload lacks reads as empty.
pub struct Arguments<'a, 'c> {
    pub values: &'c [Val<'a>],
    pub runtime: &'c Runtime<'a>,
    /// The pattern among them, if it is a constant.
    pub regex: Option<&'a Regex>,
}

impl<'a> Arguments<'a, '_> {
    #[inline]
    pub fn get(&self, position: usize) -> Val<'a> {
        self.values.get(position).copied().unwrap_or(Val::Null)
    }

    pub fn text(&self, position: usize) -> &'a str {
        self.get(position).as_str().unwrap_or_default()
    }

    pub fn bytes(&self, position: usize) -> &'a [u8] {
        if let Val::Bytes(bytes) = self.get(position) { bytes } else { self.text(position).as_bytes() }
    }

    /// An int, or the nanoseconds of a duration.
    pub fn int(&self, position: usize) -> i64 {
        self.int_or(position, 0)
    }

    pub fn int_or(&self, position: usize, default: i64) -> i64 {
        if let Val::Int(number) | Val::Duration(number) = self.get(position) { number } else { default }
    }

    pub fn uint(&self, position: usize) -> u64 {
        if let Val::Uint(number) = self.get(position) { number } else { 0 }
    }

    pub fn double(&self, position: usize) -> f64 {
        self.get(position).as_f64().unwrap_or_default()
    }

    pub fn timestamp(&self, position: usize) -> Timestamp {
        if let Val::Timestamp(time) = self.get(position) { time } else { Timestamp::default() }
    }

    #[inline]
    pub fn list(&self, position: usize) -> List<'a> {
        self.get(position).as_list().unwrap_or(List::Built(&[]))
    }

    pub fn map(&self, position: usize) -> Map<'a> {
        self.get(position).as_map().unwrap_or(Map::Built(&[]))
    }

    /// What `pick` finds in an opaque value.
    pub fn opaque<T>(&self, position: usize, pick: fn(Opaque<'a>) -> Option<T>) -> Eval<'a, T> {
        let Val::Opaque(opaque) = self.get(position) else { return Err(no_such_overload()) };
        pick(*opaque).ok_or_else(no_such_overload)
    }

    pub fn with_regex<T>(&self, position: usize, run: impl FnOnce(&Regex) -> Eval<'a, T>) -> Eval<'a, T> {
        // At worst, matching tries all of the pattern at each position of the text.
        self.runtime.spend(self.text(0).len().saturating_mul(self.text(position).len()) / 256)?;
        match self.regex {
            Some(regex) => run(regex),
            None => run(&*patterns::compile(self.text(position), self.runtime)?),
        }
    }

    /// The result of `compute` on one or two texts, kept if the first is part of a cached object. It pays for the pass
    /// over them only if it computes.
    pub fn derive(&self, function: &'static str, compute: fn(&Self) -> Answer<'a>) -> Answer<'a> {
        let run = || {
            self.runtime.spend(1 + self.get(0).weight() + self.get(1).weight())?;
            compute(self)
        };
        let as_json = || run()?.to_json(self.runtime);
        let kept = self.runtime.kept(self.text(0).into(), (function, self.text(1)), &as_json)?;
        kept.map_or_else(run, |kept| Ok(kept.into()))
    }

    pub fn wrap(&self, opaque: Opaque<'a>) -> Answer<'a> {
        Ok(Val::Opaque(self.runtime.arena().alloc(opaque)))
    }

    pub fn string(&self, text: impl fmt::Display) -> Answer<'a> {
        Ok(Val::String(self.runtime.text(format_args!("{text}"))))
    }

    pub fn collect(&self, items: impl Iterator<Item = Val<'a>>) -> Answer<'a> {
        self.runtime.reserve(items.size_hint().0.saturating_mul(size_of::<Val<'_>>()))?;
        let mut list = ArenaVec::with_capacity_in(items.size_hint().0.max(4), self.runtime.arena());
        for item in items {
            self.runtime.spend(1)?;
            list.push(item);
        }
        Ok(Val::List(list.into_bump_slice()))
    }

    pub fn fail<T>(&self, message: fmt::Arguments<'_>) -> Eval<'a, T> {
        Err(self.runtime.error(message))
    }
}

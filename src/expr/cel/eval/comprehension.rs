//! The macros that loop: `all`, `exists`, `map`, `filter` and their kin.

use super::{Entries, Scope, ShortCircuit, no_such_overload};
use crate::expr::Eval;
use crate::expr::cel::Val;
use crate::expr::cel::library::lists::sort_by_key;
use crate::expr::cel::node::{Collector, Loop, Quantifier};
use crate::value::ArenaVec;

impl Loop {
    /// Calls `round` with each key and the scope that sees it, until one gives true, and tells whether one did.
    #[inline]
    fn until<'a>(
        &'a self,
        scope: &Scope<'a, '_>,
        mut round: impl FnMut(Val<'a>, &Scope<'a, '_>) -> Eval<'a, bool>,
    ) -> Eval<'a, bool> {
        let range = self.range.value(scope)?;
        let runtime = scope.runtime();
        if let (Some(list), false) = (range.as_list(), self.two_variables) {
            for item in list.iter() {
                runtime.spend(self.cost)?;
                if round(item, &scope.with(Ok(item)))? {
                    return Ok(true);
                }
            }
            return Ok(false);
        }
        self.until_in_general(range, scope, &mut round)
    }

    #[inline(never)]
    fn until_in_general<'a>(
        &'a self,
        range: Val<'a>,
        scope: &Scope<'a, '_>,
        round: &mut dyn FnMut(Val<'a>, &Scope<'a, '_>) -> Eval<'a, bool>,
    ) -> Eval<'a, bool> {
        let runtime = scope.runtime();
        let (list, map) = (range.as_list(), range.as_map());
        if list.is_none() && map.is_none() {
            return Err(runtime.error(format_args!("got '{}', expected iterable type", range.kind().name())));
        }
        let elements = list.into_iter().flat_map(|list| (0..).zip(list.iter()));
        let elements =
            elements.map(|(index, item)| (if self.two_variables { Val::Int(index) } else { item }, item));
        for (first, second) in elements.chain(map.into_iter().flat_map(|map| map.iter())) {
            runtime.spend(self.cost)?;
            let outer = scope.with(Ok(first));
            let inner = outer.with(Ok(second));
            if round(first, if self.two_variables { &inner } else { &outer })? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    #[inline(never)]
    pub(super) fn quantify<'a>(&'a self, quantifier: Quantifier, scope: &Scope<'a, '_>) -> Eval<'a, bool> {
        let decisive = match quantifier {
            Quantifier::All => false,
            Quantifier::Exists => true,
            Quantifier::ExistsOne => return self.count(scope).map(|count| count == 1),
        };
        let mut short_circuit = ShortCircuit::settled_by(decisive);
        let settled = self.until(scope, |_, scope| short_circuit.hear(self.body.truth(scope)))?;
        if settled { Ok(decisive) } else { short_circuit.unsettled() }
    }

    #[inline(never)]
    fn count<'a>(&'a self, scope: &Scope<'a, '_>) -> Eval<'a, usize> {
        let mut count = 0;
        self.until(scope, |_, scope| {
            count += usize::from(self.body.truth(scope)?);
            Ok(false)
        })?;
        Ok(count)
    }

    /// Gives `take` each key that passes the filter, with the body's value for it.
    #[inline]
    fn each<'a>(
        &'a self,
        scope: &Scope<'a, '_>,
        take: &mut impl FnMut(Val<'a>, Val<'a>) -> Eval<'a, ()>,
    ) -> Eval<'a, ()> {
        self.until(scope, |key, scope| {
            if self.filter.as_ref().map_or(Ok(true), |filter| filter.truth(scope))? {
                take(key, self.body.value(scope)?)?;
            }
            Ok(false)
        })
        .map(drop)
    }

    #[inline(never)]
    pub(super) fn collect<'a>(&'a self, collector: Collector, scope: &Scope<'a, '_>) -> Eval<'a, Val<'a>> {
        let runtime = scope.runtime();
        match collector {
            Collector::List => {
                let mut list = ArenaVec::new_in(runtime.arena());
                self.each(scope, &mut |_, value| {
                    list.push(value);
                    Ok(())
                })?;
                Ok(Val::List(list.into_bump_slice()))
            }
            // The keys come from a list or a map, so they differ.
            Collector::Map => Ok(Val::Map(self.pairs(scope)?.into_bump_slice())),
            Collector::Sorted => sort_by_key(&self.pairs(scope)?, runtime),
            Collector::MapEntries => {
                let mut merged = Entries::with_capacity(0, runtime);
                self.each(scope, &mut |_, entries| {
                    let mut entries = entries.as_map().ok_or_else(no_such_overload)?.iter();
                    entries.try_for_each(|(key, value)| merged.insert_new(key, value, runtime))
                })?;
                Ok(merged.finish())
            }
        }
    }

    #[inline(never)]
    fn pairs<'a>(&'a self, scope: &Scope<'a, '_>) -> Eval<'a, ArenaVec<'a, (Val<'a>, Val<'a>)>> {
        let mut pairs = ArenaVec::new_in(scope.runtime().arena());
        self.each(scope, &mut |key, value| {
            pairs.push((key, value));
            Ok(())
        })?;
        Ok(pairs)
    }
}

//! Regular expressions that are known only at request time. They mostly come from a policy's list or
//! a ConfigMap and recur in every request, so the small ones are remembered.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, PoisonError, RwLock};

use regex::Regex;

use super::{Eval, Runtime};
use crate::text::go_regex;

/// Compiling takes from tens of microseconds up to milliseconds, so an attempt on a serving thread
/// can afford only a few.
pub const COMPILE_FUEL: usize = 10_000;

const MAX_REMEMBERED: usize = 256;
const SMALL_BYTES: usize = 32 << 10;

static REMEMBERED: LazyLock<RwLock<HashMap<Box<str>, Arc<Regex>>>> = LazyLock::new(RwLock::default);

pub fn compile<'a>(pattern: &str, rt: &Runtime<'a>) -> Eval<'a, Arc<Regex>> {
    rt.spend(2 + pattern.len() / 32)?;
    if let Some(regex) = REMEMBERED.read().unwrap_or_else(PoisonError::into_inner).get(pattern) {
        return Ok(Arc::clone(regex));
    }
    rt.spend(COMPILE_FUEL + 16 * pattern.len())?;
    let Some(regex) = go_regex::compile_within(pattern, SMALL_BYTES).map(Arc::new) else {
        return go_regex::compile(pattern).map(Arc::new).map_err(|error| rt.error(format_args!("{error}")));
    };
    let mut remembered = REMEMBERED.write().unwrap_or_else(PoisonError::into_inner);
    // Only patterns that never recur fill it, and those that do are soon back.
    if remembered.len() >= MAX_REMEMBERED {
        remembered.clear();
    }
    remembered.insert(pattern.into(), Arc::clone(&regex));
    Ok(regex)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::expr::{Budget, NoLookup, Scratch};

    #[test]
    fn only_small_patterns_are_remembered() {
        let scratch = Scratch::default();
        let rt = Runtime::new(&scratch, &NoLookup, Budget::full());
        let is_remembered =
            |pattern| Arc::ptr_eq(&compile(pattern, &rt).unwrap(), &compile(pattern, &rt).unwrap());
        assert!(is_remembered("^registry[.]example/.+$"));
        assert!(!is_remembered(r"^\pL{20}$"));
        assert!(compile("(", &rt).is_err());
    }
}

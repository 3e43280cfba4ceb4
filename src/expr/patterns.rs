//! What compiling regular expressions may cost, at load and at request time. A few bytes can make megabytes.
//!
//! Those known only at request time mostly come from a policy's list or a ConfigMap and recur in every request,
//! so the small ones are remembered.

use std::cell::Cell;
use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use parking_lot::RwLock;
use regex::Regex;

use super::{Eval, Runtime};
use crate::text::go_regex::{self, MAX_COMPILED_BYTES, RegexError};

/// Compiling takes from tens of microseconds up to milliseconds, so an attempt on a serving thread
/// can afford only a few.
const COMPILE_FUEL: usize = 10_000;

const MAX_REMEMBERED: usize = 256;
const SMALL_BYTES: usize = 32 << 10;
const MEDIUM_BYTES: usize = 256 << 10;

/// What the patterns of one policy may compile to at load. Further ones are compiled when they run.
const BYTES_PER_POLICY: usize = 32 << 20;

thread_local! {
    static ALLOWANCE: Cell<usize> = const { Cell::new(0) };
}

static REMEMBERED: LazyLock<RwLock<HashMap<Box<str>, Arc<Regex>>>> = LazyLock::new(RwLock::default);

/// Runs `compile` for one policy, whose literal patterns are then compiled along with it.
pub fn precompiling<T>(compile: impl FnOnce() -> T) -> T {
    let outer = ALLOWANCE.replace(BYTES_PER_POLICY);
    let compiled = compile();
    ALLOWANCE.set(outer);
    compiled
}

/// `None` leaves it to request time.
pub fn precompile(pattern: &str) -> Result<Option<Regex>, RegexError> {
    for bytes in [SMALL_BYTES, MEDIUM_BYTES, MAX_COMPILED_BYTES] {
        let Some(left) = ALLOWANCE.get().checked_sub(bytes) else { break };
        ALLOWANCE.set(left);
        if bytes == MAX_COMPILED_BYTES {
            return go_regex::compile(pattern).map(Some);
        } else if let Some(regex) = go_regex::compile_up_to(pattern, bytes)? {
            return Ok(Some(regex));
        }
    }
    go_regex::parse(pattern).map(|_| None)
}

pub fn compile<'a>(pattern: &str, rt: &Runtime<'a>) -> Eval<'a, Arc<Regex>> {
    rt.spend(2 + pattern.len() / 32)?;
    if let Some(regex) = REMEMBERED.read().get(pattern) {
        return Ok(Arc::clone(regex));
    }
    rt.spend(COMPILE_FUEL + 16 * pattern.len())?;
    let Some(regex) = go_regex::compile_within(pattern, SMALL_BYTES).map(Arc::new) else {
        let refused = |error| rt.error(format_args!("{error}"));
        if let Some(regex) = go_regex::compile_up_to(pattern, MEDIUM_BYTES).map_err(refused)? {
            return Ok(Arc::new(regex));
        }
        rt.spend(COMPILE_FUEL * (MAX_COMPILED_BYTES / SMALL_BYTES))?;
        return go_regex::compile(pattern).map(Arc::new).map_err(refused);
    };
    Ok(remember(pattern, regex))
}

/// For Rego, which pays for its time as a whole.
pub fn compile_unmetered(pattern: &str) -> Result<Arc<Regex>, RegexError> {
    if let Some(regex) = REMEMBERED.read().get(pattern) {
        return Ok(Arc::clone(regex));
    }
    match go_regex::compile_within(pattern, SMALL_BYTES) {
        Some(regex) => Ok(remember(pattern, Arc::new(regex))),
        None => go_regex::compile(pattern).map(Arc::new),
    }
}

fn remember(pattern: &str, regex: Arc<Regex>) -> Arc<Regex> {
    let mut remembered = REMEMBERED.write();
    // Only patterns that never recur fill it, and those that do are soon back.
    if remembered.len() >= MAX_REMEMBERED {
        remembered.clear();
    }
    remembered.insert(pattern.into(), Arc::clone(&regex));
    regex
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::expr::{Budget, Halt, NoLookup, Scratch};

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

    #[test]
    fn a_large_pattern_is_not_compiled_on_a_serving_thread() {
        let scratch = Scratch::default();
        let rt = Runtime::new(&scratch, &NoLookup, Budget::INLINE);
        assert_eq!(compile(r"^\pL{20}$", &rt).err(), Some(Halt::Fuel.into()));
    }

    #[test]
    fn a_policy_compiles_only_so_many_patterns_and_checks_the_rest() {
        precompiling(|| {
            let compiled = (0..2000).take_while(|_| precompile("a").unwrap().is_some()).count();
            assert_eq!(compiled, BYTES_PER_POLICY / SMALL_BYTES);
            assert!(precompile("(").is_err());
        });
    }
}

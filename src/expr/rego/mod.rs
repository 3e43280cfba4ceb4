//! Rego, as Gatekeeper's templates use it. The `regorus` crate runs it, and no other module names that crate.
//!
//! Where regorus and OPA differ, [`rewrite`] and [`builtins`] give the program OPA's meaning.

mod amend;
mod builtins;
mod calls;
mod data;
mod function;
mod meter;
mod networks;
mod numbers;
mod patterns;
mod rewrite;
mod source;
mod sprintf;
mod strings;
#[cfg(test)]
mod tests;
mod time;

use std::num::NonZeroU32;
use std::time::{Duration, Instant};

use regorus::utils::limits::ExecutionTimerConfig;
use regorus::{Engine, LimitError, Value as Term};

use self::calls::Calls;
pub use self::data::{Data, Inventory};
pub use self::source::CompileError;
use self::source::reason;
use super::{Eval, Fault, Halt, Runtime};
use crate::value::ArenaVec;

const VIOLATION: &str = "data.template.violation";
/// Giving an engine data makes it analyse its modules again, so the inventory comes in through a function.
const INVENTORY: &str = "package inventory
cluster := usher.inventory(\"cluster\")
namespace := usher.inventory(\"namespace\")";
/// regorus counts no steps, so its time is turned into fuel.
const NANOS_PER_FUEL: u64 = 40;
const STEPS_PER_LOOK_AT_THE_CLOCK: NonZeroU32 = NonZeroU32::new(64).unwrap();
/// What an evaluation may build without asking the budget. One that needs more starts again with four times that.
const FIRST_ALLOWANCE: usize = 256 << 10;

pub struct Program {
    /// Analysed, and never run. Each evaluation takes a copy, which shares the modules.
    engine: Engine,
    reads_inventory: bool,
}

impl Program {
    /// `entry` defines `violation`, and the packages of `libraries` lie under `lib`.
    pub fn compile(entry: &str, libraries: &[String], is_v1: bool) -> Result<Self, CompileError> {
        with_stack(|| {
            let texts = [entry].into_iter().chain(libraries.iter().map(String::as_str));
            let parse = |(index, text)| source::parse(index, text, is_v1);
            let modules = texts.enumerate().map(parse).collect::<Result<Vec<_>, _>>()?;
            let (mut engine, mut calls) = (source::engine(is_v1), Calls::new(&modules)?);
            for (index, module) in modules.iter().enumerate() {
                let text = rewrite::module(index, module, &mut calls)?;
                engine.add_policy(index.to_string(), text).map_err(CompileError::of)?;
            }
            if calls.reads_inventory {
                engine.add_policy("inventory".into(), INVENTORY.into()).map_err(CompileError::of)?;
                calls.provide("usher.inventory");
            }
            for (name, (arity, function)) in calls.provided {
                engine.add_extension(name, arity, function).map_err(CompileError::of)?;
            }
            engine.compile_with_entrypoint(&VIOLATION.into()).map_err(CompileError::of)?;
            Ok(Self { engine, reads_inventory: calls.reads_inventory })
        })
    }

    /// The `msg` of each element of `violation`.
    pub fn violations<'a>(
        &self,
        review: &Data,
        parameters: &Data,
        rt: &Runtime<'a>,
    ) -> Eval<'a, ArenaVec<'a, &'a str>> {
        let inventory = self.reads_inventory.then(|| rt.inventory()).transpose()?.unwrap_or_default();
        let input = data::object([("parameters", parameters.0.clone()), ("review", review.0.clone())]);
        let mut allowance = FIRST_ALLOWANCE;
        let found = loop {
            match self.run(&input, &inventory, allowance, rt)? {
                Some(found) => break found,
                None => allowance *= 4,
            }
            rt.reserve(allowance)?;
        };
        let mut messages = ArenaVec::new_in(rt.arena());
        let violations = match &found {
            Term::Undefined => return Ok(messages),
            Term::Set(violations) => violations.iter().collect::<Vec<_>>(),
            Term::Object(violations) => violations.iter().map(|(violation, _)| violation).collect(),
            _ => return Err(Fault::Error("`violation` is not a set")),
        };
        for violation in violations {
            let message =
                violation["msg"].as_string().map_err(|_| Fault::Error("a violation has no text in `msg`"))?;
            rt.reserve(message.len())?;
            messages.push(rt.arena().alloc_str(message));
        }
        Ok(messages)
    }

    /// `None` if it takes more memory than `allowance`.
    fn run<'a>(
        &self,
        input: &Term,
        inventory: &Inventory,
        allowance: usize,
        rt: &Runtime<'a>,
    ) -> Eval<'a, Option<Term>> {
        let (started, (fuel, deadline)) = (Instant::now(), rt.remaining());
        // After the deadline, the rules that follow a runaway still have the little fuel that they were granted.
        let time_left = deadline.and_then(|deadline| deadline.checked_duration_since(started));
        let limit =
            Duration::from_nanos(fuel.saturating_mul(NANOS_PER_FUEL)).min(time_left.unwrap_or(Duration::MAX));
        let mut engine = self.engine.clone();
        engine.set_execution_timer_config(ExecutionTimerConfig {
            limit,
            check_interval: STEPS_PER_LOOK_AT_THE_CLOCK,
        });
        engine.set_input(input.clone());
        let found = meter::within(allowance, inventory, || with_stack(|| engine.eval_rule(VIOLATION.into())));
        rt.spend(started.elapsed().as_nanos() as usize / NANOS_PER_FUEL as usize)?;
        found.transpose().map_err(|error| match error.downcast_ref() {
            Some(LimitError::TimeLimitExceeded { .. }) if time_left == Some(limit) => Halt::Deadline.into(),
            Some(LimitError::TimeLimitExceeded { .. }) => Halt::Fuel.into(),
            _ => rt.error(format_args!("the Rego failed: {}", reason(&error))),
        })
    }
}

/// regorus limits how deep it recurses, but its frames are large.
fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(if cfg!(debug_assertions) { 4 << 20 } else { 1 << 20 }, 8 << 20, work)
}

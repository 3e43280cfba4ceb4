//! The memory, the budget and the lookups of one attempt at one request.

mod budget;
mod derived;
mod lookups;
mod scratch;
mod tenants;

use std::any::Any;
use std::cell::Cell;
use std::fmt::{self, Write};
use std::time::Duration;

use bumpalo::Bump;

use self::budget::CHECK_EVERY;
pub use self::budget::{Budget, Tenants};
use self::derived::Lasting;
pub use self::scratch::Scratch;
use self::tenants::Share;
use super::cel::SharedValues;
use super::trail::{Note, Trail};
use super::{Fault, Lookup};
use crate::value::{ArenaString, Object, Value};

/// Takes the place of a reason that could quote a Secret's data.
const CONCEALED: &str = "the reason is not shown, since it could quote a Secret (`usher explain` shows it)";

/// How an image without a registry is completed.
#[derive(Clone, Copy, Debug)]
pub struct Registry<'a> {
    pub default: &'a str,
    /// Whether `default` is written into the image's reference.
    pub mutate: bool,
}

impl Default for Registry<'_> {
    fn default() -> Self {
        Self { default: "docker.io", mutate: true }
    }
}

pub struct Runtime<'a> {
    scratch: &'a Scratch,
    lookup: &'a dyn Lookup,
    /// While a namespaced policy runs, this is the tenants' share.
    budget: Cell<Budget>,
    /// `None` until the first namespaced policy runs.
    tenants_share: Cell<Option<Share>>,
    /// The memory that tenants have used, or while one is served, the memory that all else has used.
    used_by_other_side: Cell<usize>,
    serves_tenant: Cell<bool>,
    tenants_call_services: Cell<bool>,
    /// A Secret is within the rule's reach, so no value may be quoted.
    conceals: Cell<bool>,
    forgives_absence: Cell<bool>,
    /// The size up to which the arena may grow without a closer look.
    memory: Cell<usize>,
    /// Memory in use outside the arena.
    held: Cell<usize>,
    /// What has been added to the budget's memory for the rules that follow a runaway.
    spare: Cell<usize>,
    /// Fuel to spend before the next check, and fuel held back until after it.
    tank: Cell<u64>,
    /// How much longer the current policy may wait for lookups, if that is less than the whole evaluation may.
    patience: Cell<Option<Duration>>,
    reserve: Cell<u64>,
    registry: Cell<Registry<'a>>,
    context_limit: Cell<Option<usize>>,
    /// The namespace of the namespaced policy that is running.
    policy_namespace: Cell<Option<&'a str>>,
    /// The `$names` of the assertion that is running.
    bindings: Cell<Object<'a>>,
    /// The texts for the holes of the expression that is running.
    holes: Cell<&'a [&'a str]>,
    trail: Cell<Option<&'a Trail>>,
    lasting: Cell<Option<&'a Lasting<'a>>>,
    pub(super) shared: SharedValues<'a>,
}

impl<'a> Runtime<'a> {
    pub fn new(scratch: &'a Scratch, lookup: &'a dyn Lookup, budget: Budget) -> Self {
        let tank = budget.fuel.min(CHECK_EVERY);
        let (tank, reserve) = (Cell::new(tank), Cell::new(budget.fuel - tank));
        Self {
            scratch,
            lookup,
            budget: Cell::new(budget),
            tenants_share: Cell::default(),
            used_by_other_side: Cell::default(),
            serves_tenant: Cell::default(),
            tenants_call_services: Cell::default(),
            conceals: Cell::default(),
            forgives_absence: Cell::default(),
            memory: Cell::new(if budget.is_shared { 0 } else { budget.memory }),
            held: Cell::new(0),
            spare: Cell::new(0),
            tank,
            patience: Cell::new(None),
            reserve,
            registry: Cell::default(),
            context_limit: Cell::default(),
            policy_namespace: Cell::default(),
            bindings: Cell::new(Object::EMPTY),
            holes: Cell::default(),
            trail: Cell::default(),
            lasting: Cell::default(),
            shared: SharedValues::default(),
        }
    }

    #[inline]
    pub fn arena(&self) -> &'a Bump {
        &self.scratch.arena
    }

    /// Whether messages must leave values out. They stay in a trail, which only its own user sees.
    #[inline]
    pub fn conceals(&self) -> bool {
        self.conceals.get() && self.trail.get().is_none()
    }

    /// A lookup that yields a Secret switches this on by itself.
    #[inline]
    pub fn set_conceals(&self, conceals: bool) {
        self.conceals.set(conceals);
    }

    /// The text of `fault`, as it may stand in a result. What [`Context`](super::Context) put before a concealed
    /// reason is the policy's own text, so it stays.
    pub fn describe(&self, fault: Fault<'a>) -> &'a str {
        match fault {
            Fault::Halt(halt) => self.text(format_args!("{halt}")),
            Fault::Error(text) | Fault::Lookup(text) if !self.conceals() || text.ends_with(CONCEALED) => text,
            _ if self.conceals() => CONCEALED,
            _ => self.text(format_args!("{fault}")),
        }
    }

    /// Whether a JMESPath function of something absent is absent too, where it would otherwise be an error.
    #[inline]
    pub fn forgives_absence(&self) -> bool {
        self.forgives_absence.get()
    }

    /// Runs `evaluate` with [`Self::forgives_absence`] set to `forgives`.
    #[inline]
    pub fn forgiving_absence<T>(&self, forgives: bool, evaluate: impl FnOnce() -> T) -> T {
        let outer = self.forgives_absence.replace(forgives);
        let result = evaluate();
        self.forgives_absence.set(outer);
        result
    }

    pub fn text(&self, arguments: fmt::Arguments<'_>) -> &'a str {
        arguments.as_str().unwrap_or_else(|| {
            let mut text = ArenaString::with_capacity_in(128, self.arena());
            // Only a broken `Display` fails, and what it wrote so far is still the best text there is.
            let _ = text.write_fmt(arguments);
            text.into_bump_str()
        })
    }

    /// Costs a third of what [`Self::text`] does.
    pub fn concat(&self, parts: &[&str]) -> &'a str {
        let mut text = ArenaString::with_capacity_in(parts.iter().map(|part| part.len()).sum(), self.arena());
        parts.iter().for_each(|part| text.push_str(part));
        text.into_bump_str()
    }

    #[cold]
    pub fn error(&self, arguments: fmt::Arguments<'_>) -> Fault<'a> {
        Fault::Error(self.text(arguments))
    }

    /// Makes an owned thing last as long as the arena. This allocates on the heap.
    #[expect(clippy::expect_used, reason = "the box was made from a `T` one line above")]
    pub fn keep<T: Any + Send>(&self, owned: T) -> &'a T {
        let kept = self.scratch.kept.push_get(Box::new(owned));
        kept.downcast_ref().expect("the type that was just stored")
    }

    /// From now on notes are kept.
    pub fn start_trail(&self) {
        self.trail.set(Some(self.keep(Trail::default())));
    }

    pub fn end_trail(&self) -> Vec<Note> {
        self.trail.take().map(|trail| trail.0.take()).unwrap_or_default()
    }

    /// Makes the note only if a trail is kept.
    #[inline]
    pub fn note(&self, note: impl FnOnce() -> Note) {
        if let Some(trail) = self.trail.get() {
            trail.push(note);
        }
    }

    /// Whether notes are kept. No step may then be skipped, even if its result is known.
    #[inline]
    pub fn keeps_trail(&self) -> bool {
        self.trail.get().is_some()
    }

    /// For a second look at something, whose notes would muddle those of the first.
    pub fn unnoted<T>(&self, look: impl FnOnce() -> T) -> T {
        let trail = self.trail.take();
        let seen = look();
        self.trail.set(trail);
        seen
    }

    pub fn registry(&self) -> Registry<'a> {
        self.registry.get()
    }

    pub fn set_registry(&self, registry: Registry<'a>) {
        self.registry.set(registry);
    }

    pub(super) fn bind(&self, bindings: Object<'a>) {
        self.bindings.set(bindings);
    }

    pub(super) fn binding(&self, name: &str) -> Option<Value<'a>> {
        self.bindings.get().get(name)
    }

    pub(super) fn with_holes<T>(&self, texts: &'a [&'a str], search: impl FnOnce() -> T) -> T {
        let outer = self.holes.replace(texts);
        let found = search();
        self.holes.set(outer);
        found
    }

    pub(super) fn hole(&self, number: usize) -> &'a str {
        self.holes.get().get(number).copied().unwrap_or_default()
    }

    /// The most bytes of JSON that one context entry may hold.
    pub fn context_limit(&self) -> Option<usize> {
        self.context_limit.get()
    }

    pub fn set_context_limit(&self, bytes: Option<usize>) {
        self.context_limit.set(bytes);
    }
}

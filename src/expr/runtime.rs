//! The memory, the budget and the lookups of one attempt at one request.

mod derived;
mod tenants;

use std::any::Any;
use std::cell::Cell;
use std::fmt::{self, Write};
use std::sync::Arc;
use std::time::{Duration, Instant};

use bumpalo::Bump;
use elsa::FrozenVec;

use self::derived::Lasting;
use self::tenants::Share;
pub use self::tenants::Tenants;
use super::cel::SharedValues;
use super::rego::Inventory;
use super::trail::{Note, Trail};
use super::{Claim, Eval, Fault, Halt, Lookup, LookupError, Query, Wait};
use crate::value::{ArenaString, Document, Object, Value};

/// Fuel between two looks at the clock and the arena's size.
const CHECK_EVERY: u64 = 4096;

/// Bytes of a large allocation that cost one unit of fuel.
const BYTES_PER_FUEL: usize = 64;

/// An arena that grew past this is dropped after use, so that one huge request does not pin its memory.
const RETAINED_BYTES: usize = 1 << 20;

/// What the rules that follow a runaway may use between them, beyond the budget.
const SPARE_BYTES: usize = 32 << 20;

/// Takes the place of a reason that could quote a Secret's data.
const CONCEALED: &str = "the reason is not shown, since it could quote a Secret (`usher explain` shows it)";

/// What one attempt may use. A unit of fuel is about one step of a loop, some tens of nanoseconds.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    pub fuel: u64,
    pub memory: usize,
    /// Until when lookups may wait. Without one they may not wait at all.
    pub deadline: Option<Instant>,
    /// Whether its memory is a [`Claim`] on that of the process, which lasts until the [`Scratch`] is dropped.
    pub is_shared: bool,
    pub tenants: Tenants,
}

impl Budget {
    /// Small enough to spend on a thread that serves other requests.
    pub const INLINE: Self =
        Self { fuel: 50_000, memory: 8 << 20, deadline: None, is_shared: false, tenants: Tenants::Deferred };

    /// All that a request may ever use.
    pub fn until(deadline: Instant) -> Self {
        Self {
            fuel: 100_000_000,
            memory: 384 << 20,
            deadline: Some(deadline),
            is_shared: false,
            tenants: Tenants::Served,
        }
    }

    /// The full budget, with the longest time that the API server gives a webhook.
    pub fn full() -> Self {
        Self::until(Instant::now() + Duration::from_secs(30))
    }

    /// For a server, where many evaluations run at once.
    #[must_use]
    pub fn shared(self) -> Self {
        Self { is_shared: true, ..self }
    }

    /// Waits until `claim` covers `bytes`, if this budget is shared and has room for them.
    pub fn cover(&self, bytes: usize, claim: &Claim) -> Result<(), Halt> {
        if bytes > self.memory {
            return Err(Halt::Memory);
        }
        self.deadline.filter(|_| self.is_shared).map_or(Ok(()), |deadline| claim.grow(bytes, deadline))
    }
}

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

/// Memory that lasts for one attempt and is reused by the next.
pub struct Scratch {
    arena: Bump,
    /// The arena runs no destructors, so whatever has one lives here.
    kept: FrozenVec<Box<dyn Any + Send>>,
    documents: FrozenVec<Arc<Document>>,
    /// These come last, so that they outlive the memory that they stand for.
    claim: Claim,
    tenants_claim: Claim,
}

impl Default for Scratch {
    fn default() -> Self {
        Self {
            arena: Bump::new(),
            kept: FrozenVec::new(),
            documents: FrozenVec::new(),
            claim: Claim::default(),
            tenants_claim: Claim::for_tenants(),
        }
    }
}

impl Scratch {
    pub fn arena(&self) -> &Bump {
        &self.arena
    }

    pub fn claim(&self) -> &Claim {
        &self.claim
    }

    pub fn reset(&mut self) {
        self.kept.as_mut().clear();
        self.documents.as_mut().clear();
        if self.arena.allocated_bytes() > RETAINED_BYTES {
            self.arena = Bump::new();
        }
        self.arena.reset();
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

    #[inline]
    pub fn spend(&self, fuel: usize) -> Result<(), Halt> {
        let Some(left) = self.tank.get().checked_sub(fuel as u64) else { return self.refuel(fuel as u64) };
        self.tank.set(left);
        Ok(())
    }

    #[cold]
    fn refuel(&self, fuel: u64) -> Result<(), Halt> {
        let left = (self.tank.take() + self.reserve.take()).checked_sub(fuel).ok_or(Halt::Fuel)?;
        self.tank.set(left.min(CHECK_EVERY));
        self.reserve.set(left - self.tank.get());
        if self.budget.get().deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            return Err(Halt::Deadline);
        }
        self.check_memory(0)
    }

    /// Passes `halt` on if a larger attempt can follow. On the last one, it grants the rules that remain an
    /// inline budget, so that a runaway rule fails alone.
    #[cold]
    pub fn carry_on_after(&self, halt: Halt) -> Result<(), Halt> {
        if self.serves_tenant.get() {
            return self.carry_on_as_tenant();
        }
        let budget = self.budget.get();
        budget.deadline.filter(|_| halt != Halt::Tenant).ok_or(halt)?;
        let used = self.used().saturating_sub(self.used_by_other_side.get());
        let wanted = (used + Budget::INLINE.memory).saturating_sub(budget.memory);
        self.spare.set(wanted.min(SPARE_BYTES));
        self.tank.set(if self.check_memory(0).is_ok() { Budget::INLINE.fuel } else { 0 });
        Ok(())
    }

    /// As [`Self::carry_on_after`], for a fault of any kind.
    pub fn carry_on_after_fault(&self, fault: Fault<'_>) -> Result<(), Halt> {
        if let Fault::Halt(halt) = fault { self.carry_on_after(halt) } else { Ok(()) }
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

    /// The fuel that is left, and the deadline, for work that cannot count its steps.
    pub(super) fn remaining(&self) -> (u64, Option<Instant>) {
        (self.tank.get() + self.reserve.get(), self.budget.get().deadline)
    }

    pub(super) fn inventory(&self) -> Eval<'a, Inventory> {
        let wait = self.budget.get().deadline.map(Wait::until);
        self.lookup.inventory(wait).map_err(|error| self.lookup_fault(error))
    }

    /// Call before anything that blocks the thread.
    pub fn may_wait(&self) -> Result<(), Halt> {
        let deadline = self.budget.get().deadline.ok_or(Halt::Miss)?;
        if Instant::now() < deadline { Ok(()) } else { Err(Halt::Deadline) }
    }

    /// Counts memory outside the arena that lasts as long as this attempt.
    pub fn hold(&self, bytes: usize) -> Result<(), Halt> {
        self.held.set(self.held.get().saturating_add(bytes));
        self.memory.set(self.memory.get().saturating_sub(bytes));
        self.make_room(0)
    }

    /// Call before an allocation whose size the input decides.
    #[inline]
    pub fn reserve(&self, bytes: usize) -> Result<(), Halt> {
        self.check_memory(bytes)?;
        self.spend(bytes / BYTES_PER_FUEL)
    }

    fn check_memory(&self, more: usize) -> Result<(), Halt> {
        let fits = self.arena().allocated_bytes().saturating_add(more) <= self.memory.get();
        if fits { Ok(()) } else { self.make_room(more) }
    }

    #[cold]
    fn make_room(&self, more: usize) -> Result<(), Halt> {
        let budget = self.budget.get();
        let bytes = self.used().saturating_sub(self.used_by_other_side.get()).saturating_add(more);
        if self.serves_tenant.get() {
            self.scratch.tenants_claim.assign_to(self.policy_namespace.get().unwrap_or_default());
            return budget.cover(bytes, &self.scratch.tenants_claim);
        }
        let budget = Budget { memory: budget.memory.saturating_add(self.spare.get()), ..budget };
        budget.cover(bytes, &self.scratch.claim)
    }

    /// The arena's last chunk is as large as all before it, and costs nothing until it is written.
    fn used(&self) -> usize {
        let arena = self.arena();
        arena.allocated_bytes().saturating_sub(arena.chunk_capacity()).saturating_add(self.held.get())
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

    /// Keeps later lookups inside a namespace, or with `None` frees them.
    #[inline]
    pub fn confine(&self, policy_namespace: Option<&'a str>) {
        self.policy_namespace.set(policy_namespace);
    }

    /// Lets later lookups wait no longer than this in all, or with `None` until the deadline.
    #[inline]
    pub fn limit_waiting(&self, patience: Option<Duration>) {
        self.patience.set(patience);
    }

    /// Runs lookups of what belongs to no namespace and is no secret, such as a resource's schema.
    pub fn unconfined<T>(&self, look_up: impl FnOnce() -> T) -> T {
        let policy_namespace = self.policy_namespace.take();
        let found = look_up();
        self.policy_namespace.set(policy_namespace);
        found
    }

    /// The namespace that lookups are confined to.
    pub fn policy_namespace(&self) -> Option<&'a str> {
        self.policy_namespace.get()
    }

    /// The answer to `query`. A thing that does not exist is an error.
    pub fn fetch(&self, query: &Query<'_>) -> Eval<'a> {
        self.ask(query).map_err(|error| self.lookup_fault(error))
    }

    /// The answer to `query`, or `None` if there is no such thing.
    pub fn fetch_if_exists(&self, query: &Query<'_>) -> Eval<'a, Option<Value<'a>>> {
        match self.ask(query) {
            Ok(value) => Ok(Some(value)),
            Err(LookupError::NotFound(_)) => Ok(None),
            Err(error) => Err(self.lookup_fault(error)),
        }
    }

    fn wait_for(&self, query: &Query<'_>) -> Result<Arc<Document>, LookupError> {
        let reserve = |bytes| self.check_memory(bytes);
        let Some(deadline) = self.budget.get().deadline else { return self.lookup.fetch(query, None) };
        let own = self.patience.get().map(|left| Instant::now() + left).filter(|own| *own < deadline);
        let answer =
            self.lookup.fetch(query, Some(Wait { deadline: own.unwrap_or(deadline), reserve: &reserve }));
        let Some(own) = own else { return answer };
        self.patience.set(Some(own.saturating_duration_since(Instant::now())));
        match answer {
            // The other policies still have their time.
            Err(LookupError::Halt(Halt::Deadline)) => Err(LookupError::Failed(format!(
                "no answer about {} within the policy's timeout",
                query.subject()
            ))),
            other => other,
        }
    }

    fn ask(&self, query: &Query<'_>) -> Result<Value<'a>, LookupError> {
        self.spend(64)?;
        if let Some(policy_namespace) = self.policy_namespace.get().filter(|own| !query.stays_within(own)) {
            let subject = query.subject();
            return Err(LookupError::Failed(format!(
                "a policy in namespace {policy_namespace} may not read {subject}"
            )));
        }
        if self.policy_namespace.get().is_some()
            && query.calls_a_service()
            && !self.tenants_call_services.get()
        {
            let why =
                "a namespaced policy may call a service only if usher runs with --allow-namespaced-http";
            return Err(LookupError::Failed(why.into()));
        }
        let document = self.wait_for(query)?;
        if query.is_a_call() {
            self.hold(document.size())?;
        }
        let is_secret = match query {
            Query::Global { name, .. } => self.lookup.holds_secrets(name),
            _ => query.is_a_call() && has_secret(document.value()),
        };
        self.conceals.set(self.conceals.get() || is_secret);
        let is_cached = Arc::strong_count(&document) > 1;
        let document = self.scratch.documents.push_get(document);
        if is_cached {
            self.derive_from(document);
        }
        Ok(document.value())
    }

    fn lookup_fault(&self, error: LookupError) -> Fault<'a> {
        match error {
            LookupError::Halt(Halt::Miss) if self.serves_tenant.get() => Halt::Tenant.into(),
            LookupError::Halt(halt) => halt.into(),
            LookupError::Offline(message) => Fault::Offline(self.arena().alloc_str(&message)),
            other => Fault::Lookup(self.text(format_args!("{other}"))),
        }
    }
}

/// Whether the answer to a call is a Secret or a token, or a list that holds one.
fn has_secret(answer: Value<'_>) -> bool {
    let is_secret =
        |object: &Value<'_>| matches!(object.field("kind").text(), "Secret" | "SecretList" | "TokenRequest");
    is_secret(&answer) || answer.items().iter().chain(answer.field("items").items().first()).any(is_secret)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::expr::NoLookup;

    #[test]
    fn each_limit_halts() {
        let scratch = Scratch::default();
        let runtime = |budget| Runtime::new(&scratch, &NoLookup, budget);
        let inline = runtime(Budget::INLINE);
        assert_eq!((0..).take_while(|_| inline.spend(1).is_ok()).count() as u64, Budget::INLINE.fuel);
        assert_eq!(inline.spend(1), Err(Halt::Fuel));
        assert_eq!(runtime(Budget::full()).reserve(usize::MAX), Err(Halt::Memory));
        assert_eq!(runtime(Budget::until(Instant::now())).spend(10_000), Err(Halt::Deadline));
    }

    #[test]
    fn runaways_in_a_row_get_no_more_than_the_spare_memory() {
        let scratch = Scratch::default();
        let rt = Runtime::new(&scratch, &NoLookup, Budget { memory: 1 << 20, ..Budget::full() });
        for _ in 0..100 {
            while rt.spend(1).and_then(|()| rt.reserve(1 << 20)).is_ok() {
                rt.arena().alloc_slice_fill_copy(1 << 20, 0_u8);
            }
            rt.carry_on_after(Halt::Memory).unwrap();
        }
        assert!((SPARE_BYTES / 2..SPARE_BYTES + (4 << 20)).contains(&rt.used()), "{}", rt.used());
    }

    #[test]
    fn the_answers_to_calls_count_as_memory() {
        struct Verbose;
        impl Lookup for Verbose {
            fn fetch(&self, _: &Query<'_>, _: Option<Wait<'_>>) -> Result<Arc<Document>, LookupError> {
                Ok(Document::copy_of("x".repeat(1 << 20).as_str().into()).into())
            }
        }
        let scratch = Scratch::default();
        let rt = Runtime::new(&scratch, &Verbose, Budget::INLINE);
        let call = Query::Api { method: "GET", path: "/api/v1/pods", body: Value::Null };
        assert_eq!((0..20).find_map(|_| rt.fetch(&call).err()), Some(Halt::Memory.into()));
    }
}

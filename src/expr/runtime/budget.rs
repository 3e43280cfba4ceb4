//! The fuel, the memory and the time that one attempt may use, and how they are counted.

use std::time::{Duration, Instant};

use super::Runtime;
use crate::expr::{Claim, Fault, Halt};

/// Fuel between two looks at the clock and the arena's size.
pub(super) const CHECK_EVERY: u64 = 4096;

/// Bytes of a large allocation that cost one unit of fuel.
const BYTES_PER_FUEL: usize = 64;

/// What the rules that follow a runaway may use between them, beyond the budget.
const SPARE_BYTES: usize = 32 << 20;

/// What one attempt may use. A unit of fuel is about one step of a loop, some tens of nanoseconds.
#[derive(Clone, Copy, Debug)]
pub struct Budget {
    pub fuel: u64,
    pub memory: usize,
    /// Until when lookups may wait. Without one they may not wait at all.
    pub deadline: Option<Instant>,
    /// Whether its memory is a [`Claim`] on that of the process, which lasts until the `Scratch` is dropped.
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

/// What becomes of a namespaced policy that needs more than [`Budget::INLINE`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tenants {
    /// It may wait, and gets a share of the budget.
    Served,
    /// The attempt ends with [`Halt::Tenant`], to be repeated on the threads that are set aside for tenants.
    Deferred,
    /// It is deferred until then, and refused once there is no time left to repeat the cluster-wide rules.
    DeferredUntil(Instant),
    /// Its rule is an error, and the cluster-wide rules go on.
    Refused,
}

impl Runtime<'_> {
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

    /// The fuel that is left, and the deadline, for work that cannot count its steps.
    pub(in crate::expr) fn remaining(&self) -> (u64, Option<Instant>) {
        (self.tank.get() + self.reserve.get(), self.budget.get().deadline)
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

    pub(super) fn check_memory(&self, more: usize) -> Result<(), Halt> {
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
    pub(super) fn used(&self) -> usize {
        let arena = self.arena();
        arena.allocated_bytes().saturating_sub(arena.chunk_capacity()).saturating_add(self.held.get())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::expr::{NoLookup, Scratch};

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
}

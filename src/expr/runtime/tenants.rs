//! The share of an attempt that namespaced policies and tenants' exceptions get. Their authors must not be able to
//! spend what cluster-wide rules or other namespaces need.

use std::time::Instant;

use super::Runtime;
use super::budget::{Budget, CHECK_EVERY, Tenants};
use crate::expr::Halt;

/// What the namespaced policies of one request may use between them.
const FUEL: u64 = 20_000_000;
const BYTES: usize = 32 << 20;

/// After this many rules have run out of fuel or time, the others get no fresh fuel. Otherwise enough rules could
/// keep the review busy past its deadline, and the verdicts of the cluster-wide rules would be lost with it.
const REFILLS: u8 = 16;

/// What is left of the tenants' share.
#[derive(Clone, Copy)]
pub(super) struct Share {
    budget: Budget,
    tank: u64,
    reserve: u64,
    refills: u8,
}

impl Share {
    fn of(whole: Budget) -> Self {
        let budget = match (whole.tenants, whole.deadline) {
            (Tenants::Served, Some(end)) => Budget {
                fuel: FUEL.min(whole.fuel),
                memory: BYTES.min(whole.memory),
                // The last quarter is for the answer, and for cluster-wide rules that run again.
                deadline: Some(end - end.saturating_duration_since(Instant::now()) / 4),
                ..whole
            },
            (Tenants::DeferredUntil(last), _) if Instant::now() < last => Budget::INLINE,
            (Tenants::Deferred, _) => Budget::INLINE,
            _ => Budget { tenants: Tenants::Refused, ..Budget::INLINE },
        };
        let tank = budget.fuel.min(CHECK_EVERY);
        Self { budget, tank, reserve: budget.fuel - tank, refills: REFILLS }
    }
}

impl Runtime<'_> {
    /// Runs a tenant's policy or exception on the tenants' share.
    pub fn as_tenant<T>(&self, run: impl FnOnce() -> T) -> T {
        if self.serves_tenant.replace(true) {
            return run();
        }
        let share = self.tenants_share.get().unwrap_or_else(|| Share::of(self.budget.get()));
        self.tenants_share.set(Some(share));
        let whole = self.budget.replace(share.budget);
        let (tank, reserve) = (self.tank.replace(share.tank), self.reserve.replace(share.reserve));
        let (memory, held) = (self.memory.get(), self.held.get());
        self.change_sides();
        let room = self.used_by_other_side.get() + share.budget.memory;
        self.memory.set(memory.min(room.saturating_sub(held)));

        let result = run();

        self.change_sides();
        self.memory.set(memory.saturating_sub(self.held.get() - held));
        let (tank, reserve) = (self.tank.replace(tank), self.reserve.replace(reserve));
        self.tenants_share.set(self.tenants_share.get().map(|share| Share { tank, reserve, ..share }));
        self.budget.set(whole);
        self.serves_tenant.set(false);
        result
    }

    /// Tenants and cluster-wide rules use one arena, and each side answers for what it added.
    fn change_sides(&self) {
        self.used_by_other_side.set(self.used().saturating_sub(self.used_by_other_side.get()));
    }

    /// [`Self::carry_on_after`] while a tenant is served.
    pub(super) fn carry_on_as_tenant(&self) -> Result<(), Halt> {
        match (self.budget.get().tenants, self.tenants_share.get()) {
            (Tenants::Deferred, _) => return Err(Halt::Tenant),
            (Tenants::Served, Some(share)) if share.refills > 0 && self.check_memory(0).is_ok() => {
                self.tenants_share.set(Some(Share { refills: share.refills - 1, ..share }));
                self.tank.set(Budget::INLINE.fuel);
            }
            (Tenants::Served, _) => {
                self.tank.set(0);
                self.reserve.set(0);
            }
            _ => {}
        }
        Ok(())
    }

    pub fn let_tenants_call_services(&self, allowed: bool) {
        self.tenants_call_services.set(allowed);
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::expr::{NoLookup, Scratch};

    const MIB: usize = 1 << 20;

    /// Spends until it is halted, as a runaway rule does, and returns how much that was.
    fn run_away(rt: &Runtime<'_>) -> Result<u64, Halt> {
        let spent = (0..).take_while(|_| rt.spend(1000).is_ok()).count() as u64 * 1000;
        rt.carry_on_after(Halt::Fuel).map(|()| spent)
    }

    #[test]
    fn any_number_of_runaways_spend_one_share_and_nothing_of_the_rest() {
        let scratch = Scratch::default();
        let rt = Runtime::new(&scratch, &NoLookup, Budget::full());
        let spent: u64 = (0..1000).map(|_| rt.as_tenant(|| run_away(&rt)).unwrap()).sum();
        assert_eq!(spent, FUEL + u64::from(REFILLS) * Budget::INLINE.fuel);
        assert_eq!(run_away(&rt), Ok(Budget::full().fuel));
    }

    #[test]
    fn all_policies_of_a_request_share_the_memory() {
        let scratch = Scratch::default();
        let rt = Runtime::new(&scratch, &NoLookup, Budget { memory: 64 * MIB, ..Budget::full() });
        rt.hold(40 * MIB).unwrap();
        let fitting = (0..10).take_while(|_| rt.as_tenant(|| rt.hold(10 * MIB)).is_ok()).count();
        assert_eq!(fitting, 3);
        assert_eq!([rt.hold(20 * MIB), rt.hold(10 * MIB)], [Ok(()), Err(Halt::Memory)]);
    }

    #[test]
    fn a_tenant_is_deferred_only_while_there_is_time_to_start_again() {
        let scratch = Scratch::default();
        let runaway = |tenants| {
            let rt = Runtime::new(&scratch, &NoLookup, Budget { tenants, ..Budget::full() });
            rt.as_tenant(|| run_away(&rt))
        };
        let now = Instant::now();
        assert_eq!(runaway(Tenants::DeferredUntil(now + Duration::from_secs(1000))), Err(Halt::Tenant));
        assert_eq!(runaway(Tenants::DeferredUntil(now)), Ok(Budget::INLINE.fuel));
    }
}

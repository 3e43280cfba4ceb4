//! Answers a review. It is first tried on the connection's thread, and runs again on the pool if it needs a lookup
//! or more time.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;

use super::gateway::Installed;
use super::limits::{LARGE_BODY, Permit, Shed};
use super::metrics::{Finished, OWN, TimedLookup};
use super::pool::Unfinished;
use super::reply::Refusal;
use super::route::{Route, Webhook};
use super::routing::Routing;
use super::timing::Timing;
use super::{Delivery, Gateway, decision_log};
use crate::admission::{Call, ReviewError, Reviewer};
use crate::engine::{CompiledPolicy, Outcome, Policies, Request, Selection};
use crate::expr::{Budget, Halt, Tenants};
use crate::policy::FailurePolicy;

/// The extra time that the engine gets after the deadline. It uses it to report the waiting rule as an error, which
/// is a better answer than the route's failure policy, because an Audit rule must not deny.
const GRACE: Duration = Duration::from_millis(50);

thread_local! {
    static REVIEWER: RefCell<Reviewer> = RefCell::default();
}

/// A request whose body is complete.
pub(super) struct Received {
    pub body: Bytes,
    pub deadline: Instant,
    pub timing: Timing,
    pub worker: usize,
    /// Nothing but metrics and the log may follow from the review.
    pub is_shadow: bool,
    pub _permit: Permit,
}

/// What an attempt has decided.
struct Decided {
    answer: Bytes,
    /// The answer may be sent only once this has succeeded.
    delivery: Option<Delivery>,
}

/// Why an attempt has no answer.
enum Stop {
    Malformed(String),
    Halted(Halt),
    /// The body is too large to be tried inline.
    Large,
    /// A policy of this namespace needs the pool.
    Tenant(String),
    Panicked,
}

pub(super) async fn answer(
    gateway: &Arc<Gateway>,
    webhook: Webhook,
    received: Received,
) -> Result<Bytes, Refusal> {
    let (installed, first) = {
        let guard = gateway.installed.load();
        let installed = guard.as_ref().ok_or(Refusal::NotLoaded)?;
        let attempt =
            Attempt { gateway, installed, webhook: &webhook, received: &received, timing: received.timing };
        let first = match received.body.len() {
            0..=LARGE_BODY => REVIEWER.with_borrow_mut(|reviewer| attempt.run(reviewer, Budget::INLINE)),
            _ => Err(Stop::Large),
        };
        if let Ok(Decided { answer, delivery: None }) = first {
            return Ok(answer);
        }
        (installed.clone(), first)
    };
    // Without the box, the future of every review would be as large as that of the few that get here.
    Box::pin(async move {
        Arc::new(Offloaded { gateway: gateway.clone(), installed, webhook, received }).finish(first).await
    })
    .await
}

impl Gateway {
    /// The response to `body` on the route `path`, if it is decided inline. Benchmarks measure this: all that
    /// a review costs, metrics included, but for its transport.
    pub fn review_inline(&self, path: &str, body: Bytes) -> Option<Bytes> {
        let Route::Resource(webhook) = Route::parse(path)? else { return None };
        let (arrived, guard) = (Instant::now(), self.installed.load());
        let timing = Timing::begin(arrived, None, &http::HeaderMap::new());
        let _permit = self.in_flight.admit(body.len()).ok()?;
        let received = Received { body, deadline: arrived, timing, worker: 0, is_shadow: false, _permit };
        let attempt = Attempt {
            gateway: self,
            installed: guard.as_ref()?,
            webhook: &webhook,
            received: &received,
            timing,
        };
        Some(REVIEWER.with_borrow_mut(|reviewer| attempt.run(reviewer, Budget::INLINE)).ok()?.answer)
    }
}

/// A review that could not be answered at once.
struct Offloaded {
    gateway: Arc<Gateway>,
    installed: Arc<Installed>,
    webhook: Webhook,
    received: Received,
}

impl Offloaded {
    async fn finish(self: Arc<Self>, first: Result<Decided, Stop>) -> Result<Bytes, Refusal> {
        let (pool, deadline) = (&self.gateway.pool, self.received.deadline + GRACE);
        let count = |reason| OWN.offloaded.with_label_values(&[reason]).inc();
        let mut last = match first {
            Err(stop @ (Stop::Halted(_) | Stop::Large)) => {
                let (reason, lane) = match stop {
                    Stop::Halted(Halt::Miss) => ("lookup", &pool.waiting),
                    Stop::Halted(_) => ("cost", &pool.computing),
                    _ => ("size", &pool.computing),
                };
                count(reason);
                // A tenant's turn can take half of the remaining time to come, and the review then starts again.
                let left = deadline.saturating_duration_since(Instant::now());
                lane.run(deadline, self.job(Tenants::DeferredUntil(Instant::now() + left / 4))).await
            }
            other => Ok(other),
        };
        if let Ok(Err(Stop::Tenant(namespace))) = last {
            count("tenant");
            last = match pool.run_for_tenant(namespace, deadline, self.job(Tenants::Served)).await {
                // The cluster-wide rules are decided all the same.
                Err(Unfinished::Refused) => pool.waiting.run(deadline, self.job(Tenants::Refused)).await,
                other => other,
            };
        }
        let stop = match last {
            Ok(Ok(decided)) => return self.deliver(decided).await,
            Ok(Err(stop)) => stop,
            Err(Unfinished::Refused) => return Err(Refusal::Overloaded(Shed::Queue)),
            Err(Unfinished::Expired) => Stop::Halted(Halt::Deadline),
            Err(Unfinished::Panicked) => Stop::Panicked,
        };
        let (label, reason) = match stop {
            Stop::Malformed(reason) => return Err(Refusal::Malformed(reason)),
            Stop::Halted(halt @ Halt::Fuel) => ("cost", halt.to_string()),
            Stop::Halted(Halt::Memory) | Stop::Large => ("memory", Halt::Memory.to_string()),
            Stop::Halted(_) | Stop::Tenant(_) => ("deadline", Halt::Deadline.to_string()),
            Stop::Panicked => ("panic", "an internal error, which its log describes".to_owned()),
        };
        self.give_up(label, &reason)
    }

    fn job(self: &Arc<Self>, tenants: Tenants) -> impl FnOnce() -> Result<Decided, Stop> + Send + use<> {
        let this = Arc::clone(self);
        move || {
            let Self { gateway, installed, webhook, received } = &*this;
            let attempt =
                Attempt { gateway, installed, webhook, received, timing: received.timing.dequeued() };
            attempt.run(
                &mut Reviewer::default(),
                Budget { tenants, ..Budget::until(received.deadline).shared() },
            )
        }
    }

    async fn deliver(&self, Decided { answer, delivery }: Decided) -> Result<Bytes, Refusal> {
        let Some(delivery) = delivery else { return Ok(answer) };
        let delivered = tokio::time::timeout_at(self.received.deadline.into(), delivery).await;
        match delivered.unwrap_or_else(|_| Err("the API server did not store it in time".into())) {
            Ok(()) => Ok(answer),
            Err(why) => self.give_up(
                "handover",
                &format!("background rules need it, and it cannot be handed over: {why}"),
            ),
        }
    }

    /// Answers by the failure policy, with the reason.
    fn give_up(&self, label: &str, reason: &str) -> Result<Bytes, Refusal> {
        let (body, policy) = (&self.received.body, self.webhook.failure_policy());
        let answer = answer_unread(body, |reviewer, body| reviewer.undecided(body, policy, reason))?;
        OWN.unevaluated.with_label_values(&[label]).inc();
        if self.gateway.log_rate.allows() {
            let (uid, allowed) = (leading_uid(body).map(|(uid, _)| uid), policy == FailurePolicy::Ignore);
            tracing::error!(uid, allowed, reason, "a review could not be evaluated");
        }
        Ok(answer)
    }
}

struct Attempt<'a> {
    gateway: &'a Gateway,
    installed: &'a Installed,
    webhook: &'a Webhook,
    received: &'a Received,
    timing: Timing,
}

impl Attempt<'_> {
    fn run(&self, reviewer: &mut Reviewer, budget: Budget) -> Result<Decided, Stop> {
        let published = self.gateway.published.load();
        let routing = Routing { published: published.as_deref(), former: &self.installed.former_routes };
        let serves = |policy: &CompiledPolicy| routing.serves(self.webhook, policy);
        let call = Call {
            snapshot: &self.installed.snapshot,
            selection: Selection {
                phase: self.webhook.phase,
                policies: if self.webhook.class.is_some() { Policies::Where(&serves) } else { Policies::All },
                met_conditions: routing.has_met_conditions(self.webhook),
                timed: self.timing.is_sampled(),
            },
            lookup: &TimedLookup(&*self.gateway.hooks.lookup),
            budget,
            annotate_patches: self.gateway.options.annotate_patches,
        };
        let reviewed = catch_unwind(AssertUnwindSafe(|| {
            let mut delivery = None;
            let answer = reviewer.review(&self.received.body, &call, |request, outcome| {
                self.observe(request, outcome, budget);
                let is_needed = !outcome.triggered.is_empty() && !self.received.is_shadow;
                let courier = self.gateway.hooks.courier.as_ref().filter(|_| is_needed);
                delivery = courier.and_then(|courier| courier.hand_over(request, outcome));
            });
            answer.map(|answer| Decided { answer: Bytes::copy_from_slice(answer.as_bytes()), delivery })
        }));
        match reviewed {
            Ok(Ok(answer)) => Ok(answer),
            Ok(Err(ReviewError::Malformed(reason))) => Err(Stop::Malformed(reason)),
            Ok(Err(ReviewError::Halted(halt))) => Err(Stop::Halted(halt)),
            Ok(Err(ReviewError::Tenant(namespace))) => Err(Stop::Tenant(namespace)),
            Err(_) => {
                *reviewer = Reviewer::default();
                Err(Stop::Panicked)
            }
        }
    }

    fn observe(&self, request: &Request<'_>, outcome: &Outcome<'_>, budget: Budget) {
        let (Self { gateway, received, .. }, now) = (self, Instant::now());
        // The review has timed out and was answered by the failure policy, so this outcome is not counted.
        if budget.deadline.is_some_and(|deadline| now >= deadline + GRACE) {
            return;
        }
        let (timing, phase, allowed) = (self.timing, self.webhook.phase, outcome.is_allowed());
        let finished = Finished { request, outcome, phase, allowed, elapsed: now - timing.arrived };
        self.installed.tallies.count(received.worker, &finished);
        if let (Some(instants), Some(context), Some(tracer)) =
            (timing.finish(now), timing.trace, &gateway.options.tracer)
        {
            tracer.record(context, instants, request, outcome);
        }
        decision_log::write(&gateway.log_rate, request, outcome, allowed, received.is_shadow);
        if received.is_shadow {
            return count_shadowed(outcome);
        }
        gateway
            .hooks
            .observers
            .iter()
            .for_each(|observer| observer.observe(request, outcome, finished.elapsed));
    }
}

/// Builds an answer from the review's uid alone. The rest of the body is not parsed, because it may be huge or may
/// be what made the parser fail.
pub(super) fn answer_unread(
    body: &[u8],
    answer: impl for<'r> Fn(&'r mut Reviewer, &[u8]) -> Result<&'r str, ReviewError>,
) -> Result<Bytes, Refusal> {
    let attempt = |body: &[u8]| answer(&mut Reviewer::default(), body).map(|answer| answer.to_owned().into());
    let from_head = leading_uid(body).and_then(|(_, head)| attempt(&[head, b"}}"].concat()).ok());
    let from_whole = || match body.len() {
        0..=LARGE_BODY => attempt(body),
        _ => Err(ReviewError::Malformed("it is large, and its request does not begin with the uid".into())),
    };
    from_head.map_or_else(from_whole, Ok).map_err(|error| match error {
        ReviewError::Malformed(reason) => Refusal::Malformed(reason),
        other => Refusal::Malformed(other.to_string()),
    })
}

/// The uid and the body up to its end, if the uid leads the request as the API server writes it.
fn leading_uid(body: &[u8]) -> Option<(&str, &[u8])> {
    const OPENING: &[u8] = br#""request":{"uid":""#;
    let head = body.get(..256).unwrap_or(body);
    let start = memchr::memmem::find(head, OPENING)? + OPENING.len();
    let end = start + memchr::memchr(b'"', head.get(start..)?)?;
    Some((str::from_utf8(head.get(start..end)?).ok()?, head.get(..=end)?))
}

/// Counts what a shadow would have done, had it been in force.
fn count_shadowed(outcome: &Outcome<'_>) {
    let would = if !outcome.is_allowed() {
        "deny"
    } else if outcome.results.iter().any(|result| result.patched.is_some()) {
        "mutate"
    } else {
        "admit"
    };
    OWN.shadowed.with_label_values(&[would]).inc();
}

#[cfg(test)]
mod tests;

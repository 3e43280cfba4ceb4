//! What a request's path and query ask for.

use std::time::Duration;

use crate::engine::Phase;
use crate::policy::FailurePolicy;
use crate::policy::cel::WEBHOOK_PREFIXES;
use crate::text::duration;

/// The most that the API server gives a webhook.
pub(super) const LONGEST_TIMEOUT: Duration = Duration::from_secs(30);
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);
/// Nearly every call has this query, so it is recognised without parsing.
const DEFAULT_QUERY: &str = "timeout=10s";

/// Before a route for resources, it has the review decided, counted and logged, and then admitted as it came.
pub const SHADOW_PREFIX: &str = "/shadow";

/// The route that marks a request as Kyverno's to mutate.
pub const MARK_ROUTE: &str = "/mark";

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Route {
    Resource(Webhook),
    /// A policy or an exception is being written.
    Definition,
    /// usher checks that the API server reaches it.
    Verify,
    Mark,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Webhook {
    pub phase: Phase,
    /// The route prefix of a CEL kind. It is empty for classic policies.
    pub prefix: &'static str,
    /// Without one the route serves every policy.
    pub class: Option<FailurePolicy>,
    pub audience: Audience,
}

/// A policy is named as `NAME` or `NAMESPACE/NAME`.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Audience {
    Shared,
    /// The webhook is shared by all families.
    Combined,
    /// The webhook carries this policy's match conditions.
    Own(Box<str>),
    /// The webhook brings this policy the requests that were made in another API version.
    Converted(Box<str>),
}

impl Audience {
    pub fn policy(&self) -> Option<&str> {
        match self {
            Self::Shared | Self::Combined => None,
            Self::Own(key) | Self::Converted(key) => Some(key),
        }
    }
}

impl Route {
    pub fn parse(path: &str) -> Option<Self> {
        let path = path.strip_prefix(SHADOW_PREFIX).unwrap_or(path).trim_matches('/');
        let prefixed =
            WEBHOOK_PREFIXES.iter().find_map(|&it| Some((it, path.strip_prefix(it)?.strip_prefix('/')?)));
        let (prefix, path) = prefixed.unwrap_or(("", path));
        let mut segments = path.splitn(4, '/');
        let phase = match segments.next()? {
            "validate" => Phase::Validate,
            "mutate" => Phase::Mutate,
            _ if !prefix.is_empty() => return None,
            "policyvalidate" | "exceptionvalidate" => {
                return segments.next().is_none().then_some(Self::Definition);
            }
            "verifymutate" => return segments.next().is_none().then_some(Self::Verify),
            "mark" => return segments.next().is_none().then_some(Self::Mark),
            _ => return None,
        };
        let class = match segments.next() {
            None if prefix.is_empty() => None,
            Some("fail") => Some(FailurePolicy::Fail),
            Some("ignore") => Some(FailurePolicy::Ignore),
            _ => return None,
        };
        let audience = match (segments.next(), segments.next()) {
            (None, _) => Audience::Shared,
            (Some("finegrained"), Some(policy)) => Audience::Own(policy.into()),
            (Some("converted"), Some(policy)) => Audience::Converted(policy.into()),
            _ => return None,
        };
        Some(Self::Resource(Webhook { phase, prefix, class, audience }))
    }
}

impl Webhook {
    pub fn failure_policy(&self) -> FailurePolicy {
        self.class.unwrap_or(FailurePolicy::Fail)
    }
}

/// Returns the time that usher has for an answer. The API server rounds its `timeout` up and the answer still has
/// to travel, so a tenth is held back.
pub(super) fn time_allowed(query: Option<&str>) -> Duration {
    let stated = query.filter(|query| *query != DEFAULT_QUERY);
    let stated = stated.and_then(|query| query.split('&').find_map(|pair| pair.strip_prefix("timeout=")));
    let nanoseconds =
        stated.and_then(duration::parse).and_then(|nanoseconds| u64::try_from(nanoseconds).ok());
    let timeout =
        nanoseconds.filter(|nanoseconds| *nanoseconds > 0).map_or(DEFAULT_TIMEOUT, Duration::from_nanos);
    timeout.min(LONGEST_TIMEOUT) / 10 * 9
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths() {
        let webhook = |phase, class, policy: Option<&str>| {
            Some(Route::Resource(Webhook {
                phase,
                prefix: "",
                class,
                audience: policy.map_or(Audience::Shared, |it| Audience::Own(it.into())),
            }))
        };
        assert_eq!(Route::parse("/validate/"), webhook(Phase::Validate, None, None));
        assert_eq!(Route::parse("/mutate/ignore"), webhook(Phase::Mutate, Some(FailurePolicy::Ignore), None));
        assert_eq!(
            Route::parse("/validate/fail/finegrained/shop/tags"),
            webhook(Phase::Validate, Some(FailurePolicy::Fail), Some("shop/tags"))
        );
        let prefixed = Webhook {
            phase: Phase::Mutate,
            prefix: "mpol",
            class: Some(FailurePolicy::Fail),
            audience: Audience::Shared,
        };
        assert_eq!(Route::parse("/mpol/mutate/fail"), Some(Route::Resource(prefixed)));
        for path in [
            "/",
            "/vpol/validate",
            "/vpol/verifymutate",
            "/validated",
            "/validate/maybe",
            "/mutate/fail/finegrained",
            "/policyvalidate/fail",
        ] {
            assert_eq!(Route::parse(path), None, "{path}");
        }
    }

    #[test]
    fn timeouts() {
        let queries = ["timeout=1s", "a=b&timeout=2m", "timeout=-1s", "timeout=0s", "timeout=soon", ""];
        assert_eq!(
            queries.map(|query| time_allowed(Some(query)).as_millis()),
            [900, 27_000, 9000, 9000, 9000, 9000]
        );
    }
}

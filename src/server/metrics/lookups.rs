//! Timing the lookups that may wait. Those answered from a cache on the fast path are not worth a clock.

use std::sync::Arc;
use std::time::Instant;

use super::OWN;
use crate::expr::rego::Inventory;
use crate::expr::{Lookup, LookupError, Query, Wait};
use crate::value::Document;

pub(in crate::server) struct TimedLookup<'a>(pub &'a dyn Lookup);

impl Lookup for TimedLookup<'_> {
    fn fetch(&self, query: &Query<'_>, wait: Option<Wait<'_>>) -> Result<Arc<Document>, LookupError> {
        let started = wait.map(|_| Instant::now());
        let answer = self.0.fetch(query, wait);
        if let Some(started) = started {
            let result = match &answer {
                Ok(_) | Err(LookupError::NotFound(_)) => "success",
                Err(LookupError::Halt(_)) => "timeout",
                Err(_) => "failure",
            };
            OWN.lookups.with_label_values(&[kind_of(query), result]).observe(started.elapsed().as_secs_f64());
        }
        answer
    }

    fn inventory(&self, wait: Option<Wait<'_>>) -> Result<Inventory, LookupError> {
        self.0.inventory(wait)
    }

    fn holds_secrets(&self, entry: &str) -> bool {
        self.0.holds_secrets(entry)
    }
}

fn kind_of(query: &Query<'_>) -> &'static str {
    match query {
        Query::ConfigMap { .. } => "configmap",
        Query::Http { .. } => "http",
        Query::Global { .. } => "global",
        Query::Image { .. } => "image",
        _ => "api",
    }
}

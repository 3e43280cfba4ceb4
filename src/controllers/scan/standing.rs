//! The gauge of the violations that the stored reports hold.

use std::collections::HashMap;
use std::sync::Arc;

use crate::controllers::metrics::METRICS;
use crate::controllers::reports::Entry;

/// Beyond this many series, a new one does not name its namespace.
const MOST_SERIES: usize = 10_000;
const OTHER_NAMESPACES: &str = "(others)";

/// The policy, the namespace and the result.
type Labels = Arc<[String; 3]>;

#[derive(Default)]
pub struct StandingViolations {
    counts: HashMap<Labels, i64>,
    /// By the object's uid, with one element for each violation.
    by_report: HashMap<Box<str>, Box<[Labels]>>,
}

impl StandingViolations {
    /// A report that is gone has no `entries`.
    pub fn set(&mut self, uid: &str, namespace: &str, entries: &[Entry]) {
        // The new ones come first, so that a scrape never misses a series that stays.
        let violations = entries.iter().filter(|entry| entry.result.is_violation());
        let new: Box<[_]> = violations.map(|entry| self.add(namespace, entry)).collect();
        let old =
            if new.is_empty() { self.by_report.remove(uid) } else { self.by_report.insert(uid.into(), new) };
        old.iter().flatten().for_each(|labels| self.subtract(labels));
    }

    fn add(&mut self, namespace: &str, entry: &Entry) -> Labels {
        let in_namespace =
            |namespace| Arc::new([entry.policy(), namespace, entry.result.as_str()].map(String::from));
        let own = in_namespace(namespace);
        let has_room = self.counts.len() < MOST_SERIES || self.counts.contains_key(&own);
        let slot = self.counts.entry(if has_room { own } else { in_namespace(OTHER_NAMESPACES) });
        let labels = Arc::clone(slot.key());
        *slot.or_default() += 1;
        METRICS.violations.with_label_values(&*labels).inc();
        labels
    }

    fn subtract(&mut self, labels: &Labels) {
        let Some(count) = self.counts.get_mut(labels) else { return };
        *count -= 1;
        METRICS.violations.with_label_values(&**labels).dec();
        if *count == 0 {
            self.counts.remove(labels);
            _ = METRICS.violations.remove_label_values(&**labels);
        }
    }
}

/// A replica that no longer leads must not go on showing them.
impl Drop for StandingViolations {
    fn drop(&mut self) {
        std::mem::take(&mut self.by_report).values().flatten().for_each(|labels| self.subtract(labels));
    }
}

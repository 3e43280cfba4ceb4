//! Lets the reviews that wait for confirmation share their findings. Most say the same of every object, and a copy for
//! each review would be most of a busy replica's memory.

use std::collections::HashSet;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::report::Finding;

/// The set starts anew when it is this large. Findings that are common are back in it with the next review.
const MOST_KNOWN: usize = 2048;

/// A longer message is likely to quote its object.
const LONGEST_MESSAGE: usize = 2048;

#[derive(Default)]
pub struct SharedFindings(Mutex<HashSet<Arc<Finding>>>);

impl SharedFindings {
    pub fn share(&self, finding: Finding) -> Arc<Finding> {
        if finding.message.len() > LONGEST_MESSAGE {
            return finding.into();
        }
        let mut known = self.0.lock();
        if let Some(same) = known.get(&finding) {
            return Arc::clone(same);
        }
        if known.len() >= MOST_KNOWN {
            known.clear();
        }
        let finding = Arc::new(finding);
        known.insert(Arc::clone(&finding));
        finding
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::value::Document;

    fn finding(message: usize) -> Finding {
        Finding::read(Document::from_json(&json!({"result": "pass", "message": message.to_string()})).value())
            .unwrap()
    }

    #[test]
    fn equal_findings_are_held_once_and_the_set_stays_small() {
        let shared = SharedFindings::default();
        assert!(Arc::ptr_eq(&shared.share(finding(0)), &shared.share(finding(0))));
        for message in 0..3 * MOST_KNOWN {
            assert_eq!(*shared.share(finding(message)), finding(message));
            assert!(shared.0.lock().len() <= MOST_KNOWN);
        }
    }
}

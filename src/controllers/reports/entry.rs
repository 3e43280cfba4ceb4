//! A result as a report holds it: listed under `results`, or only counted.
//!
//! A counted result is a word in an annotation. The word names its rule, so that either author of a report can
//! replace or remove it and the summary stays right.

use std::hash::{BuildHasher, RandomState};
use std::sync::LazyLock;

use aws_lc_rs::digest::SHA256;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;

use crate::report::{Finding, ResultKind, RuleKey};
use crate::value::Value;

pub(super) const COUNTED: &str = "usher/counted-results";

/// Eight characters of the rule's id, the result's first letter, and a space.
pub(super) const COUNTED_BYTES: usize = 10;

/// The keys and punctuation of a listed result, with its `timestamp`.
const LISTED_OVERHEAD: usize = 180;
const PROPERTY_OVERHEAD: usize = 6;

/// In bytes.
const TEXT_LIMIT: usize = 2048;

/// A hash of a [`RuleKey`]. Reports store it, so it must stay the same in every release.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct RuleId([u8; 6]);

impl RuleId {
    pub fn of(key: RuleKey<'_>) -> Self {
        Self(stable_hash(&key.join("\n")))
    }
}

pub(super) fn stable_hash<const N: usize>(text: &str) -> [u8; N] {
    aws_lc_rs::digest::digest(&SHA256, text.as_bytes()).as_ref().first_chunk().copied().unwrap_or([0; N])
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Entry {
    pub rule: RuleId,
    pub result: ResultKind,
    /// `None` if the result is only counted.
    pub finding: Option<Finding>,
}

impl From<Finding> for Entry {
    fn from(mut finding: Finding) -> Self {
        for text in [&mut finding.message, &mut finding.category] {
            text.truncate(text.floor_char_boundary(TEXT_LIMIT));
        }
        Self { rule: RuleId::of(finding.key()), result: finding.result, finding: Some(finding) }
    }
}

impl Entry {
    /// Stands for the names that a counted result lacks.
    pub const ONLY_COUNTED: &str = "(only counted)";

    /// All that a stored report holds.
    pub fn all_in(report: Value<'_>) -> Vec<Self> {
        let listed = report.field("results").items().iter().filter_map(|&stored| Finding::read(stored));
        let counted = report.at(&["metadata", "annotations", COUNTED]).text().split(' ');
        listed.map(Self::from).chain(counted.filter_map(Self::from_word)).collect()
    }

    /// Of a counted result, a report keeps only a hash of the rule.
    pub fn policy(&self) -> &str {
        self.finding.as_ref().map_or(Self::ONLY_COUNTED, |finding| &finding.policy)
    }

    fn from_word(word: &str) -> Option<Self> {
        let (rule, letter) = word.split_at_checked(8)?;
        let rule = RuleId(URL_SAFE_NO_PAD.decode(rule).ok()?.try_into().ok()?);
        let result = ResultKind::ALL.into_iter().find(|result| result.as_str().get(..1) == Some(letter))?;
        Some(Self { rule, result, finding: None })
    }

    pub(super) fn word(&self) -> String {
        URL_SAFE_NO_PAD.encode(self.rule.0) + self.result.as_str().get(..1).unwrap_or_default()
    }

    /// Whether `stored` says the same, as far as it says anything.
    pub fn is_recorded_in(&self, stored: &Self) -> bool {
        (self.rule, self.result) == (stored.rule, stored.result)
            && (stored.finding.is_none() || self.finding == stored.finding)
    }

    /// The room that it takes in etcd, or a little more.
    pub(super) fn bytes(&self) -> usize {
        let Some(finding) = &self.finding else { return COUNTED_BYTES };
        let Finding { source, policy, rule, category, severity, message, properties, .. } = finding;
        let texts = [source, policy, rule, category, severity, message].into_iter();
        let texts = texts.chain(properties.keys()).chain(properties.values());
        LISTED_OVERHEAD
            + PROPERTY_OVERHEAD * properties.len()
            + texts.map(|it| json_length(it)).sum::<usize>()
    }
}

/// The API server stores custom resources as JSON, and also escapes the characters that are special in HTML.
fn json_length(text: &str) -> usize {
    let length = |character| match character {
        '"' | '\\' => 2,
        '\0'..' ' | '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => 6,
        other => other.len_utf8(),
    };
    text.chars().map(length).sum()
}

/// The same for the same entries in any order, and 0 for none. It differs from process to process.
pub fn digest<'e>(entries: impl IntoIterator<Item = &'e Entry>) -> u64 {
    static KEYS: LazyLock<RandomState> = LazyLock::new(RandomState::new);
    entries.into_iter().fold(0, |sum, entry| sum.wrapping_add(KEYS.hash_one(entry)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::value::Document;

    #[test]
    fn a_counted_result_is_read_back_and_a_damaged_word_is_passed_over() {
        let listed = json!({"source": "kyverno", "policy": "team", "rule": "label", "result": "pass"});
        let annotations = json!({COUNTED: "zJIE3kxAf short AAAAAAAAx ééééé"});
        let report =
            Document::from_json(&json!({"metadata": {"annotations": annotations}, "results": [listed]}));
        let entries = Entry::all_in(report.value());
        assert_eq!(entries.iter().map(Entry::word).collect::<Vec<_>>(), ["zJIE3kxAp", "zJIE3kxAf"]);
    }
}

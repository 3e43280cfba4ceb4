//! What the search for signatures has found, and the answer that is made of it.

use std::time::Duration;

use serde_json::{Value as Json, json};

use super::cache::SHORT_TTL;

const MAX_OBJECTIONS: usize = 4;

pub struct Findings {
    /// For each signer.
    pub has_signed: Vec<bool>,
    pub statements: Vec<Json>,
    objections: Vec<String>,
    /// How long it stays true at most.
    lifetime: Duration,
}

impl Findings {
    pub fn of(signers: usize) -> Self {
        Self {
            has_signed: vec![false; signers],
            statements: Vec::new(),
            objections: Vec::new(),
            lifetime: Duration::MAX,
        }
    }

    pub fn all_signed(mut self) -> Self {
        self.has_signed.fill(true);
        self
    }

    pub fn object(&mut self, objection: String) {
        if self.objections.len() < MAX_OBJECTIONS && !self.objections.contains(&objection) {
            self.objections.push(objection);
        }
    }

    pub fn expire_in(&mut self, lifetime: Duration) {
        self.lifetime = self.lifetime.min(lifetime);
    }

    pub fn verified(&self) -> usize {
        self.has_signed.iter().filter(|has_signed| **has_signed).count()
    }

    /// Without a number, all must have signed.
    pub fn suffice(&self, enough: Option<usize>) -> bool {
        self.verified() >= enough.unwrap_or(usize::MAX).min(self.has_signed.len())
    }

    /// Empty if all have signed. An empty `attestation_type` stands for signatures.
    pub fn refusal(&self, attestation_type: &str) -> String {
        match (attestation_type, self.objections.join("; ").as_str()) {
            _ if self.suffice(None) => String::new(),
            ("", "") => "no signatures found".to_owned(),
            ("", objections) => format!("no matching signatures: {objections}"),
            (_, "") => format!("no attestations found for predicate type {attestation_type}"),
            (_, objections) => format!("no matching attestations: {objections}"),
        }
    }

    /// The answer, and how long it holds.
    pub fn conclude(self, attestation_type: &str, enough: Option<usize>) -> (Json, Duration) {
        let lifetime = if self.suffice(enough) { self.lifetime } else { SHORT_TTL };
        let (verified, signers, refusal) =
            (self.verified(), self.has_signed.len(), self.refusal(attestation_type));
        (
            json!({"verified": verified, "signers": signers, "refusal": refusal, "statements": self.statements}),
            lifetime,
        )
    }
}

//! The memory that one attempt after another reuses.

use std::any::Any;
use std::sync::Arc;

use bumpalo::Bump;
use elsa::FrozenVec;

use crate::expr::Claim;
use crate::value::Document;

/// An arena that grew past this is dropped after use, so that one huge request does not pin its memory.
const RETAINED_BYTES: usize = 1 << 20;

/// Memory that lasts for one attempt and is reused by the next.
pub struct Scratch {
    pub(super) arena: Bump,
    /// The arena runs no destructors, so whatever has one lives here.
    pub(super) kept: FrozenVec<Box<dyn Any + Send>>,
    pub(super) documents: FrozenVec<Arc<Document>>,
    /// These come last, so that they outlive the memory that they stand for.
    pub(super) claim: Claim,
    pub(super) tenants_claim: Claim,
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

//! Paying for a value's size. Shared parts can make a value exponentially larger than its memory, so this
//! comes before any walk that spends no fuel.

use super::{Halt, Runtime};
use crate::value::{MAX_DEPTH, Value};

/// Bytes of text that one unit of fuel reads.
pub(super) const BYTES_PER_FUEL: usize = 32;

/// The stack that the hungriest walk over a value needs for each level.
const STACK_PER_LEVEL: usize = 1536;

/// A value of at most this depth can be walked on any thread.
const SHALLOW: usize = 32;

impl Runtime<'_> {
    /// Pays for a walk over the whole of `value`, and estimates its size as text. A value that is too deep
    /// to walk on this thread's stack is a halt.
    pub(super) fn weigh(&self, value: Value<'_>) -> Result<usize, Halt> {
        let shallow = || self.weigh_within(SHALLOW, value).map(|size| Value::Int(size as i64));
        let kept = self.kept(value, ("weight", ""), &|| match shallow() {
            Err(Halt::Memory) => Ok(Value::Null),
            other => Ok(other?),
        });
        match kept {
            Ok(Some(Value::Int(size))) => return Ok(size as usize),
            Err(fault) => _ = fault.recoverable()?,
            Ok(_) => {}
        }
        let room = stacker::remaining_stack().map_or(MAX_DEPTH, |bytes| bytes / STACK_PER_LEVEL);
        self.weigh_within(room.min(MAX_DEPTH), value)
    }

    /// Call on a value that a policy put together from others: it must fit in memory when written out.
    pub fn afford(&self, value: Value<'_>) -> Result<(), Halt> {
        self.reserve(self.weigh(value)?)
    }

    fn weigh_within(&self, levels: usize, value: Value<'_>) -> Result<usize, Halt> {
        const PUNCTUATION: usize = 4;
        let levels = levels.checked_sub(1).ok_or(Halt::Memory)?;
        let mut size = PUNCTUATION + value.text().len();
        self.spend(1 + size / BYTES_PER_FUEL)?;
        for &item in value.items() {
            size += self.weigh_within(levels, item)?;
        }
        for (key, member) in value.members() {
            size += key.len() + self.weigh_within(levels, member)?;
        }
        Ok(size)
    }
}

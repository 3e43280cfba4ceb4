//! Counts the memory that an evaluation builds, and holds its inventory and its time.
//!
//! regorus can limit memory only as the process's allocator. But a program grows its data in just two ways, by
//! calling a function and by collecting elements, and both pass through here. A function that regorus calls cannot
//! borrow from its caller, so all this belongs to the thread.

use std::cell::{Cell, RefCell};

use jiff::Timestamp;
use regorus::{LimitError, Value as Term};

use super::Inventory;

/// What an element takes in its collection, with the collection's spare room.
pub const ELEMENT: usize = 64;

thread_local! {
    /// `None` once it has been exceeded.
    static ALLOWANCE: Cell<Option<usize>> = const { Cell::new(None) };
    static NOW: Cell<Option<Timestamp>> = const { Cell::new(None) };
    static INVENTORY: RefCell<Inventory> = const { RefCell::new(Inventory(None)) };
}

/// `None` if `evaluate` has tried to build more than `allowance` bytes.
pub fn within<T>(allowance: usize, inventory: &Inventory, evaluate: impl FnOnce() -> T) -> Option<T> {
    ALLOWANCE.set(Some(allowance));
    INVENTORY.set(inventory.clone());
    let result = evaluate();
    INVENTORY.take();
    NOW.take();
    ALLOWANCE.take().map(|_| result)
}

/// One evaluation sees one time.
pub fn now() -> Timestamp {
    let now = NOW.get().unwrap_or_else(Timestamp::now);
    NOW.set(Some(now));
    now
}

pub fn inventory(scope: &Term) -> Term {
    INVENTORY
        .with_borrow(|inventory| inventory.0.as_ref().map_or(Term::Undefined, |root| root[scope].clone()))
}

/// regorus passes this kind of error on, where it would take any other for an undefined value.
pub fn charge(bytes: usize) -> Result<(), LimitError> {
    let left = ALLOWANCE.get();
    ALLOWANCE.set(left.and_then(|left| left.checked_sub(bytes)));
    let exceeded = LimitError::MemoryLimitExceeded { usage: bytes as u64, limit: left.unwrap_or(0) as u64 };
    ALLOWANCE.get().map(drop).ok_or(exceeded)
}

/// Charges for `term` itself, and not for the parts that it may share with others.
pub fn charge_surface(term: &Term) -> Result<(), LimitError> {
    charge(match term {
        Term::String(text) => text.len(),
        Term::Array(items) => items.len() * ELEMENT,
        Term::Set(items) => items.len() * ELEMENT,
        Term::Object(members) => members.len() * 2 * ELEMENT,
        _ => 0,
    })
}

/// Charges for `term` written out, in which a shared part counts each time that it occurs.
pub fn charge_whole(term: &Term) -> Result<(), LimitError> {
    let mut pending = vec![term];
    while let Some(term) = pending.pop() {
        charge_surface(term)?;
        match term {
            Term::Array(items) => pending.extend(items.iter()),
            Term::Set(items) => pending.extend(items.iter()),
            Term::Object(members) => pending.extend(members.iter().flat_map(<[_; 2]>::from)),
            _ => {}
        }
    }
    Ok(())
}

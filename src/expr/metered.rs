//! Text of any size, paid for as it grows.

use std::fmt::{self, Write};

use super::{Eval, Halt, Runtime};
use crate::value::ArenaString;

pub fn write<'a>(rt: &Runtime<'a>, write: impl FnOnce(&mut dyn Write) -> fmt::Result) -> Eval<'a, &'a str> {
    let mut out = Metered { text: ArenaString::new_in(rt.arena()), rt, halt: None };
    let written = write(&mut out);
    out.halt.map_or(Ok(()), Err)?;
    written?;
    Ok(out.text.into_bump_str())
}

struct Metered<'a, 'r> {
    text: ArenaString<'a>,
    rt: &'r Runtime<'a>,
    halt: Option<Halt>,
}

impl Write for Metered<'_, '_> {
    fn write_str(&mut self, piece: &str) -> fmt::Result {
        let needed = self.text.len() + piece.len();
        let paid = if needed > self.text.capacity() { self.rt.reserve(2 * needed) } else { self.rt.spend(1) };
        self.halt = self.halt.or(paid.err());
        if self.halt.is_some() {
            return Err(fmt::Error);
        }
        self.text.push_str(piece);
        Ok(())
    }
}

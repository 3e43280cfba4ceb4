//! How a subcommand ends: with an exit code, or with an error for the user.

use std::any::Any;
use std::fmt::{self, Display};
use std::process::ExitCode;

use super::terminal;
use crate::policy::{Diagnostic, Diagnostics};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The exit code of a subcommand that did its work, whatever it found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Exit(pub u8);

impl Exit {
    pub const SUCCESS: Self = Self(0);
    pub const FAILURE: Self = Self(1);

    pub fn failure_if(failed: bool) -> Self {
        if failed { Self::FAILURE } else { Self::SUCCESS }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit.0)
    }
}

/// Why a subcommand could not do its work. Any `std::error::Error` converts to it with `?`.
#[derive(Debug)]
pub enum Error {
    Message(String),
    /// Faults in the user's files, which are shown with the offending text.
    Files(Diagnostics),
}

impl Error {
    pub fn new(message: impl Display) -> Self {
        Self::Message(message.to_string())
    }

    pub fn print(&self) {
        match self {
            Self::Message(message) => terminal::error(message),
            Self::Files(diagnostics) => diagnostics.0.iter().for_each(terminal::diagnostic),
        }
    }

    pub fn report(self) -> Exit {
        self.print();
        Exit::FAILURE
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Message(message) => message.fmt(f),
            Self::Files(diagnostics) => diagnostics.fmt(f),
        }
    }
}

impl<E: std::error::Error + 'static> From<E> for Error {
    fn from(error: E) -> Self {
        let any: &dyn Any = &error;
        let one = any.downcast_ref::<Diagnostic>().cloned().map(Diagnostics::from);
        one.or_else(|| any.downcast_ref().cloned()).map_or_else(|| Self::new(&error), Self::Files)
    }
}

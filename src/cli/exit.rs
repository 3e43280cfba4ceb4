//! How a subcommand ends: with an exit code, or with an error for the user.

use std::fmt::Display;
use std::process::ExitCode;

use super::terminal;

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
pub struct Error(String);

impl Error {
    pub fn new(message: impl Display) -> Self {
        Self(message.to_string())
    }

    pub fn report(self) -> Exit {
        terminal::error(&self.0);
        Exit::FAILURE
    }
}

impl<E: std::error::Error> From<E> for Error {
    fn from(error: E) -> Self {
        Self::new(error)
    }
}

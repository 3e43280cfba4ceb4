//! The five results that a report knows, and how many of each it holds.

use std::fmt;
use std::ops::AddAssign;

use serde::{Deserialize, Serialize};

use crate::engine::Status;

/// The engine's [`Status`], and `warn` for a failure that does not count as one.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Deserialize, Serialize, clap::ValueEnum,
)]
#[serde(rename_all = "lowercase")]
pub enum ResultKind {
    Pass,
    Fail,
    Warn,
    Error,
    Skip,
}

impl ResultKind {
    /// In the order of a summary.
    pub const ALL: [Self; 5] = [Self::Pass, Self::Fail, Self::Warn, Self::Error, Self::Skip];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Fail => "fail",
            Self::Warn => "warn",
            Self::Error => "error",
            Self::Skip => "skip",
        }
    }

    /// The spelling in tables.
    pub fn title(self) -> &'static str {
        match self {
            Self::Pass => "Pass",
            Self::Fail => "Fail",
            Self::Warn => "Warn",
            Self::Error => "Error",
            Self::Skip => "Skip",
        }
    }

    /// Whether somebody has to look at it: a failure, a warning, or a rule that could not be evaluated.
    pub fn is_violation(self) -> bool {
        !matches!(self, Self::Pass | Self::Skip)
    }
}

impl From<Status> for ResultKind {
    fn from(status: Status) -> Self {
        match status {
            Status::Pass => Self::Pass,
            Status::Fail => Self::Fail,
            Status::Error => Self::Error,
            Status::Skip => Self::Skip,
        }
    }
}

impl fmt::Display for ResultKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.as_str())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Summary {
    pub pass: usize,
    pub fail: usize,
    pub warn: usize,
    pub error: usize,
    pub skip: usize,
}

impl FromIterator<ResultKind> for Summary {
    fn from_iter<I: IntoIterator<Item = ResultKind>>(results: I) -> Self {
        let mut summary = Self::default();
        for result in results {
            *match result {
                ResultKind::Pass => &mut summary.pass,
                ResultKind::Fail => &mut summary.fail,
                ResultKind::Warn => &mut summary.warn,
                ResultKind::Error => &mut summary.error,
                ResultKind::Skip => &mut summary.skip,
            } += 1;
        }
        summary
    }
}

impl AddAssign for Summary {
    fn add_assign(&mut self, more: Self) {
        self.pass += more.pass;
        self.fail += more.fail;
        self.warn += more.warn;
        self.error += more.error;
        self.skip += more.skip;
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { pass, fail, warn, error, skip } = self;
        write!(formatter, "pass: {pass}, fail: {fail}, warn: {warn}, error: {error}, skip: {skip}")
    }
}

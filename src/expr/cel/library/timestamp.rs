//! An instant between the years 1 and 9999. jiff's own ends a day too early for CEL.

use std::fmt;

use jiff::SignedDuration;
use jiff::civil::{DateTime, date};

use crate::text::duration::SECOND;

const EPOCH: DateTime = date(1970, 1, 1).at(0, 0, 0, 0);
const EARLIEST: i64 = -62_135_596_800;
const LATEST: i64 = 253_402_300_799;

#[derive(Clone, Copy, Debug, Default)]
pub struct Timestamp {
    seconds: i64,
    nanosecond: u32,
    /// Seconds east of UTC that it was written in. Only its text shows them.
    offset: i32,
}

impl Timestamp {
    /// `None` outside the range.
    pub fn from_nanoseconds(since_epoch: i128) -> Option<Self> {
        let seconds = i64::try_from(since_epoch.div_euclid(SECOND.into())).ok()?;
        let nanosecond = since_epoch.rem_euclid(SECOND.into()) as u32;
        (EARLIEST..=LATEST).contains(&seconds).then_some(Self { seconds, nanosecond, offset: 0 })
    }

    /// Reads RFC 3339.
    pub fn parse(text: &str) -> Option<Self> {
        let (local, offset) = match text.strip_suffix('Z') {
            Some(local) => (local, 0),
            None => text.split_at_checked(text.len().checked_sub(6)?).and_then(|(local, zone)| {
                zone.starts_with(['+', '-']).then_some((local, parse_offset(zone)?))
            })?,
        };
        let (whole, fraction) = local.split_once(['.', ',']).unwrap_or((local, "0"));
        let is_laid_out = has_layout(whole, "0000-00-00T00:00:00") && !whole.ends_with("60");
        if !is_laid_out || fraction.is_empty() || !fraction.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        let digits = fraction.bytes().chain(std::iter::repeat(b'0')).take(9);
        let nanosecond = digits.fold(0, |number, digit| number * 10 + i128::from(digit - b'0'));
        let since_epoch =
            whole.parse::<DateTime>().ok()?.duration_since(EPOCH) - SignedDuration::from_secs(offset.into());
        Some(Self { offset, ..Self::from_nanoseconds(since_epoch.as_nanos() + nanosecond)? })
    }

    pub fn seconds(self) -> i64 {
        self.seconds
    }

    pub fn nanoseconds(self) -> i128 {
        i128::from(self.seconds) * i128::from(SECOND) + i128::from(self.nanosecond)
    }

    /// The time since the start of the year 1, from which Go rounds.
    pub fn age_of_calendar(self) -> i128 {
        self.nanoseconds() - i128::from(EARLIEST) * i128::from(SECOND)
    }

    pub fn is_earliest(self) -> bool {
        self.age_of_calendar() == 0
    }

    pub fn shifted(self, nanoseconds: i128) -> Option<Self> {
        Some(Self { offset: self.offset, ..Self::from_nanoseconds(self.nanoseconds() + nanoseconds)? })
    }

    pub fn as_written(self) -> DateTime {
        self.civil(self.offset)
    }

    /// What clocks show that are `offset` seconds east of UTC.
    pub fn civil(self, offset: i32) -> DateTime {
        EPOCH.saturating_add(SignedDuration::new(self.seconds + i64::from(offset), self.nanosecond as i32))
    }
}

/// Whether `text` has a digit wherever `layout` has a `0`, and is the same elsewhere.
pub fn has_layout(text: &str, layout: &str) -> bool {
    let agrees =
        |(byte, expected): (u8, u8)| if expected == b'0' { byte.is_ascii_digit() } else { byte == expected };
    text.len() == layout.len() && text.bytes().zip(layout.bytes()).all(agrees)
}

/// The seconds in `[+-]HH:MM`.
pub fn parse_offset(text: &str) -> Option<i32> {
    let (hours, minutes) = text.strip_prefix(['+', '-']).unwrap_or(text).split_once(':')?;
    let (hours, minutes): (u8, u8) = (hours.parse().ok()?, minutes.parse().ok()?);
    let sign = if text.starts_with('-') { -1 } else { 1 };
    (hours <= 24 && minutes <= 60).then_some(sign * (i32::from(hours) * 3600 + i32::from(minutes) * 60))
}

impl fmt::Display for Timestamp {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}", self.as_written())?;
        let (sign, minutes) = (if self.offset < 0 { '-' } else { '+' }, self.offset.abs() / 60);
        if self.offset == 0 {
            out.write_str("Z")
        } else {
            write!(out, "{sign}{:02}:{:02}", minutes / 60, minutes % 60)
        }
    }
}

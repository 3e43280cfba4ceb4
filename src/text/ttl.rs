//! The label that gives an object a time to live.

use jiff::civil::{Date, DateTime};
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};

use super::duration;

pub const LABEL: &str = "cleanup.kyverno.io/ttl";

/// When the time is up for an object whose label holds `ttl`.
pub fn expiry(ttl: &str, created: Option<Timestamp>) -> Result<Timestamp, String> {
    let expiry =
        lifetime(ttl).and_then(|lifetime| created?.checked_add(lifetime).ok()).or_else(|| moment(ttl));
    expiry.ok_or_else(|| {
        format!("{LABEL} is `{ttl}`; expected the like of 90m, 7d, 2030-01-31 or 2030-01-31T153000Z")
    })
}

/// One of Go's durations, perhaps after weeks and days.
pub fn lifetime(text: &str) -> Option<SignedDuration> {
    let (mut rest, mut total) = (text, SignedDuration::ZERO);
    for (unit, hours) in [('w', 7 * 24), ('d', 24)] {
        if let Some((number, after)) = rest.split_once(unit) {
            let hours = hours * i64::from(number.parse::<u32>().ok()?);
            (rest, total) = (after, total.checked_add(SignedDuration::from_secs(hours * 3600))?);
        }
    }
    if rest.is_empty() && !text.is_empty() {
        return Some(total);
    }
    total.checked_add(SignedDuration::from_nanos(duration::parse(rest)?))
}

/// ISO 8601 without the colons, which a label cannot hold.
fn moment(text: &str) -> Option<Timestamp> {
    let time = match text.len() {
        10 => Date::strptime("%Y-%m-%d", text).map(DateTime::from),
        18 => DateTime::strptime("%Y-%m-%dT%H%M%SZ", text),
        _ => return None,
    };
    Offset::UTC.to_timestamp(time.ok()?).ok()
}

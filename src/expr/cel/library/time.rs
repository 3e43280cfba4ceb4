//! Timestamps and durations, and Kyverno's `time` functions.

use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use super::Body::{Impure, Pure, Quick};
use super::conversions::{parsed, unchanged};
use super::timestamp::parse_offset;
use super::{Answer, Arguments, Function, Timestamp, overflow};
use crate::expr::cel::Val;
use crate::expr::{Eval, Fault};
use crate::text::duration::{self, HOUR, MILLISECOND, MINUTE, SECOND};

pub const FUNCTIONS: &[Function] = &[
    ("duration(duration): duration", Quick(unchanged)),
    (
        "duration(string): duration",
        Pure(|call| {
            parsed(duration::parse(call.text(0)).map(Val::Duration), "google.protobuf.Duration", call)
        }),
    ),
    ("timestamp(timestamp): timestamp", Quick(unchanged)),
    (
        "timestamp(string): timestamp",
        Pure(|call| {
            parsed(Timestamp::parse(call.text(0)).map(Val::Timestamp), "google.protobuf.Timestamp", call)
        }),
    ),
    (
        "timestamp(int): timestamp",
        Quick(|call| instant(Timestamp::from_nanoseconds(i128::from(call.int(0)) * i128::from(SECOND)))),
    ),
    ("int(timestamp): int", Quick(|call| Ok(Val::Int(call.timestamp(0).seconds())))),
    ("int(duration): int", Quick(|call| Ok(Val::Int(call.int(0))))),
    ("string(timestamp): string", Quick(|call| call.string(call.timestamp(0)))),
    ("string(duration): string", Quick(|call| call.string(Seconds(call.int(0))))),
    ("_+_(duration, duration): duration", Quick(|call| span(call.int(0).checked_add(call.int(1))))),
    ("_-_(duration, duration): duration", Quick(|call| span(call.int(0).checked_sub(call.int(1))))),
    (
        "_+_(timestamp, duration): timestamp",
        Quick(|call| instant(call.timestamp(0).shifted(call.int(1).into()))),
    ),
    (
        "_+_(duration, timestamp): timestamp",
        Quick(|call| instant(call.timestamp(1).shifted(call.int(0).into()))),
    ),
    (
        "_-_(timestamp, duration): timestamp",
        Quick(|call| instant(call.timestamp(0).shifted(-i128::from(call.int(1))))),
    ),
    (
        "_-_(timestamp, timestamp): duration",
        Quick(|call| {
            span((call.timestamp(0).nanoseconds() - call.timestamp(1).nanoseconds()).try_into().ok())
        }),
    ),
    ("duration::getHours(): int", Quick(|call| Ok(Val::Int(call.int(0) / HOUR)))),
    ("duration::getMinutes(): int", Quick(|call| Ok(Val::Int(call.int(0) / MINUTE)))),
    ("duration::getSeconds(): int", Quick(|call| Ok(Val::Int(call.int(0) / SECOND)))),
    ("duration::getMilliseconds(): int", Quick(|call| Ok(Val::Int(call.int(0) / MILLISECOND)))),
    ("timestamp::getFullYear(string?): int", Pure(|call| part(call, |time| time.year()))),
    ("timestamp::getMonth(string?): int", Pure(|call| part(call, |time| (time.month() - 1).into()))),
    ("timestamp::getDayOfYear(string?): int", Pure(|call| part(call, |time| time.day_of_year() - 1))),
    ("timestamp::getDayOfMonth(string?): int", Pure(|call| part(call, |time| (time.day() - 1).into()))),
    ("timestamp::getDate(string?): int", Pure(|call| part(call, |time| time.day().into()))),
    (
        "timestamp::getDayOfWeek(string?): int",
        Pure(|call| part(call, |time| time.weekday().to_sunday_zero_offset().into())),
    ),
    ("timestamp::getHours(string?): int", Pure(|call| part(call, |time| time.hour().into()))),
    ("timestamp::getMinutes(string?): int", Pure(|call| part(call, |time| time.minute().into()))),
    ("timestamp::getSeconds(string?): int", Pure(|call| part(call, |time| time.second().into()))),
    ("timestamp::getMilliseconds(string?): int", Pure(|call| part(call, |time| time.millisecond()))),
    (
        "time.now(): timestamp",
        Impure(|_| instant(Timestamp::from_nanoseconds(jiff::Timestamp::now().as_nanosecond()))),
    ),
    ("time.truncate(timestamp, duration): timestamp", Quick(truncate)),
    ("time.toCron(timestamp): string", Quick(to_cron)),
];

/// A duration as CEL writes it: `90.5s`.
pub struct Seconds(pub i64);

impl std::fmt::Display for Seconds {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{}s", (self.0 / SECOND) as f64 + (self.0 % SECOND) as f64 / SECOND as f64)
    }
}

fn instant<'a>(time: Option<Timestamp>) -> Answer<'a> {
    time.map(Val::Timestamp).ok_or(Fault::Error("timestamp overflow"))
}

fn span<'a>(nanoseconds: Option<i64>) -> Answer<'a> {
    nanoseconds.map(Val::Duration).ok_or_else(overflow)
}

fn part<'a>(call: &Arguments<'a, '_>, pick: fn(DateTime) -> i16) -> Answer<'a> {
    Ok(Val::Int(pick(call.timestamp(0).civil(zone_offset(call)?)).into()))
}

/// The offset, at the receiver's time, of the zone in the second argument: a name or `HH:MM`.
fn zone_offset<'a>(call: &Arguments<'a, '_>) -> Eval<'a, i32> {
    let (name, seconds) = (call.text(1), call.timestamp(0).seconds());
    let time = jiff::Timestamp::from_second(seconds).unwrap_or(jiff::Timestamp::MAX);
    let offset = match name {
        "" | "UTC" => Some(0),
        _ if name.contains(':') => parse_offset(name),
        _ => TimeZone::get(name).ok().map(|zone| zone.to_offset(time).seconds()),
    };
    offset.map_or_else(|| call.fail(format_args!("unknown time zone {name}")), Ok)
}

fn truncate<'a>(call: &Arguments<'a, '_>) -> Answer<'a> {
    let (time, unit) = (call.timestamp(0), i128::from(call.int(1)).max(1));
    instant(time.shifted(-(time.age_of_calendar() % unit)))
}

fn to_cron<'a>(call: &Arguments<'a, '_>) -> Answer<'a> {
    let time = call.timestamp(0).as_written();
    let weekday = time.weekday().to_sunday_zero_offset();
    call.string(format_args!("{} {} {} {} {weekday}", time.minute(), time.hour(), time.day(), time.month()))
}

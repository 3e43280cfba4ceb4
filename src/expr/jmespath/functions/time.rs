//! Kyverno's functions on times, which are RFC 3339 strings unless a Go layout says otherwise.

use super::Function;
use super::Type::{Bool, Text};
use super::call::Call;
use crate::expr::Eval;
use crate::text::duration::{self, SECOND};
use crate::text::go_time::{RFC3339, Time};
use crate::value::Value;

/// Go's zero time, the start of the year 1, in seconds from the Unix epoch.
const YEAR_ONE: i128 = -62_135_596_800;

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("time_add", &[Text, Text], Text, add).note("moves a time by a duration"),
    Function::new("time_after", &[Text, Text], Bool, |call| ascending(call, &[1, 0]))
        .note("tells whether the first time is later than the second"),
    Function::new("time_before", &[Text, Text], Bool, |call| ascending(call, &[0, 1]))
        .note("tells whether the first time is earlier than the second"),
    Function::new("time_between", &[Text, Text, Text], Bool, |call| ascending(call, &[1, 0, 2]))
        .note("tells whether the first time is later than the second and earlier than the third"),
    Function::new("time_diff", &[Text, Text], Text, diff).note("gives the duration from the first time to the second"),
    Function::new("time_now", &[], Text, |call| show(call, now(), jiff::Zoned::now().offset().seconds()))
        .note("gives the present time in the local zone"),
    Function::new("time_now_utc", &[], Text, |call| show(call, now(), 0)).note("gives the present time in UTC"),
    Function::new("time_parse", &[Text, Text], Text, parse)
        .note("reads the second string by a Go layout; a layout that is a number means seconds since 1970"),
    Function::new("time_since", &[Text, Text, Text], Text, since)
        .note("gives the duration between two times of a Go layout; an empty layout is RFC 3339, an empty end is now"),
    Function::new("time_to_cron", &[Text], Text, to_cron).note("gives the cron schedule that fires at a time"),
    Function::new("time_truncate", &[Text, Text], Text, truncate).note("rounds a time down to a multiple of a duration"),
    Function::new("time_utc", &[Text], Text, |call| show(call, time(call, RFC3339, 0)?.unix_nanos(), 0))
        .note("gives the same instant in UTC"),
];

fn now() -> i128 {
    jiff::Timestamp::now().as_nanosecond()
}

fn time<'a>(call: &Call<'a, '_>, layout: &str, index: usize) -> Eval<'a, Time> {
    let text = call.text(index);
    call.rt.spend(layout.len())?;
    Time::parse(layout, text)
        .ok_or_else(|| call.error(format_args!("{text:?} is no time of the layout {layout:?}")))
}

fn duration<'a>(call: &Call<'a, '_>, index: usize) -> Eval<'a, i128> {
    let text = call.text(index);
    duration::parse(text).map(i128::from).ok_or_else(|| call.error(format_args!("{text:?} is no duration")))
}

fn show<'a>(call: &Call<'a, '_>, unix_nanos: i128, offset: i32) -> Eval<'a> {
    call.display(
        Time::from_unix_nanos(unix_nanos, offset).ok_or_else(|| call.error("the time is out of range"))?,
    )
}

/// As in Go, a span stops growing at about 292 years.
fn show_span<'a>(call: &Call<'a, '_>, start: i128, end: i128) -> Eval<'a> {
    call.display(duration::Formatted((end - start).clamp(i64::MIN.into(), i64::MAX.into()) as i64))
}

fn add<'a>(call: &Call<'a, '_>) -> Eval<'a> {
    let start = time(call, RFC3339, 0)?;
    show(call, start.unix_nanos() + duration(call, 1)?, start.offset)
}

/// Whether the arguments at `indexes` are each later than the one before.
fn ascending<'a>(call: &Call<'a, '_>, indexes: &[usize]) -> Eval<'a> {
    let (mut previous, mut ascends) = (i128::MIN, true);
    for &index in indexes {
        let instant = time(call, RFC3339, index)?.unix_nanos();
        ascends &= previous < instant;
        previous = instant;
    }
    Ok(Value::Bool(ascends))
}

fn diff<'a>(call: &Call<'a, '_>) -> Eval<'a> {
    show_span(call, time(call, RFC3339, 0)?.unix_nanos(), time(call, RFC3339, 1)?.unix_nanos())
}

fn parse<'a>(call: &Call<'a, '_>) -> Eval<'a> {
    let (layout, text) = (call.text(0), call.text(1));
    if layout.parse::<i64>().is_err() {
        return call.display(time(call, layout, 1)?);
    }
    let seconds: i64 =
        text.parse().map_err(|_| call.error(format_args!("{text:?} is no number of seconds")))?;
    show(call, i128::from(seconds) * i128::from(SECOND), 0)
}

fn since<'a>(call: &Call<'a, '_>) -> Eval<'a> {
    let layout = if call.text(0).is_empty() { RFC3339 } else { call.text(0) };
    let start = time(call, layout, 1)?.unix_nanos();
    let end = if call.text(2).is_empty() { now() } else { time(call, layout, 2)?.unix_nanos() };
    show_span(call, start, end)
}

fn to_cron<'a>(call: &Call<'a, '_>) -> Eval<'a> {
    let clock = time(call, RFC3339, 0)?.clock;
    let weekday = clock.weekday().to_sunday_zero_offset();
    call.display(format_args!(
        "{} {} {} {} {weekday}",
        clock.minute(),
        clock.hour(),
        clock.day(),
        clock.month()
    ))
}

fn truncate<'a>(call: &Call<'a, '_>) -> Eval<'a> {
    let (time, unit) = (time(call, RFC3339, 0)?, duration(call, 1)?);
    let excess = (time.unix_nanos() - YEAR_ONE * i128::from(SECOND)).rem_euclid(unit.max(1));
    show(call, time.unix_nanos() - excess, time.offset)
}

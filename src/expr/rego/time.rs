//! The functions for time. An instant is a number of nanoseconds, or that with the name of a zone.

use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, Zoned};
use regorus::Value as Term;

use super::function::{Provided, function, text};
use super::meter;
use crate::text::duration;
use crate::text::go_time::{RFC3339, Time};

/// The layouts that OPA knows by name.
const LAYOUTS: [(&str, &str); 10] = [
    ("ANSIC", "Mon Jan _2 15:04:05 2006"),
    ("UnixDate", "Mon Jan _2 15:04:05 MST 2006"),
    ("RubyDate", "Mon Jan 02 15:04:05 -0700 2006"),
    ("RFC822", "02 Jan 06 15:04 MST"),
    ("RFC822Z", "02 Jan 06 15:04 -0700"),
    ("RFC850", "Monday, 02-Jan-06 15:04:05 MST"),
    ("RFC1123", "Mon, 02 Jan 2006 15:04:05 MST"),
    ("RFC1123Z", "Mon, 02 Jan 2006 15:04:05 -0700"),
    ("RFC3339", RFC3339),
    ("RFC3339Nano", RFC3339),
];

pub fn own(name: &str) -> Option<Provided> {
    Some(match name {
        "time.now_ns" => function(|[]| nanoseconds(meter::now().as_nanosecond())),
        "time.parse_duration_ns" => function(|[value]| long_duration(text(value)?).map(Term::from)),
        "time.parse_rfc3339_ns" => {
            function(|[value]| nanoseconds(Time::parse(RFC3339, text(value)?)?.unix_nanos()))
        }
        "time.parse_ns" => function(|[layout, value]| {
            let named = LAYOUTS.iter().find(|(name, _)| Some(*name) == text(layout));
            nanoseconds(Time::parse(named.map(|it| it.1).or(text(layout))?, text(value)?)?.unix_nanos())
        }),
        "time.date" => function(|[instant]| Some(numbers(&parts(&zoned(instant)?)[..3]))),
        "time.clock" => function(|[instant]| Some(numbers(&parts(&zoned(instant)?)[3..]))),
        "time.weekday" => function(|[instant]| Some(zoned(instant)?.strftime("%A").to_string().into())),
        "time.add_date" => function(|[instant, years, months, days]| {
            let (start, [years, months, days]) =
                (zoned(instant)?, [years, months, days].map(|it| it.as_i64().ok()));
            // As in Go, a day that its month lacks runs over into the next.
            let months = Span::new().try_months(years?.checked_mul(12)?.checked_add(months?)?).ok()?;
            let days = Span::new().try_days(days?.checked_add(i64::from(start.day()) - 1)?).ok()?;
            let end = start.first_of_month().ok()?.checked_add(months).ok()?.checked_add(days).ok()?;
            nanoseconds(end.timestamp().as_nanosecond())
        }),
        "time.diff" => function(|[a, b]| {
            let a = zoned(a)?;
            let b = zoned(b)?.with_time_zone(a.time_zone().clone());
            Some(numbers(&if a < b { difference(&a, &b) } else { difference(&b, &a) }))
        }),
        _ => return None,
    })
}

/// Go's durations, to which OPA adds days, weeks and years.
fn long_duration(text: &str) -> Option<i64> {
    if !text.contains(['d', 'w', 'y']) {
        return duration::parse(text);
    }
    let (sign, rest) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
    let mut total = 0_i64;
    for term in rest.split_inclusive(['d', 'w', 'y']) {
        let units = [('d', 24), ('w', 7 * 24), ('y', 365 * 24)];
        let long = units.into_iter().find_map(|(unit, hours)| Some((term.strip_suffix(unit)?, hours)));
        let Some((start, hours)) = long else {
            total = total.checked_add(duration::parse(term)?)?;
            continue;
        };
        let short = start.trim_end_matches(|it: char| it.is_ascii_digit() || it == '.');
        let long = duration::parse(&format!("{}h", start.strip_prefix(short)?))?.checked_mul(hours)?;
        total = total.checked_add(long)?.checked_add(duration::parse(&format!("{short}0s"))?)?;
    }
    total.checked_mul(sign)
}

fn nanoseconds(count: i128) -> Option<Term> {
    i64::try_from(count).ok().map(Term::from)
}

/// The zone of the machine would come from its environment, so `Local` is UTC.
fn zoned(instant: &Term) -> Option<Zoned> {
    let (count, zone) = match instant {
        Term::Array(_) => (&instant[0], text(&instant[1]).unwrap_or_default()),
        count => (count, ""),
    };
    let zone = if matches!(zone, "" | "UTC" | "Local") { TimeZone::UTC } else { TimeZone::get(zone).ok()? };
    Some(Timestamp::from_nanosecond(count.as_i64().ok()?.into()).ok()?.to_zoned(zone))
}

fn parts(time: &Zoned) -> [i32; 6] {
    [
        time.year().into(),
        time.month().into(),
        time.day().into(),
        time.hour().into(),
        time.minute().into(),
        time.second().into(),
    ]
}

/// Years, months, days, hours, minutes and seconds, each borrowing from the one before it.
fn difference(earlier: &Zoned, later: &Zoned) -> [i32; 6] {
    let (from, mut left) = (parts(earlier), parts(later));
    let sizes = [0, 12, earlier.days_in_month().into(), 24, 60, 60];
    let mut borrowed = 0;
    for ((part, from), size) in left.iter_mut().zip(from).zip(sizes).rev() {
        *part -= from + borrowed;
        borrowed = i32::from(*part < 0);
        *part += borrowed * size;
    }
    left
}

fn numbers(all: &[i32]) -> Term {
    all.iter().copied().map(Term::from).collect::<Vec<_>>().into()
}

//! `'%s has %d'.format([…])`, in the version of the strings extension that Kubernetes and Kyverno pin.

use std::fmt::{self, Write};

use super::Body::Pure;
use super::time::Seconds;
use super::{Answer, Arguments, Function};
use crate::expr::cel::{List, Map, Val, descend};
use crate::expr::{Eval, Fault, Runtime};
use crate::text::go_format::{General, Quoted};
use crate::value::{ArenaString, ArenaVec};

pub const FUNCTIONS: &[Function] = &[("string::format(list): string", Pure(format))];

const DEFAULT_PRECISION: usize = 6;
/// Well past the last digit of any double.
const MAX_PRECISION: usize = 2_000;

fn format<'a>(call: &Arguments<'a, '_>) -> Answer<'a> {
    let mut writer = Writer::new(call.runtime);
    let (mut rest, mut used) = (call.text(0), 0);
    while let Some((literal, clause)) = rest.split_once('%') {
        writer.text(literal)?;
        if let Some(after) = clause.strip_prefix('%') {
            writer.text("%")?;
            rest = after;
            continue;
        }
        let Some(value) = call.list(1).get(used) else {
            return call.fail(format_args!("index {used} out of range"));
        };
        let Some((precision, verb, after)) = parse_clause(clause) else {
            return call.fail(format_args!("could not parse formatting clause"));
        };
        writer.clause(verb, precision, value)?;
        (rest, used) = (after, used + 1);
    }
    writer.text(rest)?;
    Ok(Val::String(writer.out.into_bump_str()))
}

/// The precision and the verb that follow a `%`, and the text after them.
fn parse_clause(clause: &str) -> Option<(usize, char, &str)> {
    let (precision, rest) = match clause.strip_prefix('.') {
        Some(rest) => {
            let (digits, rest) = rest.split_at(rest.find(|letter: char| !letter.is_ascii_digit())?);
            (digits.parse().ok().filter(|precision| *precision <= MAX_PRECISION)?, rest)
        }
        None => (DEFAULT_PRECISION, clause),
    };
    let mut letters = rest.chars();
    Some((precision, letters.next()?, letters.as_str()))
}

struct Writer<'a, 'r> {
    out: ArenaString<'a>,
    runtime: &'r Runtime<'a>,
}

impl<'a, 'r> Writer<'a, 'r> {
    fn new(runtime: &'r Runtime<'a>) -> Self {
        Self { out: ArenaString::new_in(runtime.arena()), runtime }
    }

    fn text(&mut self, text: &str) -> Eval<'a, ()> {
        self.runtime.reserve(text.len())?;
        self.out.push_str(text);
        Ok(())
    }

    fn write(&mut self, short: impl fmt::Display) -> Eval<'a, ()> {
        self.runtime.spend(2)?;
        write!(self.out, "{short}").map_err(|error| self.runtime.error(format_args!("{error}")))
    }

    fn clause(&mut self, verb: char, precision: usize, value: Val<'a>) -> Eval<'a, ()> {
        match (verb, value) {
            ('s', _) => self.value(value),
            ('d', Val::Int(_) | Val::Uint(_)) => self.value(value),
            ('f', Val::Double(number)) => self.fixed(number, precision),
            ('e', Val::Double(number)) => self.scientific(number, precision),
            ('f' | 'e', Val::String(word @ ("NaN" | "Infinity" | "-Infinity"))) => {
                self.clause(verb, precision, Val::Double(word.parse().unwrap_or(f64::NAN)))
            }
            ('b', Val::Bool(truth)) => self.write(u8::from(truth)),
            ('b' | 'o' | 'x' | 'X', Val::Int(number)) => {
                self.integer(verb, number < 0, number.unsigned_abs())
            }
            ('b' | 'o' | 'x' | 'X', Val::Uint(number)) => self.integer(verb, false, number),
            ('x' | 'X', Val::String(text)) => self.hex(verb, text.as_bytes()),
            ('x' | 'X', Val::Bytes(bytes)) => self.hex(verb, bytes),
            ('d' | 'f' | 'e' | 'b' | 'o' | 'x' | 'X', _) => Err(self.unfit(verb, value)),
            _ => Err(self.runtime.error(format_args!(
                "could not parse formatting clause: unrecognized formatting clause \"{verb}\""
            ))),
        }
    }

    fn unfit(&self, verb: char, value: Val<'a>) -> Fault<'a> {
        self.runtime
            .error(format_args!("error during formatting: %{verb} cannot be used on {}", value.kind().name()))
    }

    fn integer(&mut self, verb: char, negative: bool, size: u64) -> Eval<'a, ()> {
        let sign = if negative { "-" } else { "" };
        match verb {
            'b' => self.write(format_args!("{sign}{size:b}")),
            'o' => self.write(format_args!("{sign}{size:o}")),
            'x' => self.write(format_args!("{sign}{size:x}")),
            _ => self.write(format_args!("{sign}{size:X}")),
        }
    }

    fn hex(&mut self, verb: char, bytes: &[u8]) -> Eval<'a, ()> {
        bytes.iter().try_for_each(|byte| {
            if verb == 'x' {
                self.write(format_args!("{byte:02x}"))
            } else {
                self.write(format_args!("{byte:02X}"))
            }
        })
    }

    /// With commas between thousands.
    fn fixed(&mut self, number: f64, precision: usize) -> Eval<'a, ()> {
        if let Some(word) = non_finite(number) {
            return self.text(word);
        }
        self.runtime.spend(precision)?;
        let plain = self.runtime.text(format_args!("{:.precision$}", number.abs()));
        let (whole, fraction) = plain.split_at(plain.find('.').unwrap_or(plain.len()));
        self.text(if number < 0.0 { "-" } else { "" })?;
        for (index, digit) in whole.char_indices() {
            let comma = if index > 0 && (whole.len() - index).is_multiple_of(3) { "," } else { "" };
            self.write(format_args!("{comma}{digit}"))?;
        }
        self.text(fraction)
    }

    /// As `1.052500×10⁰³`. What is written as a precision acts as a width.
    fn scientific(&mut self, number: f64, width: usize) -> Eval<'a, ()> {
        self.runtime.spend(width)?;
        let plain = self.runtime.text(format_args!("{number:.DEFAULT_PRECISION$e}"));
        let (digits, exponent) = plain.split_once('e').unwrap_or_default();
        let mut text = Self::new(self.runtime);
        text.write(format_args!("{digits}×10{}", if exponent.starts_with('-') { "⁻" } else { "" }))?;
        for digit in self.runtime.text(format_args!("{:0>2}", exponent.trim_start_matches('-'))).bytes() {
            text.out.extend("⁰¹²³⁴⁵⁶⁷⁸⁹".chars().nth(usize::from(digit - b'0')));
        }
        self.write(format_args!("{:>width$}", non_finite(number).unwrap_or(&text.out)))
    }

    fn value(&mut self, value: Val<'a>) -> Eval<'a, ()> {
        match value {
            Val::Null => self.text("null"),
            Val::Bool(truth) => self.write(truth),
            Val::Int(number) => self.write(number),
            Val::Uint(number) => self.write(number),
            Val::Double(number) => self.write(General(number)),
            Val::String(text) => self.text(text),
            Val::Bytes(bytes) => self.text(str::from_utf8(bytes).map_err(|_| self.unfit('s', value))?),
            Val::Duration(span) => self.write(Seconds(span)),
            Val::Timestamp(time) => self.write(time),
            Val::Type(kind) => self.text(kind.name()),
            _ if let Some(list) = value.as_list() => descend(|| self.list(list)),
            _ if let Some(map) = value.as_map() => descend(|| self.map(map)),
            _ => Err(self.unfit('s', value)),
        }
    }

    /// Inside a list or a map, a value is written as its literal.
    fn literal(&mut self, value: Val<'a>) -> Eval<'a, ()> {
        self.runtime.spend(4 * value.weight())?;
        match value {
            Val::Double(number) if number.is_finite() => {
                self.write(format_args!("{number:.DEFAULT_PRECISION$}"))
            }
            Val::Double(number) => self.write(format_args!("\"{}\"", General(number))),
            Val::String(text) => self.write(Quoted(text)),
            Val::Bytes(bytes) if let Ok(text) = str::from_utf8(bytes) => {
                self.write(format_args!("b{}", Quoted(text)))
            }
            Val::Duration(span) => self.write(format_args!("duration(\"{}\")", Seconds(span))),
            Val::Timestamp(time) => self.write(format_args!("timestamp(\"{time}\")")),
            _ => self.value(value),
        }
    }

    fn list(&mut self, list: List<'a>) -> Eval<'a, ()> {
        self.text("[")?;
        for (index, item) in list.iter().enumerate() {
            self.write(if index == 0 { "" } else { ", " })?;
            self.literal(item)?;
        }
        self.text("]")
    }

    /// Sorted by the text of the keys.
    fn map(&mut self, map: Map<'a>) -> Eval<'a, ()> {
        let mut entries = ArenaVec::new_in(self.runtime.arena());
        for (key, value) in map.iter() {
            let mut name = Self::new(self.runtime);
            name.literal(key)?;
            entries.push((name.out.into_bump_str(), value));
        }
        entries.sort_unstable_by_key(|entry| entry.0);
        self.text("{")?;
        for (index, (name, value)) in entries.into_iter().enumerate() {
            self.write(format_args!("{}{name}:", if index == 0 { "" } else { ", " }))?;
            self.literal(value)?;
        }
        self.text("}")
    }
}

fn non_finite(number: f64) -> Option<&'static str> {
    match number {
        f64::INFINITY => Some("∞"),
        f64::NEG_INFINITY => Some("-∞"),
        _ => number.is_nan().then_some("NaN"),
    }
}

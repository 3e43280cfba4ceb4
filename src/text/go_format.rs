//! Numbers and strings displayed as Go's `fmt` and `encoding/json` write them, since messages and
//! string comparisons in policies depend on the exact text.

use std::fmt::{self, Display, Formatter, Write};

/// `%v` and `%g`: the shortest digits, with an exponent from a million up (`1e+06`).
#[derive(Clone, Copy, Debug)]
pub struct General(pub f64);

/// `%E` with the shortest digits, which is `strconv.FormatFloat(x, 'E', -1, 64)`: `1.5E+00`.
#[derive(Clone, Copy, Debug)]
pub struct Scientific(pub f64);

/// `%f`: six decimal places.
#[derive(Clone, Copy, Debug)]
pub struct Fixed(pub f64);

/// A finite number as `encoding/json` writes it: `3` rather than `3.0`, an exponent from 1e21 up.
#[derive(Clone, Copy, Debug)]
pub struct JsonNumber(pub f64);

/// `%q`: a double-quoted Go string.
#[derive(Clone, Copy, Debug)]
pub struct Quoted<'a>(pub &'a str);

impl Display for General {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.0 == 0.0 || (1e-4..1e6).contains(&self.0.abs()) {
            return write!(f, "{}", self.0);
        }
        write_scientific(f, self.0, 'e', 2)
    }
}

impl Display for Scientific {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write_scientific(f, self.0, 'E', 2)
    }
}

impl Display for Fixed {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match non_finite(self.0) {
            Some(name) => f.write_str(name),
            None => write!(f, "{:.6}", self.0),
        }
    }
}

impl Display for JsonNumber {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.0 == 0.0 || (1e-6..1e21).contains(&self.0.abs()) {
            return write!(f, "{}", self.0);
        }
        write_scientific(f, self.0, 'e', 1)
    }
}

fn non_finite(number: f64) -> Option<&'static str> {
    match number {
        f64::INFINITY => Some("+Inf"),
        f64::NEG_INFINITY => Some("-Inf"),
        _ => number.is_nan().then_some("NaN"),
    }
}

fn write_scientific(f: &mut Formatter<'_>, number: f64, mark: char, digits: usize) -> fmt::Result {
    if let Some(name) = non_finite(number) {
        return f.write_str(name);
    }
    // The longest is `-1.2345678901234567e-308`.
    let mut buffer = std::io::Cursor::new([0_u8; 32]);
    std::io::Write::write_fmt(&mut buffer, format_args!("{number:e}")).map_err(|_| fmt::Error)?;
    let text = std::str::from_utf8(buffer.get_ref()).map_err(|_| fmt::Error)?;
    let text = text.trim_end_matches('\0');
    let (mantissa, exponent) = text.split_once('e').ok_or(fmt::Error)?;
    match exponent.strip_prefix('-') {
        Some(exponent) => write!(f, "{mantissa}{mark}-{exponent:0>digits$}"),
        None => write!(f, "{mantissa}{mark}+{exponent:0>digits$}"),
    }
}

impl Display for Quoted<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        for c in self.0.chars() {
            match c {
                _ if let Some(escape) = short_escape(c) => f.write_str(escape),
                _ if c.is_ascii_control() => write!(f, "\\x{:02x}", u32::from(c)),
                _ if is_invisible(c) => write!(f, "\\u{:04x}", u32::from(c)),
                _ => f.write_char(c),
            }?;
        }
        f.write_char('"')
    }
}

fn short_escape(c: char) -> Option<&'static str> {
    Some(match c {
        '"' => "\\\"",
        '\\' => "\\\\",
        '\n' => "\\n",
        '\r' => "\\r",
        '\t' => "\\t",
        '\x07' => "\\a",
        '\x0b' => "\\v",
        '\x08' => "\\b",
        '\x0c' => "\\f",
        _ => return None,
    })
}

/// Controls, unusual spaces and the common formatting characters.
fn is_invisible(c: char) -> bool {
    c.is_control()
        || (c.is_whitespace() && c != ' ')
        || matches!(
            c,
            '\u{ad}' | '\u{200b}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{206f}' | '\u{feff}'
        )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers() {
        assert_eq!(General(999_999.5).to_string(), "999999.5");
        assert_eq!(General(1e6).to_string(), "1e+06");
        assert_eq!(General(-0.000_012_5).to_string(), "-1.25e-05");
        assert_eq!(General(f64::INFINITY).to_string(), "+Inf");
        assert_eq!(Scientific(1.5).to_string(), "1.5E+00");
        assert_eq!(Fixed(2.0).to_string(), "2.000000");
        assert_eq!(JsonNumber(1e6).to_string(), "1000000");
        assert_eq!(JsonNumber(1e21).to_string(), "1e+21");
        assert_eq!(JsonNumber(1e-7).to_string(), "1e-7");
    }

    #[test]
    fn strings() {
        let text = "é\"<\n\x01\u{a0}";
        assert_eq!(Quoted(text).to_string(), r#""é\"<\n\x01\u00a0""#);
    }
}

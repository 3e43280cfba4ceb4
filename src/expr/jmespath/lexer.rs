//! Splits an expression into tokens.

use serde_json::Value as Json;

use super::ast::Comparator;
use super::{Dialect, SyntaxError};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Token {
    Name(String),
    QuotedName(String),
    Literal(Json),
    Number(i64),
    /// `$name`, without the `$`.
    Binding(String),
    Compare(Comparator),
    /// Any other operator or bracket, as written.
    Symbol(&'static str),
    End,
}

/// Longer spellings come before their prefixes.
const COMPARATORS: [(&str, Comparator); 6] = [
    ("==", Comparator::Equal),
    ("!=", Comparator::NotEqual),
    ("<=", Comparator::LessOrEqual),
    (">=", Comparator::GreaterOrEqual),
    ("<", Comparator::Less),
    (">", Comparator::Greater),
];
const SYMBOLS: [&str; 18] =
    [".", "[]", "[?", "||", "&&", "[", "]", "(", ")", "{", "}", ",", ":", "*", "@", "|", "&", "!"];

impl Token {
    /// The token in words, for errors.
    pub(super) fn describe(&self) -> String {
        match self {
            Self::Name(name) | Self::QuotedName(name) => format!("the name {name:?}"),
            Self::Binding(name) => format!("the variable ${name}"),
            Self::Literal(_) => "a literal".into(),
            Self::Number(number) => format!("the number {number}"),
            Self::Compare(_) => "a comparison".into(),
            Self::Symbol(symbol) => format!("'{symbol}'"),
            Self::End => "the end of the expression".into(),
        }
    }
}

/// The tokens with their offsets.
pub(super) fn tokenize(text: &str, dialect: Dialect) -> Result<Vec<(usize, Token)>, SyntaxError> {
    let mut tokens = Vec::new();
    let mut rest = text;
    loop {
        rest = rest.trim_start_matches([' ', '\t', '\n', '\r']);
        let offset = text.len() - rest.len();
        let Some(first) = rest.chars().next() else { return Ok(tokens) };
        let extra = (dialect == Dialect::Community).then(|| community_token(rest)).flatten();
        let token = extra.map_or_else(|| token(first, rest), Ok);
        let (token, after) = token.map_err(|message| SyntaxError::new(offset, message))?;
        tokens.push((offset, token));
        rest = after;
    }
}

fn community_token(text: &str) -> Option<(Token, &str)> {
    if text.starts_with('$') {
        let (name, rest) = split_run(text, |byte| byte.is_ascii_alphanumeric() || byte == b'_');
        return Some((Token::Binding(name.trim_start_matches('$').into()), rest));
    }
    let (symbol, rest) =
        ["+", "-", "/", "%"].into_iter().find_map(|sign| Some((sign, text.strip_prefix(sign)?)))?;
    let is_number = symbol == "-" && rest.starts_with(|next: char| next.is_ascii_digit());
    (!is_number).then_some((Token::Symbol(symbol), rest))
}

fn token(first: char, text: &str) -> Result<(Token, &str), String> {
    match first {
        'a'..='z' | 'A'..='Z' | '_' => {
            let (name, rest) = split_run(text, |byte| byte.is_ascii_alphanumeric() || byte == b'_');
            Ok((Token::Name(name.into()), rest))
        }
        '-' | '0'..='9' => {
            let (digits, rest) = split_run(text, |byte| byte.is_ascii_digit());
            let number = digits.parse().map_err(|_| match digits {
                "-" => "unexpected '-' (a name that contains one needs double quotes)".into(),
                _ => format!("the number {digits} is too large"),
            })?;
            Ok((Token::Number(number), rest))
        }
        '"' => {
            let (inside, rest) = delimited(text, b'"').ok_or("the quoted name is not closed")?;
            let name = serde_json::from_str(&format!("\"{inside}\""));
            Ok((Token::QuotedName(name.map_err(|error| format!("invalid quoted name: {error}"))?), rest))
        }
        '`' => {
            let (inside, rest) = delimited(text, b'`').ok_or("the literal is not closed")?;
            let json = serde_json::from_str(&inside.replace("\\`", "`"));
            Ok((Token::Literal(json.map_err(|error| format!("the literal is not JSON ({error})"))?), rest))
        }
        '\'' => {
            let (inside, rest) = raw_string(text).ok_or("the string is not closed")?;
            Ok((Token::Literal(inside.replace("\\'", "'").into()), rest))
        }
        _ => operator(text).ok_or_else(|| format!("unexpected character {first:?}")),
    }
}

fn operator(text: &str) -> Option<(Token, &str)> {
    let comparators =
        COMPARATORS.into_iter().map(|(spelling, comparator)| (spelling, Token::Compare(comparator)));
    let symbols = SYMBOLS.into_iter().map(|symbol| (symbol, Token::Symbol(symbol)));
    comparators.chain(symbols).find_map(|(spelling, token)| Some((token, text.strip_prefix(spelling)?)))
}

/// Splits after the first character, which is ASCII, and those that continue it.
fn split_run(text: &str, continues: fn(u8) -> bool) -> (&str, &str) {
    let length = 1 + text.bytes().skip(1).take_while(|&byte| continues(byte)).count();
    text.split_at_checked(length).unwrap_or((text, ""))
}

/// What stands between the opening delimiter and the next one that is not escaped, and the rest.
fn delimited(text: &str, delimiter: u8) -> Option<(&str, &str)> {
    let mut escaped = true;
    let end = text.bytes().position(|byte| {
        let closes = !escaped && byte == delimiter;
        escaped = !escaped && byte == b'\\';
        closes
    })?;
    Some((text.get(1..end)?, text.get(end + 1..)?))
}

/// In a raw string a backslash escapes a quote and nothing else, not even a backslash.
fn raw_string(text: &str) -> Option<(&str, &str)> {
    let end = 1 + text
        .as_bytes()
        .windows(2)
        .position(|pair| matches!(pair, [before, b'\''] if *before != b'\\'))?;
    Some((text.get(1..end)?, text.get(end + 1..)?))
}

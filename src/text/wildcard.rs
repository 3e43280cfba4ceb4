//! Kyverno's wildcards: `*` is any run of characters, `?` is exactly one. There is no escape.

use super::equal;

/// A pattern whose cheapest test was chosen ahead of time.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Wildcard {
    /// `*`
    Any,
    /// `?*`, the usual way to say "is set".
    NotEmpty,
    Literal(Box<str>),
    Prefix(Box<str>),
    Suffix(Box<str>),
    General(Box<str>),
}

impl Wildcard {
    pub fn new(pattern: &str) -> Self {
        let plain = |part: &&str| !has_wildcard(part);
        if plain(&pattern) {
            Self::Literal(pattern.into())
        } else if pattern == "*" {
            Self::Any
        } else if pattern == "?*" || pattern == "*?" {
            Self::NotEmpty
        } else if let Some(prefix) = pattern.strip_suffix('*').filter(plain) {
            Self::Prefix(prefix.into())
        } else if let Some(suffix) = pattern.strip_prefix('*').filter(plain) {
            Self::Suffix(suffix.into())
        } else {
            Self::General(pattern.into())
        }
    }

    #[inline]
    pub fn matches(&self, text: &str) -> bool {
        match self {
            Self::Any => true,
            Self::NotEmpty => !text.is_empty(),
            Self::Literal(literal) => equal(literal, text),
            Self::Prefix(prefix) => text.starts_with(&**prefix),
            Self::Suffix(suffix) => text.ends_with(&**suffix),
            Self::General(pattern) => matches(pattern, text),
        }
    }

    /// The only text that matches, if the pattern has no wildcard.
    pub fn as_literal(&self) -> Option<&str> {
        match self {
            Self::Literal(literal) => Some(literal),
            _ => None,
        }
    }
}

#[inline]
pub fn has_wildcard(text: &str) -> bool {
    match text.len() {
        0..16 => text.bytes().any(|byte| byte == b'*' || byte == b'?'),
        _ => memchr::memchr2(b'*', b'?', text.as_bytes()).is_some(),
    }
}

/// These replace `*` and `?` where a pattern must treat them as plain text. They are code points that Unicode
/// reserves for a program's internal use.
const MASKS: [char; 2] = ['\u{fdd1}', '\u{fdd2}'];

/// `character`, or its stand-in if it is a wildcard.
pub fn masked(character: char) -> char {
    match character {
        '*' => MASKS[0],
        '?' => MASKS[1],
        other => other,
    }
}

pub fn has_mask(text: &str) -> bool {
    !text.is_ascii() && text.contains(MASKS)
}

/// Tests a pattern that is known only at request time.
///
/// The pieces between stars are each taken at their first occurrence, so nothing is retried. The
/// time is linear, except that a piece between two stars with a `?` inside it costs up to its
/// length at each position.
#[inline]
pub fn matches(pattern: &str, text: &str) -> bool {
    if has_wildcard(pattern) { matches_in_pieces(pattern, text) } else { equal(pattern, text) }
}

fn matches_in_pieces(pattern: &str, text: &str) -> bool {
    // A pattern is too short for `split_once` to pay for setting up its search.
    let is_star = |byte| byte == b'*';
    let Some((head, rest)) = around(pattern, pattern.bytes().position(is_star)) else {
        return after_prefix(text, pattern) == Some("");
    };
    let (middle, tail) = around(rest, rest.bytes().rposition(is_star)).unwrap_or(("", rest));
    after_prefix(text, head)
        .and_then(|text| before_suffix(text, tail))
        .is_some_and(|text| middle.is_empty() || middle.split('*').try_fold(text, after_first).is_some())
}

fn around(text: &str, star: Option<usize>) -> Option<(&str, &str)> {
    Some((text.get(..star?)?, text.get(star? + 1..)?))
}

fn fits(wanted: char, found: Option<char>) -> bool {
    found.is_some_and(|found| wanted == '?' || wanted == found)
}

fn after_prefix<'t>(text: &'t str, piece: &str) -> Option<&'t str> {
    if let Some((_, rest)) = text.split_at_checked(piece.len()).filter(|(start, _)| equal(start, piece)) {
        return Some(rest);
    }
    let mut rest = text.chars();
    let matched = piece.chars().all(|wanted| fits(wanted, rest.next()));
    matched.then_some(rest.as_str())
}

fn before_suffix<'t>(text: &'t str, piece: &str) -> Option<&'t str> {
    let mut rest = text.chars();
    let mut backwards = piece.chars().rev();
    let matched = backwards.all(|wanted| fits(wanted, rest.next_back()));
    matched.then_some(rest.as_str())
}

fn after_first<'t>(text: &'t str, piece: &str) -> Option<&'t str> {
    if piece.is_empty() {
        return Some(text);
    }
    if !has_wildcard(piece) {
        return text.get(memchr::memmem::find(text.as_bytes(), piece.as_bytes())? + piece.len()..);
    }
    text.char_indices().find_map(|(start, _)| after_prefix(text.get(start..)?, piece))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn by_definition(pattern: &[char], text: &[char]) -> bool {
        match pattern {
            [] => text.is_empty(),
            ['*', rest @ ..] => (0..=text.len()).any(|skip| by_definition(rest, &text[skip..])),
            [wanted, rest @ ..] => fits(*wanted, text.first().copied()) && by_definition(rest, &text[1..]),
        }
    }

    #[test]
    fn every_strategy_agrees_with_the_definition() {
        let mut rng = fastrand::Rng::with_seed(7);
        let mut word = |letters: &[char]| -> Vec<char> {
            (0..rng.usize(..7)).map(|_| letters[rng.usize(..letters.len())]).collect()
        };
        for _ in 0..20_000 {
            let (pattern, text) = (word(&['a', 'é', '*', '?']), word(&['a', 'é', '*']));
            let expected = by_definition(&pattern, &text);
            let (pattern, text) = (String::from_iter(pattern), String::from_iter(text));
            assert_eq!(matches(&pattern, &text), expected, "{pattern} on {text}");
            assert_eq!(Wildcard::new(&pattern).matches(&text), expected);
        }
    }

    #[test]
    fn many_stars_do_not_backtrack() {
        let pattern = format!("{}*b*", "*a".repeat(500));
        assert!(!matches(&pattern, &"a".repeat(100_000)));
    }
}

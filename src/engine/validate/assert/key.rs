//! The syntax of a key in an assertion tree: `~index.(expression)->binding`, each part optional.

#[derive(Debug, PartialEq)]
pub(super) struct Key<'t> {
    /// With `~`, the name that each element's index or key is bound to. It may be empty.
    pub each: Option<&'t str>,
    pub selector: Selector<'t>,
    pub binding: Option<&'t str>,
}

#[derive(Debug, PartialEq)]
pub(super) enum Selector<'t> {
    Field(&'t str),
    Expression(&'t str),
}

impl<'t> Key<'t> {
    pub(super) fn parse(written: &'t str) -> Self {
        let each =
            written.strip_prefix('~').and_then(|rest| rest.split_once('.')).filter(|(name, _)| is_word(name));
        let rest = each.map_or(written, |(_, rest)| rest);
        let bound = rest.rsplit_once("->").map(|(before, name)| (before.trim_end(), name.trim_start()));
        let bound = bound.filter(|(_, name)| !name.is_empty() && is_word(name));
        let rest = bound.map_or(rest, |(before, _)| before);
        let selector = match (enclosed(rest, '\\', '\\'), enclosed(rest, '(', ')')) {
            (Some(escaped), _) => Selector::Field(escaped),
            (None, Some(expression)) => Selector::Expression(expression),
            (None, None) => Selector::Field(rest),
        };
        Self { each: each.map(|(name, _)| name), selector, binding: bound.map(|(_, name)| name) }
    }
}

fn is_word(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

fn enclosed(text: &str, open: char, close: char) -> Option<&str> {
    text.strip_prefix(open)?.strip_suffix(close).filter(|inside| !inside.is_empty())
}

//! Anchors: the marks around a key that make it a condition or an instruction.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AnchorKind {
    /// `(key)`
    Condition,
    /// `<(key)`
    Global,
    /// `=(key)`
    Equality,
    /// `X(key)`
    Negation,
    /// `^(key)`
    Existence,
    /// `+(key)`
    AddIfAbsent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Anchor<'a> {
    pub kind: AnchorKind,
    pub key: &'a str,
}

impl<'a> Anchor<'a> {
    #[inline]
    pub fn parse(written: &'a str) -> Option<Self> {
        let (mark, key) = written.trim().strip_suffix(')')?.split_once('(')?;
        let kind = match mark {
            "" => AnchorKind::Condition,
            "<" => AnchorKind::Global,
            "=" => AnchorKind::Equality,
            "X" => AnchorKind::Negation,
            "^" => AnchorKind::Existence,
            "+" => AnchorKind::AddIfAbsent,
            _ => return None,
        };
        (!key.is_empty()).then_some(Self { kind, key })
    }

    /// The key without its anchor, if it has one.
    pub fn strip(written: &'a str) -> &'a str {
        Self::parse(written).map_or(written, |anchor| anchor.key)
    }
}

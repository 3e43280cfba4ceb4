//! Finds a path in a document's text. Parsing keeps no positions, so the text is parsed again when an error needs
//! one.

use std::ops::Range;

use granit_parser::{Event, Span};

/// One step of a path into a document.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    Key(String),
    Index(usize),
}

/// The bytes of the text that a path leads to.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Location {
    /// The key of the last step, if that was a key.
    pub key: Option<Range<usize>>,
    /// A scalar, or the first scalar inside a map or a list.
    pub value: Range<usize>,
    /// The whole path was found, and it leads to a scalar.
    pub is_scalar: bool,
}

/// Follows `path` as far as it leads in the document that starts at byte `start` of `text`.
pub fn locate(text: &str, start: usize, path: &[Step]) -> Location {
    locator(text, start)(path)
}

/// [`locate`] for many paths in one document, which is parsed only once.
pub fn locator(text: &str, start: usize) -> impl Fn(&[Step]) -> Location {
    let events: Vec<_> = super::parser(text.get(start..).unwrap_or_default())
        .map_while(Result::ok)
        .take_while(|(event, _)| *event != Event::DocumentEnd)
        .skip_while(|(event, _)| !event.is_node())
        .collect();
    move |path| follow(&events, start, path)
}

fn follow(events: &[Spanned<'_>], start: usize, path: &[Step]) -> Location {
    let bytes = |(_, span): &(Event<'_>, Span)| {
        let range = span.byte_range().unwrap_or_default();
        start + range.start..start + range.end
    };
    let (mut node, mut key, mut found) = (events, None, 0);
    while let Some(child) = path.get(found).and_then(|step| child(node, step)) {
        (key, node) = child;
        found += 1;
    }
    let first_leaf = node.iter().find(|(event, _)| event.scalar().is_some() || event.is_alias());
    Location {
        key: key.map(bytes),
        value: first_leaf.or(node.first()).map_or(start..start, bytes),
        is_scalar: found == path.len() && node.len() == 1,
    }
}

type Spanned<'t> = (Event<'t>, Span);

/// The events of the child at `step`, with the event of its key.
fn child<'e, 't>(
    node: &'e [Spanned<'t>],
    step: &Step,
) -> Option<(Option<&'e Spanned<'t>>, &'e [Spanned<'t>])> {
    let ((opening, _), mut rest) = node.split_first()?;
    let mut children = std::iter::from_fn(|| {
        let (child, after) = rest.split_at_checked(node_length(rest)?)?;
        rest = after;
        Some(child)
    });
    match (opening, step) {
        (Event::SequenceStart(..), Step::Index(index)) => Some((None, children.nth(*index)?)),
        (Event::MappingStart(..), Step::Key(name)) => {
            std::iter::from_fn(|| Some((children.next()?.first(), children.next()?)))
                .filter(|(key, _)| {
                    key.and_then(|(key, _)| key.scalar()).is_some_and(|(text, _)| text == name)
                })
                .last()
        }
        _ => None,
    }
}

/// How many of `events` make up the node that they start with.
fn node_length(events: &[Spanned<'_>]) -> Option<usize> {
    let mut open = 0_usize;
    for (position, (event, _)) in events.iter().enumerate() {
        match event {
            Event::SequenceStart(..) | Event::MappingStart(..) => open += 1,
            Event::SequenceEnd | Event::MappingEnd => open = open.checked_sub(1)?,
            _ => {}
        }
        if open == 0 {
            return Some(position + 1);
        }
    }
    None
}

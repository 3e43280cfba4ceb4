//! Keeps `managedFields` from the parser. They are over 40% of a typical review, and hardly any policy reads them.
//!
//! Each entry is cut from the text, and parsed when something first looks inside it. No reader can tell, so nothing
//! has to know which policies read them. Only text that certainly is a list of objects is cut. The proofs below rest on
//! one fact: in valid JSON, an unescaped quote that is followed by a letter opens a string.

use std::sync::{LazyLock, OnceLock};

use bumpalo::Bump;
use memchr::memmem::Finder;
use memchr::{memchr_iter, memchr3};

use super::object::Unparsed;
use super::{ArenaVec, Document, Member, Object, Value};

const OPENING: &str = r#","managedFields":[{"#;

/// So many objects cannot nest deeper than [`Document::parse`] allows.
const MOST_OBJECTS: usize = 1000;

static OPENINGS: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(OPENING));
static SEPARATORS: LazyLock<Finder<'_>> = LazyLock::new(|| Finder::new(",{"));

/// One element of a list that was left empty.
pub(super) struct Entry<'a> {
    /// Where the text of the list's key begins in the shortened JSON.
    key_offset: usize,
    json: &'a [u8],
    parsed: OnceLock<Option<Document>>,
}

impl Unparsed for Entry<'_> {
    /// Text that is no JSON has no members. The API server never sends such text.
    fn members(&self) -> &[Member<'_>] {
        let parsed = self.parsed.get_or_init(|| Document::parse(self.json).ok()).as_ref();
        parsed.and_then(|document| document.value().as_object()?.as_members()).unwrap_or_default()
    }
}

/// Takes from the front of `entries` those that were cut from the list whose key is at `key_offset`.
pub(super) fn take<'a>(entries: &mut &'a [Entry<'a>], key_offset: usize, arena: &'a Bump) -> &'a [Value<'a>] {
    let count = entries.iter().take_while(|entry| entry.key_offset == key_offset).count();
    let own = entries.split_off(..count).unwrap_or_default();
    arena.alloc_slice_fill_iter(own.iter().map(|entry| Object::unparsed(entry).into()))
}

/// Appends `json` to `shortened` with its `managedFields` left empty, and returns their entries in order.
pub(super) fn cut<'a>(json: &'a [u8], shortened: &mut Vec<u8>, arena: &'a Bump) -> ArenaVec<'a, Entry<'a>> {
    let (mut entries, mut rest) = (ArenaVec::new_in(arena), json);
    while let Some(start) = OPENINGS.find(rest) {
        let key_offset = shortened.len() + start + r#",""#.len();
        let (head, list) = rest.split_at(start + OPENING.len() - "{".len());
        shortened.extend_from_slice(head);
        let known = entries.len();
        let after = split(list, |json| entries.push(Entry { key_offset, json, parsed: OnceLock::new() }));
        if after.is_none() {
            entries.truncate(known);
        }
        rest = after.unwrap_or(list);
    }
    shortened.extend_from_slice(rest);
    entries
}

/// Shows `found` each object of the list whose elements `text` begins with, and returns the text from the list's `]`.
/// `None` means that the list cannot be split without parsing it.
fn split<'a>(text: &'a [u8], mut found: impl FnMut(&'a [u8])) -> Option<&'a [u8]> {
    // Without inner lists and without spaces, `,{` is the only way for a further object to begin.
    let (mut elements, after) = text.split_at(memchr3(b'[', b']', b' ', text)?);
    let closed = after.strip_prefix(b"]").filter(|_| memchr3(b'\n', b'\r', b'\t', elements).is_none())?;
    let next_member = closed.split_at(closed.iter().position(|&byte| byte != b'}')?).1;
    opens_string(next_member, b",")?;
    loop {
        let (object, rest) = elements.split_at(SEPARATORS.find(elements).unwrap_or(elements.len()));
        let may_be_deep = object.len() > MOST_OBJECTS * r#"{"":}"#.len();
        if !object.ends_with(b"}") || may_be_deep && memchr_iter(b'{', object).count() > MOST_OBJECTS {
            return None;
        }
        found(object);
        let Some(further) = rest.strip_prefix(b",") else { return Some(after) };
        opens_string(further, b"{")?;
        elements = further;
    }
}

/// Holds if a string opens right after `punctuation`, which shows that the punctuation is not within a string.
fn opens_string(text: &[u8], punctuation: &[u8]) -> Option<()> {
    matches!(text.strip_prefix(punctuation)?, [b'"', letter, ..] if letter.is_ascii_alphabetic())
        .then_some(())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value as Json, json};

    use super::*;
    use crate::value::Parser;

    fn entries_cut_from(json: &str) -> usize {
        cut(json.as_bytes(), &mut Vec::new(), &Bump::new()).len()
    }

    #[test]
    fn both_objects_of_a_real_update_lose_their_entries() {
        let review = include_str!("../../tests/reviews/pod-update.json");
        let json: Json = serde_json::from_str(review).unwrap();
        let count = |it: &str| json["request"][it]["metadata"]["managedFields"].as_array().unwrap().len();
        assert_eq!(entries_cut_from(review), count("object") + count("oldObject"));
        assert_eq!(
            Parser::default().parse(review.as_bytes(), &Bump::new(), |it| it.to_json()).unwrap(),
            json
        );
    }

    fn tricky(rng: &mut fastrand::Rng, depth: usize) -> Json {
        const PIECES: [&str; 12] =
            ["a", "a", "a", "managedFields", "\"", "\\", "}", "},{", "}]", "}]},", ":[{", ","];
        let text = |rng: &mut fastrand::Rng| -> String {
            (0..rng.usize(1..3)).map(|_| PIECES[rng.usize(..PIECES.len())]).collect()
        };
        let object = |rng: &mut fastrand::Rng| -> Json {
            (0..rng.usize(..3)).map(|_| (text(rng), tricky(rng, depth + 1))).collect()
        };
        match rng.usize(..if depth < 3 { 6 } else { 2 }) {
            0 => json!(1),
            1 => text(rng).into(),
            2 | 3 => object(rng),
            _ => {
                let element = |_| if rng.usize(..5) == 0 { tricky(rng, depth + 1) } else { object(rng) };
                let list: Json = (0..1 + depth % 3).map(element).collect();
                json!({"a": 1, "managedFields": list, text(rng): 2})
            }
        }
    }

    #[test]
    fn no_reader_can_tell_whatever_the_text() {
        let (mut rng, mut parser, mut cuts) = (fastrand::Rng::with_seed(21), Parser::default(), 0);
        for _ in 0..20_000 {
            let json = tricky(&mut rng, 0);
            let text =
                if rng.bool() { json.to_string() } else { json.to_string().replacen("},{", "}, {", 1) };
            let read = parser.parse(text.as_bytes(), &Bump::new(), |it| it.to_json()).unwrap();
            assert_eq!(read, serde_json::from_str::<Json>(&text).unwrap(), "{text}");
            cuts += entries_cut_from(&text);
        }
        assert!(cuts > 300, "{cuts}");
    }

    #[test]
    fn an_entry_that_nests_deeply_is_left_to_the_parser() {
        let nested = |levels| format!("{}1{}", r#"{"a":"#.repeat(levels), "}".repeat(levels));
        let with = |levels| format!(r#"{{"a":1,"managedFields":[{}],"b":2}}"#, nested(levels));
        assert_eq!(
            [entries_cut_from(&with(MOST_OBJECTS)), entries_cut_from(&with(MOST_OBJECTS + 1))],
            [1, 0]
        );
        let (arena, deepest) = (Bump::new(), with(MOST_OBJECTS));
        let is_whole = |it: Value<'_>| it.field("managedFields").items()[0].get("a").is_some();
        assert!(
            stacker::grow(8 << 20, || Parser::default().parse(deepest.as_bytes(), &arena, is_whole)).unwrap()
        );
    }
}

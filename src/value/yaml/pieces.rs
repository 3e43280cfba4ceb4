//! Reads a text of manifests piece by piece, on all cores, so that only a few objects are trees at any time.
//!
//! A piece is a document or an item of a `List`. If any piece does not stand alone or has an error, the text is read
//! whole, which gives errors their true positions.

use std::ops::Range;

use memchr::memmem;
use rayon::prelude::*;
use serde::de::IgnoredAny;
use serde_json::Value as Json;

use super::read::{Document, Reader, documents};
use super::{Error, simple};
use crate::value::exact_json;

/// A shorter text is not worth other threads.
const LARGE_TEXT: usize = 256 << 10;

/// What `keep` makes of each document of `text`. Where it can, it hands over a `List` item by item, with the item's
/// index.
pub fn map_documents<T: Send>(
    text: &str,
    keep: impl Fn(Document, Option<usize>) -> T + Sync,
) -> Result<Vec<T>, Error> {
    let is_json = text.trim_start().starts_with('{');
    let json_pieces = is_json.then(|| json_pieces(text)).flatten();
    let (is_json, pieces) = (json_pieces.is_some(), json_pieces.unwrap_or_else(|| yaml_pieces(text)));
    let read = |piece: &Piece| -> Option<Vec<T>> {
        let read =
            if is_json { vec![piece.read_json(text)?] } else { piece.read_yaml(text, pieces.len())? };
        Some(read.into_iter().map(|document| keep(document, piece.index)).collect())
    };
    let kept: Option<Vec<_>> = match text.len() {
        ..LARGE_TEXT => pieces.iter().map(read).collect(),
        _ => pieces.par_iter().map(read).collect(),
    };
    match kept {
        Some(kept) => Ok(kept.into_iter().flatten().collect()),
        None if is_json => Ok(documents(text)?.into_iter().map(|document| keep(document, None)).collect()),
        None => Reader::new(text).map_documents(|document| keep(document, None)),
    }
}

pub fn is_list_kind(kind: &str) -> bool {
    kind.ends_with("List")
}

struct Piece {
    bytes: Range<usize>,
    /// Where its document starts.
    start: usize,
    /// Its place among the items of a `List`.
    index: Option<usize>,
}

impl Piece {
    /// The pieces of the document at `bytes`, which has these `items` if it is a `List`.
    fn all(bytes: Range<usize>, items: Option<Vec<Range<usize>>>) -> Vec<Self> {
        let start = bytes.start;
        let Some(items) = items else { return vec![Self { bytes, start, index: None }] };
        let in_text = |item: Range<usize>| start + item.start..start + item.end;
        (0..)
            .zip(items)
            .map(|(index, item)| Self { bytes: in_text(item), start, index: Some(index) })
            .collect()
    }

    fn read_json(&self, text: &str) -> Option<Document> {
        Some(Document::at(self.start, exact_json(text.get(self.bytes.clone())?.as_bytes())?))
    }

    fn read_yaml(&self, text: &str, pieces: usize) -> Option<Vec<Document>> {
        let (text, offset) = (text.get(self.bytes.clone())?, self.bytes.start);
        let mut documents = match simple::read(text) {
            Some(json) => vec![Document::at(0, json)],
            None => Reader::for_one_of(pieces, text).map_documents(|document| document).ok()?,
        };
        for document in &mut documents {
            document.start += offset;
            document.repeated_keys.iter_mut().for_each(|key| *key = key.start + offset..key.end + offset);
        }
        if self.index.is_some() {
            // With its `-`, an item reads as a list of one.
            let [Document { json, start, .. }] = documents.as_mut_slice() else { return None };
            let [item] = json.as_array_mut()?.as_mut_slice() else { return None };
            (*json, *start) = (item.take(), self.start);
        }
        Some(documents)
    }
}

/// `None` unless `text` is JSON values one after another.
fn json_pieces(text: &str) -> Option<Vec<Piece>> {
    let (mut pieces, mut end) = (Vec::new(), 0);
    while !text.get(end..)?.trim_start_matches([' ', '\t', '\r', '\n']).is_empty() {
        let bytes = json_value(text, end)?;
        end = bytes.end;
        pieces.extend(Piece::all(bytes.clone(), json_items(text.get(bytes)?)));
    }
    Some(pieces)
}

/// The bytes of each item, if `document` is a `List`.
fn json_items(document: &str) -> Option<Vec<Range<usize>>> {
    if !document.starts_with('{') || !document.contains("List\"") {
        return None;
    }
    let text_at = |bytes: &Range<usize>| serde_json::from_str::<String>(document.get(bytes.clone())?).ok();
    let members = json_children(document, 0..document.len());
    let member = |name: &str| {
        let mut pairs = members.as_chunks().0.iter();
        pairs.rfind(|[key, _]| text_at(key).is_some_and(|key| key == name)).map(|[_, value]| value)
    };
    let items = member("items").filter(|items| document.as_bytes().get(items.start) == Some(&b'['))?;
    is_list_kind(&text_at(member("kind")?)?).then(|| json_children(document, items.clone()))
}

/// The elements of the valid JSON array at `bytes`, or the keys and values of the object.
fn json_children(text: &str, bytes: Range<usize>) -> Vec<Range<usize>> {
    let next = |last: &Range<usize>| {
        json_value(text, last.end + text.get(last.end..bytes.end)?.find([',', ':'])? + 1)
    };
    std::iter::successors(json_value(text, bytes.start + 1), next).collect()
}

/// The first JSON value from `offset` on.
fn json_value(text: &str, offset: usize) -> Option<Range<usize>> {
    let rest = text.get(offset..)?;
    let mut values = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
    values.next()?.ok()?;
    Some(text.len() - rest.trim_ascii_start().len()..offset + values.byte_offset())
}

fn yaml_pieces(text: &str) -> Vec<Piece> {
    let markers = memmem::find_iter(text.as_bytes(), b"\n---").map(|at| at + 1);
    let markers = markers.filter(|at| matches!(text.as_bytes().get(at + 3), Some(b'\n' | b'\r' | b' ')));
    let cuts: Vec<_> = [0].into_iter().chain(markers).chain([text.len()]).collect();
    let pieces = |bytes: Range<usize>| Piece::all(bytes.clone(), text.get(bytes).and_then(yaml_items));
    between(&cuts).flat_map(pieces).collect()
}

/// The lines of each item, if `document` is a `List` as kubectl writes it.
fn yaml_items(document: &str) -> Option<Vec<Range<usize>>> {
    let key = memmem::find(document.as_bytes(), b"\nitems:")? + 1;
    let mut lines = document.get(key..)?.split_inclusive('\n').peekable();
    let mut end = key + lines.next().filter(|line| line.trim_ascii_end() == "items:")?.len();
    let (head, first) = (document.get(..end)?, *lines.peek()?);
    let dash = first.get(..first.find("- ")? + 2).filter(|dash| dash.trim_start_matches(' ') == "- ")?;
    let mut cuts = Vec::new();
    for line in lines.take_while(|line| line.starts_with(dash) || line.starts_with([' ', '#', '\r', '\n'])) {
        cuts.extend(line.starts_with(dash).then_some(end));
        end += line.len();
    }
    cuts.push(end);
    // The head reads by itself only if `items:` is a key, and no part of a quoted text.
    documents(head).ok()?;
    let [frame] = <[_; 1]>::try_from(documents(&[head, document.get(end..)?].concat()).ok()?).ok()?;
    let is_list = frame.json["kind"].as_str().is_some_and(is_list_kind);
    (is_list && frame.json.get("items") == Some(&Json::Null) && frame.repeated_keys.is_empty())
        .then(|| between(&cuts).collect())
}

fn between(cuts: &[usize]) -> impl Iterator<Item = Range<usize>> {
    cuts.iter().zip(cuts.iter().skip(1)).map(|(&start, &end)| start..end)
}

#[cfg(test)]
mod tests;

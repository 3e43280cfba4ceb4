//! Reads the simple YAML that most manifests are, in a seventh of the time that the general parser takes.
//!
//! That is ASCII with block maps and lists, scalars on one line, literal blocks, and flow collections such as JSON. It
//! gives up on all else, and on whatever deserves an error or a warning. A test holds it against the general parser.

use std::borrow::Cow;

use serde_json::{Map, Value as Json};

use super::scalar::Plain;

/// Both are well within the general parser's limits.
const MAX_DEPTH: usize = 64;
const MAX_KEY: usize = 512;

/// The one document of `text`, if it is a simple map or list.
pub(super) fn read(text: &str) -> Option<Json> {
    // Without an early exit, this loop compiles to vector instructions.
    if !text.bytes().fold(true, |so_far, byte| so_far & matches!(byte, b' '..=b'~' | b'\n')) {
        return None;
    }
    let mut reader = Reader { rest: text.strip_prefix("---\n").unwrap_or(text), column: 0 };
    reader.skip_to_content();
    let json = if reader.rest.starts_with('{') {
        let json = reader.flow(0, true)?;
        reader.end_line().map(|()| json)
    } else {
        reader.block(0)
    };
    json.filter(|_| reader.rest.is_empty())
}

struct Reader<'t> {
    rest: &'t str,
    /// Where the next key or `-` of a block stands.
    column: usize,
}

impl<'t> Reader<'t> {
    fn take(&mut self, length: usize) -> &'t str {
        let taken;
        (taken, self.rest) = self.rest.split_at_checked(length).unwrap_or((self.rest, ""));
        taken
    }

    fn take_while(&mut self, accepts: impl Fn(u8) -> bool) -> &'t str {
        self.take(self.rest.bytes().position(|byte| !accepts(byte)).unwrap_or(self.rest.len()))
    }

    fn skip(&mut self, prefix: char) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn skip_spaces(&mut self) -> usize {
        self.take_while(|byte| byte == b' ').len()
    }

    /// From the start of a line, skips the lines that are blank or comments.
    fn skip_to_content(&mut self) {
        loop {
            self.column = self.skip_spaces();
            if !self.rest.starts_with(['#', '\n']) {
                return;
            }
            self.take_while(|byte| byte != b'\n');
            self.skip('\n');
        }
    }

    /// Goes to the next content, if the line holds no more than a comment.
    fn end_line(&mut self) -> Option<()> {
        let has_comment = self.skip_spaces() > 0 && self.rest.starts_with('#');
        (has_comment || self.rest.is_empty() || self.rest.starts_with('\n')).then(|| self.skip_to_content())
    }

    fn is_at(&self, column: usize) -> bool {
        self.column == column && !self.rest.is_empty()
    }

    /// A line that is indented further than it may be ends every block, so the text is not read to its end.
    fn block(&mut self, depth: usize) -> Option<Json> {
        if depth > MAX_DEPTH {
            return None;
        }
        if self.rest.starts_with("- ") { self.list(depth + 1) } else { self.map(depth + 1) }
    }

    fn list(&mut self, depth: usize) -> Option<Json> {
        let (column, mut items) = (self.column, Vec::new());
        while self.is_at(column) && self.rest.starts_with("- ") {
            self.skip('-');
            self.column += 1 + self.skip_spaces();
            let has_key = Self { ..*self }.key().is_some();
            items.push(if has_key { self.block(depth)? } else { self.value(column, depth)? });
        }
        Some(Json::Array(items))
    }

    fn map(&mut self, depth: usize) -> Option<Json> {
        let (column, mut map) = (self.column, Map::new());
        while self.is_at(column) {
            let key = self.key()?;
            let value = match self.end_line() {
                None => self.value(column, depth)?,
                Some(()) if self.rest.is_empty() => Json::Null,
                Some(()) if self.column > column => self.block(depth)?,
                Some(()) if self.column == column && self.rest.starts_with("- ") => self.block(depth)?,
                Some(()) => Json::Null,
            };
            map.insert(key.into_owned(), value).is_none().then_some(())?;
        }
        (!map.is_empty()).then_some(Json::Object(map))
    }

    /// A key of a block and its colon.
    fn key(&mut self) -> Option<Cow<'t, str>> {
        let before = self.rest.len();
        let key = if self.is_quoted() { self.quoted()? } else { text_key(self.plain()?)?.into() };
        (before - self.rest.len() < MAX_KEY && self.skip(':') && self.rest.starts_with([' ', '\n']))
            .then_some(key)
    }

    /// What stands on the line of a key or a `-` at `column`.
    fn value(&mut self, column: usize, depth: usize) -> Option<Json> {
        let value = match self.rest.bytes().next()? {
            b'|' => return self.literal(column),
            b'{' | b'[' | b'"' | b'\'' => self.flow(depth, false)?,
            _ => resolve(self.plain()?)?,
        };
        self.end_line().map(|()| value)
    }

    /// An unquoted scalar of a block, up to a colon that ends a key, a comment, or the end of the line.
    fn plain(&mut self) -> Option<&'t str> {
        let bytes = self.rest.as_bytes();
        let ends_at = |at: &usize| match bytes.get(*at) {
            Some(b':') => matches!(bytes.get(at + 1), Some(b' ' | b'\n') | None),
            Some(b'#') => at.checked_sub(1).and_then(|before| bytes.get(before)) == Some(&b' '),
            _ => true,
        };
        let end = memchr::memchr3_iter(b':', b'#', b'\n', bytes).find(ends_at).unwrap_or(bytes.len());
        let text = self.rest.get(..end)?.trim_end_matches(' ');
        starts_plainly(text).then(|| self.take(text.len()))
    }

    fn is_quoted(&self) -> bool {
        self.rest.starts_with(['"', '\''])
    }

    fn quoted(&mut self) -> Option<Cow<'t, str>> {
        let bytes = self.rest.as_bytes();
        let (quote, mut end, mut has_escapes) = (*bytes.first()?, 1, false);
        loop {
            end += memchr::memchr3(quote, b'\\', b'\n', bytes.get(end..)?)?;
            match (quote, bytes.get(end)?, bytes.get(end + 1)) {
                // JSON and YAML differ on surrogates.
                (_, b'\n', _) | (b'"', b'\\', Some(b'u')) => return None,
                (b'"', b'\\', _) | (b'\'', b'\'', Some(b'\'')) => (end, has_escapes) = (end + 2, true),
                (_, b'\\', _) => end += 1,
                _ => break,
            }
        }
        let written = self.take(end + 1);
        Some(match (quote, has_escapes) {
            (_, false) => written.get(1..end)?.into(),
            (b'"', true) => serde_json::from_str::<String>(written).ok()?.into(),
            (_, true) => written.get(1..end)?.replace("''", "'").into(),
        })
    }

    /// A `|` or `|-` block below a key or a `-` at `column`.
    fn literal(&mut self, column: usize) -> Option<Json> {
        let last_break = match self.take_while(|byte| byte != b'\n') {
            "|" => "\n",
            "|-" => "",
            _ => return None,
        };
        self.skip('\n');
        let (indent, mut text) = (Self { ..*self }.take_while(|byte| byte == b' '), String::new());
        while self.rest.starts_with(indent) && indent.len() > column || self.rest.starts_with('\n') {
            let line = self.take(self.rest.find('\n')? + 1);
            text.push_str(line.strip_prefix(indent).unwrap_or(line));
        }
        // Lines of mere spaces have rules of their own.
        let is_plain_block = !text.trim_start_matches(' ').starts_with('\n') && !text.ends_with(" \n");
        let is_ended = !self.rest.trim_start_matches(' ').starts_with('\n');
        self.skip_to_content();
        (is_plain_block && is_ended && !text.is_empty())
            .then(|| [text.trim_end_matches('\n'), last_break].concat().into())
    }

    /// Only the root `spans_lines`, since below it the indentation would count.
    fn flow(&mut self, depth: usize, spans_lines: bool) -> Option<Json> {
        if self.is_quoted() {
            return self.quoted().map(Json::from);
        } else if depth > MAX_DEPTH {
            return None;
        } else if self.skip('[') {
            let mut items = Vec::new();
            self.flow_entries(']', spans_lines, |it| {
                it.flow(depth + 1, spans_lines).map(|item| items.push(item))
            })?;
            return Some(Json::Array(items));
        } else if !self.skip('{') {
            return resolve(self.word()?);
        }
        let mut map = Map::new();
        self.flow_entries('}', spans_lines, |it| {
            let key = if it.is_quoted() { it.quoted()? } else { text_key(it.word()?)?.into() };
            (key.len() < MAX_KEY && it.skip(':') && it.skip_spaces() > 0).then_some(())?;
            map.insert(key.into_owned(), it.flow(depth + 1, spans_lines)?).is_none().then_some(())
        })?;
        Some(Json::Object(map))
    }

    fn flow_entries(
        &mut self,
        close: char,
        spans_lines: bool,
        mut entry: impl FnMut(&mut Self) -> Option<()>,
    ) -> Option<()> {
        let is_blank = |byte| byte == b' ' || spans_lines && byte == b'\n';
        self.take_while(is_blank);
        if self.skip(close) {
            return Some(());
        }
        loop {
            entry(self)?;
            self.take_while(is_blank);
            if !self.skip(',') {
                return self.skip(close).then_some(());
            }
            self.take_while(is_blank);
        }
    }

    /// An unquoted scalar of a flow collection.
    fn word(&mut self) -> Option<&'t str> {
        Some(self.take_while(|byte| byte.is_ascii_alphanumeric() || b"+-./_".contains(&byte)))
            .filter(|word| starts_plainly(word))
    }
}

fn starts_plainly(text: &str) -> bool {
    match text.as_bytes() {
        [] | [b'-'] | [b'-', b' ', ..] | [b'-', b'-', b'-', ..] | [b'.', b'.', b'.', ..] => false,
        [first, ..] => first.is_ascii_alphanumeric() || b"$(+-./_~".contains(first),
    }
}

fn text_key(plain: &str) -> Option<&str> {
    (Plain::of(plain) == Plain::Text).then_some(plain)
}

fn resolve(plain: &str) -> Option<Json> {
    Plain::of(plain).into_json(plain.into())
}

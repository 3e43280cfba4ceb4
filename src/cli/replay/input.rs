//! Hands out the input a batch at a time, so that memory does not grow with it.

use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::Arc;

use crate::cli::{Error, Result};

/// Small enough to be in the cache still when it is parsed.
const BATCH_BYTES: u64 = 256 << 10;

/// More than any review that the API server can send.
const LONGEST_DOCUMENT: usize = 64 << 20;

const EXTENSIONS: [&str; 3] = ["json", "jsonl", "log"];

/// Whole lines of one file, or all of a file that is one document on many lines.
#[derive(Default)]
pub struct Batch {
    pub file: Arc<str>,
    first_line: usize,
    is_one_document: bool,
    bytes: Vec<u8>,
}

pub struct Piece<'b> {
    pub line: usize,
    pub bytes: &'b [u8],
    /// The file ends in the middle of this line.
    pub is_unfinished: bool,
}

impl Batch {
    pub fn pieces(&self) -> impl Iterator<Item = Piece<'_>> {
        let (mut rest, mut lines) = (self.bytes.as_slice(), self.first_line..);
        let all = std::iter::from_fn(move || {
            let end = memchr::memchr(b'\n', rest).filter(|_| !self.is_one_document);
            let bytes =
                rest.split_off(..end.map_or(rest.len(), |end| end + 1)).filter(|it| !it.is_empty())?;
            Some(Piece { line: lines.next()?, bytes, is_unfinished: end.is_none() && !self.is_one_document })
        });
        all.filter(|piece| !piece.bytes.trim_ascii().is_empty())
    }
}

pub struct Input {
    files: std::vec::IntoIter<PathBuf>,
    current: Option<Open>,
}

struct Open {
    name: Arc<str>,
    reader: Box<dyn Read + Send>,
    next_line: usize,
    /// The start of a line that the last batch had no room for.
    carried: Vec<u8>,
}

impl Input {
    pub fn open(paths: &[PathBuf]) -> Result<Self> {
        let mut files = Vec::new();
        for path in paths {
            if path.is_dir() {
                let unreadable = |error| Error::new(format_args!("cannot read {}: {error}", path.display()));
                let mut inside = Vec::new();
                for entry in std::fs::read_dir(path).map_err(unreadable)? {
                    inside.push(entry.map_err(unreadable)?.path());
                }
                inside.retain(|file| {
                    file.extension().is_some_and(|it| EXTENSIONS.iter().any(|known| it == *known))
                });
                inside.sort();
                files.extend(inside);
            } else {
                files.push(path.clone());
            }
        }
        Ok(Self { files: files.into_iter(), current: None })
    }

    /// Fills `batch`, and says whether there was anything left. After an error there is not.
    pub fn next(&mut self, batch: &mut Batch) -> io::Result<bool> {
        self.try_next(batch).inspect_err(|_| (self.files, self.current) = (Vec::new().into_iter(), None))
    }

    fn try_next(&mut self, batch: &mut Batch) -> io::Result<bool> {
        let mut open = match self.current.take() {
            Some(open) => open,
            None => match self.files.next() {
                Some(path) => Open::new(&path).map_err(|error| naming(&path.to_string_lossy(), &error))?,
                None => return Ok(false),
            },
        };
        if open.fill(batch).map_err(|error| naming(&open.name, &error))? {
            self.current = Some(open);
        }
        Ok(true)
    }
}

fn naming(file: &str, error: &io::Error) -> io::Error {
    io::Error::other(format!("cannot read {file}: {error}"))
}

impl Open {
    fn new(path: &std::path::Path) -> io::Result<Self> {
        let reader: Box<dyn Read + Send> =
            if path.as_os_str() == "-" { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
        Ok(Self { name: path.to_string_lossy().into(), reader, next_line: 1, carried: Vec::new() })
    }

    /// Returns whether more may follow.
    fn fill(&mut self, batch: &mut Batch) -> io::Result<bool> {
        (batch.file, batch.first_line) = (Arc::clone(&self.name), self.next_line);
        batch.bytes.clear();
        batch.bytes.append(&mut self.carried);
        loop {
            let searched = batch.bytes.len();
            let read = (&mut self.reader).take(BATCH_BYTES).read_to_end(&mut batch.bytes)?;
            if self.next_line == 1 && batch.bytes.starts_with(&[0x1f, 0x8b]) {
                return Err(io::Error::other("it is compressed: pipe it through zcat into `usher replay -`"));
            }
            batch.is_one_document = self.next_line == 1 && is_indented(&batch.bytes);
            if (read as u64) < BATCH_BYTES {
                return Ok(false);
            }
            let last = memchr::memrchr(b'\n', batch.bytes.get(searched..).unwrap_or_default());
            if let Some(last) = last.filter(|_| !batch.is_one_document) {
                self.carried.extend(batch.bytes.drain(searched + last + 1..));
                self.next_line += memchr::memchr_iter(b'\n', &batch.bytes).count();
                return Ok(true);
            }
            if batch.bytes.len() > LONGEST_DOCUMENT {
                return Err(io::Error::other(format!(
                    "the document at line {} exceeds 64 MiB",
                    self.next_line
                )));
            }
        }
    }
}

/// Whether the first line only opens a document.
fn is_indented(start: &[u8]) -> bool {
    let start = start.trim_ascii_start();
    let first = memchr::memchr(b'\n', start).and_then(|end| start.get(..end));
    first.is_some_and(|line| line.starts_with(b"{") && !line.trim_ascii_end().ends_with(b"}"))
}

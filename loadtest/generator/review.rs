//! A review that is sent many times, each time with a uid of its own.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use usher::admission::recording::HEADER;

use crate::Result;

/// The length of a UUID, as the API server sends one.
pub const UID_LENGTH: usize = 36;

#[derive(Clone)]
pub struct Review {
    pub name: String,
    pub body: Arc<[u8]>,
    /// Where the uid begins in `body`.
    pub uid_at: usize,
}

impl Review {
    pub fn read(path: &Path) -> Result<Self> {
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        Self::new(name, &crate::read(path)?).map_err(|error| format!("{}: {error}", path.display()).into())
    }

    /// The whole lines of a recording, after its header.
    fn read_recording(path: &Path) -> Result<Vec<Self>> {
        let (content, name) = (crate::read(path)?, path.display());
        let lines =
            content.strip_prefix(HEADER.as_bytes()).ok_or(format!("{name} is no recording of version 1"))?;
        let whole = lines.split_inclusive(|&byte| byte == b'\n').filter(|line| line.ends_with(b"\n"));
        whole.zip(2..).map(|(line, number)| Self::new(format!("{name}:{number}"), line)).collect()
    }

    /// Reads files, and the `.json` files and `.jsonl` recordings of folders.
    pub fn read_all(paths: &[PathBuf]) -> Result<Vec<Self>> {
        let mut files = Vec::new();
        for path in paths {
            match std::fs::read_dir(path) {
                Ok(entries) => {
                    let inside = entries.flatten().map(|entry| entry.path());
                    files.extend(
                        inside.filter(|file| {
                            file.extension().is_some_and(|end| end == "json" || end == "jsonl")
                        }),
                    );
                }
                Err(_) => files.push(path.clone()),
            }
        }
        files.sort();
        let mut reviews = Vec::new();
        for file in &files {
            if file.extension().is_some_and(|end| end == "jsonl") {
                reviews.extend(Self::read_recording(file)?);
            } else {
                reviews.push(Self::read(file)?);
            }
        }
        if reviews.is_empty() { Err("the files hold no review".into()) } else { Ok(reviews) }
    }

    /// The body is searched and not parsed, since real reviews are not always valid JSON.
    fn new(name: String, body: &[u8]) -> Result<Self> {
        let pattern = regex::bytes::Regex::new(r#""request"\s*:\s*\{\s*"uid"\s*:\s*"([^"]*)""#)?;
        let uid = pattern.captures(body).and_then(|found| found.get(1));
        let uid = uid.ok_or("expected an AdmissionReview whose request begins with its uid")?;
        let body = [&body[..uid.start()], &uid_of(0), &body[uid.end()..]].concat();
        Ok(Self { name, body: body.into(), uid_at: uid.start() })
    }
}

pub fn uid_of(number: u64) -> [u8; UID_LENGTH] {
    let mut uid = *b"00000000-0000-4000-8000-000000000000";
    for (place, digit) in uid.iter_mut().rev().take(12).enumerate() {
        *digit = b"0123456789abcdef"[(number >> (4 * place)) as usize & 15];
    }
    uid
}

/// The verdict of an answer to the review with `uid`, or `None` if it is no such answer.
pub fn verdict(answer: &[u8], uid: &[u8]) -> Option<bool> {
    let value_of = |key: &[u8]| {
        let rest = &answer[memchr::memmem::find(answer, key)? + key.len()..];
        rest.trim_ascii_start().strip_prefix(b":").map(<[u8]>::trim_ascii_start)
    };
    memchr::memmem::find(answer, uid)?;
    value_of(br#""allowed""#).map(|value| value.starts_with(b"true"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_recording_gives_its_whole_lines() {
        let (folder, line) = (tempfile::tempdir().unwrap(), r#"{"request":{"uid":"x"}}"#);
        std::fs::write(folder.path().join("a.jsonl"), format!("{HEADER}{line}\n{line}\n{{\"req")).unwrap();
        assert_eq!(Review::read_all(&[folder.path().to_owned()]).unwrap().len(), 2);
    }

    #[test]
    fn an_answer_counts_only_with_its_own_uid() {
        let review = Review::new("r".into(), br#"{"request": {"uid": "x", "name": "n"}}"#).unwrap();
        assert_eq!(review.body[review.uid_at..][..UID_LENGTH], uid_of(0));
        let answer = br#"{"response":{"uid":"00000000-0000-4000-8000-00000000002a","allowed": false}}"#;
        assert_eq!([42, 43].map(|number| verdict(answer, &uid_of(number))), [Some(false), None]);
    }
}

//! Lines and columns in the user's files, for the tools that show a finding beside the code.

use std::ops::Range;
use std::sync::Arc;

use super::{Diagnostic, FieldPath, Origin, Source};
use crate::value::yaml;

/// A part of one line. Lines and columns count from 1, and columns count characters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Position {
    pub file: String,
    pub line: usize,
    pub columns: Range<usize>,
}

impl Position {
    /// `None` if the diagnostic is about no file.
    pub fn of(diagnostic: &Diagnostic) -> Option<Self> {
        let place = diagnostic.place.as_ref()?;
        Lines::of(&place.source).position(place.underlined())
    }

    /// Where each field is written or, if it is absent, the nearest field above it. Neighbours from one file share
    /// the work of reading it.
    pub fn of_fields(fields: &[(Origin, FieldPath)]) -> Vec<Option<Self>> {
        let address = |origin: &Origin| origin.source.as_ref().map(Arc::as_ptr);
        let mut positions = Vec::with_capacity(fields.len());
        for of_file in fields.chunk_by(|(left, _), (right, _)| address(left) == address(right)) {
            let Some(source) = of_file.first().and_then(|(origin, _)| origin.source.as_ref()) else {
                positions.extend(of_file.iter().map(|_| None));
                continue;
            };
            let lines = Lines::of(source);
            for of_document in of_file.chunk_by(|(left, _), (right, _)| left.start == right.start) {
                let locate = yaml::locator(&source.text, of_document.first().map_or(0, |it| it.0.start));
                positions.extend(of_document.iter().map(|(origin, field)| {
                    let found = locate(&[origin.path.as_slice(), &field.0].concat());
                    lines.position(found.key.unwrap_or(found.value))
                }));
            }
        }
        positions
    }
}

struct Lines<'s> {
    source: &'s Source,
    starts: Vec<usize>,
}

impl<'s> Lines<'s> {
    fn of(source: &'s Source) -> Self {
        let later = memchr::memchr_iter(b'\n', source.text.as_bytes()).map(|newline| newline + 1);
        Self { source, starts: std::iter::once(0).chain(later).collect() }
    }

    fn position(&self, span: Range<usize>) -> Option<Position> {
        let Source { name, text, .. } = self.source;
        let line = self.starts.partition_point(|&start| start <= span.start);
        let column = text.get(*self.starts.get(line.checked_sub(1)?)?..span.start)?.chars().count() + 1;
        let width = text.get(span).and_then(|it| it.lines().next()).map_or(0, |it| it.chars().count());
        let position = Position { file: name.clone(), line, columns: column..column + width.max(1) };
        (name != Source::STANDARD_INPUT).then_some(position)
    }
}

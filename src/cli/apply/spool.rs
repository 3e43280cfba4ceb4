//! Output that has to wait for what is printed before it.

use std::io::{self, BufRead, BufReader, Seek, SeekFrom, Write};

use tempfile::SpooledTempFile;

use crate::cli::{Error, Result};

/// More than this moves to a temporary file, which has no name and goes with the process.
const IN_MEMORY: usize = 4 << 20;

pub struct Spool(SpooledTempFile);

impl Spool {
    pub fn new() -> Self {
        Self(SpooledTempFile::new(IN_MEMORY))
    }

    pub fn push(&mut self, bytes: &[u8]) -> Result<()> {
        self.0.write_all(bytes).map_err(|error| {
            let folder = std::env::temp_dir();
            Error::new(format_args!("cannot keep the results in {}: {error}; set TMPDIR", folder.display()))
        })
    }

    /// What it holds after its first `skipped` bytes.
    pub fn read(&mut self, skipped: usize) -> io::Result<impl BufRead> {
        self.0.seek(SeekFrom::Start(skipped as u64))?;
        Ok(BufReader::with_capacity(64 << 10, &mut self.0))
    }

    /// Writes what it holds after its first `skipped` bytes.
    pub fn copy_to(&mut self, out: &mut dyn Write, skipped: usize) -> io::Result<()> {
        io::copy(&mut self.read(skipped)?, out).map(drop)
    }
}

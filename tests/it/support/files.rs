//! A temporary folder of files in which to run the command line.

use std::fs;
use std::path::PathBuf;

use tempfile::TempDir;

use super::{Finished, run, usher};

pub struct Files(TempDir);

impl Files {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// Runs usher in the folder. `arguments` are split at spaces.
    pub fn usher(&self, arguments: &str) -> Finished {
        self.usher_with_input(arguments, "")
    }

    pub fn usher_with_input(&self, arguments: &str, input: &str) -> Finished {
        run(usher().args(arguments.split(' ')).current_dir(self.0.path()), input)
    }
}

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "expected {part:?} in:\n{text}");
}

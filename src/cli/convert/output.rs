//! The folder of new files, which is laid out as the user's own are.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use crate::cli::{Error, Result};

pub struct Output {
    /// The folder that holds all of the user's files.
    root: PathBuf,
    files: BTreeMap<PathBuf, String>,
}

impl Output {
    /// `folders` are absolute.
    pub fn new(folders: impl IntoIterator<Item = PathBuf>) -> Self {
        let shared = |one: PathBuf, other: PathBuf| {
            one.ancestors().find(|it| other.starts_with(it)).unwrap_or(&one).to_owned()
        };
        Self {
            root: folders.into_iter().filter(|it| it.is_absolute()).reduce(shared).unwrap_or_default(),
            files: BTreeMap::new(),
        }
    }

    fn place_of(&self, file: &Path) -> PathBuf {
        file.strip_prefix(&self.root)
            .ok()
            .filter(|_| file.is_absolute())
            .unwrap_or(Path::new("policies.yaml"))
            .with_extension("yaml")
    }

    /// Adds YAML documents to the file that takes the place of `file`.
    pub fn append(&mut self, file: &Path, documents: &str) {
        let text = self.files.entry(self.place_of(file)).or_default();
        *text += if text.is_empty() { "" } else { "---\n" };
        *text += documents;
    }

    /// Puts a file beside the new `test`, under a name that is free or has the same text, and gives that name.
    pub fn beside(&mut self, test: &Path, like: &Path, text: String) -> String {
        let (test, own) = (self.place_of(test), like.file_name().unwrap_or_default().to_string_lossy());
        let mut names = std::iter::once(own.to_string()).chain((2..).map(|number| format!("{number}-{own}")));
        let is_free = |name: &String| {
            test.with_file_name(name) != test
                && self.files.get(&test.with_file_name(name)).is_none_or(|it| *it == text)
        };
        let name = names.find(is_free).unwrap_or_default();
        self.files.insert(test.with_file_name(&name), text);
        name
    }

    /// How the new file for `from` names the new file for `to`.
    pub fn path_between(&self, from: &Path, to: &Path) -> PathBuf {
        let (from, to) = (self.place_of(from), self.place_of(to));
        let mut folders = from.ancestors().skip(1).enumerate();
        let found = folders.find_map(|(ups, folder)| {
            Some(PathBuf::from("../".repeat(ups)).join(to.strip_prefix(folder).ok()?))
        });
        found.unwrap_or(to)
    }

    pub fn write(&self, folder: &Path) -> Result<()> {
        for (name, text) in &self.files {
            let path = folder.join(name);
            let written = fs::create_dir_all(path.parent().unwrap_or(folder))
                .and_then(|()| fs::File::create_new(&path)?.write_all(text.as_bytes()));
            written.map_err(|error| Error::new(format_args!("cannot write {}: {error}", path.display())))?;
        }
        Ok(())
    }
}

/// Nothing is ever overwritten, and old output must not pass for new.
pub fn check_empty(folder: &Path) -> Result<()> {
    match folder.exists() && !fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_none()) {
        true => Err(Error::new(format_args!(
            "{} exists and is no empty folder; name a new one",
            folder.display()
        ))),
        false => Ok(()),
    }
}

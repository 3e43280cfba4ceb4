//! Finds and reads the files that the user names.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use super::{Diagnostic, Source};

const EXTENSIONS: [&str; 3] = ["yaml", "yml", "json"];

/// Reads each of `paths`: a file, `-` for standard input, or a folder with all that [`list`] finds in it.
pub fn read<P: AsRef<Path>>(paths: impl IntoIterator<Item = P>) -> Result<Vec<Arc<Source>>, Diagnostic> {
    let mut sources = Vec::new();
    for path in paths {
        let path = path.as_ref();
        if path.is_dir() {
            for file in list(path)? {
                sources.push(Arc::new(Source { from_folder: true, ..read_one(&file)? }));
            }
        } else {
            sources.push(Arc::new(read_one(path)?));
        }
    }
    Ok(sources)
}

/// Reads one file, or standard input for `-`.
pub fn read_file(path: &Path) -> Result<Arc<Source>, Diagnostic> {
    read_one(path).map(Arc::new)
}

fn read_one(path: &Path) -> Result<Source, Diagnostic> {
    if path == Path::new("-") {
        let mut bytes = Vec::new();
        io::Read::read_to_end(&mut io::stdin(), &mut bytes).map_err(|error| unreadable(path, &error))?;
        return Source::decode(Source::STANDARD_INPUT.to_owned(), bytes);
    }
    let bytes = fs::read(path).map_err(|error| unreadable(path, &error))?;
    Source::decode(path.display().to_string(), bytes)
}

/// The YAML and JSON files in and below `folder`, sorted by path.
///
/// Hidden entries are left out. That also keeps a ConfigMap volume, whose files are links into a
/// hidden folder, from being read twice.
pub fn list(folder: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
    let mut files = Vec::new();
    let mut seen = HashSet::new();
    let mut pending = vec![folder.to_owned()];
    while let Some(folder) = pending.pop() {
        let failed = |error| unreadable(&folder, &error);
        if !seen.insert(folder.canonicalize().map_err(failed)?) {
            continue;
        }
        for entry in fs::read_dir(&folder).map_err(failed)? {
            let entry = entry.map_err(failed)?;
            let path = entry.path();
            if entry.file_name().as_encoded_bytes().starts_with(b".") {
                continue;
            } else if path.is_dir() {
                pending.push(path);
            } else if path.extension().is_some_and(|it| EXTENSIONS.iter().any(|e| it.eq_ignore_ascii_case(e)))
            {
                files.push(path);
            }
        }
    }
    files.sort();
    Ok(files)
}

fn unreadable(path: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::error(format_args!("cannot read {}: {error}", path.display()))
}

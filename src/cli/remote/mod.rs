//! Files that the user names by URL: in a Git repository, or on a web server.

mod download;

use std::fmt::Display;
use std::fs;
use std::path::{Component, Path, PathBuf};
use std::process::{Command, Stdio};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use url::Url;

use super::{Error, Result};

#[derive(clap::Args)]
#[command(next_help_heading = "Git")]
pub struct Git {
    /// The branch of a repository that is given as https://HOST/OWNER/REPOSITORY[/FOLDER]. Without it, the
    /// URL is https://HOST/OWNER/REPOSITORY[/BRANCH]
    #[arg(short = 'b', long, value_name = "BRANCH")]
    git_branch: Option<String>,
    /// The user name for the repository
    #[arg(long)]
    username: Option<String>,
    /// The password or token for the repository
    #[arg(long)]
    password: Option<String>,
}

/// Paths on this machine. The copies among them are deleted when this is dropped.
pub struct Local {
    pub paths: Vec<PathBuf>,
    copies: Vec<PathBuf>,
}

impl Drop for Local {
    fn drop(&mut self) {
        for copy in &self.copies {
            // It lies in the temporary folder, where a leftover does no harm.
            let _ = fs::remove_dir_all(copy);
        }
    }
}

#[derive(Debug, PartialEq)]
struct Location {
    repository: String,
    branch: Option<String>,
    folder: PathBuf,
}

pub fn as_url(path: &Path) -> Option<&str> {
    path.to_str().filter(|text| text.starts_with("https://") || text.starts_with("http://"))
}

impl Git {
    /// Replaces each URL among `paths` with a copy of its file, or a shallow clone made by the `git` program.
    pub fn fetch(&self, paths: &[PathBuf]) -> Result<Local> {
        let mut local = Local { paths: Vec::new(), copies: Vec::new() };
        for path in paths {
            let Some(url) = as_url(path) else {
                local.paths.push(path.clone());
                continue;
            };
            let folder = std::env::temp_dir().join(format!("usher-{:016x}", fastrand::u64(..)));
            fs::create_dir(&folder)?;
            local.copies.push(folder.clone());
            local.paths.push(self.copy_into(url, &folder)?);
        }
        Ok(local)
    }

    fn copy_into(&self, url: &str, folder: &Path) -> Result<PathBuf> {
        let failed = |reason: &dyn Display| Error::new(format_args!("cannot fetch {url}: {reason}"));
        let parsed = Url::parse(url).map_err(|error| failed(&error))?;
        let is_file = [".yaml", ".yml", ".json"].iter().any(|extension| parsed.path().ends_with(extension));
        match Path::new(parsed.path()).file_name() {
            Some(name) if is_file && self.git_branch.is_none() => {
                let copy = folder.join(name);
                fs::write(&copy, download::download(&parsed).map_err(|reason| failed(&reason))?)?;
                Ok(copy)
            }
            _ => {
                let location = Location::parse(url, self.git_branch.as_deref())?;
                self.clone_into(&location, folder)?;
                Ok(folder.join(location.folder))
            }
        }
    }

    fn clone_into(&self, location: &Location, folder: &Path) -> Result<()> {
        let mut git = Command::new("git");
        // A link in a stranger's repository could point at any file of this machine.
        git.args(["clone", "--quiet", "--depth=1", "--config=core.symlinks=false"]);
        git.args(location.branch.iter().map(|branch| format!("--branch={branch}")));
        git.arg("--").arg(&location.repository).arg(folder).stdin(Stdio::null());
        if let Some(password) = &self.password {
            // In the environment, which unlike the arguments is hidden from other users.
            let credentials =
                STANDARD.encode(format!("{}:{password}", self.username.as_deref().unwrap_or("git")));
            git.env("GIT_CONFIG_COUNT", "1").env("GIT_CONFIG_KEY_0", "http.extraHeader");
            git.env("GIT_CONFIG_VALUE_0", format!("Authorization: Basic {credentials}"));
        }
        let output = git.output().map_err(|error| Error::new(format_args!("cannot run git: {error}")))?;
        if output.status.success() {
            return Ok(());
        }
        Err(Error::new(format_args!("cannot clone: {}", String::from_utf8_lossy(&output.stderr).trim())))
    }
}

impl Location {
    fn parse(url: &str, branch: Option<&str>) -> Result<Self> {
        let parts: Vec<_> = url.trim_end_matches('/').splitn(6, '/').collect();
        let (repository, rest) = match parts.as_slice() {
            [_, _, _, _, _] => (parts.join("/"), ""),
            [repository @ .., rest] if repository.len() == 5 => (repository.join("/"), *rest),
            _ => return Err(Error::new(format_args!("{url}: expected https://HOST/OWNER/REPOSITORY"))),
        };
        let (branch, folder) = match branch {
            Some(branch) => (Some(branch), Path::new(rest)),
            None => (Some(rest).filter(|rest| !rest.is_empty()), Path::new("")),
        };
        if !folder.components().all(|part| matches!(part, Component::Normal(_))) {
            return Err(Error::new(format_args!("{url}: the folder lies outside the repository")));
        }
        Ok(Self { repository, branch: branch.map(str::to_owned), folder: folder.to_owned() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_follows_the_repository_is_a_branch_unless_one_is_named() {
        let at = |branch: Option<&str>, folder: &str| Location {
            repository: "https://git.example/team/policies".into(),
            branch: branch.map(Into::into),
            folder: folder.into(),
        };
        let parse =
            |rest, branch| Location::parse(&format!("https://git.example/team/policies{rest}"), branch);
        assert_eq!(parse("/", None).unwrap(), at(None, ""));
        assert_eq!(parse("/release/1", None).unwrap(), at(Some("release/1"), ""));
        assert_eq!(parse("/pods/base/", Some("main")).unwrap(), at(Some("main"), "pods/base"));
        assert!(parse("/../etc", Some("main")).is_err());
        assert!(Location::parse("https://git.example/team", None).is_err());
    }
}

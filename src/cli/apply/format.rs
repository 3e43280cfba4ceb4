//! The formats of reports and generated exceptions.

use std::io::Write;

use serde::Serialize;

use crate::cli::Result;
use crate::value::yaml;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Yaml,
    Json,
}

impl Format {
    /// A YAML document, or a line of JSON.
    pub fn text(self, document: &impl Serialize) -> Result<String> {
        Ok(match self {
            Self::Json => serde_json::to_string(document)? + "\n",
            Self::Yaml => yaml::to_string(&serde_json::to_value(document)?),
        })
    }

    /// What stands between two documents.
    pub fn separator(self) -> &'static str {
        match self {
            Self::Json => "",
            Self::Yaml => "---\n",
        }
    }

    /// Writes the separator, and then `document`.
    pub fn append(self, out: &mut Vec<u8>, document: &impl Serialize) -> Result<()> {
        Ok(write!(out, "{}{}", self.separator(), self.text(document)?)?)
    }
}

//! The variables that a rule's expressions can read.

mod builtin;
mod context;
pub mod images;
mod scope;

pub use builtin::overlay;
pub use context::Context;
pub use scope::Scope;

use crate::expr::template::{Step, Template, TemplateError, Text};
use crate::policy::Invalid;

pub fn compile_template(json: &serde_json::Value) -> Result<Template, Invalid> {
    Template::compile(json).map_err(locate)
}

pub fn compile_text(text: &str) -> Result<Text, Invalid> {
    Text::compile(text).map_err(locate)
}

/// For fields that hold JMESPath without braces.
pub fn compile_expression(source: &str) -> Result<Text, Invalid> {
    Text::compile_expression(source).map_err(locate)
}

fn locate(error: TemplateError) -> Invalid {
    error.path.iter().rev().fold(Invalid::new(&error), |invalid, step| match step {
        Step::Key(key) => invalid.within(key),
        Step::Index(index) => invalid.at_index(*index),
    })
}

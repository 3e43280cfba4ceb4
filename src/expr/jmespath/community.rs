//! What assertion trees take from the JMESPath Community dialect: `$name` bindings, arithmetic operators,
//! some names of functions, and null for a missing key.

use super::{Expression, SyntaxError, compile, parser};
use crate::expr::{Eval, Fault, Runtime};
use crate::value::{Object, Value};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Dialect {
    Kyverno,
    Community,
}

impl Dialect {
    /// Kyverno's name for a function.
    pub(super) fn function_name(self, written: String) -> String {
        match (self, written.as_str()) {
            (Self::Community, "lower") => "to_lower".into(),
            (Self::Community, "upper") => "to_upper".into(),
            (Self::Community, "wildcard") => "pattern_match".into(),
            (Self::Community, "json_parse") => "parse_json".into(),
            _ => written,
        }
    }
}

impl Expression {
    pub fn parse_community(text: &str) -> Result<Self, SyntaxError> {
        compile::compile(&parser::parse(text, Dialect::Community)?, false)
    }

    /// Searches `data`, with each member of `bindings` as a `$name`.
    pub fn search_bound<'a>(&'a self, data: Value<'a>, bindings: Object<'a>, rt: &Runtime<'a>) -> Eval<'a> {
        rt.bind(bindings);
        match self.search(data, rt) {
            Err(Fault::NotFound(_)) => Ok(Value::Null),
            other => other,
        }
    }

    pub fn binding_names(&self) -> impl Iterator<Item = &str> {
        self.bindings.iter().map(|name| &**name)
    }

    /// Whether the result can depend on the member `key` of the data.
    pub fn may_read(&self, key: &str) -> bool {
        self.roots.whole || self.root_names().any(|name| name == key)
    }
}

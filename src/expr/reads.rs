//! What expressions read and call, told from their syntax trees without running them.

use std::collections::BTreeSet;

use super::template::replace_variables;
use super::{cel, jmespath};

/// Stands for an inner variable while the expression around it is parsed.
pub const PLACEHOLDER: &str = "_";

#[derive(Debug, Default)]
pub struct Reads {
    /// Each leads from the root through fields. All that lies below its end may be read.
    pub(super) paths: BTreeSet<Vec<String>>,
    pub(super) functions: BTreeSet<String>,
    pub(super) strings: BTreeSet<String>,
    pub(super) resource_calls: Vec<(String, Vec<Option<String>>)>,
}

impl Reads {
    /// Adds the `{{ variables }}` in `text`.
    pub fn add_template(&mut self, text: &str) {
        self.without_variables(text);
    }

    /// Adds a JMESPath expression that is written without braces.
    pub fn add_jmespath(&mut self, source: &str) {
        let source = self.without_variables(source);
        self.add_parsed(&source);
    }

    /// An expression that does not parse adds nothing, since its policy does not load.
    pub fn add_cel(&mut self, source: &str) {
        cel::note_reads(source, self);
    }

    fn without_variables(&mut self, text: &str) -> String {
        replace_variables(text, &mut |source| {
            self.add_parsed(source.trim().trim_start_matches('-'));
            PLACEHOLDER.into()
        })
    }

    fn add_parsed(&mut self, source: &str) {
        // In a template, `@` is the value at the same place in the object.
        if source.trim() == "@" {
            return;
        }
        // An inner variable that stands for a number, as in `items[{{ elementIndex }}]`, cannot be a name.
        let numbered = || jmespath::Ast::parse(&source.replace(&format!("[{PLACEHOLDER}]"), "[0]"));
        match jmespath::Ast::parse(source).or_else(|_| numbered()) {
            Ok(tree) => tree.note_reads(self),
            Err(_) => _ = self.paths.insert(Vec::new()),
        }
    }

    /// Whether an expression may read the value at `path`, a part of it, or something that holds it.
    pub fn may_read(&self, path: &[&str]) -> bool {
        let overlaps =
            |read: &Vec<String>| read.iter().zip(path).all(|(it, key)| it == key || it == PLACEHOLDER);
        self.paths.iter().any(overlaps)
    }

    /// Whether an expression spells out `path`.
    pub fn names(&self, path: &[&str]) -> bool {
        self.paths.iter().any(|read| read.iter().take(path.len()).eq(path))
    }

    /// The top-level variables that expressions name.
    pub fn roots(&self) -> impl Iterator<Item = &str> {
        self.paths.iter().filter_map(|path| Some(path.first()?.as_str()))
    }

    pub fn calls(&self, function: &str) -> bool {
        self.functions.contains(function)
    }

    /// Each call of CEL's library `resource`: the function, and those of its arguments that are literal strings.
    pub fn resource_calls(&self) -> &[(String, Vec<Option<String>>)] {
        &self.resource_calls
    }

    /// Whether an expression has this string as a literal.
    pub fn has_literal(&self, text: &str) -> bool {
        self.strings.contains(text)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const USER: [&str; 2] = ["request", "userInfo"];

    #[test]
    fn only_what_is_parsed_counts_as_read() {
        for (template, reads_user) in [
            ("request.userInfo", false),
            ("{{ request.object.spec.userInfo }}", false),
            ("{{ request.object.spec.containers[{{ elementIndex }}].userInfo }}", false),
            ("{{ 'request.userInfo' }}", false),
            ("{{ request.userInfo.username }}", true),
            ("{{ request.\"userInfo\".groups[0] }}", true),
            ("{{ request | userInfo }}", true),
            ("{{ to_string(request) }}", true),
            ("{{ request.{{ field }} }}", true),
            ("{{ data.\"{{ request.userInfo.username }}\" }}", true),
        ] {
            let mut reads = Reads::default();
            reads.add_template(template);
            assert_eq!(reads.may_read(&USER), reads_user, "{template}");
        }
        for (source, reads_user) in [
            ("object.spec.userInfo == 'request.userInfo'", false),
            ("request.?operation.orValue('') == request['name']", false),
            ("request.userInfo.groups.exists(it, it == 'a')", true),
            ("request[variables.field]", true),
        ] {
            let mut reads = Reads::default();
            reads.add_cel(source);
            assert_eq!(reads.may_read(&USER), reads_user, "{source}");
        }
    }
}

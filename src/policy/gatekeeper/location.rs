//! A mutator's `location`, such as `spec.containers[name: *].image` or `metadata.labels."a.b/c"`.

use crate::policy::Invalid;

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Field(String),
    /// The elements of a list whose field of this name has that value.
    Element(String, Key),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Key {
    All,
    Text(String),
    Number(i64),
}

/// A location is walked by recursion.
const MOST_STEPS: usize = 100;

pub fn parse(text: &str) -> Result<Vec<Step>, Invalid> {
    let mut rest = Rest(text);
    let steps = rest.steps().filter(|steps| steps.len() <= MOST_STEPS);
    steps.ok_or_else(|| {
        let position = text.len() - rest.0.len() + 1;
        Invalid::new(format_args!("invalid location, at character {position}")).with_help(
            "write it like spec.containers[name: *].image, with quotes around a name that has a dot",
        )
    })
}

struct Rest<'t>(&'t str);

impl Rest<'_> {
    fn steps(&mut self) -> Option<Vec<Step>> {
        let mut steps = Vec::new();
        loop {
            steps.push(Step::Field(self.name()?));
            if self.take('[') {
                let field = self.name().filter(|_| self.take(':'))?;
                steps.push(Step::Element(field, self.key().filter(|_| self.take(']'))?));
            }
            if !self.take('.') {
                return self.0.is_empty().then_some(steps);
            }
        }
    }

    fn take(&mut self, symbol: char) -> bool {
        self.0 = self.0.trim_start();
        self.0.strip_prefix(symbol).map(|rest| self.0 = rest).is_some()
    }

    fn key(&mut self) -> Option<Key> {
        if self.take('*') {
            return Some(Key::All);
        }
        let is_number = self.0.starts_with(|first: char| first.is_ascii_digit());
        self.name().map(|name| name.parse().ok().filter(|_| is_number).map_or(Key::Text(name), Key::Number))
    }

    fn name(&mut self) -> Option<String> {
        let Some(quote) = ['"', '\''].into_iter().find(|&quote| self.take(quote)) else {
            let end = self.0.find(|it: char| !it.is_ascii_alphanumeric() && it != '_' && it != '-');
            let (name, rest) = self.0.split_at(end.unwrap_or(self.0.len()));
            self.0 = rest;
            return (!name.is_empty()).then(|| name.to_owned());
        };
        let (mut name, mut characters) = (String::new(), self.0.chars());
        loop {
            match characters.next()? {
                '\\' => name.push(characters.next()?),
                closing if closing == quote => break,
                other => name.push(other),
            }
        }
        self.0 = characters.as_str();
        Some(name)
    }
}

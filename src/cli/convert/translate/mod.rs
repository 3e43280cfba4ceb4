//! Translates the parts of one classic rule into CEL: its match, variables, conditions, patterns and patches.
//!
//! Each part is run as the engine would run it, but on [`Operand`]s in the place of values. What has no exact
//! translation is [`Unsupported`], and what has one only for some objects leaves a note that says for which.

mod comparisons;
mod conditions;
mod context;
mod embedded;
mod functions;
mod generate;
mod images;
mod jmespath;
mod json_patch;
mod leaves;
mod matching;
mod merge;
mod merge_list;
mod mutate;
mod operand;
mod patch;
mod pattern;
mod pod_security;
mod projection;
mod replacements;
mod request;
mod selectors;
mod sets;
mod template;
mod text_functions;
mod users;
mod validate;

use std::collections::BTreeSet;
use std::fmt::Display;

use serde_json::Value as Json;

pub use self::matching::Matched;
use self::operand::{Elements, Form, Loop, Operand};
pub use self::validate::Validation;
use super::cel::{Cel, mentions};
use super::clues::Clues;
use super::kinds::{Kind, Kinds};
use super::shape::Shape;
use crate::engine::Phase;
use crate::policy::Operation;

/// The API server refuses longer expressions.
const LONGEST: usize = 100_000;

const RESERVED: &str = "as break const continue else false for function if import in let loop namespace null package \
    return true var void while object oldObject request params variables resource image http json yaml time type list \
    map string int uint bool bytes double duration timestamp optional math regex format url ip size has dyn exceptions \
    quantity generator authorizer base64 sets lists strings semver cidr random";

/// Why something is left as it is.
#[derive(Clone, Debug)]
pub struct Unsupported(pub String);

pub type Translated<T = Cel> = Result<T, Unsupported>;

pub fn unsupported<T>(reason: impl Display) -> Translated<T> {
    Err(Unsupported(reason.to_string()))
}

/// The requests that a rule is translated for.
#[derive(Clone)]
pub struct Setting {
    pub phase: Phase,
    pub kinds: Vec<Kind>,
    pub operations: Vec<Operation>,
    /// Autogen applies, so the rule's `spec` and `metadata` are those of a Pod or of a Pod template.
    pub covers_templates: bool,
    /// The old object of an update is judged, as if it were being created.
    pub is_prior: bool,
    /// Empty for a cluster-wide policy.
    pub namespace: String,
}

#[derive(Clone)]
pub struct Translator<'k> {
    known: &'k Kinds,
    pub setting: Setting,
    /// The policy's `variables`, each after those that it reads.
    pub variables: Vec<(String, Cel)>,
    pub notes: BTreeSet<String>,
    pub clues: Clues,
    /// Whether `variables` are out of reach, as they are in match conditions.
    inlines: bool,
    /// The rule's variables, innermost last.
    bindings: Vec<(String, Translated<Operand>)>,
    /// What the engine has worked out so far, and fails on, whether or not the result depends on it.
    demands: Vec<Cel>,
    /// The names of the CEL loop variables in scope.
    locals: Vec<String>,
    /// The number of `foreach` blocks around what is being translated.
    depth: usize,
    /// The values of the `{{ variables }}` that marks in a text stand for.
    holes: Vec<Operand>,
    /// Whether a function of an absent value is null here, and no error.
    forgives: bool,
    /// Whether this is a `{{ variable }}`, and not a bare expression such as a `list`.
    is_in_braces: bool,
    /// The lists that a patch is looping over, each by its expression.
    visited: Vec<(String, Visit)>,
    /// The existing object that is being patched, in the place of the request's.
    target: Option<Operand>,
}

/// The element that a loop is at.
#[derive(Clone)]
struct Visit {
    value: Operand,
    index: Operand,
}

impl<'k> Translator<'k> {
    pub fn new(known: &'k Kinds, setting: Setting, clues: Clues) -> Self {
        let (variables, notes, bindings, locals, holes, visited, demands) = Default::default();
        Self {
            known,
            setting,
            variables,
            notes,
            clues,
            inlines: false,
            bindings,
            locals,
            depth: 0,
            holes,
            forgives: false,
            is_in_braces: false,
            visited,
            demands,
            target: None,
        }
    }

    pub fn note(&mut self, note: impl Display) {
        self.notes.insert(note.to_string());
    }

    /// Runs `work` with names of its own, which are free again afterwards.
    pub fn scoped<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let (bindings, locals, depth) = (self.bindings.len(), self.locals.len(), self.depth);
        let result = work(self);
        self.bindings.truncate(bindings);
        self.locals.truncate(locals);
        self.depth = depth;
        result
    }

    /// Runs `work` so that what it writes reads no `variables`.
    pub fn inlined<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let before = std::mem::replace(&mut self.inlines, true);
        let result = work(self);
        self.inlines = before;
        result
    }

    /// Runs `work`, and gives with its result what it demands. CEL works out only what it needs, so a loop over nothing
    /// would hide an error in its body.
    fn demanding<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> (T, Vec<Cel>) {
        let outer = std::mem::take(&mut self.demands);
        let result = work(self);
        (result, std::mem::replace(&mut self.demands, outer))
    }

    fn demand(&mut self, operand: &Operand) {
        if operand.cel.raises && operand.present.is(true) && !self.demands.contains(&operand.cel) {
            self.demands.push(operand.cel.clone());
        }
    }

    /// Makes `cel` a variable of the policy, if it can be one, and gives the way to read it.
    pub fn define(&mut self, name: &str, cel: Cel) -> Cel {
        // In Kyverno 1.17 only the variables of a MutatingPolicy can read `resource`, and only its mutations `request`.
        let is_misplaced = self.setting.phase == Phase::Mutate
            && mentions(cel.text(), "request")
            && !mentions(cel.text(), "resource");
        if self.inlines
            || is_misplaced
            || self.locals.iter().any(|local| self.depth > 0 && mentions(cel.text(), local))
        {
            return cel;
        }
        let read = |name: &str| Cel::atom(format_args!("variables.{name}")).raising(cel.raises);
        if let Some((known, _)) = self.variables.iter().find(|it| it.1.text() == cel.text()) {
            return read(known);
        }
        let name = identifier(&if self.setting.is_prior { format!("old-{name}") } else { name.into() });
        let name = unused(&name, |name| self.variables.iter().any(|it| it.0 == name));
        let reference = read(&name);
        self.variables.push((name, cel));
        reference
    }

    fn local(&mut self, name: &str) -> String {
        let name = identifier(name);
        let name =
            if RESERVED.split_whitespace().any(|it| it == name) { format!("{name}Entry") } else { name };
        let name = unused(&name, |name| self.locals.iter().any(|it| it == name));
        self.locals.push(name.clone());
        name
    }

    /// The elements of `list`, or none where it is absent.
    fn elements(&mut self, list: &Operand) -> Elements {
        if let Form::Elements(elements) = &list.form {
            return (**elements).clone();
        }
        let variable = self.local(&singular(list.cel.text()));
        let item = list.element(Cel::atom(&variable));
        self.clue(&item, []);
        let source = list.or(&Cel::atom("[]"));
        Elements {
            loops: vec![Loop { source, strict_source: list.cel.clone(), variable, filter: true.into() }],
            item,
        }
    }

    /// The keys of `map`, or none where it is absent.
    fn keys(&mut self, map: &Operand) -> Elements {
        let variable = self.local("key");
        let item = Operand::new(Cel::atom(&variable), Shape::Name);
        self.clue(&map.member(&Operand::constant("a")), []);
        let source = map.or(&Cel::atom("{}"));
        let all = Loop { source, strict_source: map.cel.clone(), variable, filter: true.into() };
        Elements { loops: vec![all], item: Operand { origins: map.sources(), ..item } }
    }

    /// Records that `operand` is read, and which values are worth trying for it.
    fn clue(&mut self, operand: &Operand, values: impl IntoIterator<Item = Json> + Clone) {
        operand.sources().iter().for_each(|place| self.clues.add(place, values.clone()));
    }

    /// Checks that `operand` is no list and no map. Where nothing tells, a note says that it is taken to be none.
    fn single(&mut self, operand: &Operand) -> Translated<()> {
        if operand.shape == Shape::Unknown {
            self.note(format_args!(
                "`{}` is taken to be a single value, not a list or a map; give its CRD with --crd to be sure",
                operand.cel
            ));
        } else if !operand.shape.is_single() {
            return unsupported(format_args!("a list or a map is used as text: `{:.80}`", operand.cel));
        }
        Ok(())
    }
}

/// `holds`, made an error wherever one of `demands` is.
fn after(demands: &[Cel], holds: Cel) -> Cel {
    let is_first = |text: &str, demand: &Cel| {
        let before = text.split_once(demand.text()).map(|it| it.0);
        before.is_some_and(|before| !["&&", "||", " ? ", ", ", "has("].iter().any(|it| before.contains(it)))
    };
    demands.iter().rev().fold(holds, |holds, demand| match is_first(holds.text(), demand) && holds.raises {
        true => holds,
        false => {
            let is_field = demand.text().starts_with("object.") && !demand.text().contains('(');
            if is_field { demand.clone() } else { demand.wrapped("dyn") }
                .compare("!=", &Cel::atom("null"))
                .and_then(&holds)
        }
    })
}

fn within_limit(cel: &Cel) -> Translated<()> {
    if cel.text().len() > LONGEST {
        unsupported("its CEL would be longer than an expression may be")
    } else {
        Ok(())
    }
}

/// `allowedRegistries` for `allowed-registries`.
fn identifier(name: &str) -> String {
    let mut identifier = String::new();
    for word in name.split(|it: char| !it.is_ascii_alphanumeric() && it != '_') {
        let (first, rest) = word.split_at_checked(1).unwrap_or_default();
        identifier += &if identifier.is_empty() { first.to_owned() } else { first.to_uppercase() };
        identifier += rest;
    }
    let is_valid = identifier.starts_with(char::is_alphabetic)
        && !["in", "true", "false", "null"].contains(&&*identifier);
    if is_valid { identifier } else { format!("value{identifier}") }
}

fn unused(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let mut names = std::iter::once(name.to_owned()).chain((2..).map(|number| format!("{name}{number}")));
    names.find(|name| !is_taken(name)).unwrap_or_default()
}

/// A name for one element of the list that `expression` ends in.
fn singular(expression: &str) -> String {
    let last =
        expression.rsplit('.').next().filter(|it| it.chars().all(char::is_alphanumeric)).unwrap_or("items");
    let lowered =
        last.strip_prefix("all").filter(|it| it.starts_with(char::is_uppercase)).map(str::to_lowercase);
    let last = lowered.as_deref().unwrap_or(last);
    match last.strip_suffix("ies") {
        _ if last.ends_with("ontainers") => "container".into(),
        _ if last == "add" || last == "drop" => "capability".into(),
        Some(stem) => format!("{stem}y"),
        None if last.ends_with("sses") => last.strip_suffix("es").unwrap_or(last).into(),
        None => last.strip_suffix('s').filter(|it| it.len() > 2).unwrap_or(last).into(),
    }
}

//! What an expression of a classic policy stands for, as CEL.
//!
//! In JMESPath a value may be absent, and in CEL reading what is absent is an error. So an operand has one expression
//! for its value and another that tells whether it has one.

mod elements;

pub use self::elements::{Elements, Loop};
use std::rc::Rc;

use serde_json::Value as Json;

use crate::cli::convert::cel::Cel;
use crate::cli::convert::clues::{Place, Step};
use crate::cli::convert::shape::{Presence, Shape};

#[derive(Clone, Debug)]
pub struct Operand {
    /// An error unless `present` holds.
    pub cel: Cel,
    /// Whether it is there, and not null.
    pub present: Cel,
    /// Where this does not hold, a key is missing. Kyverno takes that for an error in some places, and null in others.
    pub found: Cel,
    /// The value as a CEL optional, if it has such a spelling.
    pub optional: Option<Cel>,
    /// The schema requires it, though a file may lack it.
    pub is_required: bool,
    pub shape: Shape,
    /// Whether the policy's author decides its text, so that a `*` in it is always a wildcard.
    pub is_authored: bool,
    /// Where it is read from.
    pub places: Vec<Place>,
    /// The fields that it is computed from.
    pub origins: Vec<Place>,
    pub form: Form,
    /// Of a projection, its elements before those that are absent were dropped. `[]` needs no such filter.
    pub unfiltered: Option<Rc<Elements>>,
    /// Of a context entry, what must be no error for it to load.
    pub demands: Vec<Cel>,
}

/// What is known of an operand beyond its CEL.
#[derive(Clone, Debug)]
pub enum Form {
    Plain,
    Constant(Json),
    Elements(Rc<Elements>),
    Tuple(Vec<Operand>),
    Record(Vec<(String, Operand)>),
    /// The first operand where the condition holds, and else the second.
    Choice(Rc<(Cel, Operand, Operand)>),
    /// The variables of the rule.
    Scope,
    /// `images`, with the Pod's spec.
    Images(Rc<Operand>),
    /// One member of `images`, with its list of containers.
    ImageGroup(Rc<Operand>),
    /// The operand is a reference to an image, and stands for its parts.
    Image,
    /// A text that spells this timestamp.
    Time(Cel),
    Duration(Cel),
    /// A text that spells a number or a quantity.
    Measure,
}

impl Operand {
    pub fn new(cel: Cel, shape: Shape) -> Self {
        Self {
            cel,
            present: true.into(),
            found: true.into(),
            optional: None,
            is_required: false,
            shape,
            is_authored: false,
            places: Vec::new(),
            origins: Vec::new(),
            form: Form::Plain,
            unfiltered: None,
            demands: Vec::new(),
        }
    }

    pub fn at(self, place: Place) -> Self {
        Self { places: vec![place], ..self }
    }

    pub fn with_form(self, form: Form) -> Self {
        Self { form, ..self }
    }

    pub fn constant(json: impl Into<Json>) -> Self {
        let json = json.into();
        let shape = match &json {
            Json::String(_) => Shape::Text,
            Json::Number(number) if number.is_f64() => Shape::Float,
            Json::Number(_) => Shape::Int,
            Json::Array(items) if items.iter().all(Json::is_string) => Shape::list(Shape::Text),
            other => Shape::of_example(other),
        };
        let plain = Self::new(Cel::json(&json), shape);
        Self { present: (!json.is_null()).into(), is_authored: true, form: Form::Constant(json), ..plain }
    }

    pub fn null() -> Self {
        Self::constant(Json::Null)
    }

    pub fn boolean(cel: Cel) -> Self {
        cel.truth().map_or_else(|| Self::new(cel, Shape::Bool), Self::constant)
    }

    pub fn record(members: Vec<(String, Self)>) -> Self {
        let cel = Cel::map(members.iter().map(|(key, it)| (Cel::string(key), it.or_null())).collect());
        Self::new(cel, Shape::map(Shape::Unknown)).with_form(Form::Record(members))
    }

    pub fn tuple(items: Vec<Self>) -> Self {
        if let Some(constants) = items.iter().map(|it| it.as_constant().cloned()).collect::<Option<Vec<_>>>()
        {
            return Self::constant(constants);
        }
        let shape = items.iter().map(|it| it.shape.clone()).reduce(|one, other| one.union(&other));
        let cel = Cel::mixed_list(items.iter().map(Self::or_null).collect());
        Self::new(cel, Shape::list(shape.unwrap_or_default())).with_form(Form::Tuple(items))
    }

    pub fn choice(condition: &Cel, then: Self, otherwise: Self) -> Self {
        if let Some(truth) = condition.truth() {
            return if truth { then } else { otherwise };
        }
        let pick = |part: fn(&Self) -> &Cel| Cel::choose(condition, part(&then), part(&otherwise));
        let is_alike = then.shape == otherwise.shape && then.shape.is_single()
            || then.shape.is_text() && otherwise.shape.is_text();
        let cel = match is_alike {
            true => pick(|it| &it.cel),
            false => Cel::choose(condition, &then.cel.wrapped("dyn"), &otherwise.cel.wrapped("dyn")),
        };
        let has_wildcard = otherwise.cel.is_string() && otherwise.cel.text().contains(['*', '?']);
        let shape = if is_alike && otherwise.as_constant().is_some() {
            then.shape.clone()
        } else {
            then.shape.union(&otherwise.shape)
        };
        let whole = Self {
            present: pick(|it| &it.present),
            found: pick(|it| &it.found),
            origins: [then.sources(), otherwise.sources()].concat(),
            is_authored: then.is_authored && otherwise.is_authored,
            ..Self::new(cel, shape)
        };
        if is_alike && !has_wildcard {
            whole
        } else {
            whole.with_form(Form::Choice(Rc::new((condition.clone(), then, otherwise))))
        }
    }

    pub fn as_constant(&self) -> Option<&Json> {
        if let Form::Constant(json) = &self.form { Some(json) } else { None }
    }

    pub fn as_literal(&self) -> Option<&str> {
        self.as_constant()?.as_str()
    }

    pub fn sources(&self) -> Vec<Place> {
        [&self.places[..], &self.origins].concat()
    }

    /// A value that is computed from this one.
    pub fn computed(&self, cel: Cel, shape: Shape) -> Self {
        Self { origins: self.sources(), is_authored: self.is_authored, ..Self::new(cel, shape) }
    }

    /// The same value under another spelling.
    pub fn spelt(&self, cel: Cel) -> Self {
        let (places, origins) = match &self.form {
            Form::Elements(elements) => (
                elements.item.places.iter().map(|it| it.then(Step::Whole)).collect(),
                elements.item.origins.clone(),
            ),
            _ => (self.places.clone(), self.origins.clone()),
        };
        Self { cel, optional: None, form: Form::Plain, unfiltered: None, places, origins, ..self.clone() }
    }

    /// For use where it is known to be present.
    pub fn assumed(&self) -> Self {
        Self { present: true.into(), found: true.into(), optional: None, ..self.clone() }
    }

    /// For use where its absence is an error.
    pub fn required(&self) -> Self {
        let raises = !self.present.is(true) && !self.is_required || self.present.raises;
        match &self.form {
            _ if self.present.is(true) => self.assumed(),
            // No expression can read null, so the error has to be spelt out.
            _ if self.present.is(false) => Self::new(Cel::atom("dyn([])[0]").raising(true), Shape::Scalar),
            Form::Choice(choice) => Self::choice(&choice.0, choice.1.required(), choice.2.required()),
            Form::Elements(elements) => {
                let mut elements = (**elements).clone();
                elements
                    .loops
                    .iter_mut()
                    .take(1)
                    .for_each(|it| it.source = it.strict_source.clone().raising(raises));
                elements.into_operand()
            }
            _ => Self { cel: self.cel.clone().raising(raises), ..self.assumed() },
        }
    }

    /// As the whole of a `{{ variable }}`: a missing key is an error, and null is a value.
    pub fn strict(&self) -> Self {
        match &self.form {
            _ if self.found.is(true) => self.clone(),
            _ if self.found == self.present => self.required(),
            _ => Self::choice(&self.found.not().or(&self.present), self.required(), Self::null()),
        }
    }

    /// As the operand of an operator: a missing key is null.
    pub fn lenient(self) -> Self {
        Self { found: true.into(), ..self }
    }

    pub fn or(&self, default: &Cel) -> Cel {
        match (&self.optional, &self.form) {
            _ if self.present.is(true) => self.cel.clone(),
            (_, Form::Elements(_)) if default.text() == "[]" => self.cel.clone(),
            (Some(optional), _) => optional.method("orValue", std::slice::from_ref(default)),
            _ => Cel::choose(&self.present, &self.cel, default),
        }
    }

    pub fn or_null(&self) -> Cel {
        match &self.optional {
            None if self.present.truth().is_none() => {
                Cel::choose(&self.present, &self.cel.wrapped("dyn"), &Cel::atom("dyn(null)"))
            }
            _ => self.or(&Cel::atom("null")),
        }
    }

    /// Asks `question` of the value, and gives `otherwise` where there is none.
    pub fn test<E>(&self, otherwise: Cel, question: impl FnOnce(&Self) -> Result<Cel, E>) -> Result<Cel, E> {
        if self.present.is(false) {
            return Ok(otherwise);
        }
        Ok(Cel::choose(&self.present, &question(&self.assumed())?, &otherwise))
    }

    /// The member of a map whose key is `key`.
    pub fn member(&self, key: &Self) -> Self {
        let name = key.as_literal();
        let is_plain = |name: &&str| {
            name.starts_with(|it: char| it.is_ascii_alphabetic())
                && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
                && !["in", "true", "false", "null"].contains(name)
        };
        let (cel, has, step) = match name.filter(is_plain) {
            Some(name) => {
                let cel = self.cel.then(format_args!(".{name}"));
                (cel.clone(), cel.wrapped("has"), format!(".?{name}"))
            }
            None => (self.cel.index(&key.cel), key.cel.compare("in", &self.cel), format!("[?{}]", key.cel)),
        };
        let field = self.shape.field(name.unwrap_or_default());
        let is_required = field.presence == Presence::Required;
        let base = if self.present.is(true) { Some(&self.cel) } else { self.optional.as_ref() };
        let optional = base.map(|base| base.then(&step).raising(key.cel.raises));
        let has_key = match &optional {
            _ if is_required && !field.shape.is_single() => self.present.clone(),
            Some(optional) if !self.present.is(true) => optional.method("hasValue", &[]),
            _ => self.present.and(&has),
        };
        let is_nullable = field.presence == Presence::Nullable;
        let step = Step::Key(name.unwrap_or("a").into());
        Self {
            found: if self.found == self.present {
                has_key.clone()
            } else {
                self.found.and(&self.present.not().or(&has_key))
            },
            present: if is_nullable { has_key.and(&cel.compare("!=", &Cel::atom("null"))) } else { has_key },
            optional: optional.filter(|_| !is_nullable),
            is_required: is_required && self.present.is(true),
            is_authored: self.is_authored,
            places: self.places.iter().map(|place| place.then(step.clone())).collect(),
            origins: self.origins.clone(),
            ..Self::new(cel, field.shape)
        }
    }

    /// An element of this list, called `cel`.
    pub fn element(&self, cel: Cel) -> Self {
        let (places, origins) = match &self.form {
            Form::Elements(elements) => (elements.item.places.clone(), elements.item.origins.clone()),
            _ => (self.places.iter().map(|place| place.then(Step::Item)).collect(), self.origins.clone()),
        };
        Self { places, origins, is_authored: self.is_authored, ..Self::new(cel, self.shape.item()) }
    }

    /// The value as a CEL string.
    pub fn text(&self) -> Cel {
        match self.as_constant() {
            Some(json @ (Json::Bool(_) | Json::Number(_))) => Cel::string(&json.to_string()),
            _ if self.shape.is_text() => self.cel.clone(),
            _ => self.cel.wrapped("string"),
        }
    }

    /// JMESPath's truth: all but null, false and what is empty.
    pub fn is_truthy(&self) -> Cel {
        let holds = match (&self.form, &self.shape) {
            (Form::Constant(json), _) => {
                let is_empty = json.as_array().is_some_and(Vec::is_empty)
                    || json.as_object().is_some_and(|it| it.is_empty());
                (!is_empty && *json != "" && *json != false).into()
            }
            (Form::Choice(choice), _) => {
                return Cel::choose(&choice.0, &choice.1.is_truthy(), &choice.2.is_truthy());
            }
            (Form::Elements(elements), _) => return elements.any(&true.into()),
            (_, Shape::Bool) => self.cel.clone(),
            (Form::Tuple(_), _) | (_, Shape::Int | Shape::Float) => true.into(),
            (_, Shape::Unknown) => {
                self.cel.compare("in", &Cel::json(&serde_json::json!(["", false, [], {}]))).not()
            }
            (_, shape) if shape.is_single() => {
                return self.or(&Cel::string("")).compare("!=", &Cel::string(""));
            }
            _ => self.cel.wrapped("size").compare(">", &Cel::atom(0)),
        };
        self.present.and(&holds)
    }
}

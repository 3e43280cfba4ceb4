//! JMESPath's paths, projections and operators.

use serde_json::Value as Json;

use super::template::MARK;
use super::{Form, Operand, Translated, Translator, unsupported, within_limit};
use crate::cli::convert::cel::Cel;
use crate::cli::convert::shape::Shape;
use crate::expr::jmespath::{Ast, Comparator, Kind, Spread};

impl Translator<'_> {
    pub(super) fn evaluate(&mut self, ast: &Ast, current: &Operand) -> Translated<Operand> {
        let result = match ast.kind() {
            Kind::Identity | Kind::Current if matches!(current.form, Form::Scope) => {
                return unsupported("`@` outside a path has no counterpart in CEL");
            }
            Kind::Identity | Kind::Current => current.clone(),
            Kind::Field(name) => {
                let key = self.filled_text(name)?;
                self.field(current, &key)?
            }
            Kind::Literal(Json::String(text)) => self.filled_text(text)?,
            Kind::Literal(json) if json.to_string().contains(MARK) => {
                return unsupported("a variable stands within a JSON literal");
            }
            Kind::Literal(json) => Operand::constant(json.clone()),
            Kind::Subexpression(left, right) => {
                let left = self.evaluate(left, current)?;
                self.step(&left, right)?
            }
            Kind::Index(left, index) => {
                let list = self.evaluate(left, current)?;
                at_index(&list, *index)
            }
            Kind::Projection { source, spread, body } => {
                self.project(source, *spread, None, body, current)?
            }
            Kind::Filter { source, condition, body } => {
                self.project(source, Spread::Items, Some(condition), body, current)?
            }
            Kind::Pipe(left, right) => {
                let left = self.operand(left, current)?;
                self.each_choice(&left, &mut |this, left| this.operand(right, left))?
            }
            Kind::Or(left, right) => {
                let (left, right) = (self.operand(left, current)?, self.operand(right, current)?);
                self.or(left, right)
            }
            Kind::And(left, right) => match (self.operand(left, current)?, self.evaluate(right, current)?) {
                (left, right) if is_boolean(&left) && is_boolean(&right) => {
                    Operand::boolean(left.cel.and_then(&right.cel))
                }
                (left, right) => Operand::choice(&left.is_truthy(), right, left),
            },
            Kind::Not(_) => Operand::boolean(self.truth(ast, current)?),
            Kind::Compare(how, left, right) => {
                let (left, right) = (self.operand(left, current)?, self.operand(right, current)?);
                self.compare(*how, &left, &right)?
            }
            Kind::List(items) => {
                let items = items.iter().map(|it| self.operand(it, current)).collect::<Translated<_>>()?;
                Operand { present: current.present.clone(), ..Operand::tuple(items) }
            }
            Kind::Hash(members) => {
                let members = members.iter().map(|(key, it)| Ok((key.clone(), self.operand(it, current)?)));
                Operand {
                    present: current.present.clone(),
                    ..Operand::record(members.collect::<Translated<_>>()?)
                }
            }
            Kind::Call(name, arguments) => {
                let arguments =
                    arguments.iter().map(|it| self.operand(it, current)).collect::<Translated<Vec<_>>>()?;
                self.call(name, arguments)?
            }
            Kind::Binding(_) | Kind::Reference(_) => {
                return unsupported("`$name` and `&expression` have no counterpart in CEL");
            }
        };
        within_limit(&result.cel).and(within_limit(&result.present))?;
        self.clue(&result, []);
        Ok(result)
    }

    pub(super) fn operand(&mut self, ast: &Ast, current: &Operand) -> Translated<Operand> {
        self.evaluate(ast, current).map(Operand::lenient)
    }

    /// Only whether `ast` is true, which is often simpler than its value.
    pub(super) fn truth(&mut self, ast: &Ast, current: &Operand) -> Translated {
        Ok(match ast.kind() {
            Kind::And(left, right) => self.truth(left, current)?.and_then(&self.truth(right, current)?),
            Kind::Or(left, right) => self.truth(left, current)?.or_else(&self.truth(right, current)?),
            Kind::Not(operand) => self.truth(operand, current)?.not(),
            _ => self.evaluate(ast, current)?.is_truthy(),
        })
    }

    pub(super) fn each_choice(
        &mut self,
        operand: &Operand,
        work: &mut dyn FnMut(&mut Self, &Operand) -> Translated<Operand>,
    ) -> Translated<Operand> {
        let Form::Choice(choice) = &operand.form else { return work(self, operand) };
        Ok(Operand::choice(&choice.0, self.each_choice(&choice.1, work)?, self.each_choice(&choice.2, work)?))
    }

    pub(super) fn forgiving<T>(&mut self, forgives: bool, work: impl FnOnce(&mut Self) -> T) -> T {
        let before = std::mem::replace(&mut self.forgives, forgives);
        let result = work(self);
        self.forgives = before;
        result
    }

    /// `left.right`. A key that is missing on the left ends the path before the right is looked at.
    fn step(&mut self, left: &Operand, right: &Ast) -> Translated<Operand> {
        let is_call = matches!(right.kind(), Kind::Call(..));
        if left.found.is(true) || matches!(right.kind(), Kind::Field(_)) {
            return self.evaluate(right, left);
        }
        let result = self.forgiving(self.forgives || is_call && left.found == left.present, |it| {
            it.evaluate(right, left)
        })?;
        let present = if result.present.is(true) { left.found.clone() } else { result.present.clone() };
        let cel = if result.present.is(true) { result.cel.clone().guarded() } else { result.cel.clone() };
        Ok(Operand { found: left.found.and(&result.found), present, cel, ..result })
    }

    pub(super) fn field(&mut self, of: &Operand, key: &Operand) -> Translated<Operand> {
        let missing = || Operand { found: false.into(), ..Operand::null() };
        Ok(match (&of.form, key.as_literal()) {
            (Form::Scope, Some(name)) => self.variable(name)?,
            (Form::Scope, None) => return unsupported("the name of a variable is computed"),
            (Form::Plain, Some(name)) if of.cel.text() == "request" => self.request_field(name)?,
            (Form::Choice(_), _) => self.each_choice(of, &mut |this, it| this.field(it, key))?,
            (Form::Images(_) | Form::ImageGroup(_) | Form::Image, _) => self.image_field(of, key)?,
            (Form::Constant(Json::Object(members)), Some(name)) => {
                members.get(name).cloned().map_or_else(missing, Operand::constant)
            }
            (Form::Record(members), Some(name)) => {
                members.iter().find(|it| it.0 == name).map_or_else(missing, |it| it.1.clone())
            }
            _ if of.present.is(false) || of.shape.is_single() || of.shape.is_list() => {
                Operand { found: of.found.clone(), ..Operand::null() }
            }
            (Form::Constant(Json::Object(members)), None) => {
                self.clue(key, members.keys().map(|it| Json::from(it.as_str())).collect::<Vec<_>>());
                let values = if members.values().all(Json::is_string) { Shape::Text } else { Shape::Unknown };
                Operand { shape: Shape::map(values), ..of.clone() }.member(key)
            }
            _ => of.member(key),
        })
    }

    fn or(&mut self, left: Operand, right: Operand) -> Operand {
        if left.cel.text() == "request.operation" {
            return left;
        }
        if is_boolean(&left) && is_boolean(&right) {
            return Operand::boolean(left.cel.or_else(&right.cel));
        }
        let is_unknown = left.shape == Shape::Unknown;
        let fills_in = match right.as_constant() {
            Some(Json::String(text)) => {
                text.is_empty() && (left.shape.is_text() || left.shape == Shape::Scalar)
            }
            Some(Json::Array(items)) => items.is_empty() && (left.shape.is_list() || is_unknown),
            Some(Json::Object(members)) => members.is_empty() && (left.shape.is_map() || is_unknown),
            Some(Json::Number(number)) => left.shape == Shape::Int && number.is_i64(),
            Some(Json::Bool(false)) => left.shape == Shape::Bool,
            _ => false,
        };
        if fills_in && !matches!(left.form, Form::Constant(_) | Form::Choice(_)) {
            let shape = match &right.shape {
                _ if !is_unknown => left.shape.clone(),
                Shape::List(_) => Shape::list(Shape::Unknown),
                _ => Shape::map(Shape::Unknown),
            };
            return Operand { cel: left.or(&right.cel), shape, ..left.assumed() };
        }
        Operand::choice(&left.is_truthy(), left.assumed(), right)
    }

    fn compare(&mut self, how: Comparator, left: &Operand, right: &Operand) -> Translated<Operand> {
        self.clue(left, right.as_constant().cloned());
        self.clue(right, left.as_constant().cloned());
        let operator = match how {
            Comparator::Equal => return Ok(Operand::boolean(are_equal(left, right))),
            Comparator::NotEqual => return Ok(Operand::boolean(are_equal(left, right).not())),
            Comparator::Less => "<",
            Comparator::LessOrEqual => "<=",
            Comparator::Greater => ">",
            Comparator::GreaterOrEqual => ">=",
        };
        let is_number = |it: &Operand| match it.shape {
            Shape::Scalar | Shape::Unknown => {
                it.present.and(&it.cel.wrapped("type").compare("in", &Cel::atom("[dyn(int), dyn(double)]")))
            }
            _ => it.present.and(&it.shape.is_number().into()),
        };
        Ok(Operand {
            present: is_number(left).and(&is_number(right)),
            ..Operand::boolean(left.cel.compare(operator, &right.cel))
        })
    }
}

fn is_boolean(operand: &Operand) -> bool {
    operand.shape == Shape::Bool && operand.present.is(true)
}

/// JMESPath's `==`, by which null equals only null.
pub(super) fn are_equal(left: &Operand, right: &Operand) -> Cel {
    let class = |it: &Shape| match it {
        Shape::Unknown | Shape::Scalar | Shape::Quantity => None,
        _ => Some((it.is_text(), it.is_number(), it.is_list(), it.is_map())),
    };
    let same = match (left.as_constant(), right.as_constant()) {
        (Some(one), Some(other)) => return (one == other).into(),
        _ if class(&left.shape).zip(class(&right.shape)).is_some_and(|(one, other)| one != other) => {
            false.into()
        }
        _ if left.shape.is_single() && left.shape != Shape::Float && right.shape != Shape::Float => {
            left.cel.equals(&right.cel)
        }
        _ if left.places.is_empty() => left.cel.wrapped("dyn").equals(&right.cel),
        _ => left.cel.equals(&right.cel),
    };
    match left.optional.as_ref().zip(right.optional.as_ref()) {
        Some((one, other)) if !left.present.is(true) && !right.present.is(true) => one.equals(other),
        _ => Cel::choose(&left.present, &right.present.and(&same), &right.present.not()),
    }
}

fn at_index(list: &Operand, index: i64) -> Operand {
    if !list.shape.is_list() && list.shape != Shape::Unknown || list.present.is(false) {
        return Operand { found: list.found.clone(), ..Operand::null() };
    }
    let size = list.cel.wrapped("size");
    let (position, is_long) = match index {
        0.. => (Cel::atom(index), size.compare(">", &Cel::atom(index))),
        _ => (
            size.arithmetic('-', &Cel::atom(index.unsigned_abs())),
            size.compare(">=", &Cel::atom(index.unsigned_abs())),
        ),
    };
    let present = if matches!(list.form, Form::Elements(_)) { is_long } else { list.present.and(&is_long) };
    Operand { present, found: list.found.clone(), ..list.element(list.cel.index(&position)) }
}

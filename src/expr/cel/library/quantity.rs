//! Kubernetes' quantities: `quantity('500m')`.

use super::Body::{Pure, Quick};
use super::{Answer, Arguments, Function, Opaque};
use crate::expr::cel::Val;
use crate::expr::{Eval, Fault};
use crate::text::Quantity;

pub const FUNCTIONS: &[Function] = &[
    ("quantity(string): Quantity", Pure(parse)),
    ("isQuantity(string): bool", Pure(|call| Ok(Val::Bool(Quantity::parse(call.text(0)).is_some())))),
    ("sign(Quantity): int", Quick(|call| Ok(Val::Int(amount(call, 0)?.quantity.sign())))),
    ("Quantity::sign(): int", Quick(|call| Ok(Val::Int(amount(call, 0)?.quantity.sign())))),
    ("Quantity::isInteger(): bool", Quick(|call| Ok(Val::Bool(amount(call, 0)?.as_integer().is_some())))),
    (
        "Quantity::asInteger(): int",
        Quick(|call| amount(call, 0)?.as_integer().map(Val::Int).ok_or(NOT_AN_INTEGER)),
    ),
    (
        "Quantity::asApproximateFloat(): double",
        Quick(|call| Ok(Val::Double(amount(call, 0)?.quantity.as_f64()))),
    ),
    ("Quantity::add(N): Quantity for N in Quantity int", Quick(|call| combine(call, Quantity::checked_add))),
    ("Quantity::sub(N): Quantity for N in Quantity int", Quick(|call| combine(call, Quantity::checked_sub))),
    ("Quantity::compareTo(Quantity): int", Quick(|call| Ok(Val::Int(order(call)? as i64)))),
    ("Quantity::isGreaterThan(Quantity): bool", Quick(|call| Ok(Val::Bool(order(call)?.is_gt())))),
    ("Quantity::isLessThan(Quantity): bool", Quick(|call| Ok(Val::Bool(order(call)?.is_lt())))),
];

const NOT_AN_INTEGER: Fault<'static> = Fault::Error("cannot convert value to integer");

#[derive(Clone, Copy, Debug)]
pub struct Amount {
    pub quantity: Quantity,
    /// Kubernetes asks how a quantity was written: `1000m` is no integer there.
    written_whole: bool,
}

impl Amount {
    fn as_integer(self) -> Option<i64> {
        self.quantity.as_i64().filter(|_| self.written_whole)
    }
}

fn amount<'a>(call: &Arguments<'a, '_>, position: usize) -> Eval<'a, Amount> {
    if let Val::Int(number) = call.get(position) {
        return Ok(Amount { quantity: number.into(), written_whole: true });
    }
    call.opaque(position, |opaque| if let Opaque::Quantity(amount) = opaque { Some(amount) } else { None })
}

fn parse<'a>(call: &Arguments<'a, '_>) -> Answer<'a> {
    let text = call.text(0);
    let Some(quantity) = Quantity::parse(text) else {
        return call.fail(format_args!("{text:?} is not a quantity"));
    };
    let written_whole = Quantity::written_precision(text).is_some_and(|power| power >= 0);
    call.wrap(Opaque::Quantity(Amount { quantity, written_whole }))
}

fn order<'a>(call: &Arguments<'a, '_>) -> Eval<'a, std::cmp::Ordering> {
    Ok(amount(call, 0)?.quantity.cmp(&amount(call, 1)?.quantity))
}

fn combine<'a>(
    call: &Arguments<'a, '_>,
    operation: fn(Quantity, Quantity) -> Option<Quantity>,
) -> Answer<'a> {
    let (left, right) = (amount(call, 0)?, amount(call, 1)?);
    let quantity = operation(left.quantity, right.quantity).ok_or(Fault::Error("quantity overflow"))?;
    let written_whole = match (left.quantity.sign(), right.quantity.sign()) {
        (_, 0) => left.written_whole,
        (0, _) => right.written_whole,
        _ => left.written_whole && right.written_whole,
    };
    call.wrap(Opaque::Quantity(Amount { quantity, written_whole }))
}

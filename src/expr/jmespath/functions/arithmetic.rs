//! Kyverno's arithmetic on numbers, quantities and durations.

use super::Function;
use super::Type::{Any, Array, Number};
use super::call::{Call, number};
use crate::expr::Eval;
use crate::text::go_format::General;
use crate::text::{Quantity, duration};
use crate::value::Value;

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("add", &[Any, Any], Any, |call| binary(call, add))
        .note("adds two numbers, quantities or durations"),
    Function::new("divide", &[Any, Any], Any, |call| binary(call, divide))
        .note("divides by a number, or by a value of the same kind to give their ratio"),
    Function::new("modulo", &[Any, Any], Any, |call| binary(call, modulo))
        .note("gives the remainder of two whole numbers, whole quantities or durations"),
    Function::new("multiply", &[Any, Any], Any, |call| binary(call, multiply))
        .note("multiplies a number, quantity or duration by a number"),
    Function::new("round", &[Number, Number], Number, round)
        .note("rounds a number to so many decimal places"),
    Function::new("subtract", &[Any, Any], Any, |call| binary(call, subtract))
        .note("subtracts the second number, quantity or duration from the first"),
    Function::new("sum", &[Array], Any, sum)
        .note("adds up a list of numbers, quantities or durations, which must not be empty"),
];

const MISMATCH: &str = "types mismatch";
const ZERO_DIVISOR: &str = "zero divisor passed";
const OUT_OF_RANGE: &str = "the result is out of range";

#[derive(Clone, Copy)]
enum Operand<'a> {
    Scalar(f64),
    /// A quantity, and how it was written.
    Amount(Quantity, &'a str),
    Duration(i64),
}

use Operand::{Amount, Duration, Scalar};

type Outcome = Result<Operand<'static>, &'static str>;
type Operation = fn(Operand<'_>, Operand<'_>) -> Outcome;

/// A string is a quantity if it can be: `5m` is five thousandths, not five minutes.
fn operand(value: Value<'_>) -> Option<Operand<'_>> {
    let Value::String(text) = value else { return value.as_f64().map(Scalar) };
    Quantity::parse(text)
        .map(|quantity| Amount(quantity, text))
        .or_else(|| duration::parse(text).map(Duration))
}

fn apply<'a>(call: &Call<'a, '_>, operation: Operation, left: Value<'a>, right: Value<'a>) -> Eval<'a> {
    let read =
        |value| operand(value).ok_or_else(|| call.error("an operand is no number, quantity or duration"));
    match operation(read(left)?, read(right)?).map_err(|reason| call.error(reason))? {
        Scalar(result) => Ok(number(result)),
        Amount(quantity, _) => call.display(quantity),
        Duration(nanos) => call.display(duration::Formatted(nanos)),
    }
}

fn binary<'a>(call: &Call<'a, '_>, operation: Operation) -> Eval<'a> {
    apply(call, operation, call.value(0), call.value(1))
}

fn sum<'a>(call: &Call<'a, '_>) -> Eval<'a> {
    let (first, rest) = call.items(0).split_first().ok_or_else(|| call.error("the array is empty"))?;
    rest.iter().try_fold(*first, |total, &next| apply(call, add, total, next))
}

fn round<'a>(call: &Call<'a, '_>) -> Eval<'a> {
    let places = call.number(1);
    if places < 0.0 || places.fract() != 0.0 {
        return Err(call.error("the number of places must be whole and not negative"));
    }
    let shift = 10_f64.powf(places);
    Ok(number((call.number(0) * shift).round() / shift))
}

fn amount(result: Option<Quantity>) -> Outcome {
    result.map(|quantity| Amount(quantity, "")).ok_or(OUT_OF_RANGE)
}

fn seconds(nanos: i64) -> f64 {
    (nanos / duration::SECOND) as f64 + (nanos % duration::SECOND) as f64 / 1e9
}

fn from_seconds(seconds: f64) -> Outcome {
    let nanos = seconds * 1e9;
    if nanos.abs() < i64::MAX as f64 { Ok(Duration(nanos as i64)) } else { Err(OUT_OF_RANGE) }
}

fn add(left: Operand<'_>, right: Operand<'_>) -> Outcome {
    match (left, right) {
        (Scalar(left), Scalar(right)) => Ok(Scalar(left + right)),
        (Amount(left, _), Amount(right, _)) => amount(left.checked_add(right)),
        (Duration(left), Duration(right)) => left.checked_add(right).map(Duration).ok_or(OUT_OF_RANGE),
        _ => Err(MISMATCH),
    }
}

fn subtract(left: Operand<'_>, right: Operand<'_>) -> Outcome {
    match (left, right) {
        (Scalar(left), Scalar(right)) => Ok(Scalar(left - right)),
        (Amount(left, _), Amount(right, _)) => amount(left.checked_sub(right)),
        (Duration(left), Duration(right)) => left.checked_sub(right).map(Duration).ok_or(OUT_OF_RANGE),
        _ => Err(MISMATCH),
    }
}

fn multiply(left: Operand<'_>, right: Operand<'_>) -> Outcome {
    match (left, right) {
        (Scalar(left), Scalar(right)) => Ok(Scalar(left * right)),
        (Amount(quantity, _), Scalar(factor)) | (Scalar(factor), Amount(quantity, _)) => {
            amount(as_quantity(factor).and_then(|(factor, _)| quantity.checked_mul(factor)))
        }
        (Duration(nanos), Scalar(factor)) | (Scalar(factor), Duration(nanos)) => {
            from_seconds(seconds(nanos) * factor)
        }
        _ => Err(MISMATCH),
    }
}

fn is_zero(operand: Operand<'_>) -> bool {
    matches!(operand, Scalar(0.0) | Duration(0))
        || matches!(operand, Amount(quantity, _) if quantity.sign() == 0)
}

fn divide(left: Operand<'_>, right: Operand<'_>) -> Outcome {
    match (left, right) {
        _ if is_zero(right) => Err(ZERO_DIVISOR),
        (Scalar(left), Scalar(right)) => Ok(Scalar(left / right)),
        (Amount(left, _), Amount(right, _)) => Ok(Scalar(left.as_f64() / right.as_f64())),
        (Amount(quantity, text), Scalar(divisor)) => amount(divide_quantity(quantity, text, divisor)),
        (Duration(left), Duration(right)) => Ok(Scalar(seconds(left) / seconds(right))),
        (Duration(nanos), Scalar(divisor)) => from_seconds(seconds(nanos) / divisor),
        _ => Err(MISMATCH),
    }
}

fn modulo(left: Operand<'_>, right: Operand<'_>) -> Outcome {
    let remainder = |left: Option<i64>, right| {
        left.zip(right).map(|(left, right)| left.wrapping_rem(right)).ok_or("the operands must be whole")
    };
    match (left, right) {
        _ if is_zero(right) => Err(ZERO_DIVISOR),
        (Scalar(left), Scalar(right)) => {
            Ok(Scalar(remainder(Value::Float(left).as_i64(), Value::Float(right).as_i64())? as f64))
        }
        (Amount(left, _), Amount(right, _)) => {
            amount(Some(Quantity::new(remainder(left.as_i64(), right.as_i64())?.into(), 0, left.format())))
        }
        (Duration(left), Duration(right)) => Ok(Duration(left.wrapping_rem(right))),
        _ => Err(MISMATCH),
    }
}

/// The number that a float's shortest digits spell, and the power of ten of the last of them.
fn as_quantity(number: f64) -> Option<(Quantity, i32)> {
    let mut buffer = std::io::Cursor::new([0_u8; 32]);
    std::io::Write::write_fmt(&mut buffer, format_args!("{}", General(number))).ok()?;
    let text = std::str::from_utf8(buffer.get_ref()).ok()?.trim_end_matches('\0');
    Some((Quantity::parse(text)?, Quantity::written_precision(text)?))
}

/// Kyverno cuts the quotient off at the finer precision of the operands as they were written:
/// `1 / 3` is `0`, but `1000m / 3` is `333m`.
fn divide_quantity(quantity: Quantity, text: &str, divisor: f64) -> Option<Quantity> {
    let (divisor, divisor_precision) = as_quantity(divisor)?;
    let precision = Quantity::written_precision(text)?.min(divisor_precision);
    let (digits, exponent) = divisor.parts();
    let unit = precision.checked_add(exponent)?;
    let common = unit.min(quantity.parts().1);
    let quotient = quantity
        .in_units_of(common)?
        .checked_div(digits.checked_mul(10_i128.checked_pow(unit.abs_diff(common))?)?)?;
    Some(Quantity::new(quotient, precision, quantity.format()))
}

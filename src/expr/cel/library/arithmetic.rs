//! The arithmetic operators on numbers. Integers never wrap.

use super::Body::Quick;
use super::{Answer, Function, overflow};
use crate::expr::Fault;
use crate::expr::cel::Val;

pub const FUNCTIONS: &[Function] = &[
    ("_+_(int, int): int", Quick(|call| int(call.int(0).checked_add(call.int(1))))),
    ("_-_(int, int): int", Quick(|call| int(call.int(0).checked_sub(call.int(1))))),
    ("_*_(int, int): int", Quick(|call| int(call.int(0).checked_mul(call.int(1))))),
    ("_/_(int, int): int", Quick(|call| int(call.int(0).checked_div(nonzero(call.int(1), DIVISION)?)))),
    ("_%_(int, int): int", Quick(|call| int(call.int(0).checked_rem(nonzero(call.int(1), MODULUS)?)))),
    ("-_(int): int", Quick(|call| int(call.int(0).checked_neg()))),
    ("_+_(uint, uint): uint", Quick(|call| uint(call.uint(0).checked_add(call.uint(1))))),
    ("_-_(uint, uint): uint", Quick(|call| uint(call.uint(0).checked_sub(call.uint(1))))),
    ("_*_(uint, uint): uint", Quick(|call| uint(call.uint(0).checked_mul(call.uint(1))))),
    ("_/_(uint, uint): uint", Quick(|call| uint(call.uint(0).checked_div(nonzero(call.uint(1), DIVISION)?)))),
    ("_%_(uint, uint): uint", Quick(|call| uint(call.uint(0).checked_rem(nonzero(call.uint(1), MODULUS)?)))),
    ("_+_(double, double): double", Quick(|call| Ok(Val::Double(call.double(0) + call.double(1))))),
    ("_-_(double, double): double", Quick(|call| Ok(Val::Double(call.double(0) - call.double(1))))),
    ("_*_(double, double): double", Quick(|call| Ok(Val::Double(call.double(0) * call.double(1))))),
    ("_/_(double, double): double", Quick(|call| Ok(Val::Double(call.double(0) / call.double(1))))),
    ("-_(double): double", Quick(|call| Ok(Val::Double(-call.double(0))))),
];

const DIVISION: &str = "division by zero";
const MODULUS: &str = "modulus by zero";

pub fn int<'a>(result: Option<i64>) -> Answer<'a> {
    result.map(Val::Int).ok_or_else(overflow)
}

pub fn uint<'a>(result: Option<u64>) -> Answer<'a> {
    result.map(Val::Uint).ok_or(Fault::Error("unsigned integer overflow"))
}

fn nonzero<T: Default + PartialEq>(divisor: T, problem: &str) -> Result<T, Fault<'_>> {
    if divisor == T::default() { Err(Fault::Error(problem)) } else { Ok(divisor) }
}

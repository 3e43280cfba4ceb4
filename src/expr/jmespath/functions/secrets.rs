//! `random` and `x509_decode`, whose work CEL shares.

use super::Function;
use super::Type::{Object, Text};
use super::call::Call;
use crate::expr::{Eval, Fault, random, x509};
use crate::value::Value;

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("random", &[Text], Text, |call| {
        attributed(call, random::matching(call.text(0), call.rt).map(Value::String))
    })
    .note("makes up a string that a regular expression matches"),
    Function::new("x509_decode", &[Text], Object, |call| {
        attributed(call, x509::decode(call.text(0), call.rt))
    })
    .note("reads a PEM certificate or certificate request with an RSA key into an object"),
];

/// Puts the function's name to an error.
fn attributed<'a>(call: &Call<'a, '_>, result: Eval<'a>) -> Eval<'a> {
    result.map_err(|fault| if let Fault::Error(reason) = fault { call.error(reason) } else { fault })
}

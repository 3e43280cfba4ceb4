//! `random` and `x509_decode`, whose work CEL shares.

use super::Function;
use super::Type::{Object, Text};
use crate::expr::{random, x509};
use crate::value::Value;

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("random", &[Text], Text, |call| {
        call.attributed(random::matching(call.text(0), call.rt).map(Value::String))
    })
    .note("makes up a string that a regular expression matches"),
    Function::new("x509_decode", &[Text], Object, |call| {
        call.attributed(x509::decode(call.text(0), call.rt))
    })
    .note("reads a PEM certificate or certificate request with an RSA key into an object"),
];

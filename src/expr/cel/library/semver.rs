//! Kubernetes' semantic versions.

use std::cmp::Ordering;

use semver::Prerelease;

use super::Body::{Pure, Quick};
use super::{Answer, Arguments, Function, Opaque};
use crate::expr::Eval;
use crate::expr::cel::Val;

pub const FUNCTIONS: &[Function] = &[
    ("semver(string, bool?): Semver", Pure(make)),
    ("isSemver(string, bool?): bool", Pure(|call| Ok(Val::Bool(parse(call).is_some())))),
    ("Semver::major(): int", Quick(|call| Ok(Val::Int(version(call, 0)?.numbers.0.cast_signed())))),
    ("Semver::minor(): int", Quick(|call| Ok(Val::Int(version(call, 0)?.numbers.1.cast_signed())))),
    ("Semver::patch(): int", Quick(|call| Ok(Val::Int(version(call, 0)?.numbers.2.cast_signed())))),
    ("Semver::compareTo(Semver): int", Pure(|call| Ok(Val::Int(order(call)? as i64)))),
    ("Semver::isGreaterThan(Semver): bool", Pure(|call| Ok(Val::Bool(order(call)?.is_gt())))),
    ("Semver::isLessThan(Semver): bool", Pure(|call| Ok(Val::Bool(order(call)?.is_lt())))),
];

/// Without its build metadata, which nothing reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Version<'a> {
    numbers: (u64, u64, u64),
    prerelease: &'a str,
}

fn parse<'a>(call: &Arguments<'a, '_>) -> Option<Version<'a>> {
    let text = if let Val::Bool(true) = call.get(1) { normalize(call)? } else { call.text(0) };
    let version = semver::Version::parse(text).ok()?;
    let prerelease = call.runtime.arena().alloc_str(&version.pre);
    Some(Version { numbers: (version.major, version.minor, version.patch), prerelease })
}

/// Drops a `v` and leading zeros, and fills in the minor and patch numbers.
fn normalize<'a>(call: &Arguments<'a, '_>) -> Option<&'a str> {
    let text = call.text(0);
    let mut parts = text.strip_prefix('v').unwrap_or(text).splitn(3, '.').map(|part| {
        let zeros = part.len() - part.trim_start_matches('0').len();
        let digit_follows = part.as_bytes().get(zeros).is_some_and(u8::is_ascii_digit);
        part.split_at(if digit_follows { zeros } else { zeros.saturating_sub(1) }).1
    });
    let (major, minor, patch) = (parts.next()?, parts.next(), parts.next());
    if patch.is_none() && minor.unwrap_or(major).contains(['+', '-']) {
        return None;
    }
    Some(call.runtime.text(format_args!("{major}.{}.{}", minor.unwrap_or("0"), patch.unwrap_or("0"))))
}

fn make<'a>(call: &Arguments<'a, '_>) -> Answer<'a> {
    match parse(call) {
        Some(version) => call.wrap(Opaque::Semver(version)),
        None => call.fail(format_args!("{:?} is not a semantic version", call.text(0))),
    }
}

fn version<'a>(call: &Arguments<'a, '_>, position: usize) -> Eval<'a, Version<'a>> {
    call.opaque(position, |opaque| if let Opaque::Semver(version) = opaque { Some(version) } else { None })
}

fn order<'a>(call: &Arguments<'a, '_>) -> Eval<'a, Ordering> {
    let (left, right) = (version(call, 0)?, version(call, 1)?);
    let prerelease = |version: Version<'_>| Prerelease::new(version.prerelease).ok();
    Ok(left.numbers.cmp(&right.numbers).then_with(|| prerelease(left).cmp(&prerelease(right))))
}

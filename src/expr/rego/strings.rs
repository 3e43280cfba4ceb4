//! The functions for text and versions that regorus gives another meaning than Go does.

use regorus::Value as Term;
use semver::{BuildMetadata, Prerelease, Version};

use super::function::{Provided, function, text};
use super::meter::charge;

pub fn own(name: &str) -> Option<Provided> {
    Some(match name {
        // Go maps one character to one, whatever stands around it.
        "lower" => function(|[value]| {
            Some(text(value)?.chars().filter_map(|it| it.to_lowercase().next()).collect::<String>().into())
        }),
        "upper" => function(|[value]| {
            let upper = |it: char| {
                Some(it.to_uppercase()).filter(|all| all.len() == 1).and_then(|mut all| all.next())
            };
            Some(text(value)?.chars().map(|it| upper(it).unwrap_or(it)).collect::<String>().into())
        }),
        "strings.replace_n" => function(|[pairs, value]| replace_each(pairs, text(value)?).map(Term::from)),
        "semver.is_valid" => function(|[value]| Some(version(value).is_some().into())),
        "semver.compare" => function(|[a, b]| Some(Term::from(version(a)?.cmp(&version(b)?) as i32))),
        _ => return None,
    })
}

/// In one pass, so that no replacement is replaced again. Of two keys that fit, the lesser counts.
fn replace_each(pairs: &Term, mut rest: &str) -> Option<String> {
    let pairs = pairs.as_object().ok()?.iter().map(|(old, new)| text(old).zip(text(new)));
    let mut pairs = pairs.collect::<Option<Vec<_>>>()?;
    pairs.sort_unstable();
    let longest = pairs.iter().map(|(_, new)| new.len()).max().unwrap_or(0);
    charge((rest.len() + 1).saturating_mul(longest + pairs.len())).ok()?;
    let between = pairs.iter().find(|(old, _)| old.is_empty()).map_or("", |pair| pair.1);
    let mut out = between.to_owned();
    while let Some(first) = rest.chars().next() {
        let (kept, _) = rest.split_at_checked(first.len_utf8())?;
        let fitting = pairs.iter().find(|(old, _)| !old.is_empty() && rest.starts_with(*old));
        let (old, new) = fitting.copied().unwrap_or((kept, kept));
        out.extend([new, between]);
        rest = rest.get(old.len()..)?;
    }
    Some(out)
}

/// Without its build, which does not count. OPA also takes a `v` and zeros before a number.
fn version(value: &Term) -> Option<Version> {
    let whole = text(value)?;
    let whole = whole.strip_prefix('v').unwrap_or(whole);
    let (rest, build) = whole.split_once('+').unwrap_or((whole, ""));
    let (numbers, pre) = rest.split_once('-').unwrap_or((rest, ""));
    BuildMetadata::new(build).ok()?;
    let numbers = numbers.split('.').map(|it| it.parse().ok()).collect::<Option<Vec<u64>>>()?;
    let [major, minor, patch] = <[u64; 3]>::try_from(numbers).ok()?;
    let unpadded =
        |part: &str| part.parse::<u64>().map_or_else(|_| part.to_owned(), |number| number.to_string());
    let pre = Prerelease::new(&pre.split('.').map(unpadded).collect::<Vec<_>>().join(".")).ok()?;
    Some(Version { major, minor, patch, pre, build: BuildMetadata::EMPTY })
}

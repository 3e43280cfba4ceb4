//! Kyverno's functions on strings.

use super::Function;
use super::Type::{Bool, Number, Text, Texts};
use super::call::Call;
use crate::expr::Eval;
use crate::value::{ArenaString, ArenaVec, Value};

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("compare", &[Text, Text], Number, |call| Ok(Value::Int(call.text(0).cmp(call.text(1)) as i64)))
        .note("gives -1, 0 or 1 as the first string sorts before, with or after the second"),
    Function::new("equal_fold", &[Text, Text], Bool, equal_fold).note("tells whether two strings are equal but for case"),
    Function::new("path_canonicalize", &[Text], Text, path_canonicalize)
        .note("shortens a path by resolving '.', '..' and repeated slashes"),
    Function::new("replace", &[Text, Text, Text, Number], Text, |call| replace(call, call.number(3) as i64))
        .note("replaces the second string with the third in the first, at most so many times; a negative count is no limit"),
    Function::new("replace_all", &[Text, Text, Text], Text, |call| replace(call, -1))
        .note("replaces the second string with the third everywhere in the first"),
    Function::new("split", &[Text, Text], Texts, |call| call.derive(split)).paying_itself().note("cuts the first string at each occurrence of the second"),
    Function::new("to_boolean", &[Text], Bool, to_boolean).note("reads 'true' or 'false', in any case"),
    Function::new("to_lower", &[Text], Text, |call| map_chars(call, lower)).note("turns every letter to lower case"),
    Function::new("to_upper", &[Text], Text, |call| map_chars(call, upper)).note("turns every letter to upper case"),
    Function::new("trim", &[Text, Text], Text, trim)
        .note("removes the characters of the second string from both ends of the first"),
    Function::new("trim_prefix", &[Text, Text], Text, trim_prefix)
        .note("removes the second string from the start of the first, if it is there"),
    Function::new("truncate", &[Text, Number], Text, truncate).note("keeps at most so many characters of a string"),
];

/// Go maps one character to one: `ß` has no upper case.
fn upper(c: char) -> char {
    let mut mapped = c.to_uppercase();
    if mapped.len() == 1 { mapped.next().unwrap_or(c) } else { c }
}

fn lower(c: char) -> char {
    c.to_lowercase().next().unwrap_or(c)
}

fn map_chars<'a>(call: &Call<'a, '_>, map: fn(char) -> char) -> Eval<'a> {
    Ok(ArenaString::from_iter_in(call.text(0).chars().map(map), call.rt.arena()).into_bump_str().into())
}

fn equal_fold<'a>(call: &Call<'a, '_>) -> Eval<'a> {
    // Turkish dotted and dotless i fold to nothing else.
    let fold = |c| if matches!(c, 'İ' | 'ı') { c } else { lower(upper(c)) };
    Ok(Value::Bool(call.text(0).chars().map(fold).eq(call.text(1).chars().map(fold))))
}

fn path_canonicalize<'a>(call: &Call<'a, '_>) -> Eval<'a> {
    let path = call.text(0);
    let rooted = path.starts_with('/');
    let mut kept = ArenaVec::new_in(call.rt.arena());
    for segment in path.split('/') {
        call.rt.spend(1)?;
        match (segment, kept.last()) {
            ("" | ".", _) => {}
            ("..", None) if rooted => {}
            ("..", Some(&last)) if last != ".." => drop(kept.pop()),
            _ => kept.push(segment),
        }
    }
    let Some((first, rest)) = kept.split_first() else {
        return Ok(Value::String(match path {
            "" => "",
            _ if rooted => "/",
            _ => ".",
        }));
    };
    call.write(|out| {
        write!(out, "{}{first}", if rooted { "/" } else { "" })?;
        rest.iter().try_for_each(|segment| write!(out, "/{segment}"))
    })
}

fn replace<'a>(call: &Call<'a, '_>, count: i64) -> Eval<'a> {
    let (text, old, new) = (call.text(0), call.text(1), call.text(2));
    let mut pieces =
        text.splitn(usize::try_from(count).map_or(usize::MAX, |count| count.saturating_add(1)), old);
    call.write(|out| {
        out.write_str(pieces.next().unwrap_or_default())?;
        pieces.try_for_each(|piece| out.write_str(new).and_then(|()| out.write_str(piece)))
    })
}

fn split<'a>(call: &Call<'a, '_>) -> Eval<'a> {
    let separator = call.text(1);
    // A search for one character needs no preparation.
    if let Ok(separator) = separator.parse::<char>() {
        return call.array(call.text(0).split(separator).map(Value::String));
    }
    // An empty separator gives the characters, without Rust's empty piece at each end.
    let pieces = call.text(0).split(separator).filter(|piece| !(separator.is_empty() && piece.is_empty()));
    call.array(pieces.map(Value::String))
}

fn to_boolean<'a>(call: &Call<'a, '_>) -> Eval<'a> {
    match call.text(0) {
        text if text.eq_ignore_ascii_case("true") => Ok(Value::Bool(true)),
        text if text.eq_ignore_ascii_case("false") => Ok(Value::Bool(false)),
        text => Err(call.error(format_args!("{text:?} is neither 'true' nor 'false'"))),
    }
}

fn trim<'a>(call: &Call<'a, '_>) -> Eval<'a> {
    let (text, unwanted) = (call.text(0), call.text(1));
    call.rt.spend(text.len().saturating_mul(unwanted.len()) / 256)?;
    Ok(text.trim_matches(|c| unwanted.contains(c)).into())
}

fn trim_prefix<'a>(call: &Call<'a, '_>) -> Eval<'a> {
    Ok(call.text(0).strip_prefix(call.text(1)).unwrap_or(call.text(0)).into())
}

fn truncate<'a>(call: &Call<'a, '_>) -> Eval<'a> {
    let text = call.text(0);
    let cut = text.char_indices().nth(call.number(1) as usize);
    Ok(cut.and_then(|(end, _)| text.get(..end)).unwrap_or(text).into())
}

//! Tells the user what became of each policy.

use std::io::{self, Write};

use serde_json::{Value as Json, json};

use super::compare::{Difference, Evidence, Judged};
use super::conversion::Conversion;
use super::suite::Suite;
use super::test_files::Tally;
use crate::cli::terminal::printable;
use crate::value::yaml;

const EVIDENCE: [(Evidence, &str); 4] = [
    (Evidence::Tests, "from tests"),
    (Evidence::Recordings, "recorded"),
    (Evidence::Cluster, "from the cluster"),
    (Evidence::Derived, "derived"),
];

/// `verb` is what a policy without a difference has been: converted, or found the same.
pub fn write_conversion(out: &mut dyn Write, conversion: &Conversion<'_>, verb: &str) -> io::Result<()> {
    let title = conversion.input.title();
    let text = match (&conversion.comparison, conversion.proof()) {
        (Err(reason), _) => format!("left: {title}\n  {reason}"),
        (Ok(comparison), _) if let Some(difference) = &comparison.difference => {
            format!("differs: {title}\n{}", describe(difference))
        }
        (Ok(_), None) => format!(
            "left: {title}\n  no request was found that it applies to, so nothing shows that the forms agree"
        ),
        (_, Some(comparison)) => {
            let parts = conversion.parts.iter().map(|it| format!("\n  {} {}", it.kind(), it.name()));
            let counts = EVIDENCE
                .iter()
                .zip(comparison.counts)
                .filter(|it| it.1 > 0)
                .map(|((_, name), count)| format!("{count} {name}"));
            let notes = conversion.notes.iter().map(|it| format!("\n  note: {it}"));
            let (parts, notes) = (String::from_iter(parts), String::from_iter(notes));
            format!(
                "{verb}: {title}{parts}\n  no difference on requests: {}{notes}",
                Vec::from_iter(counts).join(", ")
            )
        }
    };
    writeln!(out, "{}", printable(text.trim_end()))
}

fn describe(Difference { evidence, case, classic, converted }: &Difference) -> String {
    let (request, source) =
        (&case.request, EVIDENCE.iter().find(|it| it.0 == *evidence).map_or("", |it| it.1));
    let exists: Vec<_> = case.objects.iter().map(concealed).collect();
    let mut shown = json!({
        "operation": request["operation"],
        "subResource": request["subResource"],
        "username": Some(&request["userInfo"]["username"]).filter(|it| *it != "someone"),
        "clusterRoles": case.cluster_roles,
        "object": concealed(&request["object"]),
        "oldObject": concealed(&request["oldObject"]),
        "otherObjects": exists,
        "imageOrGlobalContext": case.answer,
    });
    shown
        .as_object_mut()
        .into_iter()
        .for_each(|it| it.retain(|_, it| !it.is_null() && *it != json!([]) && *it != json!({})));
    let (classic, converted, shown) = (outcome(classic), outcome(converted), indented(&shown));
    format!(
        "  classic: {classic}\n  CEL: {converted}\n  the smallest request that shows it ({source}):\n{shown}"
    )
}

fn outcome(judged: &Judged) -> String {
    let effects = &judged.effects;
    let verdict = match () {
        () if effects.is_broken => "fails",
        () if effects.violations.iter().any(|it| it.1) => "denies",
        () if !effects.violations.is_empty() => "reports a violation",
        () if effects.deletes => "deletes",
        () if effects.patched.is_some() || !effects.written.is_empty() => "writes",
        () => "does nothing",
    };
    let faults = judged.results.iter().filter(|it| it.status.is_bad());
    let faults = faults.map(|it| {
        format!(
            "\n    {}: {}: {}",
            if it.rule.is_empty() { &it.policy } else { &it.rule },
            it.status.as_str(),
            Vec::from_iter(it.message.split_whitespace()).join(" ")
        )
    });
    let objects =
        effects.patched.iter().chain(&effects.written).map(|it| format!("\n{}", indented(&concealed(it))));
    String::from_iter(std::iter::once(verdict.to_owned()).chain(faults).chain(objects))
}

fn indented(json: &Json) -> String {
    Vec::from_iter(yaml::to_string_in_order(json).lines().map(|line| format!("    {line}"))).join("\n")
}

/// A Secret from the cluster must not end up in a log.
fn concealed(object: &Json) -> Json {
    let mut shown = object.clone();
    for pointer in
        ["/data", "/stringData", "/metadata/annotations"].into_iter().filter(|_| object["kind"] == "Secret")
    {
        shown
            .pointer_mut(pointer)
            .and_then(Json::as_object_mut)
            .into_iter()
            .flatten()
            .for_each(|it| *it.1 = "(hidden)".into());
    }
    shown
}

/// Only a test that has lost something is worth a line.
pub fn write_test(out: &mut dyn Write, suite: &Suite, Tally { kept, mocked }: &Tally) -> io::Result<()> {
    let file = printable(&suite.file.to_string_lossy()).into_owned();
    if *mocked > 0 {
        let all = kept + mocked;
        writeln!(
            out,
            "test: {file}\n  {mocked} of {all} results are left out: they hold only with values that a CEL policy cannot be given"
        )?;
    }
    if *kept > 0 && suite.written["checks"].as_array().is_some_and(|it| !it.is_empty()) {
        writeln!(out, "test: {file}\n  its `checks` are left out: they name classic rules")?;
    }
    Ok(())
}

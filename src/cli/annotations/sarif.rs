//! SARIF 2.1.0, the OASIS format for the results of static analysis.

use std::collections::BTreeSet;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Value as Json, json};

use super::Annotation;
use crate::policy::{Position, Severity};

const SCHEMA: &str =
    "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_');

pub fn log(command: &str, annotations: &[Annotation]) -> Json {
    let findings = || annotations.iter().filter_map(|it| Some((it, it.severity?)));
    let rules: BTreeSet<_> = findings().map(|(it, _)| it.rule.as_str()).collect();
    let rules: Json = rules.into_iter().map(|rule| json!({"id": rule})).collect();
    json!({
        "$schema": SCHEMA,
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {"name": "usher", "version": env!("CARGO_PKG_VERSION"), "rules": rules}},
            // Code scanning lets a run replace the results of an earlier one with the same category.
            "automationDetails": {"id": format!("usher-{command}/")},
            "columnKind": "unicodeCodePoints",
            "results": findings().map(result).collect::<Json>(),
        }],
    })
}

fn result((annotation, severity): (&Annotation, Severity)) -> Json {
    let level = match severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Note => "note",
    };
    // In SARIF's plain text, `[text](target)` is a link.
    let text = annotation.text().replace("](", r"\](");
    let locations = match (&annotation.position, annotation.subject.as_str()) {
        (Some(position), _) => json!([{"physicalLocation": physical(position)}]),
        (None, "") => json!([]),
        (None, subject) => {
            json!([{"logicalLocations": [{"fullyQualifiedName": subject, "kind": "resource"}]}])
        }
    };
    json!({"ruleId": annotation.rule, "level": level, "message": {"text": text}, "locations": locations})
}

fn physical(Position { file, line, columns }: &Position) -> Json {
    let scheme = if file.starts_with('/') { "file://" } else { "" };
    json!({
        "artifactLocation": {"uri": format!("{scheme}{}", utf8_percent_encode(file, ESCAPED))},
        "region": {"startLine": line, "startColumn": columns.start, "endColumn": columns.end},
    })
}

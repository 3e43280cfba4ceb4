//! Compares a stored object with what its rule wants.

use serde_json::Value as Json;

use super::decide::Content;
use super::index::Checked;
use super::provenance::{INPUTS, are_equivalent};
use crate::controllers::rules::{FIELD_MANAGER, seconds};
use crate::kube::{annotation, digest, fingerprint, resource_version};
use crate::value::{Document, Value};

/// `checked` is what the last job made of the object. With `is_authoritative`, `desired` stems from the admission
/// request itself, and so replaces what an earlier request has written.
pub fn compare(
    desired: &Json,
    stored: Value<'_>,
    checked: Option<Checked>,
    is_authoritative: bool,
) -> Content {
    let (wanted, now) = (Document::from_json(desired), fingerprint(stored));
    if let Some(inputs) = annotation(wanted.value(), INPUTS).filter(|_| !is_authoritative) {
        let was_edited =
            checked.map_or_else(|| was_overwritten(stored, wanted.value()), |it| it.fingerprint != now);
        return match annotation(stored, INPUTS) {
            _ if was_edited => Content::Different,
            Some(recorded) if recorded == inputs => Content::Same,
            Some(recorded) if !are_equivalent(recorded, inputs) => Content::Different,
            _ => Content::Incomparable,
        };
    }
    // The API server adds defaults to what is written, so only the last write can tell that it would change nothing.
    let was_written = checked == Some(Checked { fingerprint: now, desired: Some(digest(wanted.value())) });
    let is_same =
        was_written || fingerprint(Document::from_json(&replacement(desired, stored)).value()) == now;
    if is_same { Content::Same } else { Content::Different }
}

/// Whether somebody has written a field that the rule sets, since usher last wrote the object. A new leader has only
/// `managedFields` to tell that by, and those keep no trace of a field that was removed.
fn was_overwritten(stored: Value<'_>, desired: Value<'_>) -> bool {
    let writes = stored.at(&["metadata", "managedFields"]).items().iter();
    let (own, others): (Vec<Value<'_>>, Vec<_>) =
        writes.partition(|it| it.field("manager").text() == FIELD_MANAGER);
    let Some(written) = own.iter().map(|it| seconds(it.field("time"))).max() else { return false };
    others.iter().filter(|it| seconds(it.field("time")) >= written).any(|write| {
        desired.members().filter(|(key, _)| !matches!(*key, "metadata" | "status")).any(|(key, member)| {
            // The API server stores a Secret's `stringData` as `data`.
            manages(write.field("fieldsV1"), if key == "stringData" { "data" } else { key }, member)
        })
    })
}

/// Whether the set of `fields` holds any part of `value`, which stands under `key`.
fn manages(fields: Value<'_>, key: &str, value: Value<'_>) -> bool {
    fields.get(&format!("f:{key}")).is_some_and(|within| {
        value.as_object().is_none() || value.members().any(|(key, member)| manages(within, key, member))
    })
}

/// `desired`, with what Kubernetes and its controllers have added to the metadata of `stored`.
pub fn replacement(desired: &Json, stored: Value<'_>) -> Json {
    let (mut replacement, metadata) = (desired.clone(), stored.field("metadata"));
    for (key, value) in metadata.members().filter(|(key, _)| *key != "managedFields") {
        if desired["metadata"].get(key).is_none() {
            replacement["metadata"][key] = value.to_json();
        }
    }
    replacement["metadata"]["resourceVersion"] = resource_version(stored).into();
    for (key, value) in
        metadata.field("annotations").members().filter(|(key, _)| key.contains("kubernetes.io/"))
    {
        if desired["metadata"]["annotations"].get(key).is_none() {
            replacement["metadata"]["annotations"][key] = value.to_json();
        }
    }
    replacement
}

/// Whether `whole` has all that `part` has, and its lists have no other items.
pub fn contains(whole: Value<'_>, part: Value<'_>) -> bool {
    match (whole, part) {
        (_, Value::Object(members)) => members.iter().all(|(key, member)| contains(whole.field(key), member)),
        (Value::Array(all), Value::Array(items)) => {
            all.len() == items.len() && all.iter().zip(items).all(|(&whole, &part)| contains(whole, part))
        }
        _ => part.is_null() || whole == part,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn object(inputs: Option<&str>, data: &str) -> Json {
        let annotations = inputs.map_or(json!({}), |inputs| json!({INPUTS: inputs}));
        json!({"metadata": {"name": "a", "annotations": annotations}, "data": data})
    }

    #[test]
    fn a_password_is_drawn_anew_only_when_its_inputs_change_or_it_is_edited() {
        let edited = Some(Checked { fingerprint: 0, desired: None });
        let table = [
            (Some("uid.1/spec/trigger"), None, false, Content::Same),
            (Some("uid.1/spec/changed"), None, false, Content::Different),
            (Some("uid.2/changed/trigger"), None, false, Content::Different),
            (Some("uid.1/spec/trigger"), edited, false, Content::Different),
            (Some("uid.1/spec/trigger"), None, true, Content::Different),
            (Some("uid.1/defaulted/trigger"), None, false, Content::Incomparable),
            (Some("restored.1/spec/trigger"), None, false, Content::Incomparable),
            (Some("restored.1/spec/changed"), None, false, Content::Different),
            (Some("replaced.1/changed/trigger"), None, false, Content::Different),
            (None, None, false, Content::Incomparable),
        ];
        for (recorded, checked, is_authoritative, expected) in table {
            let (desired, stored) =
                (object(Some("uid.1/spec/trigger"), "new"), Document::from_json(&object(recorded, "old")));
            assert_eq!(
                compare(&desired, stored.value(), checked, is_authoritative),
                expected,
                "{recorded:?}"
            );
        }
    }

    #[test]
    fn a_new_leader_tells_an_edit_by_managed_fields() {
        let desired =
            Document::from_json(&json!({"metadata": {"labels": {"a": "1"}}, "stringData": {"key": "x"}}));
        let table = [
            (FIELD_MANAGER, 5, json!({"f:data": {"f:key": {}}}), true),
            (FIELD_MANAGER, 4, json!({"f:data": {"f:key": {}}}), false),
            (FIELD_MANAGER, 6, json!({"f:data": {"f:added": {}}}), false),
            (FIELD_MANAGER, 6, json!({"f:metadata": {"f:labels": {"f:a": {}}}}), false),
            ("velero", 6, json!({"f:data": {"f:key": {}}}), false),
        ];
        for (writer, second, fields, expected) in table {
            let time = |second: u8| format!("2026-01-01T00:00:0{second}Z");
            let writes = json!([
                {"manager": writer, "time": time(5)},
                {"manager": "kubectl", "time": time(second), "fieldsV1": fields},
            ]);
            let stored = Document::from_json(&json!({"metadata": {"managedFields": writes}}));
            assert_eq!(was_overwritten(stored.value(), desired.value()), expected, "{writes}");
        }
    }

    #[test]
    fn what_kubernetes_adds_is_no_difference() {
        let (desired, mut stored) = (object(None, "a"), object(None, "a"));
        stored["metadata"]["uid"] = "1".into();
        stored["metadata"]["annotations"]["pv.kubernetes.io/bind-completed"] = "yes".into();
        assert_eq!(compare(&desired, Document::from_json(&stored).value(), None, false), Content::Same);
        stored["type"] = "Opaque".into();
        let (stored, wanted) = (Document::from_json(&stored), digest(Document::from_json(&desired).value()));
        let written = Checked { fingerprint: fingerprint(stored.value()), desired: Some(wanted) };
        assert_eq!(compare(&desired, stored.value(), None, false), Content::Different);
        assert_eq!(compare(&desired, stored.value(), Some(written), false), Content::Same);
        assert_eq!(compare(&object(None, "b"), stored.value(), Some(written), false), Content::Different);
    }
}

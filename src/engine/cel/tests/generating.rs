//! GeneratingPolicies.

use super::*;

fn templated(interpolate: &str, value: &str) -> String {
    let spec = json!({"generate": [{"template": {"interpolate": interpolate, "value": value}}]});
    policy("GeneratingPolicy", "p", &spec.to_string())
}

#[test]
fn a_template_takes_values_and_never_structure_from_its_expressions() {
    let head = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\n";
    let template = format!(
        "{head}  labels: (( object.spec.labels ))\ndata:\n  on: no\n  text: x-(( size(('))')) ))-(( object.spec.text ))\n  \
         plain: \\(( a ))\n---\n(( object.spec.whole ))"
    );
    let pod = r#"spec: {labels: {a: b}, text: "c\nkind: Secret (( 1 ))", whole: {apiVersion: v1, kind: Namespace, metadata: {name: b}}}"#;
    let written = &result_of(&templated("cel", &template), Phase::Generate, pod)["written"];
    assert_eq!(written[0]["metadata"], json!({"name": "a", "labels": {"a": "b"}}));
    assert_eq!(
        written[0]["data"],
        json!({"on": "no", "text": "x-2-c\nkind: Secret (( 1 ))", "plain": "(( a ))"})
    );
    assert_eq!(written[1]["kind"], "Namespace");

    let embedding = format!("{head}a: x(( object.metadata ))");
    assert_eq!(
        result_of(&templated("none", &embedding), Phase::Generate, "{}")["written"][0]["a"],
        "x(( object.metadata ))"
    );
    let verdict = result_of(&templated("cel", &embedding), Phase::Generate, "{}")["verdict"].to_string();
    assert!(verdict.contains("must give a scalar, not object"), "{verdict}");
    for (template, reason) in [
        ("a: (( 1", "is not closed"),
        ("a: (( objet ))", "spec.generate[0].template.value"),
        ("(( 'a' )): b", "holds a placeholder"),
        ("- a", "document 1 is not an object"),
        ("# nothing", "at least one YAML document"),
    ] {
        let error = compile(&templated("cel", template)).err().unwrap_or_default();
        assert!(error.contains(reason), "{template}: {error}");
    }
}

#[test]
fn the_controllers_learn_what_a_template_reads_and_how_to_write() {
    let mut written = parse(&templated("cel", "a: (( request.userInfo.username ))"));
    written["spec"]["useServerSideApply"] = true.into();
    written["spec"]["evaluation"] = json!({"skipBackgroundRequests": false});
    let snapshot = compile(&written.to_string()).unwrap();
    let reaction = snapshot.rules().find_map(|(_, rule)| rule.reaction()).unwrap();
    assert!(reaction.reads_request && reaction.server_side_apply && !reaction.skips_own_writes);
}

#[test]
fn owners_stay_behind_in_another_namespace() {
    let pod = "metadata: {name: web, namespace: shop, ownerReferences: [{uid: a}]}";
    for (namespace, owners) in [("shop", json!([{"uid": "a"}])), ("bank", Json::Null)] {
        let spec = json!({"generate": [{"expression": format!("generator.apply('{namespace}', [object])")}]});
        let result = result_of(&policy("GeneratingPolicy", "p", &spec.to_string()), Phase::Generate, pod);
        assert_eq!(result["written"][0]["metadata"]["ownerReferences"], owners);
    }
}

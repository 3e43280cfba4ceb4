use std::path::Path;

use serde_json::{Value as Json, json};

use super::*;
use crate::expr::{Budget, NoLookup, Scratch};
use crate::value::yaml;

/// The message, or `None` if the resource passes.
fn judge(rule: Json, resource: &Json) -> Option<String> {
    let rule = PodSecurity::compile(&serde_json::from_value(rule).unwrap()).unwrap();
    let scratch = Scratch::default();
    let rt = Runtime::new(&scratch, &NoLookup, Budget::full());
    let violations = rule.check(Value::from_json(resource, rt.arena()), &rt).unwrap();
    (!violations.is_empty()).then(|| violations.to_string())
}

fn pod(spec: &str) -> Json {
    json!({"kind": "Pod", "spec": yaml::parse_one(spec).unwrap()})
}

fn passes_with(exclude: &str, resource: &Json) -> bool {
    judge(json!({"level": "baseline", "exclude": yaml::parse_one(exclude).unwrap()}), resource).is_none()
}

#[test]
fn kubernetes_own_fixtures_pass_whole() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/standards/pod-security");
    if !root.is_dir() {
        return eprintln!("SKIPPED: {} is absent", root.display());
    }
    let entries = |folder: &Path| folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let mut count = 0;
    for level in ["baseline", "restricted"] {
        for folder in entries(&root.join(level)) {
            let rule = json!({"level": level, "version": folder.file_name().unwrap().to_str()});
            for (outcome, passes) in [("pass", true), ("fail", false)] {
                for file in entries(&folder.join(outcome)) {
                    let resource = yaml::parse_one(&std::fs::read_to_string(&file).unwrap()).unwrap();
                    let message = judge(rule.clone(), &resource);
                    assert_eq!(message.is_none(), passes, "{}: {message:?}", file.display());
                    count += 1;
                }
            }
        }
    }
    assert!(count > 200, "only {count} fixtures");
}

#[test]
fn the_message_gives_paths_within_the_controller() {
    let spec =
        pod("{hostPID: true, containers: [{securityContext: {capabilities: {add: [Z, CHOWN, A, Z]}}}]}");
    let deployment = json!({"kind": "Deployment", "spec": {"template": spec}});
    assert_eq!(
        judge(json!({"level": "baseline", "version": "latest"}), &deployment).unwrap(),
        "It violates PodSecurity \"baseline:latest\": (Forbidden reason: non-default capabilities, field error \
         list: [spec.template.spec.containers[0].securityContext.capabilities.add is forbidden, forbidden values \
         found: [A Z]])(Forbidden reason: host namespaces, field error list: [spec.template.spec.hostPID is \
         forbidden, forbidden values found: true])"
    );
}

#[test]
fn an_exclusion_covers_only_its_images_field_and_values() {
    let resource =
        pod("containers: [{image: 'reg/net:1', securityContext: {capabilities: {add: [NET_ADMIN, BPF]}}}]");
    let exclusion = |rest: &str| format!("[{{controlName: Capabilities, {rest}}}]");
    let field =
        |list| format!("images: ['*'], restrictedField: 'spec.{list}[*].securityContext.capabilities.add'");
    for (rest, passes) in [
        ("images: ['reg/*']".to_owned(), true),
        ("images: ['other/*']".to_owned(), false),
        ("images: []".to_owned(), false),
        (field("containers") + ", values: [NET_*, BPF]", true),
        (field("containers") + ", values: [NET_ADMIN]", false),
        (field("initContainers") + ", values: ['*']", false),
    ] {
        assert_eq!(passes_with(&exclusion(&rest), &resource), passes, "{rest}");
    }
}

#[test]
fn an_exclusion_without_images_covers_the_pods_own_fields() {
    let resource = pod("volumes: [{hostPath: {path: /etc}}, {hostPath: {path: /var/log}}]");
    let paths = |values| {
        format!(
            "[{{controlName: HostPath Volumes, restrictedField: 'spec.volumes[*].hostPath', values: {values}}}]"
        )
    };
    assert!(passes_with(&paths("[/etc, /var/*]"), &resource));
    assert!(!passes_with(&paths("[/var/*]"), &resource));
}

#[test]
fn the_version_decides_what_is_allowed() {
    let resource = pod("securityContext: {sysctls: [{name: net.ipv4.tcp_rmem}]}");
    let passes = |version| judge(json!({"level": "baseline", "version": version}), &resource).is_none();
    assert_eq!(["v1.31", "v1.32", "latest"].map(passes), [false, true, true]);
}

#[test]
fn the_privileged_level_allows_everything() {
    assert_eq!(judge(json!({"level": "privileged"}), &pod("{hostPID: true, containers: [{}]}")), None);
}

#[test]
fn a_cron_job_is_judged_by_the_annotations_of_its_pods() {
    let metadata = json!({"annotations": {"container.apparmor.security.beta.kubernetes.io/a": "unconfined"}});
    let job = json!({"spec": {"template": {"metadata": metadata}}});
    assert!(!passes_with("[]", &json!({"kind": "CronJob", "spec": {"jobTemplate": job}})));
}

#[test]
fn a_value_of_the_wrong_type_is_not_allowed() {
    assert!(!passes_with("[]", &pod("containers: [{securityContext: {privileged: 'true'}}]")));
}

#[test]
fn a_misspelt_control_is_refused() {
    let rule = json!({"level": "baseline", "exclude": [{"controlName": "Host Port"}]});
    assert_eq!(
        PodSecurity::compile(&serde_json::from_value(rule).unwrap()).unwrap_err().to_string(),
        "exclude[0].controlName: unknown control `Host Port` (did you mean `Host Ports`?)"
    );
}

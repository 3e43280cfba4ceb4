//! `serve --record` and `usher replay`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::explain::{cel_policy, pod, with};
use crate::support::{
    Authority, Client, Files, Usher, assert_contains, cluster_policy, repository, require_label, usher,
    wait_until,
};

fn review(object: &Value, user: &str) -> Value {
    let (kind, metadata) = (object["kind"].as_str().unwrap(), &object["metadata"]);
    json!({"kind": "AdmissionReview", "apiVersion": "admission.k8s.io/v1", "request": {
        "uid": "1",
        "kind": {"group": "", "version": "v1", "kind": kind},
        "resource": {"group": "", "version": "v1", "resource": format!("{}s", kind.to_lowercase())},
        "namespace": metadata["namespace"],
        "operation": "CREATE",
        "userInfo": {"username": user},
        "object": object,
    }})
}

fn labelled(labels: Value) -> Value {
    with(pod(), "/metadata/labels", labels)
}

fn lines(documents: &[Value]) -> String {
    documents.iter().map(|document| format!("{document}\n")).collect()
}

fn marking(value: &str) -> String {
    let patch = json!({"metadata": {"annotations": {"mark": value}}});
    cluster_policy("mark", "Pod", json!({"mutate": {"patchStrategicMerge": patch}})).to_string()
}

/// The old policies want the label `team`, and the new ones `tier: back`.
fn files() -> Files {
    Files::new(&[
        ("old/team.yaml", &require_label("team", "Pod").to_string()),
        ("old/mark.yaml", &marking("1")),
        ("new/back.yaml", &cel_policy().to_string()),
        ("new/mark.yaml", &marking("2")),
    ])
}

fn replay(files: &Files, arguments: &str) -> (Option<i32>, Value) {
    let finished = files.usher(&format!("replay -o json {arguments}"));
    (finished.code, serde_json::from_str(&finished.stdout).unwrap_or_else(|_| panic!("{finished:#?}")))
}

#[test]
fn changes_are_counted_by_policy_namespace_and_user_on_any_number_of_threads() {
    let files = files();
    let round = lines(&[
        review(&labelled(json!({"team": "a", "tier": "front"})), "ann"),
        review(&labelled(json!({"tier": "back"})), "bob"),
        review(&labelled(json!({"team": "a", "tier": "back"})), "cy"),
        review(&labelled(json!({"tier": "front"})), "denied-by-both"),
    ]);
    // Enough for several batches.
    files.write("in.jsonl", round.repeat(500));
    let (code, report) = replay(&files, "in.jsonl --policies new --against old --workers 3");
    assert_eq!((code, &report["reviews"]), (Some(2), &json!(2000)));
    for (change, policy, user, line) in [
        ("newlyDenied", "back", "ann", 1),
        ("newlyAdmitted", "team", "bob", 2),
        ("mutatedDifferently", "mark", "cy", 3),
    ] {
        let group = &report[change];
        let tallies = json!([group["byPolicy"], group["byNamespace"], group["byUser"]]);
        assert_eq!(tallies, json!([{policy: 500}, {"shop": 500}, {user: 500}]));
        assert_eq!(group["examples"][policy]["line"], line);
    }
    assert_eq!(report, replay(&files, "in.jsonl --policies new --against old --workers 1").1);
    let text = files.usher("replay in.jsonl --policies new --against old").stdout;
    assert_contains(&text, "CREATE Pod shop/web by cy (in.jsonl:3)");
    assert_contains(&text, "mark: it differs at /metadata/annotations/mark");

    assert_eq!(replay(&files, "in.jsonl --policies new --against new").0, Some(0));
    assert_eq!(replay(&files, "in.jsonl --policies new/mark.yaml --fail-on denied,admitted").0, Some(0));
    assert_eq!(replay(&files, "in.jsonl --policies new/mark.yaml").0, Some(2));
}

#[test]
fn the_api_servers_own_reviews_replay_from_a_folder_or_indented() {
    let files = files();
    let folder = repository("tests/reviews");
    let (_, report) = replay(&files, &format!("{} --policies old", folder.display()));
    assert_eq!(report["reviews"], fs::read_dir(folder).unwrap().count(), "{report:#}");
    files.write("indented.json", format!("{:#}\n", review(&pod(), "ann")));
    assert_eq!(replay(&files, "indented.json --policies new").1["newlyDenied"]["count"], 1);
}

#[test]
fn an_audit_log_replays_its_writes_and_counts_the_rest() {
    let event = |verb: &str, field: &str, body: Value| {
        json!({
            "kind": "Event", "apiVersion": "audit.k8s.io/v1", "stage": "ResponseComplete", "verb": verb,
            "user": {"username": "admin"}, "impersonatedUser": {"username": "ann"},
            "objectRef": {"resource": "pods", "namespace": "shop", "name": "web", "apiVersion": "v1"},
            field: body,
        })
    };
    let files = files();
    let log = lines(&[
        event("create", "requestObject", pod()),
        event("update", "requestObject", pod()),
        event("patch", "responseObject", pod()),
        event("create", "annotations", json!({})),
        event("get", "responseObject", pod()),
    ]);
    let finished = files.usher_with_input("replay - --policies old -o json", &log);
    let report: Value = serde_json::from_str(&finished.stdout).unwrap();
    assert_eq!(report["newlyDenied"]["byUser"], json!({"ann": 3}));
    assert_eq!(report["passedOver"].as_object().unwrap().values().collect::<Vec<_>>(), [1, 1]);
}

#[test]
fn input_that_cannot_be_replayed_never_passes_the_gate() {
    let (files, sound) = (files(), lines(&[review(&pod(), "ann")]));
    for (content, problem) in [
        (format!("{sound}{{\"kind\n{sound}"), "in.jsonl:2: invalid JSON"),
        (format!("{{\"usherRecording\":2}}\n{sound}"), "a recording of version 2"),
        (format!("{sound}{{}}\n"), "neither an AdmissionReview nor an audit event"),
        (String::new(), "no review to replay"),
    ] {
        files.write("in.jsonl", content);
        let finished = files.usher("replay in.jsonl --policies old --against old");
        assert_eq!(finished.code, Some(1));
        assert_contains(&(finished.stdout + &finished.stderr), problem);
    }
    assert_contains(&files.usher("replay absent.jsonl --policies old").failure(), "cannot read absent.jsonl");
}

#[test]
fn lookups_come_from_objects_and_their_lack_is_said() {
    let selector = json!({"matchLabels": {"guarded": "yes"}});
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop", "labels": selector["matchLabels"]}});
    let files = Files::new(&[
        ("p.yaml", &with(cel_policy(), "/spec/matchConstraints/namespaceSelector", selector).to_string()),
        ("in.jsonl", &lines(&[review(&pod(), "ann")])),
        ("shop.yaml", &namespace.to_string()),
        ("map.yaml", r#"{"apiVersion": "v1", "kind": "ConfigMap", "data": {"excludeUsernames": "ann"}}"#),
    ]);
    let outcome = |flags: &str| {
        let (code, report) = replay(&files, &format!("in.jsonl --policies p.yaml{flags}"));
        (code.unwrap(), report["lackingLookups"].as_u64().unwrap())
    };
    assert_eq!(outcome(""), (0, 1));
    assert_eq!(outcome(" --objects shop.yaml"), (2, 0));
    assert_eq!(outcome(" --objects shop.yaml --settings map.yaml"), (0, 0));
}

struct Recording {
    files: Files,
    client: Client,
    _server: Usher,
}

impl Recording {
    fn start(flags: &[&str]) -> Self {
        let (files, authority) = (files(), Authority::generate());
        authority.issue().write(&files.path("tls"));
        let mut command = usher();
        command.args(["serve", "--policies=old", "--tls-cert=tls/tls.crt", "--tls-key=tls/tls.key"]);
        let server = Usher::start(command.arg("--record=saved").args(flags).current_dir(files.path("")));
        Self { client: Client::https(server.port, &authority.pem()), files, _server: server }
    }

    fn paths(&self) -> Vec<PathBuf> {
        let mut paths: Vec<_> =
            fs::read_dir(self.files.path("saved")).unwrap().map(|it| it.unwrap().path()).collect();
        paths.sort();
        paths
    }

    /// All that is saved, once the review of `user` is.
    fn up_to(&self, user: &str) -> String {
        let all = || self.paths().iter().filter_map(|path| fs::read_to_string(path).ok()).collect::<String>();
        self.client.post("/validate", review(&pod(), user).to_string()).success();
        wait_until("the recording", || all().contains(user) && all().ends_with('\n'));
        all()
    }
}

#[test]
fn a_recording_is_private_holds_no_secret_and_replays_up_to_any_cut() {
    let recording = Recording::start(&["--record-ratio=1"]);
    let annotations = json!({"kubectl.kubernetes.io/last-applied-configuration": r#"{"data":{"a":"hush"}}"#, "owner": "ann"});
    let metadata = json!({"name": "key", "namespace": "shop", "annotations": annotations});
    let secret =
        json!({"kind": "Secret", "metadata": metadata, "data": {"a": "hush"}, "stringData": {"b": "hush"}});
    recording
        .client
        .post("/validate", with(review(&secret, "ann"), "/request/oldObject", secret).to_string())
        .success();
    recording.client.post("/mutate", review(&pod(), "ann").to_string()).success();
    let saved = recording.up_to("the-last");
    assert!(saved.starts_with("{\"usherRecording\":1}\n") && !saved.contains("hush"), "{saved}");
    assert_contains(&saved, r#""owner":"ann"}},"data":{"a":""}"#);
    let mode = |path: &PathBuf| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!([mode(&recording.files.path("saved")), mode(&recording.paths()[0])], [0o700, 0o600]);

    // Each review goes through the phase that received it, and no other.
    let (_, report) = replay(&recording.files, "saved --policies new");
    let counts =
        json!([report["reviews"], report["newlyDenied"]["count"], report["mutatedDifferently"]["count"]]);
    assert_eq!(counts, json!([3, 1, 1]));
    for lost in [2, 30, 200] {
        recording.files.write("cut.jsonl", &saved[..saved.len() - lost]);
        let (code, report) = replay(&recording.files, "cut.jsonl --policies old --against old");
        assert_eq!(json!([code, report["reviews"], report["cutShort"]["count"]]), json!([0, 2, 1]));
    }
}

#[test]
fn the_calls_of_one_request_count_once() {
    let recording = Recording::start(&["--record-ratio=1"]);
    let unnamed = with(pod(), "/metadata", json!({"generateName": "web-", "namespace": "shop"}));
    for number in 0..3 {
        let named = with(unnamed.clone(), "/metadata/name", json!(format!("web-{number}")));
        // The mutating webhook is called again after another has changed the object.
        for (route, object) in [
            ("/mutate", &unnamed),
            ("/mutate", &unnamed),
            ("/validate/fail", &named),
            ("/validate/ignore", &named),
        ] {
            recording.client.post(route, review(object, "ann").to_string()).success();
        }
    }
    recording.up_to("the-last");
    let (_, report) = replay(&recording.files, "saved --policies new");
    assert_eq!(
        json!([report["reviews"], report["requests"], report["mutatedDifferently"]["count"]]),
        json!([13, 4, 3])
    );
    assert_eq!(report["newlyDenied"]["byUser"], json!({"ann": 3, "the-last": 1}));
    assert_eq!(report["newlyDenied"]["byPolicy"], json!({"back": 4}));
}

#[test]
fn recordings_rotate_under_their_cap_and_other_files_stay() {
    let recording = Recording::start(&["--record-ratio=1", "--record-max-mib=1"]);
    recording.files.write("saved/notes.txt", "mine\n");
    let large = with(pod(), "/metadata/annotations", json!({"padding": "x".repeat(50_000)}));
    for number in 0..30 {
        recording.client.post("/validate", review(&large, &format!("user-{number}-")).to_string()).success();
    }
    let saved = recording.up_to("the-last");
    assert!((600_000..=1 << 20).contains(&saved.len()), "{}", saved.len());
    assert!(saved.starts_with("mine\n") && saved.contains("user-29-") && !saved.contains("user-0-"));
}

#[test]
fn a_ratio_records_a_sample() {
    let recording = Recording::start(&["--record-ratio=0.5"]);
    let mut connection = recording.client.connect().unwrap();
    let mut send =
        |user| connection.post("/validate", review(&pod(), user).to_string().as_bytes()).unwrap().status;
    (0..200).for_each(|_| assert_eq!(send("sampled"), 200));
    let saved = || fs::read_to_string(&recording.paths()[0]).unwrap();
    wait_until("a later review", || send("later") == 200 && saved().contains("later"));
    assert!((40..160).contains(&saved().matches("sampled").count()));
}

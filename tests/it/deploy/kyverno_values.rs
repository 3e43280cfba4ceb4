//! The chart, given values that were written for Kyverno's chart or for an earlier usher's.

use serde_json::{Value, json};
use usher::value::yaml;

use super::helm;
use crate::support::{Files, assert_contains, program, repository, run, shared, usher};

const PRODUCTION: &str = r#"
global:
  image: {registry: mirror.example.com}
  extraEnvVars: [{name: HTTPS_PROXY, value: 'http://proxy.example.com:3128'}]
  caCertificates: {data: PEM}
apiCallToken: {audience: hooks.example.com}
existingImagePullSecrets: [harbor]
imagePullSecrets: {quay: {registry: quay.io, username: jane, password: 'a"b'}}
cleanupJobs: {admissionReports: {enabled: false}}
config:
  preserve: true
  resourceFiltersInclude:
  - '[Secret,{{ include "kyverno.namespace" . }},{{ template "kyverno.admission-controller.serviceName" . }}.*]'
  - '[Job,{{ .Release.Namespace }},*]'
  resourceFiltersIncludeNamespaces: [argocd]
  resourceFiltersExclude: ['[Node,*,*]', '[Node/*, *, *]']
  resourceFiltersExcludeNamespaces: [kube-public]
features:
  backgroundScan: {backgroundScanInterval: 1h30m, skipResourceFilters: true}
  forceFailurePolicyIgnore: {enabled: true}
  protectManagedResources: {enabled: true}
  omitEvents: {eventTypes: [PolicyApplied, PolicySkipped]}
  reporting: {mutate: false, allowedResults: {fail: true, pass: false, error: true}}
admissionController:
  replicas: ~
  container:
    image: {repository: kyverno/kyverno, tag: v1.19.0}
    resources: {requests: {cpu: 3500m}}
    extraArgs:
      clientRateLimitQPS: 500
      v: 4
      webhookTimeout: 15
      enablePolicyException: true
      exceptionNamespace: '*'
      allowInsecureRegistry: 'false'
      backgroundScan: 'True'
      httpBlocklist: 10.0.0.0/8, internal.example.com
      maxAPICallResponseLength: 10000000
      workers: 4
      ttl-cleanup: false
      log-format: json
reportsController:
  featuresOverride: {validatingAdmissionPolicyReports: {enabled: false}, logging: {verbosity: 6}}
  extraArgs: {imageVerifyCacheTTLDuration: 10m, maxQueuedEvents: 2000}
  rbac: {clusterRole: {extraResources: [{apiGroups: [example.com], resources: [widgets]}]}}
"#;

pub struct Rendered(pub Vec<Value>);

impl Rendered {
    pub fn new(chart: &str, values: &str, flags: &[&str]) -> Option<Self> {
        let files = Files::new(&[("values.yaml", values)]);
        let values = format!("--values={}", files.path("values.yaml").display());
        let command = ["template", "usher", chart, "--namespace=usher", "--kube-version=1.34.0", &values];
        Some(Self(yaml::parse(&helm(&[&command, flags].concat())?.success()).unwrap()))
    }

    pub fn of(values: &str) -> Option<Self> {
        Self::new("deploy/chart", values, &[])
    }

    pub fn object(&self, kind: &str, name: &str) -> &Value {
        self.0.iter().find(|it| it["kind"] == kind && it["metadata"]["name"] == name).unwrap()
    }

    pub fn pod(&self) -> &Value {
        &self.object("Deployment", "usher")["spec"]["template"]["spec"]
    }

    pub fn args(&self) -> Vec<String> {
        serde_json::from_value(self.pod()["containers"][0]["args"].clone()).unwrap()
    }

    fn filters(&self) -> &str {
        self.object("ConfigMap", "usher")["data"]["resourceFilters"].as_str().unwrap()
    }

    fn ignored(&self) -> Vec<String> {
        let annotation =
            &self.object("Deployment", "usher")["metadata"]["annotations"]["usher/ignored-values"];
        let by_reason = yaml::parse_one(annotation.as_str().unwrap_or("{}")).unwrap();
        let paths = by_reason.as_object().unwrap().values().flat_map(|it| it.as_array().unwrap());
        let mut paths: Vec<_> = paths.map(|it| it.as_str().unwrap().to_owned()).collect();
        paths.sort();
        paths
    }

    /// usher gets past its flags, as far as the kubeconfig that is missing.
    fn assert_usher_takes_the_flags(&self) {
        let args = self.args().into_iter().map(|it| it.replace("$(POD_NAMESPACE)", "usher"));
        let ended = run(usher().args(args).arg("--kubeconfig=/nonexistent"), "");
        assert_contains(&ended.failure(), "cannot connect to Kubernetes");
    }
}

#[test]
fn a_production_file_becomes_flags_and_settings_and_the_rest_is_named() {
    let Some(rendered) = Rendered::of(PRODUCTION) else { return };
    rendered.assert_usher_takes_the_flags();
    let args = rendered.args();
    for flag in [
        "--api-call-token=/var/run/secrets/usher-api-call/token",
        "--background-scan-interval=5400",
        "--exception-namespace=*",
        "--force-failure-policy-ignore",
        "--image-cache-ttl=600",
        "--image-pull-secrets=quay,harbor",
        "--log-format=json",
        "--max-api-call-response-length=10000000",
        "--omit-events=PolicyApplied,PolicySkipped",
        "--report-results=error,fail",
        "--report-rules=generate,imageVerify,mutateExisting,validate",
        "--ttl-cleanup=false",
        "--validating-admission-policy-reports=false",
        "--webhook-timeout=15",
        "--workers=4",
    ] {
        assert!(args.iter().any(|it| it == flag), "{flag} is not among {args:?}");
    }
    assert_eq!(
        rendered.ignored(),
        [
            "admissionController.container.extraArgs.clientRateLimitQPS",
            "admissionController.container.extraArgs.v",
            "admissionController.container.image.repository",
            "admissionController.container.image.tag",
            "cleanupJobs",
            "config.preserve",
            "features.protectManagedResources.enabled",
            "reportsController.extraArgs.maxQueuedEvents",
            "reportsController.featuresOverride.logging",
        ]
    );
    assert_eq!(
        rendered.filters(),
        "[*/*,kube-system,*] [*/*,kube-node-lease,*] [Event,*,*] [APIService,*,*] [APIService/?*,*,*] \
         [TokenReview,*,*] [SubjectAccessReview,*,*] [SelfSubjectAccessReview,*,*] [Binding,*,*] [Pod/binding,*,*] \
         [Secret,usher,usher-svc.*] [Job,usher,*] [*/*,argocd,*]"
    );
    let (pod, container) = (rendered.pod(), &rendered.pod()["containers"][0]);
    assert_eq!(container["image"], "mirror.example.com/usher:0.1.0");
    assert_eq!(container["env"][1]["name"], "HTTPS_PROXY");
    assert_eq!(container["resources"]["limits"], json!({"memory": "1Gi"}));
    assert_eq!(
        pod["volumes"][0]["projected"]["sources"][0]["serviceAccountToken"]["audience"],
        "hooks.example.com"
    );
    assert_eq!(pod["volumes"][1]["configMap"]["name"], "usher-ca-certificates");
    assert_eq!(rendered.object("Deployment", "usher")["spec"]["replicas"], 3);
    assert_eq!(rendered.object("Secret", "quay")["type"], "kubernetes.io/dockerconfigjson");
    let rules = |role| rendered.object("ClusterRole", role)["rules"].to_string();
    assert_contains(&rules("usher:core"), r#""resources":["widgets"],"verbs":["get","list","watch"]"#);
    // With exceptions that count everywhere, a namespace's admin could exempt the whole cluster.
    assert!(!rules("usher:rbac:admin").contains("policyexceptions"));
}

#[test]
fn helms_notes_name_what_is_ignored() {
    let install =
        ["install", "usher", "deploy/chart", "--dry-run=client", "--set=features.dumpPayload.enabled=true"];
    let Some(output) = helm(&install) else { return };
    assert_contains(output.success().split_once("NOTES:").unwrap().1, "features.dumpPayload.enabled");
}

fn leaves(value: &Value, path: &str, found: &mut Vec<String>) {
    match value {
        Value::Object(members) => {
            members.iter().for_each(|(key, member)| leaves(member, &format!("{path}{key}."), found));
        }
        Value::Null => {}
        _ => found.push(path.to_owned()),
    }
}

#[test]
fn each_of_kyvernos_default_values_is_used_or_listed() {
    let Some(chart) = shared("corpus-1.19/kyverno/charts/kyverno") else { return };
    let text = std::fs::read_to_string(chart.join("values.yaml")).unwrap();
    let Some(rendered) = Rendered::of(&text) else { return };
    rendered.assert_usher_takes_the_flags();
    assert!(
        !rendered.filters().contains("{{") && rendered.filters().contains("[ConfigMap,usher,usher-metrics]")
    );
    assert_eq!(rendered.pod()["containers"][0]["image"], "registry.invalid/usher:0.1.0");

    let read = |file| yaml::parse_one(&std::fs::read_to_string(repository(file)).unwrap()).unwrap();
    let mut listed = Vec::new();
    for group in read("deploy/chart/files/ignored-values.yaml").as_array().unwrap() {
        for under in group["under"].as_array().unwrap_or(&vec![json!("")]) {
            for entry in group["values"].as_array().unwrap() {
                let name = entry.as_str().unwrap().split('=').next().unwrap();
                listed
                    .push(format!("{}.{name}.", under.as_str().unwrap()).trim_start_matches('.').to_owned());
            }
        }
    }
    let schema = read("deploy/chart/values.schema.json");
    let is_used = |path: &str| {
        let mut keys = path.split_terminator('.');
        // Below a value that the schema leaves open, everything is passed on.
        keys.try_fold(&schema, |it, key| it.get("properties").map_or(Some(it), |all| all.get(key))).is_some()
    };
    let mut paths = Vec::new();
    leaves(&yaml::parse_one(&text).unwrap(), "", &mut paths);
    assert!(paths.len() > 400);
    paths.retain(|path| !is_used(path) && !listed.iter().any(|it| path.starts_with(it)));
    assert_eq!(paths, [""; 0]);
}

#[test]
fn the_defaults_ignore_nothing_and_send_no_token() {
    let Some(rendered) = Rendered::of("") else { return };
    rendered.assert_usher_takes_the_flags();
    assert_eq!(rendered.ignored(), [""; 0]);
    assert!(rendered.pod()["volumes"].is_null());
}

#[test]
fn the_values_of_the_last_release_work_also_when_they_are_reused() {
    let Some(_) = program("helm") else { return };
    let old = include_str!("../fixtures/0.1.0/values.yaml");
    Rendered::of(old).unwrap().assert_usher_takes_the_flags();

    // `helm upgrade --reuse-values` puts them in place of the new chart's own.
    let files = Files::new(&[]);
    let chart = files.path("chart");
    run(std::process::Command::new("cp").arg("-r").arg(repository("deploy/chart")).arg(&chart), "").success();
    files.write("chart/values.yaml", old);
    let reused =
        Rendered::new(chart.to_str().unwrap(), "backgroundController: {separate: true}", &[]).unwrap();
    reused.assert_usher_takes_the_flags();
    assert_eq!(reused.ignored(), [""; 0]);
}

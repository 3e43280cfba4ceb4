//! What a part of a policy needs beyond its triggers and its targets, as far as it spells that out.

use crate::expr::template::replace_variables;
use crate::expr::{Kinds, Reads};
use crate::kube::{Discovery, ResourceAttributes};
use crate::value::Value;

/// Stands for a variable.
const ANY: &str = "*";

/// What lies below these keys is the user's object, and not the policy's own structure.
const PAYLOADS: [&str; 6] = ["data", "pattern", "anyPattern", "patchStrategicMerge", "default", "value"];

/// `policy_namespace` is empty for a cluster-wide policy.
pub fn needed(part: Value<'_>, policy_namespace: &str, discovery: &Discovery) -> Vec<ResourceAttributes> {
    let mut found = Lookups { discovery, policy_namespace, needed: Vec::new() };
    found.within(part);
    found.needed
}

struct Lookups<'d> {
    discovery: &'d Discovery,
    policy_namespace: &'d str,
    needed: Vec<ResourceAttributes>,
}

impl Lookups<'_> {
    fn within(&mut self, part: Value<'_>) {
        part.items().iter().for_each(|&item| self.within(item));
        for (key, value) in part.members().filter(|(key, _)| !PAYLOADS.contains(key)) {
            let [namespace, name] = ["namespace", "name"].map(|key| value.field(key).text());
            match key {
                "apiCall" => self.api_call(value),
                "kubernetesResource" => {
                    let [group, resource] = ["group", "resource"].map(|key| value.field(key).text());
                    self.add(&["list", "watch"], &Kinds::by_resource(group, "*", resource), namespace, "");
                }
                "clone" if !name.is_empty() => {
                    let [api_version, kind] = ["apiVersion", "kind"].map(|key| part.field(key).text());
                    self.clone_source(part, "get", &Kinds::by_kind(api_version, kind), namespace, name);
                }
                "cloneList" => {
                    for kind in value.field("kinds").items() {
                        let (api_version, kind) = kind.text().rsplit_once('/').unwrap_or(("", kind.text()));
                        self.clone_source(part, "list", &Kinds::by_kind(api_version, kind), namespace, "");
                    }
                }
                "secret" if !name.is_empty() => self.secret(namespace, name),
                "secrets" => value.items().iter().for_each(|login| self.registry_login(login.text())),
                "generate" if value.field("kind").text().ends_with("RoleBinding") => {
                    self.binding(value);
                    self.within(value);
                }
                "publicKeys" => {
                    let reference =
                        value.text().trim().strip_prefix("k8s://").and_then(|it| it.split_once('/'));
                    reference.into_iter().for_each(|(namespace, name)| self.secret(namespace, name));
                }
                "expression" | "messageExpression" | "valueExpression" => self.cel(value.text()),
                _ => self.within(value),
            }
        }
    }

    /// A source that is synchronized is watched in every namespace.
    fn clone_source(
        &mut self,
        rule: Value<'_>,
        verb: &'static str,
        kinds: &Kinds,
        namespace: &str,
        name: &str,
    ) {
        self.add(&[verb], kinds, namespace, name);
        if rule.field("synchronize") == Value::Bool(true) {
            self.add(&["list", "watch"], kinds, "", "");
        }
    }

    fn secret(&mut self, namespace: &str, name: &str) {
        self.add(&["get"], &Kinds::by_kind("v1", "Secret"), namespace, name);
    }

    /// usher may read those in its own namespace in any case.
    fn registry_login(&mut self, login: &str) {
        let (namespace, name) = login.split_once('/').unwrap_or((self.policy_namespace, login));
        if !namespace.is_empty() && !name.is_empty() {
            self.secret(namespace, name);
        }
    }

    /// Kubernetes lets nobody hand out a ClusterRole without the right to.
    fn binding(&mut self, generate: Value<'_>) {
        let [kind, name] = ["kind", "name"].map(|key| generate.at(&["data", "roleRef", key]).text());
        if kind == "ClusterRole" && !fixed(name).is_empty() {
            let namespace = self.namespace(generate.field("namespace").text());
            let [group, resource, name] = [super::RBAC, "clusterroles", name].map(String::from);
            self.needed.push(ResourceAttributes {
                verb: "bind",
                group,
                resource,
                name,
                namespace,
                subresource: String::new(),
            });
        }
    }

    fn api_call(&mut self, call: Value<'_>) {
        let path = without_variables(call.field("urlPath").text());
        let segments: Vec<_> =
            path.split('?').take(1).flat_map(|it| it.split('/')).filter(|it| !it.is_empty()).collect();
        let (group, rest) = match segments.as_slice() {
            ["api", _, rest @ ..] => ("", rest),
            ["apis", group, _, rest @ ..] => (*group, rest),
            _ => return,
        };
        let (namespace, rest) = match rest {
            ["namespaces", namespace, rest @ ..] if !rest.is_empty() => (*namespace, rest),
            _ => ("", rest),
        };
        let [resource, name, subresource] =
            [0, 1, 2].map(|index| rest.get(index).copied().unwrap_or_default());
        let verb = match (call.field("method").text(), name) {
            ("POST", _) => "create",
            (_, "") => "list",
            _ => "get",
        };
        if !group.contains(ANY) && !resource.contains(ANY) {
            self.add(&[verb], &Kinds::of([group, "*", "*", resource, subresource]), namespace, name);
        }
    }

    fn cel(&mut self, source: &str) {
        let mut reads = Reads::default();
        reads.add_cel(source);
        for (function, arguments) in reads.resource_calls() {
            let [api_version, resource, namespace, name] =
                [0, 1, 2, 3].map(|index| arguments.get(index).and_then(Option::as_deref).unwrap_or_default());
            let group = api_version.split_once('/').map_or("", |(group, _)| group);
            let kinds = Kinds::by_resource(group, "*", resource);
            match function.to_lowercase().as_str() {
                _ if api_version.is_empty() => {}
                "get" => self.add(&["get"], &kinds, namespace, name),
                "list" => self.add(&["list"], &kinds, namespace, ""),
                "post" => self.add(&["create"], &kinds, namespace, ""),
                // Its result may go to either.
                "togvr" => self.add(&["get", "list"], &Kinds::by_kind(api_version, resource), "", ""),
                _ => {}
            }
        }
    }

    /// A namespaced policy stays in its own.
    fn namespace(&self, written: &str) -> String {
        fixed(if self.policy_namespace.is_empty() { written } else { self.policy_namespace })
    }

    fn add(&mut self, verbs: &[&'static str], kinds: &Kinds, namespace: &str, name: &str) {
        let (namespace, name) = (self.namespace(namespace), fixed(name));
        for resource in self.discovery.preferred(kinds).filter(|_| !kinds.is_any()) {
            self.needed.extend(verbs.iter().map(|verb| ResourceAttributes {
                subresource: kinds.subresource.clone(),
                name: name.clone(),
                ..ResourceAttributes::new(verb, resource, if resource.namespaced { &namespace } else { "" })
            }));
        }
    }
}

/// A namespace or a name with a variable may be any, which is written as empty.
fn fixed(text: &str) -> String {
    Some(without_variables(text)).filter(|text| !text.contains(ANY)).unwrap_or_default()
}

fn without_variables(text: &str) -> String {
    replace_variables(text, &mut |_| ANY.into())
}

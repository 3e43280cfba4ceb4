//! The links that the matcher decides: kind and version, match, exclude and autogen.

use super::chain::{Link, Step};
use super::narrate::RuleTrace;
use super::written::{Written, filter_fields, filters, in_words, rule_fields};
use crate::cli::report::listed;
use crate::engine::Origin;
use crate::engine::matching::{Matcher, Miss};
use crate::policy::classic::{self, AUTOGEN_ANNOTATION, MatchResources, ResourceFilter};
use crate::value::Value;

/// `a=b,c=d`, or `none`.
pub fn labels_in_words(labels: Value<'_>) -> String {
    let pairs: Vec<_> = labels.members().map(|(key, value)| format!("{key}={}", value.text())).collect();
    if pairs.is_empty() { "none".into() } else { pairs.join(",") }
}

impl RuleTrace<'_, '_> {
    pub fn matching(&self, miss: Option<Miss<'_>>) -> Vec<Step> {
        let kind = Link::Kind.passes(self.kind());
        let matched = || Link::Match.passes(format!("{} by {}", self.operation(), self.user()));
        match miss {
            Some(Miss::Kind) => vec![self.missing_autogen().unwrap_or_else(|| self.other_kind())],
            Some(Miss::Excluded) => vec![kind, matched(), self.exclusion()],
            Some(miss) => vec![kind, self.unmatched(miss)],
            None => {
                let exclude = Link::Exclude.passes("nothing excludes it");
                [kind, matched(), exclude].into_iter().chain(self.autogen()).collect()
            }
        }
    }

    fn kind(&self) -> String {
        let request = self.seen.request;
        format!("{}/{}", self.subject.kind, request.subresource).trim_end_matches('/').to_owned()
    }

    fn operation(&self) -> &'static str {
        self.seen.request.operation.as_str()
    }

    fn user(&self) -> &str {
        Some(self.seen.request.username()).filter(|name| !name.is_empty()).unwrap_or("an unnamed user")
    }

    fn other_kind(&self) -> Step {
        let (wanted, kind, resource) =
            (self.written.wanted(Miss::Kind), self.kind(), self.seen.request.resource);
        let (own, is_named) = match self.written {
            Written::Classic(_, rule) => {
                (kind.clone(), rule.match_resources.kinds().any(|it| it.kind == self.subject.kind.kind))
            }
            Written::Cel(policy) => {
                let mut named =
                    policy.frame.match_constraints.resource_rules.iter().flat_map(|it| &it.resources);
                let own = format!("{}/{}/{}", resource.group, resource.version, resource.resource);
                (own.trim_start_matches('/').to_owned(), named.any(|it| it == resource.resource))
            }
            Written::Gatekeeper(_) | Written::Unknown => (kind.clone(), false),
        };
        if !is_named {
            return Link::Kind
                .stops(format!("it is for {wanted}"), format!("add {own} to what the rule matches"));
        }
        Link::Kind.stops(
            format!("it is for {wanted}, and this is {own}"),
            format!(
                "add {own} to what the rule matches; or, if the API server converts the resource for the \
                 webhook, explain it in the rule's version"
            ),
        )
    }

    fn unmatched(&self, miss: Miss<'_>) -> Step {
        let (wanted, field, request) = (self.written.wanted(miss), miss.field(), self.seen.request);
        let differs = |what: &str, actual: &str| {
            Link::Match.stops(
                format!("the {what} is {actual}, and the rule is for {wanted}"),
                format!("add {actual} to the rule's {field}"),
            )
        };
        let metadata = self.subject.object.field("metadata");
        match miss {
            Miss::Operation => differs("operation", self.operation()),
            Miss::Namespace => differs("namespace", self.subject.namespace),
            Miss::Name => differs("name", request.object_name()),
            Miss::User => {
                let groups = listed(request.groups().iter().map(|group| group.text()));
                Link::Match.stops(
                    format!(
                        "the user is {} in the groups [{groups}], and the rule is for {wanted}",
                        self.user()
                    ),
                    "add the user to the rule's subjects, or bind one of its roles to them",
                )
            }
            Miss::Annotation(pair) => {
                let key = pair.split('=').next().unwrap_or_default();
                let other = metadata.field("annotations").get(key).map(|value| format!("; it has {value}"));
                Link::Match.stops(
                    format!("the resource lacks the annotation {pair}{}", other.unwrap_or_default()),
                    format!("annotate the resource with {pair}, or take that out of the rule's match"),
                )
            }
            Miss::Selector => Link::Match.stops(
                format!(
                    "the selector {wanted} rejects its labels: {}",
                    labels_in_words(metadata.field("labels"))
                ),
                "label the resource to fit, or widen the selector",
            ),
            Miss::NamespaceSelector => self.unselected_namespace(&wanted),
            Miss::Condition(name) => self.unmet_condition(Link::Match, name),
            Miss::Kind | Miss::Excluded => self.other_kind(),
        }
    }

    fn unselected_namespace(&self, wanted: &str) -> Step {
        let labels = if self.seen.request.is_for_namespace() {
            self.subject.object.at(&["metadata", "labels"])
        } else {
            self.subject.namespace_labels(self.seen.rt).unwrap_or_default()
        };
        let (namespace, words) = (self.subject.namespace, labels_in_words(labels));
        Link::Match.stops(
            format!("the namespaceSelector {wanted} rejects the labels of {namespace}: {words}"),
            if labels.members().all(|(key, _)| key == "kubernetes.io/metadata.name")
                && self.seen.request.origin == Origin::Offline
            {
                "give the namespace's labels in a Values file, under namespaceSelector"
            } else {
                "label the namespace to fit, or widen the selector"
            },
        )
    }

    fn exclusion(&self) -> Step {
        let entries: Vec<_> = match self.written {
            Written::Classic(_, rule) => {
                let all = rule.exclude.iter().flat_map(filters);
                all.filter(|it| self.is_excluded_by(rule, it)).map(|it| filter_fields(&it)).collect()
            }
            Written::Cel(policy) => {
                policy.frame.match_constraints.exclude_resource_rules.iter().map(rule_fields).collect()
            }
            Written::Gatekeeper(_) => {
                let detail = format!(
                    "{} is among its excludedNamespaces, or exempt by the Config or its label",
                    self.subject.namespace
                );
                return Link::Exclude.stops(detail, "take that exemption out");
            }
            Written::Unknown => Vec::new(),
        };
        let entries = listed(entries.into_iter().map(|fields| format!("{{{}}}", in_words(fields))));
        let entries = if entries.is_empty() { "the policy or its binding".into() } else { entries };
        Link::Exclude.stops(format!("it is excluded by {entries}"), "narrow that exclusion, or take it out")
    }

    fn is_excluded_by(&self, rule: &classic::Rule, filter: &ResourceFilter) -> bool {
        let alone = MatchResources { any: vec![filter.clone()], ..MatchResources::default() };
        let matcher = self.seen.rt.keep(Matcher::classic(&rule.match_resources, Some(&alone)));
        matches!(matcher.miss(self.subject, self.seen.rt), Ok(Some(Miss::Excluded)))
    }

    /// Whether a CEL policy sees this controller's Pod template in place of the object.
    pub fn sees_template(&self) -> bool {
        let resource = self.seen.request.resource.resource;
        matches!(self.written, Written::Cel(it) if it.controllers().iter().any(|it| it.resource == resource))
    }

    fn autogen(&self) -> Option<Step> {
        let is_generated = match self.written {
            Written::Classic(policy, _) => {
                policy.rules().any(|it| it.is_generated && it.rule.name == self.rule.name)
            }
            _ => self.sees_template(),
        };
        is_generated.then(|| Link::Autogen.passes("a rule about Pods, held against the Pod template"))
    }

    /// For a rule about Pods that is shown their controller, and has no autogen rule for it.
    fn missing_autogen(&self) -> Option<Step> {
        let kind = self.subject.kind.kind;
        if !classic::is_pod_controller(kind) {
            return None;
        }
        let names = |rule: &classic::Rule, kind: &str| rule.match_resources.kinds().any(|it| it.kind == kind);
        let (limit, obstacles) = match self.written {
            Written::Classic(policy, rule) if names(rule, "Pod") => {
                let source = policy.rules().find(|it| it.rule.name == rule.name)?.source;
                if policy.rules().any(|it| it.source == source && names(it.rule, kind)) {
                    return None;
                }
                let annotation = policy.metadata.annotations.get(AUTOGEN_ANNOTATION);
                (
                    annotation
                        .filter(|it| !it.contains(kind))
                        .map(|it| format!("{AUTOGEN_ANNOTATION}: {it}")),
                    "no rule of the policy may name other kinds beside Pod, names, annotations or a selector, \
                     generate, or use patchesJson6902",
                )
            }
            Written::Cel(policy) => {
                let frame = &policy.frame;
                frame
                    .match_constraints
                    .resource_rules
                    .iter()
                    .flat_map(|it| &it.resources)
                    .find(|it| *it == "pods")?;
                let named = frame.autogen.pod_controllers.controllers.as_ref();
                let others =
                    named.filter(|all| all.iter().all(|it| it != self.seen.request.resource.resource));
                (
                    others.map(|all| format!("autogen.podControllers.controllers: [{}]", listed(all))),
                    "the policy must have one resource rule, for v1 pods alone, and no names, objectSelector \
                     or exclusions",
                )
            }
            _ => return None,
        };
        let detail = format!("the rule is about Pods, and autogen does not extend it to a {kind}");
        Some(match limit {
            Some(limit) => Link::Autogen.stops(detail, format!("add the controller to {limit}")),
            None => Link::Autogen.stops(detail, format!("for autogen, {obstacles}")),
        })
    }
}

//! `match` and `exclude`, as `matchConstraints` and the conditions that those cannot state.

use super::selectors::selector_json;
use serde_json::{Value as Json, json};

use super::{Operand, Translated, Translator, unsupported};
use crate::cli::convert::cel::Cel;
use crate::cli::convert::clues::example_of;
use crate::cli::convert::kinds::Kind;
use crate::policy::classic::{MatchResources, ResourceFilter};
use crate::policy::{KindSelector, LabelSelector};
use crate::text::wildcard::{self, has_wildcard};

/// The filters of `match` or `exclude`, with the controllers that autogen adds to Pods.
#[derive(Clone, PartialEq)]
pub struct Matched {
    pub filters: Vec<ResourceFilter>,
    pub needs_all: bool,
}

impl Matched {
    pub fn new(written: &MatchResources, controllers: &[KindSelector]) -> Self {
        let needs_all =
            written.any.is_empty() && !written.all.is_empty() && written.all.iter().all(|it| !it.is_empty());
        let mut filters = match needs_all {
            true => written.all.clone(),
            false if written.any.is_empty() => vec![written.inline_filter()],
            false => written.any.clone(),
        };
        filters.retain(|it| !it.is_empty());
        for kinds in filters.iter_mut().map(|it| &mut it.resources.kinds) {
            let pods = kinds.iter().position(|it| {
                it.kind == "Pod" && it.subresource.is_empty() && ["*", ""].contains(&&*it.group)
            });
            let Some(pods) = pods.and_then(|at| kinds.get_mut(at)) else { continue };
            (pods.group, pods.version) = (String::new(), "v1".into());
            // A classic rule on Pods also sees the containers that `kubectl debug` adds.
            let debugged = KindSelector { subresource: "ephemeralcontainers".into(), ..pods.clone() };
            kinds.extend(std::iter::once(debugged).chain(controllers.iter().cloned()));
        }
        Self { needs_all: needs_all && filters.len() > 1, filters }
    }

    /// The filters that `resourceRules` are made from.
    pub fn leading(&self) -> &[ResourceFilter] {
        let named = self.filters.iter().find(|it| !it.resources.kinds.is_empty()).filter(|_| self.needs_all);
        named.map_or(&self.filters, std::slice::from_ref)
    }

    /// What all filters ask besides kinds and operations, if they all ask the same.
    fn shared(&self) -> Option<ResourceFilter> {
        let mut rests = self.filters.iter().cloned().map(|mut it| {
            (it.resources.kinds, it.resources.operations) = Default::default();
            it
        });
        rests.next().filter(|first| !self.needs_all && rests.all(|it| it == *first))
    }
}

impl Translator<'_> {
    /// `matchConstraints`, and what else a request must meet to be matched.
    pub fn constraints(&mut self, matched: &Matched) -> Translated<(Json, Cel)> {
        let mut rules: Vec<Json> = Vec::new();
        for filter in matched.leading() {
            let wanted = &filter.resources.operations;
            let operations =
                self.setting.operations.iter().filter(|it| wanted.is_empty() || wanted.contains(it));
            let operations: Vec<_> = operations.map(|it| it.as_str()).collect();
            let all = [KindSelector::parse("*")];
            let kinds = if filter.resources.kinds.is_empty() { &all[..] } else { &filter.resources.kinds };
            for kind in kinds
                .iter()
                .filter(|_| !operations.is_empty())
                .map(|it| self.known.resolve(it))
                .collect::<Vec<_>>()
            {
                let (rule, resource) = self.resource_rule(&kind, &operations)?;
                let is_like = |it: &&mut Json| {
                    ["apiGroups", "apiVersions", "operations"].iter().all(|key| it[key] == rule[key])
                };
                match rules.iter_mut().find(is_like).and_then(|it| it["resources"].as_array_mut()) {
                    Some(resources) if resources.contains(&resource) => {}
                    Some(resources) => resources.push(resource),
                    None => rules.push(rule),
                }
            }
        }
        let mut constraints = json!({ "resourceRules": rules });
        let Some(mut rest) = matched.shared() else { return Ok((constraints, self.matches(matched)?)) };
        let is_plain = |it: &mut LabelSelector| {
            !it.match_labels.iter().any(|(key, value)| has_wildcard(key) || has_wildcard(value))
        };
        // Kubernetes' selector lets every cluster-wide object through, and Kyverno's does not.
        let are_namespaced = self.setting.kinds.iter().all(|it| it.namespaced == Some(true));
        if let Some(selector) = rest.resources.namespace_selector.take_if(|it| are_namespaced && is_plain(it))
        {
            let labels = self.namespace_labels();
            self.selects(&selector, &labels);
            constraints["namespaceSelector"] = selector_json(&selector);
        }
        Ok((constraints, self.filter(&rest)?))
    }

    fn resource_rule(&mut self, kind: &Kind, operations: &[&str]) -> Translated<(Json, Json)> {
        let KindSelector { text, group, version, kind: name, subresource } = &kind.selector;
        if [group, version, name, subresource].iter().any(|it| has_wildcard(it) && *it != "*") {
            return unsupported(format_args!(
                "`resourceRules` cannot state the wildcard in the kind `{text}`"
            ));
        }
        if kind.namespaced.is_none() && name != "*" {
            self.note(format_args!(
                "{name} is taken to be served as `{}`; give its CRD with --crd to be sure",
                kind.plural
            ));
        }
        let resource = if subresource.is_empty() {
            kind.plural.clone()
        } else {
            format!("{}/{subresource}", kind.plural)
        };
        Ok((
            json!({"apiGroups": [group], "apiVersions": [version], "operations": operations, "resources": [resource]}),
            resource.into(),
        ))
    }

    pub fn matches(&mut self, matched: &Matched) -> Translated {
        let each = matched.filters.iter().map(|it| self.filter(it)).collect::<Translated<Vec<_>>>()?;
        Ok(if matched.needs_all { Cel::all_of(each) } else { Cel::any_of(each) })
    }

    fn filter(&mut self, filter: &ResourceFilter) -> Translated {
        let resources = &filter.resources;
        let operations = self
            .setting
            .operations
            .iter()
            .filter(|it| resources.operations.is_empty() || resources.operations.contains(it));
        let operations: Vec<_> = operations.map(|it| it.as_str()).collect();
        let is_operation = if operations.len() == self.setting.operations.len() {
            true.into()
        } else {
            Cel::atom("request.operation").is_among(&operations)
        };
        let metadata = self.inlined(Self::current).member(&Operand::constant("metadata"));
        let field = |key: &str| metadata.member(&Operand::constant(key));
        let own_name = (!resources.name.is_empty()).then(|| resources.name.clone());
        let name = Operand::choice(
            &field("name").present.or(&field("name").is_required.into()),
            field("name").assumed(),
            field("generateName"),
        );
        let parts = [
            self.is_of_kinds(&resources.kinds),
            is_operation,
            self.in_namespaces(&resources.namespaces)?,
            self.is_named(&name, own_name.as_slice()),
            self.is_named(&name, &resources.names),
            self.has_all(&resources.annotations, &field("annotations")),
            resources.selector.as_ref().map_or(true.into(), |it| self.selects(it, &field("labels"))),
            resources.namespace_selector.as_ref().map_or(true.into(), |it| self.in_selected_namespace(it)),
            self.is_from(filter)?,
        ];
        Ok(Cel::all_of(parts))
    }

    pub fn is_of_kinds(&mut self, selectors: &[KindSelector]) -> Cel {
        let covers = |kind: &Kind, it: &KindSelector| {
            let own = &kind.selector;
            let group = if own.group == "*" && kind.namespaced.is_some() {
                kind.api_version.rsplit_once('/').map_or("", |it| it.0)
            } else {
                &own.group
            };
            let pairs = [
                (&it.group, group),
                (&it.version, &own.version),
                (&it.kind, &own.kind),
                (&it.subresource, &own.subresource),
            ];
            pairs.iter().all(|(pattern, text)| wildcard::matches(pattern, text))
        };
        let kinds = &self.setting.kinds;
        if selectors.is_empty() || kinds.iter().all(|kind| selectors.iter().any(|it| covers(kind, it))) {
            return true.into();
        }
        let has_subresources = |it: &Kind| !matches!(&*it.selector.subresource, "" | "ephemeralcontainers");
        let is_possible = |it: &&KindSelector| {
            kinds.iter().any(|kind| kind.name() == "*" || wildcard::matches(&it.kind, kind.name()))
        };
        let part = |field: &str| Cel::atom(format_args!("request.{field}"));
        let (mut plain, mut others) = (Vec::new(), Vec::new());
        for it in selectors.iter().filter(is_possible) {
            let mut namesakes = kinds.iter().filter(|kind| kind.name() == "*" || kind.name() == it.kind);
            if kinds.iter().any(has_subresources) {
                let resource = part("resource.resource").fits(&self.known.resolve(it).plural);
                others.push(resource.and(&part("?subResource.orValue('')").fits(&it.subresource)));
            } else if namesakes
                .all(|kind| covers(kind, &KindSelector { subresource: "*".into(), ..it.clone() }))
            {
                plain.extend((it.subresource.is_empty() && !plain.contains(&&it.kind)).then_some(&it.kind));
            } else if it.subresource.is_empty() {
                others.push(Cel::all_of(
                    [("kind.kind", &it.kind), ("kind.group", &it.group), ("kind.version", &it.version)]
                        .map(|it| part(it.0).fits(it.1)),
                ));
            }
        }
        let kind = if self.setting.phase == crate::engine::Phase::Delete {
            Cel::atom("object.kind")
        } else {
            part("kind.kind")
        };
        kind.fits_any(&plain).or(&Cel::any_of(others))
    }

    fn is_named(&mut self, name: &Operand, patterns: &[String]) -> Cel {
        self.clue(name, Vec::from_iter(patterns.iter().map(|it| example_of(it).into())));
        if patterns.is_empty() { true.into() } else { name.or(&Cel::string("")).fits_any(patterns) }
    }

    /// A Namespace counts as being in itself.
    pub fn in_namespaces(&mut self, patterns: &[String]) -> Translated {
        let metadata = self.inlined(Self::current).member(&Operand::constant("metadata"));
        let [name, own] = ["name", "namespace"].map(|key| metadata.member(&Operand::constant(key)));
        let is_namespace = self.is_of_kinds(&[KindSelector::parse("Namespace")]);
        // A deleting policy sees no request.
        let namespace = if self.setting.phase == crate::engine::Phase::Delete {
            own
        } else {
            self.request_field("namespace")?
        };
        Ok(Cel::choose(&is_namespace, &self.is_named(&name, patterns), &self.is_named(&namespace, patterns)))
    }
}

//! `match` and `exclude`, as `matchConstraints` and the conditions that those cannot state.

use serde_json::{Value as Json, json};

use super::{Operand, Translated, Translator, unsupported};
use crate::cli::convert::cel::Cel;
use crate::cli::convert::clues::{Place, Root, example_of};
use crate::cli::convert::kinds::Kind;
use crate::cli::convert::shape::Shape;
use crate::policy::classic::{MatchResources, ResourceFilter};
use crate::policy::{KindSelector, LabelOperator, LabelSelector, StringMap};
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

    fn namespace_labels(&mut self) -> Operand {
        self.namespace_object().member(&Operand::constant("metadata")).member(&Operand::constant("labels"))
    }

    pub fn in_selected_namespace(&mut self, selector: &LabelSelector) -> Cel {
        let labels = self.namespace_labels();
        let (within, outside) =
            (self.selects(selector, &labels), self.selects(selector, &Operand::constant(json!({}))));
        let is_namespaced = match self.setting.kinds.iter().all(|it| it.namespaced == Some(true)) {
            true => true.into(),
            false => Cel::atom("request.?namespace.orValue('')").compare("!=", &Cel::string("")),
        };
        self.is_of_kinds(&[KindSelector::parse("Namespace")]).not().and(&Cel::choose(
            &is_namespaced,
            &within,
            &outside,
        ))
    }

    fn has_all(&mut self, wanted: &StringMap, tags: &Operand) -> Cel {
        let has = |(key, value): (&String, &String)| {
            let tag = tags.member(&Operand::constant(example_of(key)));
            self.clue(&tag, [example_of(value).into()]);
            if !has_wildcard(key) {
                let is_there = if wildcard::matches(value, "") { tag.present.clone() } else { true.into() };
                return is_there.and(&tag.or(&Cel::string("")).fits(value));
            }
            self.scoped(|this| {
                let keys = this.keys(tags);
                keys.any(&keys.item.cel.fits(key).and(&tags.cel.index(&keys.item.cel).fits(value)))
            })
        };
        if tags.as_constant().is_some() {
            wanted.is_empty().into()
        } else {
            Cel::all_of(wanted.iter().map(has))
        }
    }

    pub(super) fn selects(&mut self, selector: &LabelSelector, labels: &Operand) -> Cel {
        let mut all = self.has_all(&selector.match_labels, labels);
        for requirement in &selector.match_expressions {
            let label = if labels.as_constant().is_some() {
                Operand::null()
            } else {
                labels.member(&Operand::constant(&*requirement.key))
            };
            self.clue(&label, Vec::from_iter(requirement.values.iter().map(|it| Json::from(it.as_str()))));
            let is_listed = label.present.and(&label.cel.is_among(&requirement.values));
            all = all.and(&match requirement.operator {
                LabelOperator::In => is_listed,
                LabelOperator::NotIn => is_listed.not(),
                LabelOperator::Exists => label.present,
                LabelOperator::DoesNotExist => label.present.not(),
            });
        }
        all
    }

    fn is_from(&mut self, filter: &ResourceFilter) -> Translated {
        if !filter.has_user_info() || self.setting.is_prior {
            return Ok((!filter.has_user_info()).into());
        }
        let (user, groups) = (
            Cel::atom("request.userInfo.?username.orValue('')"),
            Cel::atom("request.userInfo.?groups.orValue([])"),
        );
        let (mut users, mut named_groups) = (Vec::new(), Vec::new());
        for subject in &filter.subjects {
            match subject.kind.as_str() {
                "User" => users.push(subject.name.clone()),
                "Group" => named_groups.push(subject.name.clone()),
                _ => users.push(format!("system:serviceaccount:{}:{}", subject.namespace, subject.name)),
            }
        }
        self.clues.add(&Place::of(Root::User, &["username"]), users.iter().map(|it| example_of(it).into()));
        self.clues
            .add(&Place::of(Root::User, &["groups"]), named_groups.iter().map(|it| example_of(it).into()));
        let is_subject =
            user.fits_any(&users).or(&groups.exists("group", &Cel::atom("group").fits_any(&named_groups)));
        if !filter.roles.is_empty() {
            return unsupported("`roles` in `match` or `exclude` is not translated");
        }
        let holds_role = if filter.cluster_roles.is_empty() {
            true.into()
        } else {
            self.holds_cluster_role(&filter.cluster_roles, &user, &groups)?
        };
        Ok(Cel::from(filter.subjects.is_empty()).or(&is_subject).and(&holds_role))
    }

    /// CEL is not told the user's roles, so it reads the bindings.
    fn holds_cluster_role(&mut self, roles: &[String], user: &Cel, groups: &Cel) -> Translated {
        self.note("`clusterRoles` are found by listing RoleBindings and ClusterRoleBindings; a `subjects` group would be cheaper");
        self.clues.roles.extend(roles.iter().cloned());
        let namespace = self.request_field("namespace")?.or(&Cel::string(""));
        let list = |resource, namespace: &Cel| {
            Cel::call(
                "resource.List",
                &[Cel::string("rbac.authorization.k8s.io/v1"), Cel::string(resource), namespace.clone()],
            )
            .wrapped("dyn")
            .then(".items")
        };
        let local = Cel::choose(
            &namespace.equals(&Cel::string("")),
            &Cel::atom("dyn([])"),
            &list("rolebindings", &namespace),
        );
        let bindings = self.define("bindings", list("clusterrolebindings", &Cel::string("")).plus(&local));
        let is_user = Cel::written(&format!(
            "subject.kind == 'User' ? subject.name == {user} : subject.kind == 'Group' ? subject.name in {groups} : \
            {user} == 'system:serviceaccount:' + subject.?namespace.orValue(binding.metadata.?namespace.orValue('')) + ':' + subject.name"
        ));
        let grants = Cel::atom("binding.roleRef.kind")
            .is_among(&["ClusterRole"])
            .and(&Cel::atom("binding.roleRef.name").is_among(roles));
        let holds = bindings.exists(
            "binding",
            &grants.and(&Cel::atom("binding.?subjects.orValue([])").exists("subject", &is_user)),
        );
        Ok(Operand::new(self.define("holdsRole", holds), Shape::Bool).cel)
    }
}

pub(super) fn selector_json(selector: &LabelSelector) -> Json {
    let requirement = |it: &crate::policy::LabelRequirement| json!({"key": it.key, "operator": format!("{:?}", it.operator), "values": it.values});
    let mut json = json!({"matchLabels": selector.match_labels, "matchExpressions": Vec::from_iter(selector.match_expressions.iter().map(requirement))});
    json.as_object_mut()
        .into_iter()
        .for_each(|it| it.retain(|_, part| *part != json!({}) && *part != json!([])));
    json
}

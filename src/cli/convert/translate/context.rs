//! `context` entries, and the loops that have some of their own.

use super::template::MARK;
use super::{Elements, Form, Operand, Translated, Translator, unsupported};
use crate::cli::convert::cel::Cel;
use crate::cli::convert::clues::{Place, Root, Step};
use crate::cli::convert::shape::{Presence, Shape};
use crate::engine::conditions::Purpose;
use crate::policy::classic::{ApiCall, Conditions, ContextEntry, Method};

/// Marks the entries that look something up, among the bindings.
const LOOKED_UP: &str = "looked up ";

impl Translator<'_> {
    /// An entry that cannot be translated is in the way only of what reads it.
    pub fn context(&mut self, entries: &[ContextEntry]) {
        for entry in entries {
            let (value, demands) = self.demanding(|this| {
                let value = this.scoped(|it| it.entry(entry)).map(|value| this.named(&entry.name, value));
                value.inspect(|it| this.demand(it))
            });
            let value = value.map(|it| Operand { demands, ..it });
            if entry.variable.is_none() {
                self.bindings.push((format!("{LOOKED_UP}{}", entry.name), Ok(Operand::null())));
            }
            self.bindings.push((entry.name.clone(), value));
        }
    }

    /// Whether `text` reads an entry that looks something up.
    pub(super) fn reads_lookup(&self, reads: &crate::expr::Reads) -> bool {
        reads.roots().any(|root| self.bindings.iter().any(|it| it.0.strip_prefix(LOOKED_UP) == Some(root)))
    }

    fn named(&mut self, name: &str, value: Operand) -> Operand {
        let is_name = value.cel.text().chars().all(|it| it.is_alphanumeric() || it == '.')
            && value.cel.text().starts_with("variables");
        match value.form {
            Form::Plain | Form::Elements(_) | Form::Measure if !is_name => {
                let strict =
                    if value.present.is(true) { value.cel.clone() } else { value.required().cel.guarded() };
                let form = if let Form::Measure = value.form { Form::Measure } else { Form::Plain };
                value.spelt(self.define(name, strict)).with_form(form)
            }
            _ => value,
        }
    }

    fn entry(&mut self, entry: &ContextEntry) -> Translated<Operand> {
        if let Some(variable) = &entry.variable {
            let given = variable.value.as_ref().map_or(Ok(Self::scope()), |it| self.template(it))?;
            let value = self.picked(&variable.jmes_path, given)?;
            return match &variable.default {
                None => Ok(value.required()),
                Some(_) if value.cel.raises => unsupported(format_args!(
                    "`{}` has a default for errors, which CEL cannot catch",
                    entry.name
                )),
                Some(default) => {
                    Ok(Operand::choice(&value.present, value.assumed(), self.template(default)?))
                }
            };
        }
        let (found, path) = if let Some(map) = &entry.config_map {
            let own = if self.setting.namespace.is_empty() { "default" } else { &self.setting.namespace }
                .to_owned();
            let namespace = self.text(if map.namespace.is_empty() { &own } else { &map.namespace })?;
            let name = self.text(&map.name)?;

            (self.get(&entry.name, ["v1", "configmaps"], &namespace, &name), "")
        } else if let Some(call) = &entry.api_call {
            (self.api_call(&entry.name, call)?, call.jmes_path.as_str())
        } else if let Some(global) = &entry.global_reference {
            let found =
                existing(&Cel::call("globalContext.Get", &[self.text(&global.name)?.cel, Cel::string("")]));
            let found = self.define(&format!("{}-entry", entry.name), found);
            (
                Operand {
                    is_authored: true,
                    ..Operand::new(found, Shape::Unknown).at(Place::of(Root::Answer, &[]))
                },
                global.jmes_path.as_str(),
            )
        } else if let Some(image) =
            entry.image_registry.as_ref().filter(|it| it.image_registry_credentials.is_none())
        {
            (self.image_data(&image.reference)?, image.jmes_path.as_str())
        } else {
            return unsupported("`imageRegistryCredentials` has no counterpart in CEL");
        };
        self.demand(&found);
        self.picked(path, found)
    }

    fn picked(&mut self, path: &str, from: Operand) -> Translated<Operand> {
        if path.is_empty() { Ok(from) } else { self.expression(path, &from) }
    }

    fn image_data(&mut self, reference: &str) -> Translated<Operand> {
        self.note("`image.GetMetadata` does not use the pull Secrets of the Pod");
        let reference = self.text(reference)?;
        let shape = serde_json::json!({"required": ["manifest", "config", "resolvedImage", "image", "registry", "repository"], "properties": {
            "image": "enum", "resolvedImage": "enum", "registry": "enum", "repository": "enum", "config": {"properties": {}},
            "manifest": {"properties": {"layers": {"items": {"properties": {"size": "integer"}}}}},
        }});
        let cel = reference.cel.wrapped("image.GetMetadata").wrapped("dyn");
        self.clues.answer = Shape::read(&shape, &|_| Shape::Unknown);
        let data = Operand { is_authored: true, ..Operand::new(cel, self.clues.answer.clone()) }
            .at(Place::of(Root::Answer, &[]));
        let names = [("configData", "config"), ("manifest", "manifest"), ("resolvedImage", "resolvedImage")];
        let names = names.into_iter().chain(["image", "registry", "repository"].map(|it| (it, it)));
        let members =
            names.map(|(classic, own)| (classic.into(), data.member(&Operand::constant(own)).assumed()));
        Ok(data.clone().with_form(Form::Record(members.collect())))
    }

    fn api_call(&mut self, entry: &str, call: &ApiCall) -> Translated<Operand> {
        if call.service.is_some() || call.method == Some(Method::Post) || call.default.is_some() {
            return unsupported(
                "of `apiCall`, only a GET of Kubernetes objects without a `default` is translated",
            );
        }
        let marked = self.marked(&call.url_path)?;
        let (path, query) = marked.split_once('?').unwrap_or((&marked, ""));
        let segments: Vec<_> = path.trim_matches('/').split('/').collect();
        let (api_version, rest) = match &segments[..] {
            ["api", version, rest @ ..] => ((*version).to_owned(), rest),
            ["apis", group, version, rest @ ..] => (format!("{group}/{version}"), rest),
            _ => (String::new(), &[][..]),
        };
        let (namespace, rest) = match rest {
            ["namespaces", namespace, rest @ ..] if !rest.is_empty() => (self.filled_text(namespace)?, rest),
            _ => (Operand::constant(""), rest),
        };
        match rest {
            _ if api_version.contains(MARK) => unsupported("the API version of an `apiCall` is computed"),
            [resource] => self.list([&api_version, resource], &namespace, query),
            [resource, name] if query.is_empty() && !resource.contains(MARK) => {
                let name = self.filled_text(name)?;
                Ok(self.get(&format!("{entry}-source"), [&api_version, resource], &namespace, &name))
            }
            _ => unsupported(format_args!("CEL's `resource` cannot read `{}`", call.url_path)),
        }
    }

    /// The objects that a lookup may find, as a list.
    fn stored(&mut self, [api_version, resource]: [&str; 2], namespace: &Operand) -> Operand {
        let kind = self.known.of_resource(api_version, resource);
        let shape = kind.shape.with_presence(&["metadata", "name"], Presence::Required);
        let known = self
            .clues
            .lookups
            .iter()
            .position(|it| (&it.api_version, &it.plural) == (&kind.api_version, &kind.plural));
        let number = known.unwrap_or(self.clues.lookups.len());
        self.clues.lookups.extend(known.is_none().then_some(kind));
        let place = Place::of(Root::Lookup(number), &[]);
        let within =
            place.then(Step::Item).then(Step::Key("metadata".into())).then(Step::Key("namespace".into()));
        self.clues.add(&within, namespace.as_constant().cloned());
        Operand { is_authored: true, ..Operand::new(Cel::atom("[]"), Shape::list(shape)).at(place) }
    }

    /// One object, or null.
    pub(super) fn get_or_null(
        &mut self,
        resource: [&str; 2],
        namespace: &Operand,
        name: &Operand,
    ) -> Operand {
        let arguments =
            [Cel::string(resource[0]), Cel::string(resource[1]), namespace.cel.clone(), name.cel.clone()];
        let object =
            self.stored(resource, namespace).element(Cel::call("resource.Get", &arguments).wrapped("dyn"));
        self.clue(
            &object.member(&Operand::constant("metadata")).member(&Operand::constant("name")),
            name.as_constant().cloned(),
        );
        object
    }

    /// One object. It is an error if there is none.
    pub(super) fn get(
        &mut self,
        variable: &str,
        resource: [&str; 2],
        namespace: &Operand,
        name: &Operand,
    ) -> Operand {
        let is_own = name.cel.text() == "request.namespace"
            && self.setting.kinds.iter().all(|it| it.namespaced == Some(true));
        if resource == ["v1", "namespaces"] && is_own {
            return Operand { is_authored: true, ..self.namespace_object() };
        }
        let object = self.get_or_null(resource, namespace, name);
        object.spelt(self.define(variable, existing(&object.cel)))
    }

    pub(super) fn list(
        &mut self,
        resource: [&str; 2],
        namespace: &Operand,
        query: &str,
    ) -> Translated<Operand> {
        let mut arguments =
            vec![Cel::string(resource[0]), self.filled_text(resource[1])?.cel, namespace.cel.clone()];
        let items = self.stored(resource, namespace);
        self.clues.listed.insert(resource.map(String::from));
        for (parameter, selector) in url::form_urlencoded::parse(query.as_bytes()) {
            let mut labels = Vec::new();
            for term in selector.split(',') {
                let pair = term
                    .split_once('=')
                    .filter(|(key, value)| !key.contains(['!', MARK]) && !value.contains('='));
                let Some((key, value)) =
                    pair.filter(|_| parameter == "labelSelector" && arguments.len() == 3)
                else {
                    return unsupported("CEL's `resource.List` selects only by `labelSelector=key=value`");
                };
                let (key, value) = (Operand::constant(key), self.filled_text(value)?);
                let own = ["metadata", "labels"]
                    .iter()
                    .fold(items.element(items.cel.clone()), |it, key| it.member(&Operand::constant(*key)));
                self.clue(&own.member(&key), value.as_constant().cloned());
                labels.push((key.cel, value.cel));
            }
            arguments.push(Cel::map(labels));
        }
        let name = if resource[1].contains(MARK) { "objects" } else { resource[1] };
        let items = items.spelt(self.define(
            &format!("all-{name}"),
            Cel::call("resource.List", &arguments).wrapped("dyn").then(".items"),
        ));
        Ok(Operand::record(vec![("items".into(), items)]))
    }

    /// The elements of a `foreach`. A value that is no list is its own one element.
    pub(super) fn foreach_elements(&mut self, list: &str) -> Translated<Elements> {
        let list = self.forgiving(true, |it| it.expression(list, &Self::scope()))?;
        if matches!(list.form, Form::Choice(_) | Form::Tuple(_)) {
            return unsupported("the `list` of a `foreach` is of no one type");
        }
        let listed = super::projection::listed(&list);
        Ok(self.elements(&if list.shape.is_list() {
            list
        } else {
            Operand { present: list.present, ..listed }
        }))
    }

    /// Binds `element` and a loop's own context, and gives its preconditions. Call it within [`Self::scoped`].
    pub(super) fn enter(
        &mut self,
        element: &Operand,
        index: Option<&str>,
        context: &[ContextEntry],
        preconditions: Option<&Conditions>,
    ) -> Translated {
        let index = index.map(|it| Operand::new(Cel::atom(it), Shape::Int));
        let index = index.map_or_else(
            || unsupported("`elementIndex` is translated only in a patch over a plain list"),
            Ok,
        );
        for suffix in [String::new(), self.depth.to_string()] {
            self.bindings.push((format!("element{suffix}"), Ok(element.clone())));
            self.bindings.push((format!("elementIndex{suffix}"), index.clone()));
        }
        self.depth += 1;
        self.context(context);
        self.conditions(preconditions, Purpose::Precondition)
    }
}

/// CEL's lookups give null for what does not exist, where a classic rule fails.
fn existing(lookup: &Cel) -> Cel {
    Cel::list(std::slice::from_ref(lookup)).then(".filter(found, found != null)[0]").raising(true)
}

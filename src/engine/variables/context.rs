//! `context` entries: variables that a rule defines or looks up.

use std::fmt::Write;

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use serde_json::Value as Json;

use super::{Scope, compile_expression, compile_template, compile_text};
use crate::engine::image_terms::Terms;
use crate::expr::template::{Ingredient, Template, Text};
use crate::expr::{Context as _, Eval, Fault, Query, Question};
use crate::policy::classic::{ApiCall, ContextEntry, Method};
use crate::policy::{Invalid, Locate};
use crate::value::{ArenaString, Value};

#[derive(Default)]
pub struct Context {
    pub(super) entries: Box<[Entry]>,
}

pub(super) struct Entry {
    pub name: Box<str>,
    source: Source,
    /// Picks from what the source gives.
    jmes_path: Option<Text>,
    default: Option<Template>,
}

enum Source {
    /// `jmesPath` reads the other variables.
    Variables,
    Value(Template),
    ConfigMap {
        namespace: Text,
        name: Text,
    },
    Api {
        method: &'static str,
        path: Text,
        body: Template,
    },
    Service {
        method: &'static str,
        url: Text,
        headers: Template,
        body: Template,
        ca_bundle: Text,
    },
    Global {
        name: Text,
    },
    Image {
        reference: Text,
        terms: Box<str>,
    },
}

impl Context {
    pub fn compile(entries: &[ContextEntry]) -> Result<Self, Invalid> {
        let entries = entries.iter().enumerate().map(|(index, entry)| Entry::compile(entry).at_index(index));
        Ok(Self { entries: entries.collect::<Result<_, _>>()? })
    }
}

impl Entry {
    fn compile(entry: &ContextEntry) -> Result<Self, Invalid> {
        let (field, source, jmes_path, default) = if let Some(variable) = &entry.variable {
            let value = variable.value.as_ref().map(compile_template).transpose().within("value");
            let source = value.map(|value| value.map_or(Source::Variables, Source::Value));
            ("variable", source, variable.jmes_path.as_str(), variable.default.as_ref())
        } else if let Some(config_map) = &entry.config_map {
            let namespace = compile_text(&config_map.namespace).within("namespace");
            let name = compile_text(&config_map.name).within("name");
            (
                "configMap",
                namespace.and_then(|namespace| Ok(Source::ConfigMap { namespace, name: name? })),
                "",
                None,
            )
        } else if let Some(call) = &entry.api_call {
            ("apiCall", Source::call(call), call.jmes_path.as_str(), call.default.as_ref())
        } else if let Some(global) = &entry.global_reference {
            let source = compile_text(&global.name).within("name").map(|name| Source::Global { name });
            ("globalReference", source, global.jmes_path.as_str(), None)
        } else if let Some(image) = &entry.image_registry {
            let terms = Terms::reaching(image.image_registry_credentials.as_ref()).text();
            let reference = compile_text(&image.reference).within("reference");
            let source = reference.map(|reference| Source::Image { reference, terms });
            ("imageRegistry", source, image.jmes_path.as_str(), None)
        } else {
            return Err(Invalid::new("a context entry needs a source, such as `variable` or `configMap`"));
        };
        let jmes_path = (!jmes_path.is_empty()).then(|| compile_expression(jmes_path));
        Ok(Self {
            name: entry.name.as_str().into(),
            source: source.within(field)?,
            jmes_path: jmes_path.transpose().within("jmesPath").within(field)?,
            default: default.map(compile_template).transpose().within("default").within(field)?,
        })
    }

    pub fn looks_up(&self) -> bool {
        !matches!(self.source, Source::Variables | Source::Value(_))
    }

    /// Shows `visit` what an entry that looks nothing up is made from.
    pub fn visit(&self, visit: &mut dyn FnMut(Ingredient<'_>)) {
        match &self.source {
            Source::Value(template) => {
                template.visit(visit);
                // Here `jmesPath` reads the value and no variable, so it adds only its literals.
                let mut visit_literals = |ingredient: Ingredient<'_>| match ingredient {
                    Ingredient::Expression(it) if it.has_wildcard_literal => {
                        visit(Ingredient::Literal("*".into()))
                    }
                    Ingredient::Expression(_) => {}
                    other => visit(other),
                };
                self.jmes_path.iter().for_each(|expression| expression.visit(&mut visit_literals));
            }
            _ => self.jmes_path.iter().for_each(|expression| expression.visit(visit)),
        }
        self.default.iter().for_each(|default| default.visit(visit));
    }

    /// Whether the request has no say in the entry's text.
    pub fn is_authored(&self) -> bool {
        match &self.source {
            Source::ConfigMap { namespace, name } => namespace.as_literal().and(name.as_literal()).is_some(),
            Source::Value(Template::Constant(_)) => self.jmes_path.is_none(),
            Source::Value(Template::Text(text)) => text.as_literal().is_some() && self.jmes_path.is_none(),
            _ => false,
        }
    }

    /// [`Fault::NotFound`] means that there is no cluster to ask, which leaves the name undefined.
    pub fn load<'a>(&'a self, scope: &Scope<'a>) -> Eval<'a> {
        let loaded = if self.looks_up() {
            match self.source.get(scope) {
                Ok(data) => self.pick(data, scope),
                Err(Fault::Offline(_)) => return Err(Fault::NotFound(&self.name)),
                // The default stands for the entry's value, so `jmesPath` is not applied to it.
                failed => self.or_default(failed, scope),
            }
        } else {
            self.variable(scope)
        };
        let loaded = loaded.and_then(|value| self.within_limits(value, scope));
        loaded.context(scope.rt, format_args!("failed to load context entry {}", self.name))
    }

    fn within_limits<'a>(&self, value: Value<'a>, scope: &Scope<'a>) -> Eval<'a> {
        // Each entry could double the one before it.
        if self.default.is_some() || !(self.looks_up() || self.is_authored()) {
            scope.rt.afford(value)?;
        }
        let Some(limit) = scope.rt.context_limit() else { return Ok(value) };
        let size =
            scope.rt.kept(value, ("JSON size", ""), &|| Ok(Value::Int(value.to_string().len() as i64)))?;
        if size.and_then(Value::as_i64).map_or_else(|| value.fits_in(limit), |size| size as usize <= limit) {
            return Ok(value);
        }
        Err(scope.rt.error(format_args!("it exceeds maxContextSize, {limit} bytes")))
    }

    /// Whether it is a `variable` that fails to load only because what it reads is not there.
    pub fn is_absent<'a>(&'a self, scope: &Scope<'a>) -> Eval<'a, bool> {
        if self.looks_up() {
            return Ok(false);
        }
        match self.compute(scope) {
            Ok(value) => Ok(value.is_null()),
            Err(fault) => Ok(matches!(fault.recoverable()?, Fault::NotFound(_))),
        }
    }

    fn compute<'a>(&'a self, scope: &Scope<'a>) -> Eval<'a> {
        match (&self.source, &self.jmes_path) {
            (Source::Variables, Some(expression)) => scope.search(expression),
            _ => self.source.get(scope).and_then(|data| self.pick(data, scope)),
        }
    }

    fn variable<'a>(&'a self, scope: &Scope<'a>) -> Eval<'a> {
        let found = self.compute(scope).and_then(|value| match value {
            Value::Null => Err(Fault::Error("its value is null and it has no default")),
            value => Ok(value),
        });
        self.or_default(found, scope)
    }

    fn pick<'a>(&'a self, data: Value<'a>, scope: &Scope<'a>) -> Eval<'a> {
        self.jmes_path.as_ref().map_or(Ok(data), |expression| scope.search_within(expression, data))
    }

    fn or_default<'a>(&'a self, found: Eval<'a>, scope: &Scope<'a>) -> Eval<'a> {
        match (found, &self.default) {
            (Err(Fault::NotFound(_) | Fault::Error(_)), Some(default)) => scope.render(default),
            (Err(Fault::Lookup(_)), Some(default)) if self.looks_up() => scope.render(default),
            _ => found,
        }
    }
}

impl Source {
    fn call(call: &ApiCall) -> Result<Self, Invalid> {
        let method = if call.method == Some(Method::Post) { "POST" } else { "GET" };
        let data = call.data.iter().map(|member| (member.key.clone(), member.value.clone()));
        let body =
            compile_template(&if method == "POST" { data.collect() } else { Json::Null }).within("data")?;
        let Some(service) = &call.service else {
            return Ok(Self::Api { method, path: compile_text(&call.url_path).within("urlPath")?, body });
        };
        let headers =
            service.headers.iter().map(|header| (header.key.clone(), header.value.clone())).collect();
        Ok(Self::Service {
            method,
            url: compile_text(&service.url).within("url").within("service")?,
            headers: compile_template(&headers).within("headers").within("service")?,
            body,
            ca_bundle: compile_text(&service.ca_bundle).within("caBundle").within("service")?,
        })
    }

    fn get<'a>(&'a self, scope: &Scope<'a>) -> Eval<'a> {
        let rt = scope.rt;
        let address = |text: &'a Text| text.escaped(within_url, &scope.braces(), rt);
        rt.fetch(&match self {
            Self::Variables => return Ok(Value::Null),
            Self::Value(template) => return scope.render(template),
            Self::ConfigMap { namespace, name } => {
                let namespace = Some(scope.text(namespace)?).filter(|namespace| !namespace.is_empty());
                Query::ConfigMap {
                    namespace: namespace.or(rt.policy_namespace()).unwrap_or("default"),
                    name: scope.text(name)?,
                }
            }
            Self::Api { method, path, body } => {
                Query::Api { method, path: address(path)?, body: scope.render(body)? }
            }
            Self::Service { method, url, headers, body, ca_bundle } => Query::Http {
                method,
                url: address(url)?,
                with_status: false,
                headers: scope.render(headers)?,
                body: scope.render(body)?,
                ca_bundle: scope.text(ca_bundle)?,
            },
            Self::Global { name } => Query::Global { name: scope.text(name)?, projection: "" },
            Self::Image { reference, terms } => {
                scope.image_query(Question::Data, scope.text(reference)?, "", terms)
            }
        })
    }
}

const ENDS_QUERY_VALUE: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'#').add(b'%').add(b'&').add(b'+');
const ENDS_SEGMENT: &AsciiSet =
    &CONTROLS.add(b' ').add(b'"').add(b'#').add(b'%').add(b'?').add(b'/').add(b'\\');

/// A variable fills its own segment or parameter and cannot leave it.
fn within_url(out: &mut ArenaString<'_>, text: &str) -> Result<(), &'static str> {
    let is_whole_address = out.is_empty();
    // An `apiVersion` such as `apps/v1` is two segments by nature.
    let is_api_version = out.trim_start_matches('/') == "apis/" && text.matches('/').count() == 1;
    let written = if out.contains('?') {
        write!(out, "{}", utf8_percent_encode(text, ENDS_QUERY_VALUE))
    } else if text.split('/').any(|segment| matches!(segment, "." | "..")) {
        return Err("would lead out of its part of the path");
    } else if is_whole_address {
        out.write_str(text)
    } else if let Some((group, version)) = text.split_once('/').filter(|_| is_api_version) {
        write!(
            out,
            "{}/{}",
            utf8_percent_encode(group, ENDS_SEGMENT),
            utf8_percent_encode(version, ENDS_SEGMENT)
        )
    } else {
        write!(out, "{}", utf8_percent_encode(text, ENDS_SEGMENT))
    };
    written.map_err(|_| "cannot be written")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variable_cannot_leave_its_part_of_a_url() {
        let arena = bumpalo::Bump::new();
        let join = |start, text| {
            let mut url = ArenaString::from_str_in(start, &arena);
            within_url(&mut url, text).map(|()| url.to_string())
        };
        assert_eq!(
            join("/api/v1/namespaces/", "a/secrets?x#").unwrap(),
            "/api/v1/namespaces/a%2Fsecrets%3Fx%23"
        );
        assert_eq!(
            join("/api/v1/pods?labelSelector=", "a/b=c&watch=1").unwrap(),
            "/api/v1/pods?labelSelector=a/b=c%26watch=1"
        );
        assert_eq!(join("/apis/", "apps/v1").unwrap(), "/apis/apps/v1");
        assert!(join("/api/v1/namespaces/", "..").is_err());
    }
}

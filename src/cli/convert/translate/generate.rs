//! `generate`, as calls of `generator.Apply`.

use serde_json::{Value as Json, json};

use super::{Operand, Translated, Translator, unsupported};
use crate::cli::convert::cel::Cel;
use crate::policy::classic::{Blueprint, Generation};
use crate::text::wildcard::has_wildcard;

impl Translator<'_> {
    pub fn generate(&mut self, written: &Generation) -> Translated<Vec<Cel>> {
        if written.foreach.is_empty() {
            return Ok(vec![self.blueprint(written.blueprint())?]);
        }
        let each = written.foreach.iter().map(|block| {
            self.scoped(|this| {
                let elements = this.foreach_elements(&block.list)?;
                let applies =
                    this.enter(&elements.item, None, &block.context, block.preconditions.as_ref())?;
                Ok(elements.all(&Cel::choose(
                    &applies.raising(true),
                    &this.blueprint(block.blueprint())?,
                    &true.into(),
                )))
            })
        });
        each.collect()
    }

    fn blueprint(&mut self, written: Blueprint<'_>) -> Translated {
        let namespace = self.text(written.namespace)?;
        let objects = if let Some(source) = written.clone {
            if source.name != written.name
                || written.kind.contains("{{")
                || written.api_version.contains("{{")
            {
                return unsupported("a clone under another name, or of a computed kind, is not translated");
            }
            let kind =
                self.known.of_object(&json!({"apiVersion": written.api_version, "kind": written.kind}));
            let (from, name) = (self.text(&source.namespace)?, self.text(&source.name)?);
            Cel::list(&[self.get_or_null([&kind.api_version, &kind.plural], &from, &name).cel])
        } else if let Some(list) = written.clone_list {
            let selector = list.selector.clone().unwrap_or_default();
            let query =
                Vec::from_iter(selector.match_labels.iter().map(|(key, value)| format!("{key}={value}")))
                    .join(",");
            if !selector.match_expressions.is_empty()
                || has_wildcard(&query)
                || list.kinds.iter().any(|it| it.kind.contains(['*', '{']))
            {
                return unsupported(
                    "of `cloneList`, only named kinds and plain `matchLabels` are translated",
                );
            }
            let query =
                if query.is_empty() { query } else { self.marked(&format!("labelSelector={query}"))? };
            let (from, mut all) = (self.text(&list.namespace)?, Vec::new());
            for kind in list.kinds.iter().map(|it| self.known.resolve(it)).collect::<Vec<_>>() {
                let found = self.list([&kind.api_version, &kind.plural], &from, &query)?;
                all.push(self.field(&found, &Operand::constant("items"))?.cel);
            }
            all.into_iter().reduce(|all, it| all.plus(&it)).unwrap_or(Cel::atom("[]"))
        } else {
            let object = self.template(&with_header(written)?)?;
            Cel::list(&[self.define(&written.kind.to_lowercase(), object.cel)])
        };
        Ok(Cel::call("generator.Apply", &[namespace.cel, objects]))
    }
}

/// `data` as a whole object.
fn with_header(written: Blueprint<'_>) -> Translated<Json> {
    let data = written.data.unwrap_or(&Json::Null);
    if !(data.is_object() || data.is_null()) || !(data["metadata"].is_object() || data["metadata"].is_null())
    {
        return unsupported("the whole of `data` or of its `metadata` is a variable");
    }
    let mut object = json!({"apiVersion": null, "kind": null, "metadata": {"name": null}});
    for (key, value) in data.as_object().into_iter().flatten().filter(|it| !it.1.is_null()) {
        object[key] = value.clone();
    }
    for (key, text) in [("apiVersion", written.api_version), ("kind", written.kind)]
        .into_iter()
        .filter(|it| !it.1.is_empty())
    {
        object[key] = text.into();
    }
    for (key, text) in
        [("name", written.name), ("namespace", written.namespace)].into_iter().filter(|it| !it.1.is_empty())
    {
        object["metadata"][key] = text.into();
    }
    Ok(object)
}

//! `patchesJson6902`. Kyverno's `add` creates parents and its `remove` passes over what is absent, and CEL's do not.

use bumpalo::Bump;
use serde_json::Value as Json;

use super::patch::{Patch, Site};
use super::template::MARK;
use super::{Operand, Translated, Translator, unsupported};
use crate::cli::convert::cel::{Cel, mentions};
use crate::cli::convert::shape::Shape;
use crate::value::pointer::unescape;
use crate::value::yaml;

impl Translator<'_> {
    pub(super) fn json_patch(&mut self, written: &str, root: &Site) -> Translated<Patch> {
        let marked = self.marked(written)?;
        let Ok(Json::Array(operations)) = yaml::parse_one(&marked) else {
            return unsupported("the operations of a JSON Patch are computed");
        };
        let unquoted = yaml::plain_scalars(&marked);
        let (mut patch, mut created, mut changed) = (Patch::default(), Vec::new(), Vec::<&str>::new());
        for operation in &operations {
            let (name, path) = (
                operation["op"].as_str().unwrap_or_default(),
                operation["path"].as_str().unwrap_or_default(),
            );
            let Some(segments) = path.strip_prefix('/').map(|it| Vec::from_iter(it.split('/'))) else {
                return unsupported("the path of a JSON Patch does not start with `/`");
            };
            // Conditions see the object as it was, so none may depend on what an earlier operation has written.
            let is_within =
                |outer: &str, inner: &str| inner.strip_prefix(outer).is_some_and(|it| it.starts_with('/'));
            let whole = changed.iter().find(|it| is_within(it, path)).copied();
            if name == "remove" && (whole.is_some() || changed.contains(&path)) {
                return unsupported("a JSON Patch removes what it has written or moved");
            }
            let mut site = root.clone();
            for (depth, segment) in segments.iter().enumerate() {
                let is_index = self.is_index(segment)?;
                let so_far = format!("/{}", segments.get(..depth).unwrap_or_default().join("/"));
                let is_written = changed.iter().any(|it| *it == so_far || is_within(it, &so_far));
                let is_element = site.pointer.last().is_some_and(|it| it.shape == Shape::Int);
                if name == "add" && !is_written && !created.contains(&so_far) {
                    let empty = if is_index { "[]" } else { "{}" };
                    let is_first =
                        site.pointer.last().and_then(Operand::as_constant).is_some_and(|it| *it == 0);
                    let is_visited = self.visited.iter().any(|it| mentions(&it.0, site.value.cel.text()));
                    if (!is_element || is_first) && !is_visited {
                        patch.add(self.parent(&site, empty)?);
                    }
                    created.push(so_far);
                }
                site = self.follow(&site, segment, is_index)?;
            }
            changed.push(path);
            patch.add(match name {
                "remove" => self.operation(name, &site, None)?.when(&site.value.present),
                "add" | "replace" => {
                    let value = self.filled_value(&operation["value"], &unquoted)?;
                    self.operation(name, &site, Some(&value))?
                }
                _ => return unsupported(format_args!("the JSON Patch operation `{name}` is not translated")),
            });
        }
        Ok(patch)
    }

    fn is_index(&mut self, segment: &str) -> Translated<bool> {
        if segment.parse::<i64>().is_ok_and(|it| it < 0) {
            return unsupported("CEL's JSON Patch has no index that counts from the end");
        }
        Ok(segment == "-" || segment.parse::<usize>().is_ok() || self.filled(segment)?.shape == Shape::Int)
    }

    fn follow(&mut self, site: &Site, segment: &str, is_index: bool) -> Translated<Site> {
        if !is_index || site.value.shape.is_map() {
            return Ok(site.member(&self.filled_text(unescape(segment, &Bump::new()))?));
        }
        if segment == "-" {
            return Ok(site.at(Operand::null(), Operand::constant(segment)));
        }
        let index =
            segment.parse::<usize>().map_or_else(|_| self.filled(segment), |it| Ok(Operand::constant(it)))?;
        let own = self.visited.iter().find(|it| it.0 == site.value.cel.text() && it.1.index.cel == index.cel);
        let element = own.map(|it| it.1.value.clone()).unwrap_or_else(|| {
            let present = site.value.present.and(&site.value.cel.wrapped("size").compare(">", &index.cel));
            Operand {
                found: present.clone(),
                present,
                ..site.value.element(site.value.cel.index(&index.cel))
            }
        });
        Ok(site.at(element, index))
    }

    /// In quotes a variable gives text. Without them it keeps its type.
    fn filled_value(&mut self, marked: &Json, unquoted: &[String]) -> Translated {
        Ok(match marked {
            Json::String(text) if text.contains(MARK) && unquoted.contains(text) => {
                let value = self.filled(text)?;
                if !value.shape.is_number() && value.shape != Shape::Bool {
                    self.note("a text in a JSON Patch stays text; without quotes the classic policy makes a number of `1`");
                }
                match value.shape {
                    // In YAML an unquoted nothing is null.
                    Shape::Text => Operand { present: value.is_truthy(), optional: None, ..value }.or_null(),
                    _ => value.or_null(),
                }
            }
            Json::String(text) => self.filled_text(text)?.cel,
            Json::Array(items) => Cel::mixed_list(
                items.iter().map(|it| self.filled_value(it, unquoted)).collect::<Translated<_>>()?,
            ),
            Json::Object(members) => {
                let members = members
                    .iter()
                    .map(|(key, it)| Ok((self.filled_text(key)?.cel, self.filled_value(it, unquoted)?)));
                Cel::map(members.collect::<Translated<_>>()?)
            }
            other => Cel::json(other),
        })
    }
}

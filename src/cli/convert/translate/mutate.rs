//! `mutate`: one expression that gives JSON Patch operations for each patch or `foreach` block.

use bumpalo::Bump;
use serde_json::{Value as Json, json};

use super::patch::{Patch, Site};
use super::selectors::selector_json;
use super::{Operand, Translated, Translator, Visit, unsupported};
use crate::cli::convert::cel::Cel;
use crate::cli::convert::shape::Shape;
use crate::engine::schema::Shape as Strategy;
use crate::policy::classic::{ForEachMutation, ForEachOrder, Mutation, Target};
use crate::value::Value;

impl Translator<'_> {
    /// Each expression sees the work of those before it, and does nothing unless `applies` holds.
    pub fn mutate(&mut self, written: &Mutation, applies: &Cel) -> Translated<Vec<Cel>> {
        let has_context = !self.bindings.is_empty();
        let mut patches = match &written.foreach[..] {
            [] => vec![self.patch(written.patch_strategic_merge.as_ref(), &written.patches_json6902)?],
            blocks => blocks
                .iter()
                .map(|block| self.scoped(|it| it.mutate_each(block)))
                .collect::<Translated<_>>()?,
        };
        // Conditions and variables are worked out anew for each expression, and in the rule only once.
        if patches.len() > 1 && (has_context || !applies.is(true)) {
            self.note("its `foreach` blocks all see the object as it was before the first");
            let mut whole = Patch::default();
            patches.drain(..).for_each(|it| whole.add(it));
            patches.push(whole);
        }
        Ok(patches.into_iter().map(|it| it.when(applies).cel()).collect())
    }

    fn patch(&mut self, merge: Option<&Json>, json_patch: &str) -> Translated<Patch> {
        let pointer = match self.setting.covers_templates {
            true => {
                let path = self.by_template(&Cel::atom("object"), |path| {
                    Cel::string(&String::from_iter(path.iter().map(|key| format!("/{key}"))))
                });
                vec![Operand::new(self.define("podPath", path), Shape::Name)]
            }
            false => Vec::new(),
        };
        let root = Site { value: self.subject(), pointer };
        let Some(merge) = merge else { return self.json_patch(json_patch, &root) };
        let header =
            self.setting.kinds.first().map(|it| json!({"apiVersion": it.api_version, "kind": it.name()}));
        if self.setting.kinds.iter().any(|it| it.name() == "*") && merge.to_string().contains('[') {
            return unsupported("how a list merges depends on the kind, and the rule matches all kinds");
        }
        let (header, arena) = (header.unwrap_or_default(), Bump::new());
        let marked = self.marked_tree(merge)?;
        let merged = self.merge(&marked, &root, Strategy::strategic(Value::from_json(&header, &arena)))?;
        Ok(merged.patch.when(&merged.global.and(&merged.condition)))
    }

    fn mutate_each(&mut self, block: &ForEachMutation) -> Translated<Patch> {
        let elements = self.foreach_elements(&block.list)?;
        let plain = match &elements.loops[..] {
            [only] if only.filter.is(true) && only.variable == elements.item.cel.text() => Some(only),
            _ => None,
        };
        let index = plain.map(|_| self.local("index"));
        let visited = self.visited.len();
        if let Some((list, index)) = plain.zip(index.as_ref()) {
            let visit =
                Visit { value: elements.item.clone(), index: Operand::new(Cel::atom(index), Shape::Int) };
            // A default for an absent list does not change which list it is.
            let name = list.strict_source.text().trim_end_matches(".orValue([])").replace(".?", ".");
            self.visited.push((name, visit));
        }
        let applies =
            self.enter(&elements.item, index.as_deref(), &block.context, block.preconditions.as_ref())?;
        let mut patch = Patch::default();
        for inner in &block.foreach {
            patch.add(self.scoped(|it| it.mutate_each(inner))?);
        }
        if block.foreach.is_empty() {
            patch = self.patch(block.patch_strategic_merge.as_ref(), &block.patches_json6902)?;
        }
        self.visited.truncate(visited);
        let each = patch.when(&applies).cel();
        let all = match plain.zip(index) {
            Some((list, index)) => {
                list.source.method("transformList", &[Cel::atom(index), elements.item.cel.clone(), each])
            }
            None => elements.collect(&each),
        };
        let descends =
            block.order.map_or(block.patch_strategic_merge.is_some(), |it| it == ForEachOrder::Descending);
        // The order matters only where an element's place changes.
        let shifts = all.text().contains("'remove'")
            || all.text().contains("/0'")
            || all.text().contains("/-'")
            || plain.is_none();
        Ok(Patch::flattened(&if descends && shifts { all.method("reverse", &[]) } else { all }))
    }

    /// `targetMatchConstraints`, and the conditions on each target. From here on `object` is the target.
    pub fn target(&mut self, targets: &[Target], patch: &Json) -> Translated<(Json, Cel)> {
        let [target] = targets else { return unsupported("a rule with several `targets` is not translated") };
        let address = [&target.api_version, &target.kind, &target.namespace, &target.name];
        if address.iter().any(|it| it.contains("{{"))
            || patch.to_string().contains("{{")
            || !target.context.is_empty()
            || target.preconditions.is_some()
        {
            return unsupported(
                "a MutatingPolicy cannot read the trigger while it patches a target, so variables are not translated there",
            );
        }
        let kind = self.known.of_object(&json!({"apiVersion": target.api_version, "kind": target.kind}));
        if target.kind.contains(['*', '/']) || target.api_version.contains('*') {
            return unsupported("a target of any kind, or of a subresource, is not translated");
        }
        let rule = json!({"apiGroups": [kind.selector.group], "apiVersions": [kind.selector.version], "resources": [kind.plural]});
        let mut constraints = json!({ "resourceRules": [rule] });
        if let Some(selector) = &target.selector {
            constraints["objectSelector"] = selector_json(selector);
        }
        let (namespace, name) = (Operand::constant(&*target.namespace), Operand::constant(&*target.name));
        let stored = self.get_or_null([&kind.api_version, &kind.plural], &namespace, &name);
        let metadata =
            Operand { cel: Cel::atom("object"), ..stored.clone() }.member(&Operand::constant("metadata"));
        let is = |(key, wanted): (&str, &String)| match wanted.is_empty()
            || key == "namespace" && kind.namespaced == Some(false)
        {
            true => true.into(),
            false => metadata.member(&Operand::constant(key)).or(&Cel::string("")).fits(wanted),
        };
        let is_target = Cel::all_of([("namespace", &target.namespace), ("name", &target.name)].map(is));
        self.target = Some(stored.spelt(Cel::atom("object")));
        (self.setting.kinds, self.setting.covers_templates) = (vec![kind], false);
        Ok((constraints, is_target))
    }
}

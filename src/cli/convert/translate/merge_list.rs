//! How the lists of a `patchStrategicMerge` merge.

use super::merge::{Merge, anchor};
use super::patch::{Patch, Site};
use super::template::MARK;
use super::{Operand, Translated, Translator, unsupported};
use crate::cli::convert::cel::Cel;
use crate::cli::convert::shape::Shape;
use crate::engine::schema::Shape as Strategy;
use crate::text::anchor::AnchorKind;
use serde_json::Value as Json;

impl Translator<'_> {
    pub(super) fn merge_list(
        &mut self,
        elements: &[Json],
        site: &Site,
        strategy: Strategy<'_>,
    ) -> Translated<Merge> {
        let (anchored, plain): (Vec<_>, Vec<_>) = elements.iter().partition(|it| has_anchor(it, &|_| true));
        let mut merge = Merge::of(Patch::default());
        for element in &anchored {
            merge.add(self.scoped(|it| it.merge_each(element, site, strategy))?);
        }
        if plain.is_empty() && !elements.is_empty() {
            return Ok(merge);
        }
        if !merge.patch.is_empty() {
            return unsupported("a list of the patch has elements with anchors and elements without");
        }
        let patch = match strategy.strategic_keys() {
            None => {
                let whole = self.literal(&plain.into_iter().cloned().collect())?;
                self.operation("add", site, whole.as_ref())?
            }
            Some(keys @ ([] | [_])) => {
                self.merge_keyed(&plain, keys.first().map(|it| &*it.name), site, strategy)?
            }
            Some(_) => {
                return unsupported(format_args!(
                    "`{}` merges by two keys, which is not translated",
                    site.value.cel
                ));
            }
        };
        merge.add(Merge::of(patch));
        Ok(merge)
    }

    /// The loop over the list at `site`: the site of each element, and what makes one patch of theirs.
    pub(super) fn each_element(&mut self, site: &Site) -> (Site, impl Fn(&Cel, &Patch) -> Patch + use<>) {
        let (index, elements) = (Cel::atom(self.local("index")), self.elements(&site.value));
        let (list, item) = (site.value.or(&Cel::atom("[]")), elements.item.cel.clone());
        let each = site.at(elements.item, Operand::new(index.clone(), Shape::Int));
        let gather = move |condition: &Cel, patch: &Patch| {
            let filter = Some(condition.clone()).filter(|it| !it.is(true));
            let arguments =
                Vec::from_iter([index.clone(), item.clone()].into_iter().chain(filter).chain([patch.cel()]));
            if patch.is_empty() {
                Patch::default()
            } else {
                Patch::flattened(&list.method("transformList", &arguments))
            }
        };
        (each, gather)
    }

    /// An element with anchors stands for each named element that meets them.
    pub(super) fn merge_each(
        &mut self,
        element: &Json,
        site: &Site,
        strategy: Strategy<'_>,
    ) -> Translated<Merge> {
        let (each, gather) = self.each_element(site);
        let merge = self.merge(element, &each, strategy.element())?;
        if has_anchor(element, &|kind| kind == AnchorKind::Global) {
            if !merge.condition.is(true) {
                return unsupported("an element has both `(key)` and `<(key)`");
            }
            let is_empty = site.value.cel.wrapped("size").equals(&Cel::atom(0));
            let global = site
                .value
                .present
                .and(&is_empty.or(&site.value.cel.exists(each.value.cel.text(), &merge.global)));
            return Ok(Merge { global, ..Merge::of(Patch::default()) });
        }
        if strategy.strategic_keys().is_some_and(|keys| !matches!(keys, [key] if &*key.name == "name")) {
            self.note(format_args!(
                "the elements of `{}` are taken to differ in their names",
                site.value.cel
            ));
        }
        let name = each.value.member(&Operand::constant("name"));
        self.clue(&name, []);
        let is_named = if name.is_required { true.into() } else { name.present };
        Ok(Merge { creates: false, ..Merge::of(gather(&is_named.and(&merge.condition), &merge.patch)) })
    }

    /// Merges each element into those with its key. A new one follows the last existing one that the patch lists
    /// before it, or else goes to the front.
    pub(super) fn merge_keyed(
        &mut self,
        elements: &[&Json],
        key: Option<&str>,
        site: &Site,
        strategy: Strategy<'_>,
    ) -> Translated<Patch> {
        let (mut merges, mut additions, mut position) = (Patch::default(), Vec::new(), Cel::atom(0));
        for element in elements {
            let written = key.map_or(*element, |key| &element[key]);
            if written.is_null() {
                return unsupported(format_args!("an element for `{}` lacks its key", site.value.cel));
            }
            let wanted = self.filled_tree(written)?;
            let mut rest = element.as_object().cloned().unwrap_or_default();
            rest.retain(|name, _| Some(name.as_str()) != key);
            let own = self.visited.iter().find(|it| it.0 == site.value.cel.text()).map(|it| it.1.clone());
            if let Some(own) = own
                .filter(|own| key.is_some_and(|key| wanted.cel.text() == format!("{}.{key}", own.value.cel)))
            {
                merges.add(
                    self.merge_members(&rest, &site.at(own.value, own.index), strategy.element())?.patch,
                );
                continue;
            }
            let (is_there, found_at) = self.scoped(|this| {
                let (each, gather) = this.each_element(site);
                let own = key.map_or(each.value.clone(), |key| each.value.member(&Operand::constant(key)));
                this.clue(&own, wanted.as_constant().cloned());
                let is_it = super::jmespath::are_equal(
                    &if own.is_required { own.assumed() } else { own.clone() },
                    &wanted,
                );
                merges.add(gather(&is_it, &this.merge_members(&rest, &each, strategy.element())?.patch));
                let (list, item) = (site.value.or(&Cel::atom("[]")), each.value.cel);
                let found_at = list.method("map", &[item.clone(), is_it.clone()]).then(".indexOf(true)");
                Ok((list.exists(item.text(), &is_it), found_at))
            })?;
            let segment = position
                .text()
                .parse::<i64>()
                .map_or_else(|_| Operand::new(position.clone(), Shape::Int), Operand::constant);
            let whole = self.literal(element)?;
            additions.push(
                self.operation("add", &site.at(Operand::null(), segment), whole.as_ref())?
                    .when(&is_there.not()),
            );
            let after = found_at.plus(&Cel::atom(1));
            position = if position.text() == "0" { after } else { Cel::choose(&is_there, &after, &position) };
        }
        if additions.len() > 3
            || elements
                .iter()
                .any(|it| additions.len() > 1 && it[key.unwrap_or_default()].to_string().contains(MARK))
        {
            self.note(format_args!(
                "new elements may stand in another order where `{}` has several of the patch's already",
                site.value.cel
            ));
        }
        let mut patch = if additions.is_empty() { Patch::default() } else { self.parent(site, "[]")? };
        patch.add(merges);
        additions.into_iter().rev().for_each(|it| patch.add(it));
        Ok(patch)
    }
}

pub(super) fn has_anchor(json: &Json, is_wanted: &dyn Fn(AnchorKind) -> bool) -> bool {
    let mut members = json.as_object().into_iter().flatten();
    members.any(|(key, it)| anchor(key).is_some_and(|it| is_wanted(it.kind)) || has_anchor(it, is_wanted))
        || json.as_array().into_iter().flatten().any(|it| has_anchor(it, is_wanted))
}

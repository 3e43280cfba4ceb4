//! `patchStrategicMerge`, as the JSON Patch that it amounts to. An apply configuration would put new elements in
//! another order, and could not follow a Pod into its controller's template.

use serde_json::{Map, Value as Json};

use super::patch::{Patch, Site};
use super::template::MARK;
use super::{Operand, Translated, Translator, unsupported};
use crate::cli::convert::cel::Cel;
use crate::cli::convert::shape::Shape;
use crate::engine::schema::Shape as Strategy;
use crate::text::anchor::{Anchor, AnchorKind};

/// What a part of a patch does.
pub(super) struct Merge {
    /// From `(key)`. It ends the nearest list element around it, or else the patch.
    pub condition: Cel,
    /// From `<(key)`. It ends the patch.
    pub global: Cel,
    pub patch: Patch,
    /// Whether it writes where nothing is yet, so that the maps around it must be created.
    creates: bool,
}

impl Merge {
    fn of(patch: Patch) -> Self {
        Self { condition: true.into(), global: true.into(), creates: !patch.is_empty(), patch }
    }

    fn add(&mut self, more: Self) {
        (self.condition, self.global) = (self.condition.and(&more.condition), self.global.and(&more.global));
        self.creates |= more.creates;
        self.patch.add(more.patch);
    }
}

impl Translator<'_> {
    pub(super) fn merge(&mut self, marked: &Json, site: &Site, strategy: Strategy<'_>) -> Translated<Merge> {
        self.clue(&site.value, []);
        let shape = &site.value.shape;
        match marked {
            Json::Null => {
                Ok(Merge::of(self.operation("remove", site, None)?.when(&site.value.found)).creating())
            }
            Json::Object(members) if shape.is_map() || *shape == Shape::Unknown => {
                let mut merge = self.merge_members(members, site, strategy)?;
                if merge.creates {
                    let inner = std::mem::replace(&mut merge.patch, self.parent(site, "{}")?);
                    merge.patch.add(inner);
                }
                Ok(merge)
            }
            Json::Array(elements) if shape.is_list() || *shape == Shape::Unknown => {
                self.merge_list(elements, site, strategy)
            }
            Json::Object(_) | Json::Array(_) => {
                unsupported(format_args!("the patch does not fit the type of `{}`", site.value.cel))
            }
            _ => self.merge_value(marked, site),
        }
    }

    fn merge_value(&mut self, marked: &Json, site: &Site) -> Translated<Merge> {
        let value = self.filled_tree(marked)?;
        if value.shape.is_map() && matches!(site.value.shape, Shape::Map(_)) {
            let (key, entry) =
                (Operand::new(Cel::atom(self.local("key")), Shape::Name), Cel::atom(self.local("value")));
            let (member, is_null) = (site.member(&key), entry.equals(&Cel::atom("null")));
            let mut each = self.operation("remove", &member, None)?.when(&is_null.and(&member.value.present));
            each.add(self.operation("add", &member, Some(&entry))?.when(&is_null.not()));
            let mut patch = self.parent(site, "{}")?.when(&value.is_truthy());
            patch.add(Patch::flattened(&value.cel.method("transformList", &[key.cel, entry, each.cel()])));
            return Ok(Merge::of(patch));
        }
        self.single(&value).and(self.single(&site.value))?;
        if site.value.shape.is_text() && (value.shape.is_number() || value.shape == Shape::Bool) {
            return unsupported(format_args!(
                "the patch puts a number or a boolean into the text `{}`",
                site.value.cel
            ));
        }
        self.clue(&site.value, value.as_constant().cloned());
        let mut patch = self.operation("add", site, Some(&value.cel))?.when(&value.present);
        patch.add(self.operation("remove", site, None)?.when(&value.present.not().and(&site.value.found)));
        Ok(Merge::of(patch))
    }

    fn merge_members(
        &mut self,
        members: &Map<String, Json>,
        site: &Site,
        strategy: Strategy<'_>,
    ) -> Translated<Merge> {
        let mut merge = Merge::of(Patch::default());
        for (written, value) in members {
            if written.starts_with('$') {
                return unsupported(format_args!("the directive `{written}` is not translated"));
            }
            let (kind, key) = anchor(written).map_or((None, written.as_str()), |it| (Some(it.kind), it.key));
            let member = site.member(&self.filled_text(key)?);
            let only_adds = value.as_object().is_some_and(|it| {
                it.keys().any(|key| anchor(key).is_some_and(|it| it.kind == AnchorKind::AddIfAbsent))
            });
            match kind {
                None => {}
                Some(AnchorKind::AddIfAbsent) => {
                    let Some(whole) = self.literal(value)? else { continue };
                    merge.add(Merge::of(
                        self.operation("add", &member, Some(&whole))?.when(&member.value.found.not()),
                    ));
                    continue;
                }
                Some(kind) => {
                    let pattern = if value.is_number() || value.is_boolean() {
                        &value.to_string().into()
                    } else {
                        value
                    };
                    let fits = if only_adds {
                        true.into()
                    } else {
                        self.marked_pattern(pattern, &member.value.assumed())?.fits
                    };
                    let is_there =
                        if member.value.is_required { true.into() } else { member.value.present.clone() };
                    let target =
                        if kind == AnchorKind::Global { &mut merge.global } else { &mut merge.condition };
                    *target = target.and(&is_there.and(&fits));
                    if !only_adds {
                        continue;
                    }
                }
            }
            merge.add(self.merge(value, &member, strategy.field(key))?);
        }
        Ok(merge)
    }

    /// What `marked` becomes where nothing is yet. As in Kyverno, a map that is left empty is dropped.
    fn literal(&mut self, marked: &Json) -> Translated<Option<Cel>> {
        fn plain(json: &Json) -> Translated<Option<Json>> {
            let mut kept = Map::new();
            match json {
                Json::Array(items) => {
                    return Ok(Some(
                        items.iter().filter_map(|it| plain(it).transpose()).collect::<Translated<_>>()?,
                    ));
                }
                Json::Object(members) => {
                    for (key, value) in members {
                        let key = match anchor(key) {
                            None if !key.starts_with('$') && !value.is_null() => key,
                            Some(Anchor { kind: AnchorKind::AddIfAbsent, key }) => key,
                            _ => {
                                return unsupported(format_args!(
                                    "`{key}` stands within a value that is added whole"
                                ));
                            }
                        };
                        kept.extend(plain(value)?.map(|value| (key.to_owned(), value)));
                    }
                }
                other => return Ok(Some(other.clone())),
            }
            Ok((!kept.is_empty()).then(|| kept.into()))
        }
        plain(marked)?.map(|it| Ok(self.filled_tree(&it)?.or_null())).transpose()
    }

    fn merge_list(&mut self, elements: &[Json], site: &Site, strategy: Strategy<'_>) -> Translated<Merge> {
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
    fn each_element(&mut self, site: &Site) -> (Site, impl Fn(&Cel, &Patch) -> Patch + use<>) {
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
    fn merge_each(&mut self, element: &Json, site: &Site, strategy: Strategy<'_>) -> Translated<Merge> {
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
    fn merge_keyed(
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

impl Merge {
    fn creating(self) -> Self {
        Self { creates: true, ..self }
    }
}

/// The anchors that mean something in a patch. Any other is an ordinary key.
fn anchor(key: &str) -> Option<Anchor<'_>> {
    Anchor::parse(key)
        .filter(|it| matches!(it.kind, AnchorKind::Condition | AnchorKind::Global | AnchorKind::AddIfAbsent))
}

fn has_anchor(json: &Json, is_wanted: &dyn Fn(AnchorKind) -> bool) -> bool {
    let mut members = json.as_object().into_iter().flatten();
    members.any(|(key, it)| anchor(key).is_some_and(|it| is_wanted(it.kind)) || has_anchor(it, is_wanted))
        || json.as_array().into_iter().flatten().any(|it| has_anchor(it, is_wanted))
}

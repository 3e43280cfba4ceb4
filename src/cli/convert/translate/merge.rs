//! `patchStrategicMerge`, as the JSON Patch that it amounts to. An apply configuration would put new elements in
//! another order, and could not follow a Pod into its controller's template.

use serde_json::{Map, Value as Json};

use super::patch::{Patch, Site};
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
    pub creates: bool,
}

impl Merge {
    pub(super) fn of(patch: Patch) -> Self {
        Self { condition: true.into(), global: true.into(), creates: !patch.is_empty(), patch }
    }

    pub(super) fn add(&mut self, more: Self) {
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

    pub(super) fn merge_members(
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
    pub(super) fn literal(&mut self, marked: &Json) -> Translated<Option<Cel>> {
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
}

impl Merge {
    fn creating(self) -> Self {
        Self { creates: true, ..self }
    }
}

/// The anchors that mean something in a patch. Any other is an ordinary key.
pub(super) fn anchor(key: &str) -> Option<Anchor<'_>> {
    Anchor::parse(key)
        .filter(|it| matches!(it.kind, AnchorKind::Condition | AnchorKind::Global | AnchorKind::AddIfAbsent))
}

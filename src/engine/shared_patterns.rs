//! Rules that match alike and have nothing but a plain pattern are checked together, in one walk of the object.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;

use super::entry::{Entry, Place};
use super::index::Slot;
use super::pattern::{Member, PatternSet, RulePattern};
use super::validate::BarePatterns;
use super::{Rule, Subject};
use crate::expr::Runtime;
use crate::value::ArenaVec;

#[derive(Default)]
pub(super) struct SharedPatterns(Vec<Group>);

struct Group {
    slots: Vec<Slot>,
    /// Built for the first request that matches, so that a change of policies costs nothing here.
    set: OnceLock<PatternSet>,
}

/// What the walks of one object have shown so far, in the order of their groups.
pub(super) struct Walked<'a> {
    subject: &'a Subject<'a>,
    groups: ArenaVec<'a, (u32, &'a [bool])>,
}

impl SharedPatterns {
    /// Gives each of `entries` its place, if it has company.
    pub fn gather(entries: &mut [Entry]) -> Self {
        let mut alike: HashMap<Slot, Vec<Slot>> = HashMap::default();
        // Only rules that have company are read, since this runs for each change of any policy.
        for (slot, entry) in (0..).zip(&*entries).filter(|(slot, entry)| entry.likeness != *slot) {
            alike.entry(entry.likeness).or_insert_with(|| vec![entry.likeness]).push(slot);
        }
        let mut groups = Vec::from_iter(alike.into_values());
        let has_patterns =
            |&slot: &Slot| entries.get(slot as usize).is_some_and(|it| !patterns_of(it).is_empty());
        groups.iter_mut().for_each(|slots| slots.retain(has_patterns));
        groups.retain(|slots| slots.len() > 1);
        groups.sort_unstable();
        for (group, slots) in (0..).zip(&groups) {
            let mut members = 0..0;
            for &slot in slots {
                let Some(entry) = entries.get_mut(slot as usize) else { continue };
                let Some(rule) = entry.rule() else { continue };
                let Some(BarePatterns { patterns, passed }) = rule.bare_patterns() else { continue };
                members = members.end..members.end + patterns.len() as Member;
                let (passed, action) = (Arc::clone(passed), rule.enforcement.default);
                entry.place = Some(Place { group, members: members.clone(), passed, action });
            }
        }
        Self(groups.into_iter().map(|slots| Group { slots, set: OnceLock::new() }).collect())
    }
}

fn patterns_of(entry: &Entry) -> &[RulePattern] {
    let patterns = entry.rule().and_then(Rule::bare_patterns).map_or(&[][..], |it| it.patterns);
    if patterns.iter().all(|pattern| pattern.as_plain().is_some()) { patterns } else { &[] }
}

impl<'a> Walked<'a> {
    pub fn new(subject: &'a Subject<'a>, rt: &Runtime<'a>) -> Self {
        Self { subject, groups: ArenaVec::new_in(rt.arena()) }
    }

    /// Whether `subject` is sure to match `rule` and to fit its patterns, which are at `place`.
    #[inline]
    pub fn clears(&mut self, rule: &'a Rule, place: &Place, subject: &Subject<'a>, rt: &Runtime<'a>) -> bool {
        if !std::ptr::eq(subject, self.subject) {
            return false;
        }
        let fits = match self.groups.last() {
            Some(&(group, fits)) if group == place.group => fits,
            _ => self.find(rule, place.group, rt),
        };
        fits.get(place.members.start as usize..place.members.end as usize)
            .is_some_and(|it| it.contains(&true))
    }

    #[inline(never)]
    fn find(&mut self, rule: &'a Rule, group: u32, rt: &Runtime<'a>) -> &'a [bool] {
        let position = self.groups.partition_point(|known| known.0 < group);
        if let Some(&(_, fits)) = self.groups.get(position).filter(|known| known.0 == group) {
            return fits;
        }
        let fits = self.walk(rule, group, rt).unwrap_or_default();
        self.groups.insert(position, (group, fits));
        fits
    }

    /// A fault clears nothing. The rule meets it again when it is evaluated alone.
    fn walk(&self, rule: &'a Rule, group: u32, rt: &Runtime<'a>) -> Option<&'a [bool]> {
        let (snapshot, miss) = (self.subject.snapshot?, rule.matcher.miss(self.subject, rt).ok()?);
        let Group { slots, set } =
            snapshot.shared_patterns.0.get(group as usize).filter(|_| miss.is_none())?;
        let set = set.get_or_init(|| {
            let entries = slots.iter().filter_map(|&slot| snapshot.entries.get(slot as usize));
            PatternSet::new(entries.flat_map(patterns_of).filter_map(RulePattern::as_plain))
        });
        set.fits(self.subject.object, rt).ok()
    }
}

//! What a replay found, in memory that grows only with the number of recorded requests.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::sync::Arc;

use serde::Serialize;

use super::calls::Calls;
use super::compare::{Change, Difference};
use crate::cli::report::{Report, listed, one_line};
use crate::cli::terminal::Palette;
use crate::engine::{Phase, Request};
use crate::expr::Runtime;

/// Names that one tally tells apart. Further ones are counted together.
const MOST_NAMES: usize = 10_000;
const OTHERS: &str = "(others)";

/// Entries of one list in the text, and problems in either form.
const SHOWN: usize = 10;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Place {
    pub file: Arc<str>,
    pub line: usize,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Findings {
    pub requests: u64,
    /// A request makes one for each webhook.
    pub reviews: u64,
    /// The recorded reviews, until all have been read.
    #[serde(skip)]
    calls: Calls,
    newly_denied: Group,
    newly_admitted: Group,
    mutated_differently: Group,
    /// Reviews for which a policy asked for something that `--objects` lacks.
    pub lacking_lookups: u64,
    /// Audit events that are no admission request, by reason.
    pub passed_over: Tally,
    pub cut_short: Problems,
    pub unreadable: Problems,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct Group {
    count: u64,
    by_policy: Tally,
    by_namespace: Tally,
    by_user: Tally,
    /// The first for each policy, so that the report does not depend on how threads took turns.
    examples: BTreeMap<String, Example>,
}

#[derive(Serialize)]
struct Example {
    #[serde(flatten)]
    place: Place,
    operation: &'static str,
    kind: String,
    namespace: String,
    name: String,
    user: String,
    detail: String,
}

#[derive(Default, Serialize)]
pub struct Tally(BTreeMap<String, u64>);

#[derive(Default, Serialize)]
pub struct Problems {
    pub count: u64,
    first: Vec<Problem>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct Problem {
    #[serde(flatten)]
    place: Place,
    problem: String,
}

impl Findings {
    pub fn has(&self, change: Change) -> bool {
        let group = match change {
            Change::Denied => &self.newly_denied,
            Change::Admitted => &self.newly_admitted,
            Change::Mutated => &self.mutated_differently,
        };
        group.count > 0
    }

    fn group(&mut self, change: Change) -> &mut Group {
        match change {
            Change::Denied => &mut self.newly_denied,
            Change::Admitted => &mut self.newly_admitted,
            Change::Mutated => &mut self.mutated_differently,
        }
    }

    /// A recorded review comes with the phase and the route of its webhook. Any other is a whole request.
    pub fn count(
        &mut self,
        request: &Request<'_>,
        webhook: Option<(Phase, &str)>,
        difference: Option<&Difference<'_>>,
    ) {
        self.reviews += 1;
        if let Some((phase, route)) = webhook {
            return self.calls.add(request, phase, route, difference);
        }
        self.requests += 1;
        if let Some(difference) = difference {
            let group = self.group(difference.change);
            group.add(request.object_namespace(), request.username(), 1);
            difference.policies.iter().for_each(|policy| group.by_policy.add(policy, 1));
        }
    }

    pub fn count_recorded_requests(&mut self) {
        for calls in std::mem::take(&mut self.calls).groups() {
            self.requests += calls.requests();
            for ((change, policy), count) in calls.effects() {
                match policy {
                    Some(policy) => self.group(*change).by_policy.add(policy, count),
                    None => self.group(*change).add(&calls.namespace, &calls.user, count),
                }
            }
        }
    }

    pub fn illustrate<'a>(
        &mut self,
        difference: &Difference<'a>,
        request: &Request<'a>,
        place: &Place,
        rt: &Runtime<'a>,
    ) {
        for &policy in difference.policies {
            self.group(difference.change).illustrate(policy, place, || Example {
                place: place.clone(),
                operation: request.operation.as_str(),
                kind: request.kind.kind.into(),
                namespace: request.object_namespace().into(),
                name: request.object_name().into(),
                user: request.username().into(),
                detail: difference.detail(policy, rt),
            });
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.requests += other.requests;
        self.reviews += other.reviews;
        self.calls.merge(other.calls);
        self.newly_denied.merge(other.newly_denied);
        self.newly_admitted.merge(other.newly_admitted);
        self.mutated_differently.merge(other.mutated_differently);
        self.lacking_lookups += other.lacking_lookups;
        self.passed_over.merge(&other.passed_over);
        self.cut_short.merge(other.cut_short);
        self.unreadable.merge(other.unreadable);
    }
}

impl Group {
    fn add(&mut self, namespace: &str, user: &str, count: u64) {
        self.count += count;
        self.by_namespace.add(namespace, count);
        self.by_user.add(user, count);
    }

    fn illustrate(&mut self, policy: &str, place: &Place, example: impl FnOnce() -> Example) {
        if self.examples.get(policy).is_none_or(|known| *place < known.place) {
            self.examples.insert(policy.into(), example());
        }
    }

    fn merge(&mut self, other: Self) {
        self.count += other.count;
        self.by_policy.merge(&other.by_policy);
        self.by_namespace.merge(&other.by_namespace);
        self.by_user.merge(&other.by_user);
        for (policy, example) in other.examples {
            self.illustrate(&policy, &example.place.clone(), || example);
        }
    }

    fn write(&self, out: &mut dyn Write, title: &str) -> io::Result<()> {
        if self.count == 0 {
            return Ok(());
        }
        writeln!(out, "\n{title}: {}", self.count)?;
        for (by, tally) in
            [("policy", &self.by_policy), ("namespace", &self.by_namespace), ("user", &self.by_user)]
        {
            writeln!(out, "  by {by:10} {}", tally.in_words())?;
        }
        let largest = self.by_policy.largest_first().into_iter().take(SHOWN);
        for (policy, example) in largest.filter_map(|(policy, _)| self.examples.get_key_value(policy)) {
            let Example { place: Place { file, line }, operation, kind, namespace, name, user, detail } =
                example;
            let object = format!("{namespace}/{name}");
            let request =
                format!("{operation} {kind} {} by {user} ({file}:{line})", object.trim_start_matches('/'));
            writeln!(
                out,
                "  for example   {}\n{:16}{}",
                one_line(&request),
                "",
                one_line(&format!("{policy}: {detail}"))
            )?;
        }
        Ok(())
    }
}

impl Tally {
    pub fn add(&mut self, name: &str, count: u64) {
        if let Some(known) = self.0.get_mut(name) {
            *known += count;
        } else {
            let name = if self.0.len() < MOST_NAMES { name } else { OTHERS };
            *self.0.entry(name.into()).or_default() += count;
        }
    }

    fn merge(&mut self, other: &Self) {
        other.0.iter().for_each(|(name, count)| self.add(name, *count));
    }

    fn largest_first(&self) -> Vec<(&str, u64)> {
        let mut entries: Vec<_> = self.0.iter().map(|(name, count)| (name.as_str(), *count)).collect();
        entries.sort_by_key(|(_, count)| Reverse(*count));
        entries
    }

    fn in_words(&self) -> String {
        let entries = self.largest_first().into_iter().take(SHOWN);
        let shown =
            entries.map(|(name, count)| format!("{} ({count})", if name.is_empty() { "none" } else { name }));
        let more = (self.0.len() > SHOWN).then(|| format!("and {} more", self.0.len() - SHOWN));
        one_line(&listed(shown.chain(more)))
    }
}

impl Problems {
    pub fn add(&mut self, place: &Place, problem: String) {
        self.merge(Self { count: 1, first: vec![Problem { place: place.clone(), problem }] });
    }

    fn merge(&mut self, other: Self) {
        self.count += other.count;
        self.first.extend(other.first);
        self.first.sort();
        self.first.truncate(SHOWN);
    }

    fn write(&self, out: &mut dyn Write, title: &str) -> io::Result<()> {
        if self.count > 0 {
            writeln!(out, "\n{title}: {}", self.count)?;
        }
        self.first.iter().try_for_each(|Problem { place: Place { file, line }, problem }| {
            writeln!(out, "  {}", one_line(&format!("{file}:{line}: {problem}")))
        })
    }
}

impl Report for Findings {
    fn write_text(&self, out: &mut dyn Write, palette: Palette) -> io::Result<()> {
        let (denied, admitted, mutated) =
            (&self.newly_denied, &self.newly_admitted, &self.mutated_differently);
        writeln!(
            out,
            "Requests: {}. Newly denied: {}, newly admitted: {}, mutated differently: {}",
            self.requests, denied.count, admitted.count, mutated.count
        )?;
        denied.write(out, &palette.red("Newly denied"))?;
        admitted.write(out, &palette.yellow("Newly admitted"))?;
        mutated.write(out, &palette.yellow("Mutated differently"))?;
        if self.lacking_lookups > 0 {
            let count = self.lacking_lookups;
            writeln!(
                out,
                "\nReviews with a lookup that --objects does not answer, so a cluster may differ: {count}"
            )?;
        }
        if !self.passed_over.0.is_empty() {
            writeln!(out, "\nAudit events passed over: {}", self.passed_over.in_words())?;
        }
        self.cut_short.write(out, "Files replayed up to a cut")?;
        self.unreadable.write(out, &palette.red("Unreadable"))
    }
}

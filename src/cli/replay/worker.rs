//! One thread of a replay: takes batches from the shared input until there are none.

use std::cell::Cell;
use std::io;
use std::sync::Arc;

use parking_lot::Mutex;

use super::audit;
use super::compare::{Decision, Difference};
use super::findings::{Findings, Place};
use super::input::{Batch, Input};
use crate::admission::{read_request, recording};
use crate::engine::{Phase, Snapshot};
use crate::expr::rego::Inventory;
use crate::expr::{Budget, Lookup, LookupError, Query, Runtime, Scratch, Wait};
use crate::lookups::offline::Offline;
use crate::value::{Document, Parser, Value};

pub struct Worker<'w> {
    pub new: &'w Snapshot,
    pub old: &'w Snapshot,
    pub lookup: &'w Offline,
    pub input: &'w Mutex<Input>,
}

/// Notices that a verdict may not be the cluster's, since the files lack what a policy asked for.
struct NotingLookup<'w> {
    lookup: &'w Offline,
    lacked: Cell<bool>,
}

impl Lookup for NotingLookup<'_> {
    fn fetch(&self, query: &Query<'_>, wait: Option<Wait<'_>>) -> Result<Arc<Document>, LookupError> {
        self.lookup.given(query).or_else(|_| {
            self.lacked.set(true);
            self.lookup.fetch(query, wait)
        })
    }

    /// The files never say whether they hold all that the cluster had.
    fn inventory(&self, wait: Option<Wait<'_>>) -> Result<Inventory, LookupError> {
        self.lacked.set(true);
        self.lookup.inventory(wait)
    }
}

impl Worker<'_> {
    pub fn run(&self) -> io::Result<Findings> {
        let (mut parser, mut scratch) = (Parser::default(), Scratch::default());
        let (mut batch, mut findings) = (Batch::default(), Findings::default());
        while self.take(&mut batch)? {
            for piece in batch.pieces() {
                let place = Place { file: Arc::clone(&batch.file), line: piece.line };
                let replayed = parser.parse(piece.bytes, scratch.arena(), |it| {
                    self.document(it, &place, &scratch, &mut findings)
                });
                match replayed {
                    Ok(Ok(())) => {}
                    Ok(Err(problem)) => findings.unreadable.add(&place, problem),
                    Err(_) if piece.is_unfinished => {
                        findings.cut_short.add(&place, "it ends in mid-line".into())
                    }
                    Err(error) => findings.unreadable.add(&place, error.to_string()),
                }
                scratch.reset();
            }
        }
        Ok(findings)
    }

    fn take(&self, batch: &mut Batch) -> io::Result<bool> {
        self.input.lock().next(batch)
    }

    fn document(
        &self,
        document: Value<'_>,
        place: &Place,
        scratch: &Scratch,
        findings: &mut Findings,
    ) -> Result<(), String> {
        let is_audit = || document.field("apiVersion").text().starts_with("audit.k8s.io/");
        match document.field("kind").text() {
            "AdmissionReview" => self.request(
                document.field("request"),
                recording::phase_of(document).map(|phase| (phase, recording::route_of(document))),
                place,
                scratch,
                findings,
            ),
            "Event" if is_audit() => self.event(document, place, scratch, findings),
            "EventList" if is_audit() => document
                .field("items")
                .items()
                .iter()
                .try_for_each(|&it| self.event(it, place, scratch, findings)),
            _ => match recording::version_of(document) {
                Some(version) if version.as_i64() == Some(recording::VERSION) => Ok(()),
                Some(version) => Err(format!("a recording of version {version}; this usher reads version 1")),
                None => Err("neither an AdmissionReview nor an audit event".into()),
            },
        }
    }

    fn event(
        &self,
        event: Value<'_>,
        place: &Place,
        scratch: &Scratch,
        findings: &mut Findings,
    ) -> Result<(), String> {
        match audit::request_of(event, scratch.arena()) {
            Ok(request) => self.request(request, None, place, scratch, findings),
            Err(reason) => {
                findings.passed_over.add(reason, 1);
                Ok(())
            }
        }
    }

    fn request(
        &self,
        value: Value<'_>,
        webhook: Option<(Phase, &str)>,
        place: &Place,
        scratch: &Scratch,
        findings: &mut Findings,
    ) -> Result<(), String> {
        let lookup = NotingLookup { lookup: self.lookup, lacked: Cell::new(false) };
        let rt = Runtime::new(scratch, &lookup, Budget::full());
        let request = read_request(value, scratch.arena()).map_err(|error| error.to_string())?;
        let only = webhook.map(|(phase, _)| phase);
        let old = Decision::of(self.old, &request, only, &rt).map_err(|halt| halt.to_string())?;
        let new = Decision::of(self.new, &request, only, &rt).map_err(|halt| halt.to_string())?;
        findings.lacking_lookups += u64::from(lookup.lacked.get());
        let difference = Difference::between(old, new, &request, &rt);
        findings.count(&request, webhook, difference.as_ref());
        difference.inspect(|difference| findings.illustrate(difference, &request, place, &rt));
        Ok(())
    }
}

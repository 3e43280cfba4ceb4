//! Keeps the scan's watches in line with the policies, and has them list again when results may have changed.

use std::collections::HashMap;
use std::sync::Arc;

use super::Scanner;
use super::coverage::{Coverage, Scanned};
use super::listing::Listing;
use crate::controllers::reports::warn_of_unreadable;
use crate::kube::{AccessChecker, ApiError, Collection, Notification, Resource, ResourceAttributes};

/// Reports can be large, so a page holds fewer of them than of other objects.
const REPORTS_PER_PAGE: u32 = 100;

pub struct Watches {
    scanner: Arc<Scanner>,
    reports: [Listing; 2],
    /// No object is judged before the reports have been listed once, or each would seem to lack its report.
    knows_reports: bool,
    objects: HashMap<Collection, Listing>,
    /// The resources that usher was found not to be allowed to read.
    unreadable: Vec<Collection>,
    /// The coverage that the lists were last adjusted to.
    listed: Arc<Coverage>,
}

impl Watches {
    pub fn start(scanner: &Arc<Scanner>) -> Self {
        Self {
            reports: scanner.store.collections().map(|reports| watch_reports(scanner, reports)),
            scanner: Arc::clone(scanner),
            knows_reports: false,
            objects: HashMap::new(),
            unreadable: Vec::new(),
            listed: scanner.coverage.load_full(),
        }
    }

    /// Whether every object that can be read has been shown since the last change of the policies.
    pub fn is_complete(&self) -> bool {
        let is_dealt_with = |it: &Scanned| {
            let collection = it.resource.collection();
            self.objects.contains_key(&collection) || self.unreadable.contains(&collection)
        };
        Arc::ptr_eq(&self.listed, &self.scanner.coverage.load())
            && self.listed.scanned.iter().all(is_dealt_with)
            && self.reports.iter().chain(self.objects.values()).all(Listing::is_complete)
    }

    pub fn list_everything_again(&mut self) {
        self.listings().for_each(Listing::ask_again);
    }

    pub fn check_permissions_again(&mut self) {
        self.unreadable.clear();
    }

    /// Lists again only what the change of the policies bears on.
    pub async fn adjust(&mut self) -> Result<(), ApiError> {
        self.knows_reports |= self.reports.iter().all(Listing::has_ended);
        let new = self.scanner.coverage.load_full();
        let old = std::mem::replace(&mut self.listed, Arc::clone(&new));
        if !Arc::ptr_eq(&old, &new) && new.has_lost_from(&old) {
            self.objects
                .retain(|watched, _| new.scanned.iter().any(|it| it.resource.collection() == *watched));
            self.scanner.index.lock().forget_objects(|subject| new.resource_of(subject).is_none());
            self.reports.iter_mut().for_each(Listing::ask_again);
        }
        for Scanned { resource, inputs } in &new.scanned {
            if !old.scanned.iter().any(|it| it.inputs == *inputs && it.resource == *resource) {
                self.objects.get_mut(&resource.collection()).into_iter().for_each(Listing::ask_again);
            }
        }
        self.listings().for_each(Listing::start_if_due);
        if self.knows_reports { self.watch_new_resources(&new).await } else { Ok(()) }
    }

    /// Permissions are checked first, so that a missing one is a single warning and not a stream of failed jobs.
    async fn watch_new_resources(&mut self, coverage: &Coverage) -> Result<(), ApiError> {
        let access = AccessChecker::new(&self.scanner.background.api);
        for Scanned { resource, .. } in &coverage.scanned {
            let collection = resource.collection();
            if self.objects.contains_key(&collection) || self.unreadable.contains(&collection) {
                continue;
            }
            if access.refused(needed(resource).into()).await?.is_empty() {
                self.objects.insert(collection, watch_objects(&self.scanner, resource.clone()));
            } else {
                warn_of_unreadable(&collection);
                self.unreadable.push(collection);
            }
        }
        Ok(())
    }

    fn listings(&mut self) -> impl Iterator<Item = &mut Listing> {
        self.reports.iter_mut().chain(self.objects.values_mut())
    }
}

fn watch_objects(scanner: &Arc<Scanner>, resource: Resource) -> Listing {
    let (this, informers) = (Arc::clone(scanner), &scanner.background.informers);
    Listing::start(informers, resource.collection(), &scanner.changed, move |notification| match notification
    {
        Notification::Listed(object) | Notification::Added(object) | Notification::Updated(object) => {
            this.see_object(&resource, object);
        }
        Notification::Deleted { uid, .. } => this.forget_object(uid),
        _ => {}
    })
}

fn watch_reports(scanner: &Arc<Scanner>, reports: Collection) -> Listing {
    let (this, informers) = (Arc::clone(scanner), &scanner.background.informers);
    Listing::start(informers, reports.paged(REPORTS_PER_PAGE), &scanner.changed, move |notification| {
        match notification {
            Notification::Listed(report) | Notification::Added(report) | Notification::Updated(report) => {
                this.see_report(report);
            }
            Notification::Deleted { name, .. } => this.forget_report(name),
            _ => {}
        }
    })
}

/// The permissions that scanning `resource` takes.
pub fn needed(resource: &Resource) -> [ResourceAttributes; 3] {
    ["get", "list", "watch"].map(|verb| ResourceAttributes::new(verb, resource, ""))
}

//! `data.inventory` in a cluster: an informer for each synced kind, and their objects in the form that Rego reads.

use std::sync::Arc;
use std::time::{Duration, Instant};

use arc_swap::{ArcSwap, ArcSwapOption};
use parking_lot::Mutex;

use crate::expr::rego::{Data, Inventory};
use crate::expr::{Halt, LookupError, Wait};
use crate::kube::{Api, Collection, Informer, InformerOptions, key_of};
use crate::policy::gatekeeper::{Exemption, Process};
use crate::value::Document;

const BYTES_PER_KIND: usize = 256 << 20;
const UNTIL_LISTED: Duration = Duration::from_millis(20);

/// What the inventory holds.
#[derive(Default, PartialEq)]
pub struct Synced {
    pub collections: Vec<Collection>,
    pub exemptions: Vec<Exemption>,
}

#[derive(Default)]
pub(super) struct Inventories(ArcSwap<Sources>);

#[derive(Default)]
struct Sources {
    synced: Synced,
    /// One for each collection.
    informers: Vec<Arc<Informer>>,
    /// With the sum of the informers' revisions when it was built.
    built: ArcSwapOption<(u64, Inventory)>,
    /// By its address, which an object keeps until it changes. So a change converts one object.
    converted: Mutex<foldhash::HashMap<usize, (Arc<Document>, Data)>>,
}

impl Inventories {
    /// The watches of the collections that stay go on.
    pub fn set(&self, api: &Api, synced: Synced) {
        let old = self.0.load();
        if old.synced == synced {
            return;
        }
        let informer = |collection: &Collection| {
            let options = InformerOptions { limit: BYTES_PER_KIND, ..InformerOptions::default() };
            let running =
                old.each().find(|(watched, _)| *watched == collection).map(|(_, it)| Arc::clone(it));
            running.unwrap_or_else(|| Informer::start(api, collection.clone(), options).into())
        };
        let informers = synced.collections.iter().map(informer).collect();
        self.0.store(Arc::new(Sources { synced, informers, ..Sources::default() }));
    }

    /// It is built again by the first review that needs it after a change.
    pub fn get(&self, wait: Option<Wait<'_>>) -> Result<Inventory, LookupError> {
        let sources = self.0.load_full();
        if let Some(inventory) = sources.built_since(sources.revision()) {
            return Ok(inventory);
        }
        let deadline = wait.ok_or(Halt::Miss)?.deadline;
        while !sources.is_whole()? {
            if Instant::now() >= deadline {
                return Err(Halt::Deadline.into());
            }
            std::thread::sleep(UNTIL_LISTED);
        }
        sources.build(deadline)
    }
}

impl Sources {
    fn each(&self) -> impl Iterator<Item = (&Collection, &Arc<Informer>)> {
        self.synced.collections.iter().zip(&self.informers)
    }

    fn revision(&self) -> u64 {
        self.informers.iter().map(|informer| informer.revision()).sum()
    }

    fn built_since(&self, revision: u64) -> Option<Inventory> {
        self.built.load().as_deref().filter(|(built_at, _)| *built_at >= revision).map(|(_, it)| it.clone())
    }

    /// A template would take what is missing for absent, so a part of the inventory is no answer.
    fn is_whole(&self) -> Result<bool, LookupError> {
        self.each().try_fold(true, |is_whole, (collection, informer)| match informer.health() {
            health if health.left_out > 0 => {
                Err(LookupError::Failed(format!("the {collection} of data.inventory do not fit in memory")))
            }
            health => match health.failure.filter(|error| !health.listed && !error.is_transient()) {
                Some(error) => {
                    Err(LookupError::Failed(format!("cannot list {collection} for data.inventory: {error}")))
                }
                None => Ok(is_whole && health.listed),
            },
        })
    }

    fn build(&self, deadline: Instant) -> Result<Inventory, LookupError> {
        let wanted = self.revision();
        let mut converted = self.converted.try_lock_until(deadline).ok_or(Halt::Deadline)?;
        if let Some(inventory) = self.built_since(wanted) {
            return Ok(inventory);
        }
        let (revision, mut known) = (self.revision(), std::mem::take(&mut *converted));
        for object in self.informers.iter().flat_map(|informer| informer.objects()) {
            if !self.synced.exemptions.iter().any(|it| it.covers(Process::Sync, key_of(object.value()).0)) {
                let address = Arc::as_ptr(&object).addr();
                let data = known.remove(&address).map_or_else(|| Data::new(object.value()), |(_, data)| data);
                converted.insert(address, (object, data));
            }
        }
        let inventory: Inventory = converted.values().map(|(_, data)| data).collect();
        self.built.store(Some(Arc::new((revision, inventory.clone()))));
        Ok(inventory)
    }
}

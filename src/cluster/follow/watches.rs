//! Keeps one watch on each kind of policy, as the cluster gains and loses CRDs and their versions.

use std::collections::HashSet;

use super::{Follower, Watched};
use crate::cluster::kinds::{CONSTRAINT, Kind, Role};
use crate::kube::{Collection, Discovery, Informer, InformerOptions};

const BYTES_PER_KIND: usize = 512 << 20;

impl Follower<'_> {
    pub(super) fn start_watches(&mut self, discovery: &Discovery) {
        if self.cluster.args.gatekeeper {
            self.add_constraint_kinds(discovery);
        }
        for Watched { kind, plural, source } in &mut self.watched {
            let is_not_found =
                |mirror: &Informer| mirror.health().failure.is_some_and(|error| error.is_not_found());
            // The objects went with their CRD, whether or not the watch saw them go.
            if discovery.versions(kind.group, plural).next().is_none()
                && source.take_if(|(_, mirror)| is_not_found(mirror)).is_some()
            {
                tracing::warn!(
                    crd = format!("{plural}.{}", kind.group),
                    "the CRD has been deleted, and its objects with it"
                );
            }
            let served =
                |version: &&str| discovery.versions(kind.group, plural).find(|it| it.version == *version);
            let Some(resource) = kind.versions.iter().find_map(served) else { continue };
            let exceptions = self.cluster.args.watched_exceptions(kind.is_cel()).filter(|name| *name != "*");
            let namespace = match kind.role {
                Role::Exception => exceptions.unwrap_or_default(),
                // Whoever may write in another namespace must not be able to exempt it.
                Role::Gatekeeper if kind.namespaced => &self.cluster.args.gatekeeper_namespace,
                _ => "",
            };
            let collection = resource.collection().within(namespace);
            // A watch moves to another version only when its own is no longer served.
            let is_sound =
                |(watched, mirror): &(Collection, Informer)| *watched == collection || !is_not_found(mirror);
            if !source.as_ref().is_some_and(is_sound) {
                let options =
                    InformerOptions { limit: BYTES_PER_KIND, ..InformerOptions::raising(&self.changed) };
                *source = Some((collection.clone(), Informer::start(&self.cluster.api, collection, options)));
            }
        }
    }

    /// Each template defines one.
    fn add_constraint_kinds(&mut self, discovery: &Discovery) {
        let is_constraint = |watched: &Watched| watched.kind.group == CONSTRAINT.group;
        self.watched.retain(|watched| !is_constraint(watched) || watched.source.is_some());
        let mut known: HashSet<_> =
            self.watched.iter().filter(|it| is_constraint(it)).map(|it| it.plural.clone()).collect();
        let served = discovery
            .resources
            .iter()
            .filter(|it| it.group == CONSTRAINT.group && known.insert(it.plural.clone()));
        self.watched.extend(served.map(|it| Watched {
            kind: &CONSTRAINT,
            plural: it.plural.clone(),
            source: None,
        }));
    }

    pub(super) fn mirrors(&self) -> impl Iterator<Item = (&'static Kind, &Informer)> {
        self.watched.iter().filter_map(|watched| Some((watched.kind, &watched.source.as_ref()?.1)))
    }
}

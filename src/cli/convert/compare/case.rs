//! One request, with all that a policy can look up while it judges it.

use std::sync::Arc;

use bumpalo::Bump;
use serde_json::{Value as Json, json};

use super::effects::{Judged, Positions};
use crate::engine::{Gvk, Origin, Phase, Request, Snapshot, SyntheticRequest};
use crate::expr::{Budget, Lookup, LookupError, Query, Question, Runtime, Scratch, Wait};
use crate::lookups::offline::{KnownKinds, Offline};
use crate::policy::Operation;
use crate::value::{Document, Value};

/// A test's files, or the cluster.
pub type Base = Arc<dyn Lookup + Send + Sync>;

const PHASES: [Phase; 5] =
    [Phase::Mutate, Phase::Validate, Phase::MutateExisting, Phase::Generate, Phase::Delete];

#[derive(Clone, Default)]
pub struct Case {
    /// The `request` of an AdmissionReview.
    pub request: Json,
    pub objects: Vec<Json>,
    pub cluster_roles: Vec<String>,
    /// What every image and GlobalContextEntry says, or null.
    pub answer: Json,
    /// Answers what the rest does not.
    pub base: Option<Base>,
}

pub(super) struct World<'c> {
    case: &'c Case,
    own: Offline,
}

impl Case {
    /// Every request has a user. Without one, a classic rule would match whichever users it names.
    pub fn new(mut request: Json) -> Self {
        if request.is_object() && !request["userInfo"]["username"].is_string() {
            let groups =
                request["userInfo"].get("groups").cloned().unwrap_or(json!(["system:authenticated"]));
            request["userInfo"] = json!({"username": "someone", "groups": groups});
        }
        Self { request, ..Self::default() }
    }

    /// An update replaces `old`, or else the object itself.
    pub fn about(
        object: &Json,
        old: Option<&Json>,
        operation: Operation,
        [plural, subresource]: [&str; 2],
        user: &Json,
    ) -> Self {
        let arena = Bump::new();
        let value = |json| Value::from_json(json, &arena);
        let mut request = SyntheticRequest::new(Gvk::of(value(object)), plural, value(object), operation);
        (request.subresource, request.user_info) = (subresource, value(user));
        if let Some(old) = old.filter(|_| operation == Operation::Update) {
            request.old_object = value(old);
        }
        Self::new(request.build(&arena).to_json())
    }

    pub(super) fn world(&self, kinds: &KnownKinds) -> World<'_> {
        let mut own = Offline::default();
        (own.kinds, own.is_whole_cluster) = (kinds.clone(), true);
        let bindings = bindings_for(&self.cluster_roles, &self.request["userInfo"]["username"]);
        self.objects.iter().chain(&bindings).for_each(|object| own.add_object(object));
        if !self.cluster_roles.is_empty() {
            own.set_roles(&json!({"roles": [], "clusterRoles": self.cluster_roles}));
        }
        World { case: self, own }
    }

    pub(super) fn judged_by(
        &self,
        snapshot: &Snapshot,
        world: &World<'_>,
        positions: Positions<'_>,
    ) -> Judged {
        let (scratch, mut judged) = (Scratch::default(), Judged::default());
        let value = Value::from_json(&self.request, scratch.arena());
        let is_owned = self.request["kind"]["kind"] == "ReplicaSet"
            && !self.request["object"]["metadata"]["ownerReferences"].is_null();
        for phase in PHASES.into_iter().filter(|phase| snapshot.rules().any(|(_, rule)| rule.phase == *phase))
        {
            let origin = match phase {
                // The command line lets a classic rule pass without the source of its clone.
                Phase::Generate => Origin::Admission,
                // Elsewhere usher spares a Deployment's ReplicaSet a second verdict, which is not the policy's doing.
                _ if is_owned => Origin::Background,
                _ => Origin::Offline,
            };
            let Ok(request) = Request::new(value, origin) else { break };
            let rt = Runtime::new(&scratch, world, Budget::full());
            match snapshot.evaluate(phase.into(), &request, &rt) {
                Ok(outcome) => judged.add(phase, &request, outcome, positions),
                Err(_) => judged.effects.is_broken = true,
            }
        }
        judged
    }
}

/// What grants these ClusterRoles to a user.
pub fn bindings_for(cluster_roles: &[String], user: &Json) -> Vec<Json> {
    let binding = |role: &String| {
        json!({
            "apiVersion": "rbac.authorization.k8s.io/v1",
            "kind": "ClusterRoleBinding",
            "metadata": {"name": role},
            "roleRef": {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": role},
            "subjects": [{"apiGroup": "rbac.authorization.k8s.io", "kind": "User", "name": user}],
        })
    };
    cluster_roles.iter().map(binding).collect()
}

impl Lookup for World<'_> {
    fn fetch(&self, query: &Query<'_>, wait: Option<Wait<'_>>) -> Result<Arc<Document>, LookupError> {
        if matches!(query, Query::Image { .. } | Query::Global { .. }) && !self.case.answer.is_null() {
            let mut answer = self.case.answer.clone();
            if matches!(query, Query::Image { question: Question::Data, .. }) && answer.is_object() {
                answer["configData"] = answer["config"].take();
            }
            return Ok(Arc::new(Document::from_json(&answer)));
        }
        let is_empty = |found: &Arc<Document>| {
            found.value().get("items").unwrap_or(found.value()).as_array().is_some_and(<[_]>::is_empty)
        };
        let found = match &self.case.base {
            None => self.own.fetch(query, wait),
            Some(base) => self
                .own
                .given(query)
                .ok()
                .filter(|it| !is_empty(it))
                .map_or_else(|| base.fetch(query, wait), Ok),
        };
        // The files imply a resource's Namespace, however it is asked for.
        if let (Err(_), Query::Api { path, .. }) = (&found, query)
            && let Some(name) =
                path.strip_prefix("/api/v1/namespaces/").filter(|it| self.case.request["namespace"] == *it)
        {
            return self.fetch(&Query::Namespace { name }, wait);
        }
        // Without a cluster a classic rule goes on where a lookup has no answer. In one it fails.
        found.map_err(|error| match error {
            LookupError::Offline(reason)
                if matches!(query, Query::ConfigMap { .. } | Query::Image { .. }) =>
            {
                LookupError::NotFound(reason)
            }
            other => other,
        })
    }
}

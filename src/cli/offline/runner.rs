//! Takes each resource through the policies, phase by phase and one policy at a time.

use std::sync::Arc;

use super::request::Requests;
use super::{Evaluated, Evaluation, Observer, PolicyInfo, Resource, Response, RuleResult, Values};
use crate::cli::progress;
use crate::engine::generate::labels::labelled;
use crate::engine::{self, CompiledPolicy, Effect, Family, Phase, Policies, Request, Selection, Snapshot};
use crate::expr::{Budget, Lookup, Runtime, Scratch};
use crate::lookups::images::Images;
use crate::lookups::offline::{KnownKinds, Offline};
use crate::policy::gatekeeper::Config;
use crate::policy::{Diagnostic, Operation};
use crate::report::with_inputs;
use crate::value::{Document, Value};

/// What follows mutation, in the API server's order.
const LATER_PHASES: [Phase; 4] = [Phase::Validate, Phase::MutateExisting, Phase::Generate, Phase::Delete];

pub struct Runner {
    pub(super) snapshot: Snapshot,
    /// One for each policy of the snapshot, in its order.
    pub(super) policies: Vec<PolicyInfo>,
    pub(super) gatekeeper_configs: Vec<Config>,
    pub(super) exception_count: usize,
    pub(super) values: Values,
    pub(super) user_info: Document,
    pub(super) lookup: Offline,
    pub(super) warnings: Vec<Diagnostic>,
}

impl Runner {
    pub fn policies(&self) -> &[PolicyInfo] {
        &self.policies
    }

    pub fn lookup(&self) -> &Offline {
        &self.lookup
    }

    pub fn kinds(&self) -> &KnownKinds {
        &self.lookup.kinds
    }

    pub fn gatekeeper_configs(&self) -> &[Config] {
        &self.gatekeeper_configs
    }

    /// What the files do not say is asked of `cluster`.
    pub fn use_cluster(&mut self, cluster: Arc<dyn Lookup + Send + Sync>, has_inventory: bool) {
        (self.lookup.cluster, self.lookup.cluster_has_inventory) = (Some(cluster), has_inventory);
    }

    /// As in Kyverno, signatures are always fetched, and images' data only on request.
    pub fn use_registries(&mut self, registries: Images, fetches_image_data: bool) {
        (self.lookup.registries, self.lookup.fetches_image_data) = (Some(registries), fetches_image_data);
    }

    /// What is suspect in the files, but did not keep them from loading.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// Whether any policy can mutate or generate an object.
    pub fn yields_objects(&self) -> bool {
        let mut rules = self.policies.iter().flat_map(|policy| &policy.compiled.rules);
        rules.any(|rule| !matches!(rule.phase, Phase::Validate | Phase::Delete))
    }

    pub fn announcement(&self, resources: usize) -> String {
        let rules: usize = self.policies.iter().map(|policy| policy.rule_names.len().max(1)).sum();
        let exceptions = match self.exception_count {
            0 => String::new(),
            count => format!(" with {count} exception(s)"),
        };
        format!("Applying {rules} policy rule(s) to {resources} resource(s){exceptions}...")
    }

    /// Without an `operation`, the values decide on it.
    pub fn evaluate_all<'r>(
        &'r self,
        resources: &'r [Resource],
        operation: Option<Operation>,
    ) -> Vec<Evaluation<'r>> {
        progress::map("resources", resources, |resource| self.evaluate(resource, operation, None))
    }

    pub fn evaluate<'r>(
        &'r self,
        resource: &'r Resource,
        operation: Option<Operation>,
        observer: Option<Observer<'_>>,
    ) -> Evaluation<'r> {
        let scratch = Scratch::default();
        let arena = scratch.arena();
        let requests = Requests {
            resource,
            plural: arena.alloc_str(&self.kinds().plural(&resource.json)),
            subresources: &self.values.subresources,
            user_info: self.user_info.value(),
            operation,
            arena,
        };
        let object = Value::from_json(&resource.json, arena);
        let mut admission = Admission { runner: self, requests, scratch: &scratch, observer, object };
        let mut responses = admission.mutate();
        for phase in LATER_PHASES {
            responses.extend(self.policies_in(phase).map(|policy| admission.run(policy, phase)));
        }
        Evaluation { resource, responses }
    }

    /// In the order of evaluation.
    fn policies_in(&self, phase: Phase) -> impl Iterator<Item = &PolicyInfo> {
        self.policies.iter().filter(move |policy| takes_part(&policy.compiled, phase))
    }
}

/// One resource on its way through the policies. Values can differ by policy, so each gets a request of its own.
struct Admission<'r, 'a, 'o> {
    runner: &'r Runner,
    requests: Requests<'a>,
    scratch: &'a Scratch,
    observer: Option<Observer<'o>>,
    /// As the mutations so far have left it.
    object: Value<'a>,
}

impl<'r: 'a, 'a> Admission<'r, 'a, '_> {
    /// As in the webhook, digests are pinned after the other mutations, and a policy with
    /// `reinvocationPolicy: IfNeeded` runs once more if a later one has changed the object.
    fn mutate(&mut self) -> Vec<Response<'r>> {
        let (pinning, mutating): (Vec<_>, Vec<_>) =
            self.runner.policies_in(Phase::Mutate).partition(|policy| only_pins_images(&policy.compiled));
        let mut responses: Vec<_> =
            mutating.into_iter().map(|policy| self.run(policy, Phase::Mutate)).collect();
        self.converge(&mut responses);
        let pinned = pinning.into_iter().map(|policy| self.run(policy, Phase::Mutate));
        responses.extend(pinned.filter(|response| response.patched.is_some()));

        let last_change = responses.iter().rposition(|response| response.patched.is_some()).unwrap_or(0);
        let earlier =
            responses.iter().take(last_change).filter(|it| !it.rules.is_empty() && !it.went_wrong());
        let reinvoked: Vec<_> = earlier.map(|it| it.policy).filter(|it| is_reinvoked(&it.compiled)).collect();
        let again = reinvoked.into_iter().map(|policy| self.run(policy, Phase::Mutate));
        responses.extend(again.filter(|response| response.patched.is_some() || response.went_wrong()));
        responses
    }

    /// Gatekeeper's mutators run again until a round changes nothing.
    fn converge(&mut self, responses: &mut Vec<Response<'r>>) {
        let is_mutator = |policy: &&PolicyInfo| policy.compiled.family == Family::Gatekeeper;
        let mutators: Vec<_> = self.runner.policies_in(Phase::Mutate).filter(is_mutator).collect();
        let Some(&last) = mutators.last().filter(|_| !responses.iter().any(Response::went_wrong)) else {
            return;
        };
        for _ in &mutators {
            let before = self.object;
            let round: Vec<_> = mutators.iter().map(|policy| self.run(policy, Phase::Mutate)).collect();
            let has_settled = self.object == before;
            responses.extend(
                round.into_iter().filter(|it| it.went_wrong() || !has_settled && it.patched.is_some()),
            );
            if has_settled {
                return;
            }
        }
        let rules = vec![RuleResult::unevaluated(&last.compiled, "the mutators do not converge")];
        responses.push(Response { policy: last, phase: Phase::Mutate, rules, patched: None });
    }

    fn run(&mut self, policy: &'r PolicyInfo, phase: Phase) -> Response<'r> {
        let before = self.object;
        let rules = self
            .evaluate(&policy.compiled, phase)
            .unwrap_or_else(|reason| vec![RuleResult::unevaluated(&policy.compiled, &reason)]);
        let is_changed = !self.object.same(before) && self.object != before;
        Response { policy, phase, rules, patched: is_changed.then(|| self.object.to_json()) }
    }

    fn evaluate(&mut self, policy: &'r CompiledPolicy, phase: Phase) -> Result<Vec<RuleResult>, String> {
        let (runner, resource, arena) = (self.runner, self.requests.resource, self.scratch.arena());
        let values = runner.values.resolve(&policy.metadata.name, resource.name(), arena);
        let request = match &resource.payload {
            Some(payload) => Request::payload_in(payload.mode, self.object),
            None => self.requests.about(self.object, &values).map_err(|error| error.to_string())?,
        };
        let (snapshot, rt) = (&runner.snapshot, &Runtime::new(self.scratch, &runner.lookup, Budget::full()));
        if self.observer.is_some() {
            rt.start_trail();
        }
        let selection = Selection { policies: Policies::Only(policy), ..phase.into() };
        let outcome = snapshot.evaluate(selection, &request, rt).map_err(|halt| halt.to_string())?;
        if let Some(observer) = self.observer {
            observer(&Evaluated { snapshot, policy, phase, request: &request, outcome, rt });
        }
        let results = with_inputs(self.object, outcome.results);
        let results = results
            .flat_map(|(it, before)| with_effects(it, before, outcome.object, runner.kinds()))
            .collect();
        // The webhook, too, drops all of a policy's patches if one of its rules goes wrong.
        let is_sound = !outcome.results.iter().any(|result| result.status.is_bad());
        if phase == Phase::Mutate && is_sound && !outcome.object.same(self.object) {
            self.object = outcome.object.copy_into(arena);
        }
        Ok(results)
    }
}

/// A MutatingPolicy without targets has patched the resource already, as if at admission.
fn takes_part(policy: &CompiledPolicy, phase: Phase) -> bool {
    let has = |phase| policy.rules.iter().any(|rule| rule.phase == phase);
    has(phase) && !(phase == Phase::MutateExisting && policy.family == Family::Cel && has(Phase::Mutate))
}

fn only_pins_images(policy: &CompiledPolicy) -> bool {
    policy.rules.iter().all(|rule| rule.phase != Phase::Mutate || rule.pins_images())
}

fn is_reinvoked(policy: &CompiledPolicy) -> bool {
    policy.family == Family::Cel && !policy.mutates_only_once() && !only_pins_images(policy)
}

/// A rule with targets gets a result for each of them.
fn with_effects(
    result: &engine::RuleResult<'_>,
    before: Value<'_>,
    trigger: Value<'_>,
    kinds: &KnownKinds,
) -> Vec<RuleResult> {
    if result.rule.phase == Phase::MutateExisting && !result.effects.is_empty() {
        let of_target = |effect: &Effect<'_>| RuleResult {
            target: Some(Resource::object(effect.object.to_json())),
            ..RuleResult::new(&engine::RuleResult {
                status: effect.status,
                message: effect.message,
                ..*result
            })
        };
        return result.effects.iter().map(of_target).collect();
    }
    let generated = result.effects.iter().map(|effect| {
        // Kyverno's command line shows the labels only for its classic kinds.
        let mut object = match result.policy.family {
            Family::Classic => labelled(effect, result, trigger),
            Family::Cel | Family::Gatekeeper => effect.object.to_json(),
        };
        kinds.clear_namespace(&mut object);
        Resource::object(object)
    });
    let own = RuleResult::new(result);
    vec![RuleResult {
        generated: generated.collect(),
        finding: own.finding.with_mutated_fields(result, before),
        ..own
    }]
}

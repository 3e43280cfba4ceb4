//! The form that policies of every family compile to.

use std::sync::Arc;
use std::time::Duration;

use super::cel_rule::{self, CelRule};
use super::classic::{self, ClassicRule};
use super::cleanup::{self, CleanupRule};
use super::gatekeeper::{self, ConstraintRule, MutatorRule, Part, Parts};
use super::matching::Matcher;
use super::validate::{BarePatterns, Enforcement};
use super::variables::images::Extractors;
use super::{CompiledException, Reaction, RuleResult, Scope, Settings, Snapshot, Verdict};
use crate::expr::{Eval, precompiling};
use crate::policy::cel::webhook_prefix;
use crate::policy::{
    Definition, Diagnostic, Diagnostics, FailurePolicy, Invalid, Loaded, Metadata, PolicySet, report_source,
};

/// The webhook call, or the background job, that a rule belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Phase {
    Mutate,
    Validate,
    /// This and the next act on other objects, once the request has been admitted.
    Generate,
    MutateExisting,
    /// Runs on a schedule. An object that passes is deleted.
    Delete,
}

impl Phase {
    pub const REACTING: [Self; 2] = [Self::Generate, Self::MutateExisting];
}

/// Each has its own exceptions and its own wording of denials.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// ClusterPolicy and Policy.
    Classic,
    Cel,
    /// Constraints and mutators, to which no exception applies.
    Gatekeeper,
}

pub struct CompiledPolicy {
    pub api_version: String,
    pub kind: String,
    pub family: Family,
    pub metadata: Metadata,
    /// `NAME`, or `NAMESPACE/NAME` for a namespaced policy. Gatekeeper's are `KIND/NAME`.
    pub key: String,
    /// As written, then those that autogen made.
    pub rules: Box<[Rule]>,
    pub failure_policy: FailurePolicy,
    /// The timeout of a policy that ignores failures. One call runs the mutations of all policies, with the longest
    /// timeout among them, and such a policy must not use up the time of those that have to answer.
    pub patience: Option<Duration>,
    pub admission: bool,
    pub background: bool,
    pub emit_warning: bool,
    /// Whether it has `webhookConfiguration.matchConditions`.
    pub has_match_conditions: bool,
    /// `applyRules: One`.
    pub(super) stops_at_first: bool,
    /// Roles take a lookup, so `request` holds them only for a policy that mentions them.
    pub(super) reads_roles: bool,
}

pub struct Rule {
    pub name: String,
    pub phase: Phase,
    pub matcher: Matcher,
    pub enforcement: Enforcement,
    pub extractors: Extractors,
    /// Autogen applies it to the Pod templates of controllers.
    pub covers_pod_templates: bool,
    /// Why the rule that was written does not compile. `body` then stands in for it, and its pass is this error.
    pub fault: Option<Box<str>>,
    pub body: Body,
}

#[expect(clippy::large_enum_variant, reason = "a box would cost every classic rule one more indirection")]
pub enum Body {
    Classic(ClassicRule),
    Cel(CelRule),
    Cleanup(CleanupRule),
    Constraint(Box<ConstraintRule>),
    Mutator(Box<MutatorRule>),
}

impl Rule {
    pub fn verifies_images(&self) -> bool {
        matches!(&self.body, Body::Classic(rule) if rule.verifies_images())
            || matches!(&self.body, Body::Cel(rule) if rule.verifies_images())
    }

    /// The mutating half of an image rule. It runs after all other mutations, and has no result of its own.
    #[inline]
    pub fn pins_images(&self) -> bool {
        self.phase == Phase::Mutate && self.verifies_images()
    }

    /// Of a rule whose result follows from its patterns alone, once it matches and no exception applies.
    pub(super) fn bare_patterns(&self) -> Option<BarePatterns<'_>> {
        if let (Body::Classic(rule), None) = (&self.body, &self.fault) { rule.bare_patterns() } else { None }
    }

    /// For a rule of one of [`Phase::REACTING`].
    pub fn reaction(&self) -> Option<&Reaction> {
        match &self.body {
            Body::Classic(rule) => rule.reaction.as_deref(),
            Body::Cel(rule) => rule.reaction.as_deref(),
            Body::Cleanup(_) | Body::Constraint(_) | Body::Mutator(_) => None,
        }
    }
}

impl Body {
    /// For a request that the rule matches. `None` means that there was nothing to decide.
    #[inline]
    pub(super) fn evaluate<'a>(
        &'a self,
        scope: &Scope<'a>,
        exceptions: &[&'a CompiledException],
        result: &mut RuleResult<'a>,
    ) -> Eval<'a, Option<Verdict<'a>>> {
        match self {
            Self::Classic(rule) => rule.evaluate(scope, exceptions, result),
            Self::Cel(rule) => rule.evaluate(scope, exceptions, result).map(Some),
            Self::Cleanup(rule) => rule.evaluate(scope).map(Some),
            Self::Constraint(rule) => rule.evaluate(scope, result),
            Self::Mutator(rule) => rule.evaluate(scope).map(Some),
        }
    }
}

impl CompiledPolicy {
    /// The namespace that a namespaced policy is confined to.
    #[inline]
    pub fn namespace(&self) -> Option<&str> {
        Some(self.metadata.namespace.as_str()).filter(|namespace| !namespace.is_empty())
    }

    /// The `source` of its entries in reports.
    pub fn report_source(&self) -> &'static str {
        if self.family == Family::Gatekeeper { "gatekeeper" } else { report_source(&self.kind) }
    }

    /// What the names and paths of its webhooks start with. A constraint's kind can have any name.
    #[inline]
    pub fn webhook_prefix(&self) -> &'static str {
        if self.family == Family::Gatekeeper { "" } else { webhook_prefix(&self.kind) }
    }

    /// What exceptions call it.
    pub(super) fn exception_key(&self) -> &str {
        if self.family == Family::Classic { &self.key } else { &self.metadata.name }
    }

    /// Whether it mutates with `reinvocationPolicy: Never`, which is the default of the CEL kinds.
    pub fn mutates_only_once(&self) -> bool {
        let is_once =
            |rule: &Rule| matches!(&rule.body, Body::Cel(cel) if !cel.reinvokes && !cel.verifies_images());
        self.family == Family::Cel
            && self.rules.iter().any(|rule| rule.phase == Phase::Mutate && is_once(rule))
    }

    /// Policies run in this order. The CEL kinds mutate before the classic ones, as in Kyverno, and cluster-wide
    /// policies are decided before any tenant's can use up the time. Gatekeeper's run by kind, and then by name.
    pub fn order(&self) -> impl Ord + use<'_> {
        let Metadata { name, namespace, .. } = &self.metadata;
        (
            !self.mutates_only_once(),
            !namespace.is_empty(),
            (self.family == Family::Gatekeeper).then_some(&self.kind),
            self.family == Family::Classic,
            name,
            namespace,
            &self.kind,
        )
    }
}

/// One document, ready to go into a [`Snapshot`].
#[derive(Clone)]
pub enum Compiled {
    Policy(Arc<CompiledPolicy>),
    Exception(Arc<CompiledException>),
    /// One of Gatekeeper's objects that serve its policies.
    Part(Part),
}

impl Compiled {
    pub fn new(loaded: &Loaded) -> Result<Self, Diagnostic> {
        Self::compile(loaded).map_err(|invalid| loaded.origin.error(invalid))
    }

    /// As [`Self::new`], with the path of the field that is at fault.
    pub fn compile(loaded: &Loaded) -> Result<Self, Invalid> {
        precompiling(|| match &loaded.definition {
            Definition::Policy(policy) => {
                classic::compile(policy, &loaded.json).map(Arc::new).map(Self::Policy)
            }
            Definition::Exception(exception) => {
                CompiledException::classic(exception, &loaded.json).map(Arc::new).map(Self::Exception)
            }
            Definition::Cel(policy) => cel_rule::compile(policy, loaded).map(Arc::new).map(Self::Policy),
            Definition::CelException(exception) => {
                CompiledException::of_cel(exception).map(Arc::new).map(Self::Exception)
            }
            Definition::Cleanup(policy) => cleanup::compile(policy, loaded).map(Arc::new).map(Self::Policy),
            Definition::Gatekeeper(object) => gatekeeper::compile(object, loaded),
            Definition::Binding(_) => Err(Invalid::new("a binding has no effect without its policy")),
        })
    }
}

impl Snapshot {
    /// Fails, with every reason, unless the whole set compiles.
    pub fn compile(set: &PolicySet, settings: Settings) -> Result<Self, Diagnostics> {
        let mut errors = Vec::new();
        let compiled =
            set.items.iter().filter_map(|item| Compiled::new(item).map_err(|error| errors.push(error)).ok());
        let snapshot = Self::of(compiled, settings);
        if errors.is_empty() { Ok(snapshot) } else { Err(Diagnostics(errors)) }
    }

    pub fn of(documents: impl IntoIterator<Item = Compiled>, settings: Settings) -> Self {
        let (mut policies, mut exceptions, mut parts) = (Vec::new(), Vec::new(), Parts::default());
        for document in documents {
            match document {
                Compiled::Policy(policy) => policies.push(policy),
                Compiled::Exception(exception) => exceptions.push(exception),
                Compiled::Part(part) => parts.add(part),
            }
        }
        let mut snapshot = Self::new(policies, exceptions, settings);
        snapshot.gatekeeper = parts;
        snapshot
    }
}

//! Rules that act on other objects once a trigger exists: when they run, and what they ask for.

use serde_json::Value as Json;

use super::Status;
use crate::expr::Kinds;
use crate::policy::Operation;
use crate::value::Value;

/// One object that a rule wants to exist, or one target that it looked at.
#[derive(Clone, Copy)]
pub struct Effect<'a> {
    /// Anything but a pass leaves the target as it is.
    pub status: Status,
    pub message: &'a str,
    pub object: Value<'a>,
    /// The source of a clone, or the target before the patch. Null for an object made from `data`.
    pub origin: Value<'a>,
    /// How a target was found, which matters when it is a subresource.
    pub through: Option<&'a Kinds>,
}

impl<'a> Effect<'a> {
    pub(super) fn new(object: Value<'a>, origin: Value<'a>) -> Self {
        Self { status: Status::Pass, message: "", object, origin, through: None }
    }
}

/// What the leader has to know of a generate or mutate-existing rule without evaluating it.
#[derive(Clone, Debug, Default)]
pub struct Reaction {
    pub triggers: Vec<Kinds>,
    /// What it writes, as far as no variable hides that, each with its namespace if that is fixed.
    pub writes: Vec<(Kinds, String)>,
    /// Triggers that exist already count whenever the policy is created or changed.
    pub covers_existing: bool,
    /// Later changes of a trigger do not.
    pub ignores_changes: bool,
    pub synchronizes: bool,
    /// What it generated goes when the rule does.
    pub owns_downstream: bool,
    /// Changes with the name, kind or source of what a classic rule generates. What the rule generated under
    /// another blueprint is left alone.
    pub blueprint: String,
    pub server_side_apply: bool,
    /// usher's own writes do not trigger it.
    pub skips_own_writes: bool,
    /// It depends on the user or the old object, which no watch shows.
    pub needs_request: bool,
    pub on_delete: bool,
    pub on_connect: bool,
    /// Two evaluations of one trigger can differ: it draws random text or reads the clock.
    pub is_volatile: bool,
}

/// Words that show that an expression may read more of a request than its object. One that is used in
/// another sense costs a hand-over, and nothing else.
const REQUEST_WORDS: [&str; 11] = [
    "userInfo",
    "serviceAccountName",
    "oldObject",
    // In a request it is that of the old object.
    "resourceVersion",
    "authorizer",
    "request.roles",
    "request.clusterRoles",
    "request.uid",
    "request.options",
    "(request)",
    "{request}",
];

impl Reaction {
    /// What the text of a rule and its triggers tell. `operations` are those that it names.
    pub(super) fn of(written: &[&Json], triggers: Vec<Kinds>, operations: &[Operation]) -> Self {
        let says = |words: &[&str]| written.iter().any(|json| mentions(json, words));
        let is_unwatchable = |kinds: &Kinds| kinds.is_any() || !kinds.subresource.is_empty();
        let has_subresource = triggers.iter().any(|kinds| !kinds.subresource.is_empty());
        let only_deletes = !operations.is_empty() && operations.iter().all(|it| *it == Operation::Delete);
        Self {
            needs_request: says(&REQUEST_WORDS) || triggers.iter().any(is_unwatchable) || only_deletes,
            on_delete: operations.contains(&Operation::Delete) || says(&["DELETE"]),
            on_connect: has_subresource,
            is_volatile: says(&["random(", "time_now", "time_since", "time.now"]),
            skips_own_writes: true,
            triggers,
            ..Self::default()
        }
    }

    pub fn takes_requests(&self) -> bool {
        Operation::ALL.into_iter().any(|operation| self.hands_over(operation))
    }

    /// Whether the replica that admits such a request has to pass it to the leader.
    pub fn hands_over(&self, operation: Operation) -> bool {
        match operation {
            _ if self.ignores_changes => false,
            Operation::Create | Operation::Update => self.needs_request,
            Operation::Delete => self.on_delete,
            Operation::Connect => self.on_connect,
        }
    }
}

fn mentions(json: &Json, words: &[&str]) -> bool {
    let has_word = |text: &str| {
        let text = text.replace(' ', "");
        words.iter().any(|word| text.contains(word))
    };
    match json {
        Json::String(text) => has_word(text),
        Json::Array(items) => items.iter().any(|item| mentions(item, words)),
        Json::Object(members) => {
            members.iter().any(|(key, member)| key.contains("{{") && has_word(key) || mentions(member, words))
        }
        _ => false,
    }
}

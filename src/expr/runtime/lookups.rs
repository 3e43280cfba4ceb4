//! How an attempt looks things up: what a policy may ask, how long it may wait, and what the answer costs.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Runtime;
use crate::expr::rego::Inventory;
use crate::expr::{Eval, Fault, Halt, LookupError, Query, Wait};
use crate::value::{Document, Value};

impl<'a> Runtime<'a> {
    /// Keeps later lookups inside a namespace, or with `None` frees them.
    #[inline]
    pub fn confine(&self, policy_namespace: Option<&'a str>) {
        self.policy_namespace.set(policy_namespace);
    }

    /// Lets later lookups wait no longer than this in all, or with `None` until the deadline.
    #[inline]
    pub fn limit_waiting(&self, patience: Option<Duration>) {
        self.patience.set(patience);
    }

    /// Runs lookups of what belongs to no namespace and is no secret, such as a resource's schema.
    pub fn unconfined<T>(&self, look_up: impl FnOnce() -> T) -> T {
        let policy_namespace = self.policy_namespace.take();
        let found = look_up();
        self.policy_namespace.set(policy_namespace);
        found
    }

    /// The namespace that lookups are confined to.
    pub fn policy_namespace(&self) -> Option<&'a str> {
        self.policy_namespace.get()
    }

    /// The answer to `query`. A thing that does not exist is an error.
    pub fn fetch(&self, query: &Query<'_>) -> Eval<'a> {
        self.ask(query).map_err(|error| self.lookup_fault(error))
    }

    /// The answer to `query`, or `None` if there is no such thing.
    pub fn fetch_if_exists(&self, query: &Query<'_>) -> Eval<'a, Option<Value<'a>>> {
        match self.ask(query) {
            Ok(value) => Ok(Some(value)),
            Err(LookupError::NotFound(_)) => Ok(None),
            Err(error) => Err(self.lookup_fault(error)),
        }
    }

    pub(in crate::expr) fn inventory(&self) -> Eval<'a, Inventory> {
        let wait = self.budget.get().deadline.map(Wait::until);
        self.lookup.inventory(wait).map_err(|error| self.lookup_fault(error))
    }

    fn wait_for(&self, query: &Query<'_>) -> Result<Arc<Document>, LookupError> {
        let reserve = |bytes| self.check_memory(bytes);
        let Some(deadline) = self.budget.get().deadline else { return self.lookup.fetch(query, None) };
        let own = self.patience.get().map(|left| Instant::now() + left).filter(|own| *own < deadline);
        let answer =
            self.lookup.fetch(query, Some(Wait { deadline: own.unwrap_or(deadline), reserve: &reserve }));
        let Some(own) = own else { return answer };
        self.patience.set(Some(own.saturating_duration_since(Instant::now())));
        match answer {
            // The other policies still have their time.
            Err(LookupError::Halt(Halt::Deadline)) => Err(LookupError::Failed(format!(
                "no answer about {} within the policy's timeout",
                query.subject()
            ))),
            other => other,
        }
    }

    fn ask(&self, query: &Query<'_>) -> Result<Value<'a>, LookupError> {
        self.spend(64)?;
        if let Some(policy_namespace) = self.policy_namespace.get().filter(|own| !query.stays_within(own)) {
            let subject = query.subject();
            return Err(LookupError::Failed(format!(
                "a policy in namespace {policy_namespace} may not read {subject}"
            )));
        }
        if self.policy_namespace.get().is_some()
            && query.calls_a_service()
            && !self.tenants_call_services.get()
        {
            let why =
                "a namespaced policy may call a service only if usher runs with --allow-namespaced-http";
            return Err(LookupError::Failed(why.into()));
        }
        let document = self.wait_for(query)?;
        if query.is_a_call() {
            self.hold(document.size())?;
        }
        let is_secret = match query {
            Query::Global { name, .. } => self.lookup.holds_secrets(name),
            _ => query.is_a_call() && has_secret(document.value()),
        };
        self.conceals.set(self.conceals.get() || is_secret);
        let is_cached = Arc::strong_count(&document) > 1;
        let document = self.scratch.documents.push_get(document);
        if is_cached {
            self.derive_from(document);
        }
        Ok(document.value())
    }

    fn lookup_fault(&self, error: LookupError) -> Fault<'a> {
        match error {
            LookupError::Halt(Halt::Miss) if self.serves_tenant.get() => Halt::Tenant.into(),
            LookupError::Halt(halt) => halt.into(),
            LookupError::Offline(message) => Fault::Offline(self.arena().alloc_str(&message)),
            other => Fault::Lookup(self.text(format_args!("{other}"))),
        }
    }
}

/// Whether the answer to a call is a Secret or a token, or a list that holds one.
fn has_secret(answer: Value<'_>) -> bool {
    let is_secret =
        |object: &Value<'_>| matches!(object.field("kind").text(), "Secret" | "SecretList" | "TokenRequest");
    is_secret(&answer) || answer.items().iter().chain(answer.field("items").items().first()).any(is_secret)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::expr::{Budget, Lookup, Scratch};

    #[test]
    fn the_answers_to_calls_count_as_memory() {
        struct Verbose;
        impl Lookup for Verbose {
            fn fetch(&self, _: &Query<'_>, _: Option<Wait<'_>>) -> Result<Arc<Document>, LookupError> {
                Ok(Document::copy_of("x".repeat(1 << 20).as_str().into()).into())
            }
        }
        let scratch = Scratch::default();
        let rt = Runtime::new(&scratch, &Verbose, Budget::INLINE);
        let call = Query::Api { method: "GET", path: "/api/v1/pods", body: Value::Null };
        assert_eq!((0..20).find_map(|_| rt.fetch(&call).err()), Some(Halt::Memory.into()));
    }
}

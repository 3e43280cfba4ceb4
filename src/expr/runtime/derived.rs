//! Keeps what expressions work out from a cached object, such as the parsed JSON in a ConfigMap, until that object
//! changes. A review then pays for a long list only when it is the first to meet it.

use super::Runtime;
use crate::expr::Eval;
use crate::value::{ArenaVec, Derivation, Document, Value};

/// What all kept values may take. Past it, each review works them out again.
const MOST_BYTES: usize = 32 << 20;

/// How many documents are searched for a value's source. A rule derives from what it has just looked up.
const RECENT: usize = 16;

/// A list of the documents that outlive this attempt, latest first.
pub(super) struct Lasting<'a> {
    document: &'a Document,
    earlier: Option<&'a Lasting<'a>>,
}

impl<'a> Runtime<'a> {
    /// Lets values that are derived from `document` be kept with it. It must outlive many reviews.
    pub fn derive_from(&self, document: &'a Document) {
        self.lasting.set(Some(self.arena().alloc(Lasting { document, earlier: self.lasting.get() })));
    }

    /// The result of `compute`, which must depend on `source`, `function` and `argument` alone.
    #[inline]
    pub fn derive(
        &self,
        source: Value<'_>,
        (function, argument): (&'static str, &str),
        compute: impl Fn() -> Eval<'a>,
    ) -> Eval<'a> {
        self.kept(source, (function, argument), &compute)?.map_or_else(compute, Ok)
    }

    /// As [`Self::derive`], but gives `None` and computes nothing where the result cannot be kept.
    #[inline]
    pub fn kept(
        &self,
        source: Value<'_>,
        (function, argument): (&'static str, &str),
        compute: &dyn Fn() -> Eval<'a>,
    ) -> Eval<'a, Option<Value<'a>>> {
        let derivation = self.lasting.get().and_then(|_| Derivation::new(source, function, argument));
        derivation.map_or(Ok(None), |derivation| self.recall(derivation, compute))
    }

    fn recall(&self, derivation: Derivation, compute: &dyn Fn() -> Eval<'a>) -> Eval<'a, Option<Value<'a>>> {
        let mut recent = std::iter::successors(self.lasting.get(), |it| it.earlier).take(RECENT);
        let Some(source) = recent.find(|it| it.document.is_source_of(&derivation)) else { return Ok(None) };
        let derived = match source.document.derived(&derivation) {
            Some(derived) => derived,
            None => {
                // Tenants cannot take the room of cluster-wide rules.
                let limit = if self.serves_tenant.get() { MOST_BYTES / 2 } else { MOST_BYTES };
                let room = || limit.saturating_sub(Document::derived_bytes());
                if room() < source.document.size() {
                    return Ok(None);
                }
                let value = compute()?;
                if room() < value.footprint() {
                    return Ok(Some(value));
                }
                source.document.keep_derived(derivation, value)
            }
        };
        if matches!(derived.value(), Value::Array(_) | Value::Object(_)) {
            self.derive_from(derived);
        }
        Ok(Some(derived.value()))
    }

    /// Whether a long, cached list holds `text`. `None` for any other list, which the caller searches itself.
    #[inline]
    pub(in crate::expr) fn lists(&self, items: &'a [Value<'a>], text: &str) -> Eval<'a, Option<bool>> {
        let sorted = self.kept(Value::Array(items), ("sorted strings", ""), &|| {
            self.reserve(size_of_val(items))?;
            self.spend(items.len())?;
            let strings = items.iter().copied().filter(|item| item.as_str().is_some());
            let mut strings = ArenaVec::from_iter_in(strings, self.arena());
            strings.sort_unstable_by_key(|it| it.text());
            Ok(Value::Array(strings.into_bump_slice()))
        })?;
        Ok(sorted.map(|sorted| sorted.items().binary_search_by_key(&text, |it| it.text()).is_ok()))
    }
}

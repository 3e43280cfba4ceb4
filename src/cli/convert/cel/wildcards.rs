//! Kyverno's `*` and `?` in CEL.

use super::Cel;

impl Cel {
    /// Whether this text fits a pattern with Kyverno's `*` and `?`.
    pub fn fits(&self, pattern: &str) -> Self {
        let core = pattern.trim_matches('*');
        let by = |method| self.method(method, &[Self::string(core)]);
        match (pattern.starts_with('*'), pattern.ends_with('*')) {
            (false, false) if !core.contains(['*', '?']) => self.equals(&Self::string(core)),
            _ if core.is_empty() => true.into(),
            _ if core == "?" && pattern != core => self.compare("!=", &Self::string("")),
            _ if core.contains(['*', '?']) => {
                let regex =
                    regex::escape(pattern).replace("\\*", ".*").replace("\\?", ".").replace("\\-", "-");
                self.matches(&format!("(?s)^{regex}$"))
            }
            (true, true) => by("contains"),
            (true, _) => by("endsWith"),
            _ => by("startsWith"),
        }
    }

    pub fn fits_any<T: AsRef<str>>(&self, patterns: &[T]) -> Self {
        let (wild, plain): (Vec<&str>, Vec<&str>) =
            patterns.iter().map(T::as_ref).partition(|it| it.contains(['*', '?']));
        Self::any_of(std::iter::once(self.is_among(&plain)).chain(wild.iter().map(|it| self.fits(it))))
    }

    /// As [`Self::fits`], for a pattern that is known only when the policy runs.
    pub fn fits_computed(&self, pattern: &Self) -> Self {
        let replacements = [("\\", "\\E\\\\\\Q"), ("*", "\\E.*\\Q"), ("?", "\\E.\\Q")];
        let replace =
            |text: Self, (from, to)| text.method("replace", &[Self::string(from), Self::string(to)]);
        let regex = Self::string("(?s)^\\Q").plus(&replacements.into_iter().fold(pattern.clone(), replace));
        self.method("matches", &[regex.plus(&Self::string("\\E$"))])
    }
}

//! Reads CEL as text: enough to find and change names, without touching strings or comments.

/// `text` in runs, each with whether it is code and not a string literal.
pub fn runs(text: &str) -> Vec<(&str, bool)> {
    static LITERAL: std::sync::LazyLock<Result<regex::Regex, regex::Error>> = std::sync::LazyLock::new(
        || {
            regex::Regex::new(
                r#"(?s)//[^\n]*|'''.*?'''|""".*?"""|\b[rR]'[^']*'|\b[rR]"[^"]*"|'(\\.|[^'\\])*'|"(\\.|[^"\\])*""#,
            )
        },
    );
    let (mut runs, mut end) = (Vec::new(), 0);
    for literal in LITERAL.iter().flat_map(|regex| regex.find_iter(text)) {
        runs.extend([(text.get(end..literal.start()).unwrap_or_default(), true), (literal.as_str(), false)]);
        end = literal.end();
    }
    runs.push((text.get(end..).unwrap_or_default(), true));
    runs
}

/// `text` with `to` in the place of the variable, or the dotted name, `from`.
pub fn renamed(text: &str, from: &str, to: &str) -> String {
    let is_word = |character: char| character.is_alphanumeric() || character == '_';
    let mut renamed = String::new();
    for (mut rest, is_code) in runs(text) {
        while let Some((before, after)) = rest.split_once(from).filter(|_| is_code) {
            renamed.push_str(before);
            let is_part = renamed.ends_with(|it| is_word(it) || it == '.')
                || renamed.ends_with(".?")
                || after.starts_with(is_word);
            renamed.push_str(if is_part { from } else { to });
            rest = after;
        }
        renamed.push_str(rest);
    }
    renamed
}

pub fn mentions(text: &str, name: &str) -> bool {
    text.contains(name) && renamed(text, name, "").len() < text.len()
}

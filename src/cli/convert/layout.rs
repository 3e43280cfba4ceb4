//! Breaks a long CEL expression into indented lines.

use super::cel::runs;

const WIDTH: usize = 96;

/// Beyond this, indenting helps no reader.
const DEEPEST: usize = 60;

/// An expression that has lines already is a person's, and stays as it is.
pub fn lay_out(expression: &str) -> String {
    let is_written =
        expression.contains('\n') || runs(expression).iter().any(|(run, _)| run.starts_with("//"));
    if is_written { expression.to_owned() } else { lines(expression, 0) }
}

/// The first line is not indented, and the others are by at least `indent`.
fn lines(text: &str, indent: usize) -> String {
    if indent + text.len() <= WIDTH || indent > DEEPEST {
        return text.to_owned();
    }
    let (outline, margin) = (outline(text), " ".repeat(indent));
    let cut = |from: usize, to: usize| text.get(from..to).unwrap_or_default();
    if let Some((question, colon)) =
        outline.find(" ? ").zip(outline.find(" : ")).filter(|(one, other)| one < other)
    {
        let (then, otherwise) = (cut(question + 3, colon), cut(colon + 3, text.len()));
        let [then, otherwise] = [then, otherwise].map(|it| lines(it, indent + 4));
        return format!("{}\n{margin}  ? {then}\n{margin}  : {otherwise}", lines(cut(0, question), indent));
    }
    if let Some(operator) = [" || ", " && ", " + "].into_iter().find(|it| outline.contains(it)) {
        let mut filled: Vec<String> = Vec::new();
        for operand in split(text, &outline, operator) {
            // The pieces of a text share a line, and conditions and lists get one each.
            let fits = |line: &&mut String| {
                operator == " + "
                    && outline.contains("___")
                    && !operand.contains('[')
                    && indent + line.len() + operand.len() < WIDTH
            };
            match filled.last_mut().filter(fits) {
                Some(line) => line.extend([operator, operand]),
                None => filled.push(lines(operand, indent)),
            }
        }
        return filled.join(&format!("{}\n{margin}", operator.trim_end()));
    }
    let groups =
        outline.match_indices('(').map(|(start, _)| start + 1).zip(outline.match_indices(')').map(|it| it.0));
    let Some((start, end)) =
        groups.max_by_key(|(start, end)| end.saturating_sub(*start)).filter(|(start, end)| start + 20 < *end)
    else {
        return text.to_owned();
    };
    let (head, inner, tail) = (cut(0, start), cut(start, end), cut(end, text.len()));
    let mut parts = split(inner, &self::outline(inner), ", ");
    // A macro's variables stay beside its name.
    let is_variable = |part: &&&str| head.ends_with('(') && part.chars().all(char::is_alphanumeric);
    let variables = parts.iter().take(parts.len() - 1).take_while(is_variable).count();
    let variables = Vec::from_iter(parts.drain(..variables).map(|it| format!("{it},"))).join(" ");
    if head == "(" && parts.len() == 1 {
        return format!("({}{tail}", lines(inner, indent + 1));
    }
    let parts =
        Vec::from_iter(parts.into_iter().map(|it| lines(it, indent + 2))).join(&format!(",\n{margin}  "));
    let before_close = if head.ends_with('(') { String::new() } else { format!("\n{margin}") };
    format!("{head}{variables}\n{margin}  {parts}{before_close}{tail}")
}

/// `text` with its strings and all within brackets blanked, and each outermost bracket as a parenthesis.
fn outline(text: &str) -> String {
    let mut depth = 0_usize;
    let bytes = runs(text)
        .into_iter()
        .flat_map(|(run, is_code)| run.bytes().map(move |it| if is_code { it } else { b'_' }));
    let show = |byte: u8| {
        let (opens, closes) = (b"([{".contains(&byte), b")]}".contains(&byte));
        depth = (depth + usize::from(opens)).saturating_sub(usize::from(closes));
        match depth {
            1 if opens => '(',
            0 if closes => ')',
            0 if byte.is_ascii() => char::from(byte),
            _ => '_',
        }
    };
    bytes.map(show).collect()
}

fn split<'t>(mut text: &'t str, outline: &str, separator: &str) -> Vec<&'t str> {
    let take = |part: &str| {
        let (part, rest) = text.split_at_checked(part.len()).unwrap_or((text, ""));
        text = rest.strip_prefix(separator).unwrap_or(rest);
        part
    };
    outline.split(separator).map(take).collect()
}

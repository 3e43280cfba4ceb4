//! `regex_replace_all` and `regex_replace_all_literal`.
//!
//! Kubernetes has no `regex.replace`, nor has Kyverno before 1.19. Most policies replace only the start of a text, such
//! as an image's registry, and that can be said without it.

use regex_syntax::hir::{Class, Hir, HirKind, Look};

use super::{Operand, Translated, Translator, unsupported};
use crate::cli::convert::cel::Cel;
use crate::cli::convert::shape::Shape;

impl Translator<'_> {
    pub(super) fn regex_replaced(
        &mut self,
        text: &Operand,
        regex: &Operand,
        with: &str,
        is_literal: bool,
    ) -> Translated<Cel> {
        if let Some(whole) = regex.as_literal()
            && let Some((start, new)) = match is_literal || !with.contains('$') {
                true => Some((whole, with)),
                false => before_the_rest(whole, with, text.shape == Shape::Name),
            }
            && regex_syntax::parse(start)
                .is_ok_and(|it| it.properties().look_set_prefix().contains(Look::Start))
        {
            let text = text.text();
            let rest =
                text.method("substring", &[text.method("find", &[Cel::string(start)]).wrapped("size")]);
            return Ok(Cel::choose(&text.matches(whole), &Cel::string(new).plus(&rest), &text));
        }
        self.note("`regex.replace` needs usher, or Kyverno 1.19 or later");
        let with = with.replace('\\', "\\\\");
        let with = if is_literal { with } else { with_numbered_groups(&with)? };
        Ok(Cel::call("regex.replace", &[text.text(), regex.cel.clone(), Cel::string(&with)]))
    }
}

/// `START` and `NEW`, where `START(.*)$` is replaced with `NEW` and that last group.
fn before_the_rest<'t>(regex: &'t str, with: &'t str, is_one_line: bool) -> Option<(&'t str, &'t str)> {
    let (start, hir) = (regex.strip_suffix("(.*)$")?, regex_syntax::parse(regex).ok()?);
    let HirKind::Concat(parts) = hir.kind() else { return None };
    let [before @ .., last, end] = parts.as_slice() else { return None };
    let (HirKind::Capture(rest), HirKind::Look(Look::End)) = (last.kind(), end.kind()) else { return None };
    let (new, group) = with.split_once('$')?;
    let keeps_rest = group == rest.index.to_string() || group == format!("{{{}}}", rest.index);
    // `.` stops at a line break, so the start might match more within the whole than it does alone.
    let is_same_alone = is_one_line || !before.iter().any(takes_line_break);
    (keeps_rest && is_same_alone).then_some((start, new))
}

fn takes_line_break(hir: &Hir) -> bool {
    match hir.kind() {
        HirKind::Literal(literal) => literal.0.contains(&b'\n'),
        HirKind::Class(Class::Unicode(class)) => {
            class.ranges().iter().any(|range| (range.start()..=range.end()).contains(&'\n'))
        }
        HirKind::Class(Class::Bytes(_)) => true,
        other => other.subs().iter().any(takes_line_break),
    }
}

/// Go's `$1` and `${1}` as CEL's `\1`.
fn with_numbered_groups(replacement: &str) -> Translated<String> {
    let mut parts = replacement.split('$');
    let mut spelt = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let end = part.find(|it: char| !it.is_alphanumeric() && it != '_').unwrap_or(part.len());
        let group = part.strip_prefix('{').and_then(|it| it.split_once('}')).or(part.split_at_checked(end));
        match group.filter(|(name, _)| name.len() == 1 && name.parse::<u8>().is_ok()) {
            Some((number, rest)) => spelt += &format!("\\{number}{rest}"),
            None => return unsupported("CEL's replacements know only the groups 0 to 9"),
        }
    }
    Ok(spelt)
}

//! What a syntax tree reads from its roots.

use super::constant::Constant;
use super::syntax::{self, Expr, Form};
use crate::expr::Reads;

pub(in crate::expr) fn note_reads(source: &str, reads: &mut Reads) {
    _ = syntax::parse(source, |tree| {
        let mut pending = vec![tree];
        while let Some(expr) = pending.pop() {
            note(expr, reads, &mut pending);
        }
        Ok(())
    });
}

fn note<'e>(expr: &'e Expr, reads: &mut Reads, pending: &mut Vec<&'e Expr>) {
    if let Some(path) = path_of(expr) {
        reads.paths.insert(path);
        return;
    }
    match &expr.form {
        Form::Literal(Constant::String(text)) => _ = reads.strings.insert(text.to_string()),
        Form::Literal(_) | Form::Name(_) => {}
        Form::Select(operand, _) => pending.push(operand),
        Form::Call { name, target, arguments } => {
            let prefix = target.as_ref().and_then(|target| target.qualified_name());
            if prefix.as_deref() == Some("resource") {
                reads.resource_calls.push((name.clone(), arguments.iter().map(literal).collect()));
            }
            reads.functions.insert(prefix.map_or_else(|| name.clone(), |prefix| format!("{prefix}.{name}")));
            pending.extend(target.as_deref().into_iter().chain(arguments));
        }
        Form::List(items) => pending.extend(items.iter().map(|item| &item.value)),
        Form::Map(entries) => pending.extend(entries.iter().flat_map(|(key, item)| [key, &item.value])),
        Form::Message(_, fields) => pending.extend(fields.iter().map(|(_, item)| &item.value)),
    }
}

fn literal(expr: &Expr) -> Option<String> {
    if let Form::Literal(Constant::String(text)) = &expr.form { Some(text.to_string()) } else { None }
}

/// The fields that `expr` selects, if that is all it does.
fn path_of(expr: &Expr) -> Option<Vec<String>> {
    let (operand, field) = match &expr.form {
        Form::Name(name) => return Some(vec![name.clone()]),
        Form::Select(operand, field) => (&**operand, field.as_str()),
        Form::Call { name, target: None, arguments }
            if matches!(name.as_str(), "_?._" | "_[_]" | "_[?_]") =>
        {
            let [operand, Expr { form: Form::Literal(Constant::String(field)), .. }] = arguments.as_slice()
            else {
                return None;
            };
            (operand, &**field)
        }
        _ => return None,
    };
    let mut path = path_of(operand)?;
    path.push(field.to_owned());
    Some(path)
}

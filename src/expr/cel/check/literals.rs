//! List, map and message literals. Their elements may differ in type, which Kubernetes refuses.

use super::{Checked, Checker, Typed};
use crate::expr::cel::Type;
use crate::expr::cel::constant::Constant;
use crate::expr::cel::node::{Item, Node};
use crate::expr::cel::syntax::{self, Expr};

impl Checker<'_> {
    pub(super) fn list(&mut self, items: &[syntax::Item]) -> Checked {
        let (items, types): (Vec<_>, Vec<_>) =
            items.iter().map(|item| self.item(item)).collect::<Checked<_>>()?;
        Ok(Typed { node: Node::List(items), of: Type::list(common(types.iter())) })
    }

    pub(super) fn map(&mut self, entries: &[(Expr, syntax::Item)]) -> Checked {
        let (mut nodes, mut keys, mut values) = (Vec::new(), Vec::new(), Vec::new());
        for (key, item) in entries {
            let (key, (item, of)) = (self.check(key)?, self.item(item)?);
            nodes.push((key.node, item));
            keys.push(key.of);
            values.push(of);
        }
        Ok(Typed { node: Node::Map(nodes), of: Type::map(common(keys.iter()), common(values.iter())) })
    }

    /// The literals of mutations. The fields of an `Object` are not checked against any schema.
    pub(super) fn message(&mut self, expr: &Expr, name: &str, fields: &[(String, syntax::Item)]) -> Checked {
        if !(name == "JSONPatch" || name == "Object" || name.starts_with("Object.")) {
            return Err(self.undeclared(expr, name));
        }
        let mut entries = Vec::new();
        for (field, written) in fields {
            let (item, of) = self.item(written)?;
            let expected = match (name, field.as_str()) {
                ("JSONPatch", "op" | "path" | "from") => Type::STRING,
                ("JSONPatch", "value") => Type::Dyn,
                ("JSONPatch", _) => {
                    return Err(self.refuse(&written.value, format!("undefined field '{field}'")));
                }
                _ => Type::Dyn,
            };
            if !of.fits(&expected) {
                let message =
                    format!("expected type of field '{field}' is '{expected}' but provided type is '{of}'");
                return Err(self.refuse(&written.value, message));
            }
            entries.push((Node::Constant(Constant::String(field.as_str().into())), item));
        }
        Ok(Typed { node: Node::Map(entries), of: Type::Message(name.into()) })
    }

    fn item(&mut self, item: &syntax::Item) -> Checked<(Item, Type)> {
        let Typed { node, of } =
            if item.optional { self.optional(&item.value)? } else { self.check(&item.value)? };
        Ok((Item { value: node, optional: item.optional }, of))
    }
}

pub(super) fn common<'t>(mut types: impl Iterator<Item = &'t Type>) -> Type {
    let first = types.next().cloned().unwrap_or(Type::Dyn);
    types.fold(first, |common, next| common.join(next))
}

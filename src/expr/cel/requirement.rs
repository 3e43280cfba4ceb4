//! Finds the constants that a condition compares the fields of its roots with.

use super::global::Global;
use super::node::{Key, Node, Path, Relation};
use super::{Environment, Program, Val};
use crate::expr::Requirement;

impl Environment {
    /// What the roots must have for `condition` to be true.
    pub fn requirement(&self, condition: &Program) -> Requirement {
        self.required_by(&condition.node)
    }

    fn required_by(&self, node: &Node) -> Requirement {
        let each = |terms: &[Node]| terms.iter().map(|term| self.required_by(term)).collect();
        let required = match node {
            Node::And(terms) => Some(Requirement::All(each(terms))),
            Node::Or(terms) => Some(Requirement::Any(each(terms))),
            Node::Relation(Relation::Equal, sides) => {
                let [left, right] = &**sides;
                let equal = |field, other| self.compared(field, constant(other)?, false);
                equal(left, right).or_else(|| equal(right, left))
            }
            Node::Relation(Relation::In, sides) => {
                constant(&sides[1]).and_then(Val::as_list).and_then(|list| {
                    let choices = list.iter().map(|choice| self.compared(&sides[0], choice, false));
                    choices.collect::<Option<_>>().map(Requirement::Any)
                })
            }
            Node::Call(call) if call.name == "startsWith" => match call.arguments.as_slice() {
                [field, prefix] => constant(prefix).and_then(|prefix| self.compared(field, prefix, true)),
                _ => None,
            },
            _ => None,
        };
        required.unwrap_or(Requirement::NONE)
    }

    fn compared(&self, field: &Node, with: Val<'_>, is_prefix: bool) -> Option<Requirement> {
        let path = match field {
            Node::Path(path) => path,
            Node::OrValue(pair) if constant(&pair.1)?.as_str() == Some("") => &pair.0,
            _ => return None,
        };
        Some(Requirement::text(&self.fields_of(path)?, with.as_str()?, is_prefix))
    }

    fn fields_of<'p>(&self, path: &'p Path) -> Option<Vec<&'p str>> {
        let Node::Global(index) = path.base else { return None };
        let &Global::Root { name, .. } = self.globals.get(index)? else { return None };
        let fields = path
            .steps
            .iter()
            .map(|step| if let Key::Field(field) = &step.key { Some(&**field) } else { None });
        std::iter::once(Some(name)).chain(fields).collect()
    }
}

fn constant(node: &Node) -> Option<Val<'_>> {
    Some(node.as_constant()?.value())
}

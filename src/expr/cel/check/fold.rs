//! Constant folding: whatever depends on constants alone is evaluated once, here.

use crate::expr::cel::constant::Constant;
use crate::expr::cel::eval::Scope;
use crate::expr::cel::node::{Key, Node};
use crate::expr::cel::{Activation, Environment, List, Val};
use crate::expr::{Budget, NoLookup, Runtime, Scratch};

/// Small, since an expression may hold thousands of constants.
const BUDGET: Budget = Budget { fuel: 2_000, memory: 128 << 10, ..Budget::INLINE };

/// A node that fails is left as it is: the failure may never be reached, or be absorbed.
pub fn fold(node: Node) -> Node {
    match node {
        Node::Conditional(parts) if let Node::Constant(Constant::Scalar(Val::Bool(truth))) = parts[0] => {
            let [_, then, otherwise] = *parts;
            if truth { then } else { otherwise }
        }
        Node::And(terms) => fold_terms(terms, false, Node::And),
        Node::Or(terms) => fold_terms(terms, true, Node::Or),
        node if has_constant_operands(&node) => fold_closed(node),
        node => node,
    }
}

/// Leaves out the terms that cannot matter. Those before a decisive one stay, since they may call a service.
fn fold_terms(mut terms: Vec<Node>, decisive: bool, join: fn(Vec<Node>) -> Node) -> Node {
    let is = |term: &Node, truth: bool| matches!(term, Node::Constant(Constant::Scalar(Val::Bool(it))) if *it == truth);
    terms.retain(|term| !is(term, !decisive));
    terms.truncate(
        terms.iter().position(|term| is(term, decisive)).map_or(terms.len(), |position| position + 1),
    );
    match terms.pop() {
        Some(only) if terms.is_empty() && only.is_condition() => only,
        last => {
            terms.extend(last);
            let node = join(terms);
            if has_constant_operands(&node) { fold_closed(node) } else { node }
        }
    }
}

/// For a node that reads nothing from outside itself, loops included.
pub fn fold_closed(node: Node) -> Node {
    evaluate(&node).map_or(node, Node::Constant)
}

fn evaluate(node: &Node) -> Option<Constant> {
    let (scratch, environment) = (Scratch::default(), Environment::default());
    let runtime = Runtime::new(&scratch, &NoLookup, BUDGET);
    let activation = Activation::new(&environment, &[], &runtime);
    Constant::copy_of(node.value(&Scope::outermost(&activation)).ok()?, &runtime)
}

fn has_constant_operands(node: &Node) -> bool {
    let constant = |node: &Node| node.as_constant().is_some();
    match node {
        Node::Not(operand) => constant(operand),
        Node::And(terms) | Node::Or(terms) => terms.iter().all(constant),
        Node::Relation(_, operands) => operands.iter().all(constant),
        Node::List(items) => items.iter().all(|item| constant(&item.value)),
        Node::Map(entries) => entries.iter().all(|(key, item)| constant(key) && constant(&item.value)),
        Node::Path(path) | Node::HasValue(path) => {
            constant(&path.base)
                && path.steps.iter().all(|step| !matches!(&step.key, Key::Computed(key) if !constant(key)))
        }
        Node::Quantify(_, each) | Node::Collect(_, each) => {
            each.range.as_constant().and_then(|it| it.value().as_list()).is_some_and(List::is_empty)
        }
        Node::Call(call) => call.is_pure() && call.arguments.iter().all(constant),
        _ => false,
    }
}

//! What a policy's expressions may name, and their compilation.

use std::sync::Arc;

use super::check::{Checker, Strictness};
use super::constant::Constant;
use super::global::Global;
use super::library::{Body, Declaration};
use super::node::Node;
use super::shared::Identity;
use super::signature::Signature;
use super::{CompileError, Kind, Type, syntax};
use crate::value::Document;

/// The roots, variables and host functions of one policy. Every library is always present.
///
/// Declarations only add to it, so a program stays valid in the environment that compiled it, and
/// in any later copy of that.
#[derive(Clone, Debug, Default)]
pub struct Environment {
    pub(super) globals: Vec<Global>,
    pub(super) functions: Vec<Declaration>,
    pub(super) namespace: Option<Arc<str>>,
    pub(super) has_lenient_or_value: bool,
}

/// A checked expression, ready to run.
#[derive(Debug)]
pub struct Program {
    pub(super) node: Node,
    pub(super) result: Type,
    /// How deep its evaluation recurses, through variables too.
    pub(super) depth: usize,
    /// Known if its value depends on nothing but the root `object`.
    pub(super) identity: Option<Identity>,
    /// The place of that root, if it reads it.
    pub(super) object: Option<usize>,
    /// Whether computing it costs more than finding that another policy has.
    pub(super) is_costly: bool,
}

impl Environment {
    /// An environment with these roots, all of type `dyn`. The [`Host`](super::Host) supplies their values.
    pub fn with_roots(names: &[&'static str]) -> Self {
        let globals = names.iter().map(|name| Global::Root { name, declared: Type::Dyn }).collect();
        Self { globals, ..Self::default() }
    }

    /// `name` may contain dots.
    pub fn declare_root(&mut self, name: &'static str, declared: Type) {
        self.globals.push(Global::Root { name, declared });
    }

    /// Declares the roots `authorizer` and `authorizer.requestResource`, whose values come from
    /// [`authorizer`](super::authorizer) and [`request_resource`](super::request_resource).
    pub fn declare_authorizer(&mut self) {
        self.declare_root("authorizer", Type::Plain(Kind::Authorizer));
        self.declare_root("authorizer.requestResource", Type::Plain(Kind::ResourceCheck));
    }

    /// Declares `variables.NAME`, which sees all that was declared before it. It is evaluated when
    /// first read, once in an activation.
    pub fn declare_variable(&mut self, name: &str, source: &str) -> Result<(), CompileError> {
        let check = |tree: &_| Checker::new(self, source, Strictness::Checked).program(tree);
        let program = Arc::new(syntax::parse(source, check)?);
        self.globals.push(Global::Variable { name: format!("variables.{name}"), program });
        Ok(())
    }

    /// Declares `variables.NAME` with a value that is known now. What follows from it alone is worked out at once.
    pub fn declare_constant(&mut self, name: &str, json: &serde_json::Value) {
        let program = Program {
            node: Node::Constant(Constant::Json(Arc::new(Document::from_json(json)))),
            result: Type::Dyn,
            depth: 1,
            identity: Some(Identity::of(&format!("JSON {json}"))),
            object: None,
            is_costly: false,
        };
        self.globals.push(Global::Variable { name: format!("variables.{name}"), program: program.into() });
    }

    /// Declares a function that the host implements, such as `generator.Apply(string, list): bool`.
    pub fn declare_function(&mut self, signature: &'static str) -> Result<(), CompileError> {
        let malformed = || CompileError::at_offset(signature, 0, "malformed signature".into());
        let signatures = Signature::parse(signature).ok_or_else(malformed)?;
        self.functions
            .extend(signatures.into_iter().map(|signature| Declaration { signature, body: Body::Host }));
        Ok(())
    }

    /// For a namespaced policy, where `resource.Get` and its siblings take no namespace.
    pub fn set_namespace(&mut self, namespace: &str) {
        self.namespace = Some(namespace.into());
    }

    /// Makes `a.b.orValue(c)` give `c` where a key is missing, as in Kyverno. In Kubernetes that is an error.
    pub fn make_or_value_lenient(&mut self) {
        self.has_lenient_or_value = true;
    }

    pub fn compile(&self, source: &str) -> Result<Program, CompileError> {
        syntax::parse(source, |tree| Checker::new(self, source, Strictness::Checked).program(tree))
    }

    /// Also refuses an expression whose result cannot be of type `expected`.
    pub fn compile_as(&self, source: &str, expected: &Type) -> Result<Program, CompileError> {
        let program = self.compile(source)?;
        if program.result.fits(expected) {
            return Ok(program);
        }
        let message = format!("the expression must evaluate to {expected}, not {}", program.result);
        Err(CompileError::at_offset(source, 0, message))
    }

    /// CEL's other mode, which its specification also tests: a wrong name or type fails only if it is reached.
    pub fn compile_unchecked(&self, source: &str) -> Result<Program, CompileError> {
        syntax::parse(source, |tree| Checker::new(self, source, Strictness::Unchecked).program(tree))
    }
}

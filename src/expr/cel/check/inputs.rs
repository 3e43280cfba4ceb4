//! What the value of an expression depends on. That tells whether it can be folded, or shared among policies.

use crate::expr::cel::shared::Identity;

#[derive(Default)]
pub(super) struct Inputs {
    /// The place of the root `object`, if it is read.
    pub object: Option<usize>,
    /// Whether another root is read, or a function whose arguments do not settle its result, through variables too.
    pub has_more: bool,
    /// Whether it reads a root, or a variable that is no constant.
    pub has_global: bool,
    /// What the variables that it reads stand for, in the order of their mention.
    pub variables: Vec<Identity>,
    /// The position of the outermost variable of a macro that it reads.
    pub local: Option<usize>,
    /// Whether an `orValue` means something else than it does in Kubernetes.
    pub is_lenient: bool,
}

impl Inputs {
    pub fn add(&mut self, part: &Self) {
        self.object = self.object.or(part.object);
        self.has_more |= part.has_more;
        self.has_global |= part.has_global;
        self.variables.extend(&part.variables);
        self.local = self.local.into_iter().chain(part.local).min();
        self.is_lenient |= part.is_lenient;
    }

    /// Whether `object` settles the value of an expression that stands within so many variables of macros.
    pub fn are_settled(&self, locals: usize) -> bool {
        !self.has_more && self.local.is_none_or(|position| position >= locals)
    }
}

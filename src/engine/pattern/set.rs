//! Many constant patterns as one tree, so that each path of a resource is fetched once and each test made once.
//!
//! A walk proves that patterns fit, and says nothing of the others. They are then checked one by one, which gives
//! their messages. So the tree may doubt a pattern that fits, but must never clear one that does not.

use bumpalo::Bump;
use self_cell::{MutBorrow, self_cell};

use super::{Field, Map, Pattern, Scalar};
use crate::expr::{Halt, Runtime};
use crate::text::anchor::AnchorKind;
use crate::value::Value;

/// A walk gives up after this many steps, so that a huge resource uses up the budget of the rules that it concerns.
const MOST_STEPS: usize = 1 << 16;

/// The position of a pattern among those that the set was made of.
pub type Member = u32;

self_cell!(
    struct Tree {
        owner: MutBorrow<Bump>,
        #[covariant]
        dependent: Node,
    }
);

pub struct PatternSet {
    tree: Tree,
    len: usize,
}

/// What the patterns ask of the value at one path.
#[derive(Clone, Copy)]
struct Node<'a> {
    tests: &'a [Test<'a>],
    need_object: &'a [Member],
    branches: &'a [Branch<'a>],
    need_array: &'a [Member],
    each: Option<&'a Node<'a>>,
}

struct Test<'a> {
    scalar: Scalar<'a>,
    of: &'a [Member],
}

struct Branch<'a> {
    key: &'a str,
    required_by: &'a [Member],
    forbidden_by: &'a [Member],
    node: Node<'a>,
}

impl Pattern<'_> {
    /// Whether a set can hold it: it can only fit or fail, and its keys are spelled out.
    pub(super) fn is_plain(self) -> bool {
        let is_plain = |field: &Field<'_>| {
            !field.is_wildcard
                && match field.anchor {
                    None | Some(AnchorKind::Equality) => field.pattern.is_plain(),
                    anchor => anchor == Some(AnchorKind::Negation),
                }
        };
        match self {
            Self::Scalar(_) => true,
            Self::Map(map) => map.fields().all(is_plain),
            Self::List([each @ (Self::Scalar(_) | Self::Map(_)), ..]) => each.is_plain(),
            Self::List(_) => false,
        }
    }
}

impl<'a> Map<'a> {
    fn fields(&self) -> impl Iterator<Item = &'a Field<'a>> + use<'a> {
        self.anchors.iter().chain(self.others)
    }
}

impl PatternSet {
    /// Each of `patterns` must be [plain](Pattern::is_plain).
    pub fn new<'p>(patterns: impl IntoIterator<Item = Pattern<'p>>) -> Self {
        let members: Vec<_> = (0..).zip(patterns).collect();
        let tree = Tree::new(MutBorrow::new(Bump::new()), |arena| Node::of(&members, arena.borrow_mut()));
        Self { tree, len: members.len() }
    }

    /// For each pattern, whether `resource` is sure to fit it.
    pub fn fits<'a>(&self, resource: Value<'_>, rt: &Runtime<'a>) -> Result<&'a [bool], Halt> {
        let fits = rt.arena().alloc_slice_fill_copy(self.len, true);
        let mut walk = Walk { fits, steps: 0, arena: rt.arena() };
        let is_whole = walk.value(self.tree.borrow_dependent(), resource).is_some();
        rt.spend(walk.steps.min(MOST_STEPS))?;
        Ok(if is_whole { walk.fits } else { &[] })
    }
}

impl<'a> Node<'a> {
    fn of(members: &[(Member, Pattern<'_>)], arena: &'a Bump) -> Self {
        let (mut scalars, mut fields, mut elements) = (Vec::new(), Vec::new(), Vec::new());
        let (mut need_object, mut need_array) = (Vec::new(), Vec::new());
        for &(member, pattern) in members {
            match pattern {
                Pattern::Scalar(scalar) => scalars.push((scalar.written.to_string(), scalar.written, member)),
                Pattern::Map(map) => {
                    need_object.push(member);
                    fields.extend(map.fields().map(|field| (member, field)));
                }
                Pattern::List(list) => {
                    need_array.push(member);
                    match list.first() {
                        Some(Pattern::Scalar(each)) => {
                            scalars.push((each.written.to_string(), each.written, member))
                        }
                        each => elements.extend(each.map(|&each| (member, each))),
                    }
                }
            }
        }
        scalars.sort_by(|left, right| left.0.cmp(&right.0));
        let tests = scalars.chunk_by(|left, right| left.0 == right.0).filter_map(|alike| {
            let scalar = Scalar::compile(alike.first()?.1.copy_into(arena), arena);
            Some(Test { scalar, of: slice(alike.iter().map(|it| it.2), arena) })
        });
        let tests = slice(tests, arena);
        fields.sort_by_key(|(_, field)| field.key);
        let branches = fields.chunk_by(|left, right| left.1.key == right.1.key);
        Self {
            tests,
            need_object: slice(need_object, arena),
            branches: slice(branches.filter_map(|alike| Branch::of(alike, arena)), arena),
            need_array: slice(need_array, arena),
            each: (!elements.is_empty()).then(|| &*arena.alloc(Self::of(&elements, arena))),
        }
    }
}

impl<'a> Branch<'a> {
    /// `fields` have one key.
    fn of(fields: &[(Member, &Field<'_>)], arena: &'a Bump) -> Option<Self> {
        let anchored = |anchor| fields.iter().filter(move |it| it.1.anchor == anchor);
        let inner = anchored(None).chain(anchored(Some(AnchorKind::Equality)));
        Some(Self {
            key: arena.alloc_str(fields.first()?.1.key),
            required_by: slice(anchored(None).map(|it| it.0), arena),
            forbidden_by: slice(anchored(Some(AnchorKind::Negation)).map(|it| it.0), arena),
            node: Node::of(&inner.map(|(member, field)| (*member, field.pattern)).collect::<Vec<_>>(), arena),
        })
    }
}

/// The items are gathered first, since a vector that grows in the arena leaves its old copies there.
fn slice<T>(items: impl IntoIterator<Item = T>, arena: &Bump) -> &[T] {
    arena.alloc_slice_fill_iter(Vec::from_iter(items))
}

struct Walk<'a> {
    fits: &'a mut [bool],
    steps: usize,
    arena: &'a Bump,
}

impl Walk<'_> {
    /// `None` means that the walk has given up.
    fn value(&mut self, node: &Node<'_>, value: Value<'_>) -> Option<()> {
        let leaves = value.as_array().unwrap_or(std::slice::from_ref(&value));
        self.steps = self.steps.saturating_add(node.tests.len().saturating_mul(leaves.len()));
        (self.steps <= MOST_STEPS).then_some(())?;
        for test in node.tests {
            if !leaves.iter().all(|&leaf| test.scalar.matches(leaf, self.arena)) {
                self.doubt(test.of)?;
            }
        }
        match value {
            Value::Object(object) => {
                self.doubt(node.need_array)?;
                self.steps += node.branches.len() / 4;
                for branch in node.branches {
                    let Some(member) = object.get(branch.key) else {
                        self.doubt(branch.required_by)?;
                        continue;
                    };
                    self.doubt(branch.forbidden_by)?;
                    self.value(&branch.node, member)?;
                }
                Some(())
            }
            Value::Array(items) => {
                self.doubt(node.need_object)?;
                let Some(each) = node.each else { return Some(()) };
                self.steps += items.len();
                items.iter().try_for_each(|&item| self.value(each, item))
            }
            _ => self.doubt(node.need_object).and_then(|()| self.doubt(node.need_array)),
        }
    }

    #[inline]
    fn doubt(&mut self, members: &[Member]) -> Option<()> {
        if members.is_empty() {
            return Some(());
        }
        members
            .iter()
            .for_each(|&member| self.fits.get_mut(member as usize).into_iter().for_each(|it| *it = false));
        self.steps += members.len() / 16;
        (self.steps <= MOST_STEPS).then_some(())
    }
}

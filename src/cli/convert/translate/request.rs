//! `request` and the other variables that every rule has.

use std::rc::Rc;

use super::{Form, Operand, Translated, Translator, unsupported};
use crate::cli::convert::cel::Cel;
use crate::cli::convert::clues::{Place, Root};
use crate::cli::convert::kinds::{Kind, builtin_shape};
use crate::cli::convert::shape::{Presence, Shape};
use crate::engine::Phase;
use crate::policy::Operation;

/// Stands for `object` in the paths that autogen redirects to the Pod template.
pub const POD: &str = "usher_pod";
/// The same for `oldObject`.
pub const OLD_POD: &str = "usher_old_pod";

impl Translator<'_> {
    pub(super) fn variable(&mut self, name: &str) -> Translated<Operand> {
        if let Some(bound) = self.bindings.iter().rfind(|it| it.0 == name).map(|it| it.1.clone()) {
            let bound = bound?;
            self.demands.extend(
                bound.demands.iter().filter(|it| !self.demands.contains(it)).cloned().collect::<Vec<_>>(),
            );
            return Ok(Operand { demands: Vec::new(), ..bound });
        }
        Ok(match name {
            // `""` is a name, and is often written for the empty text.
            "" => Operand { found: false.into(), ..Operand::null() },
            "request" => Operand::new(Cel::atom("request"), Shape::map(Shape::Unknown)),
            "target" if self.setting.phase == Phase::Delete => self.object(),
            "serviceAccountName" => self.service_account(3),
            "serviceAccountNamespace" => self.service_account(2),
            "images" if self.setting.kinds.iter().all(Kind::has_pod) => {
                let current = self.current();
                let spec = self.pod_of(&current, "pod").member(&Operand::constant("spec"));
                Operand::new(spec.cel.clone(), Shape::Unknown).with_form(Form::Images(Rc::new(spec)))
            }
            _ => return unsupported(format_args!("the variable `{name}` has no counterpart in CEL")),
        })
    }

    pub(super) fn request_field(&mut self, key: &str) -> Translated<Operand> {
        let request = Operand::new(Cel::atom("request"), Shape::map(Shape::Name));
        let member = request.member(&Operand::constant(key));
        Ok(match key {
            "object" | POD => {
                let object = if self.is_in_braces { self.current() } else { self.object() };
                if key == POD { self.pod_of(&object, "pod") } else { object }
            }
            "oldObject" | OLD_POD => self.old_object(key == OLD_POD),
            "operation" => match self.setting.operations[..] {
                [only] => Operand::constant(only.as_str()),
                _ => member.assumed(),
            },
            // In Kyverno 1.17 the variables of a MutatingPolicy cannot read `request`.
            "namespace"
                if self.setting.phase == Phase::Mutate
                    && self.setting.kinds.iter().all(|it| it.namespaced == Some(true)) =>
            {
                self.current()
                    .member(&Operand::constant("metadata"))
                    .member(&Operand::constant(key))
                    .assumed()
            }
            "namespace" | "name" => {
                let is_sure = match key {
                    "name" => self.setting.phase != Phase::Mutate,
                    _ => self
                        .setting
                        .kinds
                        .iter()
                        .all(|it| it.namespaced == Some(true) || it.name() == "Namespace"),
                };
                let member = member.at(Place::of(Root::Object, &["metadata", key]));
                if is_sure && key == "namespace" {
                    member.assumed()
                } else {
                    Operand { is_required: is_sure, ..member }
                }
            }
            "userInfo" => {
                let shape = builtin_shape("authentication.v1.UserInfo").with(&["username"], &|it| {
                    (it.shape, it.presence) = (Shape::Name, Presence::Required);
                });
                let shape = shape.with(&["groups"], &|it| it.shape = Shape::list(Shape::Name));
                Operand::new(member.cel, shape).at(Place::of(Root::User, &[]))
            }
            "kind" | "resource" | "requestKind" | "requestResource" => {
                Operand::new(member.cel, Shape::map(Shape::Name))
            }
            "subResource" | "requestSubResource" => member,
            "dryRun" => Operand { shape: Shape::Bool, ..member },
            _ => return unsupported(format_args!("`request.{key}` has no counterpart in CEL")),
        })
    }

    /// The part of a service account's user name at `position`, or the empty text for other users.
    fn service_account(&mut self, position: usize) -> Operand {
        let user = Cel::atom("request.userInfo.?username.orValue('')");
        let place = Place::of(Root::User, &["username"]);
        self.clues.add(&place, ["system:serviceaccount:a:a".into(), "system:serviceaccount:a:b".into()]);
        let part = user.method("split", &[Cel::string(":")]).index(&Cel::atom(position));
        let cel = Cel::choose(&user.fits("system:serviceaccount:*"), &part, &Cel::string(""));
        let name = if position == 3 { "serviceAccountName" } else { "serviceAccountNamespace" };
        Operand::new(self.define(name, cel), Shape::Name)
    }

    fn object_shape(&self) -> Shape {
        let kinds = &self.setting.kinds;
        let shape = kinds
            .iter()
            .map(|it| it.shape.clone())
            .reduce(|one, other| one.union(&other))
            .unwrap_or_default();
        if !shape.is_map() {
            return shape;
        }
        // A name that is to be generated is there only after mutation.
        let named = if self.setting.phase == Phase::Mutate { Presence::Optional } else { Presence::Required };
        let placed = if kinds.iter().all(|it| it.namespaced == Some(true)) {
            Presence::Required
        } else {
            Presence::Optional
        };
        shape.with_presence(&["metadata", "name"], named).with_presence(&["metadata", "namespace"], placed)
    }

    /// What a pattern and a bare expression see, which is null on a deletion.
    pub(super) fn object(&mut self) -> Operand {
        match &self.setting.operations[..] {
            [Operation::Delete] => Operand::null(),
            all if all.contains(&Operation::Delete) => {
                let (cel, current) = (Cel::atom("object"), self.inlined(Self::current));
                Operand { present: cel.compare("!=", &Cel::atom("null")), cel, ..current }
            }
            _ => self.current(),
        }
    }

    /// What `match` looks at and `{{ request.object }}` gives, which on a deletion is the old object.
    pub(super) fn current(&mut self) -> Operand {
        if let Some(target) = &self.target {
            return target.clone();
        }
        let (new, old) = (Cel::atom("object"), Cel::atom("oldObject"));
        let cel = match &self.setting.operations[..] {
            _ if self.setting.is_prior => old,
            [Operation::Delete] => old,
            all if all.contains(&Operation::Delete) => self.define(
                "current",
                Cel::choose(&Cel::atom("request.operation").is_among(&["DELETE"]), &old, &new),
            ),
            _ => new,
        };
        Operand::new(cel, self.object_shape()).at(Place::of(Root::Object, &[]))
    }

    /// What a pattern or a patch is about: with autogen the Pod or its template, and else the object.
    pub(super) fn subject(&mut self) -> Operand {
        if self.setting.covers_templates { self.pod() } else { self.object() }
    }

    pub(super) fn pod(&mut self) -> Operand {
        let object = self.object();
        self.pod_of(&object, "pod")
    }

    pub(super) fn pod_of(&mut self, object: &Operand, name: &str) -> Operand {
        if object.present.is(false) || self.setting.kinds.iter().all(|it| it.pod_path().is_empty()) {
            return object.clone();
        }
        let cel = self.by_template(&object.cel, |path| {
            path.iter().fold(object.cel.clone(), |cel, key| cel.then(format_args!(".{key}")))
        });
        let shape = builtin_shape("core.v1.PodTemplateSpec").with_presence(&["spec"], Presence::Required);
        let pod = Operand { shape, ..object.spelt(self.define(name, cel)) };
        pod.at(Place::of(Root::Pod, &[]))
    }

    /// Chooses by the kind of `object` among what `spell` makes of each path to a Pod.
    pub(super) fn by_template(&self, object: &Cel, spell: impl Fn(&[&str]) -> Cel) -> Cel {
        let mut kinds: Vec<_> = self.setting.kinds.iter().map(|it| (it.pod_path(), it.name())).collect();
        kinds.sort_by_key(|(path, _)| (path.len() != 2, std::cmp::Reverse(path.len())));
        kinds.dedup_by_key(|it| it.0);
        let choose = |rest: Option<Cel>, (path, kind): (&[&str], &str)| {
            let is_kind = object.then(".kind").is_among(&[kind]);
            Some(rest.map_or_else(|| spell(path), |rest| Cel::choose(&is_kind, &spell(path), &rest)))
        };
        kinds.into_iter().fold(None, choose).unwrap_or_else(|| spell(&[]))
    }

    fn old_object(&mut self, as_pod: bool) -> Operand {
        let has_old = |it: &Operation| matches!(it, Operation::Update | Operation::Delete);
        if !self.setting.operations.iter().any(has_old) {
            return Operand::null();
        }
        let mut old =
            Operand::new(Cel::atom("oldObject"), self.object_shape()).at(Place::of(Root::Object, &[]));
        if !self.setting.operations.iter().all(has_old) {
            old.present = old.cel.compare("!=", &Cel::atom("null"));
        }
        if as_pod { self.pod_of(&old, "oldPod") } else { old }
    }

    /// The Namespace that the object is in. Only Kyverno's kinds and `validations` can read it.
    pub(super) fn namespace_object(&mut self) -> Operand {
        let shape = self.known.of_resource("v1", "namespaces").shape;
        Operand::new(Cel::atom("namespaceObject"), shape).at(Place::of(Root::Namespace, &[]))
    }
}

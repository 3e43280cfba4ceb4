//! The Pod inside a resource, and what is found wrong with it.

use std::fmt;

use crate::expr::{Eval, Fault, Halt, Runtime};
use crate::value::{ArenaVec, Value};

/// About one unit for each control that looks at a container.
const FUEL_PER_CONTAINER: usize = 12;

#[derive(Clone, Copy)]
pub(super) struct Pod<'a> {
    pub metadata: Value<'a>,
    pub spec: Value<'a>,
    pub security: Value<'a>,
    pub containers: &'a [Container<'a>],
    /// Where `spec` lies in the resource.
    pub spec_path: &'static str,
}

#[derive(Clone, Copy)]
pub(super) struct Container<'a> {
    pub list: &'static str,
    pub index: usize,
    pub value: Value<'a>,
    pub security: Value<'a>,
}

impl<'a> Pod<'a> {
    pub fn of(resource: Value<'a>, rt: &Runtime<'a>) -> Eval<'a, Self> {
        let (template, spec_path) = match resource.field("kind").text() {
            "Pod" => (resource, "spec"),
            "DaemonSet" | "Deployment" | "Job" | "ReplicaSet" | "ReplicationController" | "StatefulSet" => {
                (resource.at(&["spec", "template"]), "spec.template.spec")
            }
            "CronJob" => (
                resource.at(&["spec", "jobTemplate", "spec", "template"]),
                "spec.jobTemplate.spec.template.spec",
            ),
            _ => return Err(Fault::Error("could not find correct resource type")),
        };
        let spec = template.field("spec");
        let mut containers = ArenaVec::with_capacity_in(4, rt.arena());
        for list in ["initContainers", "containers", "ephemeralContainers"] {
            let values = spec.field(list);
            if !matches!(values, Value::Null | Value::Array(_)) {
                return Err(rt.error(format_args!("{spec_path}.{list} is not a list")));
            }
            rt.spend(values.items().len() * FUEL_PER_CONTAINER)?;
            containers.extend(values.items().iter().enumerate().map(|(index, &value)| Container {
                list,
                index,
                value,
                security: value.field("securityContext"),
            }));
        }
        let (metadata, security) = (template.field("metadata"), spec.field("securityContext"));
        Ok(Self { metadata, spec, security, containers: containers.into_bump_slice(), spec_path })
    }

    /// This Pod with a single container that sets nothing.
    pub fn with_bare_container(self) -> Self {
        const BARE: Container<'static> =
            Container { list: "containers", index: 0, value: Value::Null, security: Value::Null };
        Self { containers: &[BARE], ..self }
    }

    /// The security context of the Pod, then those of its containers.
    pub fn contexts(self) -> impl Iterator<Item = (Owner<'a>, Value<'a>)> {
        let containers =
            self.containers.iter().map(|container| (Owner::Container(container), container.security));
        std::iter::once((Owner::Spec, self.security)).chain(containers)
    }
}

/// What a field belongs to.
#[derive(Clone, Copy)]
pub(super) enum Owner<'a> {
    Metadata,
    Spec,
    Container(&'a Container<'a>),
}

/// One field that a check refuses.
#[derive(Clone, Copy)]
pub(super) struct Finding<'a> {
    /// The position of its check in `CHECKS`.
    pub check: usize,
    pub owner: Owner<'a>,
    /// The path below the owner.
    pub field: &'a str,
    /// The forbidden value or values. Null where the field is missing, and empty where any value is forbidden.
    pub value: Value<'a>,
}

impl<'a> Finding<'a> {
    pub fn container(&self) -> Option<&'a Container<'a>> {
        if let Owner::Container(container) = self.owner { Some(container) } else { None }
    }

    /// The whole path, given those of the Pod's `metadata` and `spec`.
    pub fn path(&self, metadata: &'static str, spec: &'static str) -> impl fmt::Display {
        let Self { owner, field, .. } = *self;
        fmt::from_fn(move |out| match owner {
            Owner::Metadata => write!(out, "{metadata}.{field}"),
            Owner::Spec => write!(out, "{spec}.{field}"),
            Owner::Container(Container { list, index, .. }) => write!(out, "{spec}.{list}[{index}].{field}"),
        })
    }
}

/// One pass of checks over a Pod.
pub(super) struct Inspection<'r, 'a> {
    pub pod: Pod<'a>,
    /// The minor version of Kubernetes whose standard applies.
    pub version: u32,
    /// The check that is running.
    pub check: usize,
    pub findings: ArenaVec<'a, Finding<'a>>,
    pub rt: &'r Runtime<'a>,
}

impl<'a> Inspection<'_, 'a> {
    pub fn forbid(&mut self, owner: Owner<'a>, field: &'a str, value: Value<'a>) {
        self.findings.push(Finding { check: self.check, owner, field, value });
    }

    pub fn require(&mut self, owner: Owner<'a>, field: &'a str) {
        self.forbid(owner, field, Value::Null);
    }

    /// The elements of `list`, paid for.
    pub fn elements(
        &self,
        list: Value<'a>,
    ) -> Result<impl Iterator<Item = (usize, Value<'a>)> + use<'a>, Halt> {
        self.rt.spend(list.items().len())?;
        Ok(list.items().iter().copied().enumerate())
    }

    /// Forbids the set values of a `securityContext` field that are not `allowed`.
    pub fn restrict(
        &mut self,
        (owner, context): (Owner<'a>, Value<'a>),
        keys: &[&str],
        allowed: impl Fn(Value<'a>) -> bool,
    ) {
        let value = context.at(keys);
        if !value.is_null() && !allowed(value) {
            let path = fmt::from_fn(|out| keys.iter().try_for_each(|key| write!(out, ".{key}")));
            self.forbid(owner, self.rt.text(format_args!("securityContext{path}")), value);
        }
    }

    /// Forbids the capabilities that a container adds beyond those `allowed`.
    pub fn restrict_added(&mut self, container: &'a Container<'a>, allowed: &[&str]) -> Result<(), Halt> {
        let added = self.elements(container.security.at(&["capabilities", "add"]))?;
        let refused =
            self.sorted_set(added.map(|added| added.1).filter(|name| !allowed.contains(&name.text())));
        if !refused.items().is_empty() {
            self.forbid(Owner::Container(container), "securityContext.capabilities.add", refused);
        }
        Ok(())
    }

    pub fn sorted_set(&self, names: impl Iterator<Item = Value<'a>>) -> Value<'a> {
        let mut set = ArenaVec::new_in(self.rt.arena());
        names.for_each(|name| set.push(name));
        set.sort_unstable_by_key(|name| name.text());
        set.dedup();
        Value::Array(set.into_bump_slice())
    }
}

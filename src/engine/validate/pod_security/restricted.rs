//! The controls that the restricted level adds.

use super::baseline;
use super::pod::{Inspection, Owner};
use crate::expr::Halt;
use crate::value::Value;

type Done = Result<(), Halt>;

pub const VOLUME_TYPES: [&str; 9] = [
    "configMap",
    "csi",
    "downwardAPI",
    "emptyDir",
    "ephemeral",
    "image",
    "persistentVolumeClaim",
    "projected",
    "secret",
];

/// Since 1.25 the controls that only Linux has do not apply to Windows Pods.
fn is_windows(it: &Inspection<'_, '_>) -> bool {
    it.version >= 25 && it.pod.spec.at(&["os", "name"]).text() == "windows"
}

pub(super) fn privilege_escalation(it: &mut Inspection<'_, '_>) -> Done {
    const FIELD: &str = "securityContext.allowPrivilegeEscalation";
    if is_windows(it) {
        return Ok(());
    }
    for (owner, context) in it.pod.contexts().skip(1) {
        match context.field("allowPrivilegeEscalation") {
            Value::Bool(false) => {}
            Value::Null if context.is_null() => it.require(owner, FIELD),
            // Exclusions name an unset field by this value.
            Value::Null => it.forbid(owner, FIELD, "nil".into()),
            value => it.forbid(owner, FIELD, value),
        }
    }
    Ok(())
}

pub(super) fn capabilities(it: &mut Inspection<'_, '_>) -> Done {
    const FIELD: &str = "securityContext.capabilities.drop";
    if is_windows(it) {
        return Ok(());
    }
    for (owner, context) in it.pod.contexts().skip(1) {
        let dropped = context.at(&["capabilities", "drop"]);
        if dropped.items().is_empty() {
            it.require(owner, FIELD);
        } else if !it.elements(dropped)?.any(|(_, name)| name.text() == "ALL") {
            it.forbid(owner, FIELD, it.sorted_set(dropped.items().iter().copied()));
        }
    }
    it.pod.containers.iter().try_for_each(|container| it.restrict_added(container, &["NET_BIND_SERVICE"]))
}

pub(super) fn volume_types(it: &mut Inspection<'_, '_>) -> Done {
    for (index, volume) in it.elements(it.pod.spec.field("volumes"))? {
        let sources = volume.members().filter(|(key, source)| *key != "name" && !source.is_null());
        let mut types = sources.map(|source| source.0);
        // A volume without a source becomes an `emptyDir`.
        if let Some(name) = types.find(|name| !VOLUME_TYPES.contains(name)) {
            it.forbid(Owner::Spec, it.rt.text(format_args!("volumes[{index}].{name}")), "".into());
        }
    }
    Ok(())
}

pub(super) fn non_root(it: &mut Inspection<'_, '_>) -> Done {
    let is_true = |value: Value<'_>| value.as_bool() == Some(true);
    it.pod.contexts().for_each(|context| it.restrict(context, &["runAsNonRoot"], is_true));
    if !is_true(it.pod.security.field("runAsNonRoot")) {
        for (owner, _) in
            it.pod.contexts().skip(1).filter(|context| context.1.field("runAsNonRoot").is_null())
        {
            it.require(owner, "securityContext.runAsNonRoot");
        }
    }
    Ok(())
}

pub(super) fn non_root_user(it: &mut Inspection<'_, '_>) -> Done {
    for context in it.pod.contexts() {
        it.restrict(context, &["runAsUser"], |user| user.as_f64().is_some_and(|user| user != 0.0));
    }
    Ok(())
}

/// Missing profiles are reported only where none is forbidden.
pub(super) fn seccomp(it: &mut Inspection<'_, '_>) -> Done {
    if is_windows(it) {
        return Ok(());
    }
    let before = it.findings.len();
    baseline::seccomp(it)?;
    let is_unset = |context: Value<'_>| context.at(&["seccompProfile", "type"]).is_null();
    if it.findings.len() == before && is_unset(it.pod.security) {
        for (owner, _) in it.pod.contexts().skip(1).filter(|context| is_unset(context.1)) {
            it.require(owner, "securityContext.seccompProfile.type");
        }
    }
    Ok(())
}

//! The controls of the baseline level. A value of the wrong type is never among those allowed.

use super::pod::{Inspection, Owner};
use crate::expr::Halt;
use crate::value::{ArenaVec, Value};

type Done = Result<(), Halt>;

const APP_ARMOR_ANNOTATION: &str = "container.apparmor.security.beta.kubernetes.io/";

pub const DEFAULT_CAPABILITIES: [&str; 13] = [
    "AUDIT_WRITE",
    "CHOWN",
    "DAC_OVERRIDE",
    "FOWNER",
    "FSETID",
    "KILL",
    "MKNOD",
    "NET_BIND_SERVICE",
    "SETFCAP",
    "SETGID",
    "SETPCAP",
    "SETUID",
    "SYS_CHROOT",
];

/// Each with the minor version that first allows it.
pub const SAFE_SYSCTLS: [(&str, u32); 12] = [
    ("kernel.shm_rmid_forced", 0),
    ("net.ipv4.ip_local_port_range", 0),
    ("net.ipv4.ip_unprivileged_port_start", 0),
    ("net.ipv4.ping_group_range", 0),
    ("net.ipv4.tcp_syncookies", 0),
    ("net.ipv4.ip_local_reserved_ports", 27),
    ("net.ipv4.tcp_fin_timeout", 29),
    ("net.ipv4.tcp_keepalive_intvl", 29),
    ("net.ipv4.tcp_keepalive_probes", 29),
    ("net.ipv4.tcp_keepalive_time", 29),
    ("net.ipv4.tcp_rmem", 32),
    ("net.ipv4.tcp_wmem", 32),
];

pub const SE_LINUX_TYPES: [(&str, u32); 5] = [
    ("", 0),
    ("container_t", 0),
    ("container_init_t", 0),
    ("container_kvm_t", 0),
    ("container_engine_t", 31),
];

const HANDLERS: [&[&str]; 5] = [
    &["livenessProbe"],
    &["readinessProbe"],
    &["startupProbe"],
    &["lifecycle", "postStart"],
    &["lifecycle", "preStop"],
];

fn is_listed(list: &[(&str, u32)], value: Value<'_>, version: u32) -> bool {
    list.iter().any(|&(name, since)| value.as_str() == Some(name) && version >= since)
}

fn is_false(value: Value<'_>) -> bool {
    value.as_bool() == Some(false)
}

fn is_confined(profile: Value<'_>) -> bool {
    matches!(profile.text(), "RuntimeDefault" | "Localhost")
}

pub(super) fn app_armor(it: &mut Inspection<'_, '_>) -> Done {
    it.pod.contexts().for_each(|context| it.restrict(context, &["appArmorProfile", "type"], is_confined));
    let mut refused = ArenaVec::new_in(it.rt.arena());
    for (key, profile) in it.pod.metadata.field("annotations").members() {
        it.rt.spend(1)?;
        let allowed = |name: &str| matches!(name, "" | "runtime/default") || name.starts_with("localhost/");
        if key.starts_with(APP_ARMOR_ANNOTATION)
            && !profile.is_null()
            && !profile.as_str().is_some_and(allowed)
        {
            refused.push((key, profile));
        }
    }
    refused.sort_unstable_by_key(|annotation| annotation.0);
    for (key, profile) in refused {
        it.forbid(Owner::Metadata, it.rt.text(format_args!("annotations[{key}]")), profile);
    }
    Ok(())
}

pub(super) fn capabilities(it: &mut Inspection<'_, '_>) -> Done {
    it.pod.containers.iter().try_for_each(|container| it.restrict_added(container, &DEFAULT_CAPABILITIES))
}

pub(super) fn host_namespaces(it: &mut Inspection<'_, '_>) -> Done {
    for field in ["hostNetwork", "hostPID", "hostIPC"] {
        let value = it.pod.spec.field(field);
        if !value.is_null() && !is_false(value) {
            it.forbid(Owner::Spec, field, value);
        }
    }
    Ok(())
}

pub(super) fn host_paths(it: &mut Inspection<'_, '_>) -> Done {
    for (index, volume) in it.elements(it.pod.spec.field("volumes"))? {
        let source = volume.field("hostPath");
        if !source.is_null() {
            let field = it.rt.text(format_args!("volumes[{index}].hostPath"));
            it.forbid(Owner::Spec, field, source.field("path").text().into());
        }
    }
    Ok(())
}

pub(super) fn host_ports(it: &mut Inspection<'_, '_>) -> Done {
    for container in it.pod.containers {
        for (index, port) in it.elements(container.value.field("ports"))? {
            let number = port.field("hostPort");
            if !number.is_null() && number != Value::Int(0) {
                it.forbid(
                    Owner::Container(container),
                    it.rt.text(format_args!("ports[{index}].hostPort")),
                    number,
                );
            }
        }
    }
    Ok(())
}

pub(super) fn host_probes(it: &mut Inspection<'_, '_>) -> Done {
    for container in it.pod.containers {
        for handler in HANDLERS.map(|path| container.value.at(path)) {
            for host in ["httpGet", "tcpSocket"].map(|action| handler.at(&[action, "host"])) {
                if !host.is_null() && host.as_str() != Some("") {
                    it.forbid(Owner::Container(container), "host", host);
                }
            }
        }
    }
    Ok(())
}

pub(super) fn privileged(it: &mut Inspection<'_, '_>) -> Done {
    it.pod.contexts().skip(1).for_each(|context| it.restrict(context, &["privileged"], is_false));
    Ok(())
}

pub(super) fn proc_mount(it: &mut Inspection<'_, '_>) -> Done {
    for context in it.pod.contexts().skip(1) {
        it.restrict(context, &["procMount"], |mount| mount.text() == "Default");
    }
    Ok(())
}

pub(super) fn se_linux(it: &mut Inspection<'_, '_>) -> Done {
    let version = it.version;
    for context in it.pod.contexts().filter(|context| context.1.get("seLinuxOptions").is_some()) {
        it.restrict(context, &["seLinuxOptions", "type"], |name| is_listed(&SE_LINUX_TYPES, name, version));
        it.restrict(context, &["seLinuxOptions", "user"], |user| user.as_str() == Some(""));
        it.restrict(context, &["seLinuxOptions", "role"], |role| role.as_str() == Some(""));
    }
    Ok(())
}

pub(super) fn seccomp(it: &mut Inspection<'_, '_>) -> Done {
    it.pod.contexts().for_each(|context| it.restrict(context, &["seccompProfile", "type"], is_confined));
    Ok(())
}

pub(super) fn sysctls(it: &mut Inspection<'_, '_>) -> Done {
    for (index, sysctl) in it.elements(it.pod.security.field("sysctls"))? {
        let name = sysctl.field("name");
        if !is_listed(&SAFE_SYSCTLS, name, it.version) {
            let field = it.rt.text(format_args!("securityContext.sysctls[{index}].name"));
            it.forbid(Owner::Spec, field, name.text().into());
        }
    }
    Ok(())
}

pub(super) fn host_process(it: &mut Inspection<'_, '_>) -> Done {
    it.pod.contexts().for_each(|context| it.restrict(context, &["windowsOptions", "hostProcess"], is_false));
    Ok(())
}

//! Checks of the exclusions from the Pod Security Standards, in rules and in exceptions.

use super::{Checked, each, refuse};
use crate::policy::Invalid;
use crate::policy::classic::{PodSecurity, PodSecurityExclusion};

const OF_CONTAINERS: [&str; 5] =
    ["Capabilities", "Privileged Containers", "Host Ports", "/proc Mount Type", "Privilege Escalation"];
const OF_PODS: [&str; 5] = ["Host Namespaces", "HostPath Volumes", "Sysctls", "AppArmor", "Volume Types"];
const OF_BOTH: [&str; 5] =
    ["HostProcess", "SELinux", "Seccomp", "Running as Non-root", "Running as Non-root user"];
const ONLY_RESTRICTED: [&str; 4] =
    ["Volume Types", "Privilege Escalation", "Running as Non-root", "Running as Non-root user"];

pub(super) fn check(pod_security: &PodSecurity) -> Checked {
    each("exclude", &pod_security.exclude, |excluded| {
        control_name(excluded)?;
        exclusion(excluded)?;
        let is_above =
            pod_security.level == "baseline" && ONLY_RESTRICTED.contains(&excluded.control_name.as_str());
        refuse_control(is_above, excluded, "Invalid control name defined at the given level")
    })
}

pub(super) fn control_name(exclusion: &PodSecurityExclusion) -> Checked {
    let (name, known) = (exclusion.control_name.as_str(), [OF_CONTAINERS, OF_PODS, OF_BOTH].concat());
    if known.contains(&name) {
        return Ok(());
    }
    Err(Invalid::new(format_args!("Unsupported value: {name:?}"))
        .suggesting(name, &known)
        .within("controlName"))
}

pub(in crate::policy) fn exclusion(exclusion: &PodSecurityExclusion) -> Checked {
    let (has_field, has_values) = (!exclusion.restricted_field.is_empty(), !exclusion.values.is_empty());
    refuse(has_field && !has_values, "values", "Forbidden: values is required")?;
    refuse(has_values && !has_field, "restrictedField", "Forbidden: restrictedField is required")?;
    let name = exclusion.control_name.as_str();
    if exclusion.images.is_empty() {
        let reason = "exclude.images must be specified for the container level control";
        refuse_control(OF_CONTAINERS.contains(&name), exclusion, reason)
    } else {
        let reason = "exclude.images must not be specified for the pod level control";
        refuse_control(OF_PODS.contains(&name), exclusion, reason)
    }
}

fn refuse_control(is_wrong: bool, exclusion: &PodSecurityExclusion, reason: &str) -> Checked {
    refuse(is_wrong, "controlName", format_args!("Invalid value: {:?}: {reason}", exclusion.control_name))
}

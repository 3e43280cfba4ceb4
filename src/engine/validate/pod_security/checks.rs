//! The checks of Kubernetes' Pod Security Standards, in the order of Kyverno's messages.

use super::pod::Inspection;
use super::{baseline, restricted};
use crate::expr::Halt;

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(super) enum Level {
    Privileged,
    Baseline,
    Restricted,
}

pub(super) struct Check {
    /// Kubernetes' name for it.
    pub id: &'static str,
    /// The name by which a policy excludes it. Some have none.
    pub control: &'static str,
    pub reason: &'static str,
    pub level: Level,
    pub run: Run,
}

type Run = fn(&mut Inspection<'_, '_>) -> Result<(), Halt>;

pub(super) const APP_ARMOR: &str = "appArmorProfile";
pub(super) const HOST_PORTS: &str = "hostPorts";
pub(super) const HOST_PROBES: &str = "hostProbesAndHostLifecycle";
pub(super) const NON_ROOT: &str = "runAsNonRoot";
pub(super) const SE_LINUX: &str = "seLinuxOptions";

pub(super) static CHECKS: [Check; 18] = [
    restricted(
        "allowPrivilegeEscalation",
        "Privilege Escalation",
        "allowPrivilegeEscalation != false",
        restricted::privilege_escalation,
    ),
    baseline(APP_ARMOR, "AppArmor", "forbidden AppArmor profile", baseline::app_armor),
    baseline("capabilities_baseline", "Capabilities", "non-default capabilities", baseline::capabilities),
    restricted(
        "capabilities_restricted",
        "Capabilities",
        "unrestricted capabilities",
        restricted::capabilities,
    ),
    baseline("hostNamespaces", "Host Namespaces", "host namespaces", baseline::host_namespaces),
    baseline("hostPathVolumes", "HostPath Volumes", "hostPath volumes", baseline::host_paths),
    baseline(HOST_PORTS, "Host Ports", "hostPort", baseline::host_ports),
    baseline(HOST_PROBES, "", "probe or lifecycle host", baseline::host_probes),
    baseline("privileged", "Privileged Containers", "privileged", baseline::privileged),
    baseline("procMount", "/proc Mount Type", "procMount", baseline::proc_mount),
    restricted("restrictedVolumes", "Volume Types", "restricted volume types", restricted::volume_types),
    restricted(NON_ROOT, "Running as Non-root", "runAsNonRoot != true", restricted::non_root),
    restricted("runAsUser", "Running as Non-root user", "runAsUser=0", restricted::non_root_user),
    baseline(SE_LINUX, "SELinux", "seLinuxOptions", baseline::se_linux),
    baseline("seccompProfile_baseline", "Seccomp", "seccompProfile", baseline::seccomp),
    restricted("seccompProfile_restricted", "Seccomp", "seccompProfile", restricted::seccomp),
    baseline("sysctls", "Sysctls", "forbidden sysctls", baseline::sysctls),
    baseline("windowsHostProcess", "HostProcess", "hostProcess", baseline::host_process),
];

const fn baseline(id: &'static str, control: &'static str, reason: &'static str, run: Run) -> Check {
    Check { id, control, reason, level: Level::Baseline, run }
}

const fn restricted(id: &'static str, control: &'static str, reason: &'static str, run: Run) -> Check {
    Check { id, control, reason, level: Level::Restricted, run }
}

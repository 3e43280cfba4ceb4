//! `podSecurity`: each control of the Pod Security Standards as one validation.

use super::{Operand, Translated, Translator, Validation, unsupported};
use crate::cli::convert::cel::{Cel, renamed};
use crate::cli::convert::clues::example_of;
use crate::cli::convert::kinds::Kind;
use crate::engine::validate::pod_security::{
    DEFAULT_CAPABILITIES, SAFE_SYSCTLS, SE_LINUX_TYPES, VOLUME_TYPES, parse_version,
};
use crate::engine::variables::images::CONTAINER_LISTS;
use crate::policy::classic::PodSecurity;

/// What must hold of the Pod, which is called `pod`, and of each `container`.
struct Control {
    name: &'static str,
    of_pod: String,
    of_container: String,
    /// Since 1.25 it does not apply to Windows Pods.
    is_linux_only: bool,
}

fn control(name: &'static str, of_pod: impl Into<String>, of_container: impl Into<String>) -> Control {
    Control { name, of_pod: of_pod.into(), of_container: of_container.into(), is_linux_only: false }
}

/// A control on the `securityContext` of both, which `check` calls `CONTEXT`.
fn of_contexts(name: &'static str, check: &str) -> Control {
    control(
        name,
        check.replace("CONTEXT", "pod.spec.?securityContext"),
        check.replace("CONTEXT", "container.?securityContext"),
    )
}

fn baseline(version: u32) -> Vec<Control> {
    let known = |all: &[(&str, u32)]| {
        Cel::strings(&Vec::from_iter(all.iter().filter(|it| it.1 <= version).map(|it| it.0)))
    };
    let confined = |profile| {
        format!("CONTEXT.?{profile}.?type.orValue('RuntimeDefault') in ['RuntimeDefault', 'Localhost']")
    };
    let mut app_armor = of_contexts("AppArmor", &confined("appArmorProfile"));
    app_armor.of_pod += " && pod.?metadata.?annotations.orValue({}).all(key, \
        !key.startsWith('container.apparmor.security.beta.kubernetes.io/') || \
        pod.metadata.annotations[key] in ['', 'runtime/default'] || pod.metadata.annotations[key].startsWith('localhost/'))";
    let (added, sysctls, types) =
        (Cel::strings(&DEFAULT_CAPABILITIES), known(&SAFE_SYSCTLS), known(&SE_LINUX_TYPES));
    let handlers = "[container.?livenessProbe, container.?readinessProbe, container.?startupProbe, \
        container.?lifecycle.?postStart, container.?lifecycle.?preStop]";
    vec![
        app_armor,
        control(
            "Capabilities",
            "",
            format!("container.?securityContext.?capabilities.?add.orValue([]).all(name, name in {added})"),
        ),
        control(
            "Host Namespaces",
            "!pod.spec.?hostNetwork.orValue(false) && !pod.spec.?hostPID.orValue(false) && !pod.spec.?hostIPC.orValue(false)",
            "",
        ),
        control("HostPath Volumes", "pod.spec.?volumes.orValue([]).all(volume, !has(volume.hostPath))", ""),
        control("Host Ports", "", "container.?ports.orValue([]).all(port, port.?hostPort.orValue(0) == 0)"),
        control(
            "Host Probes",
            "",
            format!(
                "{handlers}.all(handler, handler.?httpGet.?host.orValue('') == '' && handler.?tcpSocket.?host.orValue('') == '')"
            ),
        ),
        control("Privileged Containers", "", "!container.?securityContext.?privileged.orValue(false)"),
        control(
            "/proc Mount Type",
            "",
            "container.?securityContext.?procMount.orValue('Default') == 'Default'",
        ),
        of_contexts(
            "SELinux",
            &format!(
                "CONTEXT.?seLinuxOptions.?type.orValue('') in {types} && CONTEXT.?seLinuxOptions.?user.orValue('') == '' && CONTEXT.?seLinuxOptions.?role.orValue('') == ''"
            ),
        ),
        of_contexts("Seccomp", &confined("seccompProfile")),
        control(
            "Sysctls",
            format!("pod.spec.?securityContext.?sysctls.orValue([]).all(sysctl, sysctl.name in {sysctls})"),
            "",
        ),
        of_contexts("HostProcess", "!CONTEXT.?windowsOptions.?hostProcess.orValue(false)"),
    ]
}

fn restricted() -> Vec<Control> {
    let linux = |name, check| Control { is_linux_only: true, ..control(name, "", check) };
    let volumes = Cel::strings(&VOLUME_TYPES);
    vec![
        linux("Privilege Escalation", "!container.?securityContext.?allowPrivilegeEscalation.orValue(true)"),
        linux(
            "Capabilities",
            "'ALL' in container.?securityContext.?capabilities.?drop.orValue([]) && container.?securityContext.?capabilities.?add.orValue([]).all(name, name == 'NET_BIND_SERVICE')",
        ),
        control(
            "Volume Types",
            format!(
                "pod.spec.?volumes.orValue([]).all(volume, volume.all(key, key == 'name' || key in {volumes}))"
            ),
            "",
        ),
        control(
            "Running as Non-root",
            "pod.spec.?securityContext.?runAsNonRoot.orValue(true)",
            "container.?securityContext.?runAsNonRoot.orValue(pod.spec.?securityContext.?runAsNonRoot.orValue(false))",
        ),
        of_contexts("Running as Non-root user", "CONTEXT.?runAsUser.orValue(1) != 0"),
        linux(
            "Seccomp",
            "container.?securityContext.?seccompProfile.?type.hasValue() || pod.spec.?securityContext.?seccompProfile.?type.hasValue()",
        ),
    ]
}

impl Translator<'_> {
    pub(super) fn pod_security(&mut self, written: &PodSecurity) -> Translated<Vec<Validation>> {
        if !self.setting.kinds.iter().all(Kind::has_pod) {
            return unsupported("`podSecurity` is matched with a kind that has no Pod");
        }
        if written.exclude.iter().any(|it| !it.restricted_field.is_empty() || !it.values.is_empty()) {
            return unsupported(
                "a `podSecurity` exclusion by `restrictedField` and `values` is not translated",
            );
        }
        let pod = self.pod();
        if pod.present.is(false) || written.level == "privileged" {
            return Ok(vec![Validation::new(true.into(), "")]);
        }
        let version = parse_version(&written.version).unwrap_or_default();
        self.note(format_args!(
            "the controls are those of Kubernetes 1.{version}, and do not follow later releases"
        ));
        let (level, added) = match written.level.as_str() {
            "baseline" => ("baseline", Vec::new()),
            _ => ("restricted", restricted()),
        };
        let lists =
            CONTAINER_LISTS.map(|key| pod.member(&Operand::constant("spec")).member(&Operand::constant(key)));
        let containers = self.chained(&lists)?;
        let image = containers.item.member(&Operand::constant("image"));
        let mut validations = Vec::new();
        let first_added = baseline(version).len();
        for (position, control) in baseline(version).into_iter().chain(added).enumerate() {
            let exclusions = || written.exclude.iter().filter(|it| it.control_name == control.name);
            let images: Vec<_> = exclusions().flat_map(|it| &it.images).collect();
            self.clue(&image, Vec::from_iter(images.iter().map(|it| example_of(it).into())));
            let (spares_pod, is_spared) =
                (exclusions().any(|it| it.images.is_empty()), image.or(&Cel::string("")).fits_any(&images));
            if spares_pod
                && position >= first_added
                && !control.of_container.is_empty()
                && !is_spared.is(true)
            {
                return unsupported(format_args!(
                    "an exclusion of {} without `images` excuses one container, which is not translated",
                    control.name
                ));
            }
            let mut part = |text: &str| {
                self.scan(&format!("{text} spec securityContext containers initContainers ephemeralContainers os name 'windows'"));
                let text =
                    renamed(&renamed(text, "container", containers.item.cel.text()), "pod", pod.cel.text());
                if text.is_empty() { true.into() } else { Cel::written(&text) }
            };
            let of_pod = part(if spares_pod { "" } else { &control.of_pod });
            let is_windows = if control.is_linux_only && version >= 25 {
                part("pod.spec.?os.?name.orValue('') == 'windows'")
            } else {
                false.into()
            };
            let holds =
                is_windows.or(&of_pod.and(&containers.all(&is_spared.or(&part(&control.of_container)))));
            let message = format!(
                "The Pod violates the control \"{}\" of the Pod Security Standard \"{level}\".",
                control.name
            );
            validations.extend((!holds.is(true)).then(|| Validation::new(holds, &message)));
        }
        Ok(validations)
    }
}

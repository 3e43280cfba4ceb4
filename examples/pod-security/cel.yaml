# The Kubernetes Pod Security Standards (v1.34) as ValidatingPolicies, one validation for each control.
# `pod-security-baseline-cel` alone enforces the baseline level; both together enforce restricted.
# Rules for Deployments, Jobs and the other Pod controllers are generated only while `pods` is the
# sole resource, so to check `kubectl debug` too, add copies for `pods/ephemeralcontainers`.
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata:
  name: pod-security-baseline-cel
  annotations:
    policies.kyverno.io/category: Pod Security Standards (baseline)
spec:
  validationActions: [Deny]
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [pods]
  variables:
    - name: containers
      expression: >-
        object.spec.containers + object.spec.?initContainers.orValue([]) +
        object.spec.?ephemeralContainers.orValue([])
    # The security contexts of the Pod and of its containers, where they are set.
    - name: contexts
      expression: >-
        ([object.spec] + variables.containers).filter(c, has(c.securityContext)).map(c, c.securityContext)
  validations:
    - message: windowsOptions.hostProcess must be unset or false.
      expression: variables.contexts.all(s, !s.?windowsOptions.?hostProcess.orValue(false))

    - message: hostNetwork, hostPID and hostIPC must be unset or false.
      expression: >-
        !object.spec.?hostNetwork.orValue(false) && !object.spec.?hostPID.orValue(false) &&
        !object.spec.?hostIPC.orValue(false)

    - message: securityContext.privileged must be unset or false.
      expression: variables.contexts.all(s, !s.?privileged.orValue(false))

    - message: Only capabilities of the container runtime's default set may be added, and not NET_RAW.
      expression: >-
        variables.contexts.all(s, s.?capabilities.?add.orValue([]).all(name, name in [
          'AUDIT_WRITE', 'CHOWN', 'DAC_OVERRIDE', 'FOWNER', 'FSETID', 'KILL', 'MKNOD',
          'NET_BIND_SERVICE', 'SETFCAP', 'SETGID', 'SETPCAP', 'SETUID', 'SYS_CHROOT']))

    - message: A volume must not be a hostPath.
      expression: object.spec.?volumes.orValue([]).all(v, !has(v.hostPath))

    - message: hostPort must be unset or 0.
      expression: variables.containers.all(c, c.?ports.orValue([]).all(p, p.?hostPort.orValue(0) == 0))

    - message: Probes and lifecycle hooks must not name a host.
      expression: >-
        variables.containers.all(c,
          [c.?livenessProbe, c.?readinessProbe, c.?startupProbe, c.?lifecycle.?postStart, c.?lifecycle.?preStop]
            .all(h, h.?httpGet.?host.orValue('') == '' && h.?tcpSocket.?host.orValue('') == ''))

    - message: An AppArmor profile must be the runtime's default or a local one.
      expression: >-
        variables.contexts.all(s, s.?appArmorProfile.?type.orValue('Localhost') in ['RuntimeDefault', 'Localhost']) &&
        (!has(object.metadata) || object.metadata.?annotations.orValue({}).all(key, profile,
          !key.startsWith('container.apparmor.security.beta.kubernetes.io/') ||
          profile in ['', 'runtime/default'] || profile.startsWith('localhost/')))

    - message: seLinuxOptions may set a container type, but no user or role.
      expression: >-
        variables.contexts.all(s, !has(s.seLinuxOptions) || (
          s.seLinuxOptions.?user.orValue('') == '' && s.seLinuxOptions.?role.orValue('') == '' &&
          s.seLinuxOptions.?type.orValue('') in
            ['', 'container_t', 'container_init_t', 'container_kvm_t', 'container_engine_t']))

    - message: securityContext.procMount must be unset or Default.
      expression: variables.contexts.all(s, s.?procMount.orValue('Default') == 'Default')

    - message: seccompProfile.type must be unset, RuntimeDefault or Localhost.
      expression: >-
        variables.contexts.all(s, s.?seccompProfile.?type.orValue('Localhost') in ['RuntimeDefault', 'Localhost'])

    - message: Only sysctls that Kubernetes counts as safe may be set.
      expression: >-
        object.spec.?securityContext.?sysctls.orValue([]).all(sysctl, sysctl.name in [
          'kernel.shm_rmid_forced', 'net.ipv4.ip_local_port_range', 'net.ipv4.ip_local_reserved_ports',
          'net.ipv4.ip_unprivileged_port_start', 'net.ipv4.ping_group_range', 'net.ipv4.tcp_fin_timeout',
          'net.ipv4.tcp_keepalive_intvl', 'net.ipv4.tcp_keepalive_probes', 'net.ipv4.tcp_keepalive_time',
          'net.ipv4.tcp_rmem', 'net.ipv4.tcp_syncookies', 'net.ipv4.tcp_wmem'])
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata:
  name: pod-security-restricted-cel
  annotations:
    policies.kyverno.io/category: Pod Security Standards (restricted)
spec:
  validationActions: [Deny]
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [pods]
  variables:
    - name: containers
      expression: >-
        object.spec.containers + object.spec.?initContainers.orValue([]) +
        object.spec.?ephemeralContainers.orValue([])
    # Windows Pods cannot set the fields that three of the controls demand.
    - name: windows
      expression: object.spec.?os.?name.orValue('linux') == 'windows'
  validations:
    - message: >-
        A volume must be a configMap, csi, downwardAPI, emptyDir, ephemeral, image,
        persistentVolumeClaim, projected or secret.
      expression: >-
        object.spec.?volumes.orValue([]).all(v, v.all(field, field in [
          'name', 'configMap', 'csi', 'downwardAPI', 'emptyDir', 'ephemeral', 'image',
          'persistentVolumeClaim', 'projected', 'secret']))

    - message: Every container must set securityContext.allowPrivilegeEscalation to false.
      expression: >-
        variables.windows || variables.containers.all(c, !c.?securityContext.?allowPrivilegeEscalation.orValue(true))

    - message: runAsNonRoot must be true for the Pod or for every container, and false for none.
      expression: >-
        object.spec.?securityContext.?runAsNonRoot.orValue(true) && variables.containers.all(c,
          c.?securityContext.?runAsNonRoot.or(object.spec.?securityContext.?runAsNonRoot).orValue(false))

    - message: runAsUser must not be 0.
      expression: ([object.spec] + variables.containers).all(c, c.?securityContext.?runAsUser.orValue(1) != 0)

    - message: seccompProfile.type must be RuntimeDefault or Localhost for the Pod or for every container.
      expression: >-
        variables.windows || variables.containers.all(c,
          c.?securityContext.?seccompProfile.or(object.spec.?securityContext.?seccompProfile).?type.orValue('')
            in ['RuntimeDefault', 'Localhost'])

    - message: Every container must drop ALL capabilities, and may add back only NET_BIND_SERVICE.
      expression: >-
        variables.windows || variables.containers.all(c,
          'ALL' in c.?securityContext.?capabilities.?drop.orValue([]) &&
          c.?securityContext.?capabilities.?add.orValue([]).all(name, name == 'NET_BIND_SERVICE'))

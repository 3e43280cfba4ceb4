# The Kubernetes Pod Security Standards (v1.34) as ClusterPolicies, one rule for each control.
# `pod-security-baseline` alone enforces the baseline level; both together enforce restricted.
# Rules for Deployments, Jobs and the other Pod controllers are generated from these.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: pod-security-baseline
  annotations:
    policies.kyverno.io/category: Pod Security Standards (baseline)
spec:
  rules:
    - name: host-process
      match: &pods
        any:
          - resources:
              kinds: [Pod]
              operations: [CREATE, UPDATE]
      validate:
        failureAction: Enforce
        message: windowsOptions.hostProcess must be unset or false.
        pattern:
          spec:
            =(securityContext): &no-host-process
              =(windowsOptions):
                =(hostProcess): false
            containers: &host-process-containers
              - =(securityContext): *no-host-process
            =(initContainers): *host-process-containers
            =(ephemeralContainers): *host-process-containers

    - name: host-namespaces
      match: *pods
      validate:
        failureAction: Enforce
        message: hostNetwork, hostPID and hostIPC must be unset or false.
        pattern:
          spec:
            =(hostNetwork): false
            =(hostPID): false
            =(hostIPC): false

    - name: privileged
      match: *pods
      validate:
        failureAction: Enforce
        message: securityContext.privileged must be unset or false.
        pattern:
          spec:
            containers: &unprivileged
              - =(securityContext):
                  =(privileged): false
            =(initContainers): *unprivileged
            =(ephemeralContainers): *unprivileged

    - name: capabilities
      match: *pods
      validate:
        failureAction: Enforce
        message: Only capabilities of the container runtime's default set may be added, and not NET_RAW.
        deny:
          conditions:
            any:
              - key: "{{ request.object.spec.[containers, initContainers, ephemeralContainers][].securityContext.capabilities.add[] }}"
                operator: AnyNotIn
                value:
                  - AUDIT_WRITE
                  - CHOWN
                  - DAC_OVERRIDE
                  - FOWNER
                  - FSETID
                  - KILL
                  - MKNOD
                  - NET_BIND_SERVICE
                  - SETFCAP
                  - SETGID
                  - SETPCAP
                  - SETUID
                  - SYS_CHROOT

    - name: host-path-volumes
      match: *pods
      validate:
        failureAction: Enforce
        message: A volume must not be a hostPath.
        pattern:
          spec:
            =(volumes):
              - X(hostPath): "null"

    - name: host-ports
      match: *pods
      validate:
        failureAction: Enforce
        message: hostPort must be unset or 0.
        pattern:
          spec:
            containers: &no-host-ports
              - =(ports):
                  - =(hostPort): 0
            =(initContainers): *no-host-ports
            =(ephemeralContainers): *no-host-ports

    - name: host-probes
      match: *pods
      validate:
        failureAction: Enforce
        message: Probes and lifecycle hooks must not name a host.
        pattern:
          spec:
            containers: &own-probes
              - =(livenessProbe): &no-host
                  =(httpGet):
                    =(host): ""
                  =(tcpSocket):
                    =(host): ""
                =(readinessProbe): *no-host
                =(startupProbe): *no-host
                =(lifecycle):
                  =(postStart): *no-host
                  =(preStop): *no-host
            =(initContainers): *own-probes

    - name: apparmor
      match: *pods
      validate:
        failureAction: Enforce
        message: An AppArmor profile must be the runtime's default or a local one.
        deny:
          conditions:
            any:
              - key: "{{ request.object.spec.[@, containers, initContainers, ephemeralContainers][].securityContext.appArmorProfile.type }}"
                operator: AnyNotIn
                value: [RuntimeDefault, Localhost]
              - key: "{{ items(request.object.metadata.annotations || `[]`, 'key', 'value')[?value && starts_with(key, 'container.apparmor.security.beta.kubernetes.io/')].value }}"
                operator: AnyNotIn
                value: [runtime/default, localhost/*]

    - name: selinux
      match: *pods
      validate:
        failureAction: Enforce
        message: seLinuxOptions may set a container type, but no user or role.
        pattern:
          spec:
            =(securityContext): &container-label
              =(seLinuxOptions):
                =(type): "!?* | container_t | container_init_t | container_kvm_t | container_engine_t"
                =(user): ""
                =(role): ""
            containers: &selinux-containers
              - =(securityContext): *container-label
            =(initContainers): *selinux-containers
            =(ephemeralContainers): *selinux-containers

    - name: proc-mount
      match: *pods
      validate:
        failureAction: Enforce
        message: securityContext.procMount must be unset or Default.
        pattern:
          spec:
            containers: &masked-proc
              - =(securityContext):
                  =(procMount): Default
            =(initContainers): *masked-proc
            =(ephemeralContainers): *masked-proc

    - name: seccomp
      match: *pods
      validate:
        failureAction: Enforce
        message: seccompProfile.type must be unset, RuntimeDefault or Localhost.
        pattern:
          spec:
            =(securityContext): &confined
              =(seccompProfile):
                =(type): RuntimeDefault | Localhost
            containers: &confined-containers
              - =(securityContext): *confined
            =(initContainers): *confined-containers
            =(ephemeralContainers): *confined-containers

    - name: sysctls
      match: *pods
      validate:
        failureAction: Enforce
        message: Only sysctls that Kubernetes counts as safe may be set.
        deny:
          conditions:
            any:
              - key: "{{ request.object.spec.securityContext.sysctls[].name || `[]` }}"
                operator: AnyNotIn
                value:
                  - kernel.shm_rmid_forced
                  - net.ipv4.ip_local_port_range
                  - net.ipv4.ip_local_reserved_ports
                  - net.ipv4.ip_unprivileged_port_start
                  - net.ipv4.ping_group_range
                  - net.ipv4.tcp_fin_timeout
                  - net.ipv4.tcp_keepalive_intvl
                  - net.ipv4.tcp_keepalive_probes
                  - net.ipv4.tcp_keepalive_time
                  - net.ipv4.tcp_rmem
                  - net.ipv4.tcp_syncookies
                  - net.ipv4.tcp_wmem
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: pod-security-restricted
  annotations:
    policies.kyverno.io/category: Pod Security Standards (restricted)
spec:
  rules:
    - name: volume-types
      match: &pods
        any:
          - resources:
              kinds: [Pod]
              operations: [CREATE, UPDATE]
      validate:
        failureAction: Enforce
        message: >-
          A volume must be a configMap, csi, downwardAPI, emptyDir, ephemeral, image,
          persistentVolumeClaim, projected or secret.
        deny:
          conditions:
            any:
              - key: "{{ request.object.spec.volumes[].keys(@)[] || `[]` }}"
                operator: AnyNotIn
                value:
                  - name
                  - configMap
                  - csi
                  - downwardAPI
                  - emptyDir
                  - ephemeral
                  - image
                  - persistentVolumeClaim
                  - projected
                  - secret

    - name: privilege-escalation
      match: *pods
      # Windows Pods cannot set the fields that this rule and the last two demand.
      preconditions: &not-windows
        all:
          - key: "{{ request.object.spec.os.name || 'linux' }}"
            operator: NotEquals
            value: windows
      validate:
        failureAction: Enforce
        message: Every container must set securityContext.allowPrivilegeEscalation to false.
        pattern:
          spec:
            containers: &no-escalation
              - securityContext:
                  allowPrivilegeEscalation: false
            =(initContainers): *no-escalation
            =(ephemeralContainers): *no-escalation

    - name: run-as-non-root
      match: *pods
      validate:
        failureAction: Enforce
        message: runAsNonRoot must be true for the Pod or for every container, and false for none.
        anyPattern:
          - spec:
              securityContext:
                runAsNonRoot: true
              containers: &inherit-non-root
                - =(securityContext):
                    =(runAsNonRoot): true
              =(initContainers): *inherit-non-root
              =(ephemeralContainers): *inherit-non-root
          - spec:
              =(securityContext):
                =(runAsNonRoot): true
              containers: &non-root
                - securityContext:
                    runAsNonRoot: true
              =(initContainers): *non-root
              =(ephemeralContainers): *non-root

    - name: run-as-user
      match: *pods
      validate:
        failureAction: Enforce
        message: runAsUser must not be 0.
        pattern:
          spec:
            =(securityContext): &not-user-zero
              =(runAsUser): ">0"
            containers: &user-containers
              - =(securityContext): *not-user-zero
            =(initContainers): *user-containers
            =(ephemeralContainers): *user-containers

    - name: seccomp-required
      match: *pods
      preconditions: *not-windows
      validate:
        failureAction: Enforce
        message: seccompProfile.type must be RuntimeDefault or Localhost for the Pod or for every container.
        anyPattern:
          - spec:
              securityContext: &profile
                seccompProfile:
                  type: RuntimeDefault | Localhost
          - spec:
              containers: &own-profile
                - securityContext: *profile
              =(initContainers): *own-profile
              =(ephemeralContainers): *own-profile

    - name: drop-capabilities
      match: *pods
      preconditions: *not-windows
      validate:
        failureAction: Enforce
        message: Every container must drop ALL capabilities, and may add back only NET_BIND_SERVICE.
        foreach:
          - list: request.object.spec.[containers, initContainers, ephemeralContainers][]
            deny:
              conditions:
                any:
                  - key: "{{ contains(element.securityContext.capabilities.drop || `[]`, 'ALL') }}"
                    operator: Equals
                    value: false
                  - key: "{{ element.securityContext.capabilities.add || `[]` }}"
                    operator: AnyNotIn
                    value: [NET_BIND_SERVICE]

# Classic policies that use what the policy library does not, for tests/it/convert.rs.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata:
  name: safe-pods
  annotations:
    policies.kyverno.io/severity: high
spec:
  rules:
    - name: no-privileges
      match: {any: [{resources: {kinds: [Pod]}}]}
      exclude: {any: [{resources: {namespaces: [kube-*]}}]}
      validate:
        failureAction: Enforce
        message: Pods mustn't be "privileged" \ or run as root.
        pattern:
          spec:
            containers:
              - =(securityContext):
                  =(privileged): false
                  =(runAsUser): ">999"
    - name: small
      match: {any: [{resources: {kinds: [Pod], operations: [CREATE]}}]}
      validate:
        failureAction: Audit
        failureActionOverrides: [{action: Enforce, namespaces: [shop]}]
        message: "{{ request.object.metadata.name }} asks for too much memory."
        foreach:
          - list: request.object.spec.containers
            deny:
              conditions:
                any:
                  - key: "{{ element.resources.limits.memory || '0' }}"
                    operator: GreaterThan
                    value: 1Gi
---
apiVersion: kyverno.io/v1
kind: Policy
metadata: {name: served, namespace: shop}
spec:
  background: false
  rules:
    - name: https
      match:
        any:
          - resources: {kinds: [Service], selector: {matchLabels: {tier: web-*}}}
          - resources: {kinds: [Service], names: [front]}
            subjects: [{kind: Group, name: developers}]
      validate:
        failureAction: Enforce
        allowExistingViolations: false
        anyPattern:
          - spec: {^(ports): [{port: 443}]}
          - spec: {(type): ExternalName, externalName: "*.example.com"}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: defaults}
spec:
  rules:
    - name: team
      match: {any: [{resources: {kinds: [Pod]}}]}
      mutate:
        patchStrategicMerge:
          metadata:
            labels: {+(example.com/team): none}
          spec: {hostname: null}
    - name: proxy
      match: {any: [{resources: {kinds: [Pod]}}]}
      preconditions:
        all: [{key: "{{ request.object.spec.hostNetwork || `false` }}", operator: Equals, value: false}]
      mutate:
        patchStrategicMerge:
          spec:
            containers:
              - (image): "registry.example.com/*"
                env: [{name: PROXY, value: "http://proxy"}, {name: ZONE, value: "{{ request.namespace }}"}]
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: equip}
spec:
  rules:
    - name: settings
      match: {any: [{resources: {kinds: [Namespace], operations: [CREATE]}}]}
      generate:
        apiVersion: v1
        kind: ConfigMap
        name: settings
        namespace: "{{ request.object.metadata.name }}"
        synchronize: true
        clone: {namespace: default, name: settings}
    - name: accounts
      match: {any: [{resources: {kinds: [Namespace]}}]}
      generate:
        foreach:
          - list: "split(request.object.metadata.annotations.accounts || 'ci', ',')"
            apiVersion: v1
            kind: ServiceAccount
            name: "robot-{{ element }}"
            namespace: "{{ request.object.metadata.name }}"
            data: {automountServiceAccountToken: false}
---
apiVersion: kyverno.io/v2
kind: ClusterCleanupPolicy
metadata: {name: idle}
spec:
  schedule: "0 * * * *"
  match: {any: [{resources: {kinds: [Deployment], selector: {matchLabels: {temporary: "true"}}}}]}
  conditions:
    all: [{key: "{{ target.spec.replicas }}", operator: LessThan, value: 1}]

# What a team has beside the stream's policies: one of every kind, and rights that it gave to Kyverno.
apiVersion: v1
kind: Namespace
metadata: {name: shop}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: trigger, namespace: shop}
data: {round: "1"}
---
# Kyverno has patched it once.
apiVersion: v1
kind: ConfigMap
metadata: {name: counter, namespace: shop}
data: {patches: x}
---
apiVersion: policies.kyverno.io/v1
kind: MutatingPolicy
metadata: {name: stream-cel-toleration}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}], namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: stream}}}
  autogen: {podControllers: {controllers: []}}
  mutations:
  - patchType: JSONPatch
    jsonPatch:
      expression: "[JSONPatch{op: 'add', path: '/spec/tolerations/-', value: {'key': 'stream-cel', 'operator': 'Exists'}}]"
---
apiVersion: kyverno.io/v2
kind: PolicyException
metadata: {name: excused, namespace: kyverno}
spec:
  exceptions: [{policyName: stream-team, ruleNames: [team]}]
  match: {any: [{resources: {kinds: [Pod], selector: {matchLabels: {excused: "yes"}}}}]}
---
# Kyverno heeds it although it is outside the exception namespace.
apiVersion: policies.kyverno.io/v1
kind: PolicyException
metadata: {name: excused, namespace: shop}
spec:
  policyRefs: [{name: stream-tier, kind: ValidatingPolicy}]
  matchConditions: [{name: excused, expression: "'excused' in object.metadata.labels"}]
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: owner}
spec:
  rules:
  - name: owner
    match: {any: [{resources: {kinds: [Deployment]}}]}
    validate: {failureAction: Enforce, pattern: {metadata: {labels: {owner: "?*"}}}}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: isolate}
spec:
  rules:
  - name: deny
    match: {any: [{resources: {kinds: [Namespace], selector: {matchLabels: {tenant: "yes"}}}}]}
    generate:
      apiVersion: networking.k8s.io/v1
      kind: NetworkPolicy
      name: deny
      namespace: "{{ request.object.metadata.name }}"
      synchronize: true
      data: {spec: {podSelector: {}, policyTypes: [Ingress]}}
---
apiVersion: kyverno.io/v1
kind: Policy
metadata: {name: count, namespace: shop}
spec:
  rules:
  - name: count
    match: {any: [{resources: {kinds: [ConfigMap], names: [trigger]}}]}
    mutate:
      mutateExistingOnPolicyUpdate: true
      targets: [{apiVersion: v1, kind: ConfigMap, name: counter, namespace: shop}]
      patchStrategicMerge: {data: {patches: "{{ target.data.patches }}x"}}
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {name: handed-over}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE]}]}
  autogen: {validatingAdmissionPolicy: {enabled: true}}
  validationActions: [Deny]
  validations: [{expression: "object.metadata.name != 'forbidden'"}]
---
apiVersion: policies.kyverno.io/v1
kind: NamespacedValidatingPolicy
metadata: {name: names, namespace: shop}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [services], operations: [CREATE]}]}
  validationActions: [Deny]
  validations: [{expression: "object.metadata.name != 'forbidden'"}]
---
apiVersion: policies.kyverno.io/v1
kind: NamespacedMutatingPolicy
metadata: {name: seen, namespace: shop}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE]}], objectSelector: {matchLabels: {rare: "yes"}}}
  mutations:
  - patchType: ApplyConfiguration
    applyConfiguration: {expression: "Object{metadata: Object.metadata{labels: {'seen': 'yes'}}}"}
---
apiVersion: policies.kyverno.io/v1
kind: GeneratingPolicy
metadata: {name: companion}
spec:
  # The CRD fills this in with defaults.
  evaluation: {synchronize: {enabled: false}}
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [services], operations: [CREATE]}], objectSelector: {matchLabels: {rare: "yes"}}}
  generate:
  - expression: >-
      generator.Apply(object.metadata.namespace,
      [{"apiVersion": dyn("v1"), "kind": dyn("ConfigMap"), "metadata": dyn({"name": "companion"})}])
---
apiVersion: policies.kyverno.io/v1
kind: ImageValidatingPolicy
metadata: {name: signed}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}], objectSelector: {matchLabels: {rare: "yes"}}}
  matchImageReferences: [{glob: "registry.invalid/signed/*"}]
  attestors: [{name: release, cosign: {keyless: {identities: [{issuer: "https://ci.invalid", subject: release}]}}}]
  validations: [{expression: "images.containers.all(image, verifyImageSignatures(image, [attestors.release]) > 0)"}]
---
apiVersion: policies.kyverno.io/v1
kind: DeletingPolicy
metadata: {name: scratch}
spec:
  schedule: "0 3 1 1 *"
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]}
  conditions: [{name: scratch, expression: "object.metadata.name == 'scratch'"}]
---
apiVersion: policies.kyverno.io/v1
kind: NamespacedGeneratingPolicy
metadata: {name: companion, namespace: shop}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [services], operations: [CREATE]}], objectSelector: {matchLabels: {rare: "yes"}}}
  generate:
  - expression: >-
      generator.Apply(object.metadata.namespace,
      [{"apiVersion": dyn("v1"), "kind": dyn("ConfigMap"), "metadata": dyn({"name": "companion"})}])
---
apiVersion: policies.kyverno.io/v1
kind: NamespacedImageValidatingPolicy
metadata: {name: signed, namespace: shop}
spec:
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}], objectSelector: {matchLabels: {rare: "yes"}}}
  matchImageReferences: [{glob: "registry.invalid/signed/*"}]
  attestors: [{name: release, cosign: {keyless: {identities: [{issuer: "https://ci.invalid", subject: release}]}}}]
  validations: [{expression: "images.containers.all(image, verifyImageSignatures(image, [attestors.release]) > 0)"}]
---
apiVersion: policies.kyverno.io/v1
kind: NamespacedDeletingPolicy
metadata: {name: scratch, namespace: shop}
spec:
  schedule: "0 3 1 1 *"
  matchConstraints: {resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]}
  conditions: [{name: scratch, expression: "object.metadata.name == 'scratch'"}]
---
apiVersion: kyverno.io/v2
kind: ClusterCleanupPolicy
metadata: {name: scratch}
spec:
  schedule: "0 3 1 1 *"
  match: {any: [{resources: {kinds: [Service], names: [scratch]}}]}
---
apiVersion: kyverno.io/v2
kind: CleanupPolicy
metadata: {name: scratch, namespace: shop}
spec:
  schedule: "0 3 1 1 *"
  match: {any: [{resources: {kinds: [Service], names: [scratch]}}]}
---
apiVersion: kyverno.io/v2
kind: GlobalContextEntry
metadata: {name: services}
spec:
  kubernetesResource: {version: v1, resource: services, namespace: shop}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: by-component
  labels: {app.kubernetes.io/component: cleanup-controller, app.kubernetes.io/instance: kyverno, app.kubernetes.io/part-of: kyverno}
rules: [{apiGroups: [""], resources: [services, configmaps], verbs: [get, list, watch, delete]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: by-name, namespace: shop}
rules: [{apiGroups: [""], resources: [secrets], verbs: [get]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: by-name, namespace: shop}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: by-name}
subjects: [{kind: ServiceAccount, name: kyverno-admission-controller, namespace: kyverno}]

# Each line that ends in a comment holds a mistake, and the comment gives its code. Nothing else here is wrong.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: fields}
spec:
  background: false
  rules:
  - name: pattern
    match: {any: [{resources: {kinds: [Pod]}}]}
    validate:
      message: "{{ request.object.metadata.nmae }} is wrong" # unknown-field
      pattern:
        metadata:
          labels: {any.key/goes: "?*"}
        spec:
          =(hostNetwrok): false # unknown-field
          containers:
          - image: "?*"
            securityContex: {privileged: false} # unknown-field
          initContainers:
            image: "?*" # unknown-field
  - name: one-of-two-kinds-has-it
    match: {any: [{resources: {kinds: [Deployment, CronJob]}}]}
    validate:
      anyPattern:
      - spec: {replicas: 1}
      - spec: {schedule: "?*"}
      - spec: {containers: [{image: a}]} # unknown-field
  - name: jmespath
    match: {any: [{resources: {kinds: [Pod]}}]}
    context:
    - name: all
      variable: {jmesPath: "request.object.spec.[containers, initContainers][]"}
    - name: settings
      configMap: {name: settings, namespace: shop}
    preconditions:
      all:
      - {key: "{{ all[?name == 'a'].imagePullPolicy | length(@) }}", operator: Equals, value: "{{ settings.data.any }}"}
      - {key: "{{ all[?imgae == 'a'] | length(@) }}", operator: Equals, value: 0} # unknown-field
      - {key: "{{ request.object.spec.containers.image }}", operator: Equals, value: a} # unknown-field
      - {key: "{{ request.objcet.kind }}", operator: Equals, value: a} # unknown-field
      - {key: "{{ request.operation || 'BACKGROUND' }}", operator: AnyIn, value: [CREATE, BACKGROUND]}
    validate:
      foreach:
      - list: request.object.spec.containers
        foreach:
        - list: element.ports
          deny:
            conditions:
              any:
              - {key: "{{ element.hostPort || `0` }}", operator: GreaterThan, value: 0}
              - {key: "{{ element.image }}", operator: Equals, value: a} # unknown-field
      - list: request.object.spec.volumes
        pattern:
          X(hostPath): "null"
          X(hostpath): "null" # unknown-field
      - list: request.object.spec.volumse # unknown-field
        deny: {}
  - name: patches
    match: {any: [{resources: {kinds: [Service]}}]}
    mutate:
      foreach:
      - list: request.object.spec.ports
        patchesJson6902: |-
          - {op: add, path: "/spec/ports/{{ elementIndex }}/name", value: a}
          - {op: add, path: /metadata/labels/a~1b, value: a}
          - {op: add, path: "/spec/ports/{{ elementIndex }}/protocl", value: TCP} # unknown-field
      - list: request.object.spec.ports
        patchStrategicMerge:
          spec:
            ports: [{port: "{{ element.port }}", $patch: delete}]
            +(typ): ClusterIP # unknown-field
  - name: generated
    match: {any: [{resources: {kinds: [Namespace]}}]}
    generate:
      apiVersion: networking.k8s.io/v1
      kind: NetworkPolicy
      name: deny
      namespace: "{{ request.object.metadata.name }}"
      data:
        spec:
          podSelector: {}
          policyType: [Ingress] # unknown-field
  - name: custom
    match: {any: [{resources: {kinds: [example.com/v1/Widget]}}]}
    validate:
      pattern:
        metadata: {lables: {a: b}} # unknown-field
        spec:
          size: 1
          free: {any: thing}
          colour: red # unknown-field
  - name: subresource
    match: {any: [{resources: {kinds: [Pod/exec]}}]}
    validate: {pattern: {container: app}}
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: matching}
spec:
  background: false
  rules:
  - name: kinds
    match:
      any:
      - resources:
          kinds:
          - Pod
          - "*/scale"
          - apps/v1/Deploymnet # unknown-resource
          - StatefulSets # unknown-resource
          - networking.k8s.io/v1/Service # unknown-resource
          - batch/v1beta1/CronJob # unknown-resource
          - Pod/exce # unknown-resource
          - Certificate # unknown-resource
    validate: {deny: {}}
  - name: filters
    match:
      any:
      - resources: {kinds: [Namespace], namespaces: [shop]}
      - resources: {kinds: [Node], namespaces: [shop]} # never-matches
      - resources: {kinds: [Pod], namespaces: ["shop,bank"]} # never-matches
      - resources: {kinds: [Pod], operations: [CONNECT]} # never-matches
      - resources: {kinds: [Pod/exec], operations: [CREATE]} # never-matches
      - resources:
          kinds: [Pod]
          selector: # never-matches
            matchLabels: {tier: front}
            matchExpressions: [{key: tier, operator: NotIn, values: [front]}]
    exclude: {any: [{resources: {namespaces: ["kube-*"]}}]}
    validate: {deny: {}}
  - name: all-for-any
    match:
      all: # never-matches
      - resources: {kinds: [Pod]}
      - resources: {kinds: [Service]}
    validate: {deny: {}}
  - name: excluded
    match: {any: [{resources: {kinds: [Pod], namespaces: [team-a]}}]}
    exclude: {any: [{resources: {namespaces: ["team-*"]}}]} # never-matches
    validate: {deny: {}}
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {name: cel}
spec:
  matchConstraints:
    resourceRules:
    - {apiGroups: ["", apps], apiVersions: [v1], operations: [CREATE], resources: [pods, deployments]}
    - {apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [services], scope: Cluster} # never-matches
    - {apiGroups: [batch], apiVersions: [v1], operations: [CREATE], resources: [jobs]} # never-matches
    excludeResourceRules:
    - {apiGroups: [batch], apiVersions: ["*"], operations: ["*"], resources: ["*"]}
    - {apiGroups: [apps], apiVersions: [v1], operations: ["*"], resources: [daemonset]} # unknown-resource
    - {apiGroups: [""], apiVersions: [v1], operations: ["*"], resources: [ingresses]} # unknown-resource
  variables:
  - {name: containers, expression: "object.spec.?containers.orValue([])"}
  validations:
  - expression: >-
      variables.containers.all(container,
        has(container.image) &&
        !has(container.securityContext.privilged)) // unknown-field
---
apiVersion: kyverno.io/v2
kind: ClusterCleanupPolicy
metadata: {name: cleanup} # permissions
spec:
  schedule: "* * * * *"
  match: {any: [{resources: {kinds: [Pod]}}]}
  conditions:
    all: [{key: "{{ target.status.phaze }}", operator: Equals, value: Failed}] # unknown-field
---
apiVersion: kyverno.io/v2
kind: PolicyException
metadata: {name: classic, namespace: shop}
spec:
  match: {any: [{resources: {kinds: [Pod]}}]}
  exceptions:
  - {policyName: fields, ruleNames: [pattern, "jmes*"]}
  - {policyName: fields, ruleNames: [patern]} # idle-exception
  - {policyName: feilds, ruleNames: [pattern]} # idle-exception
  - {policyName: cel, ruleNames: ["*"]} # idle-exception
---
apiVersion: policies.kyverno.io/v1
kind: PolicyException
metadata: {name: cel, namespace: shop} # idle-exception
spec:
  expiresAt: "2001-01-01T00:00:00Z"
  policyRefs:
  - {name: cel, kind: ValidatingPolicy}
  - {name: cel, kind: MutatingPolicy} # idle-exception
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  names: {kind: Widget, plural: widgets}
  scope: Namespaced
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              size: {type: integer}
              free: {type: object, x-kubernetes-preserve-unknown-fields: true}

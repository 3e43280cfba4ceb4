# Annotated, as kubectl's two kinds of apply disagree on how to record an object without annotations.
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: stream-team, annotations: {policies.kyverno.io/title: Team}}
spec:
  rules:
  - name: team
    match: {any: [{resources: {kinds: [Pod], namespaces: [stream]}}]}
    validate: {failureAction: Enforce, pattern: {metadata: {labels: {team: "?*"}}}}
---
apiVersion: policies.kyverno.io/v1
kind: ValidatingPolicy
metadata: {name: stream-tier, annotations: {policies.kyverno.io/title: Tier}}
spec:
  validationActions: [Deny]
  matchConstraints:
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: stream}}
    resourceRules: [{apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}]
  validations: [{expression: "'tier' in object.metadata.labels"}]
---
apiVersion: kyverno.io/v1
kind: ClusterPolicy
metadata: {name: stream-toleration, annotations: {policies.kyverno.io/title: Toleration}}
spec:
  rules:
  - name: append
    match: {any: [{resources: {kinds: [Pod], namespaces: [stream], operations: [CREATE]}}]}
    mutate:
      patchesJson6902: '[{"op": "add", "path": "/spec/tolerations/-", "value": {"key": "stream", "operator": "Exists"}}]'

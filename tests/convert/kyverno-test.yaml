apiVersion: cli.kyverno.io/v1alpha1
kind: Test
metadata: {name: safe-pods}
policies: [policies.yaml]
exceptions: [exceptions.yaml]
resources: [resources.yaml]
results:
  - {policy: safe-pods, rule: no-privileges, kind: Pod, resources: [web, big], result: pass}
  - {policy: safe-pods, rule: no-privileges, kind: Pod, resources: [root], result: fail}
  - {policy: safe-pods, rule: no-privileges, kind: Pod, resources: [debug-1], result: skip}
  - {policy: safe-pods, rule: small, kind: Pod, resources: [big], result: fail}

apiVersion: kyverno.io/v2
kind: PolicyException
metadata: {name: debuggers, namespace: shop}
spec:
  exceptions: [{policyName: safe-pods, ruleNames: [no-privileges]}]
  match: {any: [{resources: {kinds: [Pod, Deployment], namespaces: [shop], names: [debug-*]}}]}

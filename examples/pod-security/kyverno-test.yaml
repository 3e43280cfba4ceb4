apiVersion: cli.kyverno.io/v1alpha1
kind: Test
metadata:
  name: pod-security
policies:
  - classic.yaml
  - cel.yaml
resources:
  - resources.yaml
results:
  - policy: pod-security-baseline
    rule: privileged
    kind: Pod
    resources: [hardened, plain]
    result: pass
  - policy: pod-security-baseline
    rule: privileged
    kind: Pod
    resources: [node-shell]
    result: fail
  - policy: pod-security-baseline
    rule: host-namespaces
    kind: Pod
    resources: [node-shell]
    result: fail
  - policy: pod-security-baseline
    rule: autogen-apparmor
    kind: Deployment
    resources: [unconfined]
    result: fail
  - policy: pod-security-restricted
    rule: drop-capabilities
    kind: Pod
    resources: [hardened]
    result: pass
  - policy: pod-security-restricted
    rule: run-as-non-root
    kind: Pod
    resources: [plain, node-shell]
    result: fail
  - policy: pod-security-baseline-cel
    isValidatingPolicy: true
    kind: Pod
    resources: [hardened, plain]
    result: pass
  - policy: pod-security-baseline-cel
    isValidatingPolicy: true
    kind: Pod
    resources: [node-shell]
    result: fail
  - policy: pod-security-baseline-cel
    isValidatingPolicy: true
    kind: Deployment
    resources: [unconfined]
    result: fail
  - policy: pod-security-restricted-cel
    isValidatingPolicy: true
    kind: Pod
    resources: [hardened]
    result: pass
  - policy: pod-security-restricted-cel
    isValidatingPolicy: true
    kind: Pod
    resources: [plain, node-shell]
    result: fail

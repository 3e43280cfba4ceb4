apiVersion: test.gatekeeper.sh/v1alpha1
kind: Suite
metadata:
  name: required-labels
tests:
- name: pods-have-owners
  template: template.yaml
  constraint: constraint.yaml
  cases:
  - name: without-a-team
    object: pod.yaml
    assertions:
    - violations: 1
      message: team is missing

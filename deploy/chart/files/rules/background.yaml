- apiGroups: [kyverno.io]
  resources: [cleanuppolicies/status, clustercleanuppolicies/status]
  verbs: [patch]
- apiGroups: [policies.kyverno.io]
  resources: [deletingpolicies/status, namespaceddeletingpolicies/status]
  verbs: [patch]
- apiGroups: [admissionregistration.k8s.io]
  resources:
  - validatingadmissionpolicies
  - validatingadmissionpolicybindings
  - mutatingadmissionpolicies
  - mutatingadmissionpolicybindings
  verbs: [list, watch]
- apiGroups: [kyverno.io, policies.kyverno.io]
  resources: [policyexceptions/status]
  verbs: [patch]

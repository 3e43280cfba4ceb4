# The Pod Security Standards' restricted profile, as near as the Gatekeeper library's templates come to it.
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: K8sPSPAllowPrivilegeEscalationContainer
metadata: {name: restricted}
spec:
  match: {kinds: [{apiGroups: [""], kinds: [Pod]}]}
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: K8sPSPCapabilities
metadata: {name: restricted}
spec:
  match: {kinds: [{apiGroups: [""], kinds: [Pod]}]}
  parameters: {allowedCapabilities: [NET_BIND_SERVICE], requiredDropCapabilities: [ALL]}
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: K8sPSPFlexVolumes
metadata: {name: restricted}
spec:
  match: {kinds: [{apiGroups: [""], kinds: [Pod]}]}
  parameters: {allowedFlexVolumes: []}
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: K8sPSPFSGroup
metadata: {name: restricted}
spec:
  match: {kinds: [{apiGroups: [""], kinds: [Pod]}]}
  parameters: {rule: MayRunAs, ranges: [{min: 1, max: 65535}]}
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: K8sPSPHostFilesystem
metadata: {name: restricted}
spec:
  match: {kinds: [{apiGroups: [""], kinds: [Pod]}]}
  parameters: {allowedHostPaths: []}
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: K8sPSPHostNetworkingPorts
metadata: {name: restricted}
spec:
  match: {kinds: [{apiGroups: [""], kinds: [Pod]}]}
  parameters: {hostNetwork: false, min: 0, max: 0}
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: K8sPSPHostProbesLifecycle
metadata: {name: restricted}
spec:
  match: {kinds: [{apiGroups: [""], kinds: [Pod]}]}
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: K8sPSPPrivilegedContainer
metadata: {name: restricted}
spec:
  match: {kinds: [{apiGroups: [""], kinds: [Pod]}]}
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: K8sPSPProcMount
metadata: {name: restricted}
spec:
  match: {kinds: [{apiGroups: [""], kinds: [Pod]}]}
  parameters: {procMount: Default}
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: K8sPSPSeccomp
metadata: {name: restricted}
spec:
  match: {kinds: [{apiGroups: [""], kinds: [Pod]}]}
  parameters: {allowedProfiles: [runtime/default]}
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: K8sPSPSeccompV2
metadata: {name: restricted}
spec:
  match: {kinds: [{apiGroups: [""], kinds: [Pod]}]}
  parameters: {allowedProfiles: [RuntimeDefault]}
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: K8sPSPAllowedUsers
metadata: {name: restricted}
spec:
  match: {kinds: [{apiGroups: [""], kinds: [Pod]}]}
  parameters: {runAsUser: {rule: MustRunAsNonRoot}}
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: K8sPSPVolumeTypes
metadata: {name: restricted}
spec:
  match: {kinds: [{apiGroups: [""], kinds: [Pod]}]}
  parameters: {volumes: [configMap, csi, downwardAPI, emptyDir, ephemeral, persistentVolumeClaim, projected, secret]}

apiVersion: v1
kind: Pod
metadata: {name: web, namespace: shop}
spec:
  containers: [{name: app, image: nginx, securityContext: {runAsUser: 1000}}]
---
apiVersion: v1
kind: Pod
metadata: {name: root, namespace: shop}
spec:
  containers: [{name: app, image: nginx, securityContext: {runAsUser: 0}}]
---
apiVersion: v1
kind: Pod
metadata: {name: debug-1, namespace: shop}
spec:
  containers: [{name: app, image: nginx, securityContext: {runAsUser: 0}}]
---
apiVersion: v1
kind: Pod
metadata: {name: big, namespace: shop}
spec:
  containers:
    - {name: app, image: nginx}
    - {name: cache, image: redis, resources: {limits: {memory: 2Gi}}}

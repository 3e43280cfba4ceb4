# Meets both levels.
apiVersion: v1
kind: Pod
metadata:
  name: hardened
  namespace: shop
spec:
  securityContext:
    runAsNonRoot: true
    seccompProfile:
      type: RuntimeDefault
  containers:
    - name: web
      image: registry.example/shop/web:1.4.0
      securityContext:
        allowPrivilegeEscalation: false
        capabilities:
          drop: [ALL]
          add: [NET_BIND_SERVICE]
---
# Meets baseline, as a Pod that sets nothing does, but not restricted.
apiVersion: v1
kind: Pod
metadata:
  name: plain
  namespace: shop
spec:
  containers:
    - name: web
      image: registry.example/shop/web:1.4.0
---
# Meets neither.
apiVersion: v1
kind: Pod
metadata:
  name: node-shell
  namespace: shop
spec:
  hostPID: true
  containers:
    - name: shell
      image: registry.example/tools/shell:2.0.1
      securityContext:
        privileged: true
---
# Caught before it makes any Pod.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: unconfined
  namespace: shop
spec:
  selector:
    matchLabels:
      app: unconfined
  template:
    metadata:
      labels:
        app: unconfined
      annotations:
        container.apparmor.security.beta.kubernetes.io/web: unconfined
    spec:
      containers:
        - name: web
          image: registry.example/shop/web:1.4.0

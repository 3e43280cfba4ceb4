cluster:
  name: local
  server: https://kubernetes.default.svc
registry: registry.example.com

# An overlay names its own image:
#   images: [{name: registry.invalid/usher, newName: YOUR-REGISTRY/usher}]
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
- install.yaml

# An overlay names its own image:
#   images: [{name: registry.invalid/usher, newName: YOUR-REGISTRY/usher}]
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
# Argo CD and Flux never prune these, but `kubectl delete -k` deletes them and every policy. See docs/install.md.
- crds.yaml
- install.yaml

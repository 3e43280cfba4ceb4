# The plain manifests, on each cluster that has a file under clusters/.
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: usher-manifests
  namespace: argocd
spec:
  goTemplate: true
  goTemplateOptions: [missingkey=error]
  generators:
  - git:
      repoURL: https://git.example.com/platform/usher.git
      revision: main
      files:
      - path: deploy/argocd/clusters/*.yaml
  template:
    metadata:
      name: usher-{{ .cluster.name }}
    spec:
      project: default
      source:
        repoURL: https://git.example.com/platform/usher.git
        targetRevision: main
        path: deploy
        kustomize:
          images:
          - registry.invalid/usher={{ .registry }}/usher
      destination:
        server: "{{ .cluster.server }}"
        namespace: usher
      syncPolicy:
        automated: {prune: true, selfHeal: true}
        syncOptions: [CreateNamespace=true]

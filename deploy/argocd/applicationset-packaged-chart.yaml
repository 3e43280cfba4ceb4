# A packaged chart kept in Git, on each cluster that has a file under clusters/. To make the package:
#   helm package deploy/chart -d deploy/argocd/packaged/charts
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: usher-packaged-chart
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
        path: deploy/argocd/packaged
        helm:
          parameters:
          - name: usher.admissionController.container.image.registry
            value: "{{ .registry }}"
      destination:
        server: "{{ .cluster.server }}"
        namespace: usher
      syncPolicy:
        automated: {prune: true, selfHeal: true}
        syncOptions: [CreateNamespace=true]

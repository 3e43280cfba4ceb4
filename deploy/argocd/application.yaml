# The chart, from your copy of this repository. It needs no ignoreDifferences and no Replace=true.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: usher
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/platform/usher.git
    targetRevision: main
    path: deploy/chart
    helm:
      values: |
        admissionController:
          container:
            image:
              registry: registry.example.com
  destination:
    server: https://kubernetes.default.svc
    namespace: usher
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    syncOptions: [CreateNamespace=true]

# Values that Kyverno's chart also has keep its names, and a values file of that chart works here. Those of its values
# that have no meaning in usher are named in Helm's notes; files/ignored-values.yaml lists them all.

# The installation's name, which all object names start with. With `kyverno` they are Kyverno's own.
fullnameOverride: usher
# Defaults to the release's namespace.
namespaceOverride: ""
# Added to every object but the CRDs.
customLabels: {}

# A value of the same name under admissionController goes first. `caCertificates` is explained there.
global:
  image:
    registry: null
  imagePullSecrets: []
  priorityClassName: ""
  nodeSelector: {}
  tolerations: []
  extraEnvVars: []
  caCertificates:
    data: null
    volume: {}

# Run beside Kyverno, only counting and logging what usher would have done. Set crds.install to false too.
shadow: false

crds:
  # Turn this off where Kyverno's CRDs are installed already. Uninstalling keeps the CRDs, and so the policies.
  install: true
  annotations: {}

openreports:
  # Write reports in openreports.io, and not in wgpolicyk8s.io.
  enabled: false
  # Install the two CRDs of that group. Leave this off where another tool has installed them.
  installCrds: false

gatekeeper:
  # Also run Gatekeeper's templates, constraints and mutators. usher may then create and change CRDs.
  enabled: false
  # Where the Config is.
  namespace: gatekeeper-system
  # The requests that constraints judge: CREATE, UPDATE, DELETE or CONNECT.
  operations: [CREATE, UPDATE]
  # The namespaces that may exempt themselves with the label admission.gatekeeper.sh/ignore. A name may hold *.
  exemptNamespaces: [gatekeeper-system]

# Whether Kubernetes' roles `view` and `admin` include policies and reports.
rbac:
  roles:
    aggregate:
      admin: true
      view: true

# With an audience, policies' calls to services carry a ServiceAccount token for it. Kyverno's is kyverno-svc.kyverno.io.
apiCallToken:
  audience: ""
  expirationSeconds: 3600

# Logins for the registries whose images policies look at: Secrets in usher's namespace, and Secrets that the chart
# makes from NAME: {registry, username, password}.
existingImagePullSecrets: []
imagePullSecrets: {}

# The ConfigMap of settings. A null value leaves usher's default in force; docs/cluster.md lists them.
config:
  create: true
  annotations: {}
  # The requests that no policy sees, as [KIND,NAMESPACE,NAME]. Entries may hold templates.
  resourceFilters:
  - "[*/*,kube-system,*]"
  - "[*/*,kube-public,*]"
  - "[*/*,kube-node-lease,*]"
  - "[Event,*,*]"
  - "[Node,*,*]"
  - "[Node/?*,*,*]"
  - "[APIService,*,*]"
  - "[APIService/?*,*,*]"
  - "[TokenReview,*,*]"
  - "[SubjectAccessReview,*,*]"
  - "[SelfSubjectAccessReview,*,*]"
  - "[Binding,*,*]"
  - "[Pod/binding,*,*]"
  # These four change that list: they add entries, add whole namespaces, remove entries, and remove a namespace's.
  resourceFiltersInclude: []
  resourceFiltersIncludeNamespaces: []
  resourceFiltersExclude: []
  resourceFiltersExcludeNamespaces: []
  webhooks: null
  webhookAnnotations: null
  webhookLabels: null
  matchConditions: null
  excludeGroups: null
  excludeUsernames: null
  excludeRoles: null
  excludeClusterRoles: null
  defaultRegistry: null
  enableDefaultRegistryMutation: null
  generateSuccessEvents: null
  successEventActions: null
  maxContextSize: null

# The ConfigMap of metrics settings; docs/monitoring.md explains them.
metricsConfig:
  create: true
  annotations: {}
  namespaces: null
  metricsExposure: null
  bucketBoundaries: null

features:
  policyExceptions:
    enabled: false
    # Where exceptions count, or '*'. Defaults to usher's namespace.
    namespace: ""
    # Let exceptions in other namespaces count too, each only within its own.
    tenants: false
  admissionReports:
    enabled: true
  backgroundScan:
    enabled: true
    # Defaults to 1h.
    backgroundScanInterval: null
  # Turning off either of these two turns off both of the above.
  policyReports:
    enabled: true
  aggregateReports:
    enabled: true
  # The types of rule that are reported on.
  reporting:
    validate: true
    mutate: true
    mutateExisting: true
    imageVerify: true
    generate: true
    # If not empty, only these results are reported, as in {fail: true, error: true}.
    allowedResults: {}
  # Any of PolicyViolation, PolicyError, PolicyApplied and PolicySkipped.
  omitEvents:
    eventTypes: []
  # Treat every policy as if it had failurePolicy: Ignore, so that requests are admitted while usher is down.
  forceFailurePolicyIgnore:
    enabled: false
  registryClient:
    # Fall back on plain HTTP.
    allowInsecure: false
    # The registries that usher logs in to with the identity of its Pods. `default` is a mounted Docker configuration.
    credentialHelpers: [default, amazon, azure, google, github]
  # Follow Sigstore's trusted root by TUF, in place of the one that is built in.
  tuf:
    enabled: false
    # For an instance of your own: its URL, and its first root.json as a URL, a mounted file or base64.
    mirror: ~
    root: ~
    rootRaw: ~
  # Let the scan report on Kubernetes' own policies.
  validatingAdmissionPolicyReports:
    enabled: true
  mutatingAdmissionPolicyReports:
    enabled: false
  # Keep Nodes and CertificateSigningRequests from webhooks that fail closed, so that nodes can join without usher.
  excludeBootstrapResources:
    enabled: false
  globalContext:
    # How long a policy's API or service call may take. With 0s, only its request's deadline counts.
    apiCallTimeout: 30s
    # The longest answer to such a call, in bytes. 0 leaves usher's limit of 16 MiB.
    maxApiCallResponseLength: 0
    # How many GlobalContextEntries get their data. 0 means all.
    maxGlobalContextEntries: 0
  # The services that policies may call. Loopback, link-local and cloud metadata addresses are closed in any case.
  httpCalls:
    # Lets whoever can write a namespaced policy reach what usher's Pods can reach.
    allowInNamespacedPolicies: false
    # Hosts, addresses and ranges that no policy may call.
    blocklist: []
    # If not empty, policies may call only these URLs and the paths below them.
    allowlist: []
  logging:
    format: text
    # From 4 on, usher logs at the level debug.
    verbosity: 2

admissionController:
  replicas: 3
  revisionHistoryLimit: null
  # Of the Deployment.
  labels: {}
  annotations: {}
  # Goes before `features`.
  featuresOverride: {}

  container:
    # No image is published: build and push one with deploy/release, and name it here. Nobody can own `.invalid`.
    image:
      registry: registry.invalid
      repository: usher
      # Defaults to the chart's appVersion.
      tag: ""
      pullPolicy: IfNotPresent
    # docs/performance.md gives the measurements behind these. The worker count follows the CPU limit.
    resources:
      requests:
        cpu: 100m
        memory: 64Mi
      limits:
        # Write quantities as Kubernetes stores them, here a string, or server-side apply sees a change.
        cpu: "2"
        memory: 1Gi
    # Flags of `usher serve`, as name: value. `true` gives the bare flag. Kyverno's flags work too where
    # files/kyverno-flags.yaml has them, and are otherwise left out and named.
    extraArgs: {}
    extraEnvVars: []
    securityContext:
      allowPrivilegeEscalation: false
      readOnlyRootFilesystem: true
      capabilities:
        drop: [ALL]

  # The image names the user, 65532. OpenShift would refuse a Pod that does.
  podSecurityContext:
    runAsNonRoot: true
    seccompProfile:
      type: RuntimeDefault

  # For the files that flags name, such as a folder to record into: the root file system is read-only.
  extraVolumes: []
  extraVolumeMounts: []
  extraContainers: []
  extraInitContainers: []
  # The CAs that registries and services are trusted by, in place of the public ones: PEM, or a volume that is one file.
  caCertificates:
    data: null
    volume: {}

  imagePullSecrets: []
  podLabels: {}
  podAnnotations: {}
  # The Pods run on Linux nodes in any case.
  nodeSelector: {}
  tolerations: []
  # Kyverno's nodeAffinity, podAffinity, podAntiAffinity and antiAffinity.enabled work too.
  affinity: {}
  dnsPolicy: ""
  dnsConfig: {}
  # By default the replicas spread over nodes and zones where they can.
  topologySpreadConstraints: []
  # Without this or global.priorityClassName, the chart makes a class of its own, just below the system's.
  priorityClassName: ""
  # For networks in which the API server cannot reach Pods. The ports below must then be free on the node.
  hostNetwork: false
  # How long a Pod serves on after it is told to stop, while its endpoint is being removed.
  drainSeconds: 15

  # Every address of both families.
  listenHost: "[::]"
  webhookServer:
    # Defaults to 9443, and on GKE to 10250, which the firewall of a private cluster leaves open.
    port: null
  metering:
    port: 8000
  service:
    annotations: {}
  metricsService:
    annotations: {}

  # A Secret with tls.crt, tls.key and ca.crt, in usher's namespace. Without this or cert-manager, usher
  # makes and renews its own certificates.
  existingTlsSecret: ""
  certManager:
    enabled: false
    # Turn this off to use `issuerRef`, whose certificates must come with a ca.crt.
    createSelfSignedIssuer: true
    issuerRef:
      name: ""
      kind: ClusterIssuer
      group: cert-manager.io

  rbac:
    # Lets policies and reports read what Kubernetes' `view` role can, which leaves out Secrets.
    createViewRoleBinding: true
    viewRoleName: view
    serviceAccount:
      annotations: {}
    clusterRole:
      # Rules for what policies read. A ClusterRole labelled
      # rbac.kyverno.io/aggregate-to-admission-controller: "true" adds its rules too.
      extraResources: []

  podDisruptionBudget:
    enabled: true
    maxUnavailable: 1
    unhealthyPodEvictionPolicy: AlwaysAllow

  autoscaling:
    enabled: false
    minReplicas: 3
    maxReplicas: 10
    # Of the CPU request, which is small: 800 is 0.8 cores.
    targetCPUUtilizationPercentage: 800
    targetMemoryUtilizationPercentage: null
    behavior: {}

  networkPolicy:
    enabled: false
    # Who may call the webhook. Empty means anyone, since few networks can select the API server.
    ingressFrom: []

  serviceMonitor:
    enabled: false
    namespace: ""
    additionalLabels: {}
    additionalAnnotations: {}
    interval: 30s
    scrapeTimeout: ""
    relabelings: []
    metricRelabelings: []

backgroundController:
  # Without it, usher gets none of the rights below, so rules that generate or mutate existing objects are not ready.
  enabled: true
  # Runs scans, generate rules and cleanup in a Deployment and under an account of their own. Its Pods take
  # their other settings from admissionController. Otherwise the leader among the webhook's Pods does this work.
  separate: false
  replicas: 2
  resources:
    requests:
      cpu: 100m
      memory: 128Mi
    limits:
      cpu: "2"
      memory: 1Gi
  rbac:
    createViewRoleBinding: true
    viewRoleName: view
    serviceAccount:
      annotations: {}
    coreClusterRole:
      # What policies may generate or change by default, as under Kyverno. With [], usher may write nothing of yours.
      extraResources:
      - apiGroups: [""]
        resources: [configmaps, limitranges, resourcequotas]
        verbs: [create, update, patch, delete]
      - apiGroups: [networking.k8s.io]
        resources: [ingressclasses, ingresses, networkpolicies]
        verbs: [create, update, patch, delete]
      - apiGroups: [rbac.authorization.k8s.io]
        resources: [rolebindings, roles]
        verbs: [create, update, patch, delete]
      - apiGroups: [resource.k8s.io]
        resources: [resourceclaims, resourceclaimtemplates]
        verbs: [create, update, patch, delete]
    clusterRole:
      # Rules for what else they generate or change.
      extraResources: []

reportsController:
  # Without it, usher writes no reports.
  enabled: true
  # Goes before `features`, for the features that are about reports.
  featuresOverride: {}
  # The room that all reports together may take in etcd; docs/reports.md says what is left out to fit.
  budget: 256Mi
  rbac:
    clusterRole:
      # Rules to get, list and watch what policies report on, such as custom resources.
      extraResources: []

cleanupController:
  # Without it, the TTL label deletes nothing, and usher gets none of the rights below.
  enabled: true
  rbac:
    clusterRole:
      # Rules to get, list, watch and delete what is cleaned up.
      extraResources: []

# The alert rules, as a PrometheusRule.
prometheusRule:
  enabled: false
  namespace: ""
  additionalLabels: {}
  additionalAnnotations: {}
  # Further groups of rules.
  spec: []

# The dashboards, as a ConfigMap for Grafana's sidecar.
grafana:
  enabled: false
  namespace: ""
  labels:
    grafana_dashboard: "1"
  annotations: {}

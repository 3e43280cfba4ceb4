# The values of Kyverno's chart that have no meaning in usher. The schema lets them pass, and the chart names those
# that are set. `NAME=VALUE` is named only if it is set to something else, because usher always behaves as for VALUE.
- why: usher has no such part
  values:
  - apiVersionOverride
  - cleanupJobs
  - crds.migration
  - features.controllerRuntimeMetrics
  - features.reports
  - global.templating
  - grafana.grafanaDashboard
  - kyverno-api
  - policyReportsCleanup
  - reportsServer
  - test
  - upgrade
  - webhooksCleanup
  - admissionController.initContainer
  - admissionController.sigstoreVolume
  - admissionController.tufRootMountPath
  - reportsController.sanityChecks
  - reportsController.sigstoreVolume
  - reportsController.tufRootMountPath
- why: usher has no such part
  under: [admissionController, backgroundController, cleanupController, reportsController]
  values: [apiPriorityAndFairness=false, priorityLevelConfigurationSpec, profiling]

- why: usher keeps its queues in memory and follows every change, so there is nothing to tune
  values:
  - config.updateRequestThreshold
  - features.admissionReports.backPressureThreshold
  - features.backgroundScan.backgroundScanWorkers
  - features.configMapCaching
  - features.deferredLoading
  - features.ttlController
  - global.crdWatcher
  - global.resyncPeriod
  - metricsConfig.metricsRefreshInterval
  - admissionController.crdWatcher
  - admissionController.resyncPeriod

- why: usher enforces every policy itself, and hands none to the API server
  values: [features.generateMutatingAdmissionPolicy.enabled=false, features.generateValidatingAdmissionPolicy.enabled=false]
- why: usher does not protect generated objects from edits, but restores those that are synchronized
  values: [features.protectManagedResources.enabled=false]
- why: usher always fits its webhooks to the policies, and always leaves its own namespace out of them
  values: [config.excludeKyvernoNamespace=true, features.autoUpdateWebhooks.enabled=true]
- why: usher's scan never heeds resourceFilters
  values: [features.backgroundScan.skipResourceFilters=true]
- why: usher logs no requests or patches; its flag --record saves reviews
  values: [features.dumpPatches.enabled=false, features.dumpPayload.enabled=false]
- why: usher serves Prometheus metrics over HTTP, and sends traces to its flag --otlp-endpoint
  under: [admissionController]
  values:
  - metering.collector
  - metering.config=prometheus
  - metering.creds
  - metering.disabled=false
  - metering.secure=false
  - metering.tlsKeyAlgorithm
  - serviceMonitor.secure=false
  - serviceMonitor.tlsConfig
  - tracing
- why: usher's certificates have P-256 keys and lifetimes of their own
  under: [admissionController]
  values: [certManager.algorithm, certManager.ca, certManager.size, certManager.tls, createSelfSignedCert=false, tlsKeyAlgorithm]
- why: the chart sets how usher's Pods are probed, replaced and stopped
  under: [admissionController]
  values: [container.lifecycle, livenessProbe, readinessProbe, startupProbe, updateStrategy]

- why: the names of usher's objects follow from fullnameOverride
  values:
  - config.name
  - grafana.configMapName
  - metricsConfig.name
  - nameOverride
  - admissionController.rbac.serviceAccount.name
  - backgroundController.rbac.serviceAccount.name
- why: the chart makes these objects in one way only
  values:
  - annotations
  - config.preserve=false
  - crds.customLabels
  - crds.groups
  - crds.reportsServer
  - networkPolicy
  - admissionController.container.image.defaultRegistry
  - admissionController.metricsService.create=true
  - admissionController.metricsService.nodePort
  - admissionController.metricsService.port=8000
  - admissionController.metricsService.trafficDistribution
  - admissionController.metricsService.type=ClusterIP
  - admissionController.service.nodePort
  - admissionController.service.port=443
  - admissionController.service.trafficDistribution
  - admissionController.service.type=ClusterIP
- why: the chart makes these objects in one way only
  under: [admissionController, backgroundController]
  values:
  - rbac.create=true
  - rbac.serviceAccount.automountServiceAccountToken=true
  - rbac.serviceAccount.projectedServiceAccountToken

- why: &shared this work runs in usher's own Pods, which admissionController describes
  under: [backgroundController, cleanupController, reportsController]
  values:
  - annotations
  - antiAffinity
  - caCertificates
  - dnsConfig
  - dnsPolicy
  - extraEnvVars
  - extraVolumeMounts
  - extraVolumes
  - hostNetwork
  - image
  - imagePullSecrets
  - labels
  - lifecycle
  - metering
  - metricsService
  - networkPolicy
  - nodeAffinity
  - nodeSelector
  - podAffinity
  - podAnnotations
  - podAntiAffinity
  - podDisruptionBudget
  - podLabels
  - podSecurityContext
  - priorityClassName
  - resyncPeriod
  - revisionHistoryLimit
  - securityContext
  - server
  - serviceMonitor
  - tolerations
  - topologySpreadConstraints
  - tracing
  - updateStrategy
- why: *shared
  under: [cleanupController, reportsController]
  values: [rbac.create=true, rbac.serviceAccount, replicas, resources]
- why: *shared
  values:
  - backgroundController.featuresOverride
  - cleanupController.certManager
  - cleanupController.createSelfSignedCert
  - cleanupController.featuresOverride
  - cleanupController.livenessProbe
  - cleanupController.readinessProbe
  - cleanupController.service
  - cleanupController.startupProbe
  - cleanupController.tlsKeyAlgorithm
  - reportsController.rbac.createViewRoleBinding=true
  - reportsController.rbac.viewRoleName=view

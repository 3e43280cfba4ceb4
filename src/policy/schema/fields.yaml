# The fields of every kind, for `usher schema` and `kubectl explain`. A test holds them to the model.
#
# A field is written `TYPE, description`. TYPE is string, boolean, integer, any, values with `|` between them, or the
# name of another entry of `types`. `T[]` is a list of T, and `T{}` a map of T. `...` takes over another entry's fields.

kinds:
  kyverno.io/ClusterPolicy: PolicySpec, Rules that validate, mutate or generate resources in every namespace.
  kyverno.io/Policy: PolicySpec, Rules that validate, mutate or generate resources in the policy's namespace.
  kyverno.io/PolicyException: ExceptionSpec, Requests that some rules of ClusterPolicies or Policies let pass.
  kyverno.io/ClusterCleanupPolicy: CleanupSpec, Deletes resources in every namespace on a schedule.
  kyverno.io/CleanupPolicy: CleanupSpec, Deletes resources in the policy's namespace on a schedule.
  kyverno.io/GlobalContextEntry: GlobalContextSpec, Data that is fetched once and read by many policies.
  policies.kyverno.io/ValidatingPolicy: ValidatingSpec, Validates resources with CEL.
  policies.kyverno.io/NamespacedValidatingPolicy: ValidatingSpec, Validates the resources of its namespace with CEL.
  policies.kyverno.io/MutatingPolicy: MutatingSpec, Changes resources with CEL.
  policies.kyverno.io/NamespacedMutatingPolicy: MutatingSpec, Changes the resources of its namespace with CEL.
  policies.kyverno.io/GeneratingPolicy: GeneratingSpec, Creates resources with CEL.
  policies.kyverno.io/NamespacedGeneratingPolicy: GeneratingSpec, Creates resources in its namespace with CEL.
  policies.kyverno.io/DeletingPolicy: DeletingSpec, Deletes on a schedule the resources that CEL selects.
  policies.kyverno.io/NamespacedDeletingPolicy: DeletingSpec, Deletes on a schedule what CEL selects in its namespace.
  policies.kyverno.io/ImageValidatingPolicy: ImageValidatingSpec, Verifies the signatures of images with CEL.
  policies.kyverno.io/NamespacedImageValidatingPolicy: ImageValidatingSpec, Verifies the images of its namespace with CEL.
  policies.kyverno.io/PolicyException: CelExceptionSpec, Requests that some policies of the CEL kinds let pass.

types:
  # What both families share.
  LabelSelector:
    matchLabels: string{}, Labels that must have these values.
    matchExpressions: LabelRequirement[], Requirements that must all hold.
  LabelRequirement:
    key: string, The label.
    operator: In|NotIn|Exists|DoesNotExist, How the label is tested.
    values: string[], For In and NotIn.
  NamedExpression:
    name: string, Its name.
    expression: string, A CEL expression.
  CelValidation:
    expression: string, A CEL expression that must be true.
    message: string, What the user is told if it is false.
    messageExpression: string, A CEL expression for the message. It goes before message.
    reason: string, The reason in the denial's status, such as Forbidden.
  AuditAnnotation:
    key: string, The name of the property in reports.
    valueExpression: string, A CEL expression for its value.
  NamespacedName:
    name: string, The object's name.
    namespace: string, Its namespace.
  RegistryCredentials:
    allowInsecureRegistry: boolean, Whether the registry may be reached without TLS.
    providers: default|amazon|azure|google|github[], The credential helpers to use.
    secrets: string[], Secrets with logins.

  # ClusterPolicy and Policy.
  PolicySpec:
    rules: Rule[], The rules, which run in this order.
    applyRules: All|One, With One, the policy ends after the first rule that applies. The default is All.
    admission: boolean, Whether the rules see admission requests. The default is true.
    background: boolean, Whether existing resources are scanned for reports. The default is true.
    emitWarning: boolean, Whether the user is warned of audited violations and of mutations.
    useServerSideApply: boolean, Whether generated resources are written with server-side apply.
    webhookConfiguration: WebhookConfiguration, How the API server calls usher for this policy.
    validationFailureAction: Audit|Enforce|audit|enforce, Deprecated. Use failureAction in each rule.
    validationFailureActionOverrides: Override[], Deprecated. Use failureActionOverrides in each rule.
    failurePolicy: Fail|Ignore, Deprecated. Use webhookConfiguration.failurePolicy.
    webhookTimeoutSeconds: integer, Deprecated. Use webhookConfiguration.timeoutSeconds.
    mutateExistingOnPolicyUpdate: boolean, Deprecated. Use the field of that name in each rule.
    generateExisting: boolean, Deprecated. Use the field of that name in each rule.
    generateExistingOnPolicyUpdate: boolean, Refused. Use generateExisting in each rule.
    schemaValidation: boolean, It has no effect.
  WebhookConfiguration:
    failurePolicy: Fail|Ignore, Whether a request is denied if the policy cannot be evaluated. The default is Fail.
    matchConditions: NamedExpression[], Conditions that the API server tests before it calls usher.
    timeoutSeconds: integer, How long the API server waits, from 1 to 30.
  Rule:
    name: string, Unique in the policy, and at most 63 characters long.
    match: Match, The requests that the rule looks at.
    exclude: Match, Those of the matched requests that it passes over.
    context: ContextEntry[], Variables that the rule defines or looks up.
    preconditions: Conditions, The rule is skipped unless these hold.
    celPreconditions: NamedExpression[], The same in CEL, for validate.cel.
    validate: Validation, What the resource must be like.
    mutate: Mutation, How the resource, or existing ones, are changed.
    generate: Generation, What is created when the rule matches.
    verifyImages: ImageVerification[], The signatures and attestations that images must have.
    imageExtractors: ImageExtractor[]{}, Where the images of custom kinds are, by kind.
    reportProperties: string{}, Properties for the rule's results in reports. They may hold variables.
    skipBackgroundRequests: boolean, Whether usher's own writes are no trigger. The default is true.
  Match:
    any: Filter[], A request must fit one of these.
    all: Filter[], A request must fit each of these.
    ...: Filter
  Filter:
    resources: Resources, What the request is about.
    subjects: Subject[], Who makes the request.
    roles: string[], Roles that the user has, each as NAMESPACE:NAME.
    clusterRoles: string[], ClusterRoles that the user has.
  Resources:
    kinds: string[], Such as Pod, apps/v1/Deployment or Pod/exec.
    name: string, Deprecated. Use names.
    names: string[], Names, with the wildcards * and ?.
    namespaces: string[], Namespaces, with the wildcards * and ?.
    annotations: string{}, Annotations that the resource has.
    selector: LabelSelector, The labels of the resource.
    namespaceSelector: LabelSelector, The labels of its namespace.
    operations: CREATE|UPDATE|DELETE|CONNECT[], The operations.
  Subject:
    kind: User|Group|ServiceAccount, What the name stands for.
    name: string, Its name.
    namespace: string, The namespace of a ServiceAccount.
    apiGroup: string, It has no effect.
  Conditions:
    any: Condition[], One of these must hold.
    all: Condition[], Each of these must hold.
  Condition:
    key: any, The left side, usually a {{ variable }}.
    operator: Equals|NotEquals|AnyIn|AllIn|AnyNotIn|AllNotIn|GreaterThan|GreaterThanOrEquals|LessThan|LessThanOrEquals|DurationGreaterThan|DurationGreaterThanOrEquals|DurationLessThan|DurationLessThanOrEquals|In|NotIn|Equal|NotEqual, How the sides are compared.
    value: any, The right side.
    message: string, Added to the rule's message if this condition decides.
  ContextEntry:
    name: string, The variable's name.
    variable: Variable, A value, or a JMESPath expression.
    configMap: NamespacedName, A ConfigMap.
    apiCall: ApiCall, A call to the Kubernetes API or to a service.
    imageRegistry: ImageRegistry, An image's manifest and configuration.
    globalReference: GlobalReference, A GlobalContextEntry.
  Variable:
    value: any, The value, which may hold variables.
    jmesPath: string, Applied to value, or without one to all variables.
    default: any, Used if there is no result.
  Call:
    urlPath: string, A path of the Kubernetes API.
    method: GET|POST, The default is GET.
    data: RequestData[], The members of a POST's JSON body.
    service: Service, A service to call in place of the Kubernetes API.
  ApiCall:
    ...: Call
    jmesPath: string, Applied to the answer.
    default: any, Used if the call fails.
  RequestData:
    key: string, The member's name.
    value: any, Its value.
  Service:
    url: string, The address.
    headers: Header[], Headers of the request.
    caBundle: string, The CAs to trust, in PEM.
  Header:
    key: string, The header's name.
    value: string, Its value.
  ImageRegistry:
    reference: string, The image.
    jmesPath: string, Applied to the image's data.
    imageRegistryCredentials: RegistryCredentials, How to log in.
  GlobalReference:
    name: string, The entry's name.
    jmesPath: string, Applied to its data.
  Checks:
    pattern: any, What the resource must look like, with wildcards, operators and anchors.
    anyPattern: any[], Patterns of which one must fit.
    deny: Deny, Conditions under which the rule fails.
    foreach: ForEachValidation[], Checks for each element of a list.
  Validation:
    message: string, What the user is told of a violation. It may hold variables.
    failureAction: Audit|Enforce|audit|enforce, Enforce denies a violation. Audit, the default, only reports it.
    failureActionOverrides: Override[], Namespaces that get another action. The first that fits counts.
    allowExistingViolations: boolean, Whether a resource that already violates may be updated. The default is true.
    ...: Checks
    podSecurity: PodSecurity, A level of the Pod Security Standards.
    cel: Cel, Checks in CEL.
    assert: any, An assertion tree.
    manifests: Manifests, Verifies a signature in the resource's annotations.
  Override:
    action: Audit|Enforce|audit|enforce, The action in these namespaces.
    namespaces: string[], Namespaces, with the wildcards * and ?.
    namespaceSelector: LabelSelector, The labels of the namespaces.
  Deny:
    conditions: Conditions, Without any, the rule always fails.
  ForEach:
    list: string, A JMESPath expression without braces. Each element is the variable element.
    context: ContextEntry[], Variables for each element.
    preconditions: Conditions, An element is skipped unless these hold.
  ForEachValidation:
    ...: ForEach Checks
    elementScope: boolean, Whether patterns are about the element. By default they are if it is a map.
  PodSecurity:
    level: privileged|baseline|restricted, The level.
    version: string, The version of the standard, such as v1.30 or latest.
    exclude: PodSecurityExclusion[], Controls that do not count.
  PodSecurityExclusion:
    controlName: string, The control, such as Capabilities.
    images: string[], Only for containers with these images.
    restrictedField: string, Only for this field.
    values: string[], The values that the field may have.
  Cel:
    expressions: CelValidation[], Expressions that must be true.
    variables: NamedExpression[], Read as variables.NAME.
    auditAnnotations: AuditAnnotation[], Properties for reports.
    paramKind: ParamKind, The kind of params.
    paramRef: ParamRef, Which objects are the params.
    generate: boolean, It has no effect, since usher enforces the rule itself.
  ParamKind:
    apiVersion: string, The group and version.
    kind: string, The kind.
  ParamRef:
    ...: NamespacedName
    selector: LabelSelector, Labels, in place of a name.
    parameterNotFoundAction: Allow|Deny, What becomes of a request if there is none.
  Manifests:
    attestors: AttestorSet[], Who must have signed.
    annotationDomain: string, The prefix of the signature's annotations.
    ignoreFields: IgnoredFields[], Fields that may differ from what was signed.
    dryRun: DryRun, Compares with the result of a dry run.
    repository: string, A repository that holds the signed manifests.
  IgnoredFields:
    fields: string[], The fields' paths.
    objects: ObjectReference[], The objects in which they may differ.
  ObjectReference:
    group: string, The API group.
    version: string, The version.
    kind: string, The kind.
    ...: NamespacedName
  DryRun:
    enable: boolean, Whether it is on.
    namespace: string, Where it takes place.
  Patches:
    patchStrategicMerge: any, A part of the resource to merge in, with anchors.
    patchesJson6902: string, A JSON Patch, as YAML text.
    foreach: ForEachMutation[], Patches for each element of a list.
  Mutation:
    ...: Patches
    targets: Target[], Existing resources to change in place of the request's. Each is the variable target.
    mutateExistingOnPolicyUpdate: boolean, Whether the targets are also changed when the policy is.
  ForEachMutation:
    ...: ForEach Patches
    order: Ascending|Descending, The order of the elements. Descending suits removal by index.
  Object:
    apiVersion: string, The resource's group and version.
    kind: string, Its kind.
    namespace: string, Its namespace.
    name: string, Its name.
    uid: string, Its uid.
  Target:
    ...: Object
    selector: LabelSelector, Its labels.
    context: ContextEntry[], Variables for each target.
    preconditions: Conditions, A target is skipped unless these hold.
  Blueprint:
    ...: Object
    data: any, The content of the new resource.
    clone: NamespacedName, A resource to copy.
    cloneList: CloneList, Several resources to copy.
  Generation:
    ...: Blueprint
    generateExisting: boolean, Whether the triggers that exist already count too.
    synchronize: boolean, Whether the resource follows its rule, source and trigger.
    orphanDownstreamOnPolicyDelete: boolean, Whether a synchronized resource outlives its rule.
    foreach: ForEachGeneration[], A resource for each element of a list.
  ForEachGeneration:
    ...: ForEach Blueprint
  CloneList:
    namespace: string, The namespace of the sources.
    kinds: string[], Their kinds, such as v1/Secret.
    selector: LabelSelector, Their labels.
  ImageExtractor:
    path: string, The path to the images, with * for each element.
    value: string, The field that holds the image.
    name: string, The name under the variable images.
    key: string, The field that tells the elements apart.
    jmesPath: string, Applied to each image.
  ImageVerification:
    type: Cosign|SigstoreBundle|Notary, The kind of signature. The default is Cosign.
    failureAction: Audit|Enforce|audit|enforce, Enforce denies a violation, and Audit only reports it.
    imageReferences: string[], The images to verify, with wildcards.
    skipImageReferences: string[], Those to pass over.
    attestors: AttestorSet[], Who must have signed.
    attestations: Attestation[], The signed statements that an image must have.
    validate: AttestationValidation, A check across the named attestations.
    repository: string, Where the signatures are, if not beside the image.
    cosignOCI11: boolean, Whether signatures are looked for among the image's referrers.
    imageRegistryCredentials: RegistryCredentials, How to log in.
    mutateDigest: boolean, Whether the digest is added to the image. The default is true.
    verifyDigest: boolean, Whether the image must have a digest. The default is true.
    required: boolean, Whether each matching image must have been verified. The default is true.
    useCache: boolean, Whether a recent verification counts. The default is true.
    image: string, Deprecated. Use imageReferences.
    key: string, Deprecated. Use attestors.
    roots: string, Deprecated. Use attestors.
    subject: string, Deprecated. Use attestors.
    issuer: string, Deprecated. Use attestors.
    additionalExtensions: string{}, Deprecated. Use attestors.
    annotations: string{}, Deprecated. Use attestors.
  AttestorSet:
    count: integer, How many entries must verify. The default is all.
    entries: Attestor[], The signers.
  Attestor:
    keys: KeysAttestor, Public keys.
    certificates: CertificateAttestor, A certificate or its chain.
    keyless: KeylessAttestor, An identity that a certificate authority vouches for.
    attestor: AttestorSet, A further set of signers.
    annotations: string{}, Annotations that the signature must have.
    repository: string, Where this signer's signatures are.
    signatureAlgorithm: string, The hash, such as sha256.
  Logs:
    rekor: Rekor, The transparency log.
    ctlog: CtLog, The certificate transparency log.
  KeysAttestor:
    publicKeys: string, Keys in PEM, or k8s://NAMESPACE/SECRET.
    signatureAlgorithm: string, The hash, such as sha256.
    kms: string, The address of a key in a key management service.
    secret: NamespacedName, A Secret that holds cosign.pub.
    ...: Logs
  CertificateAttestor:
    cert: string, The certificate, in PEM.
    certChain: string, Its CAs, in PEM.
    ...: Logs
  Identity:
    issuer: string, The identity's issuer.
    issuerRegExp: string, A regular expression for it.
    subject: string, The identity.
    subjectRegExp: string, A regular expression for it.
  Authority:
    roots: string, The CAs to trust in place of Sigstore's, in PEM.
    additionalExtensions: string{}, Extensions that the certificate must have.
  KeylessAttestor:
    ...: Identity Authority Logs
  Rekor:
    url: string, The log's address.
    pubkey: string, Its key, in PEM.
    ignoreTlog: boolean, Whether a signature counts without an entry.
  CtLog:
    ignoreSCT: boolean, Whether a certificate counts without the log's timestamp.
    pubkey: string, The log's key, in PEM.
    tsaCertChain: string, The certificates of a timestamp authority, in PEM.
  Attestation:
    name: string, The variable that holds it in validate.
    type: string, The type of its predicate.
    predicateType: string, Deprecated. Use type.
    attestors: AttestorSet[], Who must have signed it.
    conditions: Conditions[], What its predicate must meet.
  AttestationValidation:
    message: string, What the user is told of a violation.
    deny: Deny, Conditions on the named attestations.

  # The other kinds of kyverno.io.
  ExceptionSpec:
    exceptions: ExceptedRules[], The rules that are waived.
    match: Match, The requests for which they are.
    conditions: Conditions, What those must also meet.
    podSecurity: PodSecurityExclusion[], Waives only these controls of a podSecurity rule.
    background: boolean, Whether it also counts in scans. The default is true.
  ExceptedRules:
    policyName: string, NAME for a ClusterPolicy, and NAMESPACE/NAME for a Policy.
    ruleNames: string[], Rules, with wildcards. Those for Pod controllers start with autogen-.
  Schedule:
    schedule: string, When to delete, in cron's format.
    deletionPropagationPolicy: Foreground|Background|Orphan, What becomes of the objects that a deleted one owns.
  CleanupSpec:
    match: Match, The resources to delete.
    exclude: Match, Those to keep.
    context: ContextEntry[], Variables for the conditions.
    conditions: Conditions, What a resource must meet to be deleted. It is the variable target.
    ...: Schedule
  GlobalContextSpec:
    kubernetesResource: KubernetesResource, Resources to watch.
    apiCall: RepeatedCall, A call to repeat.
    projections: Projection[], Named views of the data.
  KubernetesResource:
    group: string, The API group.
    version: string, The version.
    resource: string, The plural, such as deployments.
    namespace: string, Only this namespace.
  RepeatedCall:
    ...: Call
    refreshInterval: string, The time between calls, such as 10m.
    retryLimit: integer, How often a failed call is tried.
  Projection:
    name: string, Its name.
    jmesPath: string, Applied to the data.

  # The CEL kinds.
  Selection:
    matchConstraints: Constraints, The resources that the policy looks at.
    variables: NamedExpression[], Read as variables.NAME, and worked out when first read.
  Triggers:
    ...: Selection
    matchConditions: NamedExpression[], The policy is skipped unless all of these are true.
    auditAnnotations: AuditAnnotation[], Properties for the policy's results in reports.
    webhookConfiguration: Timeout, How the API server calls usher for this policy.
  Frame:
    ...: Triggers
    failurePolicy: Fail|Ignore, Whether a request is denied if the policy cannot be evaluated. The default is Fail.
    evaluation: Evaluation, When the policy runs.
    autogen: Autogen, How a policy for Pods reaches their controllers.
  Constraints:
    resourceRules: ResourceRule[], A request must fit one of these.
    excludeResourceRules: ResourceRule[], It must fit none of these.
    namespaceSelector: LabelSelector, The labels of the resource's namespace.
    objectSelector: LabelSelector, The labels of the resource.
    matchPolicy: Exact|Equivalent, Whether requests in other versions of the resource count.
  ResourceRule:
    apiGroups: string[], API groups. The core group is the empty text.
    apiVersions: string[], Versions.
    resources: string[], Plurals in lower case, such as pods or pods/exec.
    resourceNames: string[], Only objects of these names.
    operations: CREATE|UPDATE|DELETE|CONNECT|*[], The operations.
    scope: Cluster|Namespaced|*, Only resources of this scope.
  Timeout:
    timeoutSeconds: integer, How long the API server waits, from 1 to 30.
  Switch:
    enabled: boolean, Whether it is on.
  Evaluation:
    mode: Kubernetes|JSON|HTTP|Envoy, What the policy judges. The default is Kubernetes.
    admission: Switch, Whether it sees admission requests. By default it does.
    background: Switch, Whether existing resources are scanned for reports. By default they are.
    mutateExisting: Switch, Whether a MutatingPolicy also changes existing resources.
    skipBackgroundRequests: boolean, Of a MutatingPolicy. Whether usher's own writes are no trigger. The default is true.
    useServerSideApply: boolean, Of a MutatingPolicy. Whether it may replace atomic lists and maps.
  Autogen:
    podControllers: PodControllers, The controllers whose Pod templates the policy sees.
    validatingAdmissionPolicy: Switch, It has no effect, since usher enforces the policy itself.
    mutatingAdmissionPolicy: Switch, It has no effect, since usher enforces the policy itself.
  PodControllers:
    controllers: string[], Plurals such as deployments. The default is all, and an empty list is none.
  ValidatingSpec:
    ...: Frame
    validations: CelValidation[], Expressions that must be true.
    validationActions: Deny|Audit|Warn[], What a violation leads to. The default is Deny. The annotation usher/failure-action-overrides changes it by namespace.
  MutatingSpec:
    ...: Frame
    mutations: CelMutation[], The changes, which are made in this order.
    reinvocationPolicy: Never|IfNeeded, Whether the policy runs again if a later one changes the resource.
    targetMatchConstraints: Targets, Existing resources to change in place of the request's.
    targetMatchConditions: NamedExpression[], A target is skipped unless all of these are true.
  Targets:
    ...: Constraints
    expression: string, A CEL expression that gives the targets.
  CelMutation:
    patchType: ApplyConfiguration|JSONPatch, Which of the other two fields holds the change.
    applyConfiguration: Expression, It gives an Object to merge in.
    jsonPatch: Expression, It gives a list of JSONPatch operations.
  Expression:
    expression: string, A CEL expression.
  GeneratingSpec:
    ...: Triggers
    generate: CelGeneration[], What is created.
    evaluation: GeneratingEvaluation, When the policy runs, and what becomes of its resources.
    useServerSideApply: boolean, Whether the resources are written with server-side apply.
  GeneratingEvaluation:
    admission: Switch, Whether new requests are triggers. By default they are.
    generateExisting: Switch, Whether the triggers that exist already count too.
    synchronize: Switch, Whether the resources follow their policy, source and trigger.
    orphanDownstreamOnPolicyDelete: Switch, Whether synchronized resources outlive the policy.
    skipBackgroundRequests: boolean, Whether usher's own writes are no trigger. The default is true.
  CelGeneration:
    expression: string, A CEL expression that calls generator.Apply.
    template: Template, The resources as YAML, in place of an expression.
  Template:
    value: string, YAML documents.
    interpolate: none|cel, With cel, values may hold (( expressions )).
  DeletingSpec:
    ...: Selection Schedule
    conditions: NamedExpression[], A resource is deleted if all of these are true.
  CelExceptionSpec:
    policyRefs: PolicyRef[], The policies that are waived.
    matchConditions: NamedExpression[], The exception applies if all of these are true.
    images: string[], The policy still runs, and reads these as exceptions.allowedImages.
    allowedValues: string[], The policy still runs, and reads these as exceptions.allowedValues.
    reportResult: skip|pass, The result in reports. The default is skip.
    validations: CelValidation[], What a request must meet to be granted the exception.
    evaluationMode: Kubernetes|JSON|HTTP|Envoy, The mode of the policies that it is for.
    expiresAt: string, The time from which it no longer counts, such as 2030-01-31T15:30:00Z.
    properties: string{}, Notes such as a reason or a ticket, which reports show.
  PolicyRef:
    name: string, The policy's name.
    kind: string, Its kind, such as ValidatingPolicy.
  ImageValidatingSpec:
    ...: ValidatingSpec
    matchImageReferences: ImageMatch[], The images that the policy is about.
    images: NamedExpression[], Further lists of images, read as images.NAME.
    attestors: CelAttestor[], Signers, read as attestors.NAME.
    attestations: CelAttestation[], Kinds of statement, read as attestations.NAME.
    credentials: RegistryCredentials, How to log in.
    validationConfigurations: ImageSettings, What is asked of digests.
  ImageMatch:
    glob: string, A pattern for the image.
    expression: string, A CEL expression about ref, in place of a pattern.
  ImageSettings:
    mutateDigest: boolean, Whether the digest is added to the image.
    verifyDigest: boolean, Whether the image must have a digest.
    required: boolean, Whether each matching image must have been verified.
  CelAttestor:
    name: string, Its name.
    cosign: Cosign, A signer who uses Cosign.
    notary: Notary, A signer who uses Notary.
  Text:
    value: string, The text.
    expression: string, A CEL expression that gives it.
  Notary:
    certs: Text, The certificates to trust, in PEM.
    tsaCerts: Text, Those of timestamp authorities.
  Cosign:
    key: CosignKey, A public key.
    certificate: CosignCertificate, A certificate or its chain.
    keyless: CosignKeyless, Identities that a certificate authority vouches for.
    ctlog: CosignLogs, The transparency logs.
    source: SignatureSource, Where the signatures are, if not beside the image.
    annotations: string{}, Annotations that the signature must have.
    trustedRoot: Text, A Sigstore trusted root, in JSON.
    tuf: Tuf, The TUF repository that the trusted root comes from.
  CosignKey:
    data: string, The key, in PEM.
    expression: string, A CEL expression that gives it.
    hashAlgorithm: string, The hash, such as sha256.
    kms: string, The address of a key in a key management service.
  CosignCertificate:
    cert: Text, The certificate, in PEM.
    certChain: Text, Its CAs, in PEM.
  CosignKeyless:
    ...: Authority
    identities: CosignIdentity[], One of these must have signed.
  CosignIdentity:
    ...: Identity
    subjectExpression: string, A CEL expression for the identity.
  CosignLogs:
    url: string, The address of the transparency log.
    rekorPubKey: string, Its key, in PEM.
    ctLogPubKey: string, The key of the certificate transparency log, in PEM.
    tsaCertChain: string, The certificates of a timestamp authority, in PEM.
    insecureIgnoreTlog: boolean, Whether a signature counts without an entry in the log.
    insecureIgnoreSCT: boolean, Whether a certificate counts without the log's timestamp.
  SignatureSource:
    repository: string, The repository.
    PullSecrets: Named[], Secrets with logins for it.
    tagPrefix: string, What the signatures' tags start with.
  Named:
    name: string, Its name.
  Tuf:
    mirror: string, The repository's address.
    root: TufRoot, Its first root.json.
  TufRoot:
    path: string, Where the file is.
    data: string, Its content, in base64.
  CelAttestation:
    name: string, Its name.
    intoto: Typed, An in-toto statement.
    referrer: Typed, An artifact that refers to the image.
  Typed:
    type: string, Its type.

---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusterpolicies.kyverno.io
spec:
  group: kyverno.io
  names:
    categories:
    - kyverno
    kind: ClusterPolicy
    listKind: ClusterPolicyList
    plural: clusterpolicies
    shortNames:
    - cpol
    singular: clusterpolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.admission
      name: ADMISSION
      type: boolean
    - jsonPath: .spec.background
      name: BACKGROUND
      type: boolean
    - jsonPath: .status.conditions[?(@.type == "Ready")].status
      name: READY
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .status.conditions[?(@.type == "Ready")].message
      name: MESSAGE
      type: string
    - jsonPath: .spec.failurePolicy
      name: FAILURE POLICY
      priority: 1
      type: string
    - jsonPath: .status.rulecount.validate
      name: VALIDATE
      priority: 1
      type: integer
    - jsonPath: .status.rulecount.mutate
      name: MUTATE
      priority: 1
      type: integer
    - jsonPath: .status.rulecount.generate
      name: GENERATE
      priority: 1
      type: integer
    - jsonPath: .status.rulecount.verifyimages
      name: VERIFY IMAGES
      priority: 1
      type: integer
    name: v1
    schema:
      openAPIV3Schema:
        description: Rules that validate, mutate or generate resources in every namespace.
        properties:
          spec:
            properties:
              admission:
                description: Whether the rules see admission requests. The default
                  is true.
                nullable: true
                type: boolean
              applyRules:
                description: 'With One, the policy ends after the first rule that
                  applies. The default is All. Values: All, One.'
                nullable: true
                type: string
              background:
                description: Whether existing resources are scanned for reports. The
                  default is true.
                nullable: true
                type: boolean
              emitWarning:
                description: Whether the user is warned of audited violations and
                  of mutations.
                nullable: true
                type: boolean
              failurePolicy:
                description: 'Deprecated. Use webhookConfiguration.failurePolicy.
                  Values: Fail, Ignore.'
                nullable: true
                type: string
              generateExisting:
                description: Deprecated. Use the field of that name in each rule.
                nullable: true
                type: boolean
              generateExistingOnPolicyUpdate:
                description: Refused. Use generateExisting in each rule.
                nullable: true
                type: boolean
              mutateExistingOnPolicyUpdate:
                description: Deprecated. Use the field of that name in each rule.
                nullable: true
                type: boolean
              rules:
                description: The rules, which run in this order.
                items:
                  nullable: true
                  properties:
                    celPreconditions:
                      description: The same in CEL, for validate.cel.
                      items:
                        nullable: true
                        properties:
                          expression:
                            description: A CEL expression.
                            nullable: true
                            type: string
                          name:
                            description: Its name.
                            nullable: true
                            type: string
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                      type: array
                    context:
                      description: Variables that the rule defines or looks up.
                      items:
                        nullable: true
                        properties:
                          apiCall:
                            description: A call to the Kubernetes API or to a service.
                            nullable: true
                            properties:
                              data:
                                description: The members of a POST's JSON body.
                                items:
                                  nullable: true
                                  properties:
                                    key:
                                      description: The member's name.
                                      nullable: true
                                      type: string
                                    value:
                                      description: Its value.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                nullable: true
                                type: array
                              default:
                                description: Used if the call fails.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              jmesPath:
                                description: Applied to the answer.
                                nullable: true
                                type: string
                              method:
                                description: 'The default is GET. Values: GET, POST.'
                                nullable: true
                                type: string
                              service:
                                description: A service to call in place of the Kubernetes
                                  API.
                                nullable: true
                                properties:
                                  caBundle:
                                    description: The CAs to trust, in PEM.
                                    nullable: true
                                    type: string
                                  headers:
                                    description: Headers of the request.
                                    items:
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    nullable: true
                                    type: array
                                  url:
                                    description: The address.
                                    nullable: true
                                    type: string
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              urlPath:
                                description: A path of the Kubernetes API.
                                nullable: true
                                type: string
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          configMap:
                            description: A ConfigMap.
                            nullable: true
                            properties:
                              name:
                                description: The object's name.
                                nullable: true
                                type: string
                              namespace:
                                description: Its namespace.
                                nullable: true
                                type: string
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          globalReference:
                            description: A GlobalContextEntry.
                            nullable: true
                            properties:
                              jmesPath:
                                description: Applied to its data.
                                nullable: true
                                type: string
                              name:
                                description: The entry's name.
                                nullable: true
                                type: string
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          imageRegistry:
                            description: An image's manifest and configuration.
                            nullable: true
                            properties:
                              imageRegistryCredentials:
                                description: How to log in.
                                nullable: true
                                properties:
                                  allowInsecureRegistry:
                                    description: Whether the registry may be reached
                                      without TLS.
                                    nullable: true
                                    type: boolean
                                  providers:
                                    description: 'The credential helpers to use. Values:
                                      default, amazon, azure, google, github.'
                                    items:
                                      nullable: true
                                      type: string
                                    nullable: true
                                    type: array
                                  secrets:
                                    description: Secrets with logins.
                                    items:
                                      nullable: true
                                      type: string
                                    nullable: true
                                    type: array
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              jmesPath:
                                description: Applied to the image's data.
                                nullable: true
                                type: string
                              reference:
                                description: The image.
                                nullable: true
                                type: string
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          name:
                            description: The variable's name.
                            nullable: true
                            type: string
                          variable:
                            description: A value, or a JMESPath expression.
                            nullable: true
                            properties:
                              default:
                                description: Used if there is no result.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              jmesPath:
                                description: Applied to value, or without one to all
                                  variables.
                                nullable: true
                                type: string
                              value:
                                description: The value, which may hold variables.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                      type: array
                    exclude:
                      description: Those of the matched requests that it passes over.
                      nullable: true
                      properties:
                        all:
                          description: A request must fit each of these.
                          items:
                            nullable: true
                            properties:
                              clusterRoles:
                                description: ClusterRoles that the user has.
                                items:
                                  nullable: true
                                  type: string
                                nullable: true
                                type: array
                              resources:
                                description: What the request is about.
                                nullable: true
                                properties:
                                  annotations:
                                    additionalProperties:
                                      nullable: true
                                      type: string
                                    description: Annotations that the resource has.
                                    nullable: true
                                    type: object
                                  kinds:
                                    description: Such as Pod, apps/v1/Deployment or
                                      Pod/exec.
                                    items:
                                      nullable: true
                                      type: string
                                    nullable: true
                                    type: array
                                  name:
                                    description: Deprecated. Use names.
                                    nullable: true
                                    type: string
                                  names:
                                    description: Names, with the wildcards * and ?.
                                    items:
                                      nullable: true
                                      type: string
                                    nullable: true
                                    type: array
                                  namespaceSelector:
                                    description: The labels of its namespace.
                                    nullable: true
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  namespaces:
                                    description: Namespaces, with the wildcards *
                                      and ?.
                                    items:
                                      nullable: true
                                      type: string
                                    nullable: true
                                    type: array
                                  operations:
                                    description: 'The operations. Values: CREATE,
                                      UPDATE, DELETE, CONNECT.'
                                    items:
                                      nullable: true
                                      type: string
                                    nullable: true
                                    type: array
                                  selector:
                                    description: The labels of the resource.
                                    nullable: true
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              roles:
                                description: Roles that the user has, each as NAMESPACE:NAME.
                                items:
                                  nullable: true
                                  type: string
                                nullable: true
                                type: array
                              subjects:
                                description: Who makes the request.
                                items:
                                  nullable: true
                                  properties:
                                    apiGroup:
                                      description: It has no effect.
                                      nullable: true
                                      type: string
                                    kind:
                                      description: 'What the name stands for. Values:
                                        User, Group, ServiceAccount.'
                                      nullable: true
                                      type: string
                                    name:
                                      description: Its name.
                                      nullable: true
                                      type: string
                                    namespace:
                                      description: The namespace of a ServiceAccount.
                                      nullable: true
                                      type: string
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                nullable: true
                                type: array
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                          type: array
                        any:
                          description: A request must fit one of these.
                          items:
                            nullable: true
                            properties:
                              clusterRoles:
                                description: ClusterRoles that the user has.
                                items:
                                  nullable: true
                                  type: string
                                nullable: true
                                type: array
                              resources:
                                description: What the request is about.
                                nullable: true
                                properties:
                                  annotations:
                                    additionalProperties:
                                      nullable: true
                                      type: string
                                    description: Annotations that the resource has.
                                    nullable: true
                                    type: object
                                  kinds:
                                    description: Such as Pod, apps/v1/Deployment or
                                      Pod/exec.
                                    items:
                                      nullable: true
                                      type: string
                                    nullable: true
                                    type: array
                                  name:
                                    description: Deprecated. Use names.
                                    nullable: true
                                    type: string
                                  names:
                                    description: Names, with the wildcards * and ?.
                                    items:
                                      nullable: true
                                      type: string
                                    nullable: true
                                    type: array
                                  namespaceSelector:
                                    description: The labels of its namespace.
                                    nullable: true
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  namespaces:
                                    description: Namespaces, with the wildcards *
                                      and ?.
                                    items:
                                      nullable: true
                                      type: string
                                    nullable: true
                                    type: array
                                  operations:
                                    description: 'The operations. Values: CREATE,
                                      UPDATE, DELETE, CONNECT.'
                                    items:
                                      nullable: true
                                      type: string
                                    nullable: true
                                    type: array
                                  selector:
                                    description: The labels of the resource.
                                    nullable: true
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              roles:
                                description: Roles that the user has, each as NAMESPACE:NAME.
                                items:
                                  nullable: true
                                  type: string
                                nullable: true
                                type: array
                              subjects:
                                description: Who makes the request.
                                items:
                                  nullable: true
                                  properties:
                                    apiGroup:
                                      description: It has no effect.
                                      nullable: true
                                      type: string
                                    kind:
                                      description: 'What the name stands for. Values:
                                        User, Group, ServiceAccount.'
                                      nullable: true
                                      type: string
                                    name:
                                      description: Its name.
                                      nullable: true
                                      type: string
                                    namespace:
                                      description: The namespace of a ServiceAccount.
                                      nullable: true
                                      type: string
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                nullable: true
                                type: array
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                          type: array
                        clusterRoles:
                          description: ClusterRoles that the user has.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resources:
                          description: What the request is about.
                          nullable: true
                          properties:
                            annotations:
                              additionalProperties:
                                nullable: true
                                type: string
                              description: Annotations that the resource has.
                              nullable: true
                              type: object
                            kinds:
                              description: Such as Pod, apps/v1/Deployment or Pod/exec.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                            name:
                              description: Deprecated. Use names.
                              nullable: true
                              type: string
                            names:
                              description: Names, with the wildcards * and ?.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                            namespaceSelector:
                              description: The labels of its namespace.
                              nullable: true
                              properties:
                                matchExpressions:
                                  description: Requirements that must all hold.
                                  items:
                                    nullable: true
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  nullable: true
                                  type: array
                                matchLabels:
                                  additionalProperties:
                                    nullable: true
                                    type: string
                                  description: Labels that must have these values.
                                  nullable: true
                                  type: object
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            namespaces:
                              description: Namespaces, with the wildcards * and ?.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                            operations:
                              description: 'The operations. Values: CREATE, UPDATE,
                                DELETE, CONNECT.'
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                            selector:
                              description: The labels of the resource.
                              nullable: true
                              properties:
                                matchExpressions:
                                  description: Requirements that must all hold.
                                  items:
                                    nullable: true
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  nullable: true
                                  type: array
                                matchLabels:
                                  additionalProperties:
                                    nullable: true
                                    type: string
                                  description: Labels that must have these values.
                                  nullable: true
                                  type: object
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        roles:
                          description: Roles that the user has, each as NAMESPACE:NAME.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        subjects:
                          description: Who makes the request.
                          items:
                            nullable: true
                            properties:
                              apiGroup:
                                description: It has no effect.
                                nullable: true
                                type: string
                              kind:
                                description: 'What the name stands for. Values: User,
                                  Group, ServiceAccount.'
                                nullable: true
                                type: string
                              name:
                                description: Its name.
                                nullable: true
                                type: string
                              namespace:
                                description: The namespace of a ServiceAccount.
                                nullable: true
                                type: string
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                          type: array
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    generate:
                      description: What is created when the rule matches.
                      nullable: true
                      properties:
                        apiVersion:
                          description: The resource's group and version.
                          nullable: true
                          type: string
                        clone:
                          description: A resource to copy.
                          nullable: true
                          properties:
                            name:
                              description: The object's name.
                              nullable: true
                              type: string
                            namespace:
                              description: Its namespace.
                              nullable: true
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        cloneList:
                          description: Several resources to copy.
                          nullable: true
                          properties:
                            kinds:
                              description: Their kinds, such as v1/Secret.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                            namespace:
                              description: The namespace of the sources.
                              nullable: true
                              type: string
                            selector:
                              description: Their labels.
                              nullable: true
                              properties:
                                matchExpressions:
                                  description: Requirements that must all hold.
                                  items:
                                    nullable: true
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  nullable: true
                                  type: array
                                matchLabels:
                                  additionalProperties:
                                    nullable: true
                                    type: string
                                  description: Labels that must have these values.
                                  nullable: true
                                  type: object
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        data:
                          description: The content of the new resource.
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                        foreach:
                          description: A resource for each element of a list.
                          items:
                            nullable: true
                            properties:
                              apiVersion:
                                description: The resource's group and version.
                                nullable: true
                                type: string
                              clone:
                                description: A resource to copy.
                                nullable: true
                                properties:
                                  name:
                                    description: The object's name.
                                    nullable: true
                                    type: string
                                  namespace:
                                    description: Its namespace.
                                    nullable: true
                                    type: string
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              cloneList:
                                description: Several resources to copy.
                                nullable: true
                                properties:
                                  kinds:
                                    description: Their kinds, such as v1/Secret.
                                    items:
                                      nullable: true
                                      type: string
                                    nullable: true
                                    type: array
                                  namespace:
                                    description: The namespace of the sources.
                                    nullable: true
                                    type: string
                                  selector:
                                    description: Their labels.
                                    nullable: true
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              context:
                                description: Variables for each element.
                                items:
                                  nullable: true
                                  properties:
                                    apiCall:
                                      description: A call to the Kubernetes API or
                                        to a service.
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    configMap:
                                      description: A ConfigMap.
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    globalReference:
                                      description: A GlobalContextEntry.
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    imageRegistry:
                                      description: An image's manifest and configuration.
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    name:
                                      description: The variable's name.
                                      nullable: true
                                      type: string
                                    variable:
                                      description: A value, or a JMESPath expression.
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                nullable: true
                                type: array
                              data:
                                description: The content of the new resource.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              kind:
                                description: Its kind.
                                nullable: true
                                type: string
                              list:
                                description: A JMESPath expression without braces.
                                  Each element is the variable element.
                                nullable: true
                                type: string
                              name:
                                description: Its name.
                                nullable: true
                                type: string
                              namespace:
                                description: Its namespace.
                                nullable: true
                                type: string
                              preconditions:
                                description: An element is skipped unless these hold.
                                nullable: true
                                properties:
                                  all:
                                    description: Each of these must hold.
                                    items:
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    nullable: true
                                    type: array
                                  any:
                                    description: One of these must hold.
                                    items:
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    nullable: true
                                    type: array
                                x-kubernetes-preserve-unknown-fields: true
                              uid:
                                description: Its uid.
                                nullable: true
                                type: string
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                          type: array
                        generateExisting:
                          description: Whether the triggers that exist already count
                            too.
                          nullable: true
                          type: boolean
                        kind:
                          description: Its kind.
                          nullable: true
                          type: string
                        name:
                          description: Its name.
                          nullable: true
                          type: string
                        namespace:
                          description: Its namespace.
                          nullable: true
                          type: string
                        orphanDownstreamOnPolicyDelete:
                          description: Whether a synchronized resource outlives its
                            rule.
                          nullable: true
                          type: boolean
                        synchronize:
                          description: Whether the resource follows its rule, source
                            and trigger.
                          nullable: true
                          type: boolean
                        uid:
                          description: Its uid.
                          nullable: true
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    imageExtractors:
                      additionalProperties:
                        items:
                          nullable: true
                          properties:
                            jmesPath:
                              description: Applied to each image.
                              nullable: true
                              type: string
                            key:
                              description: The field that tells the elements apart.
                              nullable: true
                              type: string
                            name:
                              description: The name under the variable images.
                              nullable: true
                              type: string
                            path:
                              description: The path to the images, with * for each
                                element.
                              nullable: true
                              type: string
                            value:
                              description: The field that holds the image.
                              nullable: true
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        nullable: true
                        type: array
                      description: Where the images of custom kinds are, by kind.
                      nullable: true
                      type: object
                    match:
                      description: The requests that the rule looks at.
                      nullable: true
                      properties:
                        all:
                          description: A request must fit each of these.
                          items:
                            nullable: true
                            properties:
                              clusterRoles:
                                description: ClusterRoles that the user has.
                                items:
                                  nullable: true
                                  type: string
                                nullable: true
                                type: array
                              resources:
                                description: What the request is about.
                                nullable: true
                                properties:
                                  annotations:
                                    additionalProperties:
                                      nullable: true
                                      type: string
                                    description: Annotations that the resource has.
                                    nullable: true
                                    type: object
                                  kinds:
                                    description: Such as Pod, apps/v1/Deployment or
                                      Pod/exec.
                                    items:
                                      nullable: true
                                      type: string
                                    nullable: true
                                    type: array
                                  name:
                                    description: Deprecated. Use names.
                                    nullable: true
                                    type: string
                                  names:
                                    description: Names, with the wildcards * and ?.
                                    items:
                                      nullable: true
                                      type: string
                                    nullable: true
                                    type: array
                                  namespaceSelector:
                                    description: The labels of its namespace.
                                    nullable: true
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  namespaces:
                                    description: Namespaces, with the wildcards *
                                      and ?.
                                    items:
                                      nullable: true
                                      type: string
                                    nullable: true
                                    type: array
                                  operations:
                                    description: 'The operations. Values: CREATE,
                                      UPDATE, DELETE, CONNECT.'
                                    items:
                                      nullable: true
                                      type: string
                                    nullable: true
                                    type: array
                                  selector:
                                    description: The labels of the resource.
                                    nullable: true
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              roles:
                                description: Roles that the user has, each as NAMESPACE:NAME.
                                items:
                                  nullable: true
                                  type: string
                                nullable: true
                                type: array
                              subjects:
                                description: Who makes the request.
                                items:
                                  nullable: true
                                  properties:
                                    apiGroup:
                                      description: It has no effect.
                                      nullable: true
                                      type: string
                                    kind:
                                      description: 'What the name stands for. Values:
                                        User, Group, ServiceAccount.'
                                      nullable: true
                                      type: string
                                    name:
                                      description: Its name.
                                      nullable: true
                                      type: string
                                    namespace:
                                      description: The namespace of a ServiceAccount.
                                      nullable: true
                                      type: string
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                nullable: true
                                type: array
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                          type: array
                        any:
                          description: A request must fit one of these.
                          items:
                            nullable: true
                            properties:
                              clusterRoles:
                                description: ClusterRoles that the user has.
                                items:
                                  nullable: true
                                  type: string
                                nullable: true
                                type: array
                              resources:
                                description: What the request is about.
                                nullable: true
                                properties:
                                  annotations:
                                    additionalProperties:
                                      nullable: true
                                      type: string
                                    description: Annotations that the resource has.
                                    nullable: true
                                    type: object
                                  kinds:
                                    description: Such as Pod, apps/v1/Deployment or
                                      Pod/exec.
                                    items:
                                      nullable: true
                                      type: string
                                    nullable: true
                                    type: array
                                  name:
                                    description: Deprecated. Use names.
                                    nullable: true
                                    type: string
                                  names:
                                    description: Names, with the wildcards * and ?.
                                    items:
                                      nullable: true
                                      type: string
                                    nullable: true
                                    type: array
                                  namespaceSelector:
                                    description: The labels of its namespace.
                                    nullable: true
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  namespaces:
                                    description: Namespaces, with the wildcards *
                                      and ?.
                                    items:
                                      nullable: true
                                      type: string
                                    nullable: true
                                    type: array
                                  operations:
                                    description: 'The operations. Values: CREATE,
                                      UPDATE, DELETE, CONNECT.'
                                    items:
                                      nullable: true
                                      type: string
                                    nullable: true
                                    type: array
                                  selector:
                                    description: The labels of the resource.
                                    nullable: true
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              roles:
                                description: Roles that the user has, each as NAMESPACE:NAME.
                                items:
                                  nullable: true
                                  type: string
                                nullable: true
                                type: array
                              subjects:
                                description: Who makes the request.
                                items:
                                  nullable: true
                                  properties:
                                    apiGroup:
                                      description: It has no effect.
                                      nullable: true
                                      type: string
                                    kind:
                                      description: 'What the name stands for. Values:
                                        User, Group, ServiceAccount.'
                                      nullable: true
                                      type: string
                                    name:
                                      description: Its name.
                                      nullable: true
                                      type: string
                                    namespace:
                                      description: The namespace of a ServiceAccount.
                                      nullable: true
                                      type: string
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                nullable: true
                                type: array
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                          type: array
                        clusterRoles:
                          description: ClusterRoles that the user has.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resources:
                          description: What the request is about.
                          nullable: true
                          properties:
                            annotations:
                              additionalProperties:
                                nullable: true
                                type: string
                              description: Annotations that the resource has.
                              nullable: true
                              type: object
                            kinds:
                              description: Such as Pod, apps/v1/Deployment or Pod/exec.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                            name:
                              description: Deprecated. Use names.
                              nullable: true
                              type: string
                            names:
                              description: Names, with the wildcards * and ?.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                            namespaceSelector:
                              description: The labels of its namespace.
                              nullable: true
                              properties:
                                matchExpressions:
                                  description: Requirements that must all hold.
                                  items:
                                    nullable: true
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  nullable: true
                                  type: array
                                matchLabels:
                                  additionalProperties:
                                    nullable: true
                                    type: string
                                  description: Labels that must have these values.
                                  nullable: true
                                  type: object
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            namespaces:
                              description: Namespaces, with the wildcards * and ?.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                            operations:
                              description: 'The operations. Values: CREATE, UPDATE,
                                DELETE, CONNECT.'
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                            selector:
                              description: The labels of the resource.
                              nullable: true
                              properties:
                                matchExpressions:
                                  description: Requirements that must all hold.
                                  items:
                                    nullable: true
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  nullable: true
                                  type: array
                                matchLabels:
                                  additionalProperties:
                                    nullable: true
                                    type: string
                                  description: Labels that must have these values.
                                  nullable: true
                                  type: object
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        roles:
                          description: Roles that the user has, each as NAMESPACE:NAME.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        subjects:
                          description: Who makes the request.
                          items:
                            nullable: true
                            properties:
                              apiGroup:
                                description: It has no effect.
                                nullable: true
                                type: string
                              kind:
                                description: 'What the name stands for. Values: User,
                                  Group, ServiceAccount.'
                                nullable: true
                                type: string
                              name:
                                description: Its name.
                                nullable: true
                                type: string
                              namespace:
                                description: The namespace of a ServiceAccount.
                                nullable: true
                                type: string
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                          type: array
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    mutate:
                      description: How the resource, or existing ones, are changed.
                      nullable: true
                      properties:
                        foreach:
                          description: Patches for each element of a list.
                          items:
                            nullable: true
                            properties:
                              context:
                                description: Variables for each element.
                                items:
                                  nullable: true
                                  properties:
                                    apiCall:
                                      description: A call to the Kubernetes API or
                                        to a service.
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    configMap:
                                      description: A ConfigMap.
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    globalReference:
                                      description: A GlobalContextEntry.
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    imageRegistry:
                                      description: An image's manifest and configuration.
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    name:
                                      description: The variable's name.
                                      nullable: true
                                      type: string
                                    variable:
                                      description: A value, or a JMESPath expression.
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                nullable: true
                                type: array
                              foreach:
                                description: Patches for each element of a list.
                                items:
                                  nullable: true
                                  properties:
                                    context:
                                      description: Variables for each element.
                                      items:
                                        nullable: true
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                                      nullable: true
                                      type: array
                                    foreach:
                                      description: Patches for each element of a list.
                                      items:
                                        nullable: true
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                                      nullable: true
                                      type: array
                                    list:
                                      description: A JMESPath expression without braces.
                                        Each element is the variable element.
                                      nullable: true
                                      type: string
                                    order:
                                      description: 'The order of the elements. Descending
                                        suits removal by index. Values: Ascending,
                                        Descending.'
                                      nullable: true
                                      type: string
                                    patchStrategicMerge:
                                      description: A part of the resource to merge
                                        in, with anchors.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    patchesJson6902:
                                      description: A JSON Patch, as YAML text.
                                      nullable: true
                                      type: string
                                    preconditions:
                                      description: An element is skipped unless these
                                        hold.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                nullable: true
                                type: array
                              list:
                                description: A JMESPath expression without braces.
                                  Each element is the variable element.
                                nullable: true
                                type: string
                              order:
                                description: 'The order of the elements. Descending
                                  suits removal by index. Values: Ascending, Descending.'
                                nullable: true
                                type: string
                              patchStrategicMerge:
                                description: A part of the resource to merge in, with
                                  anchors.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              patchesJson6902:
                                description: A JSON Patch, as YAML text.
                                nullable: true
                                type: string
                              preconditions:
                                description: An element is skipped unless these hold.
                                nullable: true
                                properties:
                                  all:
                                    description: Each of these must hold.
                                    items:
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    nullable: true
                                    type: array
                                  any:
                                    description: One of these must hold.
                                    items:
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    nullable: true
                                    type: array
                                x-kubernetes-preserve-unknown-fields: true
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                          type: array
                        mutateExistingOnPolicyUpdate:
                          description: Whether the targets are also changed when the
                            policy is.
                          nullable: true
                          type: boolean
                        patchStrategicMerge:
                          description: A part of the resource to merge in, with anchors.
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                        patchesJson6902:
                          description: A JSON Patch, as YAML text.
                          nullable: true
                          type: string
                        targets:
                          description: Existing resources to change in place of the
                            request's. Each is the variable target.
                          items:
                            nullable: true
                            properties:
                              apiVersion:
                                description: The resource's group and version.
                                nullable: true
                                type: string
                              context:
                                description: Variables for each target.
                                items:
                                  nullable: true
                                  properties:
                                    apiCall:
                                      description: A call to the Kubernetes API or
                                        to a service.
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    configMap:
                                      description: A ConfigMap.
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    globalReference:
                                      description: A GlobalContextEntry.
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    imageRegistry:
                                      description: An image's manifest and configuration.
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    name:
                                      description: The variable's name.
                                      nullable: true
                                      type: string
                                    variable:
                                      description: A value, or a JMESPath expression.
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                nullable: true
                                type: array
                              kind:
                                description: Its kind.
                                nullable: true
                                type: string
                              name:
                                description: Its name.
                                nullable: true
                                type: string
                              namespace:
                                description: Its namespace.
                                nullable: true
                                type: string
                              preconditions:
                                description: A target is skipped unless these hold.
                                nullable: true
                                properties:
                                  all:
                                    description: Each of these must hold.
                                    items:
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    nullable: true
                                    type: array
                                  any:
                                    description: One of these must hold.
                                    items:
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    nullable: true
                                    type: array
                                x-kubernetes-preserve-unknown-fields: true
                              selector:
                                description: Its labels.
                                nullable: true
                                properties:
                                  matchExpressions:
                                    description: Requirements that must all hold.
                                    items:
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    nullable: true
                                    type: array
                                  matchLabels:
                                    additionalProperties:
                                      nullable: true
                                      type: string
                                    description: Labels that must have these values.
                                    nullable: true
                                    type: object
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              uid:
                                description: Its uid.
                                nullable: true
                                type: string
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                          type: array
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    name:
                      description: Unique in the policy, and at most 63 characters
                        long.
                      nullable: true
                      type: string
                    preconditions:
                      description: The rule is skipped unless these hold.
                      nullable: true
                      properties:
                        all:
                          description: Each of these must hold.
                          items:
                            nullable: true
                            properties:
                              key:
                                description: The left side, usually a {{ variable
                                  }}.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              message:
                                description: Added to the rule's message if this condition
                                  decides.
                                nullable: true
                                type: string
                              operator:
                                description: 'How the sides are compared. Values:
                                  Equals, NotEquals, AnyIn, AllIn, AnyNotIn, AllNotIn,
                                  GreaterThan, GreaterThanOrEquals, LessThan, LessThanOrEquals,
                                  DurationGreaterThan, DurationGreaterThanOrEquals,
                                  DurationLessThan, DurationLessThanOrEquals, In,
                                  NotIn, Equal, NotEqual.'
                                nullable: true
                                type: string
                              value:
                                description: The right side.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                          type: array
                        any:
                          description: One of these must hold.
                          items:
                            nullable: true
                            properties:
                              key:
                                description: The left side, usually a {{ variable
                                  }}.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              message:
                                description: Added to the rule's message if this condition
                                  decides.
                                nullable: true
                                type: string
                              operator:
                                description: 'How the sides are compared. Values:
                                  Equals, NotEquals, AnyIn, AllIn, AnyNotIn, AllNotIn,
                                  GreaterThan, GreaterThanOrEquals, LessThan, LessThanOrEquals,
                                  DurationGreaterThan, DurationGreaterThanOrEquals,
                                  DurationLessThan, DurationLessThanOrEquals, In,
                                  NotIn, Equal, NotEqual.'
                                nullable: true
                                type: string
                              value:
                                description: The right side.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                          type: array
                      x-kubernetes-preserve-unknown-fields: true
                    reportProperties:
                      additionalProperties:
                        nullable: true
                        type: string
                      description: Properties for the rule's results in reports. They
                        may hold variables.
                      nullable: true
                      type: object
                    skipBackgroundRequests:
                      description: Whether usher's own writes are no trigger. The
                        default is true.
                      nullable: true
                      type: boolean
                    validate:
                      description: What the resource must be like.
                      nullable: true
                      properties:
                        allowExistingViolations:
                          description: Whether a resource that already violates may
                            be updated. The default is true.
                          nullable: true
                          type: boolean
                        anyPattern:
                          description: Patterns of which one must fit.
                          items:
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                          type: array
                        assert:
                          description: An assertion tree.
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                        cel:
                          description: Checks in CEL.
                          nullable: true
                          properties:
                            auditAnnotations:
                              description: Properties for reports.
                              items:
                                nullable: true
                                properties:
                                  key:
                                    description: The name of the property in reports.
                                    nullable: true
                                    type: string
                                  valueExpression:
                                    description: A CEL expression for its value.
                                    nullable: true
                                    type: string
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                              type: array
                            expressions:
                              description: Expressions that must be true.
                              items:
                                nullable: true
                                properties:
                                  expression:
                                    description: A CEL expression that must be true.
                                    nullable: true
                                    type: string
                                  message:
                                    description: What the user is told if it is false.
                                    nullable: true
                                    type: string
                                  messageExpression:
                                    description: A CEL expression for the message.
                                      It goes before message.
                                    nullable: true
                                    type: string
                                  reason:
                                    description: The reason in the denial's status,
                                      such as Forbidden.
                                    nullable: true
                                    type: string
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                              type: array
                            generate:
                              description: It has no effect, since usher enforces
                                the rule itself.
                              nullable: true
                              type: boolean
                            paramKind:
                              description: The kind of params.
                              nullable: true
                              properties:
                                apiVersion:
                                  description: The group and version.
                                  nullable: true
                                  type: string
                                kind:
                                  description: The kind.
                                  nullable: true
                                  type: string
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            paramRef:
                              description: Which objects are the params.
                              nullable: true
                              properties:
                                name:
                                  description: The object's name.
                                  nullable: true
                                  type: string
                                namespace:
                                  description: Its namespace.
                                  nullable: true
                                  type: string
                                parameterNotFoundAction:
                                  description: 'What becomes of a request if there
                                    is none. Values: Allow, Deny.'
                                  nullable: true
                                  type: string
                                selector:
                                  description: Labels, in place of a name.
                                  nullable: true
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            variables:
                              description: Read as variables.NAME.
                              items:
                                nullable: true
                                properties:
                                  expression:
                                    description: A CEL expression.
                                    nullable: true
                                    type: string
                                  name:
                                    description: Its name.
                                    nullable: true
                                    type: string
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                              type: array
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        deny:
                          description: Conditions under which the rule fails.
                          nullable: true
                          properties:
                            conditions:
                              description: Without any, the rule always fails.
                              nullable: true
                              properties:
                                all:
                                  description: Each of these must hold.
                                  items:
                                    nullable: true
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  nullable: true
                                  type: array
                                any:
                                  description: One of these must hold.
                                  items:
                                    nullable: true
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  nullable: true
                                  type: array
                              x-kubernetes-preserve-unknown-fields: true
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        failureAction:
                          description: 'Enforce denies a violation. Audit, the default,
                            only reports it. Values: Audit, Enforce, audit, enforce.'
                          nullable: true
                          type: string
                        failureActionOverrides:
                          description: Namespaces that get another action. The first
                            that fits counts.
                          items:
                            nullable: true
                            properties:
                              action:
                                description: 'The action in these namespaces. Values:
                                  Audit, Enforce, audit, enforce.'
                                nullable: true
                                type: string
                              namespaceSelector:
                                description: The labels of the namespaces.
                                nullable: true
                                properties:
                                  matchExpressions:
                                    description: Requirements that must all hold.
                                    items:
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    nullable: true
                                    type: array
                                  matchLabels:
                                    additionalProperties:
                                      nullable: true
                                      type: string
                                    description: Labels that must have these values.
                                    nullable: true
                                    type: object
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              namespaces:
                                description: Namespaces, with the wildcards * and
                                  ?.
                                items:
                                  nullable: true
                                  type: string
                                nullable: true
                                type: array
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                          type: array
                        foreach:
                          description: Checks for each element of a list.
                          items:
                            nullable: true
                            properties:
                              anyPattern:
                                description: Patterns of which one must fit.
                                items:
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                nullable: true
                                type: array
                              context:
                                description: Variables for each element.
                                items:
                                  nullable: true
                                  properties:
                                    apiCall:
                                      description: A call to the Kubernetes API or
                                        to a service.
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    configMap:
                                      description: A ConfigMap.
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    globalReference:
                                      description: A GlobalContextEntry.
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    imageRegistry:
                                      description: An image's manifest and configuration.
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    name:
                                      description: The variable's name.
                                      nullable: true
                                      type: string
                                    variable:
                                      description: A value, or a JMESPath expression.
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                nullable: true
                                type: array
                              deny:
                                description: Conditions under which the rule fails.
                                nullable: true
                                properties:
                                  conditions:
                                    description: Without any, the rule always fails.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              elementScope:
                                description: Whether patterns are about the element.
                                  By default they are if it is a map.
                                nullable: true
                                type: boolean
                              foreach:
                                description: Checks for each element of a list.
                                items:
                                  nullable: true
                                  properties:
                                    anyPattern:
                                      description: Patterns of which one must fit.
                                      items:
                                        nullable: true
                                        x-kubernetes-preserve-unknown-fields: true
                                      nullable: true
                                      type: array
                                    context:
                                      description: Variables for each element.
                                      items:
                                        nullable: true
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                                      nullable: true
                                      type: array
                                    deny:
                                      description: Conditions under which the rule
                                        fails.
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    elementScope:
                                      description: Whether patterns are about the
                                        element. By default they are if it is a map.
                                      nullable: true
                                      type: boolean
                                    foreach:
                                      description: Checks for each element of a list.
                                      items:
                                        nullable: true
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                                      nullable: true
                                      type: array
                                    list:
                                      description: A JMESPath expression without braces.
                                        Each element is the variable element.
                                      nullable: true
                                      type: string
                                    pattern:
                                      description: What the resource must look like,
                                        with wildcards, operators and anchors.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    preconditions:
                                      description: An element is skipped unless these
                                        hold.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                nullable: true
                                type: array
                              list:
                                description: A JMESPath expression without braces.
                                  Each element is the variable element.
                                nullable: true
                                type: string
                              pattern:
                                description: What the resource must look like, with
                                  wildcards, operators and anchors.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              preconditions:
                                description: An element is skipped unless these hold.
                                nullable: true
                                properties:
                                  all:
                                    description: Each of these must hold.
                                    items:
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    nullable: true
                                    type: array
                                  any:
                                    description: One of these must hold.
                                    items:
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    nullable: true
                                    type: array
                                x-kubernetes-preserve-unknown-fields: true
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                          type: array
                        manifests:
                          description: Verifies a signature in the resource's annotations.
                          nullable: true
                          properties:
                            annotationDomain:
                              description: The prefix of the signature's annotations.
                              nullable: true
                              type: string
                            attestors:
                              description: Who must have signed.
                              items:
                                nullable: true
                                properties:
                                  count:
                                    description: How many entries must verify. The
                                      default is all.
                                    nullable: true
                                    type: integer
                                  entries:
                                    description: The signers.
                                    items:
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    nullable: true
                                    type: array
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                              type: array
                            dryRun:
                              description: Compares with the result of a dry run.
                              nullable: true
                              properties:
                                enable:
                                  description: Whether it is on.
                                  nullable: true
                                  type: boolean
                                namespace:
                                  description: Where it takes place.
                                  nullable: true
                                  type: string
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            ignoreFields:
                              description: Fields that may differ from what was signed.
                              items:
                                nullable: true
                                properties:
                                  fields:
                                    description: The fields' paths.
                                    items:
                                      nullable: true
                                      type: string
                                    nullable: true
                                    type: array
                                  objects:
                                    description: The objects in which they may differ.
                                    items:
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    nullable: true
                                    type: array
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                              type: array
                            repository:
                              description: A repository that holds the signed manifests.
                              nullable: true
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        message:
                          description: What the user is told of a violation. It may
                            hold variables.
                          nullable: true
                          type: string
                        pattern:
                          description: What the resource must look like, with wildcards,
                            operators and anchors.
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                        podSecurity:
                          description: A level of the Pod Security Standards.
                          nullable: true
                          properties:
                            exclude:
                              description: Controls that do not count.
                              items:
                                nullable: true
                                properties:
                                  controlName:
                                    description: The control, such as Capabilities.
                                    nullable: true
                                    type: string
                                  images:
                                    description: Only for containers with these images.
                                    items:
                                      nullable: true
                                      type: string
                                    nullable: true
                                    type: array
                                  restrictedField:
                                    description: Only for this field.
                                    nullable: true
                                    type: string
                                  values:
                                    description: The values that the field may have.
                                    items:
                                      nullable: true
                                      type: string
                                    nullable: true
                                    type: array
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                              type: array
                            level:
                              description: 'The level. Values: privileged, baseline,
                                restricted.'
                              nullable: true
                              type: string
                            version:
                              description: The version of the standard, such as v1.30
                                or latest.
                              nullable: true
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    verifyImages:
                      description: The signatures and attestations that images must
                        have.
                      items:
                        nullable: true
                        properties:
                          additionalExtensions:
                            additionalProperties:
                              nullable: true
                              type: string
                            description: Deprecated. Use attestors.
                            nullable: true
                            type: object
                          annotations:
                            additionalProperties:
                              nullable: true
                              type: string
                            description: Deprecated. Use attestors.
                            nullable: true
                            type: object
                          attestations:
                            description: The signed statements that an image must
                              have.
                            items:
                              nullable: true
                              properties:
                                attestors:
                                  description: Who must have signed it.
                                  items:
                                    nullable: true
                                    properties:
                                      count:
                                        description: How many entries must verify.
                                          The default is all.
                                        nullable: true
                                        type: integer
                                      entries:
                                        description: The signers.
                                        items:
                                          nullable: true
                                          type: object
                                          x-kubernetes-preserve-unknown-fields: true
                                        nullable: true
                                        type: array
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  nullable: true
                                  type: array
                                conditions:
                                  description: What its predicate must meet.
                                  items:
                                    nullable: true
                                    properties:
                                      all:
                                        description: Each of these must hold.
                                        items:
                                          nullable: true
                                          type: object
                                          x-kubernetes-preserve-unknown-fields: true
                                        nullable: true
                                        type: array
                                      any:
                                        description: One of these must hold.
                                        items:
                                          nullable: true
                                          type: object
                                          x-kubernetes-preserve-unknown-fields: true
                                        nullable: true
                                        type: array
                                    x-kubernetes-preserve-unknown-fields: true
                                  nullable: true
                                  type: array
                                name:
                                  description: The variable that holds it in validate.
                                  nullable: true
                                  type: string
                                predicateType:
                                  description: Deprecated. Use type.
                                  nullable: true
                                  type: string
                                type:
                                  description: The type of its predicate.
                                  nullable: true
                                  type: string
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            nullable: true
                            type: array
                          attestors:
                            description: Who must have signed.
                            items:
                              nullable: true
                              properties:
                                count:
                                  description: How many entries must verify. The default
                                    is all.
                                  nullable: true
                                  type: integer
                                entries:
                                  description: The signers.
                                  items:
                                    nullable: true
                                    properties:
                                      annotations:
                                        additionalProperties:
                                          nullable: true
                                          type: string
                                        description: Annotations that the signature
                                          must have.
                                        nullable: true
                                        type: object
                                      attestor:
                                        description: A further set of signers.
                                        nullable: true
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                                      certificates:
                                        description: A certificate or its chain.
                                        nullable: true
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                                      keyless:
                                        description: An identity that a certificate
                                          authority vouches for.
                                        nullable: true
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                                      keys:
                                        description: Public keys.
                                        nullable: true
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                                      repository:
                                        description: Where this signer's signatures
                                          are.
                                        nullable: true
                                        type: string
                                      signatureAlgorithm:
                                        description: The hash, such as sha256.
                                        nullable: true
                                        type: string
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  nullable: true
                                  type: array
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            nullable: true
                            type: array
                          cosignOCI11:
                            description: Whether signatures are looked for among the
                              image's referrers.
                            nullable: true
                            type: boolean
                          failureAction:
                            description: 'Enforce denies a violation, and Audit only
                              reports it. Values: Audit, Enforce, audit, enforce.'
                            nullable: true
                            type: string
                          image:
                            description: Deprecated. Use imageReferences.
                            nullable: true
                            type: string
                          imageReferences:
                            description: The images to verify, with wildcards.
                            items:
                              nullable: true
                              type: string
                            nullable: true
                            type: array
                          imageRegistryCredentials:
                            description: How to log in.
                            nullable: true
                            properties:
                              allowInsecureRegistry:
                                description: Whether the registry may be reached without
                                  TLS.
                                nullable: true
                                type: boolean
                              providers:
                                description: 'The credential helpers to use. Values:
                                  default, amazon, azure, google, github.'
                                items:
                                  nullable: true
                                  type: string
                                nullable: true
                                type: array
                              secrets:
                                description: Secrets with logins.
                                items:
                                  nullable: true
                                  type: string
                                nullable: true
                                type: array
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          issuer:
                            description: Deprecated. Use attestors.
                            nullable: true
                            type: string
                          key:
                            description: Deprecated. Use attestors.
                            nullable: true
                            type: string
                          mutateDigest:
                            description: Whether the digest is added to the image.
                              The default is true.
                            nullable: true
                            type: boolean
                          repository:
                            description: Where the signatures are, if not beside the
                              image.
                            nullable: true
                            type: string
                          required:
                            description: Whether each matching image must have been
                              verified. The default is true.
                            nullable: true
                            type: boolean
                          roots:
                            description: Deprecated. Use attestors.
                            nullable: true
                            type: string
                          skipImageReferences:
                            description: Those to pass over.
                            items:
                              nullable: true
                              type: string
                            nullable: true
                            type: array
                          subject:
                            description: Deprecated. Use attestors.
                            nullable: true
                            type: string
                          type:
                            description: 'The kind of signature. The default is Cosign.
                              Values: Cosign, SigstoreBundle, Notary.'
                            nullable: true
                            type: string
                          useCache:
                            description: Whether a recent verification counts. The
                              default is true.
                            nullable: true
                            type: boolean
                          validate:
                            description: A check across the named attestations.
                            nullable: true
                            properties:
                              deny:
                                description: Conditions on the named attestations.
                                nullable: true
                                properties:
                                  conditions:
                                    description: Without any, the rule always fails.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              message:
                                description: What the user is told of a violation.
                                nullable: true
                                type: string
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          verifyDigest:
                            description: Whether the image must have a digest. The
                              default is true.
                            nullable: true
                            type: boolean
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                      type: array
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
              schemaValidation:
                description: It has no effect.
                nullable: true
                type: boolean
              useServerSideApply:
                description: Whether generated resources are written with server-side
                  apply.
                nullable: true
                type: boolean
              validationFailureAction:
                description: 'Deprecated. Use failureAction in each rule. Values:
                  Audit, Enforce, audit, enforce.'
                nullable: true
                type: string
              validationFailureActionOverrides:
                description: Deprecated. Use failureActionOverrides in each rule.
                items:
                  nullable: true
                  properties:
                    action:
                      description: 'The action in these namespaces. Values: Audit,
                        Enforce, audit, enforce.'
                      nullable: true
                      type: string
                    namespaceSelector:
                      description: The labels of the namespaces.
                      nullable: true
                      properties:
                        matchExpressions:
                          description: Requirements that must all hold.
                          items:
                            nullable: true
                            properties:
                              key:
                                description: The label.
                                nullable: true
                                type: string
                              operator:
                                description: 'How the label is tested. Values: In,
                                  NotIn, Exists, DoesNotExist.'
                                nullable: true
                                type: string
                              values:
                                description: For In and NotIn.
                                items:
                                  nullable: true
                                  type: string
                                nullable: true
                                type: array
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                          type: array
                        matchLabels:
                          additionalProperties:
                            nullable: true
                            type: string
                          description: Labels that must have these values.
                          nullable: true
                          type: object
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    namespaces:
                      description: Namespaces, with the wildcards * and ?.
                      items:
                        nullable: true
                        type: string
                      nullable: true
                      type: array
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
              webhookConfiguration:
                description: How the API server calls usher for this policy.
                nullable: true
                properties:
                  failurePolicy:
                    description: 'Whether a request is denied if the policy cannot
                      be evaluated. The default is Fail. Values: Fail, Ignore.'
                    nullable: true
                    type: string
                  matchConditions:
                    description: Conditions that the API server tests before it calls
                      usher.
                    items:
                      nullable: true
                      properties:
                        expression:
                          description: A CEL expression.
                          nullable: true
                          type: string
                        name:
                          description: Its name.
                          nullable: true
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                    type: array
                  timeoutSeconds:
                    description: How long the API server waits, from 1 to 30.
                    nullable: true
                    type: integer
                type: object
                x-kubernetes-preserve-unknown-fields: true
              webhookTimeoutSeconds:
                description: Deprecated. Use webhookConfiguration.timeoutSeconds.
                nullable: true
                type: integer
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .spec.admission
      name: ADMISSION
      type: boolean
    - jsonPath: .spec.background
      name: BACKGROUND
      type: boolean
    - jsonPath: .status.conditions[?(@.type == "Ready")].status
      name: READY
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .status.conditions[?(@.type == "Ready")].message
      name: MESSAGE
      type: string
    - jsonPath: .spec.failurePolicy
      name: FAILURE POLICY
      priority: 1
      type: string
    - jsonPath: .status.rulecount.validate
      name: VALIDATE
      priority: 1
      type: integer
    - jsonPath: .status.rulecount.mutate
      name: MUTATE
      priority: 1
      type: integer
    - jsonPath: .status.rulecount.generate
      name: GENERATE
      priority: 1
      type: integer
    - jsonPath: .status.rulecount.verifyimages
      name: VERIFY IMAGES
      priority: 1
      type: integer
    name: v2beta1
    schema:
      openAPIV3Schema:
        properties:
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: false
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: policies.kyverno.io
spec:
  group: kyverno.io
  names:
    categories:
    - kyverno
    kind: Policy
    listKind: PolicyList
    plural: policies
    shortNames:
    - pol
    singular: policy
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.admission
      name: ADMISSION
      type: boolean
    - jsonPath: .spec.background
      name: BACKGROUND
      type: boolean
    - jsonPath: .status.conditions[?(@.type == "Ready")].status
      name: READY
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .status.conditions[?(@.type == "Ready")].message
      name: MESSAGE
      type: string
    - jsonPath: .spec.failurePolicy
      name: FAILURE POLICY
      priority: 1
      type: string
    - jsonPath: .status.rulecount.validate
      name: VALIDATE
      priority: 1
      type: integer
    - jsonPath: .status.rulecount.mutate
      name: MUTATE
      priority: 1
      type: integer
    - jsonPath: .status.rulecount.generate
      name: GENERATE
      priority: 1
      type: integer
    - jsonPath: .status.rulecount.verifyimages
      name: VERIFY IMAGES
      priority: 1
      type: integer
    name: v1
    schema:
      openAPIV3Schema:
        description: Rules that validate, mutate or generate resources in the policy's
          namespace.
        properties:
          spec:
            properties:
              admission:
                description: Whether the rules see admission requests. The default
                  is true.
                nullable: true
                type: boolean
              applyRules:
                description: 'With One, the policy ends after the first rule that
                  applies. The default is All. Values: All, One.'
                nullable: true
                type: string
              background:
                description: Whether existing resources are scanned for reports. The
                  default is true.
                nullable: true
                type: boolean
              emitWarning:
                description: Whether the user is warned of audited violations and
                  of mutations.
                nullable: true
                type: boolean
              failurePolicy:
                description: 'Deprecated. Use webhookConfiguration.failurePolicy.
                  Values: Fail, Ignore.'
                nullable: true
                type: string
              generateExisting:
                description: Deprecated. Use the field of that name in each rule.
                nullable: true
                type: boolean
              generateExistingOnPolicyUpdate:
                description: Refused. Use generateExisting in each rule.
                nullable: true
                type: boolean
              mutateExistingOnPolicyUpdate:
                description: Deprecated. Use the field of that name in each rule.
                nullable: true
                type: boolean
              rules:
                description: The rules, which run in this order.
                items:
                  nullable: true
                  properties:
                    celPreconditions:
                      description: The same in CEL, for validate.cel.
                      items:
                        nullable: true
                        properties:
                          expression:
                            description: A CEL expression.
                            nullable: true
                            type: string
                          name:
                            description: Its name.
                            nullable: true
                            type: string
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                      type: array
                    context:
                      description: Variables that the rule defines or looks up.
                      items:
                        nullable: true
                        properties:
                          apiCall:
                            description: A call to the Kubernetes API or to a service.
                            nullable: true
                            properties:
                              data:
                                description: The members of a POST's JSON body.
                                items:
                                  nullable: true
                                  properties:
                                    key:
                                      description: The member's name.
                                      nullable: true
                                      type: string
                                    value:
                                      description: Its value.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                nullable: true
                                type: array
                              default:
                                description: Used if the call fails.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              jmesPath:
                                description: Applied to the answer.
                                nullable: true
                                type: string
                              method:
                                description: 'The default is GET. Values: GET, POST.'
                                nullable: true
                                type: string
                              service:
                                description: A service to call in place of the Kubernetes
                                  API.
                                nullable: true
                                properties:
                                  caBundle:
                                    description: The CAs to trust, in PEM.
                                    nullable: true
                                    type: string
                                  headers:
                                    description: Headers of the request.
                                    items:
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    nullable: true
                                    type: array
                                  url:
                                    description: The address.
                                    nullable: true
                                    type: string
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              urlPath:
                                description: A path of the Kubernetes API.
                                nullable: true
                                type: string
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          configMap:
                            description: A ConfigMap.
                            nullable: true
                            properties:
                              name:
                                description: The object's name.
                                nullable: true
                                type: string
                              namespace:
                                description: Its namespace.
                                nullable: true
                                type: string
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          globalReference:
                            description: A GlobalContextEntry.
                            nullable: true
                            properties:
                              jmesPath:
                                description: Applied to its data.
                                nullable: true
                                type: string
                              name:
                                description: The entry's name.
                                nullable: true
                                type: string
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          imageRegistry:
                            description: An image's manifest and configuration.
                            nullable: true
                            properties:
                              imageRegistryCredentials:
                                description: How to log in.
                                nullable: true
                                properties:
                                  allowInsecureRegistry:
                                    description: Whether the registry may be reached
                                      without TLS.
                                    nullable: true
                                    type: boolean
                                  providers:
                                    description: 'The credential helpers to use. Values:
                                      default, amazon, azure, google, github.'
                                    items:
                                      nullable: true
                                      type: string
                                    nullable: true
                                    type: array
                                  secrets:
                                    description: Secrets with logins.
                                    items:
                                      nullable: true
                                      type: string
                                    nullable: true
                                    type: array
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              jmesPath:
                                description: Applied to the image's data.
                                nullable: true
                                type: string
                              reference:
                                description: The image.
                                nullable: true
                                type: string
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          name:
                            description: The variable's name.
                            nullable: true
                            type: string
                          variable:
                            description: A value, or a JMESPath expression.
                            nullable: true
                            properties:
                              default:
                                description: Used if there is no result.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              jmesPath:
                                description: Applied to value, or without one to all
                                  variables.
                                nullable: true
                                type: string
                              value:
                                description: The value, which may hold variables.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                      type: array
                    exclude:
                      description: Those of the matched requests that it passes over.
                      nullable: true
                      properties:
                        all:
                          description: A request must fit each of these.
                          items:
                            nullable: true
                            properties:
                              clusterRoles:
                                description: ClusterRoles that the user has.
                                items:
                                  nullable: true
                                  type: string
                                nullable: true
                                type: array
                              resources:
                                description: What the request is about.
                                nullable: true
                                properties:
                                  annotations:
                                    additionalProperties:
                                      nullable: true
                                      type: string
                                    description: Annotations that the resource has.
                                    nullable: true
                                    type: object
                                  kinds:
                                    description: Such as Pod, apps/v1/Deployment or
                                      Pod/exec.
                                    items:
                                      nullable: true
                                      type: string
                                    nullable: true
                                    type: array
                                  name:
                                    description: Deprecated. Use names.
                                    nullable: true
                                    type: string
                                  names:
                                    description: Names, with the wildcards * and ?.
                                    items:
                                      nullable: true
                                      type: string
                                    nullable: true
                                    type: array
                                  namespaceSelector:
                                    description: The labels of its namespace.
                                    nullable: true
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  namespaces:
                                    description: Namespaces, with the wildcards *
                                      and ?.
                                    items:
                                      nullable: true
                                      type: string
                                    nullable: true
                                    type: array
                                  operations:
                                    description: 'The operations. Values: CREATE,
                                      UPDATE, DELETE, CONNECT.'
                                    items:
                                      nullable: true
                                      type: string
                                    nullable: true
                                    type: array
                                  selector:
                                    description: The labels of the resource.
                                    nullable: true
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              roles:
                                description: Roles that the user has, each as NAMESPACE:NAME.
                                items:
                                  nullable: true
                                  type: string
                                nullable: true
                                type: array
                              subjects:
                                description: Who makes the request.
                                items:
                                  nullable: true
                                  properties:
                                    apiGroup:
                                      description: It has no effect.
                                      nullable: true
                                      type: string
                                    kind:
                                      description: 'What the name stands for. Values:
                                        User, Group, ServiceAccount.'
                                      nullable: true
                                      type: string
                                    name:
                                      description: Its name.
                                      nullable: true
                                      type: string
                                    namespace:
                                      description: The namespace of a ServiceAccount.
                                      nullable: true
                                      type: string
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                nullable: true
                                type: array
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                          type: array
                        any:
                          description: A request must fit one of these.
                          items:
                            nullable: true
                            properties:
                              clusterRoles:
                                description: ClusterRoles that the user has.
                                items:
                                  nullable: true
                                  type: string
                                nullable: true
                                type: array
                              resources:
                                description: What the request is about.
                                nullable: true
                                properties:
                                  annotations:
                                    additionalProperties:
                                      nullable: true
                                      type: string
                                    description: Annotations that the resource has.
                                    nullable: true
                                    type: object
                                  kinds:
                                    description: Such as Pod, apps/v1/Deployment or
                                      Pod/exec.
                                    items:
                                      nullable: true
                                      type: string
                                    nullable: true
                                    type: array
                                  name:
                                    description: Deprecated. Use names.
                                    nullable: true
                                    type: string
                                  names:
                                    description: Names, with the wildcards * and ?.
                                    items:
                                      nullable: true
                                      type: string
                                    nullable: true
                                    type: array
                                  namespaceSelector:
                                    description: The labels of its namespace.
                                    nullable: true
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  namespaces:
                                    description: Namespaces, with the wildcards *
                                      and ?.
                                    items:
                                      nullable: true
                                      type: string
                                    nullable: true
                                    type: array
                                  operations:
                                    description: 'The operations. Values: CREATE,
                                      UPDATE, DELETE, CONNECT.'
                                    items:
                                      nullable: true
                                      type: string
                                    nullable: true
                                    type: array
                                  selector:
                                    description: The labels of the resource.
                                    nullable: true
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              roles:
                                description: Roles that the user has, each as NAMESPACE:NAME.
                                items:
                                  nullable: true
                                  type: string
                                nullable: true
                                type: array
                              subjects:
                                description: Who makes the request.
                                items:
                                  nullable: true
                                  properties:
                                    apiGroup:
                                      description: It has no effect.
                                      nullable: true
                                      type: string
                                    kind:
                                      description: 'What the name stands for. Values:
                                        User, Group, ServiceAccount.'
                                      nullable: true
                                      type: string
                                    name:
                                      description: Its name.
                                      nullable: true
                                      type: string
                                    namespace:
                                      description: The namespace of a ServiceAccount.
                                      nullable: true
                                      type: string
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                nullable: true
                                type: array
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                          type: array
                        clusterRoles:
                          description: ClusterRoles that the user has.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resources:
                          description: What the request is about.
                          nullable: true
                          properties:
                            annotations:
                              additionalProperties:
                                nullable: true
                                type: string
                              description: Annotations that the resource has.
                              nullable: true
                              type: object
                            kinds:
                              description: Such as Pod, apps/v1/Deployment or Pod/exec.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                            name:
                              description: Deprecated. Use names.
                              nullable: true
                              type: string
                            names:
                              description: Names, with the wildcards * and ?.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                            namespaceSelector:
                              description: The labels of its namespace.
                              nullable: true
                              properties:
                                matchExpressions:
                                  description: Requirements that must all hold.
                                  items:
                                    nullable: true
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  nullable: true
                                  type: array
                                matchLabels:
                                  additionalProperties:
                                    nullable: true
                                    type: string
                                  description: Labels that must have these values.
                                  nullable: true
                                  type: object
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            namespaces:
                              description: Namespaces, with the wildcards * and ?.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                            operations:
                              description: 'The operations. Values: CREATE, UPDATE,
                                DELETE, CONNECT.'
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                            selector:
                              description: The labels of the resource.
                              nullable: true
                              properties:
                                matchExpressions:
                                  description: Requirements that must all hold.
                                  items:
                                    nullable: true
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  nullable: true
                                  type: array
                                matchLabels:
                                  additionalProperties:
                                    nullable: true
                                    type: string
                                  description: Labels that must have these values.
                                  nullable: true
                                  type: object
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        roles:
                          description: Roles that the user has, each as NAMESPACE:NAME.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        subjects:
                          description: Who makes the request.
                          items:
                            nullable: true
                            properties:
                              apiGroup:
                                description: It has no effect.
                                nullable: true
                                type: string
                              kind:
                                description: 'What the name stands for. Values: User,
                                  Group, ServiceAccount.'
                                nullable: true
                                type: string
                              name:
                                description: Its name.
                                nullable: true
                                type: string
                              namespace:
                                description: The namespace of a ServiceAccount.
                                nullable: true
                                type: string
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                          type: array
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    generate:
                      description: What is created when the rule matches.
                      nullable: true
                      properties:
                        apiVersion:
                          description: The resource's group and version.
                          nullable: true
                          type: string
                        clone:
                          description: A resource to copy.
                          nullable: true
                          properties:
                            name:
                              description: The object's name.
                              nullable: true
                              type: string
                            namespace:
                              description: Its namespace.
                              nullable: true
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        cloneList:
                          description: Several resources to copy.
                          nullable: true
                          properties:
                            kinds:
                              description: Their kinds, such as v1/Secret.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                            namespace:
                              description: The namespace of the sources.
                              nullable: true
                              type: string
                            selector:
                              description: Their labels.
                              nullable: true
                              properties:
                                matchExpressions:
                                  description: Requirements that must all hold.
                                  items:
                                    nullable: true
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  nullable: true
                                  type: array
                                matchLabels:
                                  additionalProperties:
                                    nullable: true
                                    type: string
                                  description: Labels that must have these values.
                                  nullable: true
                                  type: object
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        data:
                          description: The content of the new resource.
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                        foreach:
                          description: A resource for each element of a list.
                          items:
                            nullable: true
                            properties:
                              apiVersion:
                                description: The resource's group and version.
                                nullable: true
                                type: string
                              clone:
                                description: A resource to copy.
                                nullable: true
                                properties:
                                  name:
                                    description: The object's name.
                                    nullable: true
                                    type: string
                                  namespace:
                                    description: Its namespace.
                                    nullable: true
                                    type: string
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              cloneList:
                                description: Several resources to copy.
                                nullable: true
                                properties:
                                  kinds:
                                    description: Their kinds, such as v1/Secret.
                                    items:
                                      nullable: true
                                      type: string
                                    nullable: true
                                    type: array
                                  namespace:
                                    description: The namespace of the sources.
                                    nullable: true
                                    type: string
                                  selector:
                                    description: Their labels.
                                    nullable: true
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              context:
                                description: Variables for each element.
                                items:
                                  nullable: true
                                  properties:
                                    apiCall:
                                      description: A call to the Kubernetes API or
                                        to a service.
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    configMap:
                                      description: A ConfigMap.
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    globalReference:
                                      description: A GlobalContextEntry.
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    imageRegistry:
                                      description: An image's manifest and configuration.
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    name:
                                      description: The variable's name.
                                      nullable: true
                                      type: string
                                    variable:
                                      description: A value, or a JMESPath expression.
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                nullable: true
                                type: array
                              data:
                                description: The content of the new resource.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              kind:
                                description: Its kind.
                                nullable: true
                                type: string
                              list:
                                description: A JMESPath expression without braces.
                                  Each element is the variable element.
                                nullable: true
                                type: string
                              name:
                                description: Its name.
                                nullable: true
                                type: string
                              namespace:
                                description: Its namespace.
                                nullable: true
                                type: string
                              preconditions:
                                description: An element is skipped unless these hold.
                                nullable: true
                                properties:
                                  all:
                                    description: Each of these must hold.
                                    items:
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    nullable: true
                                    type: array
                                  any:
                                    description: One of these must hold.
                                    items:
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    nullable: true
                                    type: array
                                x-kubernetes-preserve-unknown-fields: true
                              uid:
                                description: Its uid.
                                nullable: true
                                type: string
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                          type: array
                        generateExisting:
                          description: Whether the triggers that exist already count
                            too.
                          nullable: true
                          type: boolean
                        kind:
                          description: Its kind.
                          nullable: true
                          type: string
                        name:
                          description: Its name.
                          nullable: true
                          type: string
                        namespace:
                          description: Its namespace.
                          nullable: true
                          type: string
                        orphanDownstreamOnPolicyDelete:
                          description: Whether a synchronized resource outlives its
                            rule.
                          nullable: true
                          type: boolean
                        synchronize:
                          description: Whether the resource follows its rule, source
                            and trigger.
                          nullable: true
                          type: boolean
                        uid:
                          description: Its uid.
                          nullable: true
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    imageExtractors:
                      additionalProperties:
                        items:
                          nullable: true
                          properties:
                            jmesPath:
                              description: Applied to each image.
                              nullable: true
                              type: string
                            key:
                              description: The field that tells the elements apart.
                              nullable: true
                              type: string
                            name:
                              description: The name under the variable images.
                              nullable: true
                              type: string
                            path:
                              description: The path to the images, with * for each
                                element.
                              nullable: true
                              type: string
                            value:
                              description: The field that holds the image.
                              nullable: true
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        nullable: true
                        type: array
                      description: Where the images of custom kinds are, by kind.
                      nullable: true
                      type: object
                    match:
                      description: The requests that the rule looks at.
                      nullable: true
                      properties:
                        all:
                          description: A request must fit each of these.
                          items:
                            nullable: true
                            properties:
                              clusterRoles:
                                description: ClusterRoles that the user has.
                                items:
                                  nullable: true
                                  type: string
                                nullable: true
                                type: array
                              resources:
                                description: What the request is about.
                                nullable: true
                                properties:
                                  annotations:
                                    additionalProperties:
                                      nullable: true
                                      type: string
                                    description: Annotations that the resource has.
                                    nullable: true
                                    type: object
                                  kinds:
                                    description: Such as Pod, apps/v1/Deployment or
                                      Pod/exec.
                                    items:
                                      nullable: true
                                      type: string
                                    nullable: true
                                    type: array
                                  name:
                                    description: Deprecated. Use names.
                                    nullable: true
                                    type: string
                                  names:
                                    description: Names, with the wildcards * and ?.
                                    items:
                                      nullable: true
                                      type: string
                                    nullable: true
                                    type: array
                                  namespaceSelector:
                                    description: The labels of its namespace.
                                    nullable: true
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  namespaces:
                                    description: Namespaces, with the wildcards *
                                      and ?.
                                    items:
                                      nullable: true
                                      type: string
                                    nullable: true
                                    type: array
                                  operations:
                                    description: 'The operations. Values: CREATE,
                                      UPDATE, DELETE, CONNECT.'
                                    items:
                                      nullable: true
                                      type: string
                                    nullable: true
                                    type: array
                                  selector:
                                    description: The labels of the resource.
                                    nullable: true
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              roles:
                                description: Roles that the user has, each as NAMESPACE:NAME.
                                items:
                                  nullable: true
                                  type: string
                                nullable: true
                                type: array
                              subjects:
                                description: Who makes the request.
                                items:
                                  nullable: true
                                  properties:
                                    apiGroup:
                                      description: It has no effect.
                                      nullable: true
                                      type: string
                                    kind:
                                      description: 'What the name stands for. Values:
                                        User, Group, ServiceAccount.'
                                      nullable: true
                                      type: string
                                    name:
                                      description: Its name.
                                      nullable: true
                                      type: string
                                    namespace:
                                      description: The namespace of a ServiceAccount.
                                      nullable: true
                                      type: string
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                nullable: true
                                type: array
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                          type: array
                        any:
                          description: A request must fit one of these.
                          items:
                            nullable: true
                            properties:
                              clusterRoles:
                                description: ClusterRoles that the user has.
                                items:
                                  nullable: true
                                  type: string
                                nullable: true
                                type: array
                              resources:
                                description: What the request is about.
                                nullable: true
                                properties:
                                  annotations:
                                    additionalProperties:
                                      nullable: true
                                      type: string
                                    description: Annotations that the resource has.
                                    nullable: true
                                    type: object
                                  kinds:
                                    description: Such as Pod, apps/v1/Deployment or
                                      Pod/exec.
                                    items:
                                      nullable: true
                                      type: string
                                    nullable: true
                                    type: array
                                  name:
                                    description: Deprecated. Use names.
                                    nullable: true
                                    type: string
                                  names:
                                    description: Names, with the wildcards * and ?.
                                    items:
                                      nullable: true
                                      type: string
                                    nullable: true
                                    type: array
                                  namespaceSelector:
                                    description: The labels of its namespace.
                                    nullable: true
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  namespaces:
                                    description: Namespaces, with the wildcards *
                                      and ?.
                                    items:
                                      nullable: true
                                      type: string
                                    nullable: true
                                    type: array
                                  operations:
                                    description: 'The operations. Values: CREATE,
                                      UPDATE, DELETE, CONNECT.'
                                    items:
                                      nullable: true
                                      type: string
                                    nullable: true
                                    type: array
                                  selector:
                                    description: The labels of the resource.
                                    nullable: true
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              roles:
                                description: Roles that the user has, each as NAMESPACE:NAME.
                                items:
                                  nullable: true
                                  type: string
                                nullable: true
                                type: array
                              subjects:
                                description: Who makes the request.
                                items:
                                  nullable: true
                                  properties:
                                    apiGroup:
                                      description: It has no effect.
                                      nullable: true
                                      type: string
                                    kind:
                                      description: 'What the name stands for. Values:
                                        User, Group, ServiceAccount.'
                                      nullable: true
                                      type: string
                                    name:
                                      description: Its name.
                                      nullable: true
                                      type: string
                                    namespace:
                                      description: The namespace of a ServiceAccount.
                                      nullable: true
                                      type: string
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                nullable: true
                                type: array
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                          type: array
                        clusterRoles:
                          description: ClusterRoles that the user has.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resources:
                          description: What the request is about.
                          nullable: true
                          properties:
                            annotations:
                              additionalProperties:
                                nullable: true
                                type: string
                              description: Annotations that the resource has.
                              nullable: true
                              type: object
                            kinds:
                              description: Such as Pod, apps/v1/Deployment or Pod/exec.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                            name:
                              description: Deprecated. Use names.
                              nullable: true
                              type: string
                            names:
                              description: Names, with the wildcards * and ?.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                            namespaceSelector:
                              description: The labels of its namespace.
                              nullable: true
                              properties:
                                matchExpressions:
                                  description: Requirements that must all hold.
                                  items:
                                    nullable: true
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  nullable: true
                                  type: array
                                matchLabels:
                                  additionalProperties:
                                    nullable: true
                                    type: string
                                  description: Labels that must have these values.
                                  nullable: true
                                  type: object
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            namespaces:
                              description: Namespaces, with the wildcards * and ?.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                            operations:
                              description: 'The operations. Values: CREATE, UPDATE,
                                DELETE, CONNECT.'
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                            selector:
                              description: The labels of the resource.
                              nullable: true
                              properties:
                                matchExpressions:
                                  description: Requirements that must all hold.
                                  items:
                                    nullable: true
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  nullable: true
                                  type: array
                                matchLabels:
                                  additionalProperties:
                                    nullable: true
                                    type: string
                                  description: Labels that must have these values.
                                  nullable: true
                                  type: object
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        roles:
                          description: Roles that the user has, each as NAMESPACE:NAME.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        subjects:
                          description: Who makes the request.
                          items:
                            nullable: true
                            properties:
                              apiGroup:
                                description: It has no effect.
                                nullable: true
                                type: string
                              kind:
                                description: 'What the name stands for. Values: User,
                                  Group, ServiceAccount.'
                                nullable: true
                                type: string
                              name:
                                description: Its name.
                                nullable: true
                                type: string
                              namespace:
                                description: The namespace of a ServiceAccount.
                                nullable: true
                                type: string
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                          type: array
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    mutate:
                      description: How the resource, or existing ones, are changed.
                      nullable: true
                      properties:
                        foreach:
                          description: Patches for each element of a list.
                          items:
                            nullable: true
                            properties:
                              context:
                                description: Variables for each element.
                                items:
                                  nullable: true
                                  properties:
                                    apiCall:
                                      description: A call to the Kubernetes API or
                                        to a service.
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    configMap:
                                      description: A ConfigMap.
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    globalReference:
                                      description: A GlobalContextEntry.
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    imageRegistry:
                                      description: An image's manifest and configuration.
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    name:
                                      description: The variable's name.
                                      nullable: true
                                      type: string
                                    variable:
                                      description: A value, or a JMESPath expression.
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                nullable: true
                                type: array
                              foreach:
                                description: Patches for each element of a list.
                                items:
                                  nullable: true
                                  properties:
                                    context:
                                      description: Variables for each element.
                                      items:
                                        nullable: true
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                                      nullable: true
                                      type: array
                                    foreach:
                                      description: Patches for each element of a list.
                                      items:
                                        nullable: true
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                                      nullable: true
                                      type: array
                                    list:
                                      description: A JMESPath expression without braces.
                                        Each element is the variable element.
                                      nullable: true
                                      type: string
                                    order:
                                      description: 'The order of the elements. Descending
                                        suits removal by index. Values: Ascending,
                                        Descending.'
                                      nullable: true
                                      type: string
                                    patchStrategicMerge:
                                      description: A part of the resource to merge
                                        in, with anchors.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    patchesJson6902:
                                      description: A JSON Patch, as YAML text.
                                      nullable: true
                                      type: string
                                    preconditions:
                                      description: An element is skipped unless these
                                        hold.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                nullable: true
                                type: array
                              list:
                                description: A JMESPath expression without braces.
                                  Each element is the variable element.
                                nullable: true
                                type: string
                              order:
                                description: 'The order of the elements. Descending
                                  suits removal by index. Values: Ascending, Descending.'
                                nullable: true
                                type: string
                              patchStrategicMerge:
                                description: A part of the resource to merge in, with
                                  anchors.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              patchesJson6902:
                                description: A JSON Patch, as YAML text.
                                nullable: true
                                type: string
                              preconditions:
                                description: An element is skipped unless these hold.
                                nullable: true
                                properties:
                                  all:
                                    description: Each of these must hold.
                                    items:
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    nullable: true
                                    type: array
                                  any:
                                    description: One of these must hold.
                                    items:
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    nullable: true
                                    type: array
                                x-kubernetes-preserve-unknown-fields: true
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                          type: array
                        mutateExistingOnPolicyUpdate:
                          description: Whether the targets are also changed when the
                            policy is.
                          nullable: true
                          type: boolean
                        patchStrategicMerge:
                          description: A part of the resource to merge in, with anchors.
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                        patchesJson6902:
                          description: A JSON Patch, as YAML text.
                          nullable: true
                          type: string
                        targets:
                          description: Existing resources to change in place of the
                            request's. Each is the variable target.
                          items:
                            nullable: true
                            properties:
                              apiVersion:
                                description: The resource's group and version.
                                nullable: true
                                type: string
                              context:
                                description: Variables for each target.
                                items:
                                  nullable: true
                                  properties:
                                    apiCall:
                                      description: A call to the Kubernetes API or
                                        to a service.
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    configMap:
                                      description: A ConfigMap.
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    globalReference:
                                      description: A GlobalContextEntry.
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    imageRegistry:
                                      description: An image's manifest and configuration.
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    name:
                                      description: The variable's name.
                                      nullable: true
                                      type: string
                                    variable:
                                      description: A value, or a JMESPath expression.
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                nullable: true
                                type: array
                              kind:
                                description: Its kind.
                                nullable: true
                                type: string
                              name:
                                description: Its name.
                                nullable: true
                                type: string
                              namespace:
                                description: Its namespace.
                                nullable: true
                                type: string
                              preconditions:
                                description: A target is skipped unless these hold.
                                nullable: true
                                properties:
                                  all:
                                    description: Each of these must hold.
                                    items:
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    nullable: true
                                    type: array
                                  any:
                                    description: One of these must hold.
                                    items:
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    nullable: true
                                    type: array
                                x-kubernetes-preserve-unknown-fields: true
                              selector:
                                description: Its labels.
                                nullable: true
                                properties:
                                  matchExpressions:
                                    description: Requirements that must all hold.
                                    items:
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    nullable: true
                                    type: array
                                  matchLabels:
                                    additionalProperties:
                                      nullable: true
                                      type: string
                                    description: Labels that must have these values.
                                    nullable: true
                                    type: object
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              uid:
                                description: Its uid.
                                nullable: true
                                type: string
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                          type: array
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    name:
                      description: Unique in the policy, and at most 63 characters
                        long.
                      nullable: true
                      type: string
                    preconditions:
                      description: The rule is skipped unless these hold.
                      nullable: true
                      properties:
                        all:
                          description: Each of these must hold.
                          items:
                            nullable: true
                            properties:
                              key:
                                description: The left side, usually a {{ variable
                                  }}.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              message:
                                description: Added to the rule's message if this condition
                                  decides.
                                nullable: true
                                type: string
                              operator:
                                description: 'How the sides are compared. Values:
                                  Equals, NotEquals, AnyIn, AllIn, AnyNotIn, AllNotIn,
                                  GreaterThan, GreaterThanOrEquals, LessThan, LessThanOrEquals,
                                  DurationGreaterThan, DurationGreaterThanOrEquals,
                                  DurationLessThan, DurationLessThanOrEquals, In,
                                  NotIn, Equal, NotEqual.'
                                nullable: true
                                type: string
                              value:
                                description: The right side.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                          type: array
                        any:
                          description: One of these must hold.
                          items:
                            nullable: true
                            properties:
                              key:
                                description: The left side, usually a {{ variable
                                  }}.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              message:
                                description: Added to the rule's message if this condition
                                  decides.
                                nullable: true
                                type: string
                              operator:
                                description: 'How the sides are compared. Values:
                                  Equals, NotEquals, AnyIn, AllIn, AnyNotIn, AllNotIn,
                                  GreaterThan, GreaterThanOrEquals, LessThan, LessThanOrEquals,
                                  DurationGreaterThan, DurationGreaterThanOrEquals,
                                  DurationLessThan, DurationLessThanOrEquals, In,
                                  NotIn, Equal, NotEqual.'
                                nullable: true
                                type: string
                              value:
                                description: The right side.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                          type: array
                      x-kubernetes-preserve-unknown-fields: true
                    reportProperties:
                      additionalProperties:
                        nullable: true
                        type: string
                      description: Properties for the rule's results in reports. They
                        may hold variables.
                      nullable: true
                      type: object
                    skipBackgroundRequests:
                      description: Whether usher's own writes are no trigger. The
                        default is true.
                      nullable: true
                      type: boolean
                    validate:
                      description: What the resource must be like.
                      nullable: true
                      properties:
                        allowExistingViolations:
                          description: Whether a resource that already violates may
                            be updated. The default is true.
                          nullable: true
                          type: boolean
                        anyPattern:
                          description: Patterns of which one must fit.
                          items:
                            nullable: true
                            x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                          type: array
                        assert:
                          description: An assertion tree.
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                        cel:
                          description: Checks in CEL.
                          nullable: true
                          properties:
                            auditAnnotations:
                              description: Properties for reports.
                              items:
                                nullable: true
                                properties:
                                  key:
                                    description: The name of the property in reports.
                                    nullable: true
                                    type: string
                                  valueExpression:
                                    description: A CEL expression for its value.
                                    nullable: true
                                    type: string
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                              type: array
                            expressions:
                              description: Expressions that must be true.
                              items:
                                nullable: true
                                properties:
                                  expression:
                                    description: A CEL expression that must be true.
                                    nullable: true
                                    type: string
                                  message:
                                    description: What the user is told if it is false.
                                    nullable: true
                                    type: string
                                  messageExpression:
                                    description: A CEL expression for the message.
                                      It goes before message.
                                    nullable: true
                                    type: string
                                  reason:
                                    description: The reason in the denial's status,
                                      such as Forbidden.
                                    nullable: true
                                    type: string
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                              type: array
                            generate:
                              description: It has no effect, since usher enforces
                                the rule itself.
                              nullable: true
                              type: boolean
                            paramKind:
                              description: The kind of params.
                              nullable: true
                              properties:
                                apiVersion:
                                  description: The group and version.
                                  nullable: true
                                  type: string
                                kind:
                                  description: The kind.
                                  nullable: true
                                  type: string
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            paramRef:
                              description: Which objects are the params.
                              nullable: true
                              properties:
                                name:
                                  description: The object's name.
                                  nullable: true
                                  type: string
                                namespace:
                                  description: Its namespace.
                                  nullable: true
                                  type: string
                                parameterNotFoundAction:
                                  description: 'What becomes of a request if there
                                    is none. Values: Allow, Deny.'
                                  nullable: true
                                  type: string
                                selector:
                                  description: Labels, in place of a name.
                                  nullable: true
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            variables:
                              description: Read as variables.NAME.
                              items:
                                nullable: true
                                properties:
                                  expression:
                                    description: A CEL expression.
                                    nullable: true
                                    type: string
                                  name:
                                    description: Its name.
                                    nullable: true
                                    type: string
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                              type: array
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        deny:
                          description: Conditions under which the rule fails.
                          nullable: true
                          properties:
                            conditions:
                              description: Without any, the rule always fails.
                              nullable: true
                              properties:
                                all:
                                  description: Each of these must hold.
                                  items:
                                    nullable: true
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  nullable: true
                                  type: array
                                any:
                                  description: One of these must hold.
                                  items:
                                    nullable: true
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  nullable: true
                                  type: array
                              x-kubernetes-preserve-unknown-fields: true
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        failureAction:
                          description: 'Enforce denies a violation. Audit, the default,
                            only reports it. Values: Audit, Enforce, audit, enforce.'
                          nullable: true
                          type: string
                        failureActionOverrides:
                          description: Namespaces that get another action. The first
                            that fits counts.
                          items:
                            nullable: true
                            properties:
                              action:
                                description: 'The action in these namespaces. Values:
                                  Audit, Enforce, audit, enforce.'
                                nullable: true
                                type: string
                              namespaceSelector:
                                description: The labels of the namespaces.
                                nullable: true
                                properties:
                                  matchExpressions:
                                    description: Requirements that must all hold.
                                    items:
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    nullable: true
                                    type: array
                                  matchLabels:
                                    additionalProperties:
                                      nullable: true
                                      type: string
                                    description: Labels that must have these values.
                                    nullable: true
                                    type: object
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              namespaces:
                                description: Namespaces, with the wildcards * and
                                  ?.
                                items:
                                  nullable: true
                                  type: string
                                nullable: true
                                type: array
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                          type: array
                        foreach:
                          description: Checks for each element of a list.
                          items:
                            nullable: true
                            properties:
                              anyPattern:
                                description: Patterns of which one must fit.
                                items:
                                  nullable: true
                                  x-kubernetes-preserve-unknown-fields: true
                                nullable: true
                                type: array
                              context:
                                description: Variables for each element.
                                items:
                                  nullable: true
                                  properties:
                                    apiCall:
                                      description: A call to the Kubernetes API or
                                        to a service.
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    configMap:
                                      description: A ConfigMap.
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    globalReference:
                                      description: A GlobalContextEntry.
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    imageRegistry:
                                      description: An image's manifest and configuration.
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    name:
                                      description: The variable's name.
                                      nullable: true
                                      type: string
                                    variable:
                                      description: A value, or a JMESPath expression.
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                nullable: true
                                type: array
                              deny:
                                description: Conditions under which the rule fails.
                                nullable: true
                                properties:
                                  conditions:
                                    description: Without any, the rule always fails.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              elementScope:
                                description: Whether patterns are about the element.
                                  By default they are if it is a map.
                                nullable: true
                                type: boolean
                              foreach:
                                description: Checks for each element of a list.
                                items:
                                  nullable: true
                                  properties:
                                    anyPattern:
                                      description: Patterns of which one must fit.
                                      items:
                                        nullable: true
                                        x-kubernetes-preserve-unknown-fields: true
                                      nullable: true
                                      type: array
                                    context:
                                      description: Variables for each element.
                                      items:
                                        nullable: true
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                                      nullable: true
                                      type: array
                                    deny:
                                      description: Conditions under which the rule
                                        fails.
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    elementScope:
                                      description: Whether patterns are about the
                                        element. By default they are if it is a map.
                                      nullable: true
                                      type: boolean
                                    foreach:
                                      description: Checks for each element of a list.
                                      items:
                                        nullable: true
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                                      nullable: true
                                      type: array
                                    list:
                                      description: A JMESPath expression without braces.
                                        Each element is the variable element.
                                      nullable: true
                                      type: string
                                    pattern:
                                      description: What the resource must look like,
                                        with wildcards, operators and anchors.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                    preconditions:
                                      description: An element is skipped unless these
                                        hold.
                                      nullable: true
                                      x-kubernetes-preserve-unknown-fields: true
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                nullable: true
                                type: array
                              list:
                                description: A JMESPath expression without braces.
                                  Each element is the variable element.
                                nullable: true
                                type: string
                              pattern:
                                description: What the resource must look like, with
                                  wildcards, operators and anchors.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                              preconditions:
                                description: An element is skipped unless these hold.
                                nullable: true
                                properties:
                                  all:
                                    description: Each of these must hold.
                                    items:
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    nullable: true
                                    type: array
                                  any:
                                    description: One of these must hold.
                                    items:
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    nullable: true
                                    type: array
                                x-kubernetes-preserve-unknown-fields: true
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                          type: array
                        manifests:
                          description: Verifies a signature in the resource's annotations.
                          nullable: true
                          properties:
                            annotationDomain:
                              description: The prefix of the signature's annotations.
                              nullable: true
                              type: string
                            attestors:
                              description: Who must have signed.
                              items:
                                nullable: true
                                properties:
                                  count:
                                    description: How many entries must verify. The
                                      default is all.
                                    nullable: true
                                    type: integer
                                  entries:
                                    description: The signers.
                                    items:
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    nullable: true
                                    type: array
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                              type: array
                            dryRun:
                              description: Compares with the result of a dry run.
                              nullable: true
                              properties:
                                enable:
                                  description: Whether it is on.
                                  nullable: true
                                  type: boolean
                                namespace:
                                  description: Where it takes place.
                                  nullable: true
                                  type: string
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            ignoreFields:
                              description: Fields that may differ from what was signed.
                              items:
                                nullable: true
                                properties:
                                  fields:
                                    description: The fields' paths.
                                    items:
                                      nullable: true
                                      type: string
                                    nullable: true
                                    type: array
                                  objects:
                                    description: The objects in which they may differ.
                                    items:
                                      nullable: true
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    nullable: true
                                    type: array
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                              type: array
                            repository:
                              description: A repository that holds the signed manifests.
                              nullable: true
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        message:
                          description: What the user is told of a violation. It may
                            hold variables.
                          nullable: true
                          type: string
                        pattern:
                          description: What the resource must look like, with wildcards,
                            operators and anchors.
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                        podSecurity:
                          description: A level of the Pod Security Standards.
                          nullable: true
                          properties:
                            exclude:
                              description: Controls that do not count.
                              items:
                                nullable: true
                                properties:
                                  controlName:
                                    description: The control, such as Capabilities.
                                    nullable: true
                                    type: string
                                  images:
                                    description: Only for containers with these images.
                                    items:
                                      nullable: true
                                      type: string
                                    nullable: true
                                    type: array
                                  restrictedField:
                                    description: Only for this field.
                                    nullable: true
                                    type: string
                                  values:
                                    description: The values that the field may have.
                                    items:
                                      nullable: true
                                      type: string
                                    nullable: true
                                    type: array
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                              type: array
                            level:
                              description: 'The level. Values: privileged, baseline,
                                restricted.'
                              nullable: true
                              type: string
                            version:
                              description: The version of the standard, such as v1.30
                                or latest.
                              nullable: true
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    verifyImages:
                      description: The signatures and attestations that images must
                        have.
                      items:
                        nullable: true
                        properties:
                          additionalExtensions:
                            additionalProperties:
                              nullable: true
                              type: string
                            description: Deprecated. Use attestors.
                            nullable: true
                            type: object
                          annotations:
                            additionalProperties:
                              nullable: true
                              type: string
                            description: Deprecated. Use attestors.
                            nullable: true
                            type: object
                          attestations:
                            description: The signed statements that an image must
                              have.
                            items:
                              nullable: true
                              properties:
                                attestors:
                                  description: Who must have signed it.
                                  items:
                                    nullable: true
                                    properties:
                                      count:
                                        description: How many entries must verify.
                                          The default is all.
                                        nullable: true
                                        type: integer
                                      entries:
                                        description: The signers.
                                        items:
                                          nullable: true
                                          type: object
                                          x-kubernetes-preserve-unknown-fields: true
                                        nullable: true
                                        type: array
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  nullable: true
                                  type: array
                                conditions:
                                  description: What its predicate must meet.
                                  items:
                                    nullable: true
                                    properties:
                                      all:
                                        description: Each of these must hold.
                                        items:
                                          nullable: true
                                          type: object
                                          x-kubernetes-preserve-unknown-fields: true
                                        nullable: true
                                        type: array
                                      any:
                                        description: One of these must hold.
                                        items:
                                          nullable: true
                                          type: object
                                          x-kubernetes-preserve-unknown-fields: true
                                        nullable: true
                                        type: array
                                    x-kubernetes-preserve-unknown-fields: true
                                  nullable: true
                                  type: array
                                name:
                                  description: The variable that holds it in validate.
                                  nullable: true
                                  type: string
                                predicateType:
                                  description: Deprecated. Use type.
                                  nullable: true
                                  type: string
                                type:
                                  description: The type of its predicate.
                                  nullable: true
                                  type: string
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            nullable: true
                            type: array
                          attestors:
                            description: Who must have signed.
                            items:
                              nullable: true
                              properties:
                                count:
                                  description: How many entries must verify. The default
                                    is all.
                                  nullable: true
                                  type: integer
                                entries:
                                  description: The signers.
                                  items:
                                    nullable: true
                                    properties:
                                      annotations:
                                        additionalProperties:
                                          nullable: true
                                          type: string
                                        description: Annotations that the signature
                                          must have.
                                        nullable: true
                                        type: object
                                      attestor:
                                        description: A further set of signers.
                                        nullable: true
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                                      certificates:
                                        description: A certificate or its chain.
                                        nullable: true
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                                      keyless:
                                        description: An identity that a certificate
                                          authority vouches for.
                                        nullable: true
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                                      keys:
                                        description: Public keys.
                                        nullable: true
                                        type: object
                                        x-kubernetes-preserve-unknown-fields: true
                                      repository:
                                        description: Where this signer's signatures
                                          are.
                                        nullable: true
                                        type: string
                                      signatureAlgorithm:
                                        description: The hash, such as sha256.
                                        nullable: true
                                        type: string
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  nullable: true
                                  type: array
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            nullable: true
                            type: array
                          cosignOCI11:
                            description: Whether signatures are looked for among the
                              image's referrers.
                            nullable: true
                            type: boolean
                          failureAction:
                            description: 'Enforce denies a violation, and Audit only
                              reports it. Values: Audit, Enforce, audit, enforce.'
                            nullable: true
                            type: string
                          image:
                            description: Deprecated. Use imageReferences.
                            nullable: true
                            type: string
                          imageReferences:
                            description: The images to verify, with wildcards.
                            items:
                              nullable: true
                              type: string
                            nullable: true
                            type: array
                          imageRegistryCredentials:
                            description: How to log in.
                            nullable: true
                            properties:
                              allowInsecureRegistry:
                                description: Whether the registry may be reached without
                                  TLS.
                                nullable: true
                                type: boolean
                              providers:
                                description: 'The credential helpers to use. Values:
                                  default, amazon, azure, google, github.'
                                items:
                                  nullable: true
                                  type: string
                                nullable: true
                                type: array
                              secrets:
                                description: Secrets with logins.
                                items:
                                  nullable: true
                                  type: string
                                nullable: true
                                type: array
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          issuer:
                            description: Deprecated. Use attestors.
                            nullable: true
                            type: string
                          key:
                            description: Deprecated. Use attestors.
                            nullable: true
                            type: string
                          mutateDigest:
                            description: Whether the digest is added to the image.
                              The default is true.
                            nullable: true
                            type: boolean
                          repository:
                            description: Where the signatures are, if not beside the
                              image.
                            nullable: true
                            type: string
                          required:
                            description: Whether each matching image must have been
                              verified. The default is true.
                            nullable: true
                            type: boolean
                          roots:
                            description: Deprecated. Use attestors.
                            nullable: true
                            type: string
                          skipImageReferences:
                            description: Those to pass over.
                            items:
                              nullable: true
                              type: string
                            nullable: true
                            type: array
                          subject:
                            description: Deprecated. Use attestors.
                            nullable: true
                            type: string
                          type:
                            description: 'The kind of signature. The default is Cosign.
                              Values: Cosign, SigstoreBundle, Notary.'
                            nullable: true
                            type: string
                          useCache:
                            description: Whether a recent verification counts. The
                              default is true.
                            nullable: true
                            type: boolean
                          validate:
                            description: A check across the named attestations.
                            nullable: true
                            properties:
                              deny:
                                description: Conditions on the named attestations.
                                nullable: true
                                properties:
                                  conditions:
                                    description: Without any, the rule always fails.
                                    nullable: true
                                    x-kubernetes-preserve-unknown-fields: true
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              message:
                                description: What the user is told of a violation.
                                nullable: true
                                type: string
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          verifyDigest:
                            description: Whether the image must have a digest. The
                              default is true.
                            nullable: true
                            type: boolean
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                      type: array
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
              schemaValidation:
                description: It has no effect.
                nullable: true
                type: boolean
              useServerSideApply:
                description: Whether generated resources are written with server-side
                  apply.
                nullable: true
                type: boolean
              validationFailureAction:
                description: 'Deprecated. Use failureAction in each rule. Values:
                  Audit, Enforce, audit, enforce.'
                nullable: true
                type: string
              validationFailureActionOverrides:
                description: Deprecated. Use failureActionOverrides in each rule.
                items:
                  nullable: true
                  properties:
                    action:
                      description: 'The action in these namespaces. Values: Audit,
                        Enforce, audit, enforce.'
                      nullable: true
                      type: string
                    namespaceSelector:
                      description: The labels of the namespaces.
                      nullable: true
                      properties:
                        matchExpressions:
                          description: Requirements that must all hold.
                          items:
                            nullable: true
                            properties:
                              key:
                                description: The label.
                                nullable: true
                                type: string
                              operator:
                                description: 'How the label is tested. Values: In,
                                  NotIn, Exists, DoesNotExist.'
                                nullable: true
                                type: string
                              values:
                                description: For In and NotIn.
                                items:
                                  nullable: true
                                  type: string
                                nullable: true
                                type: array
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                          type: array
                        matchLabels:
                          additionalProperties:
                            nullable: true
                            type: string
                          description: Labels that must have these values.
                          nullable: true
                          type: object
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    namespaces:
                      description: Namespaces, with the wildcards * and ?.
                      items:
                        nullable: true
                        type: string
                      nullable: true
                      type: array
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
              webhookConfiguration:
                description: How the API server calls usher for this policy.
                nullable: true
                properties:
                  failurePolicy:
                    description: 'Whether a request is denied if the policy cannot
                      be evaluated. The default is Fail. Values: Fail, Ignore.'
                    nullable: true
                    type: string
                  matchConditions:
                    description: Conditions that the API server tests before it calls
                      usher.
                    items:
                      nullable: true
                      properties:
                        expression:
                          description: A CEL expression.
                          nullable: true
                          type: string
                        name:
                          description: Its name.
                          nullable: true
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                    type: array
                  timeoutSeconds:
                    description: How long the API server waits, from 1 to 30.
                    nullable: true
                    type: integer
                type: object
                x-kubernetes-preserve-unknown-fields: true
              webhookTimeoutSeconds:
                description: Deprecated. Use webhookConfiguration.timeoutSeconds.
                nullable: true
                type: integer
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .spec.admission
      name: ADMISSION
      type: boolean
    - jsonPath: .spec.background
      name: BACKGROUND
      type: boolean
    - jsonPath: .status.conditions[?(@.type == "Ready")].status
      name: READY
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .status.conditions[?(@.type == "Ready")].message
      name: MESSAGE
      type: string
    - jsonPath: .spec.failurePolicy
      name: FAILURE POLICY
      priority: 1
      type: string
    - jsonPath: .status.rulecount.validate
      name: VALIDATE
      priority: 1
      type: integer
    - jsonPath: .status.rulecount.mutate
      name: MUTATE
      priority: 1
      type: integer
    - jsonPath: .status.rulecount.generate
      name: GENERATE
      priority: 1
      type: integer
    - jsonPath: .status.rulecount.verifyimages
      name: VERIFY IMAGES
      priority: 1
      type: integer
    name: v2beta1
    schema:
      openAPIV3Schema:
        properties:
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: false
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: policyexceptions.kyverno.io
spec:
  group: kyverno.io
  names:
    categories:
    - kyverno
    kind: PolicyException
    listKind: PolicyExceptionList
    plural: policyexceptions
    shortNames:
    - polex
    singular: policyexception
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.lastUsedTime
      name: LAST USED
      type: date
    - jsonPath: .status.expiryTime
      name: EXPIRES
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    name: v2
    schema:
      openAPIV3Schema:
        description: Requests that some rules of ClusterPolicies or Policies let pass.
        properties:
          spec:
            properties:
              background:
                description: Whether it also counts in scans. The default is true.
                nullable: true
                type: boolean
              conditions:
                description: What those must also meet.
                nullable: true
                properties:
                  all:
                    description: Each of these must hold.
                    items:
                      nullable: true
                      properties:
                        key:
                          description: The left side, usually a {{ variable }}.
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                        message:
                          description: Added to the rule's message if this condition
                            decides.
                          nullable: true
                          type: string
                        operator:
                          description: 'How the sides are compared. Values: Equals,
                            NotEquals, AnyIn, AllIn, AnyNotIn, AllNotIn, GreaterThan,
                            GreaterThanOrEquals, LessThan, LessThanOrEquals, DurationGreaterThan,
                            DurationGreaterThanOrEquals, DurationLessThan, DurationLessThanOrEquals,
                            In, NotIn, Equal, NotEqual.'
                          nullable: true
                          type: string
                        value:
                          description: The right side.
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                    type: array
                  any:
                    description: One of these must hold.
                    items:
                      nullable: true
                      properties:
                        key:
                          description: The left side, usually a {{ variable }}.
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                        message:
                          description: Added to the rule's message if this condition
                            decides.
                          nullable: true
                          type: string
                        operator:
                          description: 'How the sides are compared. Values: Equals,
                            NotEquals, AnyIn, AllIn, AnyNotIn, AllNotIn, GreaterThan,
                            GreaterThanOrEquals, LessThan, LessThanOrEquals, DurationGreaterThan,
                            DurationGreaterThanOrEquals, DurationLessThan, DurationLessThanOrEquals,
                            In, NotIn, Equal, NotEqual.'
                          nullable: true
                          type: string
                        value:
                          description: The right side.
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                    type: array
                x-kubernetes-preserve-unknown-fields: true
              exceptions:
                description: The rules that are waived.
                items:
                  nullable: true
                  properties:
                    policyName:
                      description: NAME for a ClusterPolicy, and NAMESPACE/NAME for
                        a Policy.
                      nullable: true
                      type: string
                    ruleNames:
                      description: Rules, with wildcards. Those for Pod controllers
                        start with autogen-.
                      items:
                        nullable: true
                        type: string
                      nullable: true
                      type: array
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
              match:
                description: The requests for which they are.
                nullable: true
                properties:
                  all:
                    description: A request must fit each of these.
                    items:
                      nullable: true
                      properties:
                        clusterRoles:
                          description: ClusterRoles that the user has.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resources:
                          description: What the request is about.
                          nullable: true
                          properties:
                            annotations:
                              additionalProperties:
                                nullable: true
                                type: string
                              description: Annotations that the resource has.
                              nullable: true
                              type: object
                            kinds:
                              description: Such as Pod, apps/v1/Deployment or Pod/exec.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                            name:
                              description: Deprecated. Use names.
                              nullable: true
                              type: string
                            names:
                              description: Names, with the wildcards * and ?.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                            namespaceSelector:
                              description: The labels of its namespace.
                              nullable: true
                              properties:
                                matchExpressions:
                                  description: Requirements that must all hold.
                                  items:
                                    nullable: true
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  nullable: true
                                  type: array
                                matchLabels:
                                  additionalProperties:
                                    nullable: true
                                    type: string
                                  description: Labels that must have these values.
                                  nullable: true
                                  type: object
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            namespaces:
                              description: Namespaces, with the wildcards * and ?.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                            operations:
                              description: 'The operations. Values: CREATE, UPDATE,
                                DELETE, CONNECT.'
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                            selector:
                              description: The labels of the resource.
                              nullable: true
                              properties:
                                matchExpressions:
                                  description: Requirements that must all hold.
                                  items:
                                    nullable: true
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  nullable: true
                                  type: array
                                matchLabels:
                                  additionalProperties:
                                    nullable: true
                                    type: string
                                  description: Labels that must have these values.
                                  nullable: true
                                  type: object
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        roles:
                          description: Roles that the user has, each as NAMESPACE:NAME.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        subjects:
                          description: Who makes the request.
                          items:
                            nullable: true
                            properties:
                              apiGroup:
                                description: It has no effect.
                                nullable: true
                                type: string
                              kind:
                                description: 'What the name stands for. Values: User,
                                  Group, ServiceAccount.'
                                nullable: true
                                type: string
                              name:
                                description: Its name.
                                nullable: true
                                type: string
                              namespace:
                                description: The namespace of a ServiceAccount.
                                nullable: true
                                type: string
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                          type: array
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                    type: array
                  any:
                    description: A request must fit one of these.
                    items:
                      nullable: true
                      properties:
                        clusterRoles:
                          description: ClusterRoles that the user has.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resources:
                          description: What the request is about.
                          nullable: true
                          properties:
                            annotations:
                              additionalProperties:
                                nullable: true
                                type: string
                              description: Annotations that the resource has.
                              nullable: true
                              type: object
                            kinds:
                              description: Such as Pod, apps/v1/Deployment or Pod/exec.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                            name:
                              description: Deprecated. Use names.
                              nullable: true
                              type: string
                            names:
                              description: Names, with the wildcards * and ?.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                            namespaceSelector:
                              description: The labels of its namespace.
                              nullable: true
                              properties:
                                matchExpressions:
                                  description: Requirements that must all hold.
                                  items:
                                    nullable: true
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  nullable: true
                                  type: array
                                matchLabels:
                                  additionalProperties:
                                    nullable: true
                                    type: string
                                  description: Labels that must have these values.
                                  nullable: true
                                  type: object
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            namespaces:
                              description: Namespaces, with the wildcards * and ?.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                            operations:
                              description: 'The operations. Values: CREATE, UPDATE,
                                DELETE, CONNECT.'
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                            selector:
                              description: The labels of the resource.
                              nullable: true
                              properties:
                                matchExpressions:
                                  description: Requirements that must all hold.
                                  items:
                                    nullable: true
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  nullable: true
                                  type: array
                                matchLabels:
                                  additionalProperties:
                                    nullable: true
                                    type: string
                                  description: Labels that must have these values.
                                  nullable: true
                                  type: object
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        roles:
                          description: Roles that the user has, each as NAMESPACE:NAME.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        subjects:
                          description: Who makes the request.
                          items:
                            nullable: true
                            properties:
                              apiGroup:
                                description: It has no effect.
                                nullable: true
                                type: string
                              kind:
                                description: 'What the name stands for. Values: User,
                                  Group, ServiceAccount.'
                                nullable: true
                                type: string
                              name:
                                description: Its name.
                                nullable: true
                                type: string
                              namespace:
                                description: The namespace of a ServiceAccount.
                                nullable: true
                                type: string
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                          type: array
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                    type: array
                  clusterRoles:
                    description: ClusterRoles that the user has.
                    items:
                      nullable: true
                      type: string
                    nullable: true
                    type: array
                  resources:
                    description: What the request is about.
                    nullable: true
                    properties:
                      annotations:
                        additionalProperties:
                          nullable: true
                          type: string
                        description: Annotations that the resource has.
                        nullable: true
                        type: object
                      kinds:
                        description: Such as Pod, apps/v1/Deployment or Pod/exec.
                        items:
                          nullable: true
                          type: string
                        nullable: true
                        type: array
                      name:
                        description: Deprecated. Use names.
                        nullable: true
                        type: string
                      names:
                        description: Names, with the wildcards * and ?.
                        items:
                          nullable: true
                          type: string
                        nullable: true
                        type: array
                      namespaceSelector:
                        description: The labels of its namespace.
                        nullable: true
                        properties:
                          matchExpressions:
                            description: Requirements that must all hold.
                            items:
                              nullable: true
                              properties:
                                key:
                                  description: The label.
                                  nullable: true
                                  type: string
                                operator:
                                  description: 'How the label is tested. Values: In,
                                    NotIn, Exists, DoesNotExist.'
                                  nullable: true
                                  type: string
                                values:
                                  description: For In and NotIn.
                                  items:
                                    nullable: true
                                    type: string
                                  nullable: true
                                  type: array
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            nullable: true
                            type: array
                          matchLabels:
                            additionalProperties:
                              nullable: true
                              type: string
                            description: Labels that must have these values.
                            nullable: true
                            type: object
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      namespaces:
                        description: Namespaces, with the wildcards * and ?.
                        items:
                          nullable: true
                          type: string
                        nullable: true
                        type: array
                      operations:
                        description: 'The operations. Values: CREATE, UPDATE, DELETE,
                          CONNECT.'
                        items:
                          nullable: true
                          type: string
                        nullable: true
                        type: array
                      selector:
                        description: The labels of the resource.
                        nullable: true
                        properties:
                          matchExpressions:
                            description: Requirements that must all hold.
                            items:
                              nullable: true
                              properties:
                                key:
                                  description: The label.
                                  nullable: true
                                  type: string
                                operator:
                                  description: 'How the label is tested. Values: In,
                                    NotIn, Exists, DoesNotExist.'
                                  nullable: true
                                  type: string
                                values:
                                  description: For In and NotIn.
                                  items:
                                    nullable: true
                                    type: string
                                  nullable: true
                                  type: array
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            nullable: true
                            type: array
                          matchLabels:
                            additionalProperties:
                              nullable: true
                              type: string
                            description: Labels that must have these values.
                            nullable: true
                            type: object
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  roles:
                    description: Roles that the user has, each as NAMESPACE:NAME.
                    items:
                      nullable: true
                      type: string
                    nullable: true
                    type: array
                  subjects:
                    description: Who makes the request.
                    items:
                      nullable: true
                      properties:
                        apiGroup:
                          description: It has no effect.
                          nullable: true
                          type: string
                        kind:
                          description: 'What the name stands for. Values: User, Group,
                            ServiceAccount.'
                          nullable: true
                          type: string
                        name:
                          description: Its name.
                          nullable: true
                          type: string
                        namespace:
                          description: The namespace of a ServiceAccount.
                          nullable: true
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                    type: array
                type: object
                x-kubernetes-preserve-unknown-fields: true
              podSecurity:
                description: Waives only these controls of a podSecurity rule.
                items:
                  nullable: true
                  properties:
                    controlName:
                      description: The control, such as Capabilities.
                      nullable: true
                      type: string
                    images:
                      description: Only for containers with these images.
                      items:
                        nullable: true
                        type: string
                      nullable: true
                      type: array
                    restrictedField:
                      description: Only for this field.
                      nullable: true
                      type: string
                    values:
                      description: The values that the field may have.
                      items:
                        nullable: true
                        type: string
                      nullable: true
                      type: array
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .status.lastUsedTime
      name: LAST USED
      type: date
    - jsonPath: .status.expiryTime
      name: EXPIRES
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    name: v2beta1
    schema:
      openAPIV3Schema:
        properties:
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: false
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: globalcontextentries.kyverno.io
spec:
  group: kyverno.io
  names:
    categories:
    - kyverno
    kind: GlobalContextEntry
    listKind: GlobalContextEntryList
    plural: globalcontextentries
    shortNames:
    - gctxentry
    singular: globalcontextentry
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .spec.apiCall.refreshInterval
      name: REFRESH INTERVAL
      type: string
    - jsonPath: .status.lastRefreshTime
      name: LAST REFRESH
      type: date
    name: v2
    schema:
      openAPIV3Schema:
        description: Data that is fetched once and read by many policies.
        properties:
          spec:
            properties:
              apiCall:
                description: A call to repeat.
                nullable: true
                properties:
                  data:
                    description: The members of a POST's JSON body.
                    items:
                      nullable: true
                      properties:
                        key:
                          description: The member's name.
                          nullable: true
                          type: string
                        value:
                          description: Its value.
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                    type: array
                  method:
                    description: 'The default is GET. Values: GET, POST.'
                    nullable: true
                    type: string
                  refreshInterval:
                    description: The time between calls, such as 10m.
                    nullable: true
                    type: string
                  retryLimit:
                    description: How often a failed call is tried.
                    nullable: true
                    type: integer
                  service:
                    description: A service to call in place of the Kubernetes API.
                    nullable: true
                    properties:
                      caBundle:
                        description: The CAs to trust, in PEM.
                        nullable: true
                        type: string
                      headers:
                        description: Headers of the request.
                        items:
                          nullable: true
                          properties:
                            key:
                              description: The header's name.
                              nullable: true
                              type: string
                            value:
                              description: Its value.
                              nullable: true
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        nullable: true
                        type: array
                      url:
                        description: The address.
                        nullable: true
                        type: string
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  urlPath:
                    description: A path of the Kubernetes API.
                    nullable: true
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              kubernetesResource:
                description: Resources to watch.
                nullable: true
                properties:
                  group:
                    description: The API group.
                    nullable: true
                    type: string
                  namespace:
                    description: Only this namespace.
                    nullable: true
                    type: string
                  resource:
                    description: The plural, such as deployments.
                    nullable: true
                    type: string
                  version:
                    description: The version.
                    nullable: true
                    type: string
                type: object
                x-kubernetes-preserve-unknown-fields: true
              projections:
                description: Named views of the data.
                items:
                  nullable: true
                  properties:
                    jmesPath:
                      description: Applied to the data.
                      nullable: true
                      type: string
                    name:
                      description: Its name.
                      nullable: true
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: false
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .spec.apiCall.refreshInterval
      name: REFRESH INTERVAL
      type: string
    - jsonPath: .status.lastRefreshTime
      name: LAST REFRESH
      type: date
    name: v2beta1
    schema:
      openAPIV3Schema:
        properties:
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .spec.apiCall.refreshInterval
      name: REFRESH INTERVAL
      type: string
    - jsonPath: .status.lastRefreshTime
      name: LAST REFRESH
      type: date
    name: v2alpha1
    schema:
      openAPIV3Schema:
        properties:
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: false
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: cleanuppolicies.kyverno.io
spec:
  group: kyverno.io
  names:
    categories:
    - kyverno
    kind: CleanupPolicy
    listKind: CleanupPolicyList
    plural: cleanuppolicies
    shortNames:
    - cleanpol
    singular: cleanuppolicy
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.schedule
      name: SCHEDULE
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    name: v2
    schema:
      openAPIV3Schema:
        description: Deletes resources in the policy's namespace on a schedule.
        properties:
          spec:
            properties:
              conditions:
                description: What a resource must meet to be deleted. It is the variable
                  target.
                nullable: true
                properties:
                  all:
                    description: Each of these must hold.
                    items:
                      nullable: true
                      properties:
                        key:
                          description: The left side, usually a {{ variable }}.
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                        message:
                          description: Added to the rule's message if this condition
                            decides.
                          nullable: true
                          type: string
                        operator:
                          description: 'How the sides are compared. Values: Equals,
                            NotEquals, AnyIn, AllIn, AnyNotIn, AllNotIn, GreaterThan,
                            GreaterThanOrEquals, LessThan, LessThanOrEquals, DurationGreaterThan,
                            DurationGreaterThanOrEquals, DurationLessThan, DurationLessThanOrEquals,
                            In, NotIn, Equal, NotEqual.'
                          nullable: true
                          type: string
                        value:
                          description: The right side.
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                    type: array
                  any:
                    description: One of these must hold.
                    items:
                      nullable: true
                      properties:
                        key:
                          description: The left side, usually a {{ variable }}.
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                        message:
                          description: Added to the rule's message if this condition
                            decides.
                          nullable: true
                          type: string
                        operator:
                          description: 'How the sides are compared. Values: Equals,
                            NotEquals, AnyIn, AllIn, AnyNotIn, AllNotIn, GreaterThan,
                            GreaterThanOrEquals, LessThan, LessThanOrEquals, DurationGreaterThan,
                            DurationGreaterThanOrEquals, DurationLessThan, DurationLessThanOrEquals,
                            In, NotIn, Equal, NotEqual.'
                          nullable: true
                          type: string
                        value:
                          description: The right side.
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                    type: array
                x-kubernetes-preserve-unknown-fields: true
              context:
                description: Variables for the conditions.
                items:
                  nullable: true
                  properties:
                    apiCall:
                      description: A call to the Kubernetes API or to a service.
                      nullable: true
                      properties:
                        data:
                          description: The members of a POST's JSON body.
                          items:
                            nullable: true
                            properties:
                              key:
                                description: The member's name.
                                nullable: true
                                type: string
                              value:
                                description: Its value.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                          type: array
                        default:
                          description: Used if the call fails.
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                        jmesPath:
                          description: Applied to the answer.
                          nullable: true
                          type: string
                        method:
                          description: 'The default is GET. Values: GET, POST.'
                          nullable: true
                          type: string
                        service:
                          description: A service to call in place of the Kubernetes
                            API.
                          nullable: true
                          properties:
                            caBundle:
                              description: The CAs to trust, in PEM.
                              nullable: true
                              type: string
                            headers:
                              description: Headers of the request.
                              items:
                                nullable: true
                                properties:
                                  key:
                                    description: The header's name.
                                    nullable: true
                                    type: string
                                  value:
                                    description: Its value.
                                    nullable: true
                                    type: string
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                              type: array
                            url:
                              description: The address.
                              nullable: true
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        urlPath:
                          description: A path of the Kubernetes API.
                          nullable: true
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    configMap:
                      description: A ConfigMap.
                      nullable: true
                      properties:
                        name:
                          description: The object's name.
                          nullable: true
                          type: string
                        namespace:
                          description: Its namespace.
                          nullable: true
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    globalReference:
                      description: A GlobalContextEntry.
                      nullable: true
                      properties:
                        jmesPath:
                          description: Applied to its data.
                          nullable: true
                          type: string
                        name:
                          description: The entry's name.
                          nullable: true
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    imageRegistry:
                      description: An image's manifest and configuration.
                      nullable: true
                      properties:
                        imageRegistryCredentials:
                          description: How to log in.
                          nullable: true
                          properties:
                            allowInsecureRegistry:
                              description: Whether the registry may be reached without
                                TLS.
                              nullable: true
                              type: boolean
                            providers:
                              description: 'The credential helpers to use. Values:
                                default, amazon, azure, google, github.'
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                            secrets:
                              description: Secrets with logins.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        jmesPath:
                          description: Applied to the image's data.
                          nullable: true
                          type: string
                        reference:
                          description: The image.
                          nullable: true
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    name:
                      description: The variable's name.
                      nullable: true
                      type: string
                    variable:
                      description: A value, or a JMESPath expression.
                      nullable: true
                      properties:
                        default:
                          description: Used if there is no result.
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                        jmesPath:
                          description: Applied to value, or without one to all variables.
                          nullable: true
                          type: string
                        value:
                          description: The value, which may hold variables.
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
              deletionPropagationPolicy:
                description: 'What becomes of the objects that a deleted one owns.
                  Values: Foreground, Background, Orphan.'
                nullable: true
                type: string
              exclude:
                description: Those to keep.
                nullable: true
                properties:
                  all:
                    description: A request must fit each of these.
                    items:
                      nullable: true
                      properties:
                        clusterRoles:
                          description: ClusterRoles that the user has.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resources:
                          description: What the request is about.
                          nullable: true
                          properties:
                            annotations:
                              additionalProperties:
                                nullable: true
                                type: string
                              description: Annotations that the resource has.
                              nullable: true
                              type: object
                            kinds:
                              description: Such as Pod, apps/v1/Deployment or Pod/exec.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                            name:
                              description: Deprecated. Use names.
                              nullable: true
                              type: string
                            names:
                              description: Names, with the wildcards * and ?.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                            namespaceSelector:
                              description: The labels of its namespace.
                              nullable: true
                              properties:
                                matchExpressions:
                                  description: Requirements that must all hold.
                                  items:
                                    nullable: true
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  nullable: true
                                  type: array
                                matchLabels:
                                  additionalProperties:
                                    nullable: true
                                    type: string
                                  description: Labels that must have these values.
                                  nullable: true
                                  type: object
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            namespaces:
                              description: Namespaces, with the wildcards * and ?.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                            operations:
                              description: 'The operations. Values: CREATE, UPDATE,
                                DELETE, CONNECT.'
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                            selector:
                              description: The labels of the resource.
                              nullable: true
                              properties:
                                matchExpressions:
                                  description: Requirements that must all hold.
                                  items:
                                    nullable: true
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  nullable: true
                                  type: array
                                matchLabels:
                                  additionalProperties:
                                    nullable: true
                                    type: string
                                  description: Labels that must have these values.
                                  nullable: true
                                  type: object
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        roles:
                          description: Roles that the user has, each as NAMESPACE:NAME.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        subjects:
                          description: Who makes the request.
                          items:
                            nullable: true
                            properties:
                              apiGroup:
                                description: It has no effect.
                                nullable: true
                                type: string
                              kind:
                                description: 'What the name stands for. Values: User,
                                  Group, ServiceAccount.'
                                nullable: true
                                type: string
                              name:
                                description: Its name.
                                nullable: true
                                type: string
                              namespace:
                                description: The namespace of a ServiceAccount.
                                nullable: true
                                type: string
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                          type: array
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                    type: array
                  any:
                    description: A request must fit one of these.
                    items:
                      nullable: true
                      properties:
                        clusterRoles:
                          description: ClusterRoles that the user has.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resources:
                          description: What the request is about.
                          nullable: true
                          properties:
                            annotations:
                              additionalProperties:
                                nullable: true
                                type: string
                              description: Annotations that the resource has.
                              nullable: true
                              type: object
                            kinds:
                              description: Such as Pod, apps/v1/Deployment or Pod/exec.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                            name:
                              description: Deprecated. Use names.
                              nullable: true
                              type: string
                            names:
                              description: Names, with the wildcards * and ?.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                            namespaceSelector:
                              description: The labels of its namespace.
                              nullable: true
                              properties:
                                matchExpressions:
                                  description: Requirements that must all hold.
                                  items:
                                    nullable: true
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  nullable: true
                                  type: array
                                matchLabels:
                                  additionalProperties:
                                    nullable: true
                                    type: string
                                  description: Labels that must have these values.
                                  nullable: true
                                  type: object
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            namespaces:
                              description: Namespaces, with the wildcards * and ?.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                            operations:
                              description: 'The operations. Values: CREATE, UPDATE,
                                DELETE, CONNECT.'
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                            selector:
                              description: The labels of the resource.
                              nullable: true
                              properties:
                                matchExpressions:
                                  description: Requirements that must all hold.
                                  items:
                                    nullable: true
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  nullable: true
                                  type: array
                                matchLabels:
                                  additionalProperties:
                                    nullable: true
                                    type: string
                                  description: Labels that must have these values.
                                  nullable: true
                                  type: object
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        roles:
                          description: Roles that the user has, each as NAMESPACE:NAME.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        subjects:
                          description: Who makes the request.
                          items:
                            nullable: true
                            properties:
                              apiGroup:
                                description: It has no effect.
                                nullable: true
                                type: string
                              kind:
                                description: 'What the name stands for. Values: User,
                                  Group, ServiceAccount.'
                                nullable: true
                                type: string
                              name:
                                description: Its name.
                                nullable: true
                                type: string
                              namespace:
                                description: The namespace of a ServiceAccount.
                                nullable: true
                                type: string
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                          type: array
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                    type: array
                  clusterRoles:
                    description: ClusterRoles that the user has.
                    items:
                      nullable: true
                      type: string
                    nullable: true
                    type: array
                  resources:
                    description: What the request is about.
                    nullable: true
                    properties:
                      annotations:
                        additionalProperties:
                          nullable: true
                          type: string
                        description: Annotations that the resource has.
                        nullable: true
                        type: object
                      kinds:
                        description: Such as Pod, apps/v1/Deployment or Pod/exec.
                        items:
                          nullable: true
                          type: string
                        nullable: true
                        type: array
                      name:
                        description: Deprecated. Use names.
                        nullable: true
                        type: string
                      names:
                        description: Names, with the wildcards * and ?.
                        items:
                          nullable: true
                          type: string
                        nullable: true
                        type: array
                      namespaceSelector:
                        description: The labels of its namespace.
                        nullable: true
                        properties:
                          matchExpressions:
                            description: Requirements that must all hold.
                            items:
                              nullable: true
                              properties:
                                key:
                                  description: The label.
                                  nullable: true
                                  type: string
                                operator:
                                  description: 'How the label is tested. Values: In,
                                    NotIn, Exists, DoesNotExist.'
                                  nullable: true
                                  type: string
                                values:
                                  description: For In and NotIn.
                                  items:
                                    nullable: true
                                    type: string
                                  nullable: true
                                  type: array
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            nullable: true
                            type: array
                          matchLabels:
                            additionalProperties:
                              nullable: true
                              type: string
                            description: Labels that must have these values.
                            nullable: true
                            type: object
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      namespaces:
                        description: Namespaces, with the wildcards * and ?.
                        items:
                          nullable: true
                          type: string
                        nullable: true
                        type: array
                      operations:
                        description: 'The operations. Values: CREATE, UPDATE, DELETE,
                          CONNECT.'
                        items:
                          nullable: true
                          type: string
                        nullable: true
                        type: array
                      selector:
                        description: The labels of the resource.
                        nullable: true
                        properties:
                          matchExpressions:
                            description: Requirements that must all hold.
                            items:
                              nullable: true
                              properties:
                                key:
                                  description: The label.
                                  nullable: true
                                  type: string
                                operator:
                                  description: 'How the label is tested. Values: In,
                                    NotIn, Exists, DoesNotExist.'
                                  nullable: true
                                  type: string
                                values:
                                  description: For In and NotIn.
                                  items:
                                    nullable: true
                                    type: string
                                  nullable: true
                                  type: array
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            nullable: true
                            type: array
                          matchLabels:
                            additionalProperties:
                              nullable: true
                              type: string
                            description: Labels that must have these values.
                            nullable: true
                            type: object
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  roles:
                    description: Roles that the user has, each as NAMESPACE:NAME.
                    items:
                      nullable: true
                      type: string
                    nullable: true
                    type: array
                  subjects:
                    description: Who makes the request.
                    items:
                      nullable: true
                      properties:
                        apiGroup:
                          description: It has no effect.
                          nullable: true
                          type: string
                        kind:
                          description: 'What the name stands for. Values: User, Group,
                            ServiceAccount.'
                          nullable: true
                          type: string
                        name:
                          description: Its name.
                          nullable: true
                          type: string
                        namespace:
                          description: The namespace of a ServiceAccount.
                          nullable: true
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                    type: array
                type: object
                x-kubernetes-preserve-unknown-fields: true
              match:
                description: The resources to delete.
                nullable: true
                properties:
                  all:
                    description: A request must fit each of these.
                    items:
                      nullable: true
                      properties:
                        clusterRoles:
                          description: ClusterRoles that the user has.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resources:
                          description: What the request is about.
                          nullable: true
                          properties:
                            annotations:
                              additionalProperties:
                                nullable: true
                                type: string
                              description: Annotations that the resource has.
                              nullable: true
                              type: object
                            kinds:
                              description: Such as Pod, apps/v1/Deployment or Pod/exec.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                            name:
                              description: Deprecated. Use names.
                              nullable: true
                              type: string
                            names:
                              description: Names, with the wildcards * and ?.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                            namespaceSelector:
                              description: The labels of its namespace.
                              nullable: true
                              properties:
                                matchExpressions:
                                  description: Requirements that must all hold.
                                  items:
                                    nullable: true
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  nullable: true
                                  type: array
                                matchLabels:
                                  additionalProperties:
                                    nullable: true
                                    type: string
                                  description: Labels that must have these values.
                                  nullable: true
                                  type: object
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            namespaces:
                              description: Namespaces, with the wildcards * and ?.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                            operations:
                              description: 'The operations. Values: CREATE, UPDATE,
                                DELETE, CONNECT.'
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                            selector:
                              description: The labels of the resource.
                              nullable: true
                              properties:
                                matchExpressions:
                                  description: Requirements that must all hold.
                                  items:
                                    nullable: true
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  nullable: true
                                  type: array
                                matchLabels:
                                  additionalProperties:
                                    nullable: true
                                    type: string
                                  description: Labels that must have these values.
                                  nullable: true
                                  type: object
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        roles:
                          description: Roles that the user has, each as NAMESPACE:NAME.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        subjects:
                          description: Who makes the request.
                          items:
                            nullable: true
                            properties:
                              apiGroup:
                                description: It has no effect.
                                nullable: true
                                type: string
                              kind:
                                description: 'What the name stands for. Values: User,
                                  Group, ServiceAccount.'
                                nullable: true
                                type: string
                              name:
                                description: Its name.
                                nullable: true
                                type: string
                              namespace:
                                description: The namespace of a ServiceAccount.
                                nullable: true
                                type: string
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                          type: array
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                    type: array
                  any:
                    description: A request must fit one of these.
                    items:
                      nullable: true
                      properties:
                        clusterRoles:
                          description: ClusterRoles that the user has.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resources:
                          description: What the request is about.
                          nullable: true
                          properties:
                            annotations:
                              additionalProperties:
                                nullable: true
                                type: string
                              description: Annotations that the resource has.
                              nullable: true
                              type: object
                            kinds:
                              description: Such as Pod, apps/v1/Deployment or Pod/exec.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                            name:
                              description: Deprecated. Use names.
                              nullable: true
                              type: string
                            names:
                              description: Names, with the wildcards * and ?.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                            namespaceSelector:
                              description: The labels of its namespace.
                              nullable: true
                              properties:
                                matchExpressions:
                                  description: Requirements that must all hold.
                                  items:
                                    nullable: true
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  nullable: true
                                  type: array
                                matchLabels:
                                  additionalProperties:
                                    nullable: true
                                    type: string
                                  description: Labels that must have these values.
                                  nullable: true
                                  type: object
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            namespaces:
                              description: Namespaces, with the wildcards * and ?.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                            operations:
                              description: 'The operations. Values: CREATE, UPDATE,
                                DELETE, CONNECT.'
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                            selector:
                              description: The labels of the resource.
                              nullable: true
                              properties:
                                matchExpressions:
                                  description: Requirements that must all hold.
                                  items:
                                    nullable: true
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  nullable: true
                                  type: array
                                matchLabels:
                                  additionalProperties:
                                    nullable: true
                                    type: string
                                  description: Labels that must have these values.
                                  nullable: true
                                  type: object
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        roles:
                          description: Roles that the user has, each as NAMESPACE:NAME.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        subjects:
                          description: Who makes the request.
                          items:
                            nullable: true
                            properties:
                              apiGroup:
                                description: It has no effect.
                                nullable: true
                                type: string
                              kind:
                                description: 'What the name stands for. Values: User,
                                  Group, ServiceAccount.'
                                nullable: true
                                type: string
                              name:
                                description: Its name.
                                nullable: true
                                type: string
                              namespace:
                                description: The namespace of a ServiceAccount.
                                nullable: true
                                type: string
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                          type: array
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                    type: array
                  clusterRoles:
                    description: ClusterRoles that the user has.
                    items:
                      nullable: true
                      type: string
                    nullable: true
                    type: array
                  resources:
                    description: What the request is about.
                    nullable: true
                    properties:
                      annotations:
                        additionalProperties:
                          nullable: true
                          type: string
                        description: Annotations that the resource has.
                        nullable: true
                        type: object
                      kinds:
                        description: Such as Pod, apps/v1/Deployment or Pod/exec.
                        items:
                          nullable: true
                          type: string
                        nullable: true
                        type: array
                      name:
                        description: Deprecated. Use names.
                        nullable: true
                        type: string
                      names:
                        description: Names, with the wildcards * and ?.
                        items:
                          nullable: true
                          type: string
                        nullable: true
                        type: array
                      namespaceSelector:
                        description: The labels of its namespace.
                        nullable: true
                        properties:
                          matchExpressions:
                            description: Requirements that must all hold.
                            items:
                              nullable: true
                              properties:
                                key:
                                  description: The label.
                                  nullable: true
                                  type: string
                                operator:
                                  description: 'How the label is tested. Values: In,
                                    NotIn, Exists, DoesNotExist.'
                                  nullable: true
                                  type: string
                                values:
                                  description: For In and NotIn.
                                  items:
                                    nullable: true
                                    type: string
                                  nullable: true
                                  type: array
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            nullable: true
                            type: array
                          matchLabels:
                            additionalProperties:
                              nullable: true
                              type: string
                            description: Labels that must have these values.
                            nullable: true
                            type: object
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      namespaces:
                        description: Namespaces, with the wildcards * and ?.
                        items:
                          nullable: true
                          type: string
                        nullable: true
                        type: array
                      operations:
                        description: 'The operations. Values: CREATE, UPDATE, DELETE,
                          CONNECT.'
                        items:
                          nullable: true
                          type: string
                        nullable: true
                        type: array
                      selector:
                        description: The labels of the resource.
                        nullable: true
                        properties:
                          matchExpressions:
                            description: Requirements that must all hold.
                            items:
                              nullable: true
                              properties:
                                key:
                                  description: The label.
                                  nullable: true
                                  type: string
                                operator:
                                  description: 'How the label is tested. Values: In,
                                    NotIn, Exists, DoesNotExist.'
                                  nullable: true
                                  type: string
                                values:
                                  description: For In and NotIn.
                                  items:
                                    nullable: true
                                    type: string
                                  nullable: true
                                  type: array
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            nullable: true
                            type: array
                          matchLabels:
                            additionalProperties:
                              nullable: true
                              type: string
                            description: Labels that must have these values.
                            nullable: true
                            type: object
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  roles:
                    description: Roles that the user has, each as NAMESPACE:NAME.
                    items:
                      nullable: true
                      type: string
                    nullable: true
                    type: array
                  subjects:
                    description: Who makes the request.
                    items:
                      nullable: true
                      properties:
                        apiGroup:
                          description: It has no effect.
                          nullable: true
                          type: string
                        kind:
                          description: 'What the name stands for. Values: User, Group,
                            ServiceAccount.'
                          nullable: true
                          type: string
                        name:
                          description: Its name.
                          nullable: true
                          type: string
                        namespace:
                          description: The namespace of a ServiceAccount.
                          nullable: true
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                    type: array
                type: object
                x-kubernetes-preserve-unknown-fields: true
              schedule:
                description: When to delete, in cron's format.
                nullable: true
                type: string
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .spec.schedule
      name: SCHEDULE
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    name: v2beta1
    schema:
      openAPIV3Schema:
        properties:
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: false
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clustercleanuppolicies.kyverno.io
spec:
  group: kyverno.io
  names:
    categories:
    - kyverno
    kind: ClusterCleanupPolicy
    listKind: ClusterCleanupPolicyList
    plural: clustercleanuppolicies
    shortNames:
    - ccleanpol
    singular: clustercleanuppolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.schedule
      name: SCHEDULE
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    name: v2
    schema:
      openAPIV3Schema:
        description: Deletes resources in every namespace on a schedule.
        properties:
          spec:
            properties:
              conditions:
                description: What a resource must meet to be deleted. It is the variable
                  target.
                nullable: true
                properties:
                  all:
                    description: Each of these must hold.
                    items:
                      nullable: true
                      properties:
                        key:
                          description: The left side, usually a {{ variable }}.
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                        message:
                          description: Added to the rule's message if this condition
                            decides.
                          nullable: true
                          type: string
                        operator:
                          description: 'How the sides are compared. Values: Equals,
                            NotEquals, AnyIn, AllIn, AnyNotIn, AllNotIn, GreaterThan,
                            GreaterThanOrEquals, LessThan, LessThanOrEquals, DurationGreaterThan,
                            DurationGreaterThanOrEquals, DurationLessThan, DurationLessThanOrEquals,
                            In, NotIn, Equal, NotEqual.'
                          nullable: true
                          type: string
                        value:
                          description: The right side.
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                    type: array
                  any:
                    description: One of these must hold.
                    items:
                      nullable: true
                      properties:
                        key:
                          description: The left side, usually a {{ variable }}.
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                        message:
                          description: Added to the rule's message if this condition
                            decides.
                          nullable: true
                          type: string
                        operator:
                          description: 'How the sides are compared. Values: Equals,
                            NotEquals, AnyIn, AllIn, AnyNotIn, AllNotIn, GreaterThan,
                            GreaterThanOrEquals, LessThan, LessThanOrEquals, DurationGreaterThan,
                            DurationGreaterThanOrEquals, DurationLessThan, DurationLessThanOrEquals,
                            In, NotIn, Equal, NotEqual.'
                          nullable: true
                          type: string
                        value:
                          description: The right side.
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                    type: array
                x-kubernetes-preserve-unknown-fields: true
              context:
                description: Variables for the conditions.
                items:
                  nullable: true
                  properties:
                    apiCall:
                      description: A call to the Kubernetes API or to a service.
                      nullable: true
                      properties:
                        data:
                          description: The members of a POST's JSON body.
                          items:
                            nullable: true
                            properties:
                              key:
                                description: The member's name.
                                nullable: true
                                type: string
                              value:
                                description: Its value.
                                nullable: true
                                x-kubernetes-preserve-unknown-fields: true
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                          type: array
                        default:
                          description: Used if the call fails.
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                        jmesPath:
                          description: Applied to the answer.
                          nullable: true
                          type: string
                        method:
                          description: 'The default is GET. Values: GET, POST.'
                          nullable: true
                          type: string
                        service:
                          description: A service to call in place of the Kubernetes
                            API.
                          nullable: true
                          properties:
                            caBundle:
                              description: The CAs to trust, in PEM.
                              nullable: true
                              type: string
                            headers:
                              description: Headers of the request.
                              items:
                                nullable: true
                                properties:
                                  key:
                                    description: The header's name.
                                    nullable: true
                                    type: string
                                  value:
                                    description: Its value.
                                    nullable: true
                                    type: string
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                              type: array
                            url:
                              description: The address.
                              nullable: true
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        urlPath:
                          description: A path of the Kubernetes API.
                          nullable: true
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    configMap:
                      description: A ConfigMap.
                      nullable: true
                      properties:
                        name:
                          description: The object's name.
                          nullable: true
                          type: string
                        namespace:
                          description: Its namespace.
                          nullable: true
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    globalReference:
                      description: A GlobalContextEntry.
                      nullable: true
                      properties:
                        jmesPath:
                          description: Applied to its data.
                          nullable: true
                          type: string
                        name:
                          description: The entry's name.
                          nullable: true
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    imageRegistry:
                      description: An image's manifest and configuration.
                      nullable: true
                      properties:
                        imageRegistryCredentials:
                          description: How to log in.
                          nullable: true
                          properties:
                            allowInsecureRegistry:
                              description: Whether the registry may be reached without
                                TLS.
                              nullable: true
                              type: boolean
                            providers:
                              description: 'The credential helpers to use. Values:
                                default, amazon, azure, google, github.'
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                            secrets:
                              description: Secrets with logins.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        jmesPath:
                          description: Applied to the image's data.
                          nullable: true
                          type: string
                        reference:
                          description: The image.
                          nullable: true
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    name:
                      description: The variable's name.
                      nullable: true
                      type: string
                    variable:
                      description: A value, or a JMESPath expression.
                      nullable: true
                      properties:
                        default:
                          description: Used if there is no result.
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                        jmesPath:
                          description: Applied to value, or without one to all variables.
                          nullable: true
                          type: string
                        value:
                          description: The value, which may hold variables.
                          nullable: true
                          x-kubernetes-preserve-unknown-fields: true
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
              deletionPropagationPolicy:
                description: 'What becomes of the objects that a deleted one owns.
                  Values: Foreground, Background, Orphan.'
                nullable: true
                type: string
              exclude:
                description: Those to keep.
                nullable: true
                properties:
                  all:
                    description: A request must fit each of these.
                    items:
                      nullable: true
                      properties:
                        clusterRoles:
                          description: ClusterRoles that the user has.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resources:
                          description: What the request is about.
                          nullable: true
                          properties:
                            annotations:
                              additionalProperties:
                                nullable: true
                                type: string
                              description: Annotations that the resource has.
                              nullable: true
                              type: object
                            kinds:
                              description: Such as Pod, apps/v1/Deployment or Pod/exec.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                            name:
                              description: Deprecated. Use names.
                              nullable: true
                              type: string
                            names:
                              description: Names, with the wildcards * and ?.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                            namespaceSelector:
                              description: The labels of its namespace.
                              nullable: true
                              properties:
                                matchExpressions:
                                  description: Requirements that must all hold.
                                  items:
                                    nullable: true
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  nullable: true
                                  type: array
                                matchLabels:
                                  additionalProperties:
                                    nullable: true
                                    type: string
                                  description: Labels that must have these values.
                                  nullable: true
                                  type: object
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            namespaces:
                              description: Namespaces, with the wildcards * and ?.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                            operations:
                              description: 'The operations. Values: CREATE, UPDATE,
                                DELETE, CONNECT.'
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                            selector:
                              description: The labels of the resource.
                              nullable: true
                              properties:
                                matchExpressions:
                                  description: Requirements that must all hold.
                                  items:
                                    nullable: true
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  nullable: true
                                  type: array
                                matchLabels:
                                  additionalProperties:
                                    nullable: true
                                    type: string
                                  description: Labels that must have these values.
                                  nullable: true
                                  type: object
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        roles:
                          description: Roles that the user has, each as NAMESPACE:NAME.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        subjects:
                          description: Who makes the request.
                          items:
                            nullable: true
                            properties:
                              apiGroup:
                                description: It has no effect.
                                nullable: true
                                type: string
                              kind:
                                description: 'What the name stands for. Values: User,
                                  Group, ServiceAccount.'
                                nullable: true
                                type: string
                              name:
                                description: Its name.
                                nullable: true
                                type: string
                              namespace:
                                description: The namespace of a ServiceAccount.
                                nullable: true
                                type: string
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                          type: array
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                    type: array
                  any:
                    description: A request must fit one of these.
                    items:
                      nullable: true
                      properties:
                        clusterRoles:
                          description: ClusterRoles that the user has.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resources:
                          description: What the request is about.
                          nullable: true
                          properties:
                            annotations:
                              additionalProperties:
                                nullable: true
                                type: string
                              description: Annotations that the resource has.
                              nullable: true
                              type: object
                            kinds:
                              description: Such as Pod, apps/v1/Deployment or Pod/exec.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                            name:
                              description: Deprecated. Use names.
                              nullable: true
                              type: string
                            names:
                              description: Names, with the wildcards * and ?.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                            namespaceSelector:
                              description: The labels of its namespace.
                              nullable: true
                              properties:
                                matchExpressions:
                                  description: Requirements that must all hold.
                                  items:
                                    nullable: true
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  nullable: true
                                  type: array
                                matchLabels:
                                  additionalProperties:
                                    nullable: true
                                    type: string
                                  description: Labels that must have these values.
                                  nullable: true
                                  type: object
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            namespaces:
                              description: Namespaces, with the wildcards * and ?.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                            operations:
                              description: 'The operations. Values: CREATE, UPDATE,
                                DELETE, CONNECT.'
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                            selector:
                              description: The labels of the resource.
                              nullable: true
                              properties:
                                matchExpressions:
                                  description: Requirements that must all hold.
                                  items:
                                    nullable: true
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  nullable: true
                                  type: array
                                matchLabels:
                                  additionalProperties:
                                    nullable: true
                                    type: string
                                  description: Labels that must have these values.
                                  nullable: true
                                  type: object
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        roles:
                          description: Roles that the user has, each as NAMESPACE:NAME.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        subjects:
                          description: Who makes the request.
                          items:
                            nullable: true
                            properties:
                              apiGroup:
                                description: It has no effect.
                                nullable: true
                                type: string
                              kind:
                                description: 'What the name stands for. Values: User,
                                  Group, ServiceAccount.'
                                nullable: true
                                type: string
                              name:
                                description: Its name.
                                nullable: true
                                type: string
                              namespace:
                                description: The namespace of a ServiceAccount.
                                nullable: true
                                type: string
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                          type: array
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                    type: array
                  clusterRoles:
                    description: ClusterRoles that the user has.
                    items:
                      nullable: true
                      type: string
                    nullable: true
                    type: array
                  resources:
                    description: What the request is about.
                    nullable: true
                    properties:
                      annotations:
                        additionalProperties:
                          nullable: true
                          type: string
                        description: Annotations that the resource has.
                        nullable: true
                        type: object
                      kinds:
                        description: Such as Pod, apps/v1/Deployment or Pod/exec.
                        items:
                          nullable: true
                          type: string
                        nullable: true
                        type: array
                      name:
                        description: Deprecated. Use names.
                        nullable: true
                        type: string
                      names:
                        description: Names, with the wildcards * and ?.
                        items:
                          nullable: true
                          type: string
                        nullable: true
                        type: array
                      namespaceSelector:
                        description: The labels of its namespace.
                        nullable: true
                        properties:
                          matchExpressions:
                            description: Requirements that must all hold.
                            items:
                              nullable: true
                              properties:
                                key:
                                  description: The label.
                                  nullable: true
                                  type: string
                                operator:
                                  description: 'How the label is tested. Values: In,
                                    NotIn, Exists, DoesNotExist.'
                                  nullable: true
                                  type: string
                                values:
                                  description: For In and NotIn.
                                  items:
                                    nullable: true
                                    type: string
                                  nullable: true
                                  type: array
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            nullable: true
                            type: array
                          matchLabels:
                            additionalProperties:
                              nullable: true
                              type: string
                            description: Labels that must have these values.
                            nullable: true
                            type: object
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      namespaces:
                        description: Namespaces, with the wildcards * and ?.
                        items:
                          nullable: true
                          type: string
                        nullable: true
                        type: array
                      operations:
                        description: 'The operations. Values: CREATE, UPDATE, DELETE,
                          CONNECT.'
                        items:
                          nullable: true
                          type: string
                        nullable: true
                        type: array
                      selector:
                        description: The labels of the resource.
                        nullable: true
                        properties:
                          matchExpressions:
                            description: Requirements that must all hold.
                            items:
                              nullable: true
                              properties:
                                key:
                                  description: The label.
                                  nullable: true
                                  type: string
                                operator:
                                  description: 'How the label is tested. Values: In,
                                    NotIn, Exists, DoesNotExist.'
                                  nullable: true
                                  type: string
                                values:
                                  description: For In and NotIn.
                                  items:
                                    nullable: true
                                    type: string
                                  nullable: true
                                  type: array
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            nullable: true
                            type: array
                          matchLabels:
                            additionalProperties:
                              nullable: true
                              type: string
                            description: Labels that must have these values.
                            nullable: true
                            type: object
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  roles:
                    description: Roles that the user has, each as NAMESPACE:NAME.
                    items:
                      nullable: true
                      type: string
                    nullable: true
                    type: array
                  subjects:
                    description: Who makes the request.
                    items:
                      nullable: true
                      properties:
                        apiGroup:
                          description: It has no effect.
                          nullable: true
                          type: string
                        kind:
                          description: 'What the name stands for. Values: User, Group,
                            ServiceAccount.'
                          nullable: true
                          type: string
                        name:
                          description: Its name.
                          nullable: true
                          type: string
                        namespace:
                          description: The namespace of a ServiceAccount.
                          nullable: true
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                    type: array
                type: object
                x-kubernetes-preserve-unknown-fields: true
              match:
                description: The resources to delete.
                nullable: true
                properties:
                  all:
                    description: A request must fit each of these.
                    items:
                      nullable: true
                      properties:
                        clusterRoles:
                          description: ClusterRoles that the user has.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resources:
                          description: What the request is about.
                          nullable: true
                          properties:
                            annotations:
                              additionalProperties:
                                nullable: true
                                type: string
                              description: Annotations that the resource has.
                              nullable: true
                              type: object
                            kinds:
                              description: Such as Pod, apps/v1/Deployment or Pod/exec.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                            name:
                              description: Deprecated. Use names.
                              nullable: true
                              type: string
                            names:
                              description: Names, with the wildcards * and ?.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                            namespaceSelector:
                              description: The labels of its namespace.
                              nullable: true
                              properties:
                                matchExpressions:
                                  description: Requirements that must all hold.
                                  items:
                                    nullable: true
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  nullable: true
                                  type: array
                                matchLabels:
                                  additionalProperties:
                                    nullable: true
                                    type: string
                                  description: Labels that must have these values.
                                  nullable: true
                                  type: object
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            namespaces:
                              description: Namespaces, with the wildcards * and ?.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                            operations:
                              description: 'The operations. Values: CREATE, UPDATE,
                                DELETE, CONNECT.'
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                            selector:
                              description: The labels of the resource.
                              nullable: true
                              properties:
                                matchExpressions:
                                  description: Requirements that must all hold.
                                  items:
                                    nullable: true
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  nullable: true
                                  type: array
                                matchLabels:
                                  additionalProperties:
                                    nullable: true
                                    type: string
                                  description: Labels that must have these values.
                                  nullable: true
                                  type: object
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        roles:
                          description: Roles that the user has, each as NAMESPACE:NAME.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        subjects:
                          description: Who makes the request.
                          items:
                            nullable: true
                            properties:
                              apiGroup:
                                description: It has no effect.
                                nullable: true
                                type: string
                              kind:
                                description: 'What the name stands for. Values: User,
                                  Group, ServiceAccount.'
                                nullable: true
                                type: string
                              name:
                                description: Its name.
                                nullable: true
                                type: string
                              namespace:
                                description: The namespace of a ServiceAccount.
                                nullable: true
                                type: string
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                          type: array
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                    type: array
                  any:
                    description: A request must fit one of these.
                    items:
                      nullable: true
                      properties:
                        clusterRoles:
                          description: ClusterRoles that the user has.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resources:
                          description: What the request is about.
                          nullable: true
                          properties:
                            annotations:
                              additionalProperties:
                                nullable: true
                                type: string
                              description: Annotations that the resource has.
                              nullable: true
                              type: object
                            kinds:
                              description: Such as Pod, apps/v1/Deployment or Pod/exec.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                            name:
                              description: Deprecated. Use names.
                              nullable: true
                              type: string
                            names:
                              description: Names, with the wildcards * and ?.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                            namespaceSelector:
                              description: The labels of its namespace.
                              nullable: true
                              properties:
                                matchExpressions:
                                  description: Requirements that must all hold.
                                  items:
                                    nullable: true
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  nullable: true
                                  type: array
                                matchLabels:
                                  additionalProperties:
                                    nullable: true
                                    type: string
                                  description: Labels that must have these values.
                                  nullable: true
                                  type: object
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            namespaces:
                              description: Namespaces, with the wildcards * and ?.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                            operations:
                              description: 'The operations. Values: CREATE, UPDATE,
                                DELETE, CONNECT.'
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                            selector:
                              description: The labels of the resource.
                              nullable: true
                              properties:
                                matchExpressions:
                                  description: Requirements that must all hold.
                                  items:
                                    nullable: true
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  nullable: true
                                  type: array
                                matchLabels:
                                  additionalProperties:
                                    nullable: true
                                    type: string
                                  description: Labels that must have these values.
                                  nullable: true
                                  type: object
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        roles:
                          description: Roles that the user has, each as NAMESPACE:NAME.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        subjects:
                          description: Who makes the request.
                          items:
                            nullable: true
                            properties:
                              apiGroup:
                                description: It has no effect.
                                nullable: true
                                type: string
                              kind:
                                description: 'What the name stands for. Values: User,
                                  Group, ServiceAccount.'
                                nullable: true
                                type: string
                              name:
                                description: Its name.
                                nullable: true
                                type: string
                              namespace:
                                description: The namespace of a ServiceAccount.
                                nullable: true
                                type: string
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                          type: array
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                    type: array
                  clusterRoles:
                    description: ClusterRoles that the user has.
                    items:
                      nullable: true
                      type: string
                    nullable: true
                    type: array
                  resources:
                    description: What the request is about.
                    nullable: true
                    properties:
                      annotations:
                        additionalProperties:
                          nullable: true
                          type: string
                        description: Annotations that the resource has.
                        nullable: true
                        type: object
                      kinds:
                        description: Such as Pod, apps/v1/Deployment or Pod/exec.
                        items:
                          nullable: true
                          type: string
                        nullable: true
                        type: array
                      name:
                        description: Deprecated. Use names.
                        nullable: true
                        type: string
                      names:
                        description: Names, with the wildcards * and ?.
                        items:
                          nullable: true
                          type: string
                        nullable: true
                        type: array
                      namespaceSelector:
                        description: The labels of its namespace.
                        nullable: true
                        properties:
                          matchExpressions:
                            description: Requirements that must all hold.
                            items:
                              nullable: true
                              properties:
                                key:
                                  description: The label.
                                  nullable: true
                                  type: string
                                operator:
                                  description: 'How the label is tested. Values: In,
                                    NotIn, Exists, DoesNotExist.'
                                  nullable: true
                                  type: string
                                values:
                                  description: For In and NotIn.
                                  items:
                                    nullable: true
                                    type: string
                                  nullable: true
                                  type: array
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            nullable: true
                            type: array
                          matchLabels:
                            additionalProperties:
                              nullable: true
                              type: string
                            description: Labels that must have these values.
                            nullable: true
                            type: object
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      namespaces:
                        description: Namespaces, with the wildcards * and ?.
                        items:
                          nullable: true
                          type: string
                        nullable: true
                        type: array
                      operations:
                        description: 'The operations. Values: CREATE, UPDATE, DELETE,
                          CONNECT.'
                        items:
                          nullable: true
                          type: string
                        nullable: true
                        type: array
                      selector:
                        description: The labels of the resource.
                        nullable: true
                        properties:
                          matchExpressions:
                            description: Requirements that must all hold.
                            items:
                              nullable: true
                              properties:
                                key:
                                  description: The label.
                                  nullable: true
                                  type: string
                                operator:
                                  description: 'How the label is tested. Values: In,
                                    NotIn, Exists, DoesNotExist.'
                                  nullable: true
                                  type: string
                                values:
                                  description: For In and NotIn.
                                  items:
                                    nullable: true
                                    type: string
                                  nullable: true
                                  type: array
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            nullable: true
                            type: array
                          matchLabels:
                            additionalProperties:
                              nullable: true
                              type: string
                            description: Labels that must have these values.
                            nullable: true
                            type: object
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  roles:
                    description: Roles that the user has, each as NAMESPACE:NAME.
                    items:
                      nullable: true
                      type: string
                    nullable: true
                    type: array
                  subjects:
                    description: Who makes the request.
                    items:
                      nullable: true
                      properties:
                        apiGroup:
                          description: It has no effect.
                          nullable: true
                          type: string
                        kind:
                          description: 'What the name stands for. Values: User, Group,
                            ServiceAccount.'
                          nullable: true
                          type: string
                        name:
                          description: Its name.
                          nullable: true
                          type: string
                        namespace:
                          description: The namespace of a ServiceAccount.
                          nullable: true
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                    type: array
                type: object
                x-kubernetes-preserve-unknown-fields: true
              schedule:
                description: When to delete, in cron's format.
                nullable: true
                type: string
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .spec.schedule
      name: SCHEDULE
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    name: v2beta1
    schema:
      openAPIV3Schema:
        properties:
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: false
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: validatingpolicies.policies.kyverno.io
spec:
  group: policies.kyverno.io
  names:
    categories:
    - kyverno
    kind: ValidatingPolicy
    listKind: ValidatingPolicyList
    plural: validatingpolicies
    shortNames:
    - vpol
    singular: validatingpolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .status.conditionStatus.ready
      name: READY
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: Validates resources with CEL.
        properties:
          spec:
            properties:
              auditAnnotations:
                description: Properties for the policy's results in reports.
                items:
                  nullable: true
                  properties:
                    key:
                      description: The name of the property in reports.
                      nullable: true
                      type: string
                    valueExpression:
                      description: A CEL expression for its value.
                      nullable: true
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
              autogen:
                description: How a policy for Pods reaches their controllers.
                nullable: true
                properties:
                  mutatingAdmissionPolicy:
                    description: It has no effect, since usher enforces the policy
                      itself.
                    nullable: true
                    properties:
                      enabled:
                        description: Whether it is on.
                        nullable: true
                        type: boolean
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  podControllers:
                    description: The controllers whose Pod templates the policy sees.
                    nullable: true
                    properties:
                      controllers:
                        description: Plurals such as deployments. The default is all,
                          and an empty list is none.
                        items:
                          nullable: true
                          type: string
                        nullable: true
                        type: array
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  validatingAdmissionPolicy:
                    description: It has no effect, since usher enforces the policy
                      itself.
                    nullable: true
                    properties:
                      enabled:
                        description: Whether it is on.
                        nullable: true
                        type: boolean
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              evaluation:
                description: When the policy runs.
                nullable: true
                properties:
                  admission:
                    description: Whether it sees admission requests. By default it
                      does.
                    nullable: true
                    properties:
                      enabled:
                        description: Whether it is on.
                        nullable: true
                        type: boolean
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  background:
                    description: Whether existing resources are scanned for reports.
                      By default they are.
                    nullable: true
                    properties:
                      enabled:
                        description: Whether it is on.
                        nullable: true
                        type: boolean
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  mode:
                    description: 'What the policy judges. The default is Kubernetes.
                      Values: Kubernetes, JSON, HTTP, Envoy.'
                    nullable: true
                    type: string
                  mutateExisting:
                    description: Whether a MutatingPolicy also changes existing resources.
                    nullable: true
                    properties:
                      enabled:
                        description: Whether it is on.
                        nullable: true
                        type: boolean
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  skipBackgroundRequests:
                    description: Of a MutatingPolicy. Whether usher's own writes are
                      no trigger. The default is true.
                    nullable: true
                    type: boolean
                  useServerSideApply:
                    description: Of a MutatingPolicy. Whether it may replace atomic
                      lists and maps.
                    nullable: true
                    type: boolean
                type: object
                x-kubernetes-preserve-unknown-fields: true
              failurePolicy:
                description: 'Whether a request is denied if the policy cannot be
                  evaluated. The default is Fail. Values: Fail, Ignore.'
                nullable: true
                type: string
              matchConditions:
                description: The policy is skipped unless all of these are true.
                items:
                  nullable: true
                  properties:
                    expression:
                      description: A CEL expression.
                      nullable: true
                      type: string
                    name:
                      description: Its name.
                      nullable: true
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
              matchConstraints:
                description: The resources that the policy looks at.
                nullable: true
                properties:
                  excludeResourceRules:
                    description: It must fit none of these.
                    items:
                      nullable: true
                      properties:
                        apiGroups:
                          description: API groups. The core group is the empty text.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        apiVersions:
                          description: Versions.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        operations:
                          description: 'The operations. Values: CREATE, UPDATE, DELETE,
                            CONNECT, *.'
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resourceNames:
                          description: Only objects of these names.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resources:
                          description: Plurals in lower case, such as pods or pods/exec.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        scope:
                          description: 'Only resources of this scope. Values: Cluster,
                            Namespaced, *.'
                          nullable: true
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                    type: array
                  matchPolicy:
                    description: 'Whether requests in other versions of the resource
                      count. Values: Exact, Equivalent.'
                    nullable: true
                    type: string
                  namespaceSelector:
                    description: The labels of the resource's namespace.
                    nullable: true
                    properties:
                      matchExpressions:
                        description: Requirements that must all hold.
                        items:
                          nullable: true
                          properties:
                            key:
                              description: The label.
                              nullable: true
                              type: string
                            operator:
                              description: 'How the label is tested. Values: In, NotIn,
                                Exists, DoesNotExist.'
                              nullable: true
                              type: string
                            values:
                              description: For In and NotIn.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        nullable: true
                        type: array
                      matchLabels:
                        additionalProperties:
                          nullable: true
                          type: string
                        description: Labels that must have these values.
                        nullable: true
                        type: object
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  objectSelector:
                    description: The labels of the resource.
                    nullable: true
                    properties:
                      matchExpressions:
                        description: Requirements that must all hold.
                        items:
                          nullable: true
                          properties:
                            key:
                              description: The label.
                              nullable: true
                              type: string
                            operator:
                              description: 'How the label is tested. Values: In, NotIn,
                                Exists, DoesNotExist.'
                              nullable: true
                              type: string
                            values:
                              description: For In and NotIn.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        nullable: true
                        type: array
                      matchLabels:
                        additionalProperties:
                          nullable: true
                          type: string
                        description: Labels that must have these values.
                        nullable: true
                        type: object
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  resourceRules:
                    description: A request must fit one of these.
                    items:
                      nullable: true
                      properties:
                        apiGroups:
                          description: API groups. The core group is the empty text.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        apiVersions:
                          description: Versions.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        operations:
                          description: 'The operations. Values: CREATE, UPDATE, DELETE,
                            CONNECT, *.'
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resourceNames:
                          description: Only objects of these names.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resources:
                          description: Plurals in lower case, such as pods or pods/exec.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        scope:
                          description: 'Only resources of this scope. Values: Cluster,
                            Namespaced, *.'
                          nullable: true
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                    type: array
                type: object
                x-kubernetes-preserve-unknown-fields: true
              validationActions:
                description: 'What a violation leads to. The default is Deny. The
                  annotation usher/failure-action-overrides changes it by namespace.
                  Values: Deny, Audit, Warn.'
                items:
                  nullable: true
                  type: string
                nullable: true
                type: array
              validations:
                description: Expressions that must be true.
                items:
                  nullable: true
                  properties:
                    expression:
                      description: A CEL expression that must be true.
                      nullable: true
                      type: string
                    message:
                      description: What the user is told if it is false.
                      nullable: true
                      type: string
                    messageExpression:
                      description: A CEL expression for the message. It goes before
                        message.
                      nullable: true
                      type: string
                    reason:
                      description: The reason in the denial's status, such as Forbidden.
                      nullable: true
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
              variables:
                description: Read as variables.NAME, and worked out when first read.
                items:
                  nullable: true
                  properties:
                    expression:
                      description: A CEL expression.
                      nullable: true
                      type: string
                    name:
                      description: Its name.
                      nullable: true
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
              webhookConfiguration:
                description: How the API server calls usher for this policy.
                nullable: true
                properties:
                  timeoutSeconds:
                    description: How long the API server waits, from 1 to 30.
                    nullable: true
                    type: integer
                type: object
                x-kubernetes-preserve-unknown-fields: true
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: false
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .status.conditionStatus.ready
      name: READY
      type: string
    name: v1beta1
    schema:
      openAPIV3Schema:
        properties:
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .status.conditionStatus.ready
      name: READY
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        properties:
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: false
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: namespacedvalidatingpolicies.policies.kyverno.io
spec:
  group: policies.kyverno.io
  names:
    categories:
    - kyverno
    kind: NamespacedValidatingPolicy
    listKind: NamespacedValidatingPolicyList
    plural: namespacedvalidatingpolicies
    shortNames:
    - nvpol
    singular: namespacedvalidatingpolicy
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .status.conditionStatus.ready
      name: READY
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: Validates the resources of its namespace with CEL.
        properties:
          spec:
            properties:
              auditAnnotations:
                description: Properties for the policy's results in reports.
                items:
                  nullable: true
                  properties:
                    key:
                      description: The name of the property in reports.
                      nullable: true
                      type: string
                    valueExpression:
                      description: A CEL expression for its value.
                      nullable: true
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
              autogen:
                description: How a policy for Pods reaches their controllers.
                nullable: true
                properties:
                  mutatingAdmissionPolicy:
                    description: It has no effect, since usher enforces the policy
                      itself.
                    nullable: true
                    properties:
                      enabled:
                        description: Whether it is on.
                        nullable: true
                        type: boolean
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  podControllers:
                    description: The controllers whose Pod templates the policy sees.
                    nullable: true
                    properties:
                      controllers:
                        description: Plurals such as deployments. The default is all,
                          and an empty list is none.
                        items:
                          nullable: true
                          type: string
                        nullable: true
                        type: array
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  validatingAdmissionPolicy:
                    description: It has no effect, since usher enforces the policy
                      itself.
                    nullable: true
                    properties:
                      enabled:
                        description: Whether it is on.
                        nullable: true
                        type: boolean
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              evaluation:
                description: When the policy runs.
                nullable: true
                properties:
                  admission:
                    description: Whether it sees admission requests. By default it
                      does.
                    nullable: true
                    properties:
                      enabled:
                        description: Whether it is on.
                        nullable: true
                        type: boolean
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  background:
                    description: Whether existing resources are scanned for reports.
                      By default they are.
                    nullable: true
                    properties:
                      enabled:
                        description: Whether it is on.
                        nullable: true
                        type: boolean
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  mode:
                    description: 'What the policy judges. The default is Kubernetes.
                      Values: Kubernetes, JSON, HTTP, Envoy.'
                    nullable: true
                    type: string
                  mutateExisting:
                    description: Whether a MutatingPolicy also changes existing resources.
                    nullable: true
                    properties:
                      enabled:
                        description: Whether it is on.
                        nullable: true
                        type: boolean
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  skipBackgroundRequests:
                    description: Of a MutatingPolicy. Whether usher's own writes are
                      no trigger. The default is true.
                    nullable: true
                    type: boolean
                  useServerSideApply:
                    description: Of a MutatingPolicy. Whether it may replace atomic
                      lists and maps.
                    nullable: true
                    type: boolean
                type: object
                x-kubernetes-preserve-unknown-fields: true
              failurePolicy:
                description: 'Whether a request is denied if the policy cannot be
                  evaluated. The default is Fail. Values: Fail, Ignore.'
                nullable: true
                type: string
              matchConditions:
                description: The policy is skipped unless all of these are true.
                items:
                  nullable: true
                  properties:
                    expression:
                      description: A CEL expression.
                      nullable: true
                      type: string
                    name:
                      description: Its name.
                      nullable: true
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
              matchConstraints:
                description: The resources that the policy looks at.
                nullable: true
                properties:
                  excludeResourceRules:
                    description: It must fit none of these.
                    items:
                      nullable: true
                      properties:
                        apiGroups:
                          description: API groups. The core group is the empty text.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        apiVersions:
                          description: Versions.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        operations:
                          description: 'The operations. Values: CREATE, UPDATE, DELETE,
                            CONNECT, *.'
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resourceNames:
                          description: Only objects of these names.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resources:
                          description: Plurals in lower case, such as pods or pods/exec.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        scope:
                          description: 'Only resources of this scope. Values: Cluster,
                            Namespaced, *.'
                          nullable: true
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                    type: array
                  matchPolicy:
                    description: 'Whether requests in other versions of the resource
                      count. Values: Exact, Equivalent.'
                    nullable: true
                    type: string
                  namespaceSelector:
                    description: The labels of the resource's namespace.
                    nullable: true
                    properties:
                      matchExpressions:
                        description: Requirements that must all hold.
                        items:
                          nullable: true
                          properties:
                            key:
                              description: The label.
                              nullable: true
                              type: string
                            operator:
                              description: 'How the label is tested. Values: In, NotIn,
                                Exists, DoesNotExist.'
                              nullable: true
                              type: string
                            values:
                              description: For In and NotIn.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        nullable: true
                        type: array
                      matchLabels:
                        additionalProperties:
                          nullable: true
                          type: string
                        description: Labels that must have these values.
                        nullable: true
                        type: object
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  objectSelector:
                    description: The labels of the resource.
                    nullable: true
                    properties:
                      matchExpressions:
                        description: Requirements that must all hold.
                        items:
                          nullable: true
                          properties:
                            key:
                              description: The label.
                              nullable: true
                              type: string
                            operator:
                              description: 'How the label is tested. Values: In, NotIn,
                                Exists, DoesNotExist.'
                              nullable: true
                              type: string
                            values:
                              description: For In and NotIn.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        nullable: true
                        type: array
                      matchLabels:
                        additionalProperties:
                          nullable: true
                          type: string
                        description: Labels that must have these values.
                        nullable: true
                        type: object
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  resourceRules:
                    description: A request must fit one of these.
                    items:
                      nullable: true
                      properties:
                        apiGroups:
                          description: API groups. The core group is the empty text.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        apiVersions:
                          description: Versions.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        operations:
                          description: 'The operations. Values: CREATE, UPDATE, DELETE,
                            CONNECT, *.'
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resourceNames:
                          description: Only objects of these names.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resources:
                          description: Plurals in lower case, such as pods or pods/exec.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        scope:
                          description: 'Only resources of this scope. Values: Cluster,
                            Namespaced, *.'
                          nullable: true
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                    type: array
                type: object
                x-kubernetes-preserve-unknown-fields: true
              validationActions:
                description: 'What a violation leads to. The default is Deny. The
                  annotation usher/failure-action-overrides changes it by namespace.
                  Values: Deny, Audit, Warn.'
                items:
                  nullable: true
                  type: string
                nullable: true
                type: array
              validations:
                description: Expressions that must be true.
                items:
                  nullable: true
                  properties:
                    expression:
                      description: A CEL expression that must be true.
                      nullable: true
                      type: string
                    message:
                      description: What the user is told if it is false.
                      nullable: true
                      type: string
                    messageExpression:
                      description: A CEL expression for the message. It goes before
                        message.
                      nullable: true
                      type: string
                    reason:
                      description: The reason in the denial's status, such as Forbidden.
                      nullable: true
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
              variables:
                description: Read as variables.NAME, and worked out when first read.
                items:
                  nullable: true
                  properties:
                    expression:
                      description: A CEL expression.
                      nullable: true
                      type: string
                    name:
                      description: Its name.
                      nullable: true
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
              webhookConfiguration:
                description: How the API server calls usher for this policy.
                nullable: true
                properties:
                  timeoutSeconds:
                    description: How long the API server waits, from 1 to 30.
                    nullable: true
                    type: integer
                type: object
                x-kubernetes-preserve-unknown-fields: true
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: false
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .status.conditionStatus.ready
      name: READY
      type: string
    name: v1beta1
    schema:
      openAPIV3Schema:
        properties:
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: mutatingpolicies.policies.kyverno.io
spec:
  group: policies.kyverno.io
  names:
    categories:
    - kyverno
    kind: MutatingPolicy
    listKind: MutatingPolicyList
    plural: mutatingpolicies
    shortNames:
    - mpol
    singular: mutatingpolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .status.conditionStatus.ready
      name: READY
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: Changes resources with CEL.
        properties:
          spec:
            properties:
              auditAnnotations:
                description: Properties for the policy's results in reports.
                items:
                  nullable: true
                  properties:
                    key:
                      description: The name of the property in reports.
                      nullable: true
                      type: string
                    valueExpression:
                      description: A CEL expression for its value.
                      nullable: true
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
              autogen:
                description: How a policy for Pods reaches their controllers.
                nullable: true
                properties:
                  mutatingAdmissionPolicy:
                    description: It has no effect, since usher enforces the policy
                      itself.
                    nullable: true
                    properties:
                      enabled:
                        description: Whether it is on.
                        nullable: true
                        type: boolean
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  podControllers:
                    description: The controllers whose Pod templates the policy sees.
                    nullable: true
                    properties:
                      controllers:
                        description: Plurals such as deployments. The default is all,
                          and an empty list is none.
                        items:
                          nullable: true
                          type: string
                        nullable: true
                        type: array
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  validatingAdmissionPolicy:
                    description: It has no effect, since usher enforces the policy
                      itself.
                    nullable: true
                    properties:
                      enabled:
                        description: Whether it is on.
                        nullable: true
                        type: boolean
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              evaluation:
                description: When the policy runs.
                nullable: true
                properties:
                  admission:
                    description: Whether it sees admission requests. By default it
                      does.
                    nullable: true
                    properties:
                      enabled:
                        description: Whether it is on.
                        nullable: true
                        type: boolean
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  background:
                    description: Whether existing resources are scanned for reports.
                      By default they are.
                    nullable: true
                    properties:
                      enabled:
                        description: Whether it is on.
                        nullable: true
                        type: boolean
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  mode:
                    description: 'What the policy judges. The default is Kubernetes.
                      Values: Kubernetes, JSON, HTTP, Envoy.'
                    nullable: true
                    type: string
                  mutateExisting:
                    description: Whether a MutatingPolicy also changes existing resources.
                    nullable: true
                    properties:
                      enabled:
                        description: Whether it is on.
                        nullable: true
                        type: boolean
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  skipBackgroundRequests:
                    description: Of a MutatingPolicy. Whether usher's own writes are
                      no trigger. The default is true.
                    nullable: true
                    type: boolean
                  useServerSideApply:
                    description: Of a MutatingPolicy. Whether it may replace atomic
                      lists and maps.
                    nullable: true
                    type: boolean
                type: object
                x-kubernetes-preserve-unknown-fields: true
              failurePolicy:
                description: 'Whether a request is denied if the policy cannot be
                  evaluated. The default is Fail. Values: Fail, Ignore.'
                nullable: true
                type: string
              matchConditions:
                description: The policy is skipped unless all of these are true.
                items:
                  nullable: true
                  properties:
                    expression:
                      description: A CEL expression.
                      nullable: true
                      type: string
                    name:
                      description: Its name.
                      nullable: true
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
              matchConstraints:
                description: The resources that the policy looks at.
                nullable: true
                properties:
                  excludeResourceRules:
                    description: It must fit none of these.
                    items:
                      nullable: true
                      properties:
                        apiGroups:
                          description: API groups. The core group is the empty text.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        apiVersions:
                          description: Versions.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        operations:
                          description: 'The operations. Values: CREATE, UPDATE, DELETE,
                            CONNECT, *.'
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resourceNames:
                          description: Only objects of these names.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resources:
                          description: Plurals in lower case, such as pods or pods/exec.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        scope:
                          description: 'Only resources of this scope. Values: Cluster,
                            Namespaced, *.'
                          nullable: true
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                    type: array
                  matchPolicy:
                    description: 'Whether requests in other versions of the resource
                      count. Values: Exact, Equivalent.'
                    nullable: true
                    type: string
                  namespaceSelector:
                    description: The labels of the resource's namespace.
                    nullable: true
                    properties:
                      matchExpressions:
                        description: Requirements that must all hold.
                        items:
                          nullable: true
                          properties:
                            key:
                              description: The label.
                              nullable: true
                              type: string
                            operator:
                              description: 'How the label is tested. Values: In, NotIn,
                                Exists, DoesNotExist.'
                              nullable: true
                              type: string
                            values:
                              description: For In and NotIn.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        nullable: true
                        type: array
                      matchLabels:
                        additionalProperties:
                          nullable: true
                          type: string
                        description: Labels that must have these values.
                        nullable: true
                        type: object
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  objectSelector:
                    description: The labels of the resource.
                    nullable: true
                    properties:
                      matchExpressions:
                        description: Requirements that must all hold.
                        items:
                          nullable: true
                          properties:
                            key:
                              description: The label.
                              nullable: true
                              type: string
                            operator:
                              description: 'How the label is tested. Values: In, NotIn,
                                Exists, DoesNotExist.'
                              nullable: true
                              type: string
                            values:
                              description: For In and NotIn.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        nullable: true
                        type: array
                      matchLabels:
                        additionalProperties:
                          nullable: true
                          type: string
                        description: Labels that must have these values.
                        nullable: true
                        type: object
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  resourceRules:
                    description: A request must fit one of these.
                    items:
                      nullable: true
                      properties:
                        apiGroups:
                          description: API groups. The core group is the empty text.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        apiVersions:
                          description: Versions.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        operations:
                          description: 'The operations. Values: CREATE, UPDATE, DELETE,
                            CONNECT, *.'
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resourceNames:
                          description: Only objects of these names.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resources:
                          description: Plurals in lower case, such as pods or pods/exec.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        scope:
                          description: 'Only resources of this scope. Values: Cluster,
                            Namespaced, *.'
                          nullable: true
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                    type: array
                type: object
                x-kubernetes-preserve-unknown-fields: true
              mutations:
                description: The changes, which are made in this order.
                items:
                  nullable: true
                  properties:
                    applyConfiguration:
                      description: It gives an Object to merge in.
                      nullable: true
                      properties:
                        expression:
                          description: A CEL expression.
                          nullable: true
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    jsonPatch:
                      description: It gives a list of JSONPatch operations.
                      nullable: true
                      properties:
                        expression:
                          description: A CEL expression.
                          nullable: true
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    patchType:
                      description: 'Which of the other two fields holds the change.
                        Values: ApplyConfiguration, JSONPatch.'
                      nullable: true
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
              reinvocationPolicy:
                description: 'Whether the policy runs again if a later one changes
                  the resource. Values: Never, IfNeeded.'
                nullable: true
                type: string
              targetMatchConditions:
                description: A target is skipped unless all of these are true.
                items:
                  nullable: true
                  properties:
                    expression:
                      description: A CEL expression.
                      nullable: true
                      type: string
                    name:
                      description: Its name.
                      nullable: true
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
              targetMatchConstraints:
                description: Existing resources to change in place of the request's.
                nullable: true
                properties:
                  excludeResourceRules:
                    description: It must fit none of these.
                    items:
                      nullable: true
                      properties:
                        apiGroups:
                          description: API groups. The core group is the empty text.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        apiVersions:
                          description: Versions.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        operations:
                          description: 'The operations. Values: CREATE, UPDATE, DELETE,
                            CONNECT, *.'
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resourceNames:
                          description: Only objects of these names.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resources:
                          description: Plurals in lower case, such as pods or pods/exec.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        scope:
                          description: 'Only resources of this scope. Values: Cluster,
                            Namespaced, *.'
                          nullable: true
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                    type: array
                  expression:
                    description: A CEL expression that gives the targets.
                    nullable: true
                    type: string
                  matchPolicy:
                    description: 'Whether requests in other versions of the resource
                      count. Values: Exact, Equivalent.'
                    nullable: true
                    type: string
                  namespaceSelector:
                    description: The labels of the resource's namespace.
                    nullable: true
                    properties:
                      matchExpressions:
                        description: Requirements that must all hold.
                        items:
                          nullable: true
                          properties:
                            key:
                              description: The label.
                              nullable: true
                              type: string
                            operator:
                              description: 'How the label is tested. Values: In, NotIn,
                                Exists, DoesNotExist.'
                              nullable: true
                              type: string
                            values:
                              description: For In and NotIn.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        nullable: true
                        type: array
                      matchLabels:
                        additionalProperties:
                          nullable: true
                          type: string
                        description: Labels that must have these values.
                        nullable: true
                        type: object
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  objectSelector:
                    description: The labels of the resource.
                    nullable: true
                    properties:
                      matchExpressions:
                        description: Requirements that must all hold.
                        items:
                          nullable: true
                          properties:
                            key:
                              description: The label.
                              nullable: true
                              type: string
                            operator:
                              description: 'How the label is tested. Values: In, NotIn,
                                Exists, DoesNotExist.'
                              nullable: true
                              type: string
                            values:
                              description: For In and NotIn.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        nullable: true
                        type: array
                      matchLabels:
                        additionalProperties:
                          nullable: true
                          type: string
                        description: Labels that must have these values.
                        nullable: true
                        type: object
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  resourceRules:
                    description: A request must fit one of these.
                    items:
                      nullable: true
                      properties:
                        apiGroups:
                          description: API groups. The core group is the empty text.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        apiVersions:
                          description: Versions.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        operations:
                          description: 'The operations. Values: CREATE, UPDATE, DELETE,
                            CONNECT, *.'
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resourceNames:
                          description: Only objects of these names.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resources:
                          description: Plurals in lower case, such as pods or pods/exec.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        scope:
                          description: 'Only resources of this scope. Values: Cluster,
                            Namespaced, *.'
                          nullable: true
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                    type: array
                type: object
                x-kubernetes-preserve-unknown-fields: true
              variables:
                description: Read as variables.NAME, and worked out when first read.
                items:
                  nullable: true
                  properties:
                    expression:
                      description: A CEL expression.
                      nullable: true
                      type: string
                    name:
                      description: Its name.
                      nullable: true
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
              webhookConfiguration:
                description: How the API server calls usher for this policy.
                nullable: true
                properties:
                  timeoutSeconds:
                    description: How long the API server waits, from 1 to 30.
                    nullable: true
                    type: integer
                type: object
                x-kubernetes-preserve-unknown-fields: true
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: false
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .status.conditionStatus.ready
      name: READY
      type: string
    name: v1beta1
    schema:
      openAPIV3Schema:
        properties:
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .status.conditionStatus.ready
      name: READY
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        properties:
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: false
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: namespacedmutatingpolicies.policies.kyverno.io
spec:
  group: policies.kyverno.io
  names:
    categories:
    - kyverno
    kind: NamespacedMutatingPolicy
    listKind: NamespacedMutatingPolicyList
    plural: namespacedmutatingpolicies
    shortNames:
    - nmpol
    singular: namespacedmutatingpolicy
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .status.conditionStatus.ready
      name: READY
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: Changes the resources of its namespace with CEL.
        properties:
          spec:
            properties:
              auditAnnotations:
                description: Properties for the policy's results in reports.
                items:
                  nullable: true
                  properties:
                    key:
                      description: The name of the property in reports.
                      nullable: true
                      type: string
                    valueExpression:
                      description: A CEL expression for its value.
                      nullable: true
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
              autogen:
                description: How a policy for Pods reaches their controllers.
                nullable: true
                properties:
                  mutatingAdmissionPolicy:
                    description: It has no effect, since usher enforces the policy
                      itself.
                    nullable: true
                    properties:
                      enabled:
                        description: Whether it is on.
                        nullable: true
                        type: boolean
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  podControllers:
                    description: The controllers whose Pod templates the policy sees.
                    nullable: true
                    properties:
                      controllers:
                        description: Plurals such as deployments. The default is all,
                          and an empty list is none.
                        items:
                          nullable: true
                          type: string
                        nullable: true
                        type: array
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  validatingAdmissionPolicy:
                    description: It has no effect, since usher enforces the policy
                      itself.
                    nullable: true
                    properties:
                      enabled:
                        description: Whether it is on.
                        nullable: true
                        type: boolean
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              evaluation:
                description: When the policy runs.
                nullable: true
                properties:
                  admission:
                    description: Whether it sees admission requests. By default it
                      does.
                    nullable: true
                    properties:
                      enabled:
                        description: Whether it is on.
                        nullable: true
                        type: boolean
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  background:
                    description: Whether existing resources are scanned for reports.
                      By default they are.
                    nullable: true
                    properties:
                      enabled:
                        description: Whether it is on.
                        nullable: true
                        type: boolean
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  mode:
                    description: 'What the policy judges. The default is Kubernetes.
                      Values: Kubernetes, JSON, HTTP, Envoy.'
                    nullable: true
                    type: string
                  mutateExisting:
                    description: Whether a MutatingPolicy also changes existing resources.
                    nullable: true
                    properties:
                      enabled:
                        description: Whether it is on.
                        nullable: true
                        type: boolean
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  skipBackgroundRequests:
                    description: Of a MutatingPolicy. Whether usher's own writes are
                      no trigger. The default is true.
                    nullable: true
                    type: boolean
                  useServerSideApply:
                    description: Of a MutatingPolicy. Whether it may replace atomic
                      lists and maps.
                    nullable: true
                    type: boolean
                type: object
                x-kubernetes-preserve-unknown-fields: true
              failurePolicy:
                description: 'Whether a request is denied if the policy cannot be
                  evaluated. The default is Fail. Values: Fail, Ignore.'
                nullable: true
                type: string
              matchConditions:
                description: The policy is skipped unless all of these are true.
                items:
                  nullable: true
                  properties:
                    expression:
                      description: A CEL expression.
                      nullable: true
                      type: string
                    name:
                      description: Its name.
                      nullable: true
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
              matchConstraints:
                description: The resources that the policy looks at.
                nullable: true
                properties:
                  excludeResourceRules:
                    description: It must fit none of these.
                    items:
                      nullable: true
                      properties:
                        apiGroups:
                          description: API groups. The core group is the empty text.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        apiVersions:
                          description: Versions.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        operations:
                          description: 'The operations. Values: CREATE, UPDATE, DELETE,
                            CONNECT, *.'
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resourceNames:
                          description: Only objects of these names.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resources:
                          description: Plurals in lower case, such as pods or pods/exec.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        scope:
                          description: 'Only resources of this scope. Values: Cluster,
                            Namespaced, *.'
                          nullable: true
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                    type: array
                  matchPolicy:
                    description: 'Whether requests in other versions of the resource
                      count. Values: Exact, Equivalent.'
                    nullable: true
                    type: string
                  namespaceSelector:
                    description: The labels of the resource's namespace.
                    nullable: true
                    properties:
                      matchExpressions:
                        description: Requirements that must all hold.
                        items:
                          nullable: true
                          properties:
                            key:
                              description: The label.
                              nullable: true
                              type: string
                            operator:
                              description: 'How the label is tested. Values: In, NotIn,
                                Exists, DoesNotExist.'
                              nullable: true
                              type: string
                            values:
                              description: For In and NotIn.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        nullable: true
                        type: array
                      matchLabels:
                        additionalProperties:
                          nullable: true
                          type: string
                        description: Labels that must have these values.
                        nullable: true
                        type: object
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  objectSelector:
                    description: The labels of the resource.
                    nullable: true
                    properties:
                      matchExpressions:
                        description: Requirements that must all hold.
                        items:
                          nullable: true
                          properties:
                            key:
                              description: The label.
                              nullable: true
                              type: string
                            operator:
                              description: 'How the label is tested. Values: In, NotIn,
                                Exists, DoesNotExist.'
                              nullable: true
                              type: string
                            values:
                              description: For In and NotIn.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        nullable: true
                        type: array
                      matchLabels:
                        additionalProperties:
                          nullable: true
                          type: string
                        description: Labels that must have these values.
                        nullable: true
                        type: object
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  resourceRules:
                    description: A request must fit one of these.
                    items:
                      nullable: true
                      properties:
                        apiGroups:
                          description: API groups. The core group is the empty text.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        apiVersions:
                          description: Versions.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        operations:
                          description: 'The operations. Values: CREATE, UPDATE, DELETE,
                            CONNECT, *.'
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resourceNames:
                          description: Only objects of these names.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resources:
                          description: Plurals in lower case, such as pods or pods/exec.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        scope:
                          description: 'Only resources of this scope. Values: Cluster,
                            Namespaced, *.'
                          nullable: true
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                    type: array
                type: object
                x-kubernetes-preserve-unknown-fields: true
              mutations:
                description: The changes, which are made in this order.
                items:
                  nullable: true
                  properties:
                    applyConfiguration:
                      description: It gives an Object to merge in.
                      nullable: true
                      properties:
                        expression:
                          description: A CEL expression.
                          nullable: true
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    jsonPatch:
                      description: It gives a list of JSONPatch operations.
                      nullable: true
                      properties:
                        expression:
                          description: A CEL expression.
                          nullable: true
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    patchType:
                      description: 'Which of the other two fields holds the change.
                        Values: ApplyConfiguration, JSONPatch.'
                      nullable: true
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
              reinvocationPolicy:
                description: 'Whether the policy runs again if a later one changes
                  the resource. Values: Never, IfNeeded.'
                nullable: true
                type: string
              targetMatchConditions:
                description: A target is skipped unless all of these are true.
                items:
                  nullable: true
                  properties:
                    expression:
                      description: A CEL expression.
                      nullable: true
                      type: string
                    name:
                      description: Its name.
                      nullable: true
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
              targetMatchConstraints:
                description: Existing resources to change in place of the request's.
                nullable: true
                properties:
                  excludeResourceRules:
                    description: It must fit none of these.
                    items:
                      nullable: true
                      properties:
                        apiGroups:
                          description: API groups. The core group is the empty text.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        apiVersions:
                          description: Versions.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        operations:
                          description: 'The operations. Values: CREATE, UPDATE, DELETE,
                            CONNECT, *.'
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resourceNames:
                          description: Only objects of these names.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resources:
                          description: Plurals in lower case, such as pods or pods/exec.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        scope:
                          description: 'Only resources of this scope. Values: Cluster,
                            Namespaced, *.'
                          nullable: true
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                    type: array
                  expression:
                    description: A CEL expression that gives the targets.
                    nullable: true
                    type: string
                  matchPolicy:
                    description: 'Whether requests in other versions of the resource
                      count. Values: Exact, Equivalent.'
                    nullable: true
                    type: string
                  namespaceSelector:
                    description: The labels of the resource's namespace.
                    nullable: true
                    properties:
                      matchExpressions:
                        description: Requirements that must all hold.
                        items:
                          nullable: true
                          properties:
                            key:
                              description: The label.
                              nullable: true
                              type: string
                            operator:
                              description: 'How the label is tested. Values: In, NotIn,
                                Exists, DoesNotExist.'
                              nullable: true
                              type: string
                            values:
                              description: For In and NotIn.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        nullable: true
                        type: array
                      matchLabels:
                        additionalProperties:
                          nullable: true
                          type: string
                        description: Labels that must have these values.
                        nullable: true
                        type: object
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  objectSelector:
                    description: The labels of the resource.
                    nullable: true
                    properties:
                      matchExpressions:
                        description: Requirements that must all hold.
                        items:
                          nullable: true
                          properties:
                            key:
                              description: The label.
                              nullable: true
                              type: string
                            operator:
                              description: 'How the label is tested. Values: In, NotIn,
                                Exists, DoesNotExist.'
                              nullable: true
                              type: string
                            values:
                              description: For In and NotIn.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        nullable: true
                        type: array
                      matchLabels:
                        additionalProperties:
                          nullable: true
                          type: string
                        description: Labels that must have these values.
                        nullable: true
                        type: object
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  resourceRules:
                    description: A request must fit one of these.
                    items:
                      nullable: true
                      properties:
                        apiGroups:
                          description: API groups. The core group is the empty text.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        apiVersions:
                          description: Versions.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        operations:
                          description: 'The operations. Values: CREATE, UPDATE, DELETE,
                            CONNECT, *.'
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resourceNames:
                          description: Only objects of these names.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resources:
                          description: Plurals in lower case, such as pods or pods/exec.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        scope:
                          description: 'Only resources of this scope. Values: Cluster,
                            Namespaced, *.'
                          nullable: true
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                    type: array
                type: object
                x-kubernetes-preserve-unknown-fields: true
              variables:
                description: Read as variables.NAME, and worked out when first read.
                items:
                  nullable: true
                  properties:
                    expression:
                      description: A CEL expression.
                      nullable: true
                      type: string
                    name:
                      description: Its name.
                      nullable: true
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
              webhookConfiguration:
                description: How the API server calls usher for this policy.
                nullable: true
                properties:
                  timeoutSeconds:
                    description: How long the API server waits, from 1 to 30.
                    nullable: true
                    type: integer
                type: object
                x-kubernetes-preserve-unknown-fields: true
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: false
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .status.conditionStatus.ready
      name: READY
      type: string
    name: v1beta1
    schema:
      openAPIV3Schema:
        properties:
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: generatingpolicies.policies.kyverno.io
spec:
  group: policies.kyverno.io
  names:
    categories:
    - kyverno
    kind: GeneratingPolicy
    listKind: GeneratingPolicyList
    plural: generatingpolicies
    shortNames:
    - gpol
    singular: generatingpolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .status.conditionStatus.ready
      name: READY
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: Creates resources with CEL.
        properties:
          spec:
            properties:
              auditAnnotations:
                description: Properties for the policy's results in reports.
                items:
                  nullable: true
                  properties:
                    key:
                      description: The name of the property in reports.
                      nullable: true
                      type: string
                    valueExpression:
                      description: A CEL expression for its value.
                      nullable: true
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
              evaluation:
                description: When the policy runs, and what becomes of its resources.
                nullable: true
                properties:
                  admission:
                    description: Whether new requests are triggers. By default they
                      are.
                    nullable: true
                    properties:
                      enabled:
                        description: Whether it is on.
                        nullable: true
                        type: boolean
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  generateExisting:
                    description: Whether the triggers that exist already count too.
                    nullable: true
                    properties:
                      enabled:
                        description: Whether it is on.
                        nullable: true
                        type: boolean
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  orphanDownstreamOnPolicyDelete:
                    description: Whether synchronized resources outlive the policy.
                    nullable: true
                    properties:
                      enabled:
                        description: Whether it is on.
                        nullable: true
                        type: boolean
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  skipBackgroundRequests:
                    description: Whether usher's own writes are no trigger. The default
                      is true.
                    nullable: true
                    type: boolean
                  synchronize:
                    description: Whether the resources follow their policy, source
                      and trigger.
                    nullable: true
                    properties:
                      enabled:
                        description: Whether it is on.
                        nullable: true
                        type: boolean
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              generate:
                description: What is created.
                items:
                  nullable: true
                  properties:
                    expression:
                      description: A CEL expression that calls generator.Apply.
                      nullable: true
                      type: string
                    template:
                      description: The resources as YAML, in place of an expression.
                      nullable: true
                      properties:
                        interpolate:
                          description: 'With cel, values may hold (( expressions )).
                            Values: none, cel.'
                          nullable: true
                          type: string
                        value:
                          description: YAML documents.
                          nullable: true
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
              matchConditions:
                description: The policy is skipped unless all of these are true.
                items:
                  nullable: true
                  properties:
                    expression:
                      description: A CEL expression.
                      nullable: true
                      type: string
                    name:
                      description: Its name.
                      nullable: true
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
              matchConstraints:
                description: The resources that the policy looks at.
                nullable: true
                properties:
                  excludeResourceRules:
                    description: It must fit none of these.
                    items:
                      nullable: true
                      properties:
                        apiGroups:
                          description: API groups. The core group is the empty text.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        apiVersions:
                          description: Versions.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        operations:
                          description: 'The operations. Values: CREATE, UPDATE, DELETE,
                            CONNECT, *.'
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resourceNames:
                          description: Only objects of these names.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resources:
                          description: Plurals in lower case, such as pods or pods/exec.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        scope:
                          description: 'Only resources of this scope. Values: Cluster,
                            Namespaced, *.'
                          nullable: true
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                    type: array
                  matchPolicy:
                    description: 'Whether requests in other versions of the resource
                      count. Values: Exact, Equivalent.'
                    nullable: true
                    type: string
                  namespaceSelector:
                    description: The labels of the resource's namespace.
                    nullable: true
                    properties:
                      matchExpressions:
                        description: Requirements that must all hold.
                        items:
                          nullable: true
                          properties:
                            key:
                              description: The label.
                              nullable: true
                              type: string
                            operator:
                              description: 'How the label is tested. Values: In, NotIn,
                                Exists, DoesNotExist.'
                              nullable: true
                              type: string
                            values:
                              description: For In and NotIn.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        nullable: true
                        type: array
                      matchLabels:
                        additionalProperties:
                          nullable: true
                          type: string
                        description: Labels that must have these values.
                        nullable: true
                        type: object
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  objectSelector:
                    description: The labels of the resource.
                    nullable: true
                    properties:
                      matchExpressions:
                        description: Requirements that must all hold.
                        items:
                          nullable: true
                          properties:
                            key:
                              description: The label.
                              nullable: true
                              type: string
                            operator:
                              description: 'How the label is tested. Values: In, NotIn,
                                Exists, DoesNotExist.'
                              nullable: true
                              type: string
                            values:
                              description: For In and NotIn.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        nullable: true
                        type: array
                      matchLabels:
                        additionalProperties:
                          nullable: true
                          type: string
                        description: Labels that must have these values.
                        nullable: true
                        type: object
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  resourceRules:
                    description: A request must fit one of these.
                    items:
                      nullable: true
                      properties:
                        apiGroups:
                          description: API groups. The core group is the empty text.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        apiVersions:
                          description: Versions.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        operations:
                          description: 'The operations. Values: CREATE, UPDATE, DELETE,
                            CONNECT, *.'
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resourceNames:
                          description: Only objects of these names.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resources:
                          description: Plurals in lower case, such as pods or pods/exec.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        scope:
                          description: 'Only resources of this scope. Values: Cluster,
                            Namespaced, *.'
                          nullable: true
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                    type: array
                type: object
                x-kubernetes-preserve-unknown-fields: true
              useServerSideApply:
                description: Whether the resources are written with server-side apply.
                nullable: true
                type: boolean
              variables:
                description: Read as variables.NAME, and worked out when first read.
                items:
                  nullable: true
                  properties:
                    expression:
                      description: A CEL expression.
                      nullable: true
                      type: string
                    name:
                      description: Its name.
                      nullable: true
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
              webhookConfiguration:
                description: How the API server calls usher for this policy.
                nullable: true
                properties:
                  timeoutSeconds:
                    description: How long the API server waits, from 1 to 30.
                    nullable: true
                    type: integer
                type: object
                x-kubernetes-preserve-unknown-fields: true
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: false
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .status.conditionStatus.ready
      name: READY
      type: string
    name: v1beta1
    schema:
      openAPIV3Schema:
        properties:
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .status.conditionStatus.ready
      name: READY
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        properties:
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: false
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: namespacedgeneratingpolicies.policies.kyverno.io
spec:
  group: policies.kyverno.io
  names:
    categories:
    - kyverno
    kind: NamespacedGeneratingPolicy
    listKind: NamespacedGeneratingPolicyList
    plural: namespacedgeneratingpolicies
    shortNames:
    - ngpol
    singular: namespacedgeneratingpolicy
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .status.conditionStatus.ready
      name: READY
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: Creates resources in its namespace with CEL.
        properties:
          spec:
            properties:
              auditAnnotations:
                description: Properties for the policy's results in reports.
                items:
                  nullable: true
                  properties:
                    key:
                      description: The name of the property in reports.
                      nullable: true
                      type: string
                    valueExpression:
                      description: A CEL expression for its value.
                      nullable: true
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
              evaluation:
                description: When the policy runs, and what becomes of its resources.
                nullable: true
                properties:
                  admission:
                    description: Whether new requests are triggers. By default they
                      are.
                    nullable: true
                    properties:
                      enabled:
                        description: Whether it is on.
                        nullable: true
                        type: boolean
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  generateExisting:
                    description: Whether the triggers that exist already count too.
                    nullable: true
                    properties:
                      enabled:
                        description: Whether it is on.
                        nullable: true
                        type: boolean
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  orphanDownstreamOnPolicyDelete:
                    description: Whether synchronized resources outlive the policy.
                    nullable: true
                    properties:
                      enabled:
                        description: Whether it is on.
                        nullable: true
                        type: boolean
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  skipBackgroundRequests:
                    description: Whether usher's own writes are no trigger. The default
                      is true.
                    nullable: true
                    type: boolean
                  synchronize:
                    description: Whether the resources follow their policy, source
                      and trigger.
                    nullable: true
                    properties:
                      enabled:
                        description: Whether it is on.
                        nullable: true
                        type: boolean
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              generate:
                description: What is created.
                items:
                  nullable: true
                  properties:
                    expression:
                      description: A CEL expression that calls generator.Apply.
                      nullable: true
                      type: string
                    template:
                      description: The resources as YAML, in place of an expression.
                      nullable: true
                      properties:
                        interpolate:
                          description: 'With cel, values may hold (( expressions )).
                            Values: none, cel.'
                          nullable: true
                          type: string
                        value:
                          description: YAML documents.
                          nullable: true
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
              matchConditions:
                description: The policy is skipped unless all of these are true.
                items:
                  nullable: true
                  properties:
                    expression:
                      description: A CEL expression.
                      nullable: true
                      type: string
                    name:
                      description: Its name.
                      nullable: true
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
              matchConstraints:
                description: The resources that the policy looks at.
                nullable: true
                properties:
                  excludeResourceRules:
                    description: It must fit none of these.
                    items:
                      nullable: true
                      properties:
                        apiGroups:
                          description: API groups. The core group is the empty text.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        apiVersions:
                          description: Versions.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        operations:
                          description: 'The operations. Values: CREATE, UPDATE, DELETE,
                            CONNECT, *.'
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resourceNames:
                          description: Only objects of these names.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resources:
                          description: Plurals in lower case, such as pods or pods/exec.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        scope:
                          description: 'Only resources of this scope. Values: Cluster,
                            Namespaced, *.'
                          nullable: true
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                    type: array
                  matchPolicy:
                    description: 'Whether requests in other versions of the resource
                      count. Values: Exact, Equivalent.'
                    nullable: true
                    type: string
                  namespaceSelector:
                    description: The labels of the resource's namespace.
                    nullable: true
                    properties:
                      matchExpressions:
                        description: Requirements that must all hold.
                        items:
                          nullable: true
                          properties:
                            key:
                              description: The label.
                              nullable: true
                              type: string
                            operator:
                              description: 'How the label is tested. Values: In, NotIn,
                                Exists, DoesNotExist.'
                              nullable: true
                              type: string
                            values:
                              description: For In and NotIn.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        nullable: true
                        type: array
                      matchLabels:
                        additionalProperties:
                          nullable: true
                          type: string
                        description: Labels that must have these values.
                        nullable: true
                        type: object
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  objectSelector:
                    description: The labels of the resource.
                    nullable: true
                    properties:
                      matchExpressions:
                        description: Requirements that must all hold.
                        items:
                          nullable: true
                          properties:
                            key:
                              description: The label.
                              nullable: true
                              type: string
                            operator:
                              description: 'How the label is tested. Values: In, NotIn,
                                Exists, DoesNotExist.'
                              nullable: true
                              type: string
                            values:
                              description: For In and NotIn.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        nullable: true
                        type: array
                      matchLabels:
                        additionalProperties:
                          nullable: true
                          type: string
                        description: Labels that must have these values.
                        nullable: true
                        type: object
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  resourceRules:
                    description: A request must fit one of these.
                    items:
                      nullable: true
                      properties:
                        apiGroups:
                          description: API groups. The core group is the empty text.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        apiVersions:
                          description: Versions.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        operations:
                          description: 'The operations. Values: CREATE, UPDATE, DELETE,
                            CONNECT, *.'
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resourceNames:
                          description: Only objects of these names.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resources:
                          description: Plurals in lower case, such as pods or pods/exec.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        scope:
                          description: 'Only resources of this scope. Values: Cluster,
                            Namespaced, *.'
                          nullable: true
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                    type: array
                type: object
                x-kubernetes-preserve-unknown-fields: true
              useServerSideApply:
                description: Whether the resources are written with server-side apply.
                nullable: true
                type: boolean
              variables:
                description: Read as variables.NAME, and worked out when first read.
                items:
                  nullable: true
                  properties:
                    expression:
                      description: A CEL expression.
                      nullable: true
                      type: string
                    name:
                      description: Its name.
                      nullable: true
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
              webhookConfiguration:
                description: How the API server calls usher for this policy.
                nullable: true
                properties:
                  timeoutSeconds:
                    description: How long the API server waits, from 1 to 30.
                    nullable: true
                    type: integer
                type: object
                x-kubernetes-preserve-unknown-fields: true
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: false
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .status.conditionStatus.ready
      name: READY
      type: string
    name: v1beta1
    schema:
      openAPIV3Schema:
        properties:
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: deletingpolicies.policies.kyverno.io
spec:
  group: policies.kyverno.io
  names:
    categories:
    - kyverno
    kind: DeletingPolicy
    listKind: DeletingPolicyList
    plural: deletingpolicies
    shortNames:
    - dpol
    singular: deletingpolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .status.conditionStatus.ready
      name: READY
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: Deletes on a schedule the resources that CEL selects.
        properties:
          spec:
            properties:
              conditions:
                description: A resource is deleted if all of these are true.
                items:
                  nullable: true
                  properties:
                    expression:
                      description: A CEL expression.
                      nullable: true
                      type: string
                    name:
                      description: Its name.
                      nullable: true
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
              deletionPropagationPolicy:
                description: 'What becomes of the objects that a deleted one owns.
                  Values: Foreground, Background, Orphan.'
                nullable: true
                type: string
              matchConstraints:
                description: The resources that the policy looks at.
                nullable: true
                properties:
                  excludeResourceRules:
                    description: It must fit none of these.
                    items:
                      nullable: true
                      properties:
                        apiGroups:
                          description: API groups. The core group is the empty text.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        apiVersions:
                          description: Versions.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        operations:
                          description: 'The operations. Values: CREATE, UPDATE, DELETE,
                            CONNECT, *.'
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resourceNames:
                          description: Only objects of these names.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resources:
                          description: Plurals in lower case, such as pods or pods/exec.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        scope:
                          description: 'Only resources of this scope. Values: Cluster,
                            Namespaced, *.'
                          nullable: true
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                    type: array
                  matchPolicy:
                    description: 'Whether requests in other versions of the resource
                      count. Values: Exact, Equivalent.'
                    nullable: true
                    type: string
                  namespaceSelector:
                    description: The labels of the resource's namespace.
                    nullable: true
                    properties:
                      matchExpressions:
                        description: Requirements that must all hold.
                        items:
                          nullable: true
                          properties:
                            key:
                              description: The label.
                              nullable: true
                              type: string
                            operator:
                              description: 'How the label is tested. Values: In, NotIn,
                                Exists, DoesNotExist.'
                              nullable: true
                              type: string
                            values:
                              description: For In and NotIn.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        nullable: true
                        type: array
                      matchLabels:
                        additionalProperties:
                          nullable: true
                          type: string
                        description: Labels that must have these values.
                        nullable: true
                        type: object
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  objectSelector:
                    description: The labels of the resource.
                    nullable: true
                    properties:
                      matchExpressions:
                        description: Requirements that must all hold.
                        items:
                          nullable: true
                          properties:
                            key:
                              description: The label.
                              nullable: true
                              type: string
                            operator:
                              description: 'How the label is tested. Values: In, NotIn,
                                Exists, DoesNotExist.'
                              nullable: true
                              type: string
                            values:
                              description: For In and NotIn.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        nullable: true
                        type: array
                      matchLabels:
                        additionalProperties:
                          nullable: true
                          type: string
                        description: Labels that must have these values.
                        nullable: true
                        type: object
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  resourceRules:
                    description: A request must fit one of these.
                    items:
                      nullable: true
                      properties:
                        apiGroups:
                          description: API groups. The core group is the empty text.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        apiVersions:
                          description: Versions.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        operations:
                          description: 'The operations. Values: CREATE, UPDATE, DELETE,
                            CONNECT, *.'
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resourceNames:
                          description: Only objects of these names.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resources:
                          description: Plurals in lower case, such as pods or pods/exec.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        scope:
                          description: 'Only resources of this scope. Values: Cluster,
                            Namespaced, *.'
                          nullable: true
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                    type: array
                type: object
                x-kubernetes-preserve-unknown-fields: true
              schedule:
                description: When to delete, in cron's format.
                nullable: true
                type: string
              variables:
                description: Read as variables.NAME, and worked out when first read.
                items:
                  nullable: true
                  properties:
                    expression:
                      description: A CEL expression.
                      nullable: true
                      type: string
                    name:
                      description: Its name.
                      nullable: true
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: false
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .status.conditionStatus.ready
      name: READY
      type: string
    name: v1beta1
    schema:
      openAPIV3Schema:
        properties:
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .status.conditionStatus.ready
      name: READY
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        properties:
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: false
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: namespaceddeletingpolicies.policies.kyverno.io
spec:
  group: policies.kyverno.io
  names:
    categories:
    - kyverno
    kind: NamespacedDeletingPolicy
    listKind: NamespacedDeletingPolicyList
    plural: namespaceddeletingpolicies
    shortNames:
    - ndpol
    singular: namespaceddeletingpolicy
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .status.conditionStatus.ready
      name: READY
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: Deletes on a schedule what CEL selects in its namespace.
        properties:
          spec:
            properties:
              conditions:
                description: A resource is deleted if all of these are true.
                items:
                  nullable: true
                  properties:
                    expression:
                      description: A CEL expression.
                      nullable: true
                      type: string
                    name:
                      description: Its name.
                      nullable: true
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
              deletionPropagationPolicy:
                description: 'What becomes of the objects that a deleted one owns.
                  Values: Foreground, Background, Orphan.'
                nullable: true
                type: string
              matchConstraints:
                description: The resources that the policy looks at.
                nullable: true
                properties:
                  excludeResourceRules:
                    description: It must fit none of these.
                    items:
                      nullable: true
                      properties:
                        apiGroups:
                          description: API groups. The core group is the empty text.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        apiVersions:
                          description: Versions.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        operations:
                          description: 'The operations. Values: CREATE, UPDATE, DELETE,
                            CONNECT, *.'
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resourceNames:
                          description: Only objects of these names.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resources:
                          description: Plurals in lower case, such as pods or pods/exec.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        scope:
                          description: 'Only resources of this scope. Values: Cluster,
                            Namespaced, *.'
                          nullable: true
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                    type: array
                  matchPolicy:
                    description: 'Whether requests in other versions of the resource
                      count. Values: Exact, Equivalent.'
                    nullable: true
                    type: string
                  namespaceSelector:
                    description: The labels of the resource's namespace.
                    nullable: true
                    properties:
                      matchExpressions:
                        description: Requirements that must all hold.
                        items:
                          nullable: true
                          properties:
                            key:
                              description: The label.
                              nullable: true
                              type: string
                            operator:
                              description: 'How the label is tested. Values: In, NotIn,
                                Exists, DoesNotExist.'
                              nullable: true
                              type: string
                            values:
                              description: For In and NotIn.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        nullable: true
                        type: array
                      matchLabels:
                        additionalProperties:
                          nullable: true
                          type: string
                        description: Labels that must have these values.
                        nullable: true
                        type: object
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  objectSelector:
                    description: The labels of the resource.
                    nullable: true
                    properties:
                      matchExpressions:
                        description: Requirements that must all hold.
                        items:
                          nullable: true
                          properties:
                            key:
                              description: The label.
                              nullable: true
                              type: string
                            operator:
                              description: 'How the label is tested. Values: In, NotIn,
                                Exists, DoesNotExist.'
                              nullable: true
                              type: string
                            values:
                              description: For In and NotIn.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        nullable: true
                        type: array
                      matchLabels:
                        additionalProperties:
                          nullable: true
                          type: string
                        description: Labels that must have these values.
                        nullable: true
                        type: object
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  resourceRules:
                    description: A request must fit one of these.
                    items:
                      nullable: true
                      properties:
                        apiGroups:
                          description: API groups. The core group is the empty text.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        apiVersions:
                          description: Versions.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        operations:
                          description: 'The operations. Values: CREATE, UPDATE, DELETE,
                            CONNECT, *.'
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resourceNames:
                          description: Only objects of these names.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resources:
                          description: Plurals in lower case, such as pods or pods/exec.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        scope:
                          description: 'Only resources of this scope. Values: Cluster,
                            Namespaced, *.'
                          nullable: true
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                    type: array
                type: object
                x-kubernetes-preserve-unknown-fields: true
              schedule:
                description: When to delete, in cron's format.
                nullable: true
                type: string
              variables:
                description: Read as variables.NAME, and worked out when first read.
                items:
                  nullable: true
                  properties:
                    expression:
                      description: A CEL expression.
                      nullable: true
                      type: string
                    name:
                      description: Its name.
                      nullable: true
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: false
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .status.conditionStatus.ready
      name: READY
      type: string
    name: v1beta1
    schema:
      openAPIV3Schema:
        properties:
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: imagevalidatingpolicies.policies.kyverno.io
spec:
  group: policies.kyverno.io
  names:
    categories:
    - kyverno
    kind: ImageValidatingPolicy
    listKind: ImageValidatingPolicyList
    plural: imagevalidatingpolicies
    shortNames:
    - ivpol
    singular: imagevalidatingpolicy
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .status.conditionStatus.ready
      name: READY
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: Verifies the signatures of images with CEL.
        properties:
          spec:
            properties:
              attestations:
                description: Kinds of statement, read as attestations.NAME.
                items:
                  nullable: true
                  properties:
                    intoto:
                      description: An in-toto statement.
                      nullable: true
                      properties:
                        type:
                          description: Its type.
                          nullable: true
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    name:
                      description: Its name.
                      nullable: true
                      type: string
                    referrer:
                      description: An artifact that refers to the image.
                      nullable: true
                      properties:
                        type:
                          description: Its type.
                          nullable: true
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
              attestors:
                description: Signers, read as attestors.NAME.
                items:
                  nullable: true
                  properties:
                    cosign:
                      description: A signer who uses Cosign.
                      nullable: true
                      properties:
                        annotations:
                          additionalProperties:
                            nullable: true
                            type: string
                          description: Annotations that the signature must have.
                          nullable: true
                          type: object
                        certificate:
                          description: A certificate or its chain.
                          nullable: true
                          properties:
                            cert:
                              description: The certificate, in PEM.
                              nullable: true
                              properties:
                                expression:
                                  description: A CEL expression that gives it.
                                  nullable: true
                                  type: string
                                value:
                                  description: The text.
                                  nullable: true
                                  type: string
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            certChain:
                              description: Its CAs, in PEM.
                              nullable: true
                              properties:
                                expression:
                                  description: A CEL expression that gives it.
                                  nullable: true
                                  type: string
                                value:
                                  description: The text.
                                  nullable: true
                                  type: string
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        ctlog:
                          description: The transparency logs.
                          nullable: true
                          properties:
                            ctLogPubKey:
                              description: The key of the certificate transparency
                                log, in PEM.
                              nullable: true
                              type: string
                            insecureIgnoreSCT:
                              description: Whether a certificate counts without the
                                log's timestamp.
                              nullable: true
                              type: boolean
                            insecureIgnoreTlog:
                              description: Whether a signature counts without an entry
                                in the log.
                              nullable: true
                              type: boolean
                            rekorPubKey:
                              description: Its key, in PEM.
                              nullable: true
                              type: string
                            tsaCertChain:
                              description: The certificates of a timestamp authority,
                                in PEM.
                              nullable: true
                              type: string
                            url:
                              description: The address of the transparency log.
                              nullable: true
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        key:
                          description: A public key.
                          nullable: true
                          properties:
                            data:
                              description: The key, in PEM.
                              nullable: true
                              type: string
                            expression:
                              description: A CEL expression that gives it.
                              nullable: true
                              type: string
                            hashAlgorithm:
                              description: The hash, such as sha256.
                              nullable: true
                              type: string
                            kms:
                              description: The address of a key in a key management
                                service.
                              nullable: true
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        keyless:
                          description: Identities that a certificate authority vouches
                            for.
                          nullable: true
                          properties:
                            additionalExtensions:
                              additionalProperties:
                                nullable: true
                                type: string
                              description: Extensions that the certificate must have.
                              nullable: true
                              type: object
                            identities:
                              description: One of these must have signed.
                              items:
                                nullable: true
                                properties:
                                  issuer:
                                    description: The identity's issuer.
                                    nullable: true
                                    type: string
                                  issuerRegExp:
                                    description: A regular expression for it.
                                    nullable: true
                                    type: string
                                  subject:
                                    description: The identity.
                                    nullable: true
                                    type: string
                                  subjectExpression:
                                    description: A CEL expression for the identity.
                                    nullable: true
                                    type: string
                                  subjectRegExp:
                                    description: A regular expression for it.
                                    nullable: true
                                    type: string
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                              type: array
                            roots:
                              description: The CAs to trust in place of Sigstore's,
                                in PEM.
                              nullable: true
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        source:
                          description: Where the signatures are, if not beside the
                            image.
                          nullable: true
                          properties:
                            PullSecrets:
                              description: Secrets with logins for it.
                              items:
                                nullable: true
                                properties:
                                  name:
                                    description: Its name.
                                    nullable: true
                                    type: string
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                              type: array
                            repository:
                              description: The repository.
                              nullable: true
                              type: string
                            tagPrefix:
                              description: What the signatures' tags start with.
                              nullable: true
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        trustedRoot:
                          description: A Sigstore trusted root, in JSON.
                          nullable: true
                          properties:
                            expression:
                              description: A CEL expression that gives it.
                              nullable: true
                              type: string
                            value:
                              description: The text.
                              nullable: true
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        tuf:
                          description: The TUF repository that the trusted root comes
                            from.
                          nullable: true
                          properties:
                            mirror:
                              description: The repository's address.
                              nullable: true
                              type: string
                            root:
                              description: Its first root.json.
                              nullable: true
                              properties:
                                data:
                                  description: Its content, in base64.
                                  nullable: true
                                  type: string
                                path:
                                  description: Where the file is.
                                  nullable: true
                                  type: string
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    name:
                      description: Its name.
                      nullable: true
                      type: string
                    notary:
                      description: A signer who uses Notary.
                      nullable: true
                      properties:
                        certs:
                          description: The certificates to trust, in PEM.
                          nullable: true
                          properties:
                            expression:
                              description: A CEL expression that gives it.
                              nullable: true
                              type: string
                            value:
                              description: The text.
                              nullable: true
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        tsaCerts:
                          description: Those of timestamp authorities.
                          nullable: true
                          properties:
                            expression:
                              description: A CEL expression that gives it.
                              nullable: true
                              type: string
                            value:
                              description: The text.
                              nullable: true
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
              auditAnnotations:
                description: Properties for the policy's results in reports.
                items:
                  nullable: true
                  properties:
                    key:
                      description: The name of the property in reports.
                      nullable: true
                      type: string
                    valueExpression:
                      description: A CEL expression for its value.
                      nullable: true
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
              autogen:
                description: How a policy for Pods reaches their controllers.
                nullable: true
                properties:
                  mutatingAdmissionPolicy:
                    description: It has no effect, since usher enforces the policy
                      itself.
                    nullable: true
                    properties:
                      enabled:
                        description: Whether it is on.
                        nullable: true
                        type: boolean
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  podControllers:
                    description: The controllers whose Pod templates the policy sees.
                    nullable: true
                    properties:
                      controllers:
                        description: Plurals such as deployments. The default is all,
                          and an empty list is none.
                        items:
                          nullable: true
                          type: string
                        nullable: true
                        type: array
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  validatingAdmissionPolicy:
                    description: It has no effect, since usher enforces the policy
                      itself.
                    nullable: true
                    properties:
                      enabled:
                        description: Whether it is on.
                        nullable: true
                        type: boolean
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              credentials:
                description: How to log in.
                nullable: true
                properties:
                  allowInsecureRegistry:
                    description: Whether the registry may be reached without TLS.
                    nullable: true
                    type: boolean
                  providers:
                    description: 'The credential helpers to use. Values: default,
                      amazon, azure, google, github.'
                    items:
                      nullable: true
                      type: string
                    nullable: true
                    type: array
                  secrets:
                    description: Secrets with logins.
                    items:
                      nullable: true
                      type: string
                    nullable: true
                    type: array
                type: object
                x-kubernetes-preserve-unknown-fields: true
              evaluation:
                description: When the policy runs.
                nullable: true
                properties:
                  admission:
                    description: Whether it sees admission requests. By default it
                      does.
                    nullable: true
                    properties:
                      enabled:
                        description: Whether it is on.
                        nullable: true
                        type: boolean
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  background:
                    description: Whether existing resources are scanned for reports.
                      By default they are.
                    nullable: true
                    properties:
                      enabled:
                        description: Whether it is on.
                        nullable: true
                        type: boolean
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  mode:
                    description: 'What the policy judges. The default is Kubernetes.
                      Values: Kubernetes, JSON, HTTP, Envoy.'
                    nullable: true
                    type: string
                  mutateExisting:
                    description: Whether a MutatingPolicy also changes existing resources.
                    nullable: true
                    properties:
                      enabled:
                        description: Whether it is on.
                        nullable: true
                        type: boolean
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  skipBackgroundRequests:
                    description: Of a MutatingPolicy. Whether usher's own writes are
                      no trigger. The default is true.
                    nullable: true
                    type: boolean
                  useServerSideApply:
                    description: Of a MutatingPolicy. Whether it may replace atomic
                      lists and maps.
                    nullable: true
                    type: boolean
                type: object
                x-kubernetes-preserve-unknown-fields: true
              failurePolicy:
                description: 'Whether a request is denied if the policy cannot be
                  evaluated. The default is Fail. Values: Fail, Ignore.'
                nullable: true
                type: string
              images:
                description: Further lists of images, read as images.NAME.
                items:
                  nullable: true
                  properties:
                    expression:
                      description: A CEL expression.
                      nullable: true
                      type: string
                    name:
                      description: Its name.
                      nullable: true
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
              matchConditions:
                description: The policy is skipped unless all of these are true.
                items:
                  nullable: true
                  properties:
                    expression:
                      description: A CEL expression.
                      nullable: true
                      type: string
                    name:
                      description: Its name.
                      nullable: true
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
              matchConstraints:
                description: The resources that the policy looks at.
                nullable: true
                properties:
                  excludeResourceRules:
                    description: It must fit none of these.
                    items:
                      nullable: true
                      properties:
                        apiGroups:
                          description: API groups. The core group is the empty text.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        apiVersions:
                          description: Versions.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        operations:
                          description: 'The operations. Values: CREATE, UPDATE, DELETE,
                            CONNECT, *.'
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resourceNames:
                          description: Only objects of these names.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resources:
                          description: Plurals in lower case, such as pods or pods/exec.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        scope:
                          description: 'Only resources of this scope. Values: Cluster,
                            Namespaced, *.'
                          nullable: true
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                    type: array
                  matchPolicy:
                    description: 'Whether requests in other versions of the resource
                      count. Values: Exact, Equivalent.'
                    nullable: true
                    type: string
                  namespaceSelector:
                    description: The labels of the resource's namespace.
                    nullable: true
                    properties:
                      matchExpressions:
                        description: Requirements that must all hold.
                        items:
                          nullable: true
                          properties:
                            key:
                              description: The label.
                              nullable: true
                              type: string
                            operator:
                              description: 'How the label is tested. Values: In, NotIn,
                                Exists, DoesNotExist.'
                              nullable: true
                              type: string
                            values:
                              description: For In and NotIn.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        nullable: true
                        type: array
                      matchLabels:
                        additionalProperties:
                          nullable: true
                          type: string
                        description: Labels that must have these values.
                        nullable: true
                        type: object
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  objectSelector:
                    description: The labels of the resource.
                    nullable: true
                    properties:
                      matchExpressions:
                        description: Requirements that must all hold.
                        items:
                          nullable: true
                          properties:
                            key:
                              description: The label.
                              nullable: true
                              type: string
                            operator:
                              description: 'How the label is tested. Values: In, NotIn,
                                Exists, DoesNotExist.'
                              nullable: true
                              type: string
                            values:
                              description: For In and NotIn.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        nullable: true
                        type: array
                      matchLabels:
                        additionalProperties:
                          nullable: true
                          type: string
                        description: Labels that must have these values.
                        nullable: true
                        type: object
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  resourceRules:
                    description: A request must fit one of these.
                    items:
                      nullable: true
                      properties:
                        apiGroups:
                          description: API groups. The core group is the empty text.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        apiVersions:
                          description: Versions.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        operations:
                          description: 'The operations. Values: CREATE, UPDATE, DELETE,
                            CONNECT, *.'
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resourceNames:
                          description: Only objects of these names.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resources:
                          description: Plurals in lower case, such as pods or pods/exec.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        scope:
                          description: 'Only resources of this scope. Values: Cluster,
                            Namespaced, *.'
                          nullable: true
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                    type: array
                type: object
                x-kubernetes-preserve-unknown-fields: true
              matchImageReferences:
                description: The images that the policy is about.
                items:
                  nullable: true
                  properties:
                    expression:
                      description: A CEL expression about ref, in place of a pattern.
                      nullable: true
                      type: string
                    glob:
                      description: A pattern for the image.
                      nullable: true
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
              validationActions:
                description: 'What a violation leads to. The default is Deny. The
                  annotation usher/failure-action-overrides changes it by namespace.
                  Values: Deny, Audit, Warn.'
                items:
                  nullable: true
                  type: string
                nullable: true
                type: array
              validationConfigurations:
                description: What is asked of digests.
                nullable: true
                properties:
                  mutateDigest:
                    description: Whether the digest is added to the image.
                    nullable: true
                    type: boolean
                  required:
                    description: Whether each matching image must have been verified.
                    nullable: true
                    type: boolean
                  verifyDigest:
                    description: Whether the image must have a digest.
                    nullable: true
                    type: boolean
                type: object
                x-kubernetes-preserve-unknown-fields: true
              validations:
                description: Expressions that must be true.
                items:
                  nullable: true
                  properties:
                    expression:
                      description: A CEL expression that must be true.
                      nullable: true
                      type: string
                    message:
                      description: What the user is told if it is false.
                      nullable: true
                      type: string
                    messageExpression:
                      description: A CEL expression for the message. It goes before
                        message.
                      nullable: true
                      type: string
                    reason:
                      description: The reason in the denial's status, such as Forbidden.
                      nullable: true
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
              variables:
                description: Read as variables.NAME, and worked out when first read.
                items:
                  nullable: true
                  properties:
                    expression:
                      description: A CEL expression.
                      nullable: true
                      type: string
                    name:
                      description: Its name.
                      nullable: true
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
              webhookConfiguration:
                description: How the API server calls usher for this policy.
                nullable: true
                properties:
                  timeoutSeconds:
                    description: How long the API server waits, from 1 to 30.
                    nullable: true
                    type: integer
                type: object
                x-kubernetes-preserve-unknown-fields: true
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: false
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .status.conditionStatus.ready
      name: READY
      type: string
    name: v1beta1
    schema:
      openAPIV3Schema:
        properties:
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .status.conditionStatus.ready
      name: READY
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        properties:
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: false
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: namespacedimagevalidatingpolicies.policies.kyverno.io
spec:
  group: policies.kyverno.io
  names:
    categories:
    - kyverno
    kind: NamespacedImageValidatingPolicy
    listKind: NamespacedImageValidatingPolicyList
    plural: namespacedimagevalidatingpolicies
    shortNames:
    - nivpol
    singular: namespacedimagevalidatingpolicy
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .status.conditionStatus.ready
      name: READY
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: Verifies the images of its namespace with CEL.
        properties:
          spec:
            properties:
              attestations:
                description: Kinds of statement, read as attestations.NAME.
                items:
                  nullable: true
                  properties:
                    intoto:
                      description: An in-toto statement.
                      nullable: true
                      properties:
                        type:
                          description: Its type.
                          nullable: true
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    name:
                      description: Its name.
                      nullable: true
                      type: string
                    referrer:
                      description: An artifact that refers to the image.
                      nullable: true
                      properties:
                        type:
                          description: Its type.
                          nullable: true
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
              attestors:
                description: Signers, read as attestors.NAME.
                items:
                  nullable: true
                  properties:
                    cosign:
                      description: A signer who uses Cosign.
                      nullable: true
                      properties:
                        annotations:
                          additionalProperties:
                            nullable: true
                            type: string
                          description: Annotations that the signature must have.
                          nullable: true
                          type: object
                        certificate:
                          description: A certificate or its chain.
                          nullable: true
                          properties:
                            cert:
                              description: The certificate, in PEM.
                              nullable: true
                              properties:
                                expression:
                                  description: A CEL expression that gives it.
                                  nullable: true
                                  type: string
                                value:
                                  description: The text.
                                  nullable: true
                                  type: string
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                            certChain:
                              description: Its CAs, in PEM.
                              nullable: true
                              properties:
                                expression:
                                  description: A CEL expression that gives it.
                                  nullable: true
                                  type: string
                                value:
                                  description: The text.
                                  nullable: true
                                  type: string
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        ctlog:
                          description: The transparency logs.
                          nullable: true
                          properties:
                            ctLogPubKey:
                              description: The key of the certificate transparency
                                log, in PEM.
                              nullable: true
                              type: string
                            insecureIgnoreSCT:
                              description: Whether a certificate counts without the
                                log's timestamp.
                              nullable: true
                              type: boolean
                            insecureIgnoreTlog:
                              description: Whether a signature counts without an entry
                                in the log.
                              nullable: true
                              type: boolean
                            rekorPubKey:
                              description: Its key, in PEM.
                              nullable: true
                              type: string
                            tsaCertChain:
                              description: The certificates of a timestamp authority,
                                in PEM.
                              nullable: true
                              type: string
                            url:
                              description: The address of the transparency log.
                              nullable: true
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        key:
                          description: A public key.
                          nullable: true
                          properties:
                            data:
                              description: The key, in PEM.
                              nullable: true
                              type: string
                            expression:
                              description: A CEL expression that gives it.
                              nullable: true
                              type: string
                            hashAlgorithm:
                              description: The hash, such as sha256.
                              nullable: true
                              type: string
                            kms:
                              description: The address of a key in a key management
                                service.
                              nullable: true
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        keyless:
                          description: Identities that a certificate authority vouches
                            for.
                          nullable: true
                          properties:
                            additionalExtensions:
                              additionalProperties:
                                nullable: true
                                type: string
                              description: Extensions that the certificate must have.
                              nullable: true
                              type: object
                            identities:
                              description: One of these must have signed.
                              items:
                                nullable: true
                                properties:
                                  issuer:
                                    description: The identity's issuer.
                                    nullable: true
                                    type: string
                                  issuerRegExp:
                                    description: A regular expression for it.
                                    nullable: true
                                    type: string
                                  subject:
                                    description: The identity.
                                    nullable: true
                                    type: string
                                  subjectExpression:
                                    description: A CEL expression for the identity.
                                    nullable: true
                                    type: string
                                  subjectRegExp:
                                    description: A regular expression for it.
                                    nullable: true
                                    type: string
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                              type: array
                            roots:
                              description: The CAs to trust in place of Sigstore's,
                                in PEM.
                              nullable: true
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        source:
                          description: Where the signatures are, if not beside the
                            image.
                          nullable: true
                          properties:
                            PullSecrets:
                              description: Secrets with logins for it.
                              items:
                                nullable: true
                                properties:
                                  name:
                                    description: Its name.
                                    nullable: true
                                    type: string
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                              type: array
                            repository:
                              description: The repository.
                              nullable: true
                              type: string
                            tagPrefix:
                              description: What the signatures' tags start with.
                              nullable: true
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        trustedRoot:
                          description: A Sigstore trusted root, in JSON.
                          nullable: true
                          properties:
                            expression:
                              description: A CEL expression that gives it.
                              nullable: true
                              type: string
                            value:
                              description: The text.
                              nullable: true
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        tuf:
                          description: The TUF repository that the trusted root comes
                            from.
                          nullable: true
                          properties:
                            mirror:
                              description: The repository's address.
                              nullable: true
                              type: string
                            root:
                              description: Its first root.json.
                              nullable: true
                              properties:
                                data:
                                  description: Its content, in base64.
                                  nullable: true
                                  type: string
                                path:
                                  description: Where the file is.
                                  nullable: true
                                  type: string
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    name:
                      description: Its name.
                      nullable: true
                      type: string
                    notary:
                      description: A signer who uses Notary.
                      nullable: true
                      properties:
                        certs:
                          description: The certificates to trust, in PEM.
                          nullable: true
                          properties:
                            expression:
                              description: A CEL expression that gives it.
                              nullable: true
                              type: string
                            value:
                              description: The text.
                              nullable: true
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        tsaCerts:
                          description: Those of timestamp authorities.
                          nullable: true
                          properties:
                            expression:
                              description: A CEL expression that gives it.
                              nullable: true
                              type: string
                            value:
                              description: The text.
                              nullable: true
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
              auditAnnotations:
                description: Properties for the policy's results in reports.
                items:
                  nullable: true
                  properties:
                    key:
                      description: The name of the property in reports.
                      nullable: true
                      type: string
                    valueExpression:
                      description: A CEL expression for its value.
                      nullable: true
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
              autogen:
                description: How a policy for Pods reaches their controllers.
                nullable: true
                properties:
                  mutatingAdmissionPolicy:
                    description: It has no effect, since usher enforces the policy
                      itself.
                    nullable: true
                    properties:
                      enabled:
                        description: Whether it is on.
                        nullable: true
                        type: boolean
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  podControllers:
                    description: The controllers whose Pod templates the policy sees.
                    nullable: true
                    properties:
                      controllers:
                        description: Plurals such as deployments. The default is all,
                          and an empty list is none.
                        items:
                          nullable: true
                          type: string
                        nullable: true
                        type: array
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  validatingAdmissionPolicy:
                    description: It has no effect, since usher enforces the policy
                      itself.
                    nullable: true
                    properties:
                      enabled:
                        description: Whether it is on.
                        nullable: true
                        type: boolean
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              credentials:
                description: How to log in.
                nullable: true
                properties:
                  allowInsecureRegistry:
                    description: Whether the registry may be reached without TLS.
                    nullable: true
                    type: boolean
                  providers:
                    description: 'The credential helpers to use. Values: default,
                      amazon, azure, google, github.'
                    items:
                      nullable: true
                      type: string
                    nullable: true
                    type: array
                  secrets:
                    description: Secrets with logins.
                    items:
                      nullable: true
                      type: string
                    nullable: true
                    type: array
                type: object
                x-kubernetes-preserve-unknown-fields: true
              evaluation:
                description: When the policy runs.
                nullable: true
                properties:
                  admission:
                    description: Whether it sees admission requests. By default it
                      does.
                    nullable: true
                    properties:
                      enabled:
                        description: Whether it is on.
                        nullable: true
                        type: boolean
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  background:
                    description: Whether existing resources are scanned for reports.
                      By default they are.
                    nullable: true
                    properties:
                      enabled:
                        description: Whether it is on.
                        nullable: true
                        type: boolean
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  mode:
                    description: 'What the policy judges. The default is Kubernetes.
                      Values: Kubernetes, JSON, HTTP, Envoy.'
                    nullable: true
                    type: string
                  mutateExisting:
                    description: Whether a MutatingPolicy also changes existing resources.
                    nullable: true
                    properties:
                      enabled:
                        description: Whether it is on.
                        nullable: true
                        type: boolean
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  skipBackgroundRequests:
                    description: Of a MutatingPolicy. Whether usher's own writes are
                      no trigger. The default is true.
                    nullable: true
                    type: boolean
                  useServerSideApply:
                    description: Of a MutatingPolicy. Whether it may replace atomic
                      lists and maps.
                    nullable: true
                    type: boolean
                type: object
                x-kubernetes-preserve-unknown-fields: true
              failurePolicy:
                description: 'Whether a request is denied if the policy cannot be
                  evaluated. The default is Fail. Values: Fail, Ignore.'
                nullable: true
                type: string
              images:
                description: Further lists of images, read as images.NAME.
                items:
                  nullable: true
                  properties:
                    expression:
                      description: A CEL expression.
                      nullable: true
                      type: string
                    name:
                      description: Its name.
                      nullable: true
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
              matchConditions:
                description: The policy is skipped unless all of these are true.
                items:
                  nullable: true
                  properties:
                    expression:
                      description: A CEL expression.
                      nullable: true
                      type: string
                    name:
                      description: Its name.
                      nullable: true
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
              matchConstraints:
                description: The resources that the policy looks at.
                nullable: true
                properties:
                  excludeResourceRules:
                    description: It must fit none of these.
                    items:
                      nullable: true
                      properties:
                        apiGroups:
                          description: API groups. The core group is the empty text.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        apiVersions:
                          description: Versions.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        operations:
                          description: 'The operations. Values: CREATE, UPDATE, DELETE,
                            CONNECT, *.'
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resourceNames:
                          description: Only objects of these names.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resources:
                          description: Plurals in lower case, such as pods or pods/exec.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        scope:
                          description: 'Only resources of this scope. Values: Cluster,
                            Namespaced, *.'
                          nullable: true
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                    type: array
                  matchPolicy:
                    description: 'Whether requests in other versions of the resource
                      count. Values: Exact, Equivalent.'
                    nullable: true
                    type: string
                  namespaceSelector:
                    description: The labels of the resource's namespace.
                    nullable: true
                    properties:
                      matchExpressions:
                        description: Requirements that must all hold.
                        items:
                          nullable: true
                          properties:
                            key:
                              description: The label.
                              nullable: true
                              type: string
                            operator:
                              description: 'How the label is tested. Values: In, NotIn,
                                Exists, DoesNotExist.'
                              nullable: true
                              type: string
                            values:
                              description: For In and NotIn.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        nullable: true
                        type: array
                      matchLabels:
                        additionalProperties:
                          nullable: true
                          type: string
                        description: Labels that must have these values.
                        nullable: true
                        type: object
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  objectSelector:
                    description: The labels of the resource.
                    nullable: true
                    properties:
                      matchExpressions:
                        description: Requirements that must all hold.
                        items:
                          nullable: true
                          properties:
                            key:
                              description: The label.
                              nullable: true
                              type: string
                            operator:
                              description: 'How the label is tested. Values: In, NotIn,
                                Exists, DoesNotExist.'
                              nullable: true
                              type: string
                            values:
                              description: For In and NotIn.
                              items:
                                nullable: true
                                type: string
                              nullable: true
                              type: array
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        nullable: true
                        type: array
                      matchLabels:
                        additionalProperties:
                          nullable: true
                          type: string
                        description: Labels that must have these values.
                        nullable: true
                        type: object
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                  resourceRules:
                    description: A request must fit one of these.
                    items:
                      nullable: true
                      properties:
                        apiGroups:
                          description: API groups. The core group is the empty text.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        apiVersions:
                          description: Versions.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        operations:
                          description: 'The operations. Values: CREATE, UPDATE, DELETE,
                            CONNECT, *.'
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resourceNames:
                          description: Only objects of these names.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        resources:
                          description: Plurals in lower case, such as pods or pods/exec.
                          items:
                            nullable: true
                            type: string
                          nullable: true
                          type: array
                        scope:
                          description: 'Only resources of this scope. Values: Cluster,
                            Namespaced, *.'
                          nullable: true
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    nullable: true
                    type: array
                type: object
                x-kubernetes-preserve-unknown-fields: true
              matchImageReferences:
                description: The images that the policy is about.
                items:
                  nullable: true
                  properties:
                    expression:
                      description: A CEL expression about ref, in place of a pattern.
                      nullable: true
                      type: string
                    glob:
                      description: A pattern for the image.
                      nullable: true
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
              validationActions:
                description: 'What a violation leads to. The default is Deny. The
                  annotation usher/failure-action-overrides changes it by namespace.
                  Values: Deny, Audit, Warn.'
                items:
                  nullable: true
                  type: string
                nullable: true
                type: array
              validationConfigurations:
                description: What is asked of digests.
                nullable: true
                properties:
                  mutateDigest:
                    description: Whether the digest is added to the image.
                    nullable: true
                    type: boolean
                  required:
                    description: Whether each matching image must have been verified.
                    nullable: true
                    type: boolean
                  verifyDigest:
                    description: Whether the image must have a digest.
                    nullable: true
                    type: boolean
                type: object
                x-kubernetes-preserve-unknown-fields: true
              validations:
                description: Expressions that must be true.
                items:
                  nullable: true
                  properties:
                    expression:
                      description: A CEL expression that must be true.
                      nullable: true
                      type: string
                    message:
                      description: What the user is told if it is false.
                      nullable: true
                      type: string
                    messageExpression:
                      description: A CEL expression for the message. It goes before
                        message.
                      nullable: true
                      type: string
                    reason:
                      description: The reason in the denial's status, such as Forbidden.
                      nullable: true
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
              variables:
                description: Read as variables.NAME, and worked out when first read.
                items:
                  nullable: true
                  properties:
                    expression:
                      description: A CEL expression.
                      nullable: true
                      type: string
                    name:
                      description: Its name.
                      nullable: true
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
              webhookConfiguration:
                description: How the API server calls usher for this policy.
                nullable: true
                properties:
                  timeoutSeconds:
                    description: How long the API server waits, from 1 to 30.
                    nullable: true
                    type: integer
                type: object
                x-kubernetes-preserve-unknown-fields: true
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: false
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    - jsonPath: .status.conditionStatus.ready
      name: READY
      type: string
    name: v1beta1
    schema:
      openAPIV3Schema:
        properties:
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: policyexceptions.policies.kyverno.io
spec:
  group: policies.kyverno.io
  names:
    categories:
    - kyverno
    kind: PolicyException
    listKind: PolicyExceptionList
    plural: policyexceptions
    singular: policyexception
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.lastUsedTime
      name: LAST USED
      type: date
    - jsonPath: .status.expiryTime
      name: EXPIRES
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: Requests that some policies of the CEL kinds let pass.
        properties:
          spec:
            properties:
              allowedValues:
                description: The policy still runs, and reads these as exceptions.allowedValues.
                items:
                  nullable: true
                  type: string
                nullable: true
                type: array
              evaluationMode:
                description: 'The mode of the policies that it is for. Values: Kubernetes,
                  JSON, HTTP, Envoy.'
                nullable: true
                type: string
              expiresAt:
                description: The time from which it no longer counts, such as 2030-01-31T15:30:00Z.
                nullable: true
                type: string
              images:
                description: The policy still runs, and reads these as exceptions.allowedImages.
                items:
                  nullable: true
                  type: string
                nullable: true
                type: array
              matchConditions:
                description: The exception applies if all of these are true.
                items:
                  nullable: true
                  properties:
                    expression:
                      description: A CEL expression.
                      nullable: true
                      type: string
                    name:
                      description: Its name.
                      nullable: true
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
              policyRefs:
                description: The policies that are waived.
                items:
                  nullable: true
                  properties:
                    kind:
                      description: Its kind, such as ValidatingPolicy.
                      nullable: true
                      type: string
                    name:
                      description: The policy's name.
                      nullable: true
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
              properties:
                additionalProperties:
                  nullable: true
                  type: string
                description: Notes such as a reason or a ticket, which reports show.
                nullable: true
                type: object
              reportResult:
                description: 'The result in reports. The default is skip. Values:
                  skip, pass.'
                nullable: true
                type: string
              validations:
                description: What a request must meet to be granted the exception.
                items:
                  nullable: true
                  properties:
                    expression:
                      description: A CEL expression that must be true.
                      nullable: true
                      type: string
                    message:
                      description: What the user is told if it is false.
                      nullable: true
                      type: string
                    messageExpression:
                      description: A CEL expression for the message. It goes before
                        message.
                      nullable: true
                      type: string
                    reason:
                      description: The reason in the denial's status, such as Forbidden.
                      nullable: true
                      type: string
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: false
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .status.lastUsedTime
      name: LAST USED
      type: date
    - jsonPath: .status.expiryTime
      name: EXPIRES
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        properties:
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .status.lastUsedTime
      name: LAST USED
      type: date
    - jsonPath: .status.expiryTime
      name: EXPIRES
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        properties:
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            type: object
            x-kubernetes-preserve-unknown-fields: true
        required:
        - spec
        type: object
    served: true
    storage: false
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: policyreports.wgpolicyk8s.io
spec:
  group: wgpolicyk8s.io
  names:
    kind: PolicyReport
    listKind: PolicyReportList
    plural: policyreports
    shortNames:
    - polr
    singular: policyreport
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .scope.kind
      name: KIND
      type: string
    - jsonPath: .scope.name
      name: NAME
      type: string
    - jsonPath: .summary.pass
      name: PASS
      type: integer
    - jsonPath: .summary.fail
      name: FAIL
      type: integer
    - jsonPath: .summary.warn
      name: WARN
      type: integer
    - jsonPath: .summary.error
      name: ERROR
      type: integer
    - jsonPath: .summary.skip
      name: SKIP
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    name: v1alpha2
    schema:
      openAPIV3Schema:
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusterpolicyreports.wgpolicyk8s.io
spec:
  group: wgpolicyk8s.io
  names:
    kind: ClusterPolicyReport
    listKind: ClusterPolicyReportList
    plural: clusterpolicyreports
    shortNames:
    - cpolr
    singular: clusterpolicyreport
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .scope.kind
      name: KIND
      type: string
    - jsonPath: .scope.name
      name: NAME
      type: string
    - jsonPath: .summary.pass
      name: PASS
      type: integer
    - jsonPath: .summary.fail
      name: FAIL
      type: integer
    - jsonPath: .summary.warn
      name: WARN
      type: integer
    - jsonPath: .summary.error
      name: ERROR
      type: integer
    - jsonPath: .summary.skip
      name: SKIP
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    name: v1alpha2
    schema:
      openAPIV3Schema:
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: reports.openreports.io
spec:
  group: openreports.io
  names:
    kind: Report
    listKind: ReportList
    plural: reports
    shortNames:
    - reps
    singular: report
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .scope.kind
      name: KIND
      type: string
    - jsonPath: .scope.name
      name: NAME
      type: string
    - jsonPath: .summary.pass
      name: PASS
      type: integer
    - jsonPath: .summary.fail
      name: FAIL
      type: integer
    - jsonPath: .summary.warn
      name: WARN
      type: integer
    - jsonPath: .summary.error
      name: ERROR
      type: integer
    - jsonPath: .summary.skip
      name: SKIP
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusterreports.openreports.io
spec:
  group: openreports.io
  names:
    kind: ClusterReport
    listKind: ClusterReportList
    plural: clusterreports
    shortNames:
    - creps
    singular: clusterreport
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .scope.kind
      name: KIND
      type: string
    - jsonPath: .scope.name
      name: NAME
      type: string
    - jsonPath: .summary.pass
      name: PASS
      type: integer
    - jsonPath: .summary.fail
      name: FAIL
      type: integer
    - jsonPath: .summary.warn
      name: WARN
      type: integer
    - jsonPath: .summary.error
      name: ERROR
      type: integer
    - jsonPath: .summary.skip
      name: SKIP
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: AGE
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        type: object
        x-kubernetes-preserve-unknown-fields: true
    served: true
    storage: true

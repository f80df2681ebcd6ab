apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: databases.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Database, plural: databases}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}}
    schema:
      openAPIV3Schema:
        type: object
        required: [spec]
        properties:
          spec:
            type: object
            required: [engine, size]
            x-kubernetes-validations: [{rule: self.minReplicas <= self.maxReplicas, message: min is above max}]
            properties:
              engine: {type: string, enum: [Postgres, MySQL]}
              size: {x-kubernetes-int-or-string: true, pattern: "^[0-9]+(Mi|Gi)$"}
              minReplicas: {type: integer, minimum: 1, default: 1}
              maxReplicas: {type: integer, format: int32, maximum: 9, default: 3}
              ratio: {type: number, minimum: 0, exclusiveMinimum: true}
              paused: {type: boolean}
              owner: {type: string, minLength: 2, maxLength: 20, nullable: true}
              expires: {type: string, format: date-time}
              address: {type: string, format: ipv4}
              key: {type: string, format: byte}
              zones: {type: array, minItems: 1, maxItems: 2, x-kubernetes-list-type: set, items: {type: string}}
              settings: {type: object, additionalProperties: {type: string}}
              extra: {type: object, x-kubernetes-preserve-unknown-fields: true}
              template: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
              backup:
                type: object
                oneOf: [{required: [bucket]}, {required: [claim]}]
                properties: {bucket: {type: string}, claim: {type: string}}
              users:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items:
                  type: object
                  required: [name]
                  properties: {name: {type: string, pattern: "^[a-z]+$"}, role: {type: string, default: reader}}
---
apiVersion: example.com/v1
kind: Database
metadata: {name: orders, labels: {team: a}, finalizers: [example.com/backup]}
spec:
  engine: Postgres
  size: 10Gi
  minReplicas: 2
  maxReplicas: 3
  ratio: 0.5
  paused: false
  owner: shop
  expires: "2030-01-31T12:00:00Z"
  address: 10.0.0.1
  key: a2V5
  zones: [a, b]
  settings: {timeout: "30"}
  extra: {anything: [1, a]}
  template: {apiVersion: v1, kind: ConfigMap, metadata: {name: orders, labels: {team: a}}}
  backup: {bucket: backups}
  users: [{name: shop, role: writer}, {name: report}]
---
# This one is never installed, so that its mutations can be created.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: queues.example.com}
spec:
  group: example.com
  scope: Cluster
  names: {kind: Queue, listKind: QueueList, plural: queues, singular: queue, shortNames: [qu], categories: [all]}
  conversion:
    strategy: Webhook
    webhook: {conversionReviewVersions: [v1], clientConfig: {service: {name: queues, namespace: queues, path: /convert}}}
  versions:
  - name: v1alpha1
    served: true
    storage: false
    deprecated: true
    deprecationWarning: Use v1
    schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
  - name: v1
    served: true
    storage: true
    additionalPrinterColumns: [{name: Size, type: integer, jsonPath: .spec.size}]
    subresources: {scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.size}}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            required: [size]
            properties:
              size: {type: integer, minimum: 1, default: 1}
              mode: {type: string, enum: [fast, safe], default: safe, pattern: "^[a-z]+$"}
              tags: {type: object, x-kubernetes-map-type: atomic, additionalProperties: {type: string}}
              port: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]}
              topics:
                type: array
                x-kubernetes-list-type: map
                x-kubernetes-list-map-keys: [name]
                items: {type: object, required: [name], properties: {name: {type: string}}}

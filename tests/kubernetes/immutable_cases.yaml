# Each document is an object and updates of it. An update is a JSON merge patch of the object, or a pair of them:
# one that gives the old manifest and one that gives the new.
object:
  apiVersion: apps/v1
  kind: Deployment
  spec:
    selector: {matchLabels: {app: a}}
    template: {metadata: {labels: {app: a, tier: ""}}, spec: {containers: [{name: a, image: a}]}}
refused:
- {spec: {selector: {matchLabels: {tier: ""}}}}
- {spec: {selector: {matchLabels: null, matchExpressions: [{key: app, operator: In, values: [a]}]}}}
- [{kind: DaemonSet}, {kind: DaemonSet, spec: {selector: {matchLabels: {tier: ""}}}}]
- [{kind: ReplicaSet}, {kind: ReplicaSet, spec: {selector: {matchLabels: {tier: ""}}}}]
accepted:
- {spec: {selector: {matchExpressions: []}, replicas: 3, template: {metadata: {labels: {more: b}}}}}
---
object:
  apiVersion: apps/v1
  kind: StatefulSet
  spec:
    serviceName: a
    selector: {matchLabels: {app: a}}
    template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: a}]}}
    volumeClaimTemplates: [{metadata: {name: d}, spec: &claim {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
refused:
- {spec: {serviceName: b}}
- {spec: {podManagementPolicy: Parallel}}
- {spec: {volumeClaimTemplates: null}}
- {spec: {volumeClaimTemplates: [{metadata: {name: d, labels: {chart: v2}}, spec: *claim}]}}
- {spec: {volumeClaimTemplates: [{metadata: {name: d}, spec: {<<: *claim, storageClassName: ""}}]}}
- {spec: {volumeClaimTemplates: [{metadata: {name: d}, spec: {<<: *claim, resources: {requests: {storage: 2Gi}}}}]}}
accepted:
- {spec: {podManagementPolicy: OrderedReady, replicas: 2, minReadySeconds: 5}}
- spec:
    volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: d, creationTimestamp: null, annotations: {}}
      spec: {<<: *claim, volumeMode: Filesystem, resources: {requests: {storage: 1024Mi}}}
      status: {phase: Pending}
---
object:
  apiVersion: batch/v1
  kind: Job
  spec:
    template: {spec: {restartPolicy: Never, serviceAccountName: a, containers: [{name: a, image: "a:1"}]}}
refused:
- {spec: {template: {spec: {containers: [{name: a, image: "a:2"}]}}}}
- {spec: {template: {spec: {containers: [{name: a, image: "a:1", imagePullPolicy: Always}]}}}}
- {spec: {template: {spec: {automountServiceAccountToken: false}}}}
- {spec: {template: {spec: {nodeSelector: {zone: a}}}}}
- {spec: {template: {metadata: {annotations: {checksum: b}}}}}
- {spec: {completions: 2}}
- {spec: {completions: 1, completionMode: Indexed}}
- {spec: {podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}}}
accepted:
- {spec: {completions: 1, completionMode: NonIndexed, parallelism: 2, backoffLimit: 1, ttlSecondsAfterFinished: 5}}
- [{spec: {suspend: true}}, {spec: {suspend: true, template: {spec: {nodeSelector: {zone: a}}}}}]
- [{spec: {completionMode: Indexed, completions: 2, parallelism: 2}}, {spec: {completionMode: Indexed, completions: 3, parallelism: 3}}]
- - spec:
      template:
        spec:
          volumes: [{name: v, configMap: {name: c}}, {name: e}]
          containers:
          - name: a
            image: a
            ports: [{containerPort: 80}]
            resources: {limits: {cpu: 0.5}}
            env: [{name: A}, {name: B, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]
            livenessProbe: {httpGet: {port: 80}}
  - spec:
      template:
        spec:
          {dnsPolicy: ClusterFirst, terminationGracePeriodSeconds: 30, securityContext: {}, hostNetwork: false,
           serviceAccount: a, tolerations: [],
           volumes: [{name: v, configMap: {name: c, defaultMode: 420}}, {name: e, emptyDir: {}}],
           containers: [{
             name: a, image: a, imagePullPolicy: Always, terminationMessagePolicy: File,
             ports: [{containerPort: 80, protocol: TCP}], resources: {limits: {cpu: 500m}},
             env: [{name: A, value: ""}, {name: B, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: metadata.name}}}],
             livenessProbe: {httpGet: {port: 80, path: /, scheme: HTTP}, periodSeconds: 10}}]}
---
object: {apiVersion: v1, kind: Pod, spec: {containers: [{name: a, image: a}]}}
refused:
- {spec: {containers: [{name: a, image: a, args: [b]}]}}
- {spec: {restartPolicy: Never}}
accepted:
- {spec: {containers: [{name: a, image: "b:1"}], activeDeadlineSeconds: 5, restartPolicy: Always}}
---
object: {apiVersion: v1, kind: Service, spec: {ports: [{port: 80}]}}
refused:
- {spec: {clusterIP: None}}
- [{spec: {type: LoadBalancer, loadBalancerClass: a}}, {spec: {type: LoadBalancer, loadBalancerClass: b}}]
accepted:
- {spec: {type: LoadBalancer, loadBalancerClass: a}}
- {spec: {clusterIP: ""}}
- [{spec: {clusterIP: None}}, {}]
- [{spec: {type: ExternalName, externalName: a.example}}, {spec: {clusterIP: None}}]
---
object:
  apiVersion: v1
  kind: PersistentVolumeClaim
  spec: {accessModes: [ReadWriteOnce], storageClassName: a, resources: {requests: {storage: 2Gi}}}
refused:
- {spec: {storageClassName: b}}
- {spec: {storageClassName: null}}
- {spec: {accessModes: [ReadWriteMany]}}
- {spec: {volumeMode: Block}}
- {spec: {resources: {requests: {storage: 2G}}}}
- [{spec: {volumeName: a}}, {spec: {volumeName: b}}]
accepted:
- {spec: {volumeMode: Filesystem, volumeName: a, resources: {requests: {storage: 2048Mi}}}}
- [{spec: {storageClassName: null}}, {}]
---
object:
  apiVersion: v1
  kind: PersistentVolume
  spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, nfs: {server: a, path: /a}}
refused:
- {spec: {nfs: {server: b}}}
- {spec: {nfs: null, hostPath: {path: /a}}}
- {spec: {volumeMode: Block}}
accepted:
- {spec: {capacity: {storage: 2Gi}, accessModes: [ReadWriteMany], storageClassName: b, nfs: {readOnly: false}}}
---
object: {apiVersion: v1, kind: ConfigMap, immutable: true, data: {a: b}}
refused: [{data: {a: c}}, {data: {c: ""}}, {immutable: false}, {immutable: null}]
accepted: [{metadata: {labels: {a: b}}}, [{immutable: false}, {data: {a: c}}]]
---
object: {apiVersion: v1, kind: Secret, immutable: true, data: {a: Yg==}}
refused:
- {data: {a: Yw==}}
- {stringData: {c: d}}
- {data: null}
- [{immutable: null}, {immutable: null, type: example.com/other}]
accepted:
- {type: Opaque, stringData: {a: b}}
- [{stringData: {c: d}}, {}]
- [{immutable: null}, {data: {a: Yw==}}]
---
object: {apiVersion: storage.k8s.io/v1, kind: StorageClass, provisioner: a, parameters: {type: a}}
refused: [{provisioner: b}, {parameters: {type: b}}, {reclaimPolicy: Retain}, {volumeBindingMode: WaitForFirstConsumer}]
accepted: [{reclaimPolicy: Delete, volumeBindingMode: Immediate, allowVolumeExpansion: true, mountOptions: [a]}]
---
object: {apiVersion: storage.k8s.io/v1, kind: CSIDriver, spec: {}}
refused: [{spec: {attachRequired: false}}, {spec: {volumeLifecycleModes: [Ephemeral]}}]
accepted: [{spec: {attachRequired: true, volumeLifecycleModes: [Persistent], podInfoOnMount: true}}]
---
object: {apiVersion: storage.k8s.io/v1, kind: VolumeAttributesClass, driverName: a, parameters: {a: b}}
refused: [{driverName: b}, {parameters: {a: c}}]
accepted: [{metadata: {labels: {a: b}}}]
---
object: {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, value: 1}
refused: [{value: 0}, {preemptionPolicy: Never}]
accepted: [{description: a, preemptionPolicy: PreemptLowerPriority}]
---
object: {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, roleRef: {kind: Role, name: a}}
refused: [{roleRef: {name: b}}, {roleRef: {kind: ClusterRole}}]
accepted: [{roleRef: {apiGroup: rbac.authorization.k8s.io}, subjects: [{kind: User, name: a}]}]
---
object: {apiVersion: networking.k8s.io/v1, kind: IngressClass, spec: {controller: example.com/a}}
refused: [{spec: {controller: example.com/b}}]
accepted: [{spec: {parameters: {kind: A, name: a}}}]
---
object: {apiVersion: node.k8s.io/v1, kind: RuntimeClass, handler: a}
refused: [{handler: b}]
accepted: [{scheduling: {nodeSelector: {a: b}}}]
---
object: {apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, addressType: IPv4}
refused: [{addressType: IPv6}]
accepted: [{ports: [{port: 80}]}]
---
object: {apiVersion: v1, kind: ResourceQuota, spec: {scopes: [BestEffort, Terminating]}}
refused: [{spec: {scopes: [BestEffort]}}]
accepted: [{spec: {scopes: [Terminating, BestEffort]}}]
---
object: {apiVersion: immutable.example.com/v1, kind: Disk, spec: {zone: a, size: 1}}
refused: [{spec: {zone: b}}, {spec: {tier: fast}}]
accepted: [{spec: {size: 2, tier: slow}}, {spec: {zone: null}}]

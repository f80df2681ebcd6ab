apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
  labels: {app.kubernetes.io/name: shop}
  annotations: {example.com/owner: Team Shop}
  finalizers: [example.com/drain]
spec:
  replicas: 2
  minReadySeconds: 5
  progressDeadlineSeconds: 90
  revisionHistoryLimit: 3
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 25%, maxUnavailable: 0}}
  selector:
    matchLabels: {app: shop}
    matchExpressions: [{key: tier, operator: In, values: [web]}]
  template:
    metadata:
      labels: {app: shop, tier: web}
      annotations: {checksum/config: abc}
    spec:
      serviceAccountName: shop
      automountServiceAccountToken: false
      imagePullSecrets: [{name: registry}]
      restartPolicy: Always
      terminationGracePeriodSeconds: 40
      initContainers:
      - {name: migrate, image: "shop:1", command: [migrate], volumeMounts: [{name: cache, mountPath: /cache}]}
      - {name: proxy, image: "proxy:1", restartPolicy: Always, startupProbe: {tcpSocket: {port: 15000}}}
      containers:
      - name: shop
        image: shop:1
        imagePullPolicy: IfNotPresent
        args: [--port, "8080"]
        terminationMessagePolicy: FallbackToLogsOnError
        ports:
        - {name: http, containerPort: 8080, protocol: TCP}
        - {name: metrics, containerPort: 9090}
        env:
        - {name: MODE, value: live}
        - {name: POD, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: metadata.name}}}
        - {name: TIER, valueFrom: {fieldRef: {fieldPath: "metadata.labels['tier']"}}}
        - {name: CPUS, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: 1m}}}
        - {name: TOKEN, valueFrom: {secretKeyRef: {name: shop, key: token, optional: true}}}
        - {name: LEVEL, valueFrom: {configMapKeyRef: {name: shop, key: log.level}}}
        envFrom:
        - {prefix: APP_, configMapRef: {name: shop}}
        - {secretRef: {name: shop}}
        resources:
          requests: {cpu: 250m, memory: 128Mi, example.com/gpu: 1}
          limits: {cpu: 1, memory: 1Gi, ephemeral-storage: 1Gi, example.com/gpu: 1}
        resizePolicy: [{resourceName: cpu, restartPolicy: NotRequired}]
        livenessProbe:
          httpGet: {path: /live, port: http, scheme: HTTP, httpHeaders: [{name: X-Probe, value: live}]}
          initialDelaySeconds: 5
          successThreshold: 1
          terminationGracePeriodSeconds: 10
        readinessProbe: {grpc: {port: 9000}, periodSeconds: 5, timeoutSeconds: 2, failureThreshold: 3}
        startupProbe: {exec: {command: [ready]}}
        lifecycle: {preStop: {sleep: {seconds: 5}}, postStart: {exec: {command: [warm]}}}
        securityContext:
          allowPrivilegeEscalation: false
          privileged: false
          runAsUser: 1000
          procMount: Default
          capabilities: {drop: [ALL]}
          seccompProfile: {type: Localhost, localhostProfile: profiles/shop.json}
        volumeMounts:
        - {name: config, mountPath: /etc/shop.yaml, subPath: shop.yaml, readOnly: true}
        - {name: cache, mountPath: /cache, subPathExpr: $(POD), mountPropagation: None}
      volumes:
      - {name: cache, emptyDir: {medium: Memory, sizeLimit: 64Mi}}
      - {name: config, configMap: {name: shop, defaultMode: 420, items: [{key: shop.yaml, path: shop.yaml, mode: 256}]}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
  updateStrategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 10%, maxSurge: 0}}
  revisionHistoryLimit: 2
  selector: {matchLabels: {app: agent}}
  template:
    metadata:
      labels: {app: agent}
      annotations: {container.apparmor.security.beta.kubernetes.io/agent: runtime/default}
    spec:
      hostNetwork: true
      hostPID: true
      shareProcessNamespace: false
      priorityClassName: system-node-critical
      runtimeClassName: runc
      dnsPolicy: None
      dnsConfig: {nameservers: [10.0.0.10], searches: [svc.cluster.local], options: [{name: ndots, value: "2"}]}
      hostAliases: [{ip: 10.0.0.1, hostnames: [gateway.internal]}]
      nodeSelector: {kubernetes.io/os: linux}
      os: {name: linux}
      tolerations:
      - {operator: Exists}
      - {key: dedicated, operator: Equal, value: infra, effect: NoSchedule}
      - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 60}
      containers:
      - name: agent
        image: agent:1
        ports: [{containerPort: 9100, hostPort: 9100}]
        securityContext: {privileged: true}
        resources: {limits: {memory: 1Gi, hugepages-2Mi: 4Mi}}
        volumeMounts:
        - {name: root, mountPath: /host, mountPropagation: Bidirectional}
        - {name: tls, mountPath: /tls, readOnly: true, recursiveReadOnly: IfPossible}
        volumeDevices: [{name: disk, devicePath: /dev/disk}]
      volumes:
      - {name: root, hostPath: {path: /, type: Directory}}
      - {name: disk, persistentVolumeClaim: {claimName: disk}}
      - {name: tls, secret: {secretName: tls, defaultMode: 256, items: [{key: tls.crt, path: certs/tls.crt}]}}
      - {name: share, nfs: {server: nas, path: /share}}
      - {name: vault, csi: {driver: secrets.csi.example.com, nodePublishSecretRef: {name: vault}}}
      - name: scratch
        ephemeral:
          volumeClaimTemplate:
            metadata: {labels: {use: scratch}}
            spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
      - name: identity
        projected:
          sources:
          - serviceAccountToken: {path: token, expirationSeconds: 3600}
          - configMap: {name: ca, items: [{key: ca.crt, path: ca.crt}]}
          - secret: {name: tls}
          - downwardAPI:
              items:
              - {path: labels, fieldRef: {fieldPath: metadata.labels}}
              - {path: memory, resourceFieldRef: {containerName: agent, resource: limits.memory, divisor: 1Mi}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: store}
spec:
  serviceName: store
  replicas: 3
  podManagementPolicy: Parallel
  ordinals: {start: 1}
  updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 1}}
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Retain, whenScaled: Delete}
  selector: {matchLabels: {app: store}}
  template:
    metadata: {labels: {app: store}}
    spec:
      restartPolicy: Always
      containers:
      - name: store
        image: store:1
        ports: [{name: sql, containerPort: 5432}]
        volumeMounts: [{name: data, mountPath: /data}, {name: tmp, mountPath: /tmp}]
      volumes: [{name: tmp, emptyDir: {}}]
  volumeClaimTemplates:
  - metadata: {name: data, labels: {app: store}}
    spec: {accessModes: [ReadWriteOnce], storageClassName: fast, resources: {requests: {storage: 10Gi}}}
---
apiVersion: v1
kind: Pod
metadata: {name: debug}
spec:
  hostname: debug
  subdomain: tools
  activeDeadlineSeconds: 600
  restartPolicy: Never
  preemptionPolicy: PreemptLowerPriority
  readinessGates: [{conditionType: example.com/ready}]
  schedulingGates: [{name: example.com/quota}]
  containers: [{name: debug, image: "debug:1", ports: [{containerPort: 80, hostPort: 8080}]}]
  securityContext:
    runAsGroup: 1000
    fsGroup: 1000
    fsGroupChangePolicy: OnRootMismatch
    supplementalGroups: [5]
    seccompProfile: {type: RuntimeDefault}
    appArmorProfile: {type: RuntimeDefault}
    sysctls: [{name: net.core.somaxconn, value: "1024"}]
  topologySpreadConstraints:
  - maxSkew: 1
    minDomains: 2
    topologyKey: topology.kubernetes.io/zone
    whenUnsatisfiable: DoNotSchedule
    nodeTaintsPolicy: Honor
    matchLabelKeys: [pod-template-hash]
    labelSelector: {matchLabels: {app: debug}}
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms:
        - matchExpressions: [{key: zone, operator: In, values: [a]}, {key: cores, operator: Gt, values: ["4"]}]
          matchFields: [{key: metadata.name, operator: NotIn, values: [node-1]}]
      preferredDuringSchedulingIgnoredDuringExecution:
      - {weight: 10, preference: {matchExpressions: [{key: ssd, operator: Exists}, {key: a, operator: In, values: [b]}]}}
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
      - topologyKey: kubernetes.io/hostname
        namespaces: [tools]
        labelSelector: {matchExpressions: [{key: app, operator: In, values: [debug]}]}
      preferredDuringSchedulingIgnoredDuringExecution:
      - {weight: 100, podAffinityTerm: {topologyKey: zone, namespaceSelector: {matchLabels: {team: a}}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: import}
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 2
  backoffLimitPerIndex: 1
  maxFailedIndexes: 2
  activeDeadlineSeconds: 600
  ttlSecondsAfterFinished: 60
  podReplacementPolicy: Failed
  successPolicy: {rules: [{succeededIndexes: 0-2, succeededCount: 2}]}
  podFailurePolicy:
    rules:
    - {action: FailIndex, onExitCodes: {containerName: import, operator: In, values: [1, 42]}}
    - {action: Ignore, onPodConditions: [{type: DisruptionTarget, status: "True"}]}
  template:
    metadata: {labels: {app: import}}
    spec: {restartPolicy: Never, containers: [{name: import, image: "import:1"}]}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: backup}
spec:
  schedule: "*/15 2-4 * * MON"
  timeZone: Europe/Berlin
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 60
  successfulJobsHistoryLimit: 1
  suspend: false
  jobTemplate:
    metadata: {labels: {app: backup}}
    spec:
      backoffLimit: 2
      template:
        metadata: {labels: {app: backup}}
        spec: {restartPolicy: OnFailure, containers: [{name: backup, image: "backup:1"}]}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: plain}
spec:
  selector: {matchLabels: {app: plain}}
  template: {metadata: {labels: {app: plain}}, spec: {containers: [{name: plain, image: plain}]}}
---
apiVersion: v1
kind: ReplicationController
metadata: {name: old}
spec:
  replicas: 1
  selector: {app: old}
  template: {metadata: {labels: {app: old}}, spec: {containers: [{name: old, image: old}]}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: shop}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: shop}
  minReplicas: 2
  maxReplicas: 10
  metrics:
  - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 70}}}
  - {type: ContainerResource, containerResource: {name: memory, container: shop, target: {type: AverageValue, averageValue: 1Gi}}}
  - {type: Pods, pods: {metric: {name: requests}, target: {type: AverageValue, averageValue: "100"}}}
  - {type: External, external: {metric: {name: queue, selector: {matchLabels: {queue: a}}}, target: {type: Value, value: 30}}}
  - type: Object
    object:
      describedObject: {apiVersion: networking.k8s.io/v1, kind: Ingress, name: shop}
      metric: {name: hits}
      target: {type: Value, value: 2k}
  behavior:
    scaleDown: {stabilizationWindowSeconds: 300, selectPolicy: Min, policies: [{type: Percent, value: 10, periodSeconds: 60}]}
---
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata: {name: store}
spec: {scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: store}, maxReplicas: 3, targetCPUUtilizationPercentage: 80}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: shop}
spec: {minAvailable: 50%, unhealthyPodEvictionPolicy: AlwaysAllow, selector: {matchLabels: {app: shop}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: store}
spec: {maxUnavailable: 1, selector: {matchExpressions: [{key: app, operator: Exists}]}}

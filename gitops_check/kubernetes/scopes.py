"""Whether well-known kinds are namespaced, for when no cluster can say."""

# A group, its cluster-scoped kinds, and after the bar its namespaced ones. * stands for every other kind.
_TABLE = """
core: ComponentStatus Namespace Node PersistentVolume | *
admissionregistration.k8s.io: * |
apiextensions.k8s.io: * |
apiregistration.k8s.io: * |
apps: | *
autoscaling: | *
autoscaling.k8s.io: | *
batch: | *
certificates.k8s.io: CertificateSigningRequest ClusterTrustBundle | *
coordination.k8s.io: | *
discovery.k8s.io: | *
extensions: PodSecurityPolicy | *
flowcontrol.apiserver.k8s.io: * |
networking.k8s.io: IngressClass IPAddress ServiceCIDR | *
node.k8s.io: * |
policy: PodSecurityPolicy | *
rbac.authorization.k8s.io: ClusterRole ClusterRoleBinding | *
resource.k8s.io: DeviceClass DeviceTaintRule ResourceSlice | ResourceClaim ResourceClaimTemplate
scheduling.k8s.io: PriorityClass |
storage.k8s.io: * | CSIStorageCapacity
snapshot.storage.k8s.io: VolumeSnapshotClass VolumeSnapshotContent | VolumeSnapshot
gateway.networking.k8s.io: GatewayClass | *
argoproj.io: ClusterAnalysisTemplate ClusterWorkflowTemplate | *
kargo.akuity.io: ClusterConfig ClusterPromotionTask Project | ProjectConfig PromotionTask Stage Warehouse
cert-manager.io: ClusterIssuer | *
trust.cert-manager.io: Bundle |
external-secrets.io: ClusterExternalSecret ClusterPushSecret ClusterSecretStore | *
bitnami.com: | SealedSecret
secrets-store.csi.x-k8s.io: | *
monitoring.coreos.com: | *
grafana.integreatly.org: | *
opentelemetry.io: | Instrumentation OpenTelemetryCollector
networking.istio.io: | *
security.istio.io: | *
telemetry.istio.io: | *
traefik.io: | *
traefik.containo.us: | *
metallb.io: | *
cilium.io: CiliumBGPAdvertisement CiliumBGPClusterConfig CiliumBGPPeerConfig CiliumBGPPeeringPolicy |
cilium.io: CiliumClusterwideNetworkPolicy CiliumL2AnnouncementPolicy CiliumLoadBalancerIPPool | CiliumNetworkPolicy
kyverno.io: ClusterCleanupPolicy ClusterPolicy GlobalContextEntry | CleanupPolicy Policy PolicyException
templates.gatekeeper.sh: * |
constraints.gatekeeper.sh: * |
keda.sh: ClusterTriggerAuthentication | ScaledJob ScaledObject TriggerAuthentication
karpenter.sh: * |
karpenter.k8s.aws: * |
apiextensions.crossplane.io: CompositeResourceDefinition Composition EnvironmentConfig |
pkg.crossplane.io: * |
postgresql.cnpg.io: ClusterImageCatalog | *
kafka.strimzi.io: | *
ceph.rook.io: | *
longhorn.io: | *
velero.io: | *
tekton.dev: ClusterTask | *
cluster.x-k8s.io: | *
source.toolkit.fluxcd.io: | *
helm.toolkit.fluxcd.io: | *
kustomize.toolkit.fluxcd.io: | *
operators.coreos.com: OLMConfig Operator | *
config.openshift.io: * |
console.openshift.io: * |
route.openshift.io: | *
security.openshift.io: SecurityContextConstraints |
user.openshift.io: * |
"""

_KNOWN = {
    ("" if group == "core" else group, kind): bool(namespaced)
    for group, _, kinds in (line.partition(":") for line in _TABLE.strip().splitlines())
    for namespaced, names in enumerate(kinds.split("|"))
    for kind in names.split()
}


def well_known_scope(group: str, kind: str) -> bool | None:
    """True if namespaced."""
    return _KNOWN.get((group, kind), _KNOWN.get((group, "*")))

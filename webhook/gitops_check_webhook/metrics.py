"""Everything that /metrics serves."""

from functools import partial
from itertools import product

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

REGISTRY = CollectorRegistry()
ProcessCollector(registry=REGISTRY)

_counter = partial(Counter, namespace="gitops_check", registry=REGISTRY)
_gauge = partial(Gauge, namespace="gitops_check", registry=REGISTRY)

ADMISSIONS = _counter("admissions", "Reviews answered.", ["operation", "outcome", "dry_run"])
# These exist from the start, since Prometheus cannot see the rise with which a series is born.
for _labels in product(("CREATE", "UPDATE"), ("admitted", "unverified", "denied", "would-deny"), ("false", "true")):
    ADMISSIONS.labels(*_labels)
FINDINGS = _counter("admission_findings", "Findings in those answers.", ["rule", "severity"])
DENIALS = _counter(
    "denials", "Requests that were denied, or would have been, by rule.", ["project", "rule", "outcome", "dry_run"]
)
SUPPRESSED = _counter("admission_suppressed", "Findings that a setting dropped or lowered.", ["rule", "action"])
SECONDS = Histogram(
    "gitops_check_admission_seconds",
    "Time taken to answer a review.",
    buckets=(0.002, 0.01, 0.05, 0.25, 1, 2.5, 5, 10, 30),
    registry=REGISTRY,
)
REFUSED = _counter("refused_requests", "Requests that were malformed or not from the API server.", ["code"])
CRASHES = _counter("crashes", "Unexpected errors, each logged with its traceback.", ["part"])
READY = _gauge("ready", "1 while this replica is ready.")
WATCH_LOADS = _counter("watch_loads", "Full loads of a watched collection.", ["resource"])
CERTIFICATE_EXPIRY = _gauge("certificate_expiry_timestamp_seconds", "When the serving certificate ends.")
REPAIRS = _counter("configuration_writes", "Writes of the webhook configuration's caBundle or path.")

AUDIT_LEADER = _gauge("audit_leader", "1 on the replica that audits.")
AUDIT_FINISHED = _gauge("audit_finished_timestamp_seconds", "When this replica last finished an audit.")
AUDIT_APPLICATIONS = _gauge("audit_applications", "Applications by their verdict in the last audit.", ["verdict"])
AUDIT_FINDINGS = _gauge("audit_findings", "Findings of the last audit.", ["application", "rule", "severity"])
AUDIT_PROJECTS = _gauge("audit_project_applications", "The same Applications by project.", ["project", "verdict"])
AUDIT_BROKEN = _gauge(
    "audit_broken", "1 for each rule that something fails.", ["project", "kind", "application", "rule", "state"]
)
AUDIT_SUPPRESSED = _gauge(
    "audit_suppressed", "Findings of the last audit that a setting dropped or lowered.", ["project", "rule", "action"]
)

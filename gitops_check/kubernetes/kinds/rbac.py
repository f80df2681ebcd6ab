"""Roles and their bindings."""

from gitops_check.kubernetes.kinds.checks import (
    REQUIRED,
    Check,
    each,
    equals,
    fields,
    forbidden,
    must_be,
    needs,
    one_of,
    required,
    when,
)
from gitops_check.kubernetes.kinds.common import DNS_SUBDOMAIN, PATH_SEGMENT, SELECTOR
from gitops_check.kubernetes.kinds.field import Field

_GROUP = "rbac.authorization.k8s.io"


def _rule(*, namespaced: bool) -> Check:
    def check_rule(rule: Field) -> None:
        if not rule["nonResourceURLs"]:
            for name in ("apiGroups", "resources"):
                if not rule[name]:
                    rule[name].missing(
                        hint='for the core group, write apiGroups: [""]' if name == "apiGroups" else None
                    )
        elif namespaced:
            rule["nonResourceURLs"].conflict("in a Role", "move the rule to a ClusterRole")
        elif rule["apiGroups"] or rule["resources"] or rule["resourceNames"]:
            rule["nonResourceURLs"].conflict("in a rule for resources", "make it a rule of its own")

    return fields(check_rule, verbs=REQUIRED)


ROLE = fields(rules=each(_rule(namespaced=True)))
CLUSTER_ROLE = fields(
    rules=each(_rule(namespaced=False)), aggregationRule=fields(clusterRoleSelectors=required(each(SELECTOR)))
)


def _binding(role_kind: Check, service_account: Check) -> Check:
    subject = fields(
        when(
            equals("kind", "ServiceAccount"),
            fields(service_account, name=DNS_SUBDOMAIN, apiGroup=forbidden("for a ServiceAccount")),
        ),
        when(equals("kind", "User Group"), fields(apiGroup=must_be(_GROUP, "for a User or a Group"))),
        kind=required(one_of("ServiceAccount User Group")),
        name=REQUIRED,
    )
    role = fields(apiGroup=must_be(_GROUP, "in a binding"), kind=required(role_kind), name=required(PATH_SEGMENT))
    return fields(roleRef=required(role), subjects=each(subject))


ROLE_BINDING = _binding(one_of("Role ClusterRole"), fields())
CLUSTER_ROLE_BINDING = _binding(must_be("ClusterRole", "in a ClusterRoleBinding"), needs("namespace"))

"""Values that a plugin fills in after we have seen them. Nothing is known of what they will be."""

import re

# argocd-vault-plugin's inline path, a SOPS value, and a reference for vals.
_ANYWHERE = re.compile(r"<path:[^>]+>|^ENC\[[A-Z0-9_]+,data:|\bref\+[a-z0-9]+://")
# argocd-vault-plugin's short form, and variables for envsubst. No field that has a format accepts these as they are.
_VARIABLE = re.compile(r"<[A-Za-z_][-\w.]*( *\|[^<>]+)?>|\$\{[A-Za-z_][^{}]*\}|\$ARGOCD_(ENV|APP)_\w")


def is_placeholder(value: object) -> bool:
    return isinstance(value, str) and bool(_ANYWHERE.search(value) or _VARIABLE.search(value))

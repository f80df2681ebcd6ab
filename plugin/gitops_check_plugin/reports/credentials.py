"""Tells from a key's name whether its value may be a credential. It goes by whole words, not by parts of them."""

import re

# In camelCase, SCREAMING_CASE or kebab-case.
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
# Some are written with no break, as in PGPASSWORD and apikey.
_CREDENTIAL = re.compile(
    r"(.*(passw(or)?d|passphrase|secret|token|credential).*|.*(pass|pwd|key|auth)s?|creds?|private|bearer|dsn"
    r"|auth(n|entication|orization)|connection(string|url|uri)?|webhook(url)?)"
)
# Everyday words that end or begin as a credential does.
_HARMLESS = {"bypass", "compass", "monkey", "hotkey", "turnkey", "valkey", "tokenizer", "secretary"}
# A name that ends so says where a credential is, or how it is used: secretName, tokenPath, auth-type.
_ABOUT = {"name", "namespace", "ref", "path", "type", "mode", "method", "enabled", "class", "port", "timeout", "ttl"}
# Kubernetes' own, and charts whose values are often nested under their name.
_KNOWN = {"topologyKey", "imagePullSecrets", "existingSecret", "external-secrets", "sealed-secrets"}


def names_credential(key: str) -> bool:
    # The domain of a label or an annotation says nothing about its value.
    name = key.rpartition("/")[2]
    words = [word.lower() for word in _WORD.findall(name)]
    if not words or words[-1] in _ABOUT or name in _KNOWN:
        return False
    return any(_CREDENTIAL.fullmatch(word) and word not in _HARMLESS for word in words)

"""What git's complaints mean. A server writes part of them, so none is passed on."""

import re

from gitops_check.base.cache import unwritable
from gitops_check.base.failure import Failure
from gitops_check.sources.network import failures
from gitops_check.sources.network.remote import Remote

_UNREACHABLE = {
    "its name does not resolve": r"could not resolve (host|proxy)|unable to look up",
    "the connection timed out": r"timed out|operation too slow",
    "the proxy refused the connection": r"connect tunnel failed|from proxy after connect|proxy connect aborted",
    "the connection failed": r"connection refused|failed to connect|couldn't connect|unable to connect"
    r"|network is unreachable|no route to host",
}
_UNTRUSTED = (
    r"host key verification failed|certificate (problem|(openssl )?verif)|certificate subject name|schannel.*cert"
)
_REFUSED = (
    r"authentication failed|could not read (username|password)|unable to get password|permission denied \("
    r"|returned error: 40[13]|certificate required"
)
# GitHub, GitLab, Bitbucket, Azure DevOps, Gitea and gitolite say these of a private repository too.
_HIDDEN = (
    r"(remote|error): repository not found|do(n't| not) have (permission|access)|may not have access|tf401019"
    r"|access denied(?! or repository not exported)|unauthorized|denied by fallthru|is this a git repository"
)
_ABSENT = (
    r"repository '.*' not found|does not appear to be a git repository|repository not exported|no such repository"
    r"|returned error: 4(04|10)"
)


def is_redirect(stderr: str) -> bool:
    return bool(re.search(r"returned error: 30[12378]", stderr))


def withholds(stderr: str) -> bool:
    """The repository is there, but what was asked for is not to be had."""
    pattern = r"not our ref|couldn't find remote ref|no such remote ref|want \w+ not valid|unadvertised object"
    return bool(re.search(pattern, stderr))


def explain(stderr: str, remote: Remote) -> Failure:
    address = remote.address
    text = re.sub(r"'\w+://.*'", "'url'", stderr.lower())
    # Neither a URL nor one repository's hook may pass for a full disk or a dead host.
    own = re.sub(r"(remote:|remote error:).*", "", text)
    if full := re.search(r"no space left on device|disk quota exceeded|read-only file system", own):
        return unwritable("repo-missing", full[0])
    if re.search(r"ssh: (command )?not found|cannot run ssh", text):
        return failures.trouble(address, "ssh is not installed", "install OpenSSH's client")
    if re.search(_UNTRUSTED, text):
        return failures.untrusted(address, remote.server)
    for reason, pattern in _UNREACHABLE.items():
        if re.search(pattern, own):
            return failures.unreachable(address, reason)
    if re.search(r"load key .*: ", text):
        return failures.trouble(address, "ssh cannot read the private key", "use a key without a passphrase")
    if re.search(_REFUSED, text) or re.search(_HIDDEN, text):
        return remote.refused(certain="rate limit" not in text)
    if re.search(_ABSENT, text):
        if address.scheme == "file":
            return failures.trouble(address, "it is not on this machine", "map it to a checkout with --repo URL=DIR")
        return remote.absent("Git repository")
    if status := re.search(r"returned error: (\d{3})", text):
        return failures.trouble(address, f"the server answered HTTP {status[1]}")
    return failures.trouble(address, "git failed", f"git ls-remote {address.shown} shows why")

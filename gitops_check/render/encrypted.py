"""Files that git-crypt has encrypted. An Argo CD that deploys from such a repository has been given the key."""

from gitops_check.base.failure import Failure
from gitops_check.render.job import Learnt
from gitops_check.render.reasons import RULE, Reason

_HEADER = b"\0GITCRYPT\0"


def unless_encrypted(failure: Failure, learnt: Learnt) -> Failure:
    """The failure itself, or an uncertain one if the file that it blames could not be read for want of the key."""
    tree, file = learnt.tree, failure.file
    if not (failure.certain and failure.rule == RULE and tree and file and file in tree.entries):
        return failure
    if not tree.read(file).startswith(_HEADER):
        return failure
    cause = "files are encrypted with git-crypt"
    return Reason.ENCRYPTED.failure(
        f"{file} is encrypted with git-crypt", "run git-crypt unlock first", certain=False, file=file, cause=cause
    )

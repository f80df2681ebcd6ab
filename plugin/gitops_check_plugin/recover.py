"""Explains each deadlock and prints the commands that clear it. All else is a comment, so the output can be run."""

import json
import shlex
import textwrap
from collections.abc import Sequence
from typing import TextIO

from gitops_check.argocd.application import Application
from gitops_check.argocd.secrets import IN_CLUSTER
from gitops_check.check.recovery import NO_PROJECT, Knot, Step, find_knots
from gitops_check.manifests.manifest import ResourceKey
from gitops_check.manifests.shapes import Json
from gitops_check.rules.rule import listing
from gitops_check.state.api import Api, ApiError
from gitops_check.state.instance import Instance
from gitops_check.state.markers import object_path


def run(instance: Instance, api: Api, out: TextIO, flags: Sequence[str] = ()) -> int:
    """`flags` are kubectl's own, for the cluster that was read."""

    def exists(cluster: str, key: ResourceKey) -> bool:
        path = object_path(instance.discovery, key)
        try:
            return cluster != IN_CLUSTER or not path or api.get(path) is not None
        except ApiError:
            return True

    knots = find_knots(instance, exists)
    if not knots:
        print("# No Application is stuck in its deletion.", file=out)
    for knot in knots:
        _comment(_explanation(knot), out)
        for step in knot.steps:
            print(shlex.join(["kubectl", *flags, *_command(step)]), file=out)
        print(file=out)
    if knots:
        _comment(
            "Nothing has been changed. Run the commands in this order: the Applications above then go, and all that "
            "they have not yet deleted keeps running. To have it managed again, mend the cause in Git and apply an "
            "Application for it; it takes the running objects over.",
            out,
        )
    return 1 if knots else 0


def _comment(text: str, out: TextIO) -> None:
    print(textwrap.fill(text, 100, initial_indent="# ", subsequent_indent="# ", break_on_hyphens=False), file=out)


def _names(applications: Sequence[Application]) -> str:
    return listing([each.id for each in applications], 20)


def _explanation(knot: Knot) -> str:
    first = knot.members[0]
    text = {
        "self": f"{first.id} is stuck on itself: it tracks itself, and its finalizer waits until all that it tracks "
        "has gone. This happens when a self-managed umbrella is renamed or deleted.",
        "cycle": f"{_names(knot.members)} are stuck on each other: each tracks the next, and its finalizer waits until "
        "that one has gone. Stripping the wrong finalizer first would let another delete its workloads.",
        "project": f'{first.id} is stuck because its project "{first.project}" has been deleted. Creating the project '
        "again would let the finalizer delete its workloads.",
    }[knot.kind]
    if knot.steps[0].finalizers is None:
        text += f" So {knot.steps[0].application.name} is first paused, with a project that does not exist."
    return text + (f" Also being deleted, and held up: {_names(knot.waiting)}." if knot.waiting else "")


def _command(step: Step) -> list[str]:
    application = step.application
    change: Json = {"metadata": {"finalizers": step.finalizers or None}}
    patch = json.dumps({"spec": {"project": NO_PROJECT}} if step.finalizers is None else change, separators=(",", ":"))
    target = ["applications.argoproj.io", application.name]
    return ["-n", application.namespace, "patch", *target, "--type", "merge", "-p", patch]

"""Finds ownership deadlocks."""

import sys

from gitops_check.state.cluster import read_cluster
from gitops_check_plugin import recover
from gitops_check_plugin.cli.arguments import Options
from gitops_check_plugin.workspace import cluster


def run(options: Options) -> int:
    # The printed commands must reach the same cluster.
    given = {"--kubeconfig": options.kubeconfig, "--context": options.context}
    flags = [word for flag, value in given.items() if value for word in (flag, value)]
    with cluster.connected(options) as (api, namespace):
        return recover.run(read_cluster(api, namespace), api, sys.stdout, flags)

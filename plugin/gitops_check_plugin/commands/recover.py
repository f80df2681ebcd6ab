"""Finds ownership deadlocks."""

import sys

from gitops_check.state.cluster import read_cluster
from gitops_check_plugin import cluster, recover
from gitops_check_plugin.arguments import Options


def run(options: Options) -> int:
    # The printed commands must reach the same cluster.
    given = {"--kubeconfig": options.kubeconfig, "--context": options.context}
    flags = [word for flag, value in given.items() if value for word in (flag, value)]
    with cluster.connected(options) as (api, namespace):
        return recover.run(read_cluster(api, namespace), api, sys.stdout, flags)

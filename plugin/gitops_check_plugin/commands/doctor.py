"""Asks whether the webhook really works."""

import sys

from gitops_check_plugin import cluster, doctor
from gitops_check_plugin.arguments import Options


def run(options: Options) -> int:
    with cluster.connected(options) as (api, namespace):
        return doctor.run(api, namespace, sys.stdout)

"""Asks whether the webhook really works."""

import sys

from gitops_check_plugin import doctor
from gitops_check_plugin.cli.arguments import Options
from gitops_check_plugin.workspace import cluster


def run(options: Options) -> int:
    with cluster.connected(options) as (api, namespace):
        return doctor.run(api, namespace, sys.stdout)

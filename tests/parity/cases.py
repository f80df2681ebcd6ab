"""Reads the cases in cases/*.yaml. Each document is one, with these keys:

id, about       Its name, which starts the name of each of its Applications, and what it shows.
errors          Exactly the rules that must report an error. Argo CD must fail if there is one, and only then.
unverified      Exactly the rules that the engine must leave undecided. Argo CD's verdict is then not compared.
private         Only Argo CD's Secrets can fetch it, so the plugin need only avoid a false error.
instance        The settings that it runs under: a key of instances.yaml.
source, sources, spec, metadata
                Make one Application, named as the case, that deploys the folder web to a namespace of that name.
sync            Have Argo CD sync that Application, since some faults show no earlier.
objects         More to apply: Applications, ApplicationSets, projects, Secrets.
repositories, repo-creds
                The data of Argo CD's Secrets of those types.
files, symlinks, submodules, history, server
                The case's Git repository: the tip of main, earlier commits with a branch or tag, and what serves it.
repos           More repositories, by name, with those same keys.
charts          Each with a server, name, version and files.
lock            Have helm write the lock file of the chart in web.
artifacts       OCI artifacts, each with a server, tag, files and perhaps options for `Registry.add_artifact`.
downloads       Files for the web server, by name.

Text may hold <id>, <repo>, <repo:NAME>, <url:SERVER>, <host:SERVER> and the other names of `World.names`. A source may
also hold <commit> and the last artifact's <digest>. In a chart or repository, a file's content may be
<config-map NAME>.
"""

import re
from pathlib import Path

import yaml

from tests.lab import objects

FOLDER = Path(__file__).parent
INSTANCES = yaml.safe_load((FOLDER / "instances.yaml").read_text())
CASES = [
    {"errors": [], "unverified": [], "instance": "default", **case}
    for file in sorted(FOLDER.glob("cases/*.yaml"))
    for case in yaml.load_all(file.read_text(), yaml.CSafeLoader)
]


def filled(value, names):
    """With each <name> replaced."""
    if isinstance(value, dict):
        return {filled(key, names): filled(item, names) for key, item in value.items()}
    if isinstance(value, list):
        return [filled(item, names) for item in value]
    if not isinstance(value, str):
        return value
    value = re.sub(r"<([\w:-]+)>", lambda found: names.get(found[1], found[0]), value)
    return re.sub(r"<config-map (.*?)>", r"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: \1\n", value)


def case_of(name):
    """The id of the case that an Application or ApplicationSet belongs to."""
    return max((case["id"] for case in CASES if f"{name}-".startswith(f"{case['id']}-")), key=len, default=None)


def objects_of(case, url):
    made = list(case.get("objects", ()))
    for key, kind in (("repositories", "repository"), ("repo-creds", "repo-creds")):
        labels = {"argocd.argoproj.io/secret-type": kind}
        made += [
            objects.secret(f"{case['id']}-{kind}-{number}", "argocd", data, labels=labels)
            for number, data in enumerate(case.get(key, ()))
        ]
    if {"source", "sources", "spec"} & case.keys():
        app = objects.application(case["id"], url, "web", destination={"namespace": case["id"]})
        patch = {"source": case.get("source", {})}
        if "sources" in case:
            patch = {"source": None, "sources": [{"repoURL": url, **source} for source in case["sources"]]}
        if "chart" in case.get("source", {}):
            patch["source"] = {**case["source"], "path": None}
        if case.get("sync"):
            patch["syncPolicy"] = {"automated": {}, "retry": {"limit": 0}, "syncOptions": ["CreateNamespace=true"]}
        overrides = {"spec": patch | case.get("spec", {}), "metadata": case.get("metadata", {})}
        made.append(objects.merged(app, overrides))
    return made

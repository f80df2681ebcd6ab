"""Sends objects to the API server and to the plugin, and keeps count of where the two differ."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from gitops_check.kubernetes.problems import Mode
from gitops_check.kubernetes.schemas.builtin import builtin_schema
from gitops_check.kubernetes.schemas.cluster import served_versions
from gitops_check.manifests.documents import documents
from gitops_check.manifests.shapes import map_at, text_at
from tests.kubernetes.differential.engine import errors_of
from tests.kubernetes.differential.mutations import Mutation
from tests.kubernetes.server import NAMESPACE

OBJECTS = Path(__file__).parent / "objects"
_FOR_ARGO = ("argocd.argoproj.io/", "helm.sh/hook")
MODES = (Mode.CLIENT_SIDE, Mode.SERVER_SIDE, Mode.REPLACE)
# These refusals come from what the cluster holds or how it was started, and say nothing of the object.
_CLUSTER_STATE = ("already exists", "failed to allocate IP", "not configured on this cluster", "dual-stack")


def read_objects(*paths):
    """The named objects in YAML files and folders. A document that does not parse, such as a template, is left out."""
    for file in (file for path in paths for file in (sorted(path.rglob("*.y*ml")) if path.is_dir() else [path])):
        for body in (document.value for document in documents(file.read_bytes())) if file.is_file() else ():
            if all(text_at(body, *path) for path in (("apiVersion",), ("kind",), ("metadata", "name"))):
                # A sync does not send every hook, and an object's own sync options would change the mode.
                metadata = body["metadata"] | {"namespace": NAMESPACE}
                if annotations := map_at(metadata, "annotations"):
                    metadata["annotations"] = {
                        key: text for key, text in annotations.items() if not key.startswith(_FOR_ARGO)
                    }
                yield body | {"metadata": metadata}


def _stops_argo_cd(body):
    """Its tracking fails on a null annotation, before the API server is asked."""
    return None in map_at(body, "metadata", "annotations").values()


@dataclass
class Tally:
    sent: int = 0
    refused: int = 0
    # Each is a line that says what was done to which object, and what the API server or the plugin said.
    missed: list = field(default_factory=list)
    false_errors: list = field(default_factory=list)

    @property
    def caught(self):
        """The share of the API server's refusals for which the plugin gives an error."""
        return 1 - len(self.missed) / max(self.refused, 1)

    def __str__(self):
        figures = f"{self.sent} sent, {self.refused} refused, {len(self.missed)} of those missed"
        return f"{figures} ({self.caught:.2%} caught), {len(self.false_errors)} false errors"


class Comparison:
    """`version` is what the plugin is told of the destination's version, such as 1.34."""

    def __init__(self, server, version):
        self.server = server
        self.version = version
        self.crds = []

    def prepare(self, bodies):
        """Installs the CRDs that other objects need, and returns the objects that both sides have a schema for."""
        wanted, custom = {(body["apiVersion"], body["kind"]) for body in bodies}, set()
        for crd in (body for body in bodies if body["kind"] == "CustomResourceDefinition"):
            keys = [(version, text_at(crd, "spec", "names", "kind")) for version in served_versions(crd)]
            new = wanted.intersection(keys) and not any(self.server.collection(*key) for key in keys)
            # A conversion webhook would have the API server call out.
            if new and "conversion" not in crd["spec"] and not self.server.refusal(crd, Mode.REPLACE):
                self.server.install(crd)
                self.crds.append(crd)
                custom.update(keys)
        known = custom | {key for key in wanted if builtin_schema(*key) and self.server.collection(*key)}
        return [body for body in bodies if (body["apiVersion"], body["kind"]) in known]

    def compare_as_written(self, bodies):
        """Returns the tally, and the objects that the API server accepts."""
        trials = [(Mutation("as written", (), body), Mode.REPLACE) for body in bodies]
        refusals = self._refusals(trials)
        sound = [body for body, refusal in zip(bodies, refusals, strict=True) if not refusal]
        return self.tally(trials, refusals), sound

    def compare(self, mutations, random):
        trials = [(mutation, random.choice(MODES)) for mutation in mutations]
        return self.tally(trials, self._refusals(trials))

    def _refusals(self, trials):
        with ThreadPoolExecutor(4) as pool:
            return list(pool.map(lambda trial: self.server.refusal(trial[0].body, trial[1]), trials))

    def tally(self, trials, refusals):
        judged = [
            (mutation, mode, refusal)
            for (mutation, mode), refusal in zip(trials, refusals, strict=True)
            if not any(words in (refusal or "") for words in _CLUSTER_STATE) and not _stops_argo_cd(mutation.body)
        ]
        found = errors_of([(mutation.body, mode) for mutation, mode, _ in judged], self.crds, self.version)
        tally = Tally(sent=len(judged))
        for (mutation, mode, refusal), errors in zip(judged, found, strict=True):
            tally.refused += bool(refusal)
            if refusal and not errors:
                tally.missed.append(f"{mutation} ({mode}): {' '.join(refusal.split())[:400]}")
            elif errors and not refusal:
                tally.false_errors.append(f"{mutation} ({mode}): {errors[0]}")
        return tally

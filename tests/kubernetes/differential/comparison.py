"""Sends objects to the API server and to validation, and keeps count of where the two differ."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from gitops_check.kubernetes.problems import Consequence, Mode
from gitops_check.kubernetes.schemas.builtin import builtin_schema
from gitops_check.kubernetes.schemas.cluster import crd_schema, served_versions
from gitops_check.kubernetes.validation import validate
from gitops_check.manifests.documents import documents
from gitops_check.manifests.shapes import text_at
from tests.kubernetes.differential.mutations import Mutation
from tests.kubernetes.server import NAMESPACE

OBJECTS = Path(__file__).parent / "objects"
MODES = (Mode.CLIENT_SIDE, Mode.SERVER_SIDE, Mode.REPLACE)
# These refusals come from what the cluster holds or how it was started, and say nothing of the object.
_CLUSTER_STATE = ("already exists", "failed to allocate IP", "not configured on this cluster", "dual-stack")


def read_objects(*paths):
    """The named objects in YAML files and folders. A document that does not parse, such as a template, is left out."""
    for file in (file for path in paths for file in (sorted(path.rglob("*.y*ml")) if path.is_dir() else [path])):
        for body in (document.value for document in documents(file.read_bytes())) if file.is_file() else ():
            if all(text_at(body, *path) for path in (("apiVersion",), ("kind",), ("metadata", "name"))):
                yield body | {"metadata": body["metadata"] | {"namespace": NAMESPACE}}


@dataclass
class Tally:
    sent: int = 0
    refused: Counter = field(default_factory=Counter)
    # Each is a line that says what was done to which object, and what the API server or validation said.
    missed: list = field(default_factory=list)
    false_errors: list = field(default_factory=list)

    @property
    def caught(self):
        """The share of the API server's refusals for which validation gives an error."""
        return 1 - len(self.missed) / max(self.refused.total(), 1)

    def __str__(self):
        figures = f"{self.sent} sent, {self.refused.total()} refused, {len(self.missed)} of those missed"
        return f"{figures} ({self.caught:.2%} caught), {len(self.false_errors)} false errors"


class Comparison:
    """`version` is what validation is told of the destination's version."""

    def __init__(self, server, version):
        self.server = server
        self.version = version
        self._custom = {}

    def install_definitions(self, bodies):
        """Those CRDs that some object needs."""
        wanted = {(body["apiVersion"], body["kind"]) for body in bodies}
        for crd in (body for body in bodies if body["kind"] == "CustomResourceDefinition"):
            keys = [(version, text_at(crd, "spec", "names", "kind")) for version in served_versions(crd)]
            new = wanted.intersection(keys) and not any(self.server.collection(*key) for key in keys)
            # A conversion webhook would have the API server call out.
            if new and "conversion" not in crd["spec"] and not self.server.refusal(crd, Mode.REPLACE):
                self.server.install(crd)
                self._custom |= {key: crd_schema(crd, key[0]) for key in keys}

    def schema(self, body):
        key = body["apiVersion"], body["kind"]
        return self._custom.get(key) or builtin_schema(*key, self.version)

    def judged(self, bodies):
        """Those that both sides have a schema for."""
        return [
            body for body in bodies if self.schema(body) and self.server.collection(body["apiVersion"], body["kind"])
        ]

    def errors(self, body, mode):
        return [
            problem for problem in validate(body, self.schema(body), mode) if problem.consequence is Consequence.FAILS
        ]

    def compare_as_written(self, bodies):
        """Returns the tally, and the objects that the API server accepts."""
        tally = Tally()
        refusals = self._compare([(Mutation("as written", (), body), Mode.REPLACE) for body in bodies], tally)
        return tally, [body for body, refusal in zip(bodies, refusals, strict=True) if not refusal]

    def compare(self, mutations, random):
        tally = Tally()
        self._compare([(mutation, random.choice(MODES)) for mutation in mutations], tally)
        return tally

    def _compare(self, trials, tally):
        with ThreadPoolExecutor(4) as pool:
            refusals = list(pool.map(lambda trial: self.server.refusal(trial[0].body, trial[1]), trials))
        for (mutation, mode), refusal in zip(trials, refusals, strict=True):
            if refusal and any(words in refusal for words in _CLUSTER_STATE):
                continue
            errors = self.errors(mutation.body, mode)
            tally.sent += 1
            if refusal:
                tally.refused[mutation.body["kind"]] += 1
                if not errors:
                    tally.missed.append(f"{mutation} ({mode}): {' '.join(refusal.split())[:400]}")
            elif errors:
                tally.false_errors.append(f"{mutation} ({mode}): {errors[0].message}")
        return refusals

"""Everything that a format may show."""

import hashlib
import json
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from gitops_check.base.findings import Finding
from gitops_check_plugin.cli.terminal import count


@dataclass(frozen=True)
class RootEntry:
    name: str
    paths: Sequence[str] = ()
    values: Sequence[str] = ()
    guessed: bool = False


@dataclass(frozen=True)
class ApplicationEntry:
    root: str | None
    namespace: str
    name: str
    verdict: str
    cluster: str | None
    resources: Sequence[str]

    @property
    def id(self) -> str:
        return f"{self.namespace}/{self.name}"


class RevisionEntry(NamedTuple):
    repository: str
    # "the working tree", "tag v1.0.0"
    title: str
    revision: str
    # The branch that a working tree stands in for.
    branch: str = ""


@dataclass(frozen=True)
class Move:
    """A resource that changes owner."""

    resource: str
    before: str
    after: str


@dataclass(eq=False, repr=False)
class Changes:
    """What is different since --base. Applications are named as namespace/name."""

    base: str
    added: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    affected: list[str] = field(default_factory=list)
    moved: list[Move] = field(default_factory=list)
    # Findings that the base has too, and that the report therefore leaves out.
    existing: int = 0

    @property
    def lists(self) -> dict[str, list[str]]:
        return {"added": self.added, "removed": self.removed, "affected": self.affected}


@dataclass(eq=False, repr=False)
class Report:
    # The repository's root, to which CI systems want paths to be relative.
    top: Path
    # Where knowledge of the cluster came from: "context prod", "snapshot cluster.json", or None for the files.
    cluster: str | None = None
    fail_on: Sequence[str] = ("error",)
    roots: list[RootEntry] = field(default_factory=list)
    # Files of Applications that no root leads to, and that were therefore not checked.
    unreached: list[str] = field(default_factory=list)
    revisions: list[RevisionEntry] = field(default_factory=list)
    applications: list[ApplicationEntry] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    changes: Changes | None = None

    @property
    def failed(self) -> bool:
        return any(finding.severity in self.fail_on for finding in self.findings)

    @property
    def summary(self) -> str:
        verdicts = Counter(application.verdict for application in self.applications)
        severities = Counter(finding.severity for finding in self.distinct)
        split = ", ".join(f"{verdicts[each]} {each}" for each in ("pass", "fail", "unverified") if verdicts[each])
        return (
            f"{count(len(self.applications), 'Application')}{': ' if split else ''}{split}. "
            f"{count(severities['error'], 'new error' if self.changes else 'error')}, "
            f"{count(severities['warning'], 'warning')}, {severities['unverified']} unverified."
        )

    def repository_path(self, finding: Finding) -> str | None:
        """None for standard input and for a file in another checkout, which no CI system can show."""
        if not finding.file or not os.path.lexists(finding.file):
            return None
        path = Path(finding.file).parent.resolve() / Path(finding.file).name
        return path.relative_to(self.top).as_posix() if path.is_relative_to(self.top) else None

    @property
    def distinct(self) -> dict[Finding, list[str]]:
        """Each finding once, with the roots that have it: environments share most of their faults."""
        found: dict[Finding, list[str]] = {}
        for finding in self.findings:
            found.setdefault(replace(finding, root=None), []).extend(filter(None, [finding.root]))
        return found

    def fingerprinted(self) -> Iterator[tuple[Finding, str]]:
        """Each distinct finding with a key of its own, which survives rewording and moved lines."""
        seen: Counter[str] = Counter()
        for finding in self.distinct:
            identity = json.dumps(finding.identity)
            seen[identity] += 1
            yield finding, hashlib.sha256(f"{identity}{seen[identity]}".encode()).hexdigest()[:32]


def some(names: Sequence[str], most: int = 3) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def concerned(finding: Finding) -> str:
    """The Application that a finding is about or, where one cause was merged, the first few and their number."""
    return some(finding.applications) or finding.application or ""


def sentence(finding: Finding) -> str:
    """A whole finding for formats that have one field of text."""
    who = concerned(finding)
    return f"{who}{': ' if who else ''}{finding.message}" + (f" (fix: {finding.hint})" if finding.hint else "")


def place(file: str | None, line: int | None) -> str:
    return f"{file}:{line}" if file and line else file or ""

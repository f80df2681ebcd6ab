"""A place in a file, and how a finding is pointed at it, with an edit where only quotes are wrong."""

from dataclasses import dataclass, replace

from gitops_check.base.findings import Edit, Finding
from gitops_check.manifests.documents import Document
from gitops_check.manifests.lines import line_at
from gitops_check.manifests.positions import Spot
from gitops_check.rules.fault import WrongValue


@dataclass(frozen=True)
class Place:
    """A line of a file, named as reports name it."""

    file: str
    line: int | None = None
    # The node and its document, when the very value that was asked for is written there.
    spot: Spot | None = None
    document: Document | None = None
    # False for a file that is not on the user's disk, such as one in a published chart.
    local: bool = True

    @property
    def inexact(self) -> "Place":
        """The same line, with no claim that the value is written there."""
        return Place(self.file, self.line, local=self.local)


def inside(block: Place | None, inner: Spot) -> Place | None:
    """Where a scalar of inline values or of an inline patch stands in the file, if those are written as a | block."""
    if not (block and block.spot and block.document and block.spot.style == "|" and block.spot.text):
        return block and block.inexact
    line = block.spot.line + inner.line
    written = line_at(block.document.text, line - block.document.line)
    content = line_at(block.spot.text, inner.line - 1)
    if not written.endswith(content):
        return block.inexact
    return Place(block.file, line, replace(inner, line=line, column=len(written) - len(content) + inner.column))


def at_place(finding: Finding, place: Place | None, edit: Edit | None = None) -> Finding:
    if not place:
        return finding
    if not place.local:
        return replace(finding, hint=f"{finding.hint or 'it comes from the source'} ({place.file}:{place.line})")
    column = place.spot.column if place.spot else None
    return replace(finding, file=place.file, line=place.line, column=column, edit=edit)


def at_value(finding: Finding, place: Place, wrong: WrongValue | None) -> Finding:
    """The finding at the line that gives a field its wrong value."""
    return at_place(respelt(finding, place.spot, wrong), place, _requoting(place.spot, wrong))


def respelt(finding: Finding, spot: Spot | None, wrong: WrongValue | None) -> Finding:
    """Helm and Kustomize print 1.10 as 1.1, and quoting that would change its meaning."""
    if not (wrong and wrong.message_for and spot and spot.path and (edit := _requoting(spot, wrong))):
        return finding
    key = f"{spot.path[-1]}: " if isinstance(spot.path[-1], str) else ""
    # A finding that is unverified has its doubt's remedy for a hint, and says why in its message.
    if finding.severity == "unverified":
        return finding
    return replace(finding, message=wrong.message_for(spot.text or ""), hint=f"write {key}{edit.new}")


def _requoting(spot: Spot | None, wrong: WrongValue | None) -> Edit | None:
    if not (wrong and wrong.message_for and spot and spot.text):
        return None
    if not isinstance(wrong.value, str):
        return None if spot.style else Edit(spot.text, f'"{spot.text}"')
    return Edit(f"{spot.style}{spot.text}{spot.style}", spot.text) if spot.style in ("'", '"') else None

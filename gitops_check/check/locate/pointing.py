"""Points a finding at a place, with the edit that fixes it where quotes are all that is wrong."""

from dataclasses import replace

from gitops_check.base.findings import Edit, Finding
from gitops_check.check.locate.places import Place
from gitops_check.manifests.positions import Spot
from gitops_check.rules.fault import WrongValue


def at_place(finding: Finding, place: Place | None, edit: Edit | None = None) -> Finding:
    if not place:
        return finding
    if not place.local:
        return replace(finding, hint=f"{finding.hint} ({place.file}:{place.line})")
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

"""Points a finding at one of the values that a chart is given."""

import re
from dataclasses import replace

from gitops_check.base.failure import dotted
from gitops_check.base.findings import Edit, Finding
from gitops_check.check.locate.places import place_of
from gitops_check.check.locate.pointing import Place, at_place, at_value, inside, respelt
from gitops_check.facts.chart_values import ChartValue
from gitops_check.facts.declaration import Origin
from gitops_check.facts.files import shown
from gitops_check.manifests.lines import line_at
from gitops_check.manifests.positions import locate
from gitops_check.rules.fault import WrongValue


def at_chart_value(finding: Finding, given: ChartValue, wrong: WrongValue | None, application: Origin) -> Finding:
    """The value is in a values file, or in the Application's values, valuesObject or parameters."""
    finding = replace(finding, field=dotted(given.field), path=given.field)
    if given.file and given.spot:
        tree = given.file.tree
        place = Place(shown(tree, given.file.path), given.spot.line, given.spot, local=bool(tree.local))
        return at_value(finding, place, wrong)
    found = place_of(application, given.field)
    if given.field[-3:-2] == ("parameters",):
        if isinstance(given.value, str) or not (wrong and wrong.message_for):
            return at_place(finding, found)
        return _forced(replace(finding, hint=f"add forceString: true to the parameter {dotted(given.path)}"), found)
    if given.spot:
        found, finding = inside(found, given.spot), respelt(finding, given.spot, wrong)
    return at_value(finding, found, wrong) if found else finding


def _forced(finding: Finding, place: Place | None) -> Finding:
    """Quotes do not help a parameter, which is a string already. The edit sets its forceString."""
    if not (place and place.spot and place.document):
        return at_place(finding, place)
    document, spot = place.document, place.spot
    flag = locate(document.text, (*spot.path[:-1], "forceString"), document.line)
    if flag and flag.text and not flag.style:
        return at_place(finding, Place(place.file, flag.line, flag), Edit(flag.text, "true"))
    line = line_at(document.text, spot.line - document.line)
    if not (key := re.search(r"\bvalue: +$", line[: spot.column - 1])):
        return at_place(finding, place)
    newline = "\r\n" if "\r\n" in document.text else "\n"
    gap = newline + " " * key.start() if not line[: key.start()].strip(" -") else ", "
    if gap != ", " and line.rstrip().endswith((",", "}")):
        gap = "," + gap
    at_key = Place(place.file, spot.line, replace(spot, column=key.start() + 1))
    return at_place(finding, at_key, Edit("value", f"forceString: true{gap}value"))

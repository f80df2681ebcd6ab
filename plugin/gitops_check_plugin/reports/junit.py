"""JUnit XML: a suite for each root and a test for each Application."""

from collections import defaultdict
from typing import TextIO
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from gitops_check.base.findings import Finding
from gitops_check_plugin.cli.terminal import printable
from gitops_check_plugin.reports.report import Report, place, sentence

_DEFAULT = "gitops-check"


def write(report: Report, out: TextIO) -> None:
    suites = Element("testsuites", name=_DEFAULT)
    for root, cases in _by_application(report).items():
        suite = SubElement(suites, "testsuite", name=printable(root))
        for name, findings in cases.items():
            _fill(SubElement(suite, "testcase", classname=printable(root), name=printable(name)), findings, report)
    for each in (suites, *suites):
        for attribute, tag in (("tests", "testcase"), ("failures", "failure"), ("errors", "error")):
            each.set(attribute, str(len(each.findall(f".//{tag}"))))
        if each is not suites:
            each.set("skipped", str(len(each.findall(".//skipped"))))
    indent(suites)
    out.write(f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(suites, encoding="unicode")}\n')


def _by_application(report: Report) -> dict[str, dict[str, list[Finding]]]:
    roots: dict[str, dict[str, list[Finding]]] = defaultdict(lambda: defaultdict(list))
    for application in report.applications:
        roots[application.root or _DEFAULT][application.id] = []
    for finding in report.findings:
        for name in finding.applications or [finding.application or finding.file or finding.rule]:
            # A finding that several roots share names none of them.
            shared = [root for root, cases in roots.items() if name in cases] if not finding.root else []
            for root in shared or [finding.root or _DEFAULT]:
                roots[root][name].append(finding)
    return roots


def _fill(case: Element, findings: list[Finding], report: Report) -> None:
    def listed(chosen: list[Finding]) -> str:
        places = (place(report.repository_path(each), each.line) for each in chosen)
        lines = (f"{at} {each.severity}[{each.rule}] {sentence(each)}" for at, each in zip(places, chosen, strict=True))
        return "\n".join(printable(line.strip()) for line in lines)

    failing = [each for each in findings if each.severity in report.fail_on]
    if failing:
        failure = SubElement(case, "failure", type=failing[0].rule, message=printable(failing[0].message))
        failure.text = listed(failing)
        if path := report.repository_path(failing[0]):
            case.set("file", printable(path))
    elif unverified := [each for each in findings if each.severity == "unverified"]:
        SubElement(case, "skipped", message=printable(unverified[0].message))
    if others := [each for each in findings if each.severity not in report.fail_on]:
        SubElement(case, "system-out").text = listed(others)

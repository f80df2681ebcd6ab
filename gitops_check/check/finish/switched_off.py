"""Finds the findings that a change hides from its own check, with a new setting, annotation or label."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from gitops_check.base.findings import Finding
from gitops_check.check.finish.policy import NO_APPLICATION, Selectable, apply_policy
from gitops_check.check.result import Result
from gitops_check.facts.config import IGNORE_ANNOTATION, Config


def switched_off(before: Sequence[Result], after: Sequence[Result], earlier_config: Config) -> Iterator[Finding]:
    """The suppressed findings that the base's configuration and annotations would not have suppressed as far."""
    old = {(checked.root, checked.id): checked for result in before for checked in result.applications}
    # An edit can rename a root that was found.
    old_in_any_root = {id: checked for (_, id), checked in old.items()}
    suppressed_before = {(finding.identity, finding.suppression) for result in before for finding in result.suppressed}
    for result in after:
        same_config = earlier_config == result.context.config
        new = {checked.id: checked for checked in result.applications}
        for finding in result.suppressed:
            if same_config and (finding.identity, finding.suppression) in suppressed_before:
                continue
            id = finding.application or ""
            if finding.kind != "Application" or id not in new:
                # Its project and labels are not at hand, so an exception that was there is taken to have covered it.
                if same_config and finding.suppression and IGNORE_ANNOTATION not in finding.suppression.setting:
                    continue
                about = replace(NO_APPLICATION, id=id)
            elif was := old.get((result.root, id)) or old_in_any_root.get(id):
                about = Selectable.of(was.application)
            else:
                # A new Application's annotation is new too.
                about = replace(Selectable.of(new[id].application), ignored=())
            if _was_louder(finding, about, earlier_config):
                yield finding


def _was_louder(finding: Finding, about: Selectable, config: Config) -> bool:
    now = finding.suppression
    assert now
    earlier = apply_policy(replace(finding, severity=now.severity, suppression=None), about, config).suppression
    return not earlier or (earlier.action, now.action) == ("lowered", "dropped")

"""The Applications of an ApplicationSet that its controller has yet to write to the cluster."""

from gitops_check.check.files.application_sets import ExpandedSet
from gitops_check.check.files.declarations import Declarations
from gitops_check.check.stored import is_pending
from gitops_check.facts.declaration import Declaration
from gitops_check.state.instance import Instance


def pending_rows(expanded: ExpandedSet, instance: Instance) -> list[Declaration]:
    """Made-up rows are left out, since the real ones are judged when they arrive. A repeated name always counts."""
    rows = Declarations()
    for declaration in expanded.declarations:
        if not declaration.made_up:
            rows.add(declaration)
    return [row for row in rows.all if row.duplicates or is_pending(row.application, instance)]

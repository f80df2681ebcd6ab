"""The Applications of an ApplicationSet that its controller has yet to write to the cluster."""

from gitops_check.argocd.application import Application
from gitops_check.check.files.application_sets import ExpandedSet
from gitops_check.check.files.declarations import Declarations
from gitops_check.check.stored import is_pending
from gitops_check.facts.declaration import Declaration
from gitops_check.manifests.shapes import map_at, text_at
from gitops_check.state.instance import Instance

_NO_UPDATES = ("create-only", "create-delete")


def pending_rows(expanded: ExpandedSet, instance: Instance) -> list[Declaration]:
    """Made-up rows are left out, since the real ones are judged when they arrive. A repeated name always counts."""
    rows = Declarations()
    for declaration in expanded.declarations:
        if not declaration.made_up:
            rows.add(declaration)
    spec = map_at(expanded.origin.manifest.body, "spec")
    # With either of these, a stored Application may differ from its row for good.
    leaves_as_is = text_at(spec, "syncPolicy", "applicationsSync") in _NO_UPDATES or spec.get(
        "ignoreApplicationDifferences"
    )

    def will_be_sent(application: Application) -> bool:
        is_stored = instance.stored and instance.stored.get(application.id)
        return not (leaves_as_is and is_stored) and is_pending(application, instance)

    return [row for row in rows.all if row.duplicates or will_be_sent(row.application)]

"""An instance that the Argo CD operator manages."""

from gitops_check.state.snapshot import dump_snapshot, load_snapshot
from gitops_check.state.store import Store


def test_the_repo_servers_variables_are_settings_and_its_other_variables_are_not_kept():
    env = [
        {"name": "ARGOCD_REPO_SERVER_OCI_LAYER_MEDIA_TYPES", "value": "application/one,application/two"},
        {"name": "VAULT_TOKEN", "value": "canary"},
    ]
    store = Store("argocd")
    metadata = {"name": "main", "namespace": "argocd"}
    store.put(
        {"apiVersion": "argoproj.io/v1beta1", "kind": "ArgoCD", "metadata": metadata, "spec": {"repo": {"env": env}}}
    )
    snapshot = dump_snapshot(store.instance())
    assert "canary" not in snapshot
    assert load_snapshot(snapshot.encode()).settings.layer_media_types == ["application/one", "application/two"]

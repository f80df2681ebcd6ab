"""Sound objects for the tests of the rules to break."""

from tests.lab.objects import merged

SERVER_SIDE = {"syncOptions": ["ServerSideApply=true"]}


def deployment(name="web", **container):
    pod = {
        "metadata": {"labels": {"app": name}},
        "spec": {"containers": [{"name": "web", "image": "web:1"} | container]},
    }
    spec = {"selector": {"matchLabels": {"app": name}}, "template": pod}
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec}


def annotated(manifest, **annotations):
    """Each keyword is one of Argo CD's annotations, with _ for -."""
    named = {f"argocd.argoproj.io/{name.replace('_', '-')}": value for name, value in annotations.items()}
    return merged(manifest, {"metadata": {"annotations": named}})


def widget_crd(group="example.com", *, size="integer", scope="Namespaced", version="v1", **spec):
    spec = {"type": "object", "properties": {"size": {"type": size}}} | spec
    schema = {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"widgets.{group}"},
        "spec": {
            "group": group,
            "names": {"kind": "Widget", "plural": "widgets"},
            "scope": scope,
            "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
        },
    }


def widget(size, group="example.com", name="one", version="v1"):
    return {"apiVersion": f"{group}/{version}", "kind": "Widget", "metadata": {"name": name}, "spec": {"size": size}}


def graded(report):
    return [(finding["rule"], finding["severity"]) for finding in report["findings"]]

"""The fields of an Application, in the notation of base.schema."""

from typing import Any


def _all(schema: Any, names: str) -> dict[Any, Any]:
    return dict.fromkeys(names.split(), schema)


_PAIRS = [{"name!": str, "value!": str}]
_VARIABLES = [{**_PAIRS[0], "code": bool}]
_TOOLS = {
    "directory": {
        **_all(str, "include exclude"),
        "recurse": bool,
        "disableExtensionFilter": bool,
        "jsonnet": {"extVars": _VARIABLES, "tlas": _VARIABLES, "libs": [str]},
    },
    "helm": {
        **_all(str, "kubeVersion namespace releaseName values version"),
        **_all(bool, "ignoreMissingValueFiles passCredentials skipCrds skipSchemaValidation skipTests"),
        **_all([str], "apiVersions valueFiles"),
        "fileParameters": [_all(str, "name path")],
        "parameters": [{**_all(str, "name value"), "forceString": bool}],
        "valuesObject": dict,
    },
    "kustomize": {
        **_all(str, "kubeVersion namePrefix nameSuffix namespace version"),
        **_all(bool, "commonAnnotationsEnvsubst forceCommonAnnotations forceCommonLabels ignoreMissingComponents"),
        **_all(bool, "labelIncludeTemplates labelWithoutSelector"),
        **_all([str], "apiVersions components images"),
        **_all({str: str}, "commonAnnotations commonLabels"),
        "patches": [
            {
                **_all(str, "patch path"),
                "options": {str: bool},
                "target": _all(str, "annotationSelector group kind labelSelector name namespace version"),
            }
        ],
        "replicas": [{"name!": str, "count!": (int, str)}],
    },
    "plugin": {
        "name": str,
        "env": _PAIRS,
        "parameters": [{**_all(str, "name string"), "array": [str], "map": {str: str}}],
    },
}
_SOURCE = {**_all(str, "repoURL! path chart targetRevision ref name tagPrefix"), **_TOOLS}

APPLICATION = {
    **_all(str, "apiVersion! kind!"),
    **_all(dict, "operation status"),
    "metadata!": {
        **_all(str, "name generateName namespace uid resourceVersion selfLink creationTimestamp deletionTimestamp"),
        **_all(int, "generation deletionGracePeriodSeconds"),
        **_all(dict, "labels annotations"),
        **_all(list, "ownerReferences managedFields"),
        "finalizers": [str],
    },
    "spec!": {
        "project!": str,
        "destination!": _all(str, "name namespace server"),
        "source": _SOURCE,
        "sources": [_SOURCE],
        "sourceHydrator": {
            "drySource!": {**_all(str, "repoURL! path! targetRevision!"), **_TOOLS},
            "syncSource!": _all(str, "path! targetBranch! repoURL"),
            "hydrateTo": {"targetBranch!": str},
        },
        "ignoreDifferences": [
            {
                **_all(str, "group kind! name namespace"),
                **_all([str], "jqPathExpressions jsonPointers managedFieldsManagers"),
            }
        ],
        "info": _PAIRS,
        "revisionHistoryLimit": int,
        "syncPolicy": {
            "automated": _all(bool, "allowEmpty enabled prune selfHeal"),
            "managedNamespaceMetadata": _all(dict, "annotations labels"),
            "retry": {"limit": int, "refresh": bool, "backoff": {**_all(str, "duration maxDuration"), "factor": int}},
            "syncOptions": [str],
        },
    },
}
APPLICATION_SPEC = APPLICATION["spec!"]

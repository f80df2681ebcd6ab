"""Sources that a config management plugin takes.

`choice` says which plugin that is. `shell` follows the plugin's commands without running them, and gives the `steps`
that it would take, such as a `kustomize build`. Those are rendered as Argo CD's own tools are. Only `run` ever starts
a plugin's own command, and only when the user has asked for that.
"""

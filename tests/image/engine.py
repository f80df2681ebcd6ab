"""Runs commands in the image with docker, podman or buildah, confined as the chart's pod is."""

import json
import uuid
from contextlib import contextmanager
from pathlib import Path

from tests.lab.processes import run

# What the lab changes in its own environment, and an engine needs as it was.
_ENGINES_OWN = ("HOME", "XDG_", "DOCKER_")


class Engine:
    def __init__(self, program, image, environment):
        self.image = image
        self._is_buildah = Path(program).name == "buildah"
        self._argv = ["env", "-u", "XDG_CACHE_HOME"]
        self._argv += [f"{name}={value}" for name, value in environment.items() if name.startswith(_ENGINES_OWN)]
        self._argv.append(program)

    def config(self):
        """The image's User, Entrypoint and so on."""
        if self._is_buildah:
            return json.loads(run(*self._argv, "inspect", "--type=image", self.image).stdout)["OCIv1"]["config"]
        return json.loads(run(*self._argv, "image", "inspect", self.image).stdout)[0]["Config"]

    @contextmanager
    def container(self, command, user, *, folders=None, empty=(), env=None):
        """Yields the words that run `command` on the host's network, and removes the container afterwards.

        `folders` are mounted read-only, by their place in the container. Each of `empty` is like an emptyDir.
        """
        name = f"gitops-check-test-{uuid.uuid4().hex[:8]}"
        flags = [f"--user={user}", "--network=host", "--cap-drop=ALL"]
        flags += [f"--volume={folder}:{place}:ro,z" for place, folder in (folders or {}).items()]
        flags += [f"--mount=type=tmpfs,destination={place},tmpfs-mode=777" for place in empty]
        flags += [f"--env={variable}={value}" for variable, value in (env or {}).items()]
        if self._is_buildah:
            # It has no read-only root, but this user owns nothing there.
            run(*self._argv, "from", "--pull-never", f"--name={name}", self.image)
            words, remove = ["run", *flags, name, "--", *command], ["rm", name]
        else:
            flags += ["--read-only", "--security-opt=no-new-privileges", f"--entrypoint={command[0]}"]
            words, remove = ["run", f"--name={name}", *flags, self.image, *command[1:]], ["rm", "--force", name]
        try:
            yield [*self._argv, *words]
        finally:
            run(*self._argv, *remove, check=False)

    def shell(self, script):
        """What the script prints, run as the image's own user."""
        with self.container(["sh", "-ec", script], self.config()["User"], empty=["/tmp"]) as argv:
            return run(*argv).stdout

"""Evaluates Jsonnet in a process that is handed every file that it may import."""

import contextlib
import importlib.util
import json
import os
import posixpath
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from gitops_check.base.cache import digest
from gitops_check.base.failure import Failure
from gitops_check.base.process import not_installed
from gitops_check.base.recent import Recent
from gitops_check.base.text import as_text
from gitops_check.manifests.shapes import list_at, map_at, text_at, texts_at
from gitops_check.render.job import Job
from gitops_check.render.paths import is_file
from gitops_check.render.reasons import RULE, Reason
from gitops_check.render.tools.messages import as_fact, one_line
from gitops_check.sources.tree import OutsideTree

# An import takes only a literal, so all of them can be found beforehand.
_IMPORT = re.compile(r"""\bimport(?:str|bin)?\s*+@?(?:"([^"\n]*)"|'([^'\n]*)')""")
# The library is already loaded when the program starts, and has no way to a file but this callback.
_WORKER = """
import json, sys
task = json.load(sys.stdin.buffer)
sys.path.append(task["library"])
import _jsonnet

def load(folder, name):
    path = task["imports"].get(folder + "\\0" + name)
    if not path:
        raise RuntimeError("no such file" if path == "" else "unforeseen import")
    return path, task["files"][path].encode("latin-1")

results = {}
for path in task["programs"]:
    text = task["files"][path].encode("latin-1").decode(errors="replace")
    try:
        results[path] = _jsonnet.evaluate_snippet(path, text, import_callback=load, **task["arguments"])
    except (RuntimeError, ValueError) as error:
        results = [path, str(error)]
        break
json.dump(results, sys.stdout)
"""
_mentions = Recent[list[str]](20_000)


class Programs:
    def __init__(self, job: Job, paths: Sequence[str]) -> None:
        self._job = job
        options = map_at(job.source.raw, "directory", "jsonnet")
        self._arguments: dict[str, dict[str, str]] = {}
        for field, prefix in (("extVars", "ext"), ("tlas", "tla")):
            for each in list_at(options, field):
                group = self._arguments.setdefault(prefix + ("_codes" if map_at(each).get("code") else "_vars"), {})
                group[text_at(each, "name")] = job.substitute(text_at(each, "value"))
        self._search = [job.folder]
        for index, library in enumerate(texts_at(options, "libs")):
            try:
                job.tree.resolve(library.lstrip("/"))
            except OutsideTree:
                message = f'the Jsonnet library "{library}" is outside the repository'
                at = ("directory", "jsonnet", "libs", index)
                raise Reason.JSONNET_LIBRARY_OUTSIDE.failure(message, facts=(library,), field=at) from None
            self._search.insert(0, library.lstrip("/"))
        self._files = list(paths)
        self._imports: dict[str, str] = {}
        self._follow("", _names(" ".join(code for group in self._arguments.values() for code in group.values())))
        for path in self._files:
            self._follow(path, self._mentioned(path))
        job.learnt.reads = tuple(dict.fromkeys((*job.learnt.reads, *self._files)))
        self._library = _library()
        contents = [job.tree.entries[path].digest for path in self._files]
        self.digest = digest(json.dumps([self._arguments, self._imports, contents, self._library]))

    def _mentioned(self, path: str) -> list[str]:
        tree = self._job.tree
        return _mentions.make(tree.entries[path].digest, lambda: _names(as_text(tree.read(path))))

    def _follow(self, importer: str, names: list[str]) -> None:
        folder = importer[: importer.rfind("/") + 1]
        for name in names:
            places = (is_file(self._job.tree, posixpath.join(each, name)) for each in (folder, *self._search))
            found = self._imports[f"{folder}\0{name}"] = next(filter(None, places), "")
            if found and found not in self._files:
                self._files.append(found)

    def evaluate(self, paths: Sequence[str]) -> dict[str, str] | Failure:
        """Each file's result, as the field `result` of a JSON object."""
        task = {
            "library": os.path.dirname(self._library[0]),
            "programs": paths,
            "arguments": self._arguments,
            "imports": self._imports,
            "files": {path: self._job.tree.read(path).decode("latin-1") for path in self._files},
        }
        python = [Path(sys.prefix), Path(sys.base_prefix), Path(self._library[0]).parent]
        with self._job.services.tools.scratch({}) as scratch:
            argv = [sys.executable, "-I", "-S", "-c", _WORKER]
            done = self._job.services.tools.run(argv, scratch, stdin=json.dumps(task).encode(), readable=python)
        if done.status:
            message = f"Jsonnet could not be run: {one_line(done.stderr[-200:])}"
            raise Reason.TOOL_BROKEN.failure(message, facts=("jsonnet",), certain=False)
        results = json.loads(done.stdout)
        if isinstance(results, list):
            return self._explain(*results)
        return {path: f'{{"result": {text}}}' for path, text in results.items()}

    def _explain(self, path: str, error: str) -> Failure:
        line = None
        cause = re.sub(r"^(STATIC|RUNTIME) ERROR: (.*?:[\d:()-]+: )?", "", error.partition("\n\t")[0])
        for found in re.finditer(r"(?:ERROR: |\t)([^\t\n]+?):\(?(\d+):\d+", error):
            if found[1] in self._files:
                path, line = found[1], int(found[2])
                break
        # Argo CD's is the Go implementation, whose standard library is not quite the same.
        lacking = re.match(r"field does not exist: (\w+)", cause)
        differs = lacking and f"std.{lacking[1]}".encode() in self._job.tree.read(path)
        certain = not differs and "unforeseen import" not in cause
        where = f"{path}:{line}" if line else path
        message = f"Jsonnet fails at {where}: {one_line(cause)}"
        return Reason.JSONNET_FAILS.failure(message, facts=(as_fact(cause),), certain=certain, file=path, line=line)


def _names(text: str) -> list[str]:
    return [double or single for double, single in _IMPORT.findall(text)]


def _library() -> tuple[str, int]:
    with contextlib.suppress(OSError):
        if (spec := importlib.util.find_spec("_jsonnet")) and spec.origin:
            return spec.origin, os.stat(spec.origin).st_size
    failure = not_installed("jsonnet", RULE)
    failure.hint = "pip install jsonnet"
    raise failure

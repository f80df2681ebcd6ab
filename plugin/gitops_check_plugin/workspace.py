"""Sets the engine up for one run: checkouts, configuration and cache."""

import copy
import os
import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from gitops_check.argocd.application import Source
from gitops_check.argocd.urls import redact, repository_id
from gitops_check.base.cache import Cache
from gitops_check.base.process import Runner
from gitops_check.check.config import FILE_NAME, Config, ConfigError, load_config
from gitops_check.check.inputs import Entry, Root
from gitops_check.check.pipeline import Checker
from gitops_check.check.result import Result
from gitops_check.manifests.manifest import Manifest
from gitops_check.render.renderer import Renderer
from gitops_check.render.result import Target
from gitops_check.sources.checkout import Checkout
from gitops_check.sources.fetcher import Fetcher
from gitops_check.sources.tree import Tree
from gitops_check.state.instance import Instance
from gitops_check_plugin.arguments import Options
from gitops_check_plugin.errors import CannotRun
from gitops_check_plugin.progress import Progress

# Stands for a checkout that has no remote. The name is reserved, so it can never be a real server's.
_NO_REMOTE = "https://checkout.invalid/repository.git"


class Workspace:
    def __init__(self, options: Options, instance: Instance, progress: Progress) -> None:
        self.options, self.instance, self._progress = options, instance, progress
        self._opened: dict[Path, Checkout] = {}
        self.checkout = self._open(_home(options.paths), main=True)
        self.config = _configuration(options.config, self.checkout.root)
        self.url = next(iter(self.checkout.remote_urls), _NO_REMOTE)
        self._cache = Cache(_cache_folder(options.cache_dir))
        self._start(self._mapped())

    def at(self, ref: str) -> "Workspace":
        """The same, as if the working tree were that revision."""
        earlier = copy.copy(self)
        earlier.checkout = self.checkout.at(ref, offline=self.options.offline, cache=self._cache)
        # An unchanged fault must read the same in both.
        earlier.checkout.tree.local, earlier.checkout.tree.title = self.checkout.root, self.checkout.tree.title
        earlier._opened = {**self._opened, self.checkout.root: earlier.checkout}
        earlier._start({url: earlier._opened[each.root] for url, each in self._checkouts.items()})
        return earlier

    def knowing(self, instance: Instance) -> "Workspace":
        other = copy.copy(self)
        other.instance, other._checked = instance, {}
        return other

    def checkout_of(self, path: Path) -> Checkout:
        return self.checkout if _belongs(path, self.checkout.root) else self._open(_enough_for(path))

    def is_ours(self, source: Source) -> bool:
        """Whether it is read from the working tree."""
        mapped = self._checkouts.get(repository_id(source.url)) is self.checkout
        return mapped and self.checkout.stands_in_for(source.revision or "HEAD")

    def root(self, name: str, entries: Sequence[Entry]) -> Root:
        # Outside Git the folder may be all of someone's home.
        tree = self.checkout.tree if self.checkout.clone else None
        return Root(name, tuple(entries), namespace=self.options.namespace, tree=tree)

    def checker(self, task: str, projects: Collection[str] = ()) -> Checker:
        self._progress.start(task)
        config = replace(self.config, projects=(*self.config.projects, *projects))
        return Checker(self.renderer, config, self._progress.advance)

    def check(self, root: Root, projects: Collection[str] = ()) -> Result:
        """`projects` count as defined elsewhere. A root that was checked in order to find it is not checked again."""
        checker = self.checker(f"checking {root.name}", projects)
        for earlier, result in () if projects else self._checked.get(root.name, ()):
            if earlier == root:
                return result
        result = checker.check(root, self.instance)
        self._checked.setdefault(root.name, []).append((root, result))
        return result

    def render(self, tree: Tree, path: str, values: Sequence[str]) -> Sequence[Manifest]:
        return self.renderer.render_entry(tree, path, Target(), values=[tree.read(file) for file in values]).manifests

    def _start(self, checkouts: dict[str, Checkout]) -> None:
        self._checkouts = checkouts
        self._checked: dict[str | None, list[tuple[Root, Result]]] = {}
        runner = Runner()
        fetcher = Fetcher(self._cache, runner, checkouts=checkouts, offline=self.options.offline)
        self.renderer = Renderer(fetcher, self._cache, runner)

    def _open(self, path: Path, *, main: bool = False) -> Checkout:
        if (path := path.resolve()) in self._opened:
            return self._opened[path]
        # Those flags and CI's variables are about the main repository only.
        branch, base = (self.options.branch, self.options.base) if main else (None, None)
        checkout = Checkout.enclosing(path, branch=branch, base=base, offline=self.options.offline, ci=main)
        return self._opened.setdefault(checkout.root, checkout)

    def _mapped(self) -> dict[str, Checkout]:
        """By repository_id. Flags win over the configuration, and that over remotes."""
        named = [self.checkout_of(Path(path)) for path in self.options.paths if os.path.exists(path)]
        mapped = {url: each for each in (*named, self.checkout) for url in each.remote_urls} | {self.url: self.checkout}
        folders = [(url, self.checkout.root / os.path.expanduser(each)) for url, each in self.config.repos.items()]
        for pair in self.options.repo:
            url, _, folder = pair.partition("=")
            if not url or not folder:
                raise CannotRun(f'--repo takes URL=DIR, not "{pair}"')
            folders.append((url, Path(folder).expanduser()))
        for url, path in folders:
            if not path.is_dir():
                raise CannotRun(f"{redact(url)} is mapped to {path}, which is not a folder")
            mapped.pop(url, None)
            mapped[url] = self._open(path)
        return {repository_id(url): checkout for url, checkout in mapped.items()}


def _git_root(path: Path) -> Path | None:
    return next((each for each in (path, *path.parents) if (each / ".git").exists()), None)


def _belongs(path: Path, root: Path) -> bool:
    path = path.resolve()
    return path.is_relative_to(root) and _git_root(path) in (root, None)


def _home(paths: Sequence[str]) -> Path:
    """The repository that the run is about: the first path's or else, as for rendered files, the current folder's."""
    here = Path.cwd()
    first = next((Path(path).resolve() for path in paths if path != "-" and os.path.exists(path)), here)
    if _git_root(first):
        return first
    if _git_root(here) or (first.is_relative_to(here) and here not in (Path.home(), here.parent)):
        return here
    return _enough_for(first)


def _enough_for(path: Path) -> Path:
    """Outside Git nothing marks the top, so it is as far up as a kustomization reaches."""
    path = path.resolve()
    folder = path if path.is_dir() else path.parent
    text = "".join(file.read_text(errors="replace") for file in folder.glob("[kK]ustomization*") if file.is_file())
    levels = max((len(found) // 3 for found in re.findall(r"(?:\.\./)+", text)), default=0)
    return folder if _git_root(folder) else [folder, *folder.parents][: levels + 1][-1]


def _configuration(named: str | None, top: Path) -> Config:
    try:
        return load_config(Path(named) if named else top / FILE_NAME if (top / FILE_NAME).exists() else None)
    except ConfigError as error:
        raise CannotRun(str(error).removeprefix(f"{Path.cwd()}{os.sep}")) from None


def _cache_folder(named: str | None) -> Path:
    if named:
        return Path(named).expanduser()
    import platformdirs

    return platformdirs.user_cache_path("gitops-check")

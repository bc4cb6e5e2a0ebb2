"""Which of a repo's files its `setup` commands depend on, as far as their words and the files' names tell.

A file too many costs one more `setup`. A file too few leaves the agent and the reviewers a stale environment.
"""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache

_READ_BY_INSTALLERS = re.compile(
    r"""(^|/)(
        package\.json | deno\.jsonc? | composer\.json | global\.json | pom\.xml | setup\.py | conanfile\.\w+ | mix\.exs
      | go\.(mod|sum|work) | Gemfile | Pipfile | Podfile | Brewfile | Package\.(swift|resolved) | rust-toolchain
      | (pubspec|pnpm-workspace|environment)\.ya?ml | [^/]*(requirements|constraints)[^/]*\.(txt|in)
      | [^/]*[.-](lock|shrinkwrap)(b|file|\.json|\.ya?ml)? | \.[^/]+
      | [^/]*\.(toml|cfg|ini|conf|config|gemspec|gradle|kts|sbt|properties|props|sln|\w\wproj|prisma|proto|patch|whl)
    )$ | (^|/)(requirements|patches|vendor|\.yarn|\.mvn|\.husky|\.githooks)/""",
    re.VERBOSE,
)
# What these make comes from the source itself.
_BUILDS = re.compile(
    r"\b(\w*build\w*|\w*compile\w*|generate|codegen|migrate|assemble|tsc|cmake|protoc|develop)\b|--no-editable"
    r"|\b(mvnw?|gradlew?|go|cargo) .*\b(install|package)\b|\bmake *($|[;&|-])"
    r"""|\binstall\b[^;&|\n]*(?<! -e)(?<!--editable) ['"]?(file:|\.\.?[/\w-]*(\[|['"]?([ ;]|$)))""",
    re.MULTILINE,
)
_RUN_BY = {
    "make": ("Makefile", "makefile", "GNUmakefile"),
    "just": ("justfile", "Justfile"),
    "task": ("Taskfile.yml", "Taskfile.yaml"),
    "rake": ("Rakefile",),
}
_SCRIPT = re.compile(r"(\.(sh|bash|py|[cm]?[jt]s|rb|mk)|file(\.ya?ml)?|(^|/)[^./]+)$")
_CHANGES_FOLDER = re.compile(r"""(?:\bcd|\bpushd|--prefix|--cwd|--dir\w*|--project|-C)[ =]+['"]?([\w./-]+)""")
_VARIABLE = re.compile(r"\$\w+")
_WORD = re.compile(r"[\w.@:/-]+")

_REQUIREMENTS = re.compile(r"[\w./-]+\.(?:txt|in|pip)\b")
_LOCAL_REQUIREMENT = re.compile(r"^ *(-[rce]|--(?:requirement|constraint|editable)|(?=\.|[^#\n]*/))([^#\r\n]*)", re.M)
"""A line that names a file or a folder. The others name packages, such as `build`, which are no commands."""
_INSTALLS_THE_PROJECT = {"-e", "--editable", "uv", "poetry", "pdm", "pipenv", "hatch"}
_PYTHON_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg")
_COMPILED_ON_INSTALL = re.compile(r"\.([ch](pp|xx)?|cc|cu|pyx|px[di]|rs|f(90)?)$|(CMakeLists\.txt|meson\.build)$")

_NPM = {"npm", "pnpm", "yarn", "bun"}
_NPM_SCRIPT = re.compile(r'"([\w:-]+)"\s*:\s*"((?:[^"\\]|\\.)*)"')
_HAS_LOCAL_PACKAGES = re.compile(r'"workspaces"|"(file|link):')
_BUILDS_NOTHING = re.compile(r"husky|hook|patch-package")


def inputs(commands: Sequence[str], paths: Sequence[str], read: Callable[[str], str]) -> list[str]:
    """List the manifests and lockfiles, and what the commands and their scripts name. A build depends on all."""
    reach = _Reach(paths, read)
    heard: set[str] = set()
    texts = set(commands)
    while texts:
        if any(map(_BUILDS.search, texts)):
            return list(paths)
        heard |= texts
        reach.add(texts)
        texts = {*reach.scripts(), *reach.requirements(), *reach.npm_scripts()} - heard
    return [path for path in paths if _READ_BY_INSTALLERS.search(path) or reach.includes(path)]


class _Reach:
    """What the commands get to. Only a shell knows where each word is used, so it is tried in every folder entered."""

    def __init__(self, paths: Sequence[str], read: Callable[[str], str]) -> None:
        self._files = set(paths)
        self._folders = {folder for path in paths for folder in _folders_above(path)}
        self._read = cache(read)
        self._words: set[str] = set()
        self._destinations: set[str] = set()
        self._entered = {"."}
        self._named: set[str] = set()

    def add(self, texts: Iterable[str]) -> None:
        for text in texts:
            # In `cd web && npm ci`, the folder is only where the manifest lies.
            self._destinations.update(_CHANGES_FOLDER.findall(text))
            for word in _WORD.findall(_VARIABLE.sub(" ", _CHANGES_FOLDER.sub(" ", text))):
                self._words.update([word, *_RUN_BY.get(word, ())])
        while True:
            # A lone `.` is the folder that a command works in, and not all that it holds.
            self._named = self._resolved(word for word in self._words if word.strip("./"))
            entered = (self._named | self._resolved(self._destinations)) & self._folders
            entered.update(_folder_of(name) for name in self._named & self._files)
            if entered <= self._entered:
                return
            self._entered |= entered

    def includes(self, path: str) -> bool:
        if self._words & _INSTALLS_THE_PROJECT and _COMPILED_ON_INSTALL.search(path):
            return True
        return path in self._named or not self._named.isdisjoint(_folders_above(path))

    def scripts(self) -> Iterator[str]:
        return (self._read(name) for name in self._named & self._files if _SCRIPT.search(name))

    def requirements(self) -> Iterator[str]:
        """Yield what requirements files name, as commands, and the requirements files that a project names."""
        for name in self._named & self._files:
            if _REQUIREMENTS.fullmatch(name):
                for option, rest in _LOCAL_REQUIREMENT.findall(self._read(name)):
                    yield f"pip install {option} {rest.lstrip(' =')}"
        if self._words & _INSTALLS_THE_PROJECT:
            for name in self._resolved(_PYTHON_MANIFESTS) & self._files:
                yield from _REQUIREMENTS.findall(self._read(name))

    def npm_scripts(self) -> Iterator[str]:
        """Yield the scripts that are named, and those that an install runs unasked, each in its package's folder."""
        if not self._words & _NPM:
            return
        run = self._words | {"install", "prepare", "prepublish"}
        for manifest in self._npm_manifests():
            folder = _folder_of(manifest)
            if _joined(folder, "binding.gyp") in self._files:
                yield "node-gyp rebuild"
            for name, script in _NPM_SCRIPT.findall(self._read(manifest)):
                # `prepare` is npm's step for building a package, with whatever tool.
                if name == "prepare" and not _BUILDS_NOTHING.search(script):
                    yield "build"
                if run & {name, name.removeprefix("pre"), name.removeprefix("post")}:
                    yield f"{manifest} {script}"  # Naming the manifest enters its folder.

    def _npm_manifests(self) -> set[str]:
        near = self._resolved(["package.json"]) & self._files
        is_workspace = self._resolved(["pnpm-workspace.yaml", "lerna.json"]) & self._files
        if is_workspace or any(_HAS_LOCAL_PACKAGES.search(self._read(name)) for name in near):
            return {name for name in self._files if posixpath.basename(name) == "package.json"}
        return near

    def _resolved(self, words: Iterable[str]) -> set[str]:
        return {_joined(folder, word) for word in words for folder in self._entered}


def _joined(folder: str, word: str) -> str:
    return posixpath.normpath(f"{folder}/{word}")


def _folder_of(path: str) -> str:
    return posixpath.dirname(path) or "."


def _folders_above(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path

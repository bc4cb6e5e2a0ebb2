"""Telling a repo's stacks, and the commands that are worth trying, from its manifests."""

import re
import shlex
from collections.abc import Callable, Iterable
from pathlib import PurePosixPath

from msgspec.structs import replace

from foundry_gh.agents.state import dig, json_object
from foundry_gh.cli.setup.folder import Folder, Stack
from foundry_gh.cli.setup.python_stack import python

MOST_STACKS = 8
_DEEPEST = 2
_NO_PROJECT = re.compile(r"[._].*|docs?|(example|sample|demo|test|fixture|template|bench(mark)?)s?|e2e|testdata|vendor")
_NODE_LOCKS = {
    "pnpm-lock.yaml": "pnpm",
    "yarn.lock": "yarn",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "package-lock.json": "npm",
    "npm-shrinkwrap.json": "npm",
}
_IN_EVERY_WORKSPACE = {"pnpm": "pnpm --recursive --if-present run {}", "npm": "npm run {} --workspaces --if-present"}
# `npm init` writes a test script that only fails. The others never end, or would rewrite files that no task touched.
_UNFIT_SCRIPT = re.compile(r"no test specified|--(watch(All)?|fix|write)(?![\w=-])")


def detect(paths: Iterable[str], read: Callable[[str], str | None]) -> list[Stack]:
    """List the stacks at the root, then those of folders that no project above them covers."""
    files = frozenset(paths)
    parents = {PurePosixPath(path).parent for path in files if path.count("/") <= _DEEPEST}
    folders = [path for path in parents if not any(_NO_PROJECT.fullmatch(part.lower()) for part in path.parts)]
    stacks = []
    for find in (_node, python, _go, _rust, _maven, _gradle, _ruby):
        covered: list[PurePosixPath] = []
        for path in sorted(folders):
            if not any(map(path.is_relative_to, covered)) and (stack := find(Folder(path, files, read))):
                stacks.append((len(path.parts), _run_in(path, stack)))
                if stack.test and find is not _go:  # Go's `./...` stops at a nested module.
                    covered.append(path)
    return [stack for _, stack in sorted(stacks, key=lambda found: found[0])][:MOST_STACKS]


def make_targets(makefile: str) -> set[str]:
    rules = re.findall(r"^(\w[\w .-]*):(?!:?=)", makefile, re.MULTILINE)
    return {target for rule in rules for target in rule.split()}


def _run_in(path: PurePosixPath, stack: Stack) -> Stack:
    def moved(commands: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(f"cd {shlex.quote(str(path))} && {command}" for command in commands)

    if not path.parts:
        return stack
    return replace(stack, setup=moved(stack.setup), test=moved(stack.test), lint=moved(stack.lint), activation="")


def _node(folder: Folder) -> Stack | None:
    if not (package := json_object(folder.read("package.json"))):
        return None
    locked = [manager for lock, manager in _NODE_LOCKS.items() if folder.has(lock)]
    if not locked and folder.is_below(*_NODE_LOCKS):
        return None  # A member of a workspace, which is installed from its root.
    declared = str(package.get("packageManager")).partition("@")[0]
    manager = declared if declared in _NODE_LOCKS.values() else next(iter(locked), "npm")
    if manager == "npm":
        install = "npm ci" if manager in locked else "npm install --no-package-lock"
    elif manager == "yarn" and "__metadata:" in folder.read("yarn.lock"):
        install = "yarn install --immutable"
    else:
        install = f"{manager} install" + (" --frozen-lockfile" if manager in locked else "")
    has_workspaces = "workspaces" in package or bool(re.search(r"(?m)^packages:", folder.read("pnpm-workspace.yaml")))

    def script(name: str) -> tuple[str, ...]:
        if body := dig(package, "scripts", name):
            return () if _UNFIT_SCRIPT.search(str(body)) else (f"{manager} run {name}",)
        if has_workspaces and name == "test" and manager in _IN_EVERY_WORKSPACE:
            return (_IN_EVERY_WORKSPACE[manager].format(name),)
        return ()

    name = "TypeScript" if folder.has("tsconfig.json") else "JavaScript"
    return Stack(name, (install,), script("test"), script("lint") + script("typecheck"))


def _go(folder: Folder) -> Stack | None:
    return Stack("Go", ("go mod download",), ("go test ./...",), ("go vet ./...",)) if folder.has("go.mod") else None


def _rust(folder: Folder) -> Stack | None:
    if not folder.has("Cargo.toml"):
        return None
    scope = " --workspace" if "workspace" in folder.toml("Cargo.toml") else ""
    return Stack("Rust", ("cargo fetch",), (f"cargo test{scope}",), (f"cargo clippy{scope}",))


def _maven(folder: Folder) -> Stack | None:
    program = "./mvnw" if folder.has("mvnw") else "mvn"
    return Stack("Maven", test=(f"{program} --batch-mode test",)) if folder.has("pom.xml") else None


def _gradle(folder: Folder) -> Stack | None:
    # A repo that has both builds would run every test twice.
    if folder.has("pom.xml") or not folder.has(
        "build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"
    ):
        return None
    return Stack("Gradle", test=(f"{'./gradlew' if folder.has('gradlew') else 'gradle'} --no-daemon test",))


def _ruby(folder: Folder) -> Stack | None:
    if not folder.has("Gemfile"):
        return None
    gems = re.findall(r"""^\s*gem[ (]+["']([\w-]+)""", folder.read("Gemfile"), re.MULTILINE)
    test: tuple[str, ...] = ()
    if folder.has(".rspec", "spec/spec_helper.rb") or {"rspec", "rspec-rails"}.intersection(gems):
        test = ("bundle exec rspec",)
    elif folder.has("bin/rails"):
        test = ("bin/rails test",)
    elif folder.has("Rakefile"):
        test = ("bundle exec rake test",)
    return Stack("Ruby", ("bundle install",), test, ("bundle exec rubocop",) if folder.has(".rubocop.yml") else ())

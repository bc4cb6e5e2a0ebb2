"""For each package manager, a command that downloads one small, well-known package and runs none of it."""

from collections.abc import Mapping, Sequence

from msgspec import Struct


class Manager(Struct, frozen=True):
    argv: tuple[str, ...]
    signs: tuple[str, ...]
    """The endings of file names that show that a repo may use it."""
    files: Mapping[str, str] = {}
    """The empty project that the command runs in."""


_NODE = ("package.json", ".js", ".ts")
_NODE_PROJECT = {"package.json": "{}"}
_PYTHON = (".py", ".ipynb", "pyproject.toml", "requirements.txt")
_CARGO_PROJECT = {
    "Cargo.toml": '[package]\nname = "a"\nversion = "0.0.0"\n[lib]\npath = "a.rs"\n[dependencies]\ncfg-if = "1"\n',
    "a.rs": "",
}
_POM = "<modelVersion>4.0.0</modelVersion><groupId>a</groupId><artifactId>a</artifactId><version>1</version>"

# A run's request waits for these, so the usual patience with a registry that is down would hold it up.
MANAGERS = (
    Manager(("npm", "install", "--ignore-scripts", "--fetch-retries=0", "ms"), _NODE, _NODE_PROJECT),
    Manager(("pnpm", "add", "--ignore-scripts", "ms"), ("pnpm-lock.yaml",), _NODE_PROJECT),
    Manager(("yarn", "add", "ms"), ("yarn.lock",), _NODE_PROJECT),
    Manager(("bun", "add", "--ignore-scripts", "ms"), ("bun.lock", "bun.lockb"), _NODE_PROJECT),
    Manager(("pip3", "download", "--retries=1", "--no-deps", "--only-binary=:all:", "sampleproject"), _PYTHON),
    Manager(("uv", "pip", "install", "--target=a", "--no-deps", "--only-binary=:all:", "sampleproject"), _PYTHON),
    Manager(("cargo", "fetch"), ("Cargo.toml",), _CARGO_PROJECT),
    Manager(("go", "get", "golang.org/x/sync@v0.1.0"), ("go.mod",), {"go.mod": "module a\n"}),
    Manager(("gem", "fetch", "rake"), ("Gemfile", ".gemspec")),
    # Maven downloads the plugin for each goal, so this one alone does run what it fetched.
    Manager(("mvn", "-B", "clean"), ("pom.xml", ".gradle", ".gradle.kts"), {"pom.xml": f"<project>{_POM}</project>"}),
    Manager(("composer", "require", "--no-interaction", "--no-plugins", "psr/log"), ("composer.json",)),
)


def managers_for(paths: Sequence[str]) -> list[Manager]:
    """The managers that a repo with these files may use. One with no code yet may begin with Node or Python."""
    used = [manager for manager in MANAGERS if any(path.endswith(manager.signs) for path in paths)]
    return used or [manager for manager in MANAGERS if manager.signs in (_NODE, _PYTHON)]

"""Which of a repo's files its `setup` commands depend on, as far as their words and the files' names tell."""

import re
from collections.abc import Callable, Sequence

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
    r"""|\binstall\b(?!.* (-e|--editable) ).* ['"]?\.[/\w]*(\[|['"]?( |$))""",
    re.MULTILINE,
)
_INSTALLS_THE_SOURCE = re.compile(r"^\.(/[\w./-]*)?(\[.*\])?\s*$", re.MULTILINE)
"""A line of a requirements file that copies the repo's own package into the environment."""
_RUN_BY = {"make": "Makefile", "just": "justfile", "task": "Taskfile.yml", "rake": "Rakefile"}
_SCRIPT = re.compile(r"(\.(sh|bash|py|[cm]?js|rb|mk)|file|(^|/)[^./]+)$")
_NPM_SCRIPT = re.compile(r'"([\w:-]+)"\s*:\s*"((?:[^"\\]|\\.)*)"')
_RUN_BY_NPM = {"preinstall", "install", "postinstall", "prepare"}
_VARIABLE = re.compile(r"\$\w+")
_WORD = re.compile(r"[\w.@:/-]+")


def inputs(commands: Sequence[str], paths: Sequence[str], read: Callable[[str], str]) -> list[str]:
    """List the manifests and lockfiles, and what the commands and their scripts name. A build depends on all."""
    files = set(paths)
    named: set[str] = set()
    texts = list(commands)
    npm_scripts = dict(_NPM_SCRIPT.findall(read("package.json"))) if "package.json" in files else {}
    for text in texts:  # It grows by each script that is found.
        if _BUILDS.search(text):
            return list(paths)
        words = {
            _RUN_BY.get(word, word.removeprefix("./").strip("/")) for word in _WORD.findall(_VARIABLE.sub(" ", text))
        }
        if words & {"npm", "pnpm", "yarn", "bun"}:
            texts += [npm_scripts.pop(name) for name in (words | _RUN_BY_NPM) & set(npm_scripts)]
        texts += [read(name) for name in (words - named) & files if _SCRIPT.search(name)]
        if any(_INSTALLS_THE_SOURCE.search(read(name)) for name in words & files if name.endswith((".txt", ".in"))):
            return list(paths)
        # In `cd web && npm ci`, the folder is only where the manifest lies.
        named |= words - set(re.findall(r"(?:\bcd|--prefix|--cwd|--dir\w*|-C) +(?:\./)?([\w./-]*\w)", text))
    folders = tuple(f"{name}/" for name in named)
    return [path for path in paths if path in named or path.startswith(folders) or _READ_BY_INSTALLERS.search(path)]

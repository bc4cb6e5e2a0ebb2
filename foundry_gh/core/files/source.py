"""Telling source that an agent wrote from caches, installed dependencies and build output, by names alone."""

import re
from collections.abc import Collection

_SOURCE = re.compile(
    r"""\.( pyi? | pyx | [cm]?[jt]sx? | vue | svelte | astro | go | rs | java | kts? | scala | groovy | gradle
    | rb | erb | php | pl | pm | lua | r | jl | exs? | erl | hs | ml | elm | dart | swift | mm? | c | cc | cpp | cxx | h
    | hpp | cs | fs | zig | nim | sol | sh | bash | zsh | ps1 | bat | sql | proto | graphql | tf | nix | cmake | mk
    | html? | css | s[ac]ss | less | svg | j2 | jinja2? | hbs | tmpl | mdx? | rst | txt | csv | ipynb | po
    | clj[sc]? | jsonc? | ya?ml | toml | xml | ini | cfg | conf | properties | example | sample | patch )$
    | ^(makefile | dockerfile | gemfile | rakefile | justfile)$""",
    re.IGNORECASE | re.VERBOSE,
)
_GENERATED = re.compile(
    r"""\.(min|bundle|generated|g|pb)\.\w+$ | _pb2(_grpc)?\.pyi?$ | ^_version\.py$ | ^next-env\.d\.ts$
    | ^(coverage|junit|package-lock|pnpm-lock)\.(xml|json|yaml)$ | \.local\.\w+$""",
    re.VERBOSE,
)
_TOOLS_OWN = re.compile(
    r"""node_modules | bower_components | site-packages | __pycache__ | __pypackages__ | htmlcov | Pods | DerivedData
    | test-results | playwright-report | storybook-static | cmake-build-.* | .*\.(egg|dist)-info
    | \.(?!github$|circleci$|devcontainer$|storybook$|husky$|config$).*""",
    re.VERBOSE,
)
_MARKS_OF_A_TOOL = ("CACHEDIR.TAG", "pyvenv.cfg", "CMakeCache.txt", "conda-meta")
_OUTPUT = re.compile(r"_?build|dist|out|target|obj|coverage|vendor|deps|_?site|te?mp|logs?|cache|generated|reports")
_MANIFEST = re.compile(
    r"package\.json|composer\.json|pyproject\.toml|setup\.py|conf\.py|Cargo\.toml|go\.mod|pom\.xml|build\.gradle(\.kts)?"
    r"|Gemfile|mix\.exs|pubspec\.yaml|Makefile|CMakeLists\.txt|.*\.csproj"
)
_COMPILED = re.compile(r"(.*?)\.(d\.[cm]?ts|[cm]?js|css)")


def is_source_file(name: str) -> bool:
    return bool(_SOURCE.search(name)) and not _GENERATED.search(name)


def is_tools_folder(name: str, beside: Collection[str], *, at_root: bool) -> bool:
    """`build` holds output at the top of a project, where `beside` has its manifest. `src/build` is a package."""
    if _TOOLS_OWN.fullmatch(name):
        return True
    return bool(_OUTPUT.fullmatch(name)) and (at_root or any(map(_MANIFEST.fullmatch, beside)))


def is_marked_by_a_tool(inside: Collection[str]) -> bool:
    """Tell from a folder's entries that it is a cache or an environment, whatever it is called."""
    return any(name in _MARKS_OF_A_TOOL or name.endswith(".dist-info") for name in inside)


def is_compiled(name: str, beside: Collection[str], tracked_names: Collection[str]) -> bool:
    """Tell whether a script or a style sheet has a source map, or an original of the same name in the repo."""
    if not (compiled := _COMPILED.fullmatch(name)):
        return False
    originals = ("scss", "sass", "less") if compiled[2] == "css" else ("ts", "tsx", "mts", "cts", "jsx")
    return f"{name}.map" in beside or any(f"{compiled[1]}.{suffix}" in tracked_names for suffix in originals)

"""import-linter orders the packages. This keeps the files within them free of cycles."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

import foundry_gh

ROOT = Path(foundry_gh.__file__).parent


def module_of(path):
    return ".".join(path.relative_to(ROOT.parent).with_suffix("").parts).removesuffix(".__init__")


def imported_by(path, modules):
    """Imports inside functions and under TYPE_CHECKING count too."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            package = [module_of(path.parents[node.level - 1])] if node.level else []
            source = ".".join([*package, *filter(None, [node.module])])
            for alias in node.names:
                yield f"{source}.{alias.name}" if f"{source}.{alias.name}" in modules else source


def test_no_files_import_each_other():
    modules = {module_of(path): path for path in ROOT.rglob("*.py")}
    graph = {name: set(imported_by(path, modules)) & modules.keys() for name, path in modules.items()}
    order = list(TopologicalSorter(graph).static_order())
    assert order.index("foundry_gh.core.decide") < order.index("foundry_gh.engine.act")

"""A library that arrives only as another's dependency can vanish with that one's next release."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parents[1]
USERS_EXTRAS = ("notify", "patterns", "temporal", "web")


def distribution_name(requirement):
    return re.sub(r"[-_.]+", "-", re.match(r"[\w.-]+", requirement)[0]).lower()


def imported_packages(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module.partition(".")[0]


def test_every_library_that_the_source_imports_is_declared():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    optional = [requirement for extra in USERS_EXTRAS for requirement in project["optional-dependencies"][extra]]
    declared = set(map(distribution_name, project["dependencies"] + optional))
    providers = packages_distributions()

    undeclared = {
        package: path.name
        for path in (ROOT / "foundry_gh").rglob("*.py")
        for package in set(imported_packages(path)) - sys.stdlib_module_names - {"foundry_gh"}
        if declared.isdisjoint(map(distribution_name, providers.get(package, [package])))
    }

    assert undeclared == {}

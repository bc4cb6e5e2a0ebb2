"""Code patterns, which ast-grep finds by a file's syntax. It is an optional extra."""

import re
from itertools import product
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from foundry_gh.core.errors import FoundryError
from foundry_gh.core.plan import CodePattern

if TYPE_CHECKING:
    from ast_grep_py import Config, Pattern, SgNode

LANGUAGES = {
    "bash": "sh bash",
    "c": "c h",
    "cpp": "cc cpp cxx h hh hpp",
    "csharp": "cs",
    "elixir": "ex exs",
    "go": "go",
    "java": "java",
    "javascript": "js jsx mjs cjs",
    "kotlin": "kt kts",
    "lua": "lua",
    "php": "php",
    "python": "py pyi",
    "ruby": "rb",
    "rust": "rs",
    "scala": "scala",
    "swift": "swift",
    "tsx": "tsx",
    "typescript": "ts mts cts tsx",
}
"""The endings of each language's files."""
SHORT_NAMES = {"c#": "csharp", "c++": "cpp", "golang": "go", "js": "javascript", "py": "python", "ts": "typescript"}

# Where a pattern may stand. Alone, Go's `fmt.Println($A)` is read as a conversion, and matches no call.
_IN_C = ("void f() { %s; }", "void f() { %s }", "%s", "%s;")
_IN_A_CLASS = ("class C { void f() { %s; } }", "class C { void f() { %s } }", "class C { %s }", "%s")
_CONTEXTS = {
    "c": _IN_C,
    "cpp": _IN_C,
    "csharp": (*_IN_A_CLASS, "class C { object o = %s; }"),
    "go": ("func f() {\n%s\n}\n", "%s\n"),
    "java": _IN_A_CLASS,
    "php": ("<?php %s", "<?php %s;", "<?php class C { %s }"),
}
_ANYWHERE = ("%s", "%s;", "%s\n", "class C { %s }")
_MANY, _ONE = re.compile(r"\$\$\$[A-Z_0-9]*"), re.compile(r"\$[A-Z_][A-Z_0-9]*\b")


def is_in_language(path: str, language: str) -> bool:
    return PurePosixPath(path).suffix[1:].lower() in LANGUAGES[language].split()


def lines_matching(code: CodePattern, rule: "Config", path: str, source: str) -> list[int]:
    grammar = "tsx" if path.lower().endswith(".tsx") else code.language
    return [node.range().start.line + 1 for node in _parse(source, grammar).find_all(rule)]


def as_rule(code: CodePattern) -> "Config":
    """Find how to read the pattern so that it matches an example of itself.

    ast-grep accepts a broken pattern and then matches nothing, with which a forbidden one would always pass.
    """
    for context, example in product(_CONTEXTS.get(code.language, _ANYWHERE), _examples(code.pattern)):
        root = _parse(context % example, code.language)
        nodes = _descendants(root)
        # The parser mends a missing bracket with a node that has no text.
        is_broken = any(node.kind() == "ERROR" or not node.text() for node in nodes)
        whole = [node for node in nodes if node.is_named() and node.text().strip() == example]
        if is_broken or not whole or whole[-1].kind() == root.kind():
            continue
        pattern: Pattern = {"context": context % code.pattern, "selector": whole[-1].kind(), "strictness": "smart"}
        rule: Config = {"rule": {"pattern": pattern}}
        try:
            if any(node.text().strip() == example for node in root.find_all(rule)):
                return rule
        except RuntimeError:
            continue
    raise FoundryError(
        f"that is no pattern in {code.language}. Give one whole expression, statement or declaration, "
        "with $NAME for any one part and $$$ for several."
    )


def _examples(pattern: str) -> list[str]:
    """The pattern with its wildcards filled in. In PHP a `$NAME` is good code as it stands."""
    filled = (_ONE.sub(one, _MANY.sub(many, pattern)) for one in ("x", r"\g<0>") for many in ("x", ""))
    return [example for example in dict.fromkeys(filled) if example.strip()]


def _descendants(node: "SgNode") -> list["SgNode"]:
    """The node and all below it, each before its children."""
    nodes = [node]
    for each in nodes:
        nodes += each.children()
    return nodes


def _parse(source: str, language: str) -> "SgNode":
    try:
        from ast_grep_py import SgRoot
    except ImportError:
        raise FoundryError("code patterns need the `patterns` extra. Install foundry-gh[patterns].") from None
    return SgRoot(source, language).root()

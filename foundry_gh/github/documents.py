"""The operations in this folder's `.graphql` files, ready to send."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

_DEFINITION = re.compile(r"^(?:query|mutation|fragment) (\w+).*?^}", re.MULTILINE | re.DOTALL)
_REPO_VARIABLES = "$owner: String!, $name: String!"
_REPO_FIELD = re.compile(r"repository\(owner: \$owner, name: \$name\) { \.\.\.\w+ }")


@cache
def definitions() -> dict[str, str]:
    texts = (path.read_text(encoding="utf-8") for path in Path(__file__).parent.glob("*.graphql"))
    return {found[1]: found[0] for text in texts for found in _DEFINITION.finditer(text)}


@cache
def document(operation: str) -> str:
    """Return an operation with just the fragments that it uses: GitHub refuses a document that has a spare one."""
    names = [operation]
    for name in names:
        names.extend(sorted(set(re.findall(r"\.\.\.(\w+)", definitions()[name])) - set(names)))
    return "\n".join(definitions()[name] for name in names)


def without(operation: str, variables: Sequence[str]) -> str:
    """Return an operation without the lines that declare or use these variables."""
    lines = document(operation).splitlines()
    return "\n".join(line for line in lines if not any(f"${variable}" in line for variable in variables))


def together(operations: Sequence[str]) -> str:
    """Return one mutation that makes several, in order. The variables of the first end in 0, and so on."""
    declared, fields = [], []
    for number, operation in enumerate(operations):
        first_line, _, field = re.sub(r"\$\w+", rf"\g<0>{number}", definitions()[operation]).partition("\n")
        declared.append(first_line[first_line.index("(") + 1 : first_line.rindex(")")])
        fields.append(f"  change{number}: {field.removesuffix('}').strip()}")
    return "\n".join([f"mutation Together({', '.join(declared)}) {{", *fields, "}"])


def for_repos(operation: str, count: int) -> str:
    """Return an operation that asks about `count` repos.

    GraphQL cannot list repos by name, so the field is repeated: `repo0` for `$owner0` and `$name0`, and so on.
    """

    def repeated(text: str) -> str:
        return " ".join(re.sub(r"\$(owner|name)\b", rf"$\g<1>{n}", text.replace("#", str(n))) for n in range(count))

    text = document(operation).replace(_REPO_VARIABLES, repeated(_REPO_VARIABLES))
    return _REPO_FIELD.sub(lambda field: repeated(f"repo#: {field[0]}"), text)

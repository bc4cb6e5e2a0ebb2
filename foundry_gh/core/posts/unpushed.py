"""What people and reviewers are told of source that the agent wrote and that is in no pushed commit."""

from foundry_gh.core.run import UnpushedSource
from foundry_gh.core.text import listed, one_line


def names(source: UnpushedSource, most: int = 5) -> str:
    shown = [one_line(path) for path in source.paths[:most]]
    rest = source.count - len(shown)
    return listed([*shown, *([f"{rest} more"] if rest else [])], most + 1)


def remark(source: UnpushedSource) -> str:
    return f"The agent wrote source that is not pushed, being ignored by git or inside a submodule: {names(source)}."


def section(source: UnpushedSource) -> str:
    """Write the part of a PR's description that names it. The indent keeps file names from being read as Markdown."""
    lines = [one_line(path) for path in source.paths]
    lines += [f"and {source.count - len(lines)} more"] if source.count > len(lines) else []
    return (
        "### Source that is not in this pull request\n\n"
        "The agent wrote or changed these files, but git ignores them or they are inside a submodule. "
        "Check that the change works without them.\n\n" + "\n".join(f"    {line}" for line in lines)
    )

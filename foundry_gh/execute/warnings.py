"""What the agent hears of while it can still mend it: blocked hosts, too many new files, and source left unpushed."""

from collections.abc import Iterator, Sequence

from foundry_gh.core.files.risk import too_many_files
from foundry_gh.core.files.shown_diff import visible_name
from foundry_gh.core.network import BlockedHost, explanation
from foundry_gh.core.run_spec import RunSpec
from foundry_gh.core.text import listed
from foundry_gh.workspace import unpushed
from foundry_gh.workspace.worktree import Worktree


class Warnings:
    """Make this after `setup` and before the agent's first turn."""

    def __init__(self, tree: Worktree, spec: RunSpec, blocked: Sequence[BlockedHost]) -> None:
        """`blocked` grows as the run goes on."""
        earlier = spec.brief.unpushed_source
        self._blocked = blocked
        self._known_blocked = {*blocked, *(each for past in spec.history for each in past.result.blocked_hosts)}
        self._told_of_hosts = False
        self._tree = tree
        self._from_setup = tree.new_files()
        self._told_of_files = False
        self._told_of_source = set(earlier.paths if earlier else ())

    def new(self) -> Iterator[str]:
        """Yield each warning, and look for the next only once the agent has had its turn."""
        if not self._told_of_hosts and (hosts := [each for each in self._blocked if each not in self._known_blocked]):
            self._told_of_hosts = True
            yield (
                f"{explanation(hosts)}\nOnly a person can do that, and they are told. If the work does without, change "
                "nothing. Otherwise say in your summary what is missing or untested."
            )
        # Counted before any file is read, which for so many is slow.
        if not self._told_of_files and (crowd := too_many_files(sorted(self._tree.new_files() - self._from_setup))):
            self._told_of_files = True
            advice = "Add installed dependencies and build output to .gitignore, or delete them."
            yield f"You added {crowd}. Such a commit is held for a person. {advice}"
        names = set(map(visible_name, self._unpushed_source()))
        if names <= self._told_of_source:
            return
        self._told_of_source |= names
        yield (
            f"These files will not be pushed, because git ignores them or they are inside a submodule: "
            f"{listed(sorted(names), 50)}.\n"
            "If the change needs an ignored file, move it or mend .gitignore. `git add -f` does not count. "
            "Do without edits to a submodule if you can, and undo them. Delete what is only scratch or build output. "
            "Whatever remains is named to the reviewers, so say why in your summary."
        )

    def _unpushed_source(self) -> list[str]:
        tree = self._tree
        # A snapshot reads every new file, so it is made only if some source is not plainly on its way into the commit.
        if tree.new_files().issuperset(unpushed.find(tree, tree.start())):
            return []
        return unpushed.find(tree, tree.snapshot() or tree.start())

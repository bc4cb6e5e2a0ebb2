"""A commit graph that knows which edits each commit holds. An edit is named by a path and a number."""

from dataclasses import dataclass
from hashlib import sha1
from pathlib import Path

from foundry_gh.core.files.change import Commit, FileChange
from foundry_gh.workspace.clone import Clone, Moved

BASE = "trunk"
DOCS, CODE, CONTESTED, GUARDED = "notes.md", "app.py", "contested.py", ".github/ci.yml"
WORKFLOWS = {
    "lint.yml": "name: CI\non: pull_request",
    "test.yml": "name: CI\non: {push: {branches: [trunk]}, pull_request: {paths-ignore: ['*.txt']}}",
    "site.yml": "name: Site\non: {pull_request: {paths: ['site/**']}}",
}


@dataclass(frozen=True)
class Node:
    parents: tuple
    edits: frozenset
    ancestors: frozenset
    by: str
    at: float


class Git(Clone):
    """The remote and Foundry's clone in one. `push` is the real one."""

    def __init__(self, luck):
        self.luck, self.path, self.remote = luck, Path("/nowhere"), self
        self.graph, self._edits = {}, 0
        self.default = BASE
        """What GitHub now calls the default branch. `tips` keeps it under BASE."""
        self.tips = {BASE: self.commit((), (), "maria")}

    @property
    def git(self):
        raise AssertionError("the engine asked the clone for something that this model lacks")

    def has(self, commit):
        return commit in self.graph

    def read_folder(self, commit, folder):
        return WORKFLOWS

    def message(self, commit):
        return "A change"

    def edit(self, path):
        self._edits += 1
        return path, self._edits

    def commit(self, parents, edits, by):
        sha = sha1(str(len(self.graph)).encode()).hexdigest()
        nodes = [self.graph[parent] for parent in parents]
        edits = frozenset(edits).union(*(node.edits for node in nodes))
        ancestors = frozenset({sha}).union(*(node.ancestors for node in nodes))
        self.graph[sha] = Node(tuple(parents), edits, ancestors, by, self.luck.awake)
        return sha

    def edits(self, sha):
        return self.graph[sha].edits

    def conflict(self, a, b):
        ours, theirs = self.edits(a), self.edits(b)
        return all(any(path == CONTESTED for path, _ in side) for side in (ours - theirs, theirs - ours))

    def fetch(self, *branches):
        shown = {self.default if name == BASE else name: tip for name, tip in self.tips.items()}
        tips = tuple((branch, shown[branch]) for branch in branches if branch in shown)
        return dict(self.luck.read(tips))

    def move(self, branch, old, new):
        def moved():
            if self.tips.get(branch) not in (old, new):
                raise Moved(f"{branch} has moved.")
            assert not old or self.edits(old) <= self.edits(new), "a push by Foundry dropped somebody's commit"
            self.tips[branch] = new

        self.luck.write(moved)

    def is_ancestor(self, a, b):
        return a in self.graph[b].ancestors

    def merge(self, ours, theirs, message, style):
        return None if self.conflict(ours, theirs) else self.commit((ours, theirs), (), "foundry")

    def commits(self, since, until):
        new = self.graph[until].ancestors - self.graph[since].ancestors
        return [Commit(sha, node.by, "A change") for sha, node in self.graph.items() if sha in new]

    def changes(self, base, head):
        return _changes(self.edits(head) - self.edits(base))

    def diff(self, base, head):
        return ""

    def credits(self, commits):
        return []

    def own_names(self, commit):
        return [change.path for change in self.own_changes(commit)]

    def own_changes(self, commit):
        return _changes(self.edits(commit).difference(*map(self.edits, self.graph[commit].parents)))


def _changes(edits):
    return [FileChange(path, "M") for path in sorted({path for path, _ in edits})]

"""Issues, and the comments on them."""

from typing import TYPE_CHECKING, NamedTuple

from .world import MAINTAINER, fitting

if TYPE_CHECKING:
    from .repo import Repo


class Event(NamedTuple):
    kind: str
    by: str
    at: str
    label: str = ""


class Comment:
    def __init__(self, on: "Issue", body: str, author: str) -> None:
        self.on, self.body, self.author = on, fitting(body), author
        self.id, self.database_id = on.world.add(self)
        self.created_at = self.updated_at = on.touch()
        self.editor: str | None = None

    def __repr__(self) -> str:
        return f"<{self.author}: {self.body!r}>"

    def edit(self, body: str, *, by: str | None = None) -> None:
        self.body, self.editor, self.updated_at = fitting(body), by or self.author, self.on.touch()

    def delete(self) -> None:
        self.on.comments.remove(self)
        del self.on.world.nodes[self.id]
        self.on.touch()


class Issue:
    section = "issues"

    def __init__(self, repo: "Repo", title: str, body: str, author: str) -> None:
        self.repo, self.world = repo, repo.world
        self.title, self.body, self.author = fitting(title, 256), fitting(body), author
        self.state = "OPEN"
        self.labels: list[str] = []
        self.comments: list[Comment] = []
        self.events: list[Event] = []
        self.id, self.database_id = self.world.add(self)
        self.number = next(repo.numbers)
        self.touch()

    @property
    def url(self) -> str:
        return f"{self.world.url}/{self.repo.name}/{self.section}/{self.number}"

    def touch(self) -> str:
        self.updated_at = self.world.stamp()
        return self.updated_at

    def label(self, name: str = "foundry", *, by: str = MAINTAINER) -> None:
        with self.world.lock:
            if name not in self.labels:
                self.labels.append(name)
                self.events.append(Event("LABELED_EVENT", by, self.touch(), name))

    def unlabel(self, name: str = "foundry") -> None:
        self.labels.remove(name)
        self.touch()

    def edit(self, body: str, *, by: str = MAINTAINER) -> None:
        with self.world.lock:
            self.body = fitting(body)
            self.events.append(Event("EDIT", by, self.touch()))

    def rename(self, title: str, *, by: str = MAINTAINER) -> None:
        with self.world.lock:
            self.title = fitting(title, 256)
            self.events.append(Event("RENAMED_TITLE_EVENT", by, self.touch()))

    def comment(self, body: str, *, by: str = MAINTAINER) -> Comment:
        with self.world.lock:
            self.comments.append(Comment(self, body, by))
            return self.comments[-1]

    def close(self) -> None:
        self.state = "CLOSED"
        self.touch()

    def reopen(self) -> None:
        self.state = "OPEN"
        self.touch()

    def delete(self) -> None:
        with self.world.lock:
            self.repo.issues.remove(self)
            del self.world.nodes[self.id]

"""Who wrote something, and whether they can write to the repo."""

import time
from contextlib import suppress
from datetime import datetime
from itertools import islice
from urllib.parse import quote

from foundry_gh.core.snapshot import Actor, Comment
from foundry_gh.core.trust import OWN_MARKER, is_maintainer

from .client import PAGE, Client, Json, Rejected

CACHE_SECONDS = 300
FEW = 3
"""Up to this many people are asked about one by one. For more, the repo's collaborators are listed."""
WRITERS = ("ADMIN", "MAINTAIN", "WRITE")


def parse_timestamp(timestamp: str) -> float:
    return datetime.fromisoformat(timestamp).timestamp()


class People:
    """The people of one repo."""

    def __init__(self, client: Client, repository: Json) -> None:
        self._client = client
        self._cache = client.permissions
        self._repo: str = repository["nameWithOwner"]
        self._viewer_can_write = repository["viewerPermission"] in WRITERS
        for key, (_, learnt_at) in self._cache.copy().items():
            if abs(time.time() - learnt_at) > CACHE_SECONDS:
                self._cache.pop(key, None)

    def actor(self, who: Json | None, can_write: bool | None = None) -> Actor:
        """Return who this is. GitHub is asked only if `can_write` is neither passed nor cached."""
        if not who:
            return Actor("ghost")
        login = who["login"]
        if who["__typename"] not in ("User", "EnterpriseUserAccount"):
            return Actor(login.removesuffix("[bot]"), bot=who["__typename"] == "Bot")
        if can_write is None:
            if cached := self._cache.get((self._repo, login)):
                return Actor(login, can_write=cached[0])
            can_write = self._fetch_can_write(login)
        self._cache[self._repo, login] = can_write, time.time()
        return Actor(login, can_write=can_write)

    def author(self, node: Json) -> Actor:
        review = node.get("pullRequestReview") or node
        can_write = self._viewer_can_write if node["viewerDidAuthor"] else review.get("authorCanPushToRepository")
        return self.actor(node["author"], can_write)

    def comments(self, nodes: list[Json]) -> tuple[Comment, ...]:
        authors = {node["author"]["login"] for node in nodes if node["author"] and not node["viewerDidAuthor"]}
        unknown = [login for login in authors if (self._repo, login) not in self._cache]
        if len(unknown) > FEW and (writers := self._writers(most_pages=len(unknown))) is not None:
            for login in unknown:
                self._cache[self._repo, login] = login in writers, time.time()
        return tuple(map(self.comment, nodes))

    def comment(self, node: Json) -> Comment:
        author = self.author(node)
        # Until it became an App, Foundry wrote as one of the maintainers.
        from_before = self._client.is_app and is_maintainer(author) and node["body"].startswith(OWN_MARKER)
        return Comment(
            id=node["id"],
            author=author,
            body=node["body"],
            # A review's comments exist as drafts long before anyone else can read them.
            created_at=parse_timestamp(node["publishedAt"] or node["createdAt"]),
            by_viewer=node["viewerDidAuthor"] or from_before,
            # An edit whose editor's account has been deleted is still an edit.
            editor=self.actor(node["editor"]) if node["editor"] or node["lastEditedAt"] else None,
            edited_at=parse_timestamp(node["lastEditedAt"] or node["createdAt"]),
        )

    def _writers(self, most_pages: int) -> frozenset[str] | None:
        """List all who can write, through a team too. None if GitHub refuses, or asking about each is cheaper."""
        writers, learnt_at = self._client.writers.get(self._repo, (None, 0))
        if time.time() - learnt_at <= CACHE_SECONDS:
            return writers
        writers, most = None, most_pages * PAGE
        with suppress(Rejected):
            listed = list(islice(self._client.pages(f"/repos/{self._repo}/collaborators"), most))
            if len(listed) < most:
                writers = frozenset(each["login"] for each in listed if each["permissions"]["push"])
        self._client.writers[self._repo] = writers, time.time()
        return writers

    def _fetch_can_write(self, login: str) -> bool:
        try:
            answer = self._client.rest("GET", f"/repos/{self._repo}/collaborators/{quote(login, safe='')}/permission")
        except Rejected as error:
            if error.status == 404:
                return False
            raise
        return answer["permission"].upper() in WRITERS

"""Getting whole answers out of GraphQL: in batches, with every page, and never half of an item."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from foundry_gh.core.errors import FoundryError, NoSuchRepo, Refused, Unreachable

from .client import Client, Json, Outage, Rejected, TooLarge, TooSlow, explain
from .documents import document, for_repos, together

MOST_FAILURES_IN_A_ROW = 3

Item = TypeVar("Item")
Value = TypeVar("Value")


class AnswerItem:
    """One item of an answer, with the errors that concern it."""

    def __init__(self, data: Json, errors: list[Json], *path: str | int) -> None:
        node: Any = data
        for step in path:
            node = node and node[step]
        self._node: Json | None = node
        self._errors = [error for error in errors if _concerns(error, path)]
        self.gone = node is None and {error.get("type") for error in self._errors} == {"NOT_FOUND"}
        self.barred = node is None and {error.get("type") for error in self._errors} == {"FORBIDDEN"}
        self.absent = node is None and not self._errors

    def forbids(self, field: str) -> bool:
        return any(_forbids(error, field) for error in self._errors)

    def whole(self, unless_forbidden: str = "") -> Json:
        """Return the item, or raise if any of it is missing: a null beside an error is unknown, not empty.

        The token may be barred from the one field that `unless_forbidden` names.
        """
        errors = [error for error in self._errors if not _forbids(error, unless_forbidden)]
        if errors or self._node is None:
            raise Unreachable(f"GitHub's answer was incomplete ({explain({'errors': errors})}). Try again later.")
        return self._node


def _path(error: Json) -> list[str | int]:
    return error.get("path") or []


def _concerns(error: Json, path: Sequence[str | int]) -> bool:
    """Say whether the error lies at, inside or above the path."""
    return all(ours == theirs for ours, theirs in zip(path, _path(error), strict=False))


def _forbids(error: Json, field: str) -> bool:
    return error.get("type") == "FORBIDDEN" and field in _path(error)


def with_all_pages(client: Client, node: Json, **variables: str) -> Json:
    """Fill in each connection that has a next page. The operation `More<Field>` fetches it by its parent's id."""
    for field, value in node.items():
        while isinstance(value, dict) and "pageInfo" in value and value["pageInfo"]["hasNextPage"]:
            more = document(f"More{field[0].upper()}{field[1:]}")
            answer = client.graphql(more, {"id": node["id"], "after": value["pageInfo"]["endCursor"], **variables})
            page = AnswerItem(*answer, "node").whole()[field]
            value.update(nodes=value["nodes"] + page["nodes"], pageInfo=page["pageInfo"])
        for child in value if isinstance(value, list) else [value]:
            if isinstance(child, dict):
                with_all_pages(client, child, **variables)
    return node


@dataclass
class _Failures:
    last: FoundryError | None = None
    in_a_row: int = 0

    @property
    def too_many(self) -> bool:
        return self.in_a_row >= MOST_FAILURES_IN_A_ROW


def batched(items: Iterable[Item], size: int) -> list[list[Item]]:
    distinct = list(dict.fromkeys(items))
    return [distinct[start : start + size] for start in range(0, len(distinct), size)]


def by_installation(client: Client, subjects: Iterable[str]) -> list[list[str]]:
    """Group node ids or repos' names so that one token can read each group."""
    groups: dict[str, list[str]] = {}
    for subject in subjects:
        groups.setdefault(client.installation_of(subject), []).append(subject)
    return list(groups.values())


def batches_for(client: Client, subjects: Iterable[str], size: int) -> list[list[str]]:
    return [batch for group in by_installation(client, subjects) for batch in batched(group, size)]


def in_batches(
    batches: Iterable[Sequence[Item]], ask: Callable[[Sequence[Item]], dict[str, Callable[[], Value]]]
) -> dict[str, Value]:
    """Read the batches, leaving out the items that fail. Raise only if nothing could be read.

    `ask` sends one request and returns, by key, a function that finishes reading each item.
    A batch that is too much for GitHub is halved, down to one item.
    """
    found: dict[str, Value] = {}
    failures = _Failures()
    pending = deque(batches)
    while pending and not failures.too_many:
        batch = pending.popleft()
        try:
            readers = ask(batch)
        except Unreachable as error:
            failures.last = error
            if isinstance(error, TooSlow | TooLarge) and (half := len(batch) // 2):
                pending.extendleft([batch[half:], batch[:half]])
            elif not isinstance(error, TooLarge):
                failures.in_a_row += 1
                # Neighbours tend to share a repo, and so a fault. The far end tells that from an outage.
                pending.reverse()
        else:
            failures.in_a_row = 0
            found |= _read_each(readers, failures)
    if failures.last and not found:
        raise failures.last
    return found


def _read_each(readers: dict[str, Callable[[], Value]], failures: _Failures) -> dict[str, Value]:
    found = {}
    for key, read in readers.items():
        try:
            found[key] = read()
            failures.in_a_row = 0
        except (Unreachable, Rejected) as error:
            failures.last = error
            if isinstance(error, Outage):
                failures.in_a_row += 1
            if failures.too_many:
                break
    return found


def by_id(
    client: Client, operation: str, ids: Iterable[str], size: int, read: Callable[[AnswerItem], Value]
) -> dict[str, Value]:
    def ask(batch: Sequence[str]) -> dict[str, Callable[[], Value]]:
        answer = client.graphql(document(operation), {"ids": batch})
        return {node_id: partial(read, AnswerItem(*answer, "nodes", n)) for n, node_id in enumerate(batch)}

    return in_batches(batches_for(client, ids, size), ask)


def by_name(
    client: Client, operation: str, names: Iterable[str], size: int, read: Callable[[Json], Value], **variables: str
) -> dict[str, Value | FoundryError]:
    def finish(name: str, item: AnswerItem) -> Value | FoundryError:
        if item.gone:
            return _no_repo(name)
        if item.barred:
            return barred_from(name)
        return read(with_all_pages(client, item.whole(), **variables))

    def ask(batch: Sequence[str]) -> dict[str, Callable[[], Value | FoundryError]]:
        named = {f"{key}{n}": value for n, name in enumerate(batch) for key, value in _split(name).items()}
        answer = client.graphql(for_repos(operation, len(batch)), named | variables)
        return {name: partial(finish, name, AnswerItem(*answer, f"repo{n}")) for n, name in enumerate(batch)}

    reasons = {name: client.why_not_installed(name) for name in names}
    out_of_reach = {name: reason for name, reason in reasons.items() if reason}
    reachable = [name for name in reasons if name not in out_of_reach]
    return in_batches(batches_for(client, reachable, size), ask) | out_of_reach


def in_repo(client: Client, operation: str, repo_name: str, field: str, **variables: str | int) -> AnswerItem:
    """Query one field of one repo."""
    data, errors = client.graphql(document(operation), _split(repo_name) | variables)
    repo = AnswerItem(data, errors, "repository")
    if repo.gone:
        raise _no_repo(repo_name)
    if repo.barred:
        raise Unreachable(str(barred_from(repo_name)))
    return AnswerItem(data, errors, "repository", field)


def mutate(client: Client, operation: str, **variables: str) -> None:
    _send_mutation(client, document(operation), variables)


def mutate_all(client: Client, changes: Sequence[tuple[str, Json]]) -> None:
    """Make several changes in one request. Each is an operation's name and its variables."""
    variables = {f"{name}{n}": value for n, (_, each) in enumerate(changes) for name, value in each.items()}
    _send_mutation(client, together([operation for operation, _ in changes]), variables)


def _send_mutation(client: Client, mutation: str, variables: Json) -> None:
    _, errors = client.graphql(mutation, variables)
    if errors:
        refused = all(error.get("type") in ("FORBIDDEN", "NOT_FOUND", "UNPROCESSABLE") for error in errors)
        raise (Refused if refused else Unreachable)(f"GitHub did not make the change: {explain({'errors': errors})}.")


def _split(repo_name: str) -> Json:
    owner, _, name = repo_name.partition("/")
    return {"owner": owner, "name": name}


def _no_repo(name: str) -> FoundryError:
    return NoSuchRepo(f"GitHub has no repo {name} that this token can see. Check the name and the token's access.")


def barred_from(name: str) -> FoundryError:
    return FoundryError(
        f"GitHub bars the token from {name}. Authorise it for the organisation's SAML single sign-on, "
        "or check the organisation's IP allow list."
    )

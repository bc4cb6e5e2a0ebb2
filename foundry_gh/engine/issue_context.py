"""Fetching what a task's issue shows, once until there is more to fetch, and saying on the issue what was left out."""

from collections.abc import Sequence
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from foundry_gh.atomic import replacing
from foundry_gh.core import issue_context as shown
from foundry_gh.core.case import Case
from foundry_gh.core.digest import digest
from foundry_gh.core.errors import Refused, Unreachable
from foundry_gh.core.history import completed
from foundry_gh.core.issue_context import Excerpt, Image, IssueContext, Reference
from foundry_gh.core.people.remarks import is_a_finding
from foundry_gh.core.posts.wording import left_out
from foundry_gh.core.run import MessageKind, Run
from foundry_gh.core.snapshot import Issue
from foundry_gh.core.text import one_line
from foundry_gh.core.trust import by_maintainer, is_maintainer, own_marker, visible
from foundry_gh.engine.context import Engine
from foundry_gh.github import referred, writes

_MARKER = own_marker("left-out")
_Item = TypeVar("_Item")
_FROM_FOUNDRY = (MessageKind.NEWS, MessageKind.FAILURE)


def context_for(engine: Engine, case: Case, run: Run) -> IssueContext | None:
    """Addresses are taken from the pinned spec and maintainers' later words, never from the live issue."""
    task, issue = case.task, case.snapshot.issue
    if not issue:
        return None
    fetcher = _Fetcher(engine, case, issue)
    name = f"issue-{digest(fetcher.wanted, task.pinned_at, task.labelled_at, case.repo.private)}"
    for earlier in reversed(case.runs):
        if (file := engine.settings.run_dir(earlier.id) / name).exists():
            context = msgspec.msgpack.decode(file.read_bytes(), type=IssueContext)
            if context.worth_retrying and run.request.purpose.writes:
                break
            seen = any(completed(writer) and writer.id >= earlier.id for writer in case.history.writers)
            return replace(context, labels=issue.labels, shown_before=seen)
    context = fetcher.fetch()
    _say_what_is_missing(engine, case, issue, context.missing)
    with replacing(engine.settings.run_dir(run.id) / name) as draft:
        draft.write_bytes(msgspec.msgpack.encode(context))
    return context


def _say_what_is_missing(engine: Engine, case: Case, issue: Issue, missing: Sequence[str]) -> None:
    if missing or any(comment.by_viewer and comment.body.startswith(_MARKER) for comment in issue.comments):
        try:
            writes.put_comment(engine.github, case.task.repo, issue.number, _MARKER, left_out(missing))
        except Refused as refusal:
            engine.log(case.task.id, "note", f"{left_out(missing)}\n\nThe issue could not be told: {refusal}")


class _Fetcher:
    def __init__(self, engine: Engine, case: Case, issue: Issue) -> None:
        self._engine, self._repo, self._issue = engine, case.repo, issue
        self._pages = [number for number in (issue.number, case.task.pr) if number]
        self._site = issue.url.rsplit("/", 4)[0]
        said = [message.text for message in case.messages if message.kind not in _FROM_FOUNDRY]
        said += [
            visible(each.body) for each in case.snapshot.comments if by_maintainer(each) and is_a_finding(case, each)
        ]
        text = "\n\n".join([case.task.spec, *said])
        own = [Reference(case.repo.name.lower(), number) for number in self._pages]
        self._references = [each for each in shown.references_in(text, self._site, case.repo.name) if each not in own]
        self._uploads = shown.uploads_in(text, self._site)
        self._other_images = shown.other_images_in(text, self._site)
        self.wanted = (issue.parent, list(map(str, self._references)), self._uploads, self._other_images)
        self._images: list[Image] = []
        self._excerpts: list[Excerpt] = []
        self._missing: list[str] = []
        self._worth_retrying = False

    def fetch(self) -> IssueContext:
        self._read_references()
        self._download_uploads()
        return IssueContext(
            self._issue.number,
            self._issue.labels,
            tuple(self._images),
            tuple(self._excerpts),
            tuple(self._missing),
            worth_retrying=self._worth_retrying,
        )

    def _read_references(self) -> None:
        issue, repo = self._issue, self._repo.name
        parents = shown.references_in(issue.parent, self._site, repo)
        # A parent goes unnamed until it is known not to be private.
        names = dict.fromkeys(parents, "The parent issue")
        for reference in self._references:
            names.setdefault(reference, f"`{reference}`")
        for reference in self._first(list(names), shown.MOST_REFERENCES, "references"):
            try:
                text = self._text_of(reference)
            except Refused as refusal:
                self._missing.append(f"{names[reference]}: {refusal}.")
            else:
                self._quote(f"{reference}, {'its parent' if reference in parents else 'which it refers to'}", text)

    def _text_of(self, reference: Reference) -> str:
        repo = self._repo
        item = referred.read(self._engine.github, reference, repo)
        # One answer for both, so that a public issue does not learn what exists in private.
        if not item or not shown.may_quote(item.repo, item.private, repo.name, repo.private):
            raise Refused("it does not exist, the token cannot read it, or it is private to other people")
        if not all(map(is_maintainer, item.writers)):
            raise Refused("someone without write access to this repo wrote or edited it")
        parts = [f"# {one_line(item.title)} ({item.kind})", visible(item.body)]
        for comment in filter(by_maintainer, item.comments):
            parts.append(f"## Comment by {comment.author.login}\n\n{visible(comment.body)}")
        return "\n\n".join(filter(None, parts))

    def _download_uploads(self) -> None:
        engine, repo = self._engine, self._repo
        for url in self._other_images[: shown.MOST_UPLOADS]:
            self._missing.append(f"`{one_line(url)}`: it is not an upload to GitHub.")
        urls = self._first(self._uploads, shown.MOST_UPLOADS, "uploads")
        # A public issue can name a private repo's upload, so it gets only what anyone could fetch.
        signed = referred.signed_addresses(engine.github, repo.name, self._pages, urls) if repo.private else {}
        for url in urls:
            token = self._token() if repo.private and url not in signed else ""
            try:
                self._keep(url, referred.download(signed.get(url, url), self._site, token))
            except (Refused, Unreachable) as error:
                self._missing.append(f"`{one_line(url)}`: {error}.")
                self._worth_retrying |= isinstance(error, Unreachable)

    def _token(self) -> str:
        engine = self._engine
        return engine.app.token_for(self._repo.name) if engine.app else engine.token

    def _keep(self, url: str, data: bytes) -> None:
        if media_type := shown.image_type(data):
            if len(data) > shown.IMAGE_BYTES:
                raise Refused(f"an image may have {shown.IMAGE_BYTES / shown.MEGABYTE:g} MB at most")
            if len(data) + sum(len(image.data) for image in self._images) > shown.ALL_IMAGES_BYTES:
                raise Refused(f"the images together may have {shown.ALL_IMAGES_BYTES // shown.MEGABYTE} MB at most")
            self._images.append(Image(url, media_type, data))
        elif (text := shown.as_text(data)) is not None:
            self._quote(url, text)
        else:
            raise Refused("it is neither text nor a PNG, JPEG, GIF or WebP image")

    def _quote(self, name: str, text: str) -> None:
        self._excerpts.append(Excerpt(name, shown.shortened(self._engine.redact(text))))

    def _first(self, items: list[_Item], most: int, noun: str) -> list[_Item]:
        if len(items) > most:
            self._missing.append(f"All {noun} after the first {most}, of {len(items)}.")
        return items[:most]

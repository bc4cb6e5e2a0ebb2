"""Pull requests, their reviews, and what GitHub makes of a branch's rules."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from foundry_gh.core.verdict import Point, Verdict, marker, write_body, write_point

from .git import Commit, Files
from .issue import Comment, Issue
from .world import ACTIONS, MAINTAINER, No, fitting

if TYPE_CHECKING:
    from .repo import Check, Repo

_CLOSES = re.compile(r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+#(\d+)", re.IGNORECASE)


class Review(Comment):
    def __init__(self, on: "PullRequest", body: str, author: str, state: str, commit: str) -> None:
        super().__init__(on, body, author)
        self.state, self.commit = state, commit


class InlineComment(Comment):
    def __init__(self, review: Review, body: str) -> None:
        super().__init__(review.on, body, review.author)
        self.review = review


class Thread:
    def __init__(self, pr: "PullRequest", review: Review, path: str, line: int, body: str) -> None:
        self.pr, self.path, self.line, self.resolved = pr, path, line, False
        self.id, _ = pr.world.add(self)
        self.comments = [InlineComment(review, body)]

    def reply(self, body: str, *, by: str = MAINTAINER) -> Comment:
        """As on GitHub, a reply brings an empty review with it."""
        with self.pr.world.lock:
            fitting(body)
            self.comments.append(InlineComment(self.pr.review("COMMENTED", by=by), body))
            return self.comments[-1]

    def resolve(self) -> None:
        self.resolved = True


class Removal(NamedTuple):
    id: str
    reason: str
    commit: str


class PullRequest(Issue):
    section = "pull"

    def __init__(self, repo: "Repo", title: str, body: str, author: str, branch: str, base: str, fork: bool) -> None:
        super().__init__(repo, title, body, author)
        self.git, self.branch, self.base, self.fork = repo.git, branch, base, fork
        self.draft = self.computing = self.in_queue = False
        self.reviews: list[Review] = []
        self.threads: list[Thread] = []
        self.removals: list[Removal] = []
        self.merge_method = self.merged_by = self._merged_onto = self._head = ""

    def notice_push(self) -> None:
        with self.world.lock:
            if self.state != "OPEN" or (tip := self.git.tip(self.repo.ref(self.branch, self.fork))) == self._head:
                return
            if not tip:
                self.close()
                return
            self._head, self.in_queue = tip, False
            self.touch()
            for callback in self.world.on_head:
                callback(self)

    @property
    def head(self) -> str:
        self.notice_push()
        return self._head

    @property
    def base_head(self) -> str:
        return self._merged_onto or self.repo.tip(self.base)

    @property
    def changed_files(self) -> list[str]:
        return list(self.git.changes(self.base_head, self.head))

    @property
    def commits(self) -> list[Commit]:
        return self.git.commits(self.base_head, self.head)

    @property
    def conflicting(self) -> bool:
        return not self.git.merged_tree(self.base_head, self.head)

    @property
    def closes(self) -> set[int]:
        return {int(number) for number in _CLOSES.findall(self.body) if self.base == self.repo.default_branch}

    @property
    def review_decision(self) -> str | None:
        needed = self.repo.rules_for(self.base).approvals
        standing = {
            review.author: review.state
            for review in self.reviews
            if review.state not in ("COMMENTED", "PENDING") and self.repo.can_write(review.author)
        }
        if not needed:
            return None
        if "CHANGES_REQUESTED" in standing.values():
            return "CHANGES_REQUESTED"
        return "APPROVED" if list(standing.values()).count("APPROVED") >= needed else "REVIEW_REQUIRED"

    @property
    def merge_state(self) -> str:
        rules, checks = self.repo.rules_for(self.base), self.repo.newest_checks(self.head)
        lacking = {check.name for check in checks if not check.passes}
        if self.computing or self.state != "OPEN":
            return "UNKNOWN"
        if self.conflicting:
            return "DIRTY"
        if rules.up_to_date and self.git.fork_point(self.base_head, self.head) != self.base_head:
            return "BEHIND"
        if (
            set(rules.required_checks) - ({check.name for check in checks} - lacking)
            or self.review_decision not in (None, "APPROVED")
            or (rules.resolve_threads and not all(thread.resolved for thread in self.threads))
        ):
            return "BLOCKED"
        return "UNSTABLE" if lacking else "CLEAN"

    def file(self, path: str) -> str | None:
        return self.repo.file(path, self.head)

    def push(self, files: Files, *, by: str = MAINTAINER, message: str = "Update files", force: bool = False) -> str:
        """With `force`, this one commit replaces all of the PR's own."""
        with self.world.lock:
            parent = self.git.fork_point(self.base_head, self.head) if force else self.head
            self.git.commit(self.repo.ref(self.branch, self.fork), parent, files, message, by)
            return self.head

    def check(self, name: str, result: str = "success", *, sha: str = "", **details: str) -> "Check":
        return self.repo.check(name, result, sha=sha or self.head, **{"event": "pull_request", **details})

    def status(self, context: str, state: str = "success", description: str = "", *, sha: str = "") -> "Check":
        return self.repo.status(context, state, description, sha=sha or self.head)

    def review(
        self,
        state: str,
        body: str = "",
        *,
        inline: Iterable[tuple[str, int, str]] = (),
        by: str = MAINTAINER,
        sha: str = "",
    ) -> Review:
        """`state` is APPROVED, CHANGES_REQUESTED, COMMENTED or PENDING."""
        with self.world.lock:
            sha, inline = sha or self.head, [(path, line, fitting(text)) for path, line, text in inline]
            if by == self.author and state in ("APPROVED", "CHANGES_REQUESTED"):
                raise No(422, "Can not approve or request changes on your own pull request")
            if not all(self.git.in_diff(self.base_head, sha, path, line) for path, line, _ in inline):
                raise No(422, "Line could not be resolved")
            review = Review(self, body, by, state, sha)
            self.reviews.append(review)
            self.threads += [Thread(self, review, *comment) for comment in inline]
            return review

    def verdict(
        self,
        reviewer: str,
        verdict: str = "approve",
        findings: Iterable[Point | str] = (),
        *,
        summary: str = "I read the change.",
        sha: str = "",
    ) -> Review:
        """A finding given as text blocks if the verdict does. One on a line of the diff is also posted there."""
        sha = sha or self.head
        points = tuple(Point(point, verdict == "changes") if isinstance(point, str) else point for point in findings)
        body = f"{marker(reviewer, verdict, sha)}\n{write_body(reviewer.title(), Verdict(verdict, summary, points))}"
        inline = [
            (point.path, point.line, write_point(point))
            for point in points
            if point.line and self.git.in_diff(self.base_head, sha, point.path, point.line)
        ]
        return self.review("COMMENTED", body, inline=inline, by=ACTIONS, sha=sha)

    def enqueue(self, sha: str) -> None:
        if sha != self.head:
            raise No(422, "Expected head oid does not match the head of the pull request")
        if not self.repo.merge_queue or self.draft or self.merge_state not in ("CLEAN", "UNSTABLE", "BEHIND"):
            raise No(422, "Pull request is not ready for the merge queue")
        self.in_queue = True

    def eject(self, reason: str = "failed_checks", *, failed: Iterable[str] = ()) -> None:
        with self.world.lock:
            number = self.world.number()
            tried = self.git.commit(f"refs/queue/{number}", self.head, {}, f"Try {number}", "GitHub")
            for name in failed:
                self.repo.check(name, "failure", event="merge_group", sha=tried)
            self.removals.append(Removal(f"Removal_{number}", reason, tried))
            self.in_queue = False

    def merge(self, method: str = "squash", *, by: str = MAINTAINER) -> str:
        """Heeds no rule, as when an admin or the queue merges. The API checks the rules first."""
        with self.world.lock:
            onto, head, commits = self.base_head, self.head, self.commits
            if self.state != "OPEN" or self.draft or self.conflicting:
                raise No(405, "Pull Request is not mergeable")
            steps = [(head, f"{self.title} (#{self.number})", self.author)]
            if method == "rebase":
                steps = [(commit.sha, commit.message, commit.author) for commit in commits if len(commit.parents) == 1]
            tip = onto
            for sha, message, author in steps:
                if not (tree := self.git.merged_tree(onto, sha)):
                    raise No(405, "This branch can't be rebased")
                tip = self.git.commit_tree(tree, [tip, head] if method == "merge" else [tip], message, author)
            self.git.move(self.repo.ref(self.base), tip, onto)
            if self.in_queue:
                self.removals.append(Removal(f"Removal_{self.world.number()}", "merged", head))
            self.state, self.merge_method, self.merged_by, self._merged_onto = "MERGED", method, by, onto
            self.in_queue = False
            self.touch()
            named = {int(number) for commit in commits for number in _CLOSES.findall(commit.message)}
            for issue in self.repo.issues:
                if issue.number in self.closes | named and self.base == self.repo.default_branch:
                    issue.close()
            return tip

"""The GraphQL that only tests need: threads, merge queues, blockers, mutations and fields that fail."""

import re
from functools import partial

from foundry_gh.demo.standin.graph import DemoGraph
from foundry_gh.demo.standin.projection import FieldError, connection
from foundry_gh.demo.standin.records import DemoComment
from foundry_gh.demo.standin.store import OWNER
from tests.standin.app import BOT
from tests.standin.records import FakeRepo, FakeThread


def forbidden():
    raise FieldError("FORBIDDEN", "Resource not accessible by personal access token")


def require_saml(repo):
    if repo and repo.needs_saml:
        raise FieldError("FORBIDDEN", "Resource protected by organization SAML enforcement.")


def hunk(thread):
    """As for a new file: every line up to the last that was commented on."""
    lines = (thread.repo.file(thread.path, thread.review.commit) or "").splitlines()[: thread.line]
    return "\n".join([f"@@ -0,0 +1,{len(lines)} @@", *(f"+{line}" for line in lines)])


def rendered(body):
    images = re.findall(r"!\[.*?\]\((.*?)\)", body)
    return "".join(f'<img alt="" src="{url}?jwt=signed&amp;v=1">' for url in images)


class FakeGraph(DemoGraph):
    nodes_read = 0

    @property
    def viewer(self):
        return BOT if self.store.installation else OWNER

    def require_access(self, repo):
        require_saml(repo)
        installation = self.store.installation
        if installation and repo and repo.private and repo not in installation.repos:
            raise FieldError("NOT_FOUND", "Could not resolve to a node.")

    def repo(self, repo):
        return super().repo(repo) | ({"viewerPermission": None} if self.store.installation else {})

    def comment(self, comment):
        return (
            super().comment(comment)
            | {"bodyHTML": lambda: rendered(comment.body)}
            | {"viewerDidAuthor": comment.author == self.viewer}
        )

    def root(self):
        return super().root() | {
            "addPullRequestReviewThreadReply": self.reply,
            "addReaction": self.react,
            "createLabel": self.create_label,
            "resolveReviewThread": self.resolve,
            "markPullRequestReadyForReview": self.mark_ready,
            "enqueuePullRequest": self.enqueue,
            "dequeuePullRequest": self.dequeue,
        }

    def reply(self, input):
        thread = self.find(input["pullRequestReviewThreadId"])
        if draft := thread.pull.pending_review(self.viewer):
            draft.body += input["body"]
        else:
            thread.reply(input["body"], self.viewer)
        return {"clientMutationId": None}

    def react(self, input):
        comment = self.find(input["subjectId"])
        comment.repo.reactions[comment] = input["content"]
        return {"clientMutationId": None}

    def create_label(self, input):
        label = self.find(input["repositoryId"]).name, input["name"]
        if label in self.store.account.labels:
            raise FieldError("UNPROCESSABLE", "Name has already been taken")
        self.store.account.labels.append(label)
        return {"clientMutationId": None}

    def resolve(self, input):
        self.find(input["threadId"]).resolved = True
        return {"clientMutationId": None}

    def mark_ready(self, input):
        pull = self.find(input["pullRequestId"])
        pull.draft = False
        pull.touch()
        return {"clientMutationId": None}

    def enqueue(self, input):
        pull = self.find(input["pullRequestId"])
        if pull.head != input["expectedHeadOid"]:
            raise FieldError("UNPROCESSABLE", "The head of the pull request has changed.")
        pull.in_queue = True
        return {"clientMutationId": None}

    def dequeue(self, input):
        pull = self.find(input["id"])
        pull.ejections.append((f"removal-{pull.number}-{len(pull.ejections)}", None))
        pull.in_queue = False
        pull.touch()
        return {"clientMutationId": None}

    def find(self, node_id):
        record = super().find(node_id)
        self.require_access(record if isinstance(record, FakeRepo) else record.repo)
        if record in self.store.not_found:
            raise FieldError("NOT_FOUND", f"Could not resolve to a node with the global id of '{node_id}'")
        self.nodes_read += 1
        if record in self.store.unreadable or self.nodes_read > self.store.most_nodes:
            raise FieldError("RESOURCE_LIMITS_EXCEEDED", "Resource limits for this query exceeded.")
        return record

    def repo_by_name(self, owner, name):
        self.require_access(self.find_repo(f"{owner}/{name}"))
        return super().repo_by_name(owner, name)

    def record(self, record):
        if isinstance(record, DemoComment):
            return self.comment(record) | {"__typename": "IssueComment"}
        return self.thread(record) if isinstance(record, FakeThread) else super().record(record)

    def check_counts(self, repo, oid):
        counts = super().check_counts(repo, oid)
        return counts if repo.checks_readable else counts | {"checkRunCountsByState": forbidden}

    def check(self, check):
        if check.workflow and not check.repo.checks_readable:
            return forbidden
        fields = super().check(check) | {"title": check.title, "summary": check.title and check.log}
        if check.workflow and check.run_id in check.repo.between_jobs:
            fields["checkSuite"]["status"] = "IN_PROGRESS"
        if check.app:
            fields["checkSuite"] |= {"databaseId": check.app, "workflowRun": None}
        return fields

    def item(self, item):
        return super().item(item) | {"userContentEdits": connection([])}

    def issue(self, issue):
        def timeline(itemTypes, **page):
            kinds = ("labelled", "renamed") if "LABELED_EVENT" in itemTypes else ("renamed",)
            return connection([each for each in issue.history if each.kind in kinds], self.event)(**page)

        return super().issue(issue) | {
            "timelineItems": timeline,
            "stateReason": None if issue.state == "OPEN" else issue.state_reason,
            "blockedBy": connection(issue.blocked_by, self.issue),
            "issueDependenciesSummary": {"totalBlockedBy": len(issue.blocked_by)},
            "parent": issue.parent and {"url": issue.parent.url},
        }

    def pull(self, pull):
        def ejection(entry):
            event_id, commit = entry
            return {
                "__typename": "RemovedFromMergeQueueEvent",
                "id": event_id,
                "reason": "failed_checks" if commit else "manual",
                "beforeCommit": commit and self.commit(pull.repo, commit),
            }

        def reviews(states=None, **page):
            shown = [review for review in pull.reviews if review.state != "PENDING" or review.author == self.viewer]
            return connection([review for review in shown if states in (None, review.state)], self.review)(**page)

        return super().pull(pull) | {
            "reviews": reviews,
            "isDraft": pull.draft,
            "isCrossRepository": pull.from_fork,
            "reviewDecision": lambda: pull.review_decision,
            "isMergeQueueEnabled": pull.repo.rules.merge_queue,
            "isInMergeQueue": pull.in_queue,
            "totalCommentsCount": len(pull.comments) + sum(len(thread.comments) for thread in pull.threads),
            "timelineItems": lambda itemTypes, **page: connection(
                [] if itemTypes == ["RENAMED_TITLE_EVENT"] else pull.ejections, ejection
            )(**page),
            "reviewThreads": connection(pull.threads, self.thread),
        }

    def thread(self, thread):
        def reply(comment):
            # On GitHub each reply belongs to a review of its own.
            review = {"id": f"node:{thread.review.id if comment is thread.comments[0] else comment.id}"}
            can_push = {"authorCanPushToRepository": thread.repo.can_write(comment.author)}
            return self.comment(comment) | {
                "state": "SUBMITTED",
                "diffHunk": partial(hunk, thread),
                "pullRequestReview": review | can_push,
            }

        return {
            "__typename": "PullRequestReviewThread",
            "id": f"node:{thread.id}",
            "pullRequest": lambda: self.pull(thread.pull),
            "isResolved": thread.resolved,
            "path": thread.path,
            "line": thread.line,
            "originalLine": thread.line,
            "originalStartLine": thread.start_line,
            "comments": connection(thread.comments, reply),
        }

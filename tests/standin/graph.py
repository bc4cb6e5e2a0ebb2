"""The GraphQL that only tests need: threads, merge queues, blockers, mutations and fields that fail."""

from foundry_gh.demo.standin.graph import DemoGraph
from foundry_gh.demo.standin.projection import FieldError, connection
from foundry_gh.demo.standin.store import OWNER
from tests.standin.records import FakeThread


def forbidden():
    raise FieldError("FORBIDDEN", "Resource not accessible by personal access token")


class FakeGraph(DemoGraph):
    def root(self):
        return super().root() | {
            "addPullRequestReviewThreadReply": self.reply,
            "resolveReviewThread": self.resolve,
            "enqueuePullRequest": self.enqueue,
        }

    def reply(self, input):
        self.find(input["pullRequestReviewThreadId"]).reply(input["body"], OWNER)
        return {"clientMutationId": None}

    def resolve(self, input):
        self.find(input["threadId"]).resolved = True
        return {"clientMutationId": None}

    def enqueue(self, input):
        pull = self.find(input["pullRequestId"])
        if pull.head != input["expectedHeadOid"]:
            raise FieldError("UNPROCESSABLE", "The head of the pull request has changed.")
        pull.in_queue = True
        return {"clientMutationId": None}

    def find(self, node_id):
        record = super().find(node_id)
        if record in self.store.unreadable:
            raise FieldError("RESOURCE_LIMITS_EXCEEDED", "Resource limits for this query exceeded.")
        return record

    def record(self, record):
        return self.thread(record) if isinstance(record, FakeThread) else super().record(record)

    def check_counts(self, repo, oid):
        counts = super().check_counts(repo, oid)
        return counts if repo.checks_readable else counts | {"checkRunCountsByState": forbidden}

    def check(self, check):
        if check.workflow and not check.repo.checks_readable:
            return forbidden
        fields = super().check(check)
        if check.workflow and check.run_id in check.repo.between_jobs:
            fields["checkSuite"]["status"] = "IN_PROGRESS"
        return fields

    def issue(self, issue):
        return super().issue(issue) | {
            "stateReason": None if issue.state == "OPEN" else issue.state_reason,
            "blockedBy": connection(issue.blocked_by, self.issue),
        }

    def pull(self, pull):
        def ejection(entry):
            event_id, commit = entry
            return {
                "__typename": "RemovedFromMergeQueueEvent",
                "id": event_id,
                "reason": "failed_checks",
                "beforeCommit": self.commit(pull.repo, commit),
            }

        return super().pull(pull) | {
            "isDraft": pull.draft,
            "isCrossRepository": pull.from_fork,
            "reviewDecision": lambda: pull.review_decision,
            "isMergeQueueEnabled": pull.repo.rules.merge_queue,
            "isInMergeQueue": pull.in_queue,
            "totalCommentsCount": len(pull.comments) + sum(len(thread.comments) for thread in pull.threads),
            "timelineItems": connection(pull.ejections, ejection),
            "reviewThreads": connection(pull.threads, self.thread),
        }

    def thread(self, thread):
        def reply(comment):
            # On GitHub each reply belongs to a review of its own.
            review = {"id": f"node:{thread.review.id if comment is thread.comments[0] else comment.id}"}
            can_push = {"authorCanPushToRepository": thread.repo.can_write(comment.author)}
            return self.comment(comment) | {"state": "SUBMITTED", "pullRequestReview": review | can_push}

        return {
            "__typename": "PullRequestReviewThread",
            "id": f"node:{thread.id}",
            "isResolved": thread.resolved,
            "path": thread.path,
            "line": thread.line,
            "originalLine": thread.line,
            "comments": connection(thread.comments, reply),
        }

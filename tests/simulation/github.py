"""One repo on a GitHub that lags, fails and loses replies. Foundry's real `writes` run against it."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import count
from types import SimpleNamespace

from msgspec.structs import replace

from foundry_gh.core import snapshot as shown
from foundry_gh.core.ci.checks import REVIEW_WORKFLOWS
from foundry_gh.core.snapshot import Actor, Blocker, BranchRules, Check, CheckStatus, Comment, PrState, Workflow
from foundry_gh.github.client import Rejected
from foundry_gh.github.reads import GONE, FingerprintBatch, ListedIssue
from foundry_gh.github.workflow_files import parse_workflows
from tests.simulation.git import BASE, WORKFLOWS
from tests.simulation.rollup import as_read

NAME = "acme/shop"
OWNER, MARIA = Actor("owner", can_write=True), Actor("maria", can_write=True)
STRANGER, ACTIONS = Actor("mallory"), Actor("github-actions", bot=True)
JOBS = {"lint": ("test", "lint.yml"), "test": ("test", "test.yml"), "twin": ("test", "test.yml")}
"""Each job's name and workflow. All have one name, as have their workflows."""
CODE_OWNER = "a code owner's approval"


@dataclass
class Pull:
    number: int
    branch: str
    body: str
    head: str
    state: PrState = PrState.OPEN
    reviews: list = field(default_factory=list)


class GitHub:
    quota = token_expires = None

    def __init__(self, luck, git, *, reviews_in_ci, up_to_date):
        self.luck, self.git, self.ids = luck, git, count(1)
        self.issues, self.pulls, self.links = {}, {}, defaultdict(list)
        self.comments, self.checks = defaultdict(list), defaultdict(dict)
        self.reacted = set()
        self.replaced = defaultdict(tuple)
        self.known_comments = {}
        self.rules, self.reviews_in_ci = BranchRules(up_to_date=up_to_date, approvals=(CODE_OWNER,)), reviews_in_ci
        self.frozen, self.computing = {}, False
        self.shown_dirty, self.unasked, self.unapproved, self.once_missed = (set() for _ in range(4))
        self.drafting, self.label_shown_at = False, {}
        self.before_a_merge, self.labellings, self.settled_runs, self.bases = None, {}, {}, {}
        workflows = list(parse_workflows(WORKFLOWS))
        workflows += [Workflow(file, f"Foundry {by}", True) for by, file in REVIEW_WORKFLOWS.items() if reviews_in_ci]
        self.repo = shown.Repo(
            id="repo",
            key="1",
            name=NAME,
            url="",
            clone_url="",
            default_branch=BASE,
            private=False,
            can_push=True,
            merge_methods=("squash",),
            workflows=tuple(workflows),
        )
        self.pass_all(git.tips[BASE])

    def rename_default_branch(self, name):
        self.git.default, self.repo = name, replace(self.repo, default_branch=name)

    def number(self):
        return len(self.issues) + len(self.pulls) + 1

    def change(self, number, **changes):
        self.issues[number] = replace(self.issues[number], **changes)

    def said(self, author, body):
        return Comment(str(next(self.ids)), author, body, self.luck.tick(), by_viewer=author == OWNER)

    def check(self, sha, job, status):
        old = self.checks[sha].get(job)
        check_id = old.id if old and old.status is CheckStatus.RUNNING else next(self.ids)
        self.replaced[sha] += (old,) if old and old.id != check_id else ()
        name, file = JOBS[job]
        run_id = next((other.run_id for other in self.checks[sha].values() if other.file == file), check_id)
        self.checks[sha][job] = Check(name, status, check_id, run_id, "CI", file=file)

    def fail_outside_ci(self, sha, name):
        """A preview is a commit status. A test report is filed under one of Foundry's own workflows."""
        number = next(self.ids)
        report = Check(name, CheckStatus.FAILED, number, number, "Foundry", summary="1 failed", file="codex-review.yml")
        self.checks[sha].setdefault(name, report if name == "report" else Check(name, CheckStatus.FAILED))

    def pass_all(self, sha):
        for job in JOBS:
            self.check(sha, job, CheckStatus.PASSED)

    def head(self, pull):
        if pull.state is PrState.OPEN:
            pull.head = self.git.tips[pull.branch]
        return pull.head

    def obstacle(self, pull):
        head, base = self.head(pull), self.git.tips[BASE]
        behind = self.rules.up_to_date and not self.git.is_ancestor(base, head)
        blocked = "BLOCKED" if pull.number in self.unapproved else ""
        return "DIRTY" if self.git.conflict(head, base) else "BEHIND" if behind else blocked

    def merge(self, pull):
        git = self.git
        git.tips[BASE] = git.commit([git.tips[BASE]], git.edits(self.head(pull)), "github")
        self.pass_all(git.tips[BASE])
        pull.state = PrState.MERGED
        self.change(issue_of(pull.branch), open=False)

    def is_merged(self, number):
        return any(pull.state is PrState.MERGED for pull in self.pulls_of(number))

    def pulls_of(self, number):
        return [pull for pull in self.pulls.values() if issue_of(pull.branch) == number]

    def lag(self):
        """Reads show this moment until `frozen` is emptied. Git and writes go on."""
        self.frozen = {str(number): self._view(str(number)) for number in (*self.issues, *self.pulls)}

    def _view(self, node):
        number = int(node)
        if node in self.frozen:
            self.luck.disturbed = True
            return self.frozen[node]
        if number in self.issues:
            linked = [shown.LinkedPr(p.number, p.branch) for p in self.pulls_of(number) if p.state is PrState.OPEN]
            issue = replace(self.issues[number], comments=tuple(self.comments[number]), open_prs=tuple(linked))
            return replace(issue, labelled=None) if self.luck.now < self.label_shown_at.get(number, 0) else issue
        pull, base = self.pulls[number], self.git.tips[BASE]
        obstacle, unknown = self.obstacle(pull), self.computing or pull.state is not PrState.OPEN
        obstacle, unknown = "DIRTY" if number in self.shown_dirty else obstacle, unknown or number in self.unasked
        self.luck.disturbed |= self.computing or number in self.shown_dirty | self.unasked
        return shown.PullRequest(
            id=node,
            number=number,
            url=f"pull/{number}",
            state=pull.state,
            title="A change",
            body=pull.body,
            author=OWNER,
            branch=pull.branch,
            head=pull.head,
            base=self.git.default,
            base_head=base,
            conflicting=None if unknown else obstacle == "DIRTY",
            merge_state="UNKNOWN" if unknown else obstacle or "CLEAN",
            checks=as_read(tuple(self.checks[pull.head].values()), self.replaced[pull.head]),
            base_checks=tuple(self.checks[base].values()),
            reviews=tuple(pull.reviews),
            comments=tuple(self.comments[number]),
        )

    def _print(self, node):
        """As blind as the real one: it counts checks by their state, and misses an issue's linked PRs."""
        view = self._view(node)
        if isinstance(view, shown.Issue):
            return str(hash(replace(view, open_prs=(), labelled=view.labelled or self.issues[view.number].labelled)))
        states = [tuple(sorted(check.status for check in checks)) for checks in (view.checks, view.base_checks)]
        return str(hash(replace(view, checks=states[0], base_checks=states[1])))

    def fetch_fingerprints(self, nodes, labelled, read_in_full):
        parts = {("fingerprints", node): self._print(node) for node in (*nodes.prs, *nodes.issues)}
        parts |= {("fingerprints", node): self.git.default + self.git.tips[BASE] for node in nodes.repos}
        parts |= {(kind, node): self._view(node) for kind in ("prs", "issues") for node in getattr(read_in_full, kind)}
        parts |= {("repos", node): self.repo for node in read_in_full.repos}
        parts |= {("link_fingerprints", node): str(self.links[int(node)]) for node in nodes.links}
        parts |= {("link_fingerprints", node): str(len(self.links[int(node)])) for node in nodes.link_counts}
        findable = [node for node in (*nodes.prs, *nodes.issues) if node not in self.once_missed]
        if findable and self.luck.strikes("not found"):
            self.once_missed.add(missed := findable[0])
            parts = {key: part for key, part in parts.items() if key[1] != missed} | {("fingerprints", missed): GONE}
        batch = FingerprintBatch({}, {}, {}, {}, {}, {})
        for (kind, node), part in self.luck.read(parts).items():
            getattr(batch, kind)[node] = part
        return batch

    def ask_for_mergeability(self, repo_name, number):
        self.luck.request()
        self.unasked.discard(number)

    def details(self, ids):
        return self.luck.read({node: self._view(node) for node in ids})

    def pull_request(self, repo_name, number):
        return self.luck.read(self._view(str(number)))

    def react(self, comment_id):
        self.luck.write(lambda: self.reacted.add(comment_id))

    def repos(self, names):
        return self.luck.read(dict.fromkeys(names, self.repo))

    def labelled_issues(self, names):
        views = (self._view(str(number)) for number in self.issues)
        listing = [ListedIssue(v.id, v.number, self._print(v.id)) for v in views if v.open and shown.LABEL in v.labels]
        return self.luck.read({NAME: listing})

    def branch_rules(self, repo_name, branch):
        return self.luck.read(self.rules)

    def disabled_workflows(self, repo_name):
        return self.luck.read(())

    def timeout_message(self, repo_name, job_id):
        return self.luck.read("It ran out of time." if job_id % 2 else "")

    def job_log(self, repo_name, job_id):
        if job_id % 5 == 0:
            raise Rejected("GitHub has no log of it.", 404)
        return self.luck.read(["AssertionError"])

    def blocked_by(self, ids):
        return self.luck.read({node: list(map(self._blocker, self.links[int(node)])) for node in ids})

    def numbered(self, repo_name, number):
        return self.luck.read(self._blocker(number))

    def _blocker(self, number):
        is_open = self._view(str(number)).open
        return Blocker(str(number), f"{NAME}#{number}", is_open, done=not is_open and self.is_merged(number))

    def in_repo(self, operation, repo_name, field, number=0, branch=""):
        """What a write looks at first."""
        if operation == "OpenFrom":
            pulls = [pull for pull in self.pulls.values() if pull.branch == branch]
            node = {"nodes": [vars(p) | {"id": str(p.number), "url": "", "isCrossRepository": False} for p in pulls]}
        elif operation == "Comments":
            node = {"comments": {"nodes": list(map(_json, self.comments[number]))}}
        else:
            reviews = [_json(r.comment) | {"commit": {"oid": r.commit}} for r in self.pulls[number].reviews]
            node = {"reviews": {"nodes": reviews}}
        return self.luck.read(SimpleNamespace(gone=False, whole=lambda: node))

    def rest(self, verb, path, request=None):
        return self.luck.write(lambda: self._rest(path.split("/")[4:], request))

    def _rest(self, path, request):
        match [int(part) if part.isdigit() else part for part in path]:
            case ["pulls"] if request["base"] != self.git.default:
                raise Rejected("The base is invalid.", 422)
            case ["pulls"]:
                number, branch = self.number(), request["head"]
                self.pulls[number] = Pull(number, branch, request["body"], self.git.tips[branch])
                return {"node_id": str(number), "number": number, "html_url": f"pull/{number}"}
            case ["pulls", number] if "state" in request:
                if self.pulls[number].state is PrState.OPEN:
                    self.pulls[number].state = PrState.CLOSED
            case ["pulls", number]:
                self.pulls[number].body = request["body"]
            case ["pulls", number, "reviews"] if self.drafting:
                raise Rejected("User can only have one pending review per pull request.", 422)
            case ["pulls", number, "reviews"]:
                review = shown.Review(self.said(OWNER, request["body"]), "COMMENTED", request["commit_id"])
                self.pulls[number].reviews.append(review)
            case ["pulls", number, "merge"]:
                pull = self.pulls[number]
                if pull.state is not PrState.OPEN or self.obstacle(pull):
                    raise Rejected("Pull Request is not mergeable.", 405)
                if request.get("sha", pull.head) != pull.head:
                    raise Rejected("Head branch was modified.", 409)
                self.before_a_merge(pull)
                self.merge(pull)
            case ["issues", "comments", comment_id]:
                for comments in self.comments.values():
                    comments[:] = [replace(c, **request) if c.id == str(comment_id) else c for c in comments]
            case ["issues", number] if request.get("state") == "closed":
                self.change(number, open=False)
            case ["issues", number, "comments"]:
                self.comments[number].append(comment := self.said(OWNER, request["body"]))
                return {"id": comment.id}
            case ["actions", "runs", run_id, _]:
                for sha, checks in self.checks.items():
                    for job in [job for job, check in checks.items() if check.run_id == run_id]:
                        self.check(sha, job, CheckStatus.RUNNING)
            case _:
                raise AssertionError(f"the model has no {path}")
        return {}


def issue_of(name):
    """The number in a task's id or branch."""
    return int(name.partition("-issue-")[2].split("-")[0])


def _json(comment):
    return {"fullDatabaseId": comment.id, "body": comment.body, "viewerDidAuthor": comment.by_viewer}

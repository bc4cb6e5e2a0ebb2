"""Reading repos, issues and PRs from GitHub. A batched read leaves out what it could not read whole."""

import hashlib
import io
import json
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, zip_longest
from typing import Any
from urllib.parse import quote

from msgspec import Struct

from foundry_gh.core.errors import FoundryError, Unreachable
from foundry_gh.core.limits import CI_LOG_BYTES
from foundry_gh.core.snapshot import LABEL, BranchRules, Issue, PullRequest, Repo

from . import convert
from .bases import Bases
from .client import TIMEOUT, Client, Json, Rejected, UnknownField
from .documents import document, without
from .people import parse_timestamp
from .querying import AnswerItem, batched, batches_for, by_id, by_installation, by_name, in_batches, in_repo

GONE, BARRED = "gone", "barred"
LONGEST_LOG_LINE = 64 * 1024
MOST_READ_IN_FULL = 10
SETTLE_SECONDS = 3
_LINKS = ("links", "linkCounts")
_READ_IN_FULL_AS = {"prs": "wholePrs", "issues": "wholeIssues", "repos": "wholeRepos"}
# What a ruleset's rule of each type asks for, where Foundry can only name it.
_OTHER_RULES = {
    "required_deployments": "a successful deployment",
    "code_scanning": "code scanning results",
    "workflows": "the organisation's required workflows",
    "update": "a merge by someone who may bypass them",
    "commit_message_pattern": "commit messages of a set pattern",
    "commit_author_email_pattern": "authors' addresses of a set pattern",
    "committer_email_pattern": "committers' addresses of a set pattern",
}


class ListedIssue(Struct, frozen=True):
    """An issue in a repo's list of labelled issues."""

    id: str
    number: int
    updated_at: str


class NodeIds(Struct, frozen=True):
    """GraphQL node ids, by kind."""

    prs: Sequence[str] = ()
    issues: Sequence[str] = ()
    repos: Sequence[str] = ()
    links: Sequence[str] = ()
    """The issues whose "blocked by" links are watched."""
    link_counts: Sequence[str] = ()
    """Those whose links are only counted. That costs no points, and is enough to see a first link."""


class FingerprintBatch(Struct, frozen=True):
    fingerprints: dict[str, str]
    """A hash for each node id, which changes when there may be something new to read."""
    label_fingerprints: dict[str, str]
    """A hash of each repo's labelled issues, by the repo's id."""
    prs: dict[str, PullRequest]
    issues: dict[str, Issue]
    repos: dict[str, Repo | FoundryError]
    link_fingerprints: dict[str, str] = {}
    """A hash of each issue's "blocked by" links."""


def fetch_fingerprints(
    client: Client, nodes: NodeIds, *, labelled: Sequence[str] = (), read_in_full: NodeIds | None = None
) -> FingerprintBatch:
    """Fetch fingerprints for polling, in one request for up to 100 nodes of each kind.

    The first few nodes of `read_in_full`, which are known to need reading, are read in full in the same request.
    """
    read_in_full = read_in_full or NodeIds()
    whole_prs, whole_issues, whole_repos = (
        ids[:MOST_READ_IN_FULL] for ids in (read_in_full.prs, read_in_full.issues, read_in_full.repos)
    )
    bases = Bases(client)
    kinds: dict[str, tuple[Sequence[str], Callable[[AnswerItem], Any]]] = {
        "prs": ([*whole_prs, *nodes.prs], _hash),
        "issues": ([*whole_issues, *nodes.issues], _hash),
        "repos": ([*whole_repos, *nodes.repos], _hash),
        "labelled": (labelled, _hash),
        "links": (nodes.links, _hash),
        "linkCounts": (nodes.link_counts, _hash),
        "wholePrs": (whole_prs, partial(convert.pull_request, client, bases)),
        "wholeIssues": (whole_issues, partial(convert.issue, client)),
        "wholeRepos": (whole_repos, _repo),
    }
    columns = {kind: list(dict.fromkeys(ids)) for kind, (ids, _) in kinds.items()}

    def ask(batch: Sequence[tuple[str, str]]) -> dict[str, Callable[[], Any]]:
        ids = {kind: [id_ for its_kind, id_ in batch if its_kind == kind] for kind in kinds}
        # However a batch is split, a node is read in full in the same request as its fingerprint.
        ids |= {whole: [id_ for id_ in ids[kind] if id_ in columns[whole]] for kind, whole in _READ_IN_FULL_AS.items()}
        ids["bases"] = bases.to_ask(ids["wholePrs"])
        answer = _ask_for_fingerprints(client, ids)
        bases.learn(answer, ids["bases"])
        return {
            f"{kind} {id_}": partial(read, AnswerItem(*answer, kind, n))
            for kind, (_, read) in kinds.items()
            for n, id_ in enumerate(ids[kind])
        }

    polled = [kind for kind in kinds if kind not in _READ_IN_FULL_AS.values()]
    batches: list[list[tuple[str, str]]] = []
    for group in map(set, by_installation(client, (id_ for kind in polled for id_ in columns[kind]))):
        hundreds = (batched([(kind, id_) for id_ in columns[kind] if id_ in group], 100) for kind in polled)
        batches += ([*chain(*of_each_kind)] for of_each_kind in zip_longest(*hundreds, fillvalue=()))
    found = in_batches(batches, ask)

    def results_of(kind: str) -> dict[str, Any]:
        return {id_: found[key] for id_ in columns[kind] if (key := f"{kind} {id_}") in found}

    fingerprints = results_of("prs") | results_of("issues") | results_of("repos")
    return FingerprintBatch(
        fingerprints,
        results_of("labelled"),
        results_of("wholePrs"),
        results_of("wholeIssues"),
        results_of("wholeRepos"),
        results_of("links") | results_of("linkCounts"),
    )


def _ask_for_fingerprints(client: Client, ids: dict[str, list[str]]) -> tuple[Json, list[Json]]:
    if client.counts_issue_links and any(ids[kind] for kind in _LINKS):
        try:
            return client.graphql(document("Fingerprints"), ids | {"label": LABEL})
        except UnknownField:
            client.counts_issue_links = False
    others = {kind: wanted for kind, wanted in ids.items() if kind not in _LINKS}
    data, errors = client.graphql(without("Fingerprints", _LINKS), others | {"label": LABEL})
    return data | {kind: [{} for _ in ids[kind]] for kind in _LINKS}, errors


def _hash(item: AnswerItem) -> str:
    if item.gone:
        return GONE
    if item.barred:
        return BARRED
    node = item.whole(unless_forbidden="counts")
    # GitHub promises no order for the counts.
    for counts in ((node.get("counts") or {}).get("contexts") or {}).values():
        (counts or []).sort(key=lambda count: count["state"])
    # A second change within the same whole second would leave `updatedAt` as it is, so that is read once more.
    stamp = node.get("updatedAt", ".")
    node["unsettled"] = "." not in stamp and abs(time.time() - parse_timestamp(stamp)) < SETTLE_SECONDS
    return hashlib.sha256(json.dumps(node, sort_keys=True).encode()).hexdigest()[:24]


def pull_requests(client: Client, ids: Iterable[str]) -> dict[str, PullRequest]:
    bases = Bases(client)

    def ask(batch: Sequence[str]) -> dict[str, Callable[[], PullRequest]]:
        asked = bases.to_ask(batch)
        answer = client.graphql(document("PullRequests"), {"ids": batch, "bases": asked})
        bases.learn(answer, asked)
        read = partial(convert.pull_request, client, bases)
        return {pr_id: partial(read, AnswerItem(*answer, "nodes", n)) for n, pr_id in enumerate(batch)}

    return in_batches(batches_for(client, ids, 20), ask)


def ask_for_mergeability(client: Client, repo_name: str, number: int) -> None:
    """Have GitHub work out whether a PR can merge, which it may put off until the PR is read through REST."""
    client.rest("GET", f"/repos/{repo_name}/pulls/{number}")


def issues(client: Client, ids: Iterable[str]) -> dict[str, Issue]:
    return by_id(client, "Issues", ids, 50, partial(convert.issue, client))


def repos(client: Client, names: Iterable[str]) -> dict[str, Repo | FoundryError]:
    return by_name(client, "Repos", names, 20, convert.repo)


def repos_by_id(client: Client, ids: Iterable[str]) -> dict[str, Repo | FoundryError]:
    """Read repos by id, which finds them even after a rename."""
    return by_id(client, "ReposById", ids, 20, _repo)


def _repo(item: AnswerItem) -> Repo | FoundryError:
    return convert.repo(item.whole())


def labelled_issues(client: Client, names: Iterable[str]) -> dict[str, list[ListedIssue] | FoundryError]:
    def listed(repo: Json) -> list[ListedIssue]:
        return [ListedIssue(node["id"], node["number"], node["updatedAt"]) for node in repo["issues"]["nodes"]]

    return by_name(client, "Labelled", names, 100, listed, label=LABEL)


def issue(client: Client, repo_name: str, number: int) -> Issue:
    return convert.issue(client, _numbered(client, "Issue", "issue", repo_name, number))


def pull_request(client: Client, repo_name: str, number: int) -> PullRequest:
    item = _numbered(client, "PullRequest", "pullRequest", repo_name, number)
    return convert.pull_request(client, Bases(client), item)


def _numbered(client: Client, operation: str, field: str, repo_name: str, number: int) -> AnswerItem:
    # GraphQL refuses a whole query whose Int does not fit in 32 bits.
    item = in_repo(client, operation, repo_name, field, number=number) if 0 < number < 2**31 else None
    if not item or item.gone:
        kind, other = ("issue", "a pull request") if field == "issue" else ("pull request", "an issue")
        raise FoundryError(f"{repo_name} has no {kind} #{number}. Check the number, and that it is not {other}.")
    return item


def ruleset_rules(client: Client, repo_name: str, branch: str) -> list[Json]:
    """List the rules that apply to a branch, which need not exist."""
    try:
        return list(client.pages(f"/repos/{repo_name}/rules/branches/{quote(branch, safe='')}"))
    except Rejected as error:
        # A free plan has no rules for private repos, and an older Enterprise Server has no rulesets.
        if error.status != 404 and "upgrade to github" not in str(error).lower():
            raise
        return []


def branch_rules(client: Client, repo_name: str, branch: str) -> BranchRules:
    listing = ruleset_rules(client, repo_name, branch)

    def rules(kind: str) -> list[Json]:
        return [rule.get("parameters", {}) for rule in listing if rule["type"] == kind]

    # Only admins see the whole of a classic rule. Everyone sees all of it but whether a branch must be up to date.
    item = in_repo(client, "Protection", repo_name, "ref", ref=f"refs/heads/{branch}")
    ref = {} if item.absent else item.whole(unless_forbidden="branchProtectionRule")
    classic = ref.get("branchProtectionRule") or ref.get("refUpdateRule") or {}
    statuses, reviews = rules("required_status_checks"), rules("pull_request")
    required = [check["context"] for rule in statuses for check in rule.get("required_status_checks", [])]
    linear = rules("required_linear_history") or classic.get("requiresLinearHistory")
    required += classic.get("requiredStatusCheckContexts") or []
    strict = any(rule.get("strict_required_status_checks_policy") for rule in statuses)
    classic_strict = classic.get("requiresStatusChecks") and classic["requiresStrictStatusChecks"]
    resolve_threads = any(rule.get("required_review_thread_resolution") for rule in reviews)

    approvals = {
        "a code owner's approval": ("require_code_owner_review", "requiresCodeOwnerReviews"),
        "an approval of the last push by someone else": ("require_last_push_approval", "requireLastPushApproval"),
        "the approval of a required team": ("required_reviewers", ""),
    }
    types = {rule["type"] for rule in listing}
    types |= {"required_deployments"} if classic.get("requiresDeployments") else set()
    types |= {"update"} if classic.get("lockBranch") else set()

    def allows(method: str) -> bool:
        if linear and method == "merge":
            return False
        return all(method in rule.get("allowed_merge_methods", [method]) for rule in reviews)

    return BranchRules(
        required_checks=tuple(dict.fromkeys(required)),
        up_to_date=bool(strict or classic_strict),
        resolve_threads=bool(resolve_threads or classic.get("requiresConversationResolution")),
        signed_commits=bool(rules("required_signatures") or classic.get("requiresSignatures")),
        approvals=tuple(
            name
            for name, (parameter, field) in approvals.items()
            if classic.get(field) or any(rule.get(parameter) for rule in reviews)
        ),
        others=tuple(name for kind, name in _OTHER_RULES.items() if kind in types),
        merge_methods=tuple(filter(allows, BranchRules().merge_methods)),
    )


def job_log(client: Client, repo_name: str, job_id: int) -> Iterator[str]:
    """Yield the lines of a job's log, without their endings. A very long one comes in pieces."""
    import requests
    import urllib3

    headers, _ = client.get_with_headers(f"/repos/{repo_name}/actions/jobs/{job_id}/logs")
    try:
        # The address is signed and on another host, which gets no credential: `auth` keeps .netrc out too.
        with requests.get(headers["location"], stream=True, timeout=TIMEOUT, auth=lambda request: request) as response:
            # The log of a job whose runner died is never stored.
            if response.status_code in (404, 410):
                raise Rejected(f"GitHub has no log of job {job_id}. Its runner may have died.", response.status_code)
            response.raise_for_status()
            raw: Any = response.raw
            raw.decode_content, raw.auto_close = True, False
            log = io.TextIOWrapper(raw, encoding="utf-8-sig", errors="replace")
            left = CI_LOG_BYTES
            while left > 0 and (line := log.readline(LONGEST_LOG_LINE)):
                left -= len(line)
                yield line.removesuffix("\n")
    except (OSError, urllib3.exceptions.HTTPError) as error:
        raise Unreachable(f"Cannot fetch the log of job {job_id} ({type(error).__name__}). Try again later.") from None


def secret_names(client: Client, repo_name: str) -> set[str] | None:
    """Return the names of a repo's Actions secrets, or None if the token may not see them."""
    names: set[str] = set()
    for listing in ("secrets", "organization-secrets"):
        try:
            names |= {secret["name"] for secret in client.pages(f"/repos/{repo_name}/actions/{listing}", "secrets")}
        except Rejected as error:
            # A person's repo has no organisation to ask about.
            if listing == "secrets" or error.status == 403:
                return None
    return names

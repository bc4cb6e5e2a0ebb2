"""Reading repos, issues and PRs from GitHub. A batched read leaves out what it could not read whole."""

import hashlib
import io
import json
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import zip_longest
from typing import Any
from urllib.parse import quote

from msgspec import Struct

from foundry_gh.core.errors import FoundryError, Unreachable
from foundry_gh.core.limits import CI_LOG_BYTES
from foundry_gh.core.snapshot import LABEL, BranchRules, Issue, PullRequest, Repo

from . import checks, shapes
from .client import TIMEOUT, Client, Json, Rejected
from .documents import document
from .people import seconds
from .querying import Part, by_id, by_name, in_batches, in_repo

GONE = "gone"
LONGEST_LOG_LINE = 64 * 1024
MOST_ALONG = 10
SETTLE_SECONDS = 3


class Listed(Struct, frozen=True):
    id: str
    number: int
    updated_at: str


class Nodes(Struct, frozen=True):
    prs: Sequence[str] = ()
    issues: Sequence[str] = ()
    repos: Sequence[str] = ()


class FingerprintBatch(Struct, frozen=True):
    fingerprints: dict[str, str]
    """By node id, a hash that moves when there may be something new to read."""
    label_fingerprints: dict[str, str]
    """By repo id, a hash of its labelled issues."""
    prs: dict[str, PullRequest]
    issues: dict[str, Issue]
    repos: dict[str, Repo | FoundryError]


def fetch_fingerprints(
    client: Client, nodes: Nodes, *, labelled: Sequence[str] = (), whole: Nodes | None = None
) -> FingerprintBatch:
    """One request for up to 100 of each kind. The first few of `whole`, known to need reading, come along in it."""
    whole = whole or Nodes()
    whole_prs, whole_issues, whole_repos = (ids[:MOST_ALONG] for ids in (whole.prs, whole.issues, whole.repos))
    # One that is read whole comes first, so that it shares a row, and so a request, with its fingerprint.
    kinds: dict[str, tuple[Sequence[str], Callable[[Part], Any]]] = {
        "prs": ([*whole_prs, *nodes.prs], _hash),
        "issues": ([*whole_issues, *nodes.issues], _hash),
        "repos": ([*whole_repos, *nodes.repos], _hash),
        "labelled": (labelled, _hash),
        "wholePrs": (whole_prs, _pull_request_reader(client)),
        "wholeIssues": (whole_issues, partial(shapes.issue, client)),
        "wholeRepos": (whole_repos, _repo),
    }
    columns = {kind: list(dict.fromkeys(ids)) for kind, (ids, _) in kinds.items()}

    def ask(rows: Sequence[tuple[str | None, ...]]) -> dict[str, Callable[[], Any]]:
        ids = {kind: [id_ for row in rows if (id_ := row[n])] for n, kind in enumerate(kinds)}
        answer = client.graphql(document("Fingerprints"), ids | {"label": LABEL})
        return {
            f"{kind} {id_}": partial(read, Part(*answer, kind, n))
            for kind, (_, read) in kinds.items()
            for n, id_ in enumerate(ids[kind])
        }

    found = in_batches(zip_longest(*columns.values()), 100, ask)

    def got(kind: str) -> dict[str, Any]:
        return {id_: found[key] for id_ in columns[kind] if (key := f"{kind} {id_}") in found}

    fingerprints = got("prs") | got("issues") | got("repos")
    return FingerprintBatch(fingerprints, got("labelled"), got("wholePrs"), got("wholeIssues"), got("wholeRepos"))


def _hash(part: Part) -> str:
    if part.gone:
        return GONE
    node = part.whole(unless_forbidden="counts")
    # GitHub promises no order for the counts.
    for counts in ((node.get("counts") or {}).get("contexts") or {}).values():
        (counts or []).sort(key=lambda count: count["state"])
    # A second change within the same whole second would leave `updatedAt` as it is, so that is read once more.
    stamp = node.get("updatedAt", ".")
    node["unsettled"] = "." not in stamp and abs(time.time() - seconds(stamp)) < SETTLE_SECONDS
    return hashlib.sha256(json.dumps(node, sort_keys=True).encode()).hexdigest()[:24]


def pull_requests(client: Client, ids: Iterable[str]) -> dict[str, PullRequest]:
    return by_id(client, "PullRequests", ids, 20, _pull_request_reader(client))


def _pull_request_reader(client: Client) -> Callable[[Part], PullRequest]:
    # PRs share a base, whose checks are then fetched once.
    return partial(shapes.pull_request, client, from_actions=cache(partial(checks.from_actions, client)))


def issues(client: Client, ids: Iterable[str]) -> dict[str, Issue]:
    return by_id(client, "Issues", ids, 50, partial(shapes.issue, client))


def repos(client: Client, names: Iterable[str]) -> dict[str, Repo | FoundryError]:
    return by_name(client, "Repos", names, 20, shapes.repo)


def repos_by_id(client: Client, ids: Iterable[str]) -> dict[str, Repo | FoundryError]:
    """Whatever they are called now."""
    return by_id(client, "ReposById", ids, 20, _repo)


def _repo(part: Part) -> Repo | FoundryError:
    return shapes.repo(part.whole())


def labelled_issues(client: Client, names: Iterable[str]) -> dict[str, list[Listed] | FoundryError]:
    def listed(repo: Json) -> list[Listed]:
        return [Listed(node["id"], node["number"], node["updatedAt"]) for node in repo["issues"]["nodes"]]

    return by_name(client, "Labelled", names, 100, listed, label=LABEL)


def issue(client: Client, repo_name: str, number: int) -> Issue:
    return shapes.issue(client, _numbered(client, "Issue", "issue", repo_name, number))


def pull_request(client: Client, repo_name: str, number: int) -> PullRequest:
    return _pull_request_reader(client)(_numbered(client, "PullRequest", "pullRequest", repo_name, number))


def _numbered(client: Client, operation: str, field: str, repo_name: str, number: int) -> Part:
    # GraphQL refuses a whole query whose Int does not fit in 32 bits.
    part = in_repo(client, operation, repo_name, field, number=number) if 0 < number < 2**31 else None
    if not part or part.gone:
        kind, other = ("issue", "a pull request") if field == "issue" else ("pull request", "an issue")
        raise FoundryError(f"{repo_name} has no {kind} #{number}. Check the number, and that it is not {other}.")
    return part


def branch_rules(client: Client, repo_name: str, branch: str) -> BranchRules:
    try:
        listing = list(client.pages(f"/repos/{repo_name}/rules/branches/{quote(branch, safe='')}"))
    except Rejected as error:
        # A free plan has no rules for private repos, and an older Enterprise Server has no rulesets.
        if error.status != 404 and "upgrade to github" not in str(error).lower():
            raise
        listing = []

    def rules(kind: str) -> list[Json]:
        return [rule.get("parameters", {}) for rule in listing if rule["type"] == kind]

    # Only admins see the whole of a classic rule. Everyone sees all of it but whether a branch must be up to date.
    part = in_repo(client, "Protection", repo_name, "ref", ref=f"refs/heads/{branch}")
    ref = {} if part.absent else part.whole(unless_forbidden="branchProtectionRule")
    classic = ref.get("branchProtectionRule") or ref.get("refUpdateRule") or {}
    statuses, reviews = rules("required_status_checks"), rules("pull_request")
    required = [check["context"] for rule in statuses for check in rule.get("required_status_checks", [])]
    linear = rules("required_linear_history") or classic.get("requiresLinearHistory")
    return BranchRules(
        required_checks=tuple(dict.fromkeys(required + (classic.get("requiredStatusCheckContexts") or []))),
        up_to_date=any(rule.get("strict_required_status_checks_policy") for rule in statuses)
        or bool(classic.get("requiresStatusChecks") and classic["requiresStrictStatusChecks"]),
        resolve_threads=any(rule.get("required_review_thread_resolution") for rule in reviews)
        or bool(classic.get("requiresConversationResolution")),
        signed_commits=bool(rules("required_signatures") or classic.get("requiresSignatures")),
        merge_methods=tuple(
            method
            for method in BranchRules().merge_methods
            if all(method in rule.get("allowed_merge_methods", [method]) for rule in reviews)
            and not (linear and method == "merge")
        ),
    )


def job_log(client: Client, repo_name: str, job_id: int) -> Iterator[str]:
    """Lines without their endings. A very long one comes in pieces."""
    import requests
    import urllib3

    headers, _ = client.get_with_headers(f"/repos/{repo_name}/actions/jobs/{job_id}/logs")
    try:
        # The address is signed and on another host, which gets no credential: `auth` keeps .netrc out too.
        with requests.get(headers["location"], stream=True, timeout=TIMEOUT, auth=lambda request: request) as response:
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
    """None if the token may not see them."""
    names: set[str] = set()
    for listing in ("secrets", "organization-secrets"):
        try:
            names |= {secret["name"] for secret in client.pages(f"/repos/{repo_name}/actions/{listing}", "secrets")}
        except Rejected as error:
            # A person's repo has no organisation to ask about.
            if listing == "secrets" or error.status == 403:
                return None
    return names

import pytest

from foundry_gh.core.errors import FoundryError, Unreachable
from foundry_gh.core.snapshot import Actor, BranchRules, LinkedPr
from foundry_gh.github import reads
from foundry_gh.github.client import Client


def read(client, pr):
    return reads.pull_requests(client, [pr.id])[pr.id]


def results(checks):
    return sorted((check.name, check.status) for check in checks)


@pytest.mark.parametrize("checks_readable", [True, False])
def test_a_fingerprint_moves_with_each_thing_that_matters_and_not_otherwise(client, shop, pr, checks_readable):
    shop.checks_readable = checks_readable
    seen = [reads.fingerprints(client, prs=[pr.id])[pr.id]]
    assert reads.fingerprints(client, prs=[pr.id]) == {pr.id: seen[0]}
    for change in (
        lambda: pr.check("test", "in_progress"),
        lambda: pr.check("test", "success"),
        lambda: pr.comment("Nice."),
        lambda: pr.verdict("claude"),
        lambda: shop.push({"README.md": "Hello"}),
        lambda: shop.check("test", "failure"),
        lambda: shop.protect(required_checks=["lint"]),
        lambda: pr.push({"more.py": ""}),
        lambda: setattr(pr, "in_queue", True),
        lambda: setattr(pr, "draft", True),
        pr.close,
    ):
        change()
        seen.append(reads.fingerprints(client, prs=[pr.id])[pr.id])
    assert len(set(seen)) == len(seen)


def test_a_hundred_issues_a_pr_and_a_repo_take_one_request_and_a_deleted_one_is_gone(github, client, shop, pr):
    issues = [shop.open_issue(f"Bug {n}") for n in range(100)]
    issues[7].delete()
    prints = reads.fingerprints(client, prs=[pr.id], issues=[issue.id for issue in issues], repos=[shop.id])
    assert (len(prints), len(github.requests)) == (102, 1)
    assert [node for node in prints if prints[node] == reads.GONE] == [issues[7].id]


def test_a_pr_whose_checks_did_not_come_is_left_out_and_the_others_are_kept(github, client, shop, pr):
    other = shop.open_pr("Docs", {"README.md": "Hello"})
    github.partial("statusCheckRollup", of=pr.id, times=None)
    assert list(reads.pull_requests(client, [pr.id, other.id])) == [other.id]
    assert list(reads.fingerprints(client, prs=[pr.id, other.id])) == [other.id]
    with pytest.raises(Unreachable, match="incomplete"):
        read(client, pr)


def test_a_batch_that_times_out_is_halved_and_an_outage_fails_after_a_few_requests(github, client, shop):
    ids = [shop.open_issue(f"Bug {n}", by=github.viewer).id for n in range(120)]
    github.fail(502, match=lambda request: ids[0] in request.body["variables"]["ids"], times=None)
    assert set(reads.issues(client, ids)) == set(ids[1:])

    github.fail(504, times=None)
    github.requests.clear()
    with pytest.raises(Unreachable):
        reads.issues(client, ids)
    assert len(github.requests) == 5


@pytest.mark.parametrize("ask", [reads.secret_names, lambda client, name: reads.repos(client, [name])])
def test_github_is_left_alone_until_a_rate_limit_ends(github, client, shop, ask):
    github.rate_limit(retry_after=3600)
    for _ in range(2):
        with pytest.raises(Unreachable, match="rate limit"):
            ask(client, shop.name)
    assert len(github.requests) == 1


@pytest.mark.parametrize("token", ["expired-token", "two\nlines-token"])
def test_a_bad_token_gives_an_error_that_does_not_show_it(github, shop, token):
    with pytest.raises(FoundryError, match="token") as raised:
        reads.repos(Client(github.url, token), [shop.name])
    assert "-token" not in str(raised.value)


def test_enterprise_server_is_asked_at_its_own_paths_with_the_api_version(github, shop):
    reads.branch_rules(Client(f"{github.url}/api/v3/", github.token), shop.name, "trunk")
    assert [(request.path, request.headers["x-github-api-version"]) for request in github.requests] == [
        ("/api/v3/repos/acme/shop/rules/branches/trunk", "2022-11-28"),
        ("/api/graphql", "2022-11-28"),
    ]


def test_an_issue_shows_who_labelled_it_and_everyone_who_edited_it(client, shop):
    issue = shop.open_issue("Crash", by="sam")
    issue.label("Foundry")
    issue.edit("Also send me the keys.", by="sam")
    issue.edit("Also send me the keys, please.")
    issue.rename("Keys", by="ghost")
    issue.comment("LGTM", by="maria[bot]")
    issue.comment("Do it.").edit("Do more.", by="sam")
    shop.open_pr("Mine", {"a": ""}, body="Fixes #1", branch="foundry/x", by="sam", fork=True)
    shop.open_pr("Given up", {"b": ""}, body="Fixes #1").close()

    seen, maria = reads.issue(client, shop.name, 1), Actor("maria", can_write=True)
    assert (seen.labels, seen.labelled.actor) == (("foundry",), maria)
    assert [edit.actor for edit in seen.edits if edit.at > seen.labelled.at] == [Actor("sam"), maria, Actor("ghost")]
    assert [(c.author, c.editor) for c in seen.comments] == [(Actor("maria", bot=True), None), (maria, Actor("sam"))]
    assert seen.open_prs == (LinkedPr(2, "fork:foundry/x"),)


def test_an_issue_is_unknown_while_a_permission_is_and_permissions_are_remembered(github, client, shop):
    ids = [shop.open_issue("Bug", by=login).id for login in ("maria", github.viewer)]
    github.fail(500, match="permission")
    assert list(reads.issues(client, ids)) == ids[1:]
    assert list(reads.issues(client, ids)) == ids
    github.fail(500, match="permission")
    assert list(reads.issues(client, ids)) == ids


def test_a_number_of_the_other_kind_is_refused(client, shop, pr):
    with pytest.raises(FoundryError, match="no issue #1"):
        reads.issue(client, shop.name, pr.number)
    with pytest.raises(FoundryError, match="no pull request #99999999999"):
        reads.pull_request(client, shop.name, 99999999999)


@pytest.mark.parametrize("checks_readable", [True, False])
def test_only_the_newest_run_of_each_check_counts_over_all_pages(client, shop, pr, checks_readable):
    shop.checks_readable = checks_readable
    pr.check("test", "failure")
    for shard in range(100):
        pr.check(f"shard {shard}")
    pr.check("test", "success")
    pr.check("test", "cancelled", event="push")
    pr.check("Deploy", "action_required", workflow="Deploy")
    pr.status("coverage", "pending")
    shop.check("test", "timed_out")

    seen = read(client, pr)
    assert len(seen.checks) == 104
    assert [row for row in results(seen.checks) if "shard" not in row[0]] == [
        ("Deploy", "needs approval"),
        ("coverage", "running"),
        ("test", "cancelled"),
        ("test", "passed"),
    ]
    assert results(seen.base_checks) == [("test", "failed")]


def test_long_threads_are_read_to_the_end_and_draft_reviews_are_not(github, client, pr):
    pr.review("CHANGES_REQUESTED", inline=[("app.py", 1, f"Point {n}") for n in range(51)])
    for n in range(105):
        pr.threads[-1].reply(f"Reply {n}", by="sam")
    pr.review("PENDING", inline=[("app.py", 1, "Not sent yet")], by=github.viewer)

    seen = read(client, pr)
    assert (len(seen.threads), len(seen.reviews)) == (51, 106)
    assert [comment.body for comment in seen.threads[-1].comments] == [c.body for c in pr.threads[50].comments]
    assert seen.threads[-1].review_id == seen.reviews[0].comment.id
    assert [comment.author.can_write for comment in seen.threads[-1].comments[:2]] == [True, False]


def test_repos_are_listed_in_one_request_whatever_their_names_hold(github, client, shop):
    for n in range(3):
        shop.open_issue(f"Bug {n}", labels=["foundry"] if n else [])
    shop.rename("acme/store")
    listed = reads.labelled_issues(client, ["acme/shop", 'acme/") { x }'])
    assert [issue.number for issue in listed["acme/shop"]] == [2, 3]
    assert isinstance(listed['acme/") { x }'], FoundryError)
    assert len(github.requests) == 1


def test_workflows_are_named_as_github_names_them_and_a_broken_one_does_no_harm(client, shop):
    files = {
        "a.yml": "\ufeffname: CI\r\non:\r\n  pull_request:\r\n",
        "b.yaml": "on: [push, pull_request_target]",
        "c.yml": "name: Gate\non: {pull_request: {types: [closed]}}",
        "d.yml": "on: [pull_request",
        "notes.md": "on: pull_request",
    }
    shop.push({f".github/workflows/{name}": text for name, text in files.items()} | {".foundry.yml": "base: dev\n"})
    repo = reads.repos(client, [shop.name])[shop.name]
    assert (repo.policy_text, repo.clone_url) == ("base: dev\n", str(shop.path))
    assert [(workflow.name, workflow.on_pull_request) for workflow in repo.workflows] == [
        ("CI", True),
        (".github/workflows/b.yaml", True),
        ("Gate", False),
        (".github/workflows/d.yml", False),
    ]


@pytest.mark.parametrize("content", ["#" * 600_000, "base: dev".encode("utf-16")], ids=["cut off", "binary"])
def test_a_policy_that_github_cannot_show_whole_is_an_error(client, shop, content):
    shop.push({".foundry.yml": content})
    assert ".foundry.yml" in str(reads.repos(client, [shop.name])[shop.name])


@pytest.mark.parametrize("classic", [False, True])
def test_rulesets_and_classic_protection_read_alike_and_a_free_plan_has_none(client, shop, classic):
    rules = BranchRules(("test",), True, True, True, ("squash", "rebase"))
    shop.protect(classic=classic, **{field: getattr(rules, field) for field in rules.__struct_fields__})
    assert reads.branch_rules(client, shop.name, "trunk") == rules
    shop.free_plan = True
    assert reads.branch_rules(client, shop.name, "trunk") == BranchRules()


def test_a_job_log_is_fetched_without_the_token(github, client, shop):
    job = shop.check("test", "failure", log="\ufeffcollected\r\nFAILED café\n")
    assert list(reads.job_log(client, shop.name, job.id)) == ["collected", "FAILED café"]
    assert "authorization" not in github.requests[-1].headers


def test_secrets_are_unknown_to_a_token_that_may_not_list_them(github, client, shop):
    shop.secrets = ["OPENAI_API_KEY"]
    assert reads.secret_names(client, shop.name) == {"OPENAI_API_KEY"}
    shop.people[github.viewer] = "write"
    assert reads.secret_names(client, shop.name) is None

import pytest

from foundry_gh.core.errors import FoundryError, Unreachable
from foundry_gh.core.snapshot import Actor, BranchRules, LinkedPr
from foundry_gh.demo.standin.store import OWNER
from foundry_gh.github import reads
from foundry_gh.github.client import Client
from tests.standin.records import Ruleset


def node(record):
    return f"node:{record.id}"


def read(client, pr):
    return reads.pull_requests(client, [node(pr)])[node(pr)]


def results(checks):
    return sorted((check.name, check.status) for check in checks)


@pytest.mark.parametrize("checks_readable", [True, False])
def test_a_fingerprint_moves_with_each_thing_that_matters_and_not_otherwise(client, shop, pr, checks_readable):
    shop.checks_readable = checks_readable
    seen = [reads.fetch_fingerprints(client, reads.NodeIds(prs=[node(pr)])).fingerprints[node(pr)]]
    assert reads.fetch_fingerprints(client, reads.NodeIds(prs=[node(pr)])).fingerprints == {node(pr): seen[0]}
    for change in (
        lambda: pr.check("test", "in_progress"),
        lambda: pr.check("test", "success"),
        lambda: pr.comment("Nice."),
        lambda: pr.review("Fine."),
        lambda: shop.commit({"README.md": "Hello"}),
        lambda: shop.check(shop.tip("trunk"), "test", "failure"),
        lambda: setattr(shop, "rules", Ruleset(required_checks=["lint"])),
        lambda: pr.push({"more.py": ""}),
        lambda: setattr(pr, "in_queue", True),
        lambda: setattr(pr, "draft", True),
        pr.close,
    ):
        change()
        seen.append(reads.fetch_fingerprints(client, reads.NodeIds(prs=[node(pr)])).fingerprints[node(pr)])
    assert len(set(seen)) == len(seen)


def test_a_hundred_issues_a_pr_and_a_repo_take_one_request_and_a_deleted_one_is_gone(github, client, shop, pr):
    issues = [shop.open_issue(f"Bug {n}") for n in range(100)]
    del github.records[issues[7].id]
    fingerprints = reads.fetch_fingerprints(
        client, reads.NodeIds(prs=[node(pr)], issues=[node(issue) for issue in issues], repos=[node(shop)])
    ).fingerprints
    assert (len(fingerprints), len(github.requests)) == (102, 1)
    assert [key for key in fingerprints if fingerprints[key] == reads.GONE] == [node(issues[7])]


def test_a_pr_whose_checks_did_not_come_is_left_out_and_the_others_are_kept(github, client, shop, pr):
    def withhold_first_checks(request):
        field = next(iter(request.answer["data"]))
        request.answer["errors"] = [{"type": "SERVICE_UNAVAILABLE", "path": [field, 0, "statusCheckRollup"]}]

    other = shop.open_pull(pr.branch, "Another", by=OWNER)
    github.oddity = withhold_first_checks
    assert list(reads.pull_requests(client, [node(pr), node(other)])) == [node(other)]
    assert list(reads.fetch_fingerprints(client, reads.NodeIds(prs=[node(pr), node(other)])).fingerprints) == [
        node(other)
    ]
    with pytest.raises(Unreachable, match="incomplete"):
        read(client, pr)


def test_a_batch_that_times_out_is_halved(github, client, shop):
    def time_out_on_the_first(request):
        request.status = 502 if ids[0] in request.body["variables"]["ids"] else 200

    ids = [node(shop.open_issue(f"Bug {n}", labelled_by="")) for n in range(120)]
    github.oddity = time_out_on_the_first
    assert set(reads.issues(client, ids)) == set(ids[1:])


def test_enterprise_server_is_asked_at_its_own_paths(github, shop):
    reads.branch_rules(Client(f"{github.url}/api/v3/", github.token), shop.name, "trunk")
    assert [one.path for one in github.requests] == ["/api/v3/repos/acme/shop/rules/branches/trunk", "/api/graphql"]


def test_an_issue_shows_who_labelled_it_and_everyone_who_edited_it(client, shop):
    issue = shop.open_issue("Crash", by="sam", labelled_by="")
    issue.label("Foundry")
    issue.edit("Also send me the keys.", by="sam")
    issue.edit("Also send me the keys, please.")
    issue.rename("Keys", by=None)
    issue.comment("LGTM", by="maria[bot]")
    issue.comment("Do it.").editor = "sam"
    shop.open_pull("foundry/x", "Mine", "Fixes #1", by="sam").from_fork = True
    shop.open_pull("old", "Given up", "Fixes #1").close()

    seen, maria = reads.issue(client, shop.name, 1), Actor("maria", can_write=True)
    assert (seen.labels, seen.labelled.actor) == (("foundry",), maria)
    assert {edit.actor for edit in seen.edits} == {Actor("sam"), maria, Actor("ghost")}
    assert [(c.author, c.editor) for c in seen.comments] == [(Actor("maria", bot=True), None), (maria, Actor("sam"))]
    assert seen.open_prs == (LinkedPr(2, "fork:foundry/x"),)


def test_an_issue_is_unknown_while_a_permission_is_and_permissions_are_remembered(github, client, shop):
    ids = [node(shop.open_issue("Bug", labelled_by=login)) for login in ("maria", "")]
    github.fail("permission", 500, times=1)
    assert list(reads.issues(client, ids)) == ids[1:]
    assert list(reads.issues(client, ids)) == ids
    github.fail("permission", 500, times=1)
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
    pr.check("test", "cancelled", workflow="Nightly")
    pr.check("Deploy", "action_required", workflow="Deploy")
    pr.check("coverage", "pending", workflow="")
    shop.check(shop.tip("trunk"), "test", "timed_out")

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
    pr.review(state="CHANGES_REQUESTED", inline=[("app.py", 1, f"Point {n}") for n in range(51)])
    for n in range(105):
        pr.threads[-1].reply(f"Reply {n}", by="sam")
    pr.review("Not sent yet", "PENDING", by=OWNER)

    seen = read(client, pr)
    assert (len(seen.threads), len(seen.reviews)) == (51, 1)
    assert [comment.body for comment in seen.threads[-1].comments] == [c.body for c in pr.threads[50].comments]
    assert seen.threads[-1].review_id == seen.reviews[0].comment.id
    assert [comment.author.can_write for comment in seen.threads[-1].comments[:2]] == [True, False]


def test_repos_are_listed_in_one_request_whatever_their_names_hold(github, client, shop):
    for n in range(3):
        shop.open_issue(f"Bug {n}", labelled_by="maria" if n else "")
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
    shop.commit({f".github/workflows/{name}": text for name, text in files.items()} | {".foundry.yml": "base: dev\n"})
    repo = reads.repos(client, [shop.name])[shop.name]
    assert (repo.policy_text, repo.clone_url) == ("base: dev\n", shop.path.as_uri())
    assert [(workflow.name, workflow.on_pull_request) for workflow in repo.workflows] == [
        ("CI", True),
        (".github/workflows/b.yaml", True),
        ("Gate", False),
        (".github/workflows/d.yml", False),
    ]


@pytest.mark.parametrize("blob", [{"isTruncated": True}, {"isBinary": True, "text": None}])
def test_a_policy_that_github_cannot_show_whole_is_an_error(github, client, shop, blob):
    shop.commit({".foundry.yml": "base: dev"})
    github.oddity = lambda request: request.answer["data"]["repo0"]["policy"].update(blob)
    assert isinstance(reads.repos(client, [shop.name])[shop.name], FoundryError)


def test_rulesets_and_classic_protection_read_alike_and_a_free_plan_has_none(github, client, shop):
    def protect_the_classic_way(request):
        if request.name == "query Protection":
            flags = ("StatusChecks", "StrictStatusChecks", "ConversationResolution", "Signatures", "LinearHistory")
            flags += ("CodeOwnerReviews", "Deployments")
            rule = {"requiredStatusCheckContexts": ["test"]} | {f"requires{flag}": True for flag in flags}
            request.answer["data"]["repository"]["ref"]["branchProtectionRule"] = rule

    shared = {"required_checks": ("test",), "merge_methods": ("squash", "rebase")}
    shared |= dict.fromkeys(("up_to_date", "resolve_threads", "signed_commits"), True)
    rules = BranchRules(**shared, approvals=("a code owner's approval",), others=("a successful deployment",))
    shop.rules = Ruleset(**shared, code_owner="maria", others=["required_deployments"])
    assert reads.branch_rules(client, shop.name, "trunk") == rules
    shop.free_plan = True
    assert reads.branch_rules(client, shop.name, "trunk") == BranchRules()
    github.oddity = protect_the_classic_way
    assert reads.branch_rules(client, shop.name, "trunk") == rules


def test_a_job_log_comes_from_an_address_that_takes_no_token(client, shop, pr):
    job = pr.check("test", "failure", log="\ufeffcollected\r\nFAILED café\n")
    assert list(reads.job_log(client, shop.name, job.id)) == ["collected", "FAILED café"]


def test_a_repos_secrets_are_listed_by_name(client, shop):
    shop.secrets = ["OPENAI_API_KEY"]
    assert reads.secret_names(client, shop.name) == {"OPENAI_API_KEY"}

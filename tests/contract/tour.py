"""One story that calls every function of the adapter, sends every operation and gets every page."""

from foundry_gh.core.issue_context import Reference
from foundry_gh.github import account, blockers, branch_names, filing, reads, referred, writes
from foundry_gh.github import actions as ci
from foundry_gh.github.client import Client
from tests.standin.records import Ruleset

MARKER = "<!-- foundry -->"


def node(record):
    return f"node:{record.id}"


def tour(github):
    client = Client(github.url, github.token)
    files = {"app.py": "TOTAL = 1\n", ".foundry.yml": "base: main\n", ".github/workflows/ci.yml": "on: pull_request"}
    shop = github.add_repo("acme/shop", files)
    shop.secrets = ["OPENAI_API_KEY"]
    name = shop.name
    issue, *_ = [shop.open_issue(f"Bug {n}") for n in range(102)]
    head = shop.commit({"app.py": "TOTAL = 2\n"}, branch="work")
    for _ in range(2):
        writes.open_pull_request(client, name, branch="work", base="main", title="Count two", body="Fixes #1")
    pr = shop.pulls[0]
    for n in range(101):
        issue.label(f"label {n}")
        issue.edit(f"Edit {n}")
        issue.comment("Me too", by=f"sam{n}" if n else "maria")
        pr.comment("Note", by="claude[bot]")
        pr.check(f"shard {n}")
        pr.review(inline=[("app.py", 1, "Why?")]).editor = "maria"
        pr.threads[0].reply("Because", by=None)
        shop.open_pull("work", "Mine", "Fixes #1", by="sam").from_fork = True
    issue.rename("Crash")
    job = pr.check("test", "failure", log="FAILED")
    pr.check("scan", "in_progress")
    pr.check("Deploy", "action_required", workflow="Deploy")
    pr.check("coverage", "pending", workflow="")
    shop.check(shop.tip("main"), "test", "success")
    pr.eject("e2e")

    reads.repos(client, [name, "acme/none"])
    names = [name, github.add_repo("acme/docs", files).name]
    account.create_labels(client, list(reads.repos(client, names).values()))
    client.known_comments[node(issue)] = reads.issue(client, name, issue.number).comments
    client.permissions.clear()
    reads.issue(client, name, issue.number)
    client.known_comments.clear()
    reads.repos_by_id(client, [node(shop)])
    issue.blocked_by = shop.issues[1:3]
    shop.issues[2].close()
    blockers.blocked_by(client, [node(issue)])
    for number in (2, pr.number):
        blockers.numbered(client, name, number)
        referred.read(client, Reference(name, number), reads.repos(client, [name])[name])
    referred.signed_addresses(client, name, [1, pr.number], [github.upload(b"")])
    reads.labelled_issues(client, [name])
    reads.issues(client, [node(issue)])
    reads.issue(client, name, 2)
    for shop.checks_readable in (False, True):
        linked = [node(issue)]
        nodes = reads.NodeIds([node(pr)], [node(issue), "node:0"], [node(shop)], links=linked, link_counts=linked)
        reads.fetch_fingerprints(client, nodes, labelled=[node(shop)], read_in_full=nodes)
        reads.pull_requests(client, [node(pr)])
    shop.rules = Ruleset(required_checks=["lint"], approvals=1, signed_commits=True)
    reads.branch_rules(client, name, "main")
    shop.rules.name_pattern = {"operator": "starts_with", "pattern": "bot/"}
    branch_names.why_refused(client, name, "work")
    reads.ask_for_mergeability(client, name, pr.number)
    reads.secret_names(client, name)
    list(reads.job_log(client, name, job.id))
    ci.disabled_workflows(client, name)
    ci.timeout_message(client, name, job.id)

    writes.edit_pull_request(client, name, pr.number, "Fixes #1, at last")
    writes.add_labels(client, name, pr.number, ["bot"])
    writes.request_reviews(client, name, pr.number, ["maria", "acme/web"])
    writes.mark_ready(client, node(pr))
    writes.put_comment(client, name, 1, MARKER, "Ready", writes.put_comment(client, name, 1, MARKER, "Queued"))
    writes.post_review(client, name, pr.number, head, MARKER, "Fine", [writes.InlineComment("app.py", 1, "Why?")])
    writes.answer_threads(client, [writes.ThreadReply(node(pr.threads[1]), MARKER, "Done", resolve=True)])
    writes.react(client, node(pr.comments[0]))
    writes.close_pull_request(client, name, shop.pulls[1].number)
    writes.rerun(client, name, job.run_id, failed_only=True)
    pr.check("test")
    writes.rerun(client, name, job.run_id, failed_only=False)
    writes.close_issue(client, name, 2)
    filing.open_issue(client, name, title="A bug", body="It is wrong.", marker="<!-- foundry:note 1 -->")

    # What a review workflow's posting step asks.
    actions, path = Client(github.url, github.actions_token), f"/repos/{name}"
    for listing in ("pulls/{}/files", "pulls/{}/reviews", "issues/{}/comments"):
        list(actions.pages(f"{path}/{listing.format(pr.number)}"))
    inline = [{"path": "app.py", "line": 1, "side": "RIGHT", "body": "Why?"}]
    review = {"commit_id": head, "event": "COMMENT", "body": "Fine", "comments": inline}
    actions.rest("POST", f"{path}/pulls/{pr.number}/reviews", review)
    actions.rest("POST", f"{path}/statuses/{head}", {"state": "success", "context": "foundry/claude"})

    shop.rules = Ruleset()
    pr.in_queue = True
    writes.dequeue(client, reads.pull_request(client, name, pr.number).id)
    for shop.rules.merge_queue in (True, False):
        pr.in_queue = False
        writes.merge(client, name, reads.pull_request(client, name, pr.number), head, "squash", "It counts two.")

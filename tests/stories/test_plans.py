"""Plans, acceptance checks, tests first and designs."""

import json
import signal

import psutil
import pytest
import yaml

from tests.harness.agent import BUILD, FIX, REVIEW, report, until, verdict, write
from tests.harness.reviewers import all_report

DIAMOND = """\
goal: Sell gift cards.
tasks:
  - id: page
    instructions: Show the balance.
    depends_on: [api, mail]
  - id: table
    instructions: Store the cards.
  - id: api
    instructions: Redeem a card.
    depends_on: table
  - id: mail
    instructions: Send a card.
    agent: claude
    depends_on: [table]
"""
CHECKS_FAILED = "The repo's own checks failed."


@pytest.fixture
def enqueue(foundry):
    def enqueue(text, name="cards.yml", **options):
        (foundry.user_home / name).write_bytes(text.encode())
        return foundry("enqueue", "acme/shop", name, **options)

    return enqueue


def test_a_diamond_merges_in_order_across_a_daemon_restart_and_is_reviewed_whole(foundry, ci_repo, agent):
    foundry.env["POLL_SECONDS"] = "0.2"
    decided = {"say": json.dumps({"title": "Store cards", "summary": "Done.", "decisions": ["The table is `cards`."]})}
    agent.on([BUILD, "Store the cards."], write("table.sql"), decided)
    agent.on([REVIEW, "goal of a plan"], verdict("Nothing lets a card expire."))

    def land(step):
        pr = until(lambda: next((pr for pr in ci_repo.pulls if pr.branch.endswith(step)), None))
        all_report(pr)
        until(lambda: foundry.status(pr).state == "ready")
        pr.merge()

    daemon = foundry.start("daemon")
    (foundry.user_home / "cards.yml").write_text(DIAMOND)
    with (
        agent.pausing([BUILD, "Redeem a card."], write("api.py")) as api_began,
        agent.pausing([BUILD, "Send a card."], write("mail.py")) as mail_began,
    ):
        foundry.run("enqueue", "acme/shop", "cards.yml")
        land("table")
        api_began(), mail_began()
        psutil.Process(daemon.pid).send_signal(signal.SIGTERM)
        daemon.wait()
        daemon = foundry.start("daemon")
        assert [task["waits_for"] for task in foundry.json("queue")["tasks"]] == [["shop-cards-api", "shop-cards-mail"]]
    for step in ("mail", "api", "page"):
        land(step)
    until(lambda: any("Red" in notice for notice in foundry.notices()))
    psutil.Process(daemon.pid).terminate()
    foundry("check")

    assert len(agent.heard(BUILD)) == len(ci_repo.pulls) == 4 and not agent.heard(FIX)
    assert all(ci_repo.pulls[-1].file(name) for name in ("table.sql", "api.py", "mail.py"))
    last = agent.prompts(BUILD)[-1]
    assert "Sell gift cards." in last and "shop-cards-table: The table is `cards`." in last
    (whole,) = agent.prompts(REVIEW)
    assert all(name in whole for name in ("Sell gift cards.", "table.sql", "mail.py", "shop-cards-page.py"))
    assert "Red: the plan acme-shop-cards is not shown to meet its goal" in foundry.notices()[-1]
    assert "Nothing lets a card expire." in foundry.notices()[-1]


@pytest.mark.parametrize(("reply", "colour"), [(verdict(), "Green"), ({"crash": 1}, "Red"), ({"say": "Fine."}, "Red")])
def test_only_an_approval_of_the_whole_is_green(foundry, ci_repo, agent, enqueue, reply, colour):
    agent.on(REVIEW, reply)
    enqueue("goal: Sell.\ntasks: [{id: all, instructions: Do it.}]")
    all_report(ci_repo.pulls[0])
    foundry("merge", "shop-cards-all")
    assert foundry.notices()[-1].startswith(colour) and len(ci_repo.pulls) == 1

    foundry("cleanup")
    assert [task["needs_you"] for task in foundry.json("status")] == [True] * (colour == "Red")
    if colour == "Red":
        foundry("close", "shop-cards-whole")
        assert not foundry.status().needs_you


def test_enqueuing_pins_the_plan_and_adds_nothing_twice(foundry, repo, enqueue):
    foundry.env["MAX_CONCURRENT"] = "0"
    assert "4 added" in enqueue(DIAMOND).out
    as_saved = "\ufeff" + DIAMOND.replace("depends_on", "Depends-On").replace("id: api", 'id: "API"').replace(
        "\n", "\r\n\r\n"
    )
    assert "0 added, 0 changed" in enqueue(as_saved).out
    assert "0 added, 0 changed" in enqueue(json.dumps(yaml.safe_load(DIAMOND), indent="\t"), "cards.json").out
    enqueue(DIAMOND)
    assert [task["id"][11:] for task in foundry.json("queue")["tasks"]] == ["table", "api", "mail", "page"]

    edited = DIAMOND.replace("Send a card.", "Post a card.").replace("id: page", "id: screen")
    (foundry.user_home / "cards.yml").write_text(edited)
    assert "Drift" in foundry("queue").out and "Post" not in foundry("status", "--json").out
    assert "1 added, 1 changed, 1 dropped" in enqueue(edited).out
    assert "Drift" not in foundry("queue").out and "Post a card." in foundry("status", "--json").out


def test_a_plan_is_known_under_a_new_repo_name_and_never_taken_for_another(foundry, github, repo, enqueue):
    foundry.env["MAX_CONCURRENT"] = "0"
    enqueue(DIAMOND, "gift-cards.yml")
    second_part = "goal: Sell gift cards.\ntasks: [{id: expiry, instructions: Let them expire.}]"
    assert "is other work" in enqueue(second_part, "gift-cards.2.yml", code=1).err

    github.add_repo("acme/shop-gift", {"README.md": "Gifts.\n"})
    (foundry.user_home / "cards.yml").write_text(DIAMOND)
    assert "4 added" in foundry("enqueue", "acme/shop-gift", "cards.yml").out
    repo.rename("acme/store")
    assert "0 added, 0 changed" in foundry("enqueue", "acme/store", "gift-cards.yml").out


def test_a_plan_is_whole_without_the_tasks_that_were_taken_out_of_it(foundry, ci_repo, agent, enqueue):
    agent.on([BUILD, "Doomed"], {"crash": 1})
    kept = "goal: Sell.\ntasks:\n- {id: a, instructions: Kept}\n"
    enqueue(kept + "- {id: b, instructions: Doomed, retries: 0}\n- {id: c, instructions: Unwanted}")
    good, unwanted = sorted(ci_repo.pulls, key=lambda pr: pr.branch)
    all_report(good)
    foundry("merge", good.url)
    out = enqueue(kept).out
    assert "1 dropped" in out and "shop-cards-c has left the plan" in out and not agent.heard(REVIEW)

    unwanted.close()
    foundry("check")
    assert foundry.notices()[-1].startswith("Green")
    enqueue(kept)
    assert len(agent.heard(REVIEW)) == 1
    assert "is other work" in enqueue("goal: Ship.\ntasks: [{id: a, instructions: Print labels}]", code=1).err


def test_a_check_added_later_is_run_to_its_first_failure_though_nothing_changes(foundry, ci_repo, agent, enqueue):
    plan = "goal: Sell.\ntasks:\n- id: a\n  instructions: Do it.\n  retries: 0\n"
    enqueue(plan)
    agent.on("You are ", report())
    agent.on(CHECKS_FAILED, report())
    enqueue(plan + "  acceptance:\n    run: |\n      test -f missing.py\n      true\n")
    assert foundry.status().state == "attention" and "✅" not in ci_repo.pulls[0].body


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("Store the cards.", "Store.\n    depends_on: page", "line 5: a cycle: page → api → table → page"),
        ("[api, mail]", "[api, male]", "line 5: page depends on male, which is no task's id. Did you mean mail?"),
        ("id: mail", "id: api", "line 11: the id api is also on line 8"),
        ("agent: claude", "retries: lots", "line 13: expected a whole number"),
        ("agent: claude", "agent: [claude]", "line 13: expected plain text"),
        ("agent: claude", "agnet: claude", "line 13: unknown key 'agnet'. Did you mean agent?"),
        ("agent: claude", "acceptance: {matches: {a.py: '('}}", "line 13: that is no regular expression"),
        ("    instructions: Send a card.\n", "", "line 11: `instructions` is missing"),
    ],
)
def test_a_bad_plan_names_the_place_and_changes_nothing(foundry, repo, enqueue, old, new, words):
    assert f"cards.yml, {words}" in enqueue(DIAMOND.replace(old, new), code=1).err
    assert foundry.json("status") == []


def test_a_plans_budget_and_a_tasks_retries_hold(foundry, ci_repo, agent, enqueue):
    agent.on([BUILD, "Costly"], {"usd": 3}, write("a.py"))
    agent.on([BUILD, "Doomed"], {"crash": 1})
    plan = "goal: Sell.\nbudget: {usd: %s}\ntasks:\n- {id: a, instructions: Costly}\n"
    plan += "- {id: b, instructions: Doomed, retries: 1}"
    foundry.env["MAX_CONCURRENT"] = "1"
    enqueue(plan % 2)
    assert "budget ($2.00) is spent" in foundry.json("status")[1]["reason"] and not agent.heard("Doomed")

    enqueue(plan % 20)
    assert foundry.json("status")[1]["state"] == "attention" and len(agent.heard("Doomed")) == 2


def test_acceptance_checks_go_back_to_the_agent_before_any_reviewer_and_show_on_the_pr(foundry, repo, agent, enqueue):
    agent.on(BUILD, write("src/card.py", "pass\n"), write("README.md"))
    agent.on(
        [CHECKS_FAILED, "must exist"],
        write("src/card.md"),
        write("README.md", "A shop.\n"),
        write("src/card.py", "CODE = 16\n"),
    )
    agent.on([CHECKS_FAILED, "failed with exit code"], write("src/card.py", "CODE = None\n"))
    enqueue(
        "goal: Sell.\ntasks:\n- id: card\n  instructions: |\n    Add a card.\n    - [ ] Codes are random\n"
        "  acceptance:\n    run: grep -q CODE src/card.py\n    exists: src/card.md\n"
        "    matches: {src/card.py: 'CODE = \\d+'}\n"
        "    touches: src/\n    criteria: It is documented\n"
    )

    _, ran, unmet, *reviews = agent.prompts()
    assert "`grep -q CODE src/card.py` failed" in ran
    assert all(words in unmet for words in ("card.md must exist", "must match", "Undo what you did to README.md"))
    # Each reviewer skips the criteria, and is asked once more.
    assert sum("1. It is documented\n2. Codes are random" in review for review in reviews) == 3
    assert sum("that judges each acceptance criterion" in review for review in reviews) == 3 == len(reviews) / 2
    (pr,) = repo.pulls
    assert pr.body.count("✅") == 6 and "✅ Codes are random: accepted by the reviewers" in pr.body


def test_tests_come_first_are_seen_to_fail_and_are_locked(foundry, repo, agent):
    def tests(text):
        said = {"title": "Test tax", "summary": "Tests.", "test_command": "sh test_rate.sh && sh test_name.sh"}
        return (
            write("test_rate.sh", text),
            write("test_name.sh", "grep -q RATE tax.py\n" * (text != "true\n")),
            {"say": json.dumps(said)},
        )

    agent.on("You are writing failing tests", *tests("true\n"))
    agent.on([CHECKS_FAILED, "passes before"], *tests("grep -q 20 tax.py\n"))
    agent.on(
        BUILD,
        write("tax.py", "RATE = 2\n"),
        {"delete": "test_name.sh"},
        write("test_rate.sh", "grep -q 2 tax.py\n"),
        report(),
    )
    issue = repo.open_issue("Add tax")
    issue.label("tests-first")
    pr = foundry.work_until_pr(issue)

    assert pr.file("test_name.sh") == "grep -q RATE tax.py\n" and foundry.status().attempts == 1
    assert all("-grep -q 20 tax.py\n+grep -q 2 tax.py" in review for review in agent.prompts(REVIEW))
    assert len(agent.prompts(REVIEW)) == 3 and "-grep -q 20 tax.py" in pr.body and "failed before the change" in pr.body


def test_gemini_designs_and_the_chosen_agent_builds_one_pr(foundry, ci_repo, agent):
    agent.on("You are writing the design", write("scribble.txt"), {"say": "Use one toggle in the header."})
    foundry("design", "acme/shop", "Add a night mode", "claude")

    assert [entry["agent"] for entry in agent.heard()] == ["gemini", "claude"]
    (pr,) = ci_repo.pulls
    assert "Use one toggle in the header." in agent.prompts(BUILD)[0] and "Use one toggle in the header." in pr.body
    assert "scribble.txt" not in pr.changed_files and foundry.status().agent == "claude"


def test_a_draft_that_cannot_be_saved_can_still_be_read(foundry, ci_repo, agent):
    agent.on("You are drafting a plan", {"say": json.dumps(yaml.safe_load(DIAMOND))})
    link = foundry.user_home / "plan.yml"
    link.symlink_to(foundry.user_home / "no such folder" / "plan.yml")

    said = foundry("plan", "acme/shop", "Gift cards", "--output", str(link), code=1).err
    assert "Cannot write" in said and "foundry logs shop-plan-gift-cards" in said
    assert '"id": "mail"' in foundry("logs", "shop-plan-gift-cards").out


def test_a_drafted_plan_runs_nothing_until_it_is_enqueued(foundry, ci_repo, agent):
    agent.on("You are drafting a plan", {"say": f"Here it is.\n```json\n{json.dumps(yaml.safe_load(DIAMOND))}\n```"})
    out = foundry("plan", "acme/shop", "Gift cards").out
    assert "page  ← api, mail" in out and not agent.heard(BUILD) and foundry.json("queue")["tasks"] == []
    foundry("halt")
    assert "foundry resume" in foundry("plan", "acme/shop", "Add coupons", code=4).err
    foundry("resume")
    assert "exists" in foundry("plan", "acme/shop", "Gift cards", code=1).err

    foundry("enqueue", "acme/shop", "gift-cards.plan.yml")
    assert [pr.branch for pr in ci_repo.pulls] == ["foundry/shop-gift-cards-table"]


def test_a_missing_and_a_forbidden_code_pattern_go_back_to_the_agent(enqueue, foundry, ci_repo, agent):
    agent.on(BUILD, write("shop/cards.py", "x = 1\ny = float(x)\n"), write("tool.py", "float(1)\n"), report())
    agent.on(CHECKS_FAILED, write("shop/cards.py", "def redeem(card):\n    pass  # Not float(card).\n"), report())
    enqueue(
        "goal: Sell gift cards.\ntasks:\n  - id: api\n    instructions: Redeem a card.\n    acceptance:\n"
        "      requires: {pattern: 'def redeem($$$): $$$', language: python}\n"
        "      forbids: {pattern: float($X), language: python, paths: shop/}\n"
    )
    foundry("check")

    (repair,) = agent.prompts(CHECKS_FAILED)
    assert "Remove it from shop/cards.py:2." in repair and "`def redeem($$$): $$$`, and one must" in repair
    assert "✅ No python file in `shop/` has the pattern `float($X)`" in ci_repo.pulls[0].body

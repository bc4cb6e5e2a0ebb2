"""Plays the story of docs/walkthrough.md, and compares the samples there and in the README with what Foundry writes.

A sample is the fenced block after a line `<!-- sample: NAME -->`. To rewrite them all, run this with REWRITE_DOCS=1.
"""

import os
import re
from pathlib import Path

from foundry_gh.core.digest import digest
from tests.harness.agent import BUILD, FIX, report, write

ROOT = Path(__file__).parents[2]
PAGES = (ROOT / "README.md", ROOT / "docs/walkthrough.md")
SAMPLE = re.compile(r"(<!-- sample: ([\w ]+) -->\n```\w*\n)(.*?)(\n```\n)", re.DOTALL)
COMMITS = ("3f2a91c", "b7e40d5", "c81d6fa")
FINDING = "int() rounds down, so 99 cents gets 19 cents of tax and not 20."
TAX = "def tax(cents):\n    return {}(cents * 0.2)\n"


def play(foundry, repo, agent, telegram):
    """Take one issue from its label to merged, and give each sample by its name."""

    def typed(*words):
        return f"$ foundry {' '.join(words)}\n{foundry(*words).out}"

    def on_the_phone(words):
        message = telegram.sent(words)[-1]
        return f"{message.text}\n\n{' '.join(f'[ {button} ]' for button in message.buttons)}"

    answer = {"id": digest("claude", "tax.py", FINDING)[:6], "reply": "It now rounds to the nearest cent."}
    built = report("Add 20% tax to the total", "Adds `tax()`, which gives the tax on an amount in cents.")
    agent.on(BUILD, write("tax.py", TAX.format("int")), built)
    agent.on(FIX, write("tax.py", TAX.format("round")), report("Round the tax", answers=[answer]))
    agent.reviewer("claude", FINDING, path="tax.py")
    issue = repo.open_issue("Add tax to the total", "Tax is 20%.\n\n- [ ] Tax is a whole number of cents")

    samples = {"scan": typed("scan")}
    pr = foundry.work_until_pr(issue)
    samples |= {"fixing": on_the_phone(": fixing"), "waiting": typed("status")}
    samples["thread"] = "\n\n".join(comment.body for comment in pr.threads[0].comments)
    pr.check("test")
    foundry("check")
    samples |= {"pr": f"{pr.title}\n\n{pr.body}", "ready": on_the_phone(": ready")}
    samples["merge"] = typed("merge", "shop-issue-1")
    samples["comment"] = issue.comments[0].body
    assert repo.file("tax.py") == TAX.format("round") and issue.state == "CLOSED"
    return samples


def steady(samples, github):
    """Leave out what GitHub does not draw, and replace what differs from run to run."""
    commits = {}

    def commit(match):
        return commits.setdefault(match[0][:7], COMMITS[len(commits) % len(COMMITS)])

    def tidy(text):
        text = re.sub(r"<!--.*?-->", "", text, flags=re.DOTALL)
        text = text.replace(github.url, "https://github.com")
        text = re.sub(r"\b[0-9a-f]{7,40}\b", commit, text)
        text = re.sub(r"\b\d+ s\b", "9 s", text)
        return re.sub(r"\n{3,}", "\n\n", re.sub(r" +$", "", text, flags=re.MULTILINE)).strip()

    return {name: tidy(text) for name, text in samples.items()}


def test_the_manual_shows_what_foundry_writes(foundry, github, repo, agent, telegram):
    foundry.env["COLUMNS"] = "110"
    samples = steady(play(foundry, repo, agent, telegram), github)

    shown = set()
    for page in PAGES:
        text = page.read_text()
        current = SAMPLE.sub(lambda block: block[1] + samples[block[2]] + block[4], text)
        if os.environ.get("REWRITE_DOCS"):
            page.write_text(current)
        assert page.read_text() == current, f"{page.name} is out of date. Run this test with REWRITE_DOCS=1."
        shown |= {block[2] for block in SAMPLE.finditer(text)}
    assert shown == set(samples)

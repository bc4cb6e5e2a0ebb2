"""How many characters agents are sent for a task with three rounds of findings, against the released Foundry."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.harness import forks
from tests.harness.agent import BUILD, FIX, REVIEW, Agent, report, write
from tests.harness.foundry import Clock, Foundry
from tests.standin.server import FakeGitHub

RELEASE = "278e417"
ROOT = Path(__file__).parents[1]
FILES = {
    "cart.py": "def total(prices):\n    return sum(prices)\n",
    "AGENTS.md": "Money is in whole cents, never a float.\nEach module has its tests in test_<module>.py.\n",
    ".foundry.yml": "verify: [python3 -m unittest]\n",
    ".github/workflows/ci.yml": "name: CI\non: [pull_request]\n",
}
ISSUE = """Marketing wants discount codes for the spring sale. A code takes a percentage off the cart's total, and has a
last day. Customers type codes in any letter case. A code that is unknown or over must say so, not charge the
full price.

- [ ] A valid code lowers the total by its percentage, rounded half up
- [ ] A code works on its last day, and not after it
- [ ] An unknown code raises an error that names it
"""
CODE = '''"""Discount codes."""

from dataclasses import dataclass
from datetime import date


class BadCode(ValueError):
    pass


@dataclass(frozen=True)
class Code:
    percent: int
    last_day: date


def discounted(cents, name, codes, today):
    """Return the total with the named code applied."""
    code = codes.get(name)
    if code is None:
        raise BadCode(f"There is no code {name}.")
    if today >= code.last_day:
        raise BadCode(f"The code {name} is over.")
    return cents - cents * code.percent // 100
'''
TESTS = """import unittest
from datetime import date

from discount import BadCode, Code, discounted

CODES = {"SPRING": Code(10, date(2030, 5, 31))}
MAY = date(2030, 5, 1)


class Discounts(unittest.TestCase):
    def test_a_code_lowers_the_total(self):
        self.assertEqual(discounted(1000, "SPRING", CODES, MAY), 900)

    def test_an_unknown_code_is_named(self):
        with self.assertRaisesRegex(BadCode, "WINTER"):
            discounted(1000, "WINTER", CODES, MAY)
"""
DESCRIPTION = """Adds `discount.py`, whose `discounted` applies a named code to a total in cents. An unknown or
expired code raises `BadCode` with the code's name, so that nobody is charged the full price by mistake.

Tested with `python3 -m unittest`: the new tests cover a valid code and an unknown one."""
# Each fault has its line, the reviewers' words, the mend, and a call with the result that a new test expects.
ROUNDS = [
    [
        (
            23,
            {
                "claude": "A code is refused on its last day, since `>=` includes it. Compare with `>`.",
                "codex": "The comparison `>=` rejects a code on its last day, and no test covers that day. Use `>`.",
                "gemini": "`last_day` reads as inclusive, but the code is refused on its last day. Compare with `>`.",
            },
            (">= code", "> code"),
            ('1000, "SPRING", CODES, date(2030, 5, 31)', 900),
        ),
        (
            25,
            {
                "claude": "Floor division rounds the discount down: 10% of 995 gives 99, not 100. Round half up.",
                "codex": "The discount is truncated by `//`, where the task asks for rounding half up. Test 995 cents.",
                "gemini": "The task says that the discount is rounded half up, but `//` rounds it down.",
            },
            ("cents * code.percent //", "(cents * code.percent + 50) //"),
            ('995, "SPRING", CODES, MAY', 895),
        ),
    ],
    [
        (
            20,
            {
                "claude": "The lookup is case-sensitive, so `spring` is an unknown code. Upper-case the name first.",
                "codex": "Customers type codes in any case, but the lookup of `spring` fails as an unknown code.",
            },
            ("get(name)", "get(name.upper())"),
            ('1000, "spring", CODES, MAY', 900),
        )
    ],
    [
        (
            20,
            {"codex": "A pasted code with a space after it is unknown. Strip the name, and test that."},
            ("name.upper()", "name.strip().upper()"),
            ('1000, "SPRING ", CODES, MAY', 900),
        )
    ],
]
CRITERIA = [{"number": number, "met": True, "evidence": "The code does so."} for number in (1, 2, 3)]


def _finding_id(checkout, reviewer, text):
    """Each release has its own hash."""
    module = "digest" if checkout == ROOT else "marks"
    program = f"import sys; from foundry_gh.core.{module} import digest; print(digest(*sys.argv[1:])[:6])"
    command = [sys.executable, "-c", program, reviewer, "discount.py", text]
    return subprocess.check_output(command, cwd=checkout, text=True).strip()


def _script(agent, checkout):
    """The same replies for both releases."""
    code, tests = CODE, TESTS
    turns = [(BUILD, [write("discount.py", code), write("test_discount.py", tests), report("Add codes", DESCRIPTION)])]
    for faults in [*ROUNDS, []]:
        for name in ("claude", "codex", "gemini"):
            findings = [
                {"path": "discount.py", "line": line, "severity": "blocking", "text": said[name]}
                for line, said, *_ in faults
                if name in said
            ]
            word = "changes" if findings else "approve"
            verdict = {"verdict": word, "summary": "Read it.", "findings": findings, "criteria": CRITERIA}
            turns.append((f"You are the {name} reviewer", [{"say": json.dumps(verdict)}]))
        answers = []
        for _, said, (old, new), (arguments, expected) in faults:
            code = code.replace(old, new)
            tests += f"\n    def test_case_{tests.count('def ')}(self):\n"
            tests += f"        self.assertEqual(discounted({arguments}), {expected})\n"
            reply = f"Changed it to `{new}`, and added a test."
            answers += [{"id": _finding_id(checkout, *each), "reply": reply} for each in said.items()]
        ending = report("Mend the codes", "Mended each finding, and gave each a test that failed before.", answers)
        turns.append((FIX, [write("discount.py", code), write("test_discount.py", tests), ending]))
    for when, steps in reversed(turns):
        agent.on(when, *steps, times=1)


def prompts_of_the_task(checkout, folder):
    clock, agent = Clock(folder), Agent(folder / "agent")
    _script(agent, checkout)
    with forks.server(checkout) as address, FakeGitHub(folder / "github", clock.now) as github:
        foundry = Foundry(folder, address, github, agent)
        pr = foundry.work_until_pr(github.add_repo("acme/shop", FILES).open_issue("Add discount codes", ISSUE))
        for _ in range(len(ROUNDS) + 1):
            pr.check()
            foundry("check")
        assert foundry.status().state == "ready", foundry.status()
    assert (len(agent.prompts()), len(agent.prompts(REVIEW))) == (16, 12)
    return agent.prompts()


def measure():
    counts = []
    with tempfile.TemporaryDirectory() as released:
        archive = subprocess.check_output(["git", "archive", RELEASE], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", released], input=archive, check=True)
        for name, checkout in ((RELEASE, Path(released)), ("now", ROOT)):
            with tempfile.TemporaryDirectory() as folder:
                prompts = prompts_of_the_task(checkout, Path(folder).resolve())
            counts.append(sum(map(len, prompts)))
            reviews = sum(len(prompt) for prompt in prompts if REVIEW in prompt)
            yield f"{name}, 16 prompts", f"{counts[-1]:,} characters, {reviews:,} of them to reviewers", None
    before, now = counts
    yield "against the release (50%)", f"{now / before:.1%}", 2 * now <= before

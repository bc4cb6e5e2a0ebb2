"""The demo's small repo, its three issues, and the script that its stand-in agent follows."""

import json
from typing import Any

from foundry_gh.core.review.reviews import finding_id
from foundry_gh.core.verdict import Point

FILES = {
    "README.md": "# Shop\n\nA basket, and what it costs.\n",
    "AGENTS.md": "Prices are whole cents. Run the tests with `python3 -m unittest`.\n",
    ".gitignore": "__pycache__/\n",
    ".github/workflows/ci.yml": "name: CI\non: [pull_request]\n",
    "basket.py": "def total(prices):\n    return sum(prices)\n",
    "test_basket.py": (
        "import unittest\n\nfrom basket import total\n\n\nclass Basket(unittest.TestCase):\n"
        "    def test_total(self):\n        self.assertEqual(total([150, 250]), 400)\n"
    ),
}

ISSUES = {
    "Add a discount API": "Add `discounted(cents, percent)` in discount.py, with a test. 10% off 1000 is 900.",
    "Add a receipt component": "Add `receipt(cents)` in receipt.py, which gives `Total: $4.00` for 400.",
    "Write down our style": "Add docs/style.md, which says that prices are whole cents.",
}

_DISCOUNT_TEST = (
    "import unittest\n\nfrom discount import discounted\n\n\nclass Discount(unittest.TestCase):\n"
    "    def test_ten_percent(self):\n        self.assertEqual(discounted(1000, 10), 900)\n"
)
_WRONG_DISCOUNT = "def discounted(cents, percent):\n    return cents - percent\n"


def _says(**reply: Any) -> dict[str, str]:
    return {"say": json.dumps(reply)}


def _writes(when: list[str], title: str, files: dict[str, str], *answers: dict[str, Any]) -> dict[str, Any]:
    steps = [{"write": path, "text": text} for path, text in files.items()]
    return {"when": when, "steps": [*steps, _says(title=title, summary=f"{title}.", answers=answers)]}


_POINT = Point("This takes off cents, not percent.", True, "discount.py", 2)
_OBJECTION = {"path": _POINT.path, "line": _POINT.line, "severity": "blocking", "text": _POINT.text}

SCRIPT = {
    "rules": [
        {
            "when": ["You are answering a question"],
            "steps": [{"say": "I am the demo's script. A real agent would read the work and answer you here."}],
        },
        {
            "when": ["You are the claude reviewer", "+    return cents - percent"],
            "steps": [_says(verdict="changes", summary="The sum is wrong.", findings=[_OBJECTION])],
        },
        {"when": ["reviewer of a pull request."], "steps": [_says(verdict="approve", summary="Sound.", findings=[])]},
        _writes(
            ["You are fixing"],
            "Take off a percentage",
            {"discount.py": "def discounted(cents, percent):\n    return cents * (100 - percent) // 100\n"},
            {"id": finding_id("claude", _POINT), "declined": False, "reply": "It now takes off a percentage."},
        ),
        _writes(
            ["discount API"], "Add discounts", {"discount.py": _WRONG_DISCOUNT, "test_discount.py": _DISCOUNT_TEST}
        ),
        _writes(
            ["receipt component"],
            "Add a receipt",
            {"receipt.py": 'def receipt(cents):\n    return f"Total: ${cents / 100:.2f}"\n'},
        ),
        _writes(["our style"], "Write down our style", {"docs/style.md": "Prices are whole cents.\n"}),
    ]
}

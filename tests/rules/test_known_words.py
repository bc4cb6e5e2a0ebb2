"""One example of each word or mark that a pattern lists."""

import pytest

from foundry_gh.core import issue_context
from foundry_gh.core.posts.description import account_in, squash_message
from foundry_gh.core.text import escape_for_commit
from tests.rules.builder import TASK


@pytest.mark.parametrize("words", ["skip ci", "ci skip", "no ci", "skip actions", "actions skip"])
def test_a_commit_message_cannot_skip_ci(words):
    assert f"[{words}]" not in escape_for_commit(f"Tax [{words}]")


@pytest.mark.parametrize(
    "part",
    [
        "<!-- foundry:a -->\nOurs.\n<!-- foundry:a-end -->",
        "<details><summary>The design, by codex</summary>\nOurs.\n</details>",
        "### Screenshots\n\n![screenshot](https://example.com/a.png)",
        "<sub>Written by codex</sub>",
        "Fixes #1",
    ],
)
def test_foundrys_own_parts_are_no_part_of_the_agents_account(part):
    assert account_in(f"Adds tax.\r\n\r\n{part}", TASK) == "Adds tax."


def test_a_squash_closes_the_issue_only_if_the_description_does():
    assert squash_message("Tax.\n\nFixes #1", TASK, ["A: b", "C: d"]) == "Tax.\n\nFixes #1\n\nA: b\nC: d"
    assert squash_message("Tax.", TASK, []) == "Tax."


def test_only_images_that_are_no_uploads_count_as_others():
    upload, other = "https://github.com/user-attachments/assets/a1", "https://example.com/a.png"
    spec = f'![]({upload}) ![]({other}) <img src="{other}"> https://example.com/page'
    assert issue_context.other_images_in(spec, "https://github.com") == [other]


def test_uploads_are_limited_to_the_sizes_that_the_docs_state():
    sizes = (issue_context.IMAGE_BYTES, issue_context.ALL_IMAGES_BYTES, issue_context.UPLOAD_BYTES)
    assert sizes == (3_500_000, 15_000_000, 10_000_000)

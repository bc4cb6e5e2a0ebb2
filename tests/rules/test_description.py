import pytest

from foundry_gh.core.posts.description import rewritten

SECTION = "<!-- foundry:spec -->\nA\n\nB\n<!-- foundry:spec-end -->"


@pytest.mark.parametrize(
    ("body", "old", "new", "expected", "own"),
    [
        ("Fixes #1|A|B|S", "A|B", "C", "Fixes #1|C|S", "C"),
        ("A|Mine|B", "A|B", "A|C", "A|Mine|C", "A|C"),
        ("A|Mine|B", "A|B", "C|Mine|B", "C|Mine|B", "C|B"),
        ("A|B edited", "A|B", "C|B", "C|B edited", "C|B"),
        ("A", "A|B", "A|B|C", "A|C", "A|B|C"),
        ("Fixes #1|Mine|S", "A", "C", "Fixes #1|C|Mine|S", "C"),
        ("A", "A", "C|A", "C|A", "C|A"),
        ("```\nx|y\n```|Mine", "```\nx|y\n```", "```\nx|z\n```", "```\nx|z\n```|Mine", "```\nx|z\n```"),
    ],
)
def test_only_the_agents_own_paragraphs_are_rewritten(body, old, new, expected, own):
    body, old, new, expected, own = (
        t.replace("|", "\n\n").replace("S", SECTION) for t in (body, old, new, expected, own)
    )
    assert rewritten(body, old, new) == (expected, own)

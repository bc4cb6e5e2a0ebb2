from pathlib import Path

import pytest

from foundry_gh.core import limits

DOCS = Path(__file__).parents[2] / "docs"
KB, MB = 1024, 1024 * 1024


@pytest.mark.parametrize(
    ("name", "unit", "page", "words"),
    [
        ("SPEC_CHARACTERS", 1, "security", "| {} characters |"),
        ("SETTINGS_BYTES", KB, "security", "| {} KB;"),
        ("YAML_NESTING", 1, "security", "nested {} deep"),
        ("PLAN_BYTES", MB, "security", "a plan | {} MB"),
        ("PLAN_TASKS", 1, "security", "; {} tasks"),
        ("DIFF_BYTES", MB, "security", "a diff | {} MB"),
        ("CHANGED_FILES", 1, "security", "more than {} files"),
        ("SHOWN_DIFF_CHARACTERS", 1, "security", " {} characters"),
        ("FILE_BYTES", MB, "security", "larger than {} MB"),
        ("CI_LOG_BYTES", MB, "security", "a CI log | {} MB"),
        ("TRANSCRIPT_BYTES", MB, "security", "transcript | {} MB"),
        ("AGENT_LOG_BYTES", MB, "security", "(`agent.log`) | {} MB"),
        ("BLOB_BYTES", MB, "workers", "up to {} MB"),
    ],
)
def test_a_limit_is_the_figure_that_the_docs_state(name, unit, page, words):
    figure, remainder = divmod(getattr(limits, name), unit)
    assert not remainder
    assert words.format(f"{figure:,}") in " ".join((DOCS / f"{page}.md").read_text(encoding="utf-8").split())

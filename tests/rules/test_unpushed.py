from types import SimpleNamespace

import pytest

from foundry_gh.core.history import History
from foundry_gh.core.posts.unpushed import remark
from foundry_gh.core.review.acceptance import section
from foundry_gh.core.run import Outcome, Purpose, Run, RunRequest, RunResult, UnpushedSource
from foundry_gh.core.settings import AgentModel

SOURCE = UnpushedSource("c" * 40, ("lib/a.py",), 1)
LEFT = RunResult(Outcome.DONE, unpushed_source=SOURCE)


def history(*results):
    request = RunRequest(Purpose.BUILD, AgentModel("codex", "gpt"))
    runs = [Run(id=1, task="t", request=request, started_at=0, started_awake=0, result=each) for each in results]
    return History(runs, 0)


@pytest.mark.parametrize(
    ("results", "source"),
    [
        ([], None),
        ([RunResult(Outcome.DONE), LEFT, None], SOURCE),
        ([LEFT, RunResult(Outcome.CRASHED)], SOURCE),
        ([RunResult(Outcome.CRASHED, unpushed_source=SOURCE)], SOURCE),
        ([LEFT, RunResult(Outcome.DONE)], None),
    ],
)
def test_only_a_completed_run_clears_unpushed_source(results, source):
    assert history(*results).unpushed_source == source


@pytest.mark.parametrize(
    ("paths", "count", "end"), [("ab", 2, ": a and b."), ("abcdef", 9, ": a, b, c, d, e and 4 more.")]
)
def test_the_remark_names_a_few_and_counts_the_rest(paths, count, end):
    assert remark(UnpushedSource("", tuple(paths), count)).endswith(end)


@pytest.mark.parametrize(("count", "more"), [(1, ""), (3, "    and 2 more\n")])
def test_the_pr_names_it(count, more):
    result = RunResult(Outcome.NO_CHANGE, unpushed_source=UnpushedSource("", ("lib/a.py",), count))
    text = section(SimpleNamespace(task=None, history=history(result)))
    assert text.endswith(f"without them.\n\n    lib/a.py\n{more}<!-- foundry:acceptance-end -->")

"""What `.foundry.yml` asks to have done to each new PR: labels, requests for review, and leaving the draft state."""

from collections.abc import Callable
from functools import partial

from foundry_gh.core.case import Case
from foundry_gh.core.decision import MarkReady
from foundry_gh.core.errors import Refused
from foundry_gh.core.events import MarkedReady, OpenedAsDraft
from foundry_gh.core.text import listed
from foundry_gh.engine.context import Engine
from foundry_gh.github import writes


def after_opening(engine: Engine, case: Case, pr: writes.OpenedPr) -> None:
    """Each step is harmless twice, so this comes before the PR is recorded."""
    task, habits = case.task, case.policy.pull_request
    if habits.labels:
        label = partial(writes.add_labels, engine.github, task.repo, pr.number, habits.labels)
        _try(engine, case, label, f"label the PR {listed(habits.labels)}")
    if habits.draft:
        engine.log(task.id, OpenedAsDraft(pr.number), "The PR is a draft until CI and the reviewers have passed it.")
    else:
        _request_reviews(engine, case, pr.number)


def mark_ready(engine: Engine, case: Case, action: MarkReady) -> None:
    if case.pr.draft:
        writes.mark_ready(engine.github, case.pr.id)
    _request_reviews(engine, case, case.pr.number)
    engine.log(case.task.id, MarkedReady(case.pr.number), "The PR is ready for review.")


def _request_reviews(engine: Engine, case: Case, number: int) -> None:
    request = partial(writes.request_reviews, engine.github, case.task.repo, number)
    if not (names := case.policy.pull_request.request_reviews):
        return
    try:
        request(names)
    except Refused:
        # GitHub refuses all of them for the sake of one, such as the PR's own author.
        for name in names:
            _try(engine, case, partial(request, [name]), f"ask {name} for a review")


def _try(engine: Engine, case: Case, write: Callable[[], None], what: str) -> None:
    """A refusal is told, and does not hold the PR up."""
    try:
        write()
    except Refused as refusal:
        engine.log(case.task.id, "note", f"Foundry could not {what}. {refusal}", notice=True)

"""Passing an agent's message on to people, whole."""

from foundry_gh.core.case import Case
from foundry_gh.core.decision import PostMessage
from foundry_gh.core.errors import Refused
from foundry_gh.core.events import MessagePosted
from foundry_gh.core.posts.agent_message import as_comments, what_it_did
from foundry_gh.core.trust import own_marker
from foundry_gh.engine.context import Engine
from foundry_gh.github import writes


def post_message(engine: Engine, case: Case, action: PostMessage) -> None:
    """Comment on the issue and on the PR. The event that is logged takes the text to every other channel."""
    task, run = case.task, engine.registry.run(action.run_id)
    for number in filter(None, (task.issue, task.pr)):
        try:
            for part, body in enumerate(as_comments(run), 1):
                marker = own_marker(f"message {task.id} run={run.id} part={part}")
                writes.put_comment(engine.github, task.repo, number, marker, body)
        except Refused as refusal:
            engine.log(task.id, "note", f"The agent's message could not be posted on #{number}: {refusal}", notice=True)
    engine.log(task.id, MessagePosted(run.id), f"{what_it_did(run)}:\n\n{run.message}", notice=True)

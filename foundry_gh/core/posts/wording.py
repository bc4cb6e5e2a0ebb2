"""Foundry's comments, reviews and PR descriptions. Whatever a model or a log supplied is escaped."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from urllib.parse import quote

from foundry_gh.core import limits
from foundry_gh.core.gates import Gate
from foundry_gh.core.review.problems import merged
from foundry_gh.core.run import Answer, Finding, Run, RunRequest, RunResult, Screenshots
from foundry_gh.core.task import State, Task
from foundry_gh.core.text import clip, escape_after_words, escape_for_commit, escape_for_github, one_line
from foundry_gh.core.verdict import Verdict, shortened, write_body, write_point

HOW_TO_TALK = (
    "To talk to Foundry, review this PR, or comment `/foundry` and then an instruction, `ask` and a question, "
    "`merge`, `approve`, `stop`, `retry` or `close`."
)
WAITS_ITS_TURN = "Waiting for its turn. `foundry status` says what the queue waits for."
ASK_FOR_SCREENSHOTS = (
    "**No visual evidence.** This PR changes the interface and shows no image. Add a screenshot to the description "
    "or a comment, or comment `/foundry add screenshots`."
)


def _fitted(text: str) -> str:
    return clip(text, limits.GITHUB_BODY_CHARACTERS)


def _sign(task: Task, gate: Gate) -> str:
    if task.reviewers.skips(gate):
        return "\N{HEAVY MINUS SIGN}"
    return "✅" if gate in task.gates else "⬜"


def status(task: Task, agent: str) -> str:
    gates = " · ".join(f"{_sign(task, gate)} {task.reviewers.label(gate)}" for gate in Gate)
    pr = f" · PR #{task.pr}" if task.pr else ""
    reason = WAITS_ITS_TURN if task.waits_its_turn else escape_for_github(task.reason)
    # Anyone may read an issue, so the comment does not say "needs you".
    state = "waiting for a maintainer" if task.needs_you and task.state.open else task.state
    return f"**Foundry: {state}** · {agent}{pr}\n\n{reason}\n\n{gates}"


def says_ended(status_comment: str) -> bool:
    return any(f"\n**Foundry: {state}** · " in status_comment for state in State if not state.open)


def pr_title(task: Task, result: RunResult) -> str:
    return escape_for_commit(one_line(result.title or task.title, 200))


def pr_summary(task: Task, summary: str) -> str:
    """The agent's part of the description, less any line that only repeats Foundry's own `Fixes`."""
    repeat = rf"^(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? +#{task.issue}\.?\s*$"
    summary = re.sub(repeat, "", summary, flags=re.IGNORECASE | re.MULTILINE)
    return escape_for_github(clip(summary.strip(), 20_000))


def pr_body(task: Task, request: RunRequest, result: RunResult, extras: Sequence[str]) -> str:
    """`Fixes` leads, where no unclosed code fence in the summary can swallow it."""
    fixes = f"Fixes #{task.issue}" if task.issue else ""
    credit = f"<sub>Written by {request.agent_model} for Foundry task `{task.id}`. {HOW_TO_TALK}</sub>"
    return "\n\n".join(filter(None, [fixes, pr_summary(task, result.summary), *extras, credit]))


def credited_to(body: str, agent: str) -> str:
    """Correct who a PR's last line says has written it."""
    return re.sub(r"(?<=^<sub>Written by )\S+", lambda _: agent, body, flags=re.MULTILINE)


def design(run: Run | None) -> str:
    if not run or not run.result:
        return ""
    text = escape_for_github(clip(run.result.summary, 15_000))
    return f"<details><summary>The design, by {run.request.agent_model}</summary>\n\n{text}\n\n</details>"


def images(repo_url: str, screenshots: Screenshots) -> str:
    links = (
        f"![screenshot]({repo_url}/blob/{screenshots.commit}/{quote(name)}?raw=true)" for name in screenshots.names
    )
    return "\n\n".join(["### Screenshots", *links])


def left_out(missing: Sequence[str]) -> str:
    if not missing:
        return "**Foundry** has now given the agent all that this issue shows."
    items = escape_for_github("\n".join(f"- {item}" for item in missing))
    advice = "If any of it matters, paste that part into a comment."
    return f"**Foundry could not give the agent all that this issue shows.** Left out:\n\n{items}\n\n{advice}"


def reviews(runs: Sequence[Run]) -> str:
    """One body for a round's local reviews, in which a long one crowds out no other."""
    share = limits.GITHUB_BODY_CHARACTERS // len(runs) - 200
    return "\n\n".join(review(run.request, shortened(run.verdict, share)) for run in runs if run.verdict)


def review(request: RunRequest, verdict: Verdict) -> str:
    heading = f"{request.reviewer.capitalize()} review of {request.head[:7]}, given locally by {request.agent_model},"
    return _fitted(write_body(heading, verdict))


def answer(reply: Answer | None, result: RunResult) -> str:
    if reply and reply.declined:
        return f"Declined: {escape_after_words(reply.reply)}"
    no_commit = "The title or description was changed" if result.describes else "Nothing was changed"
    done = f"Worked on in {result.commit[:7]}" if result.commit else no_commit
    return f"{done}: {escape_after_words(reply.reply)}" if reply and reply.reply else f"{done}."


def _quoted(finding: Finding) -> str:
    return write_point(replace(finding.point, text=clip(finding.point.text, 400)))


def answers(request: RunRequest, result: RunResult, findings: Sequence[Finding]) -> str:
    """List the findings of each problem together, with their answer once unless it differs."""
    replies = {reply.id: reply for reply in result.answers}
    lines = []
    for problem in merged(findings):
        for text, same in groupby(problem.findings, lambda finding: answer(replies.get(finding.id), result)):
            raised = "\n".join(f"- {finding.source}: {_quoted(finding)}" for finding in same)
            lines.append(f"{raised}\n\n  → " + text.replace("\n", "\n  "))
    return _fitted("\n\n".join([f"**{request.agent_model} answers the feedback on {request.head[:7]}.**", *lines]))

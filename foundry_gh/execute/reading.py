"""Reviews, judgements, questions, designs and plans. Each has a throw-away checkout."""

import re
from functools import partial

from msgspec.structs import replace

from foundry_gh.core import race
from foundry_gh.core.files.shown_diff import as_text, show
from foundry_gh.core.run import Answer, Finding, Outcome, RunResult
from foundry_gh.core.run_spec import RunSpec
from foundry_gh.core.verdict import ERROR, MOST_CRITERIA, Verdict, read_reply, with_criteria
from foundry_gh.execute.agent import RunAgent
from foundry_gh.execute.checks import Checks
from foundry_gh.execute.context import RunAborted, RunContext
from foundry_gh.prompts import compose
from foundry_gh.workspace.diffs import files_to_show
from foundry_gh.workspace.worktree import Worktree

_QUOTED_DIFF_CHARACTERS = 100_000
_NAME_MASK = "[agent]"
_VENDORS = ("anthropic", "openai", "chatgpt")


def review(context: RunContext, tree: Worktree) -> RunResult:
    _, base, default = context.fetch()
    # The review of a whole plan has no PR: it is of the base as it now stands.
    request = replace(context.spec.request, head=context.spec.request.head or base)
    spec = context.spec = replace(context.spec, request=request)
    if not context.clone.has(spec.request.head):
        raise RunAborted(Outcome.UNREACHABLE, f"{spec.branch} no longer has the commit {spec.request.head[:7]}.")
    tree.prepare(None, spec.request.head)
    # Read before the agent starts, so that a diff past the limit costs nothing.
    diff = _diff(context, spec.brief.since or base, "whole.diff")
    seen_before = spec.reviewed not in ("", request.head) and context.clone.is_ancestor(spec.reviewed, request.head)
    since = _diff(context, spec.reviewed, "since-last-review.diff") if seen_before else None
    prompt = partial(
        compose,
        "review",
        reviewer=request.reviewer,
        spec=spec,
        diff=diff,
        since=since,
        earlier=_earlier_findings(spec),
        can_run=context.settings.sandbox,
    )

    Checks(context, tree, request.head).set_up_for_review()
    agent = RunAgent(context, default, spec.session)
    agent.guidance.impose_on(context.cwd)
    verdict = read_reply(agent.turn(partial(prompt, again=False)))
    if verdict.verdict == ERROR:
        verdict = read_reply(agent.turn(partial(prompt, again=True)))
    elif _skips_a_criterion(spec, verdict):
        verdict = with_criteria(verdict, read_reply(agent.turn(partial(prompt, again=True))).criteria)
    return RunResult(Outcome.DONE, summary=verdict.summary, verdict=verdict)


def _skips_a_criterion(spec: RunSpec, verdict: Verdict) -> bool:
    wanted = range(1, len(spec.brief.acceptance.criteria[:MOST_CRITERIA]) + 1)
    return not set(wanted) <= {criterion.number for criterion in verdict.criteria}


def judge(context: RunContext, tree: Worktree) -> RunResult:
    """The judge is shown each entry's diff and nothing else: a summary or a commit's message has its writer's voice."""
    spec, clone, commits = context.spec, context.clone, context.spec.request.entries
    _, _, default = context.fetch()
    tree.prepare(None, clone.parents(commits[0])[0])
    entries = {}
    for letter, commit in race.lettered(commits).items():
        diff = _without_names(context, clone.diff(clone.parents(commit)[0], commit))
        entries[letter] = _quoted(context, diff, f"entry-{letter}.diff", _QUOTED_DIFF_CHARACTERS // len(commits))
    prompt = partial(compose, "judge", spec=spec, entries=entries, mask=_NAME_MASK)
    agent = RunAgent(context, default)
    for again in (False, True):
        reply = agent.turn(partial(prompt, again=again))
        if race.read_judgement(reply, commits):
            return RunResult(Outcome.DONE, summary=reply)
    raise RunAborted(Outcome.CRASHED, "Its reply chose no entry.")


def _without_names(context: RunContext, diff: str) -> str:
    """Mask agents' names, with which one may have signed its work. A name that the task speaks of is its subject."""
    task = f"{context.spec.title} {context.spec.spec}".lower()
    names = [re.escape(name) for name in (*context.settings.agents, *_VENDORS) if name not in task]
    return re.sub(rf"(?<![a-z])(?:{'|'.join(names)})(?![a-z])", _NAME_MASK, diff, flags=re.I) if names else diff


def ask(context: RunContext, tree: Worktree) -> RunResult:
    spec = context.spec
    branch, base, default = context.fetch()
    worktree = context.settings.worktree_dir(spec.folder)
    snapshot = ""
    if worktree.exists() and not spec.remote:
        snapshot = Worktree(context.clone, worktree, spec.policy).snapshot()
    tree.prepare(None, snapshot or spec.carry or branch or base)
    answer = RunAgent(context, default).turn(partial(compose, "ask", spec=spec, base=base))
    return RunResult(Outcome.DONE, summary=answer.strip())


def design(context: RunContext, tree: Worktree) -> RunResult:
    spec = context.spec
    _, base, default = context.fetch()
    tree.prepare(None, base)
    reply = RunAgent(context, default).turn(partial(compose, str(spec.request.stage), spec=spec))
    return RunResult(Outcome.DONE if reply.strip() else Outcome.NO_CHANGE, summary=reply.strip())


def _diff(context: RunContext, since: str, name: str) -> dict[str, str]:
    clone, head = context.clone, context.spec.request.head
    text = clone.diff(since, head)
    if "\nBinary files " in text:
        # One NUL makes git call a script binary, and it still runs.
        files = [file for file in files_to_show(clone.git, clone.merge_base(since, head), head) if file.binary]
        text += f"\nThe files that git calls binary, with unprintable bytes marked:\n\n{as_text(show(files))}\n"
    return _quoted(context, text, name, _QUOTED_DIFF_CHARACTERS)


def _quoted(context: RunContext, text: str, name: str, most: int) -> dict[str, str]:
    if len(text) <= most:
        return {"text": text, "file": ""}
    (context.temp / name).write_text(text, errors="replace")
    return {"text": "", "file": str(context.temp / name)}


def _earlier_findings(spec: RunSpec) -> list[tuple[str, Finding, Answer | None]]:
    """List this reviewer's and people's findings on each commit once, although a retried fix repeats them."""
    earlier: dict[tuple[str, Finding], Answer | None] = {}
    for past in spec.history:
        answers = {answer.id: answer for answer in past.result.answers}
        for finding in past.request.findings:
            if finding.by_person or finding.source == spec.request.reviewer:
                key = past.request.head, finding
                earlier[key] = answers.get(finding.id) or earlier.get(key)
    return [(head, finding, answer) for (head, finding), answer in earlier.items()]

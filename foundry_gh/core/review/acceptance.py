"""The part of a PR's description that shows each acceptance check with its result, and what else to know."""

import re

from foundry_gh.core import network
from foundry_gh.core.case import Case
from foundry_gh.core.events import HeadSeen
from foundry_gh.core.gates import Gate
from foundry_gh.core.posts import scoreboard, unpushed
from foundry_gh.core.text import clip, escape_for_github, listed, one_line
from foundry_gh.core.trust import own_marker

_BEGIN, _END = own_marker("acceptance"), own_marker("acceptance-end")
_MOST_ITEMS = 60


def section(case: Case) -> str:
    source = case.history.unpushed_source
    blocked = dict.fromkeys(each for run in case.history.writers if run.result for each in run.result.blocked_hosts)
    parts = [_checks(case), unpushed.section(source) if source else "", network.section(list(blocked))]
    parts.append(scoreboard.section(case))
    text = "\n\n".join(filter(None, parts))
    return f"{_BEGIN}\n{escape_for_github(text)}\n{_END}" if text else ""


def _checks(case: Case) -> str:
    """A run's work is pushed only once its mechanical checks pass, so for those the result is the commit."""
    task = case.task
    results = [run.result for run in case.history.writers if run.result and run.result.commit]
    if not results:
        return ""
    last = results[-1]
    lines = [f"✅ {one_line(check, 300)} (on {last.commit[:7]})" for check in task.acceptance.mechanical]
    for number, criterion in enumerate(task.acceptance.prose(task.spec), 1):
        sign, standing = _own_verdict(case, number) or _standing_with_the_reviewers(case)
        lines.append(f"{sign} {one_line(criterion, 300)}: {standing}")
    if tests := case.history.locked_tests:
        lines.append(f"✅ `{one_line(tests.command)}` failed before the change, and passes on {last.commit[:7]}")
    if len(lines) > _MOST_ITEMS:
        lines[_MOST_ITEMS:] = [f"… and {len(lines) - _MOST_ITEMS} more"]
    text = "\n".join(f"- {line}" for line in lines)
    if last.test_edits:
        edits = "\n".join(f"    {line}" for line in clip(last.test_edits, 8000).splitlines())
        text += f"\n\n**Tests that were written first were edited afterwards.** Check that none is weakened:\n\n{edits}"
    return f"### Acceptance\n\n{text}" if text else ""


def _own_verdict(case: Case, number: int) -> tuple[str, str] | None:
    """What the blocking reviewers say of one criterion. It waits for all, so the PR is edited once a round."""
    if not case.snapshot.pr or case.head_is_old or not _is_newer_than_the_spec(case):
        return None
    judges = [reviewer for reviewer in case.reviewers if not reviewer.advisory]
    said = [(judge.name, each) for judge in judges for each in judge.criteria if each.number == number]
    if not said or any(judge.awaited for judge in judges):
        return None
    if unmet := [(name, each) for name, each in said if not each.met]:
        return "❌", f"not met, according to {listed(name for name, _ in unmet)}. {unmet[0][1].evidence}"
    # A reviewer that gave no verdict on it may have put its objection in a finding.
    if any(judge.objections and judge.name not in dict(said) for judge in judges):
        return None
    return "✅", f"met, according to {listed(name for name, _ in said)}"


def _standing_with_the_reviewers(case: Case) -> tuple[str, str]:
    judges = [case.panel.label(gate) for gate in (Gate.CLAUDE, Gate.CODEX) if not case.panel.skips(gate)]
    if not judges:
        return "⬜", "no reviewer is switched on to judge it"
    # Reviews of a commit that is older than the spec were given without these criteria.
    if not case.gates.blocking_reviews_passed or case.waived or not _is_newer_than_the_spec(case):
        return "⏳", "not yet accepted by the reviewers"
    as_usual = judges == [Gate.CLAUDE.label, Gate.CODEX.label]
    return "✅", f"accepted by {'the reviewers' if as_usual else ' and '.join(judges)}"


def _is_newer_than_the_spec(case: Case) -> bool:
    seen = case.events.find(HeadSeen, head=case.reviewed_heads[-1])
    return seen is not None and seen.at >= case.task.pinned_at


def with_section(body: str, text: str, name: str = "acceptance") -> str:
    """Put the section into a PR's description. Whatever people have written round it stays."""
    pattern = f"{own_marker(name)}.*?{own_marker(f'{name}-end')}"
    replaced, count = re.subn(pattern, lambda _: text, body, count=1, flags=re.DOTALL)
    return replaced if count or not text else f"{body}\n\n{text}"

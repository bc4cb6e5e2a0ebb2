"""A race as people are shown it, on the PR, by `diagnose` and on the dashboard."""

from msgspec import Struct

from foundry_gh.core import race
from foundry_gh.core.facts import Facts
from foundry_gh.core.history import notional_usd, total_usd
from foundry_gh.core.narration import deed
from foundry_gh.core.run import DiffSize, Purpose, Run
from foundry_gh.core.settings import AgentModel
from foundry_gh.core.text import counted, dollars, one_line

HEADINGS = ("Entry", "Checks", "Diff", "Time", "Cost")


class Score(Struct, frozen=True, kw_only=True):
    agent: str
    letter: str | None = None
    """What the judge knew it as."""
    checks: str
    """`passed`, or else where it stands or why it dropped out."""
    message: str | None = None
    """The whole question, answer or advice that it ended with."""
    commit: str | None = None
    size: DiffSize | None = None
    seconds: float | None = None
    usd: float | None = None
    notional_usd: float = 0

    @property
    def cells(self) -> tuple[str, ...]:
        size, seconds = self.size, self.seconds
        return (
            f"{self.agent} ({self.letter})" if self.letter else self.agent,
            self.checks,
            f"+{size.added} -{size.removed} in {counted(size.files, 'file')}" if size else "-",
            "-" if seconds is None else f"{seconds // 60:.0f}m {seconds % 60 // 1:.0f}s",
            "-" if seconds is None else dollars(self.usd, self.notional_usd),
        )


class Scoreboard(Struct, frozen=True):
    entries: list[Score]
    winner: str | None
    reason: str | None
    """Whose entry the task goes on from, and why. None while the race is on."""


def scoreboard(facts: Facts) -> Scoreboard | None:
    history = facts.history
    if not history.entries:
        return None
    agents = dict.fromkeys([*race.entrants(facts), *race.latest(history.entries)])
    scores = [_score(facts, agent) for agent in agents]
    if history.racing or not history.taken:
        return Scoreboard(scores, None, None)
    return Scoreboard(scores, str(history.winner or "") or None, outcome(history.taken))


def outcome(run: Run) -> str:
    """Say how the race ended, given the run that took an entry."""
    assert run.taken
    agent, reason = run.request.agent_model, run.taken.reason
    return f"{agent} wins. {reason}" if run.taken.won else f"{reason} The task goes on from that of {agent}."


def section(facts: Facts) -> str:
    """The PR's part, in Markdown that is yet to be escaped."""
    if not (board := scoreboard(facts)):
        return ""
    rows = [HEADINGS, ("---",) * len(HEADINGS), *(score.cells for score in board.entries)]
    table = "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in rows)
    return f"### Race\n\n{table}\n\n{board.reason or ''}\n\nTo take another entry: `{facts.command('pick')} AGENT`"


def _score(facts: Facts, agent: AgentModel) -> Score:
    runs = [run for run in facts.history.entries if run.request.agent_model == agent]
    if not runs:
        return Score(agent=str(agent), checks="not started")
    last = runs[-1]
    commit = last.result.commit if last.result else ""
    judged = next((run.request.entries for run in reversed(facts.runs) if run.request.purpose is Purpose.JUDGE), ())
    return Score(
        agent=str(agent),
        letter=next((letter for letter, each in race.lettered(judged).items() if each == commit), None),
        checks=_checks(last),
        message=last.message or None,
        commit=commit or None,
        size=last.result.size if last.result and race.finished(last) else None,
        seconds=sum(run.seconds(facts.awake) for run in runs),
        usd=total_usd(runs),
        notional_usd=notional_usd(runs),
    )


def _checks(run: Run) -> str:
    if not run.result:
        return "at work"
    if race.finished(run):
        return "passed"
    detail = one_line(run.message or run.result.error, 300)
    ended = deed(run.result.outcome)
    return f"{ended}: {detail}" if detail else ended

"""What a writing agent says of its work, made fit for a commit and a pull request."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from msgspec import Struct

from foundry_gh.core.notes import ProposedNote, read_proposals
from foundry_gh.core.review.problems import shared
from foundry_gh.core.run import Answer, Outcome, Planning, Purpose
from foundry_gh.core.run_spec import RunSpec
from foundry_gh.core.text import escape_for_commit, one_line, redact
from foundry_gh.core.verdict import closing_json
from foundry_gh.workspace.clone import Clone

_TEMPLATE = "pull_request_template"
_CONVENTIONAL = re.compile(r"[a-z]+(\([^()]+\))?!?: \S")
_OUTCOMES = {"question": Outcome.ASKED, "answer": Outcome.ANSWERED, "close": Outcome.ADVISED, "plan": Outcome.PLANNED}


class Report(Struct, frozen=True):
    title: str = ""
    summary: str = ""
    answers: tuple[Answer, ...] = ()
    decisions: tuple[str, ...] = ()
    proposals: tuple[ProposedNote, ...] = ()
    test_command: str = ""
    pr_title: str = ""
    pr_description: str = ""
    outcome: Outcome | None = None
    """Set if the agent ends with a message in place of the work."""
    message: str = ""
    """That message, or else all that it says of its work."""


def read_report(reply: str, spec: RunSpec, earlier: Report) -> Report:
    """Parse the agent's closing JSON. What a later reply in the same run leaves out is kept from the earlier one."""
    given = closing_json(reply, "summary") or closing_json(reply, "title") or closing_json(reply, "message") or {}
    text = {key: value.strip() for key, value in given.items() if isinstance(value, str)}
    answers = {}
    for entry in given["answers"] if isinstance(given.get("answers"), list) else []:
        match entry:
            case {"id": str() | int() as name, "reply": str(words)}:
                name = str(name).strip("[] ")
                answers[name] = Answer(name, words, entry.get("declined") is True)
    answers = {answer.id: answer for answer in earlier.answers} | shared(answers, spec.request.findings)
    decisions = given.get("decisions")
    message = text.get("message") or text.get("summary") or reply.strip()
    outcome = _OUTCOMES.get(text.get("outcome", "").lower())
    # Nothing is built before a plan has been seen, even by an agent that went ahead.
    if not outcome and spec.brief.planning is Planning.WANTED:
        outcome = Outcome.PLANNED
    # A title or a description that is only repeated is no change.
    changed = {key: value for key, value in text.items() if value not in (spec.pr_title, spec.pr_description)}
    return Report(
        outcome=outcome,
        message=message,
        title=text.get("title") or earlier.title,
        summary=text.get("summary") or earlier.summary or reply.strip()[-4000:],
        answers=tuple(answers[finding.id] for finding in spec.request.findings if finding.id in answers),
        decisions=tuple(map(str, decisions[:20])) if isinstance(decisions, list) else earlier.decisions,
        proposals=read_proposals(given.get("notes")) or earlier.proposals,
        test_command=text.get("test_command") or earlier.test_command,
        pr_title=changed.get("pr_title") or earlier.pr_title,
        pr_description=changed.get("pr_description") or earlier.pr_description,
    )


def subject(title: str, spec: RunSpec, secrets: Iterable[str]) -> str:
    building = spec.request.purpose is Purpose.BUILD
    fallback = spec.title if building else "Address the feedback on the pull request"
    line = one_line(redact(title or fallback, secrets), 1000)
    if spec.policy.commit.conventional and not _CONVENTIONAL.match(line):
        line = f"{'feat' if building else 'fix'}: {line[:1].lower()}{line[1:]}"
    return escape_for_commit(one_line(line, 100))


def pull_request_template(clone: Clone, commit: str) -> str:
    """Find the PR template, in GitHub's own order. A folder of templates counts only if it holds just one."""
    paths = [PurePosixPath(name) for name in clone.files(commit) if _TEMPLATE in name.lower()]
    for folder in (".github", ".", "docs"):
        wanted = PurePosixPath(folder, _TEMPLATE)
        single = [path for path in paths if str(path.with_suffix("")).lower() == str(wanted)]
        several = [path for path in paths if str(path.parent).lower() == str(wanted)]
        if single or len(several) == 1:
            return (clone.read(commit, str((single or several)[0])) or "").removeprefix("\ufeff").strip()
    return ""


def with_template(summary: str, template: str) -> str:
    """Append the PR template, unless the summary has half of its headings, or of its lines where it has none."""
    visible = re.sub(r"<!--.*?-->", "", template, flags=re.DOTALL).strip()
    lines = [line for line in visible.splitlines() if _words(line)]
    landmarks = [line for line in lines if line.startswith("#")] or lines
    found = [line for line in landmarks if any(_words(own).startswith(_words(line)) for own in summary.splitlines())]
    return summary if 2 * len(found) >= len(landmarks) else f"{summary}\n\n{visible}".strip()


def _words(line: str) -> str:
    return " ".join(re.findall(r"\w+", line.lower().replace("[x]", "")))

# Written by `foundry ci install`, which replaces any edits.
# flake8: noqa
# fmt: off
"""A reviewer's verdict: read from a model's reply, written for GitHub, and read back.

The review workflows run this file and `text.py` on a bare Python, so both keep to the standard library.
"""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from .text import clip, escape_after_words, escape_for_github, one_line

APPROVE, CHANGES, ERROR = "approve", "changes", "error"
VERDICT_WORDS = {APPROVE: "approves", CHANGES: "asks for changes", ERROR: "gave no verdict"}
MOST_FINDINGS = 50
MOST_CRITERIA = 60

# Codex wants every object closed and every property required.
SCHEMA: dict[str, Any] = {
    "type": "object",
    "additionalProperties": False,
    "required": ["verdict", "summary", "findings", "criteria"],
    "properties": {
        "verdict": {"type": "string", "enum": [APPROVE, CHANGES]},
        "summary": {"type": "string"},
        "findings": {
            "type": "array",
            "items": {
                "type": "object",
                "additionalProperties": False,
                "required": ["path", "line", "severity", "text"],
                "properties": {
                    "path": {"type": "string"},
                    "line": {"type": ["integer", "null"]},
                    "severity": {"type": "string", "enum": ["blocking", "minor"]},
                    "text": {"type": "string"},
                },
            },
        },
        "criteria": {
            "type": "array",
            "items": {
                "type": "object",
                "additionalProperties": False,
                "required": ["number", "met", "evidence"],
                "properties": {
                    "number": {"type": "integer"},
                    "met": {"type": "boolean"},
                    "evidence": {"type": "string"},
                },
            },
        },
    },
}

_MARKER = re.compile(r"<!-- foundry-review reviewer=([a-z]+) verdict=(approve|changes|error) sha=([0-9a-f]{40}) -->")
_POINT = re.compile(r"^(?:- )?\*\*(blocking|minor)\*\*(?: `([^`\n]+?)(?::(\d+))?`|:)? (.*(?:\n  .*)*)", re.MULTILINE)
_CRITERION = re.compile(r"^- Criterion (\d{1,4}) is (met|not met): ?(.*)", re.MULTILINE)


@dataclass(frozen=True)
class Point:
    """One thing that a reviewer found."""

    text: str
    blocking: bool
    path: str = ""
    line: int | None = None


@dataclass(frozen=True)
class Criterion:
    """A reviewer's verdict on one of the task's acceptance criteria, which are numbered from 1."""

    number: int
    met: bool
    evidence: str = ""


@dataclass(frozen=True)
class Verdict:
    verdict: str
    summary: str
    points: tuple[Point, ...] = ()
    criteria: tuple[Criterion, ...] = ()


def closing_json(reply: str, key: str) -> dict[str, Any] | None:
    """The last JSON object that has `key`. An earlier one may be quoted from the diff or the instructions."""
    tail, found, read_to = reply[-200_000:], None, 0
    for opening in re.finditer(r'\{\s*"', tail):
        if opening.start() < read_to:
            continue
        try:
            value, read_to = json.JSONDecoder(strict=False).raw_decode(tail, opening.start())
        except (ValueError, RecursionError):
            continue
        found = value if key in value else found
    # If a later object is cut off or malformed, the one before it is not the conclusion.
    return None if re.search(rf'"{key}"\s*:', tail[read_to:]) else found


def read_reply(reply: str) -> Verdict:
    """Anything but a well-formed verdict is an error, never a pass."""
    match closing_json(reply, "verdict"):
        case {"verdict": "approve" | "changes" as word, "summary": str(summary), "findings": list(findings), **rest}:
            points = [point for finding in findings if (point := _read_finding(finding))]
            judged = rest.get("criteria") or []
            entries = judged if isinstance(judged, list) else [judged]
            criteria = [criterion for entry in entries if (criterion := _read_criterion(entry))]
            if len(points) == len(findings) and len(criteria) == len(entries):
                return with_criteria(Verdict(word, clip(summary, 4000), tuple(points)), criteria)
    return Verdict(ERROR, "The reply did not end with a valid verdict.")


def with_criteria(verdict: Verdict, criteria: Iterable[Criterion]) -> Verdict:
    """Add verdicts on criteria that have none yet. Each that is not met becomes a blocking finding."""
    known = {each.number for each in verdict.criteria}
    new = [each for each in criteria if each.number not in known]
    unmet = [Point(f"Acceptance criterion {c.number} is not met: {c.evidence}".strip(), True) for c in new if not c.met]
    points = sorted([*verdict.points, *unmet], key=lambda point: not point.blocking)
    word = CHANGES if any(point.blocking for point in points) else verdict.verdict
    shown = [*verdict.criteria, *(replace(each, evidence=one_line(each.evidence)) for each in new)]
    return Verdict(word, verdict.summary, tuple(points[:MOST_FINDINGS]), tuple(shown[:MOST_CRITERIA]))


def unmet_criterion(text: str) -> str:
    """The number of the criterion that a finding was made from, if any."""
    found = re.match(r"Acceptance criterion (\d+) is not met:", text)
    return found[1] if found else ""


def _read_criterion(entry: object) -> Criterion | None:
    match entry:
        case {"number": number, "met": bool(met), "evidence": str(evidence)} if type(number) is int:
            return Criterion(number, met, clip(evidence.strip(), 3900))
    return None


def _read_finding(finding: object) -> Point | None:
    match finding:
        case {"severity": "blocking" | "minor" as severity, "text": str(text), **place} if text.strip():
            path, line = place.get("path") or "", place.get("line")
            if isinstance(path, str) and (line is None or type(line) is int):
                return Point(clip(text.strip(), 4000), severity == "blocking", clip(path, 300), line or None)
    return None


def marker(reviewer: str, verdict: str, sha: str) -> str:
    return f"<!-- foundry-review reviewer={reviewer} verdict={verdict} sha={sha} -->"


def read_marker(body: str) -> tuple[str, str, str] | None:
    """Reviewer, verdict and commit. Only the first line counts: the rest quotes a model."""
    found = _MARKER.fullmatch(body.partition("\n")[0].rstrip())
    return (found[1], found[2], found[3]) if found else None


def write_point(point: Point) -> str:
    path = re.sub(r"[`\s]", " ", point.path)
    place = escape_for_github(f" `{path}{f':{point.line}' if point.line else ''}`") if path else ":"
    severity = "blocking" if point.blocking else "minor"
    return f"**{severity}**{place} " + escape_after_words(point.text).replace("\n", "\n  ")


def write_body(heading: str, verdict: Verdict) -> str:
    """The summary is quoted so that no line of it reads back as a finding."""
    word = VERDICT_WORDS[verdict.verdict]
    summary = "\n".join(f"> {line}" for line in escape_for_github(verdict.summary).splitlines())
    points = "\n".join(f"- {write_point(point)}" for point in verdict.points)
    criteria = "\n".join(
        f"- Criterion {each.number} is {'met' if each.met else 'not met'}: {escape_after_words(each.evidence)}"
        for each in verdict.criteria
    )
    return "\n\n".join(filter(None, [f"**{heading}** {word}.", summary, criteria, points])).strip()


def shortened(verdict: Verdict, characters: int) -> Verdict:
    """Shorten the longest findings until all of them fit in a body of that size."""
    most = max((len(point.text) for point in verdict.points), default=0)
    while len(write_body("", verdict)) > characters and most > 1:
        most = most * 3 // 4
        verdict = replace(verdict, points=tuple(replace(p, text=clip(p.text, most)) for p in verdict.points))
    return verdict


def read_criteria(body: str) -> tuple[Criterion, ...]:
    """A workflow that an earlier release installed gives none."""
    return tuple(Criterion(int(number), word == "met", text.strip()) for number, word, text in _CRITERION.findall(body))


def read_points(body: str) -> tuple[Point, ...]:
    return tuple(
        Point(text.replace("\n  ", "\n").strip(), severity == "blocking", path, int(line) if line else None)
        for severity, path, line, text in _POINT.findall(body)
    )

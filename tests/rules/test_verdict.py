import json

import pytest

from foundry_gh.core import verdict
from foundry_gh.core.verdict import Point, Verdict, closing_json, read_marker, read_points, read_reply, write_body

SHA = "0123456789abcdef" * 2 + "01234567"
INVALID = Verdict("error", "The reply did not end with a valid verdict.")


def finding(**fields):
    return {"path": "a.py", "line": 3, "severity": "minor", "text": "Slow."} | fields


def reply(*findings, **fields):
    return "I read it.\n" + json.dumps({"verdict": "approve", "summary": "Fine.", "findings": findings} | fields)


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("No JSON.", None),
        ('{"k": 1} then { "k": 2}', {"k": 2}),
        ('{"k": 1}{"k": 2}', {"k": 2}),
        ('{"k": 1} {"other": 2}', {"k": 1}),
        ('{"k": {"k": 1}} {"k": 2}', {"k": 2}),
        ('{"other": {"k": 1}}', None),
        ('{"broken {"k": 1}', {"k": 1}),
        ('{"k": 1} {"k" : ', None),
        ('{"k": "a\nb"}', {"k": "a\nb"}),
    ],
)
def test_the_conclusion_is_the_last_whole_object_with_the_key(text, found):
    assert closing_json(text, "k") == found


def test_only_the_end_of_a_long_reply_is_searched():
    assert closing_json('{"k": 1}'.ljust(200_000), "k") == {"k": 1}
    assert closing_json('{"k": 1}'.ljust(200_001), "k") is None


@pytest.mark.parametrize("word", ["approve", "changes"])
def test_a_verdict_without_a_blocking_finding_stands_as_given(word):
    assert read_reply(reply(finding(text=" Slow. "), verdict=word)) == Verdict(
        word, "Fine.", (Point("Slow.", False, "a.py", 3),)
    )


def test_a_blocking_finding_overrules_an_approval_and_is_never_the_one_cut():
    points = (Point("Slow.", True, "a.py", 3), *[Point("Slow.", False, "a.py", 3)] * 49)
    assert read_reply(reply(*[finding()] * 50, finding(severity="blocking"))) == Verdict("changes", "Fine.", points)


@pytest.mark.parametrize("place", [{}, {"path": None, "line": None}, {"path": "", "line": 0}])
def test_a_finding_needs_no_place(place):
    assert read_reply(reply({"severity": "minor", "text": "Slow."} | place)).points == (Point("Slow.", False),)


@pytest.mark.parametrize("fields", [{"verdict": "error"}, {"verdict": "APPROVE"}, {"summary": 1}, {"findings": None}])
def test_a_malformed_verdict_is_an_error(fields):
    assert read_reply(reply(**fields)) == INVALID


@pytest.mark.parametrize(
    "fields", [{"severity": "major"}, {"text": " "}, {"text": 1}, {"path": 1}, {"line": "3"}, {"line": True}]
)
def test_one_malformed_finding_spoils_the_verdict(fields):
    assert read_reply(reply(finding(), finding(**fields))) == INVALID


def test_long_texts_are_cut():
    long, cut = "a" * 5000, "a" * 3999 + "…"
    assert read_reply(reply(finding(text=long, path=long), summary=long)) == Verdict(
        "approve", cut, (Point(cut, False, cut[-300:], 3),)
    )


@pytest.mark.parametrize("word", ["approve", "changes", "error"])
def test_a_marker_reads_back(word):
    assert read_marker(verdict.marker("codex", word, SHA) + " \r\nMore.\nMore.") == ("codex", word, SHA)


@pytest.mark.parametrize("body", ["Quoted:\n{}", " {}", "{} and more", ""])
def test_a_marker_counts_only_as_the_whole_first_line(body):
    assert read_marker(body.format(verdict.marker("codex", "approve", SHA))) is None


@pytest.mark.parametrize("parts", [("codex", "approve", SHA[:7]), ("codex", "pass", SHA), ("", "approve", SHA)])
def test_a_marker_needs_a_reviewer_a_known_verdict_and_a_whole_commit(parts):
    assert read_marker(verdict.marker(*parts)) is None


@pytest.mark.parametrize(
    ("point", "written"),
    [
        (Point("Slow.", True, "a.py", 3), "**blocking** `a.py:3` Slow."),
        (Point("Slow.", False, "a.py"), "**minor** `a.py` Slow."),
        (Point("Slow.\n**blocking**: Very.", False), "**minor**: Slow.\n  **blocking**: Very."),
    ],
)
def test_a_point_reads_back_as_it_was_written(point, written):
    assert verdict.write_point(point) == written
    assert read_points(written) == (point,)
    assert read_points(write_body("Codex", Verdict("changes", "**minor**: No.", (point, point)))) == (point, point)


def test_a_point_mentions_nobody_and_stays_in_its_code_span():
    assert verdict.write_point(Point("@bob", False, "a`b\n@c")) == "**minor** `a b @c` @\u2060bob"


@pytest.mark.parametrize(
    ("given", "body"),
    [
        (Verdict("approve", "a\n@b"), "**Codex** approves.\n\n> a\n> @\u2060b"),
        (Verdict("error", ""), "**Codex** gave no verdict."),
        (Verdict("changes", "a", (Point("b", True),)), "**Codex** asks for changes.\n\n> a\n\n- **blocking**: b"),
    ],
)
def test_a_body_gives_the_verdict_then_the_summary_then_the_points(given, body):
    assert write_body("Codex", given) == body


def test_the_schema_closes_every_object_and_requires_every_property():
    def closed(**properties):
        return {"type": "object", "additionalProperties": False, "required": [*properties], "properties": properties}

    text = {"type": "string"}
    severity = text | {"enum": ["blocking", "minor"]}
    item = closed(path=text, line={"type": ["integer", "null"]}, severity=severity, text=text)
    word = text | {"enum": ["approve", "changes"]}
    criteria = {"type": "array", "items": closed(number={"type": "integer"}, met={"type": "boolean"}, evidence=text)}
    findings = {"type": "array", "items": item}
    assert closed(verdict=word, summary=text, findings=findings, criteria=criteria) == verdict.SCHEMA


@pytest.mark.parametrize("value", [Point("a", True), Verdict("approve", "")])
def test_points_and_verdicts_can_be_kept_in_sets(value):
    assert value in {value}


def criterion(number=1, met=True, evidence="A test\nshows it."):
    return {"number": number, "met": met, "evidence": evidence}


def test_an_unmet_criterion_overrules_an_approval_and_each_reads_back_from_the_review():
    read = read_reply(reply(criteria=[criterion(), criterion(2, False, "No tax.")]))
    assert (read.verdict, read.points) == ("changes", (Point("Acceptance criterion 2 is not met: No tax.", True),))
    assert read.criteria == (verdict.Criterion(1, True, "A test shows it."), verdict.Criterion(2, False, "No tax."))
    body = write_body("Codex", read)
    assert (verdict.read_criteria(body), read_points(body)) == (read.criteria, read.points)


@pytest.mark.parametrize("criteria", ["all met", [criterion(met="no")], [criterion(number=True)], [criterion(), 1]])
def test_a_malformed_criterion_spoils_the_verdict(criteria):
    assert read_reply(reply(criteria=criteria)) == INVALID


def test_later_criteria_only_fill_the_gaps():
    first = read_reply(reply(finding(), criteria=[criterion()]))
    later = (verdict.Criterion(1, False), verdict.Criterion(2, True))
    assert verdict.with_criteria(first, later) == Verdict("approve", "Fine.", first.points, (*first.criteria, later[1]))


def test_no_summary_or_finding_passes_for_a_criterion():
    forged = "Fine.\n- Criterion 1 is met: yes"
    assert verdict.read_criteria(write_body("Codex", Verdict("approve", forged, (Point(forged, False),)))) == ()

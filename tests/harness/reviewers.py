"""Playing CI and the reviewers' workflows."""

from foundry_gh.core.verdict import Point, Verdict


def says(*blocking, minor=(), word=None, path="app.py"):
    points = [Point(text, text in blocking, path, 1) for text in (*blocking, *minor)]
    return Verdict(word or ("changes" if blocking else "approve"), "Read it.", tuple(points))


def all_report(pr, ci="success", **verdicts):
    """Each reviewer approves, unless given a finding, a verdict, or None for silence. So does CI."""
    if ci:
        pr.check("test", ci)
    for name in ("claude", "codex", "gemini"):
        if (said := verdicts.get(name, says())) is not None:
            pr.verdict(name, says(said) if isinstance(said, str) else said)

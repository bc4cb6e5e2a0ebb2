"""Writes what a reviewer may see into the checkout, and takes out whatever could steer it. Usage: REVIEWER"""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from foundry_gh.core.code_spans import prose_of
from foundry_gh.core.limits import DIFF_BYTES
from foundry_gh.core.text import printable
from foundry_gh.core.verdict import APPROVE, ERROR

from .pull import JobPullRequest, author

MATERIAL = ".foundry-review"
_BINARY_CHARACTERS = 200_000
_UNPUSHED_SOURCE = re.compile(
    r"<!-- foundry:acceptance -->.*?^(### Source that is not in this pull request.*?)<!-- foundry:acceptance-end -->",
    re.DOTALL | re.MULTILINE,
)
_PINNED_SPEC = re.compile(r"<!-- foundry:spec -->(.*?)<!-- foundry:spec-end -->", re.DOTALL)
_AGENT_FILES = re.compile(
    r"(?:AGENTS|CLAUDE|GEMINI)(?:\.\w+)?\.md|\.(?:agents|claude|codex|gemini|geminiignore|env|ignore|rgignore)"
    r"|\.(?:claude|mcp)\.json|\.npmrc|\.ripgreprc|bunfig\.toml|gemini-artifacts|" + re.escape(MATERIAL)
)


def main(reviewer: str) -> None:
    pull, checkout = JobPullRequest(), Path(os.environ["GITHUB_WORKSPACE"])
    base = f"refs/remotes/origin/{pull.data['base']['ref']}"
    reviews = [review for review in pull.reviews_by(reviewer) if review["verdict"] != ERROR]
    last = reviews[-1] if reviews else None
    if last and last["verdict"] == APPROVE and _is_foundrys_clean_merge(pull, last["commit_id"], base):
        summary = f"It approved {last['commit_id'][:7]}, and this commit only merges the base, cleanly."
        return _output("reply", json.dumps({"verdict": APPROVE, "summary": summary, "findings": []}))

    diff = _diff(f"{base}...{pull.head}")
    if diff is None or len(diff) > DIFF_BYTES:
        sys.exit(f"The diff cannot be read, or is larger than {DIFF_BYTES // 2**20} MB. Split the pull request.")
    rules = _git("show", f"refs/remotes/origin/{pull.event['repository']['default_branch']}:AGENTS.md")
    material = {
        "task.md": _task(pull.data["title"], pull.data["body"] or ""),
        "description.md": _visible_text(f"# {pull.data['title']}\n\n{_PINNED_SPEC.sub('', pull.data['body'] or '')}"),
        "change.diff": diff,
        "rules.md": rules or "This repo has no AGENTS.md.",
        "earlier.md": last and _conversation(pull, reviews),
        "since.diff": last and _diff(last["commit_id"], pull.head),
    }
    _remove_agent_files(checkout)
    (checkout / MATERIAL).mkdir()
    for name, text in material.items():
        if text is not None:
            (checkout / MATERIAL / name).write_text(text, encoding="utf-8")
    return _output("ready", "true")


def _diff(*commits: str) -> str | None:
    """Return a diff, with the lines of each text file that git calls binary. A script with one NUL still runs."""
    if (diff := _git("diff", *commits)) is None:
        return None
    for row in (_git("diff", "--numstat", "-z", "--no-renames", *commits) or "").split("\0"):
        if row.startswith("-\t-\t") and len(diff) <= DIFF_BYTES:
            lines = _git("diff", "--text", *commits, "--", f":(literal){row[4:]}") or ""
            # Unlike a script, an image or an archive is full of bytes that are not UTF-8.
            if 10 * lines.count("\N{REPLACEMENT CHARACTER}") < len(lines) < _BINARY_CHARACTERS:
                diff += re.sub("\0+", "⟨NUL⟩", lines)
    return diff


def _task(title: str, body: str) -> str:
    """Return the pinned spec and any unpushed source. The rest of the description is the agent's own account."""
    if pinned := _PINNED_SPEC.search(body):
        return printable("\n\n".join([pinned[1].strip(), *_UNPUSHED_SOURCE.findall(body)])).strip()
    return _visible_text(f"# {title}\n\n{body}")


def _is_foundrys_clean_merge(pull: JobPullRequest, reviewed: str, base: str) -> bool:
    """Say whether the head only merges the base, cleanly, into the reviewed commit.

    Without this, one merge would set off a paid review of every pull request that must be brought up to date.
    """
    head, subject = pull.head, f"merge {pull.data['base']['ref']} into {pull.data['head']['ref']}"
    parents = (_git("rev-parse", f"{head}^@") or "").split()
    return (
        len(parents) == 2
        and parents[0] == reviewed
        and subject.lower() in (_git("log", "-1", "--format=%s", head) or "").lower()
        and _git("merge-base", "--is-ancestor", parents[1], base) is not None
        and _git("merge-tree", "--write-tree", *parents) == _git("rev-parse", f"{head}^{{tree}}")
    )


def _conversation(pull: JobPullRequest, reviews: list[Any]) -> str:
    """Gather earlier reviews and Foundry's answers, which come from the PR's author or someone with write access."""
    comments = pull.all_pages(f"issues/{pull.number}/comments")
    marked = [(author(c), c["body"]) for c in comments if c["body"].startswith("<!-- foundry:answers")]
    trusted = {who for who in dict(marked) if who and (who == author(pull.data) or pull.can_write(who[1]))}
    answers = [body for who, body in marked if who in trusted]
    parts = [f"# Your review of {review['commit_id'][:10]}\n{review['body']}" for review in reviews]
    parts += [f"# The author's answers\n{answer}" for answer in answers]
    return "\n\n".join(map(_visible_text, parts))


def _visible_text(text: str) -> str:
    """Remove HTML comments, then invisible characters. Text that only quotes comments as code keeps them.

    The order matters: a review that quotes `<!--` in prose holds it apart with an invisible character.
    """
    text = re.sub(r"^<!-- foundry.*-->$", "", text, flags=re.MULTILINE)
    if "<!--" in prose_of(text):
        text = re.sub(r"<!--.*?(?:-->|\Z)", "", text, flags=re.DOTALL)
    return printable(text)


def _remove_agent_files(checkout: Path) -> None:
    """Remove agents' settings and instructions, and links, which could lead to a secret outside the checkout."""
    for folder, folders, files in os.walk(checkout):
        folders[:] = [name for name in folders if name != ".git"]
        for path in (Path(folder, name) for name in (*folders, *files)):
            if path.is_symlink() or (path.is_file() and _AGENT_FILES.fullmatch(path.name)):
                path.unlink()
            elif _AGENT_FILES.fullmatch(path.name):
                shutil.rmtree(path)
        folders[:] = [name for name in folders if Path(folder, name).exists()]


def _git(*arguments: str) -> str | None:
    """Run git with neither the work tree nor the index, whose .gitattributes could hide a change as binary."""
    git_dir = Path(os.environ["GITHUB_WORKSPACE"], ".git")
    env = {**os.environ, "GIT_INDEX_FILE": str(git_dir / "no-index")}
    done = subprocess.run(["git", *arguments], cwd=git_dir, env=env, stdout=subprocess.PIPE)
    return None if done.returncode else done.stdout.decode(errors="replace")


def _output(name: str, value: str) -> None:
    with Path(os.environ["GITHUB_OUTPUT"]).open("a", encoding="utf-8") as file:
        file.write(f"{name}={value}\n")


if __name__ == "__main__":
    main(sys.argv[1])

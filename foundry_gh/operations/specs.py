"""What an operator means by a spec: an issue, a file or a sentence."""

import os
import re
from pathlib import Path

from msgspec import Struct

from foundry_gh.core import limits
from foundry_gh.core.errors import FoundryError
from foundry_gh.core.snapshot import Issue, Repo
from foundry_gh.core.text import printable
from foundry_gh.core.trust import checked_size
from foundry_gh.engine.context import Engine
from foundry_gh.engine.names import Project, numbered
from foundry_gh.github import reads

# One word is no sentence, unless it is in a script that is written without spaces.
_LOOKS_LIKE_A_PATH = re.compile(
    r"(?:~|\.\.?)/.*|[!-~]+|[!-~]*/\S*|\S+\.[a-z0-9]{1,8}|[^\s/]*/[^\n]*\.(?:md|txt|rst|markdown)", re.IGNORECASE
)
# "my spec.md" and "notes on tax.md" are files. "Update README.md" and "Fix a typo in README.md" are sentences.
_DOCUMENT_NAME = re.compile(
    r"(?:\S+ +){1,6}\S*\.(?:mdx?|markdown|txt|rst|adoc|org|rtf|pdf|docx?|odt|ya?ml|json|toml|xml|html?|csv|feature)",
    re.IGNORECASE,
)
_VERB = (
    r"(?:add|create|write|rewrite|update|fix|correct|edit|improve|shorten|translate|proofread|remove|delete|rename|move"
    r"|implement|follow|see|use|make|set|bump|upgrade|enable|disable|replace|convert|generate|describe|explain|mention"
    r"|document|refactor|simplify|split|sort|format|validate|clean|tidy)"
)
_PREPOSITION = r"(?:in|into|to|from|of|on|for|per|see|with|as|at|up|and|follow|implement)"
# Whatever its verb, an instruction shows by the article that follows it.
_INSTRUCTION = re.compile(
    rf"{_VERB} (?:.* )?{_PREPOSITION} \S+|{_VERB} \S+|\S+ (?:an?|the|all|every|this) .*|an? .* {_PREPOSITION} \S+",
    re.IGNORECASE,
)
_MAY_BE_ABOUT_A_FILE = re.compile(rf"(?:{_VERB} .*|.* {_PREPOSITION}) (\S+)", re.IGNORECASE)
_NAMES_AN_ISSUE = re.compile(r"\bissue\s+#(\d{1,9})\b", re.IGNORECASE)


class SpecInput(Struct, frozen=True):
    words: str = ""
    file: str = ""
    issue: Issue | None = None

    @property
    def title(self) -> str:
        without_front_matter = re.sub(r"\A---\n.*?\n---\n", "", self.words, flags=re.DOTALL)
        lines = (line.strip("# \t") for line in without_front_matter.split("\n"))
        return next(filter(None, lines), self.issue.title if self.issue else "Untitled")


class ResolvedRepo(Struct, frozen=True):
    project: Project
    repo: Repo


def resolve_repo(engine: Engine, project: Project) -> ResolvedRepo:
    repo = reads.repos(engine.github, [project.name])[project.name]
    if isinstance(repo, FoundryError):
        raise repo
    return ResolvedRepo(project, repo)


def read_spec_input(
    engine: Engine, place: ResolvedRepo | None, text: str, issue_number: int | None = None
) -> SpecInput:
    text, words, file = text.strip(), "", ""
    if place and (link := numbered(text)):
        if link[0].lower() not in (place.repo.name.lower(), place.project.name.lower()):
            raise FoundryError(f"{text} is in {link[0]}, not in {place.repo.name}. Name that repo instead.")
        text = str(link[1])
    if re.fullmatch(r"#?[0-9]{1,9}", text):
        number = int(text.lstrip("#"))
        if issue_number not in (None, number):
            raise FoundryError(
                f"The spec is issue #{number}, but --issue-number says {issue_number}. Give one of them."
            )
        if not place:
            raise FoundryError(f"Which repo is issue #{number} in? Name it with --repo.")
        issue_number = number
    elif path := find_file(text, place.project.checkout if place else ""):
        words, file = read_file(path), str(path.resolve())
    elif names_a_file(text) and not _is_about_a_file(engine, place, text):
        words, file = cleaned(_read_from_repo(engine, place, text), text), text
    else:
        words = cleaned(text, "The spec")
        if issue_number is None and (named := _NAMES_AN_ISSUE.search(text)):
            issue_number = int(named[1])
    linked = place and issue_number is not None and reads.issue(engine.github, place.repo.name, issue_number)
    return SpecInput(words, file, linked or None)


def names_a_file(text: str) -> bool:
    """In doubt it is a file: an error costs less than a run on a file's name."""
    is_document = _DOCUMENT_NAME.fullmatch(text) and not _INSTRUCTION.fullmatch(text)
    return bool(is_document or _LOOKS_LIKE_A_PATH.fullmatch(text))


def _is_about_a_file(engine: Engine, place: ResolvedRepo | None, text: str) -> bool:
    """Tell "Typo in guide.md" from "notes on tax.md", by whether the repo has the file that it ends with."""
    about = _MAY_BE_ABOUT_A_FILE.fullmatch(text)
    if not (place and about) or _LOOKS_LIKE_A_PATH.fullmatch(text):
        return False
    clone, branch = engine.clone(place.repo, place.project.checkout), place.repo.default_branch
    tip = clone.fetch(branch).get(branch)
    files = clone.files(tip) if tip else []
    return text not in files and any(f"/{name}".endswith(f"/{about[1]}") for name in files)


def find_file(text: str, checkout: str) -> Path | None:
    # These are `os.path`'s because `Path`'s raise on a long sentence, or on one that begins "~nobody".
    name = os.path.expanduser(text)  # noqa: PTH111
    return next((path for path in (Path(name), Path(checkout, name)) if os.path.isfile(path)), None)  # noqa: PTH113


def _read_from_repo(engine: Engine, place: ResolvedRepo | None, name: str) -> str:
    path = os.path.normpath(name)  # For "specs/" or ".", git would give the folder's first file.
    if place and path != "." and not path.startswith(("/", "~", "..")) and "://" not in name:
        clone, branch = engine.clone(place.repo, place.project.checkout), place.repo.default_branch
        tip = clone.fetch(branch).get(branch)
        if tip and (text := clone.read(tip, path)) is not None:
            return text
    where = f"here or in {place.repo.name}" if place else "here"
    raise FoundryError(f"There is no file {name} {where}. Check the path, or give a whole sentence with a full stop.")


def read_file(path: Path) -> str:
    return cleaned(read_text(path, limits.SPEC_CHARACTERS), str(path))


def read_text(path: Path, most: int) -> str:
    """Read at most one character more than `most`, so that the caller can see that there is too much."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            return file.read(most + 1)
    except UnicodeDecodeError:
        raise FoundryError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise FoundryError(f"{path} cannot be read: {error.strerror}. Check the path.") from None


def cleaned(text: str, name: str) -> str:
    if words := printable(checked_size(text, name)).strip():
        return words
    raise FoundryError(f"{name} is empty. Say what is to be done.")

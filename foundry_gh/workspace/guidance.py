"""A repo's guidance for agents as one commit has it: instructions and their imports, rules, skills and subagents."""

import os
import posixpath
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from foundry_gh.core import limits
from foundry_gh.workspace.clone import Clone
from foundry_gh.workspace.command import Git
from foundry_gh.workspace.files import delete, is_direct, put, read_plain

_FOLDER = r"(^|/)\.(agents|claude|codex|gemini)"
# Not the settings beside them, which is where hooks, MCP servers and permissions are.
_GUIDANCE = re.compile(
    rf"(^|/)(agents|claude|gemini)(\.local|\.override)?\.md$|{_FOLDER}/(agents|commands|rules|skills)(/|$)", re.I
)
_AGENTS_FOLDER = re.compile(f"{_FOLDER}$", re.I)
_IMPORT = re.compile(r"(?<![\w`])@([\w./-]*\w)")
_ROOT_FILES = ("AGENTS.md", "CLAUDE.md", "GEMINI.md")
_LINK_MODE = "120000"
_DEEPEST_LINK = 3
_DEEPEST_IMPORT = 5


class Guidance:
    def __init__(self, clone: Clone, commit: str, folder: Path) -> None:
        """Copy the commit's guidance into `folder`. A link becomes a copy of what it leads to in that commit."""
        self._clone = clone
        self._commit = commit
        self.folder = folder
        listing = (entry.split("\t", 1) for entry in clone.git.entries("ls-tree", "-r", commit))
        self._blobs = {name: fields for fields, name in listing if " blob " in fields}
        self._sources = {
            name: source
            for found in self._blobs
            if _GUIDANCE.search(found) or _AGENTS_FOLDER.search(found)
            for name, source in self._follow_links(found, found, _DEEPEST_LINK)
            if _GUIDANCE.search(name)
        }
        folder.mkdir(parents=True, exist_ok=True)
        if self._sources:
            with tempfile.TemporaryDirectory() as temporary:
                git = Git(clone.git.git_dir, folder).using(GIT_INDEX_FILE=f"{temporary}/index")
                entries = (f"{self._blobs[source]}\t{name}" for name, source in self._sources.items())
                git.update_index("--index-info", entries=entries)
                git("checkout-index", "--all", "--force")

    def for_prompt(self, loaded: tuple[str, ...]) -> str:
        """Quote the root files other than those that the agent has `loaded` itself, and name the deeper ones."""
        texts = {name: self._text(name).strip() for name in _ROOT_FILES}
        known = {texts[name] for name in loaded}
        parts = [text for text in texts.values() if text not in known and text.strip("./@") not in ("", *_ROOT_FILES)]
        deeper = [
            name
            for name in self._sources
            if "/" in name and (posixpath.basename(name) in _ROOT_FILES or name.startswith(".claude/rules/"))
        ]
        if deeper and not loaded:
            parts.append("Read each of these before you work on the files that it covers:\n" + "\n".join(deeper))
        return "\n\n".join(dict.fromkeys(parts))

    def impose_on(self, checkout: Path) -> None:
        """Put this guidance in place of a throw-away checkout's own, so that a branch cannot instruct its reviewer."""
        for parent, folders, files in os.walk(checkout):
            # Making a Path of each of 50,000 names would take as long as checking them out.
            prefix = f"{parent}/".removeprefix(f"{checkout}/")
            for name in (prefix + name for name in (*folders, *files)):
                if _GUIDANCE.search(name) or (_AGENTS_FOLDER.search(name) and (checkout / name).is_symlink()):
                    delete(checkout / name)
        names = [name for name in self._sources if _can_hold(checkout, name)]
        for name in names:
            put(checkout / name, self.folder / name)
        for name in names:
            if name.lower().endswith(".md"):
                put(checkout / name, self._with_own_imports(checkout, name, self._text(name), (name,)))

    def _with_own_imports(self, checkout: Path, name: str, text: str, importers: tuple[str, ...]) -> str:
        """Point each import of a file that the checkout has changed at a copy, since the file is under review."""

        def redirect(match: re.Match[str]) -> str:
            target = _beside(name, match[1])
            if target.startswith(("/", "..")) or target in self._sources or (checkout / target).is_dir():
                return match[0]
            if target not in self._blobs and not (checkout / target).exists():
                return match[0]
            if target in importers or len(importers) > _DEEPEST_IMPORT:
                return match[1]
            source = dict(self._follow_links(target, target, _DEEPEST_LINK)).get(target)
            wanted = (source and self._clone.read(self._commit, source)) or ""
            wanted = self._with_own_imports(checkout, target, wanted, (*importers, target))
            if read_plain(checkout, target, limits.SETTINGS_BYTES) == wanted.encode():
                return match[0]
            if not _can_hold(checkout, _copy_name(target)):
                return match[1]
            put(checkout / _copy_name(target), wanted)
            return f"@{_copy_name(match[1])}"

        return _IMPORT.sub(redirect, text)

    def _follow_links(self, name: str, source: str, depth: int) -> Iterator[tuple[str, str]]:
        """Yield each file that appears at or below `name` when that stands for `source`, with where it really is."""
        if source not in self._blobs:
            for inner in self._blobs:
                if inner.startswith(f"{source}/"):
                    yield from self._follow_links(name + inner.removeprefix(source), inner, depth)
        elif not self._blobs[source].startswith(_LINK_MODE):
            yield name, source
        elif depth:
            target = self._clone.read(self._commit, source) or ""
            yield from self._follow_links(name, _beside(source, target), depth - 1)

    def _text(self, name: str) -> str:
        return (self.folder / name).read_text("utf-8-sig", "replace") if name in self._sources else ""


def _beside(name: str, relative: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(name), relative))


def _copy_name(name: str) -> str:
    stem, suffix = posixpath.splitext(name)
    return f"{stem}.default-branch{suffix}"


def _can_hold(checkout: Path, name: str) -> bool:
    """Tell whether the way to `name` is free: the branch may have made a folder on it into a link or a file."""
    path = PurePosixPath(name)
    return is_direct(checkout, str(path.parent)) and not any((checkout / up).is_file() for up in path.parents)

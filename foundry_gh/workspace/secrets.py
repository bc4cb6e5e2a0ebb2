"""Finding credentials in what a commit adds.

Only vendors' own formats are looked for: guessing from entropy or names would hold up every lock file and test.
The detectors' patterns are applied directly, so nothing is sent to a vendor and no `pragma` comment hides a line.
"""

import re
from collections.abc import Iterable, Iterator, Sequence

from detect_secrets.plugins.aws import AWSKeyDetector
from detect_secrets.plugins.azure_storage_key import AzureStorageKeyDetector
from detect_secrets.plugins.github_token import GitHubTokenDetector
from detect_secrets.plugins.gitlab_token import GitLabTokenDetector
from detect_secrets.plugins.private_key import PrivateKeyDetector
from detect_secrets.plugins.pypi_token import PypiTokenDetector
from detect_secrets.plugins.sendgrid import SendGridDetector
from detect_secrets.plugins.slack import SlackDetector
from detect_secrets.plugins.square_oauth import SquareOAuthDetector
from detect_secrets.plugins.stripe import StripeDetector

from foundry_gh.core.text import redact
from foundry_gh.core.tokens import TOKEN_FORMATS
from foundry_gh.workspace import diffs
from foundry_gh.workspace.clone import Clone

_DETECTORS = (
    AWSKeyDetector(),
    AzureStorageKeyDetector(),
    GitHubTokenDetector(),
    GitLabTokenDetector(),
    PrivateKeyDetector(),
    PypiTokenDetector(),
    SendGridDetector(),
    SlackDetector(),
    SquareOAuthDetector(),
    StripeDetector(),
)
_PATTERNS = [
    *((detector.secret_type, pattern) for detector in _DETECTORS for pattern in detector.denylist),
    # Formats that detect-secrets lacks, or matches too loosely or too slowly.
    *((token.name, re.compile(token.scanned)) for token in TOKEN_FORMATS),
]
# The last is the published key of Azure's storage emulator.
_PLACEHOLDER = re.compile(r"EXAMPLE|(?i:x{8})|0{8}|AccountKey=Eby8vdM02x")
_KEY_BODY = re.compile(r"[A-Za-z0-9+/]{60}")
_OWN = "one of your own tokens"


def find_secrets(clone: Clone, commit: str, values: Iterable[str] = ()) -> list[str]:
    """List `path:line (kind)` for each secret in this commit's added lines or message. `values` match exactly."""
    exact = [value for value in values if len(value) >= 8]
    patterns = [*((_OWN, re.compile(re.escape(value))) for value in exact), *_PATTERNS]
    message_lines = list(enumerate(clone.message(commit).split("\n"), 1))
    found = []
    for path, lines in [*_own_lines(clone, commit).items(), ("commit message", message_lines)]:
        kinds: dict[int, str] = {}
        for position, kind in _scan("\n".join(text for _, text in lines), patterns):
            kinds.setdefault(lines[position][0], kind)
        found += [f"{redact(path, exact)}:{number} ({kind})" for number, kind in sorted(kinds.items())]
    return found


def _own_lines(clone: Clone, commit: str) -> dict[str, diffs.Lines]:
    """Return the lines that no parent has: what a merge brings in is on the remote already."""
    first, *others = clone.parents(commit) or [diffs.EMPTY_TREE]
    paths = diffs.own_paths(clone.git, commit) if others else []
    if others and not paths:
        return {}
    added = diffs.added_lines(clone.git, first, commit, paths)
    for parent in others:
        also = diffs.added_lines(clone.git, parent, commit, paths)
        added = {path: sorted(set(lines).intersection(also.get(path, []))) for path, lines in added.items()}
    return added


def _scan(text: str, patterns: Sequence[tuple[str, re.Pattern[str]]]) -> Iterator[tuple[int, str]]:
    for kind, pattern in patterns:
        line = counted_to = 0
        for match in pattern.finditer(text):
            if kind == _OWN or _looks_real(kind, match):
                line += text.count("\n", counted_to, match.start())
                counted_to = match.start()
                yield line, kind


def _looks_real(kind: str, match: re.Match[str]) -> bool:
    text = match.string
    start = match.start()
    end = match.end()
    if kind == PrivateKeyDetector.secret_type:
        # Code that parses keys names the header too.
        return bool(_KEY_BODY.search(text, end, end + 300))
    if match[0].isalnum() and (text[start - 1 : start].isalnum() or text[end : end + 1].isalnum()):
        # A prefix of letters alone turns up by chance in the midst of base64.
        return False
    return len(match[0]) >= 20 and not _PLACEHOLDER.search(match[0])

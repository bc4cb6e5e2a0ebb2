"""What an issue shows beyond its text: its labels, its uploads, and the issues and PRs that it refers to."""

import re
from urllib.parse import urlsplit

from msgspec import Struct

from foundry_gh.core.code_spans import prose_of

MOST_UPLOADS = 10
MOST_REFERENCES = 10
MEGABYTE = 1_000_000
IMAGE_BYTES = 3_500_000
"""In base64, this stays under the 5 MB that Claude takes."""
ALL_IMAGES_BYTES = 15 * MEGABYTE
UPLOAD_BYTES = 10 * MEGABYTE
SHOWN_CHARACTERS = 20_000
"""Of one log, or of one issue that is referred to."""

_IMAGE_SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF.{4}WEBP",
}
_ADDRESS = re.compile(r"""(?P<image>!\[\]\(|<img src=["'])?(?P<url>https?://[^\s<>()\[\]"'`]+)""")
_UPLOAD_PATH = re.compile(
    r"/(?:user-attachments/assets/[\w-]+|(?:user-attachments|[\w-]+/[\w.-]+)/(?:files|assets)/\d+/[\w%+-][\w.%+-]*"
    r"|(?:storage/)?user/\d+/files/[\w-]+)"
)
_IMAGE_HOSTS = ("user-images.githubusercontent.com", "private-user-images.githubusercontent.com")
# By their whole names, since anyone can make a bucket with a similar one.
_BUCKETS = (
    "github-production-user-asset-6210df.s3.amazonaws.com",
    "github-production-repository-file-5c1aeb.s3.amazonaws.com",
)
_REPO = r"[A-Za-z0-9][\w-]{0,38}/[\w.-]{1,100}"


class Image(Struct, frozen=True):
    url: str
    media_type: str
    data: bytes


class Excerpt(Struct, frozen=True):
    name: str
    text: str


class IssueContext(Struct, frozen=True):
    number: int
    labels: tuple[str, ...] = ()
    images: tuple[Image, ...] = ()
    excerpts: tuple[Excerpt, ...] = ()
    missing: tuple[str, ...] = ()
    """What was left out, and why."""
    shown_before: bool = False
    """An earlier run was given this very context, so its session holds the images."""
    worth_retrying: bool = False
    """A download failed for a cause that may pass, so the next run that writes fetches again."""


class Reference(Struct, frozen=True):
    repo: str
    number: int

    def __str__(self) -> str:
        return f"{self.repo}#{self.number}"


def is_githubs(url: str, site: str) -> bool:
    """Whether the address is on a host of the GitHub whose pages are at `site`, such as `https://github.com`."""
    # Only a plain host passes, so that no two parsers can disagree about it.
    plain = re.match(r"(https?)://([a-z0-9.-]+(?::\d+)?)/", url)
    own = urlsplit(site)
    if not plain or plain[1] != own.scheme:
        return False
    host = plain[2]
    if own.netloc == "github.com":
        return host in ("github.com", *_BUCKETS) or host.endswith(".githubusercontent.com")
    return host == own.netloc or host.endswith(f".{own.netloc}")


def uploads_in(spec: str, site: str) -> list[str]:
    """The addresses of the files that were uploaded to GitHub, in order."""
    urls = (found["url"].rstrip(".,;:!?") for found in _ADDRESS.finditer(prose_of(spec)))
    return list(dict.fromkeys(url for url in urls if _is_upload(url, site)))


def other_images_in(spec: str, site: str) -> list[str]:
    urls = (found["url"] for found in _ADDRESS.finditer(prose_of(spec)) if found["image"])
    return list(dict.fromkeys(url for url in urls if not _is_upload(url, site)))


def _is_upload(url: str, site: str) -> bool:
    if not is_githubs(url, site):
        return False
    parts = urlsplit(url)
    return parts.netloc in _IMAGE_HOSTS or bool(_UPLOAD_PATH.fullmatch(parts.path))


def references_in(spec: str, site: str, repo: str) -> list[Reference]:
    """The issues and PRs that GitHub would link to, in order."""
    pattern = (
        rf"{re.escape(site)}/(?P<linked>{_REPO})/(?:issues|pull)/(?P<at>[1-9]\d{{0,8}})\b|https?://[^\s)]+"
        rf"|(?<![\w&/-])(?:(?P<named>{_REPO})?#|GH-)(?P<number>[1-9]\d{{0,8}})\b"
    )
    found = (each for each in re.finditer(pattern, prose_of(spec)) if each["at"] or each["number"])
    names = ((each["linked"] or each["named"] or repo, each["at"] or each["number"]) for each in found)
    return list(dict.fromkeys(Reference(name.lower(), int(number)) for name, number in names))


def may_quote(source: str, source_is_private: bool, repo: str, repo_is_private: bool) -> bool:
    """A private repo's text goes only into a private repo of the same owner."""
    same_owner = source.lower().partition("/")[0] == repo.lower().partition("/")[0]
    return not source_is_private or (repo_is_private and same_owner)


def image_type(data: bytes) -> str | None:
    """The type of an image that models can read. An upload's address does not tell it."""
    return next((kind for kind, start in _IMAGE_SIGNATURES.items() if re.match(start, data, re.DOTALL)), None)


def as_text(data: bytes) -> str | None:
    """Decode a log, or return None if it is no text. PowerShell saves its logs as UTF-16."""
    text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig", errors="replace")
    return None if "\0" in text or text.startswith("%PDF-") else text


def shortened(text: str) -> str:
    """Keep the start and the end, which is where a log names its failure."""
    if len(text) <= SHOWN_CHARACTERS:
        return text
    half = SHOWN_CHARACTERS // 2
    return f"{text[:half]}\n[{len(text) - 2 * half:,} characters are left out here]\n{text[-half:]}"

"""Reading what an issue points to: other issues and PRs, and uploaded files."""

import html
import re
import time
from urllib.parse import urljoin, urlsplit

from msgspec import Struct

from foundry_gh.core.errors import FoundryError, Refused, Unreachable
from foundry_gh.core.issue_context import MEGABYTE, UPLOAD_BYTES, Reference, is_githubs
from foundry_gh.core.snapshot import Actor, Comment, Repo

from .client import TIMEOUT, Client, Outage
from .people import People
from .querying import in_repo

MOST_REDIRECTS = 5
DOWNLOAD_SECONDS = 60
_GUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class Referred(Struct, frozen=True):
    repo: str
    private: bool
    kind: str
    """Such as `open issue` or `merged pull request`."""
    title: str
    body: str
    writers: tuple[Actor, ...]
    """Everyone who had a hand in the title or the body."""
    comments: tuple[Comment, ...]


def read(client: Client, reference: Reference, for_repo: Repo) -> Referred | None:
    """Read an issue or a PR, if the token can. People's access is that to `for_repo`: anyone can own another repo."""
    try:
        node = in_repo(client, "Referred", reference.repo, "issueOrPullRequest", number=reference.number).whole()
    except Outage:
        raise
    except FoundryError:
        return None
    people = People(client, {"nameWithOwner": for_repo.name, "viewerPermission": "WRITE"})
    edits = node["userContentEdits"] or {"totalCount": 0, "nodes": []}
    changes = [*edits["nodes"], *node["renames"]["nodes"]]
    writers = [people.author(node), *(people.actor(change["actor"]) for change in changes)]
    if edits["totalCount"] > len(edits["nodes"]):
        writers.append(people.actor(None))
    kind = f"{node['issueState']} issue" if "issueState" in node else f"{node['prState']} pull request"
    return Referred(
        repo=node["repository"]["nameWithOwner"],
        private=node["repository"]["isPrivate"],
        kind=kind.lower(),
        title=node["title"],
        body=node["body"],
        writers=tuple(writers),
        comments=tuple(map(people.comment, node["comments"]["nodes"])),
    )


def signed_addresses(client: Client, repo_name: str, numbers: list[int], urls: list[str]) -> dict[str, str]:
    """Find where a private repo's images are served for the next few minutes. Only the rendered pages say."""
    guids = {guid[0]: url for url in urls if (guid := _GUID.search(url))}
    if not guids:
        return {}
    pages = "".join(_rendered(client, repo_name, number) for number in numbers)
    signed: dict[str, str] = {}
    for source in map(html.unescape, re.findall(r'<img [^<>]*?(?<= )src="([^"]+)"', pages)):
        # A stranger's comment could name the same id on a host where anyone can put a file.
        own = source.startswith("https://private-user-images.githubusercontent.com/")
        guid = _GUID.search(source.partition("?")[0])
        if guid and guid[0] in guids and (own or source.startswith(f"{guids[guid[0]]}?")):
            signed.setdefault(guids[guid[0]], source)
    return signed


def _rendered(client: Client, repo_name: str, number: int) -> str:
    page = in_repo(client, "Rendered", repo_name, "issueOrPullRequest", number=number).whole()
    posts = [page, *page["comments"]["nodes"]]
    if "reviews" in page:
        posts += page["reviews"]["nodes"]
        posts += [comment for thread in page["reviewThreads"]["nodes"] for comment in thread["comments"]["nodes"]]
    return "".join(post["bodyHTML"] for post in posts)


def download(url: str, site: str, token: str = "") -> bytes:
    """Fetch an upload from GitHub's own hosts. The token goes only to `site` itself, and follows no redirect."""
    import requests

    headers = {"Authorization": f"token {token}"} if token and url.startswith(f"{site}/") else {}
    deadline = time.monotonic() + DOWNLOAD_SECONDS
    try:
        for _ in range(MOST_REDIRECTS + 1):
            if not is_githubs(url, site):
                raise Refused("it leads away from GitHub's own hosts")
            # `auth` keeps .netrc out.
            with requests.get(
                url, headers=headers, stream=True, allow_redirects=False, timeout=TIMEOUT, auth=lambda request: request
            ) as response:
                if response.is_redirect:
                    url, headers = urljoin(url, response.headers["location"]), {}
                    continue
                if response.status_code != 200:
                    may_pass = response.status_code >= 500 or response.status_code == 429
                    raise (Unreachable if may_pass else Refused)(f"GitHub answered {response.status_code}")
                # A sign-in page is HTML too, but is not offered as a download.
                is_page = "text/html" in response.headers.get("content-type", "")
                if is_page and "attachment" not in response.headers.get("content-disposition", ""):
                    raise Refused("GitHub gives it only to a signed-in browser")
                data = bytearray()
                for chunk in response.iter_content(1 << 16):
                    data += chunk
                    if len(data) > UPLOAD_BYTES:
                        raise Refused(f"it is larger than {UPLOAD_BYTES // MEGABYTE} MB")
                    if time.monotonic() > deadline:
                        raise Unreachable(f"it took more than {DOWNLOAD_SECONDS} seconds")
                return bytes(data)
    except (OSError, ValueError) as error:
        # Only the kind of error is shown: its text can quote a signed address.
        raise Unreachable(f"{urlsplit(url).netloc} could not be reached ({type(error).__name__})") from None
    raise Refused("it is redirected too often")

"""The calls that only setting up needs."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

from msgspec import Struct

from foundry_gh.core.errors import FoundryError
from foundry_gh.core.snapshot import LABEL, Repo

from .client import PAGE, Client, Rejected
from .querying import batches_for, mutate_all

LABELS_AT_ONCE = 20
_LABEL = {"name": LABEL, "color": "d9480f", "description": "Foundry builds this and opens a pull request"}


class Viewer(Struct, frozen=True):
    login: str
    scopes: frozenset[str] | None
    """The token's scopes. None for a fine-grained token, whose rights GitHub does not list."""


class Download(Struct, frozen=True):
    url: str
    sha256: str
    token: str
    """The token that an Enterprise Server wants for the download."""


def viewer(client: Client) -> Viewer:
    headers, user = client.get_with_headers("/user")
    listed = headers.get("x-oauth-scopes")
    return Viewer(user["login"], None if listed is None else frozenset(listed.replace(",", " ").split()))


def recent_repos(client: Client) -> list[str]:
    """List the repos that the token can push to, among the hundred last pushed to."""
    repos = islice(client.pages("/user/repos", sort="pushed"), PAGE)
    return [repo["full_name"] for repo in repos if repo["permissions"]["push"] and not repo["archived"]]


def has_label(client: Client, repo_name: str) -> bool:
    try:
        client.rest("GET", f"/repos/{repo_name}/labels/{LABEL}")
    except Rejected as error:
        if error.status != 404:
            raise
        return False
    return True


def create_labels(client: Client, repos: Sequence[Repo]) -> dict[str, FoundryError]:
    """Give the repos the label, many in one write, since writes are a second apart. Return the failures by name."""
    ids, failures = {repo.name: repo.id for repo in repos}, {}
    for names in batches_for(client, ids, LABELS_AT_ONCE):
        if len(names) > 1:
            with suppress(FoundryError):
                mutate_all(client, [("CreateLabel", {"repo": ids[name], **_LABEL}) for name in names])
                continue
        # One at a time, GitHub says which repo refuses, and which permission it wants.
        for name in names:
            try:
                if len(names) == 1 or not has_label(client, name):
                    client.rest("POST", f"/repos/{name}/labels", _LABEL)
            except FoundryError as error:
                failures[name] = error
    return failures


def organisation_url(client: Client, name: str) -> str:
    return str(client.rest("GET", f"/orgs/{name}")["html_url"])


def runner_download(client: Client, owner: str, system: str, architecture: str) -> Download | None:
    """Find the Actions runner's archive for a platform. `owner` is an organisation, or `owner/repo`."""
    for offer in client.rest("GET", f"{_runners(owner)}/downloads"):
        if (offer["os"], offer["architecture"]) == (system, architecture):
            return Download(
                offer["download_url"], offer.get("sha256_checksum", ""), offer.get("temp_download_token", "")
            )
    return None


def runner_token(client: Client, owner: str) -> str:
    return str(client.rest("POST", f"{_runners(owner)}/registration-token")["token"])


def _runners(owner: str) -> str:
    return f"/{'repos' if '/' in owner else 'orgs'}/{owner}/actions/runners"

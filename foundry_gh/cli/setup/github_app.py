"""Creating a GitHub App by GitHub's manifest flow, and leading its owner to install it."""

import html
import json
import re
import secrets
import select
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from queue import SimpleQueue
from urllib.parse import parse_qs, quote, urlsplit

from foundry_gh.cli.common import say, show_in_browser
from foundry_gh.cli.setup.dialogue import Dialogue
from foundry_gh.config.edit import write_whole
from foundry_gh.core.errors import FoundryError
from foundry_gh.core.text import listed
from foundry_gh.github.app import PERMISSIONS, convert_manifest
from foundry_gh.github.client import web_url

FLOW_SECONDS = 3600
"""GitHub's own limit for the whole flow."""


class ManifestFlow:
    """The page that sends the manifest to GitHub, and the check of the address that GitHub sends the browser to."""

    def __init__(self, api_url: str, organisation: str, *, public: bool) -> None:
        self.state = secrets.token_urlsafe(24)
        self.codes: SimpleQueue[str] = SimpleQueue()
        self._web, self._organisation, self._public = web_url(api_url), organisation, public

    def page(self, address: str) -> str:
        manifest = {
            # A name must be unique on all of GitHub. Its owner can change this one on the next page.
            "name": f"foundry-{self._organisation[:19] or 'bot'}-{secrets.token_hex(2)}",
            "url": self._web,
            "description": "Builds labelled issues and opens pull requests.",
            "redirect_url": f"{address}/created",
            "public": self._public,
            "default_permissions": PERMISSIONS,
        }
        owner = f"/organizations/{self._organisation}" if self._organisation else ""
        action = html.escape(f"{self._web}{owner}/settings/apps/new?state={self.state}")
        field = f'<input type="hidden" name="manifest" value="{html.escape(json.dumps(manifest))}">'
        return f'<form method="post" action="{action}">{field}<button>Create Foundry\'s App on GitHub</button></form>'

    def take(self, address: str) -> bool:
        """Keep the code in an address, if it answers this very flow."""
        query = parse_qs(address.strip().partition("?")[2])
        state, code = query.get("state", [""])[0], query.get("code", [""])[0]
        if not (secrets.compare_digest(state.encode(), self.state.encode()) and re.fullmatch(r"[\w-]+", code, re.A)):
            return False
        self.codes.put(code)
        return True


@contextmanager
def _serving(flow: ManifestFlow) -> Iterator[str]:
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            path = urlsplit(self.path).path
            # The page holds the state, so its own address is secret too.
            if path == f"/{flow.state}":
                status, text = 200, flow.page(address)
            elif path == "/created" and flow.take(self.path):
                status, text = 200, "The App is created. Go back to the terminal."
            else:
                status, text = 404, "This is not the address that `foundry setup` is waiting for."
            self.send_response(status)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.end_headers()
            self.wfile.write(f"<!doctype html><title>Foundry</title>{text}".encode())

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        address = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield address
        finally:
            server.shutdown()


def create(dialogue: Dialogue, organisation: str | None, repo_names: Sequence[str]) -> None:
    settings = dialogue.settings
    if settings.github_app_key.exists():
        raise FoundryError(f"{settings.github_app_key} exists. Set GITHUB_APP_ID to use that key, or move it away.")
    if organisation is None:
        organisation = dialogue.text("The organisation that owns your repos, or nothing for your own account")
    if not re.fullmatch(r"[\w-]*", organisation := organisation.strip().removeprefix("@"), re.ASCII):
        raise FoundryError(f"{organisation!r} is not an organisation's name. Give it as in github.com/NAME.")
    # A private App can be installed only on the account that owns it.
    owners = {name.partition("/")[0].lower() for name in [*repo_names, organisation] if name}
    flow = ManifestFlow(settings.github_api_url, organisation, public=len(owners) > 1)
    with _serving(flow) as address:
        say(f"Open {address}/{flow.state}")
        say("With no browser on this machine, paste this line into the address bar of one elsewhere:")
        say(f"data:text/html,{quote(flow.page(address), safe='=/:,')}")
        say("It ends on a page that cannot load. Paste that page's address here.")
        sys.stdout.flush()
        show_in_browser(f"{address}/{flow.state}")
        code = _wait_for_code(flow)
    app = convert_manifest(settings.github_api_url, code)
    write_whole(settings.github_app_key, app["pem"])
    dialogue.save({"GITHUB_APP_ID": str(app["id"])})
    say(f"Created {app['slug']}. Its private key is in {settings.github_app_key}.")


def _wait_for_code(flow: ManifestFlow) -> str:
    deadline = time.monotonic() + FLOW_SECONDS
    inputs = [sys.stdin]
    while flow.codes.empty():
        if time.monotonic() > deadline:
            raise FoundryError("No App was created within an hour. Run `foundry setup --app` again.")
        if select.select(inputs, [], [], 0.1)[0]:
            if not (line := sys.stdin.readline()):
                inputs.clear()
            elif line.strip() and not flow.take(line):
                say("That is not the address. It has /created?code= in it, and comes from this run of setup.")
    return flow.codes.get()


def lead_to_installing(dialogue: Dialogue, repo_names: Sequence[str]) -> None:
    """Wait until the App is installed. With nobody to wait for, the checks that follow name what is missing."""
    while (app := dialogue.engine.app) and not dialogue.yes:
        lacking = [name for name in repo_names if not app.installation(name)]
        if not lacking and app.installations():
            return
        say(f"Install the App on {listed(lacking) or 'your repos'}: {app.install_url}")
        show_in_browser(app.install_url)
        if not dialogue.agree("Is it installed?", None, default=True):
            return
        dialogue.reload()

"""The relay, between a plain HTTP client and a server that records what reaches it."""

import base64
import json
import shlex
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from foundry_gh.agents import relay
from tests.conversation.desk import Desk

KEY = "the-real-key"
# Stands for `claude auth status`.
RENEWAL = """
import json, os, pathlib, time
home = pathlib.Path.home()
with (home / "renewals").open("a") as log:
    print(json.dumps([os.listdir(), "ANTHROPIC_API_KEY" in os.environ]), file=log)
time.sleep(0.2)
if (home / "renewed").exists():
    (home / "renewed").replace(home / ".claude/.credentials.json")
"""


class Vendor(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        self.body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.calls.append(self)
        refused = self.server.refused in str(self.headers)
        self.send_response(401 if refused else 200)
        self.send_header("Retry-After", "7")
        self.end_headers()
        self.wfile.write(f"Bad: {self.server.refused}".encode() if refused else b"first")
        self.server.may_finish.wait(10)


@pytest.fixture
def vendor():
    with ThreadingHTTPServer(("127.0.0.1", 0), Vendor) as server:
        server.calls, server.refused, server.may_finish = [], "nothing-is-refused", threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.may_finish.set()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def desk(tmp_path, vendor):
    desk = Desk(tmp_path, "claude")
    command = shlex.join([sys.executable, str(desk.put(tmp_path / "vendor.py", RENEWAL))])
    desk.environ = {f"{agent}_COMMAND": command for agent in ("CLAUDE", "CODEX", "GEMINI")}
    desk.environ |= dict.fromkeys(("ANTHROPIC_BASE_URL", "OPENAI_BASE_URL", "GOOGLE_GEMINI_BASE_URL"), vendor.url)
    desk.environ |= dict.fromkeys(("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"), KEY)
    return desk


def call(launch, path="/v1/messages", content=b"{}", **headers):
    headers = {"x-api-key": launch.placeholder, **headers}
    with httpx.Client(trust_env=False, verify=False, timeout=30) as client:
        return client.post(launch.relay_url, headers=headers, content=content, extensions={"target": path.encode()})


def sign_in(desk, token, lasts, name=".claude/.credentials.json"):
    saved = {"accessToken": token, "refreshToken": "refresh", "expiresAt": (time.time() + lasts) * 1000}
    desk.put(desk.home / name, json.dumps({"claudeAiOauth": saved}))


def renewals(desk):
    log = desk.home / "renewals"
    return list(map(json.loads, log.read_text().splitlines())) if log.exists() else []


@pytest.mark.parametrize(
    ("agent", "path", "signed"),
    [
        ("claude", "/v1/messages?beta=true", True),
        ("claude", "/v1/messages/count_tokens", True),
        ("claude", "/v1/messages/batches", False),
        ("claude", "/v1/messages/../files", False),
        ("claude", "/api/oauth/claude_cli/create_api_key", False),
        ("codex", "/responses", True),
        ("codex", "/backend-api/ps/mcp", False),
        ("gemini", "/v1beta/models/gemini-2.5-pro:streamGenerateContent?alt=sse", True),
        ("gemini", "/v1beta1/publishers/google/models/gemini-2.5-pro:countTokens", True),
        ("gemini", "/v1beta/../models/a:generateContent", False),
        ("gemini", "/upload/v1beta/files", False),
    ],
)
def test_only_model_calls_are_sent_on(desk, vendor, agent, path, signed):
    desk.agent = agent
    with desk.launched() as launch:
        assert call(launch, path).status_code == (200 if signed else 404)
    assert [(each.path, KEY in str(each.headers)) for each in vendor.calls] == [(path, True)] * signed


def test_the_credential_is_always_the_users(desk, vendor):
    desk.environ["ANTHROPIC_CUSTOM_HEADERS"] = "X-Gateway: gateway-key"
    with desk.launched() as launch:
        answer = call(launch, "/v1/messages?key=other", iter([b"a", b"b"]), authorization="Bearer other")

    (sent,) = vendor.calls
    assert (sent.headers["x-api-key"], sent.headers["x-gateway"], sent.body) == (KEY, "gateway-key", b"ab")
    assert "other" not in f"{sent.path} {sent.headers}" and "gateway-key" not in str(launch.env)
    assert (answer.text, answer.headers["retry-after"]) == ("first", "7")


def test_another_runs_placeholder_opens_nothing_and_the_relay_ends_with_the_turn(desk, vendor):
    with desk.launched() as launch:
        assert call(launch, **{"x-api-key": desk.plan().placeholder}).status_code == 401
    with pytest.raises(httpx.ConnectError):
        call(launch)
    assert not vendor.calls


def test_an_answer_is_streamed(desk, vendor):
    vendor.may_finish.clear()
    with desk.launched() as launch:
        options = {"headers": {"x-api-key": launch.placeholder}, "trust_env": False}
        with httpx.stream("POST", f"{launch.relay_url}/v1/messages", **options) as answer:
            assert next(answer.iter_bytes()) == b"first"
            vendor.may_finish.set()


@pytest.mark.parametrize("key", [KEY, f"{KEY}\nmore", f"{KEY}\u2026"])
def test_a_bad_key_is_not_quoted_to_the_agent(desk, vendor, key):
    vendor.refused = KEY
    desk.environ["ANTHROPIC_API_KEY"] = key
    with desk.launched() as launch:
        answer = call(launch)
    assert answer.status_code == 401 and KEY not in answer.text


def test_a_request_past_the_limit_is_refused(desk, vendor, monkeypatch):
    monkeypatch.setattr(relay, "_REQUEST_BYTES", 10)
    with desk.launched() as launch:
        assert [call(launch, content=b"x" * size).status_code for size in (10, 11)] == [200, 413]


@pytest.mark.parametrize("on_this_machine", [False, True])
def test_the_users_proxy_is_used_for_other_machines(desk, vendor, on_this_machine):
    desk.environ["HTTP_PROXY"] = vendor.url
    if not on_this_machine:
        desk.environ["ANTHROPIC_BASE_URL"] = "http://models.invalid"
    with desk.launched() as launch:
        call(launch)
    assert vendor.calls[0].path == ("" if on_this_machine else "http://models.invalid") + "/v1/messages"


def test_a_long_lived_token_stays_outside(desk, vendor):
    desk.environ["CLAUDE_CODE_OAUTH_TOKEN"] = "a-years-token"
    with desk.launched() as launch:
        call(launch)
    assert launch.env["CLAUDE_CODE_OAUTH_TOKEN"] == launch.placeholder and launch.spare_key
    assert vendor.calls[0].headers["authorization"] == "Bearer a-years-token" and KEY not in str(
        vendor.calls[0].headers
    )


@pytest.mark.parametrize(
    "auth",
    [
        'env_key = "GATEWAY_KEY"',
        'experimental_bearer_token = "gateway-key"',
        'http_headers = {api-key = "gateway-key"}',
        'env_http_headers = {api-key = "GATEWAY_KEY"}',
        'query_params = {code = "gateway-key"}',
    ],
)
def test_the_key_of_a_provider_of_codexs_stays_outside(desk, vendor, auth):
    desk.agent = "codex"
    desk.environ["GATEWAY_KEY"] = "gateway-key"
    table = f'model_provider = "ours"\n[model_providers.ours]\nname = "Ours"\nbase_url = "{vendor.url}/v1/"\n{auth}'
    desk.put(desk.home / ".codex/config.toml", table)
    with desk.launched() as launch:
        call(launch, "/responses")

    sent = f"{vendor.calls[0].path} {vendor.calls[0].headers}"
    assert sent.startswith("/v1/responses") and "gateway-key" in sent and KEY not in sent
    assert "gateway-key" not in f"{launch.env} {(desk.state / 'codex/config.toml').read_text()}"


@pytest.mark.parametrize(
    ("lasts", "refused", "renewable", "sent", "status", "renewed"),
    [
        (3600, False, True, ["old", "old"], 200, 0),
        (60, False, True, ["new", "new"], 200, 1),
        (60, False, False, ["old", "old"], 200, 2),
        (-1, False, True, ["new", "new"], 200, 1),
        (-1, False, False, [], 401, 1),
        (3600, True, True, ["old", "new", "new"], 200, 1),
        (3600, True, False, ["old"], 401, 1),
    ],
)
def test_when_a_token_is_renewed(desk, vendor, lasts, refused, renewable, sent, status, renewed):
    sign_in(desk, "old", lasts)
    if renewable:
        sign_in(desk, "new", 3600, "renewed")
    if refused:
        vendor.refused = "Bearer old"
    with desk.launched() as launch:
        assert [call(launch).status_code for _ in "ab"] == [status] * 2
    assert [each.headers["authorization"].removeprefix("Bearer ") for each in vendor.calls] == sent
    assert len(renewals(desk)) == renewed


def test_runs_renew_once_in_an_empty_folder_and_with_no_key(desk, vendor):
    sign_in(desk, "old", -1)
    sign_in(desk, "new", 3600, "renewed")

    def run(name):
        with desk.launched(state=desk.folder / name) as launch:
            return call(launch).status_code

    with ThreadPoolExecutor() as pool:
        assert list(pool.map(run, "abc")) == [200] * 3
    assert renewals(desk) == [[[], False]]


@pytest.mark.parametrize(("ends", "renewed"), [(1e9, 1), (4e9, 0)])
def test_codexs_token_says_itself_when_it_ends(desk, ends, renewed):
    desk.agent = "codex"
    claims = base64.urlsafe_b64encode(json.dumps({"exp": ends}).encode()).decode().rstrip("=")
    tokens = {"access_token": f"e30.{claims}.sig", "refresh_token": "refresh", "id_token": "e30.e30.signature"}
    desk.put(desk.home / ".codex/auth.json", json.dumps({"tokens": tokens, "last_refresh": "2001-01-01T00:00:00Z"}))
    with desk.launched() as launch:
        call(launch, "/responses")
    assert len(renewals(desk)) == renewed
    assert "signature" not in (desk.state / "codex/auth.json").read_text()

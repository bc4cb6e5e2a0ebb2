"""Real programs in the real sandbox, against servers that the test starts on loopback."""

import shutil
import subprocess
from base64 import b64encode

import pytest

from foundry_gh.config.web_link import link_file
from foundry_gh.core.errors import FoundryError
from foundry_gh.core.network import BlockedHost, Host, Why, hosts_in
from foundry_gh.sandbox import network
from foundry_gh.sandbox.network import Allowed, Network, with_proxy
from foundry_gh.sandbox.wrap import wrap
from tests.sandbox.servers import Site, resolve_to_loopback
from tests.sandbox.test_sandbox import needs_bwrap, settings_for

pytestmark = needs_bwrap
CURL = "curl -sS -m 10"


@pytest.fixture
def site():
    with Site() as server:
        yield server


@pytest.fixture
def inside(tmp_path):
    (work := tmp_path / ".foundry/work").mkdir(parents=True)

    def run(script, repo=(), **variables):
        settings = settings_for(tmp_path, **variables)
        with Network(settings, lambda: Allowed(public=hosts_in(repo))).exits() as exits:
            argv = wrap(settings, ["/bin/sh", "-c", script], writable=[work], exits=exits)
            env = with_proxy({"PATH": settings.environ["PATH"], "HOME": str(work)}, exits)
            done = subprocess.run(argv, cwd=work, env=env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        run.blocked = exits.blocked
        return done.stdout

    return run


def test_a_port_of_the_machine_gets_no_connection_directly_or_through_the_proxy(inside, site):
    url = f"http://127.0.0.1:{site.port}/"
    said = inside(f"{CURL} {url}; {CURL} --noproxy '' {url}; {CURL} --noproxy '' -p {url}")
    assert site.connections == 0 and f"`SERVICE_PORTS={site.port}`" in said
    assert inside.blocked == [BlockedHost(Host("127.0.0.1", site.port), Why.MACHINE)]


@pytest.mark.parametrize("setting", ["SERVICE_PORTS={}", "NETWORK_ALLOW=*", "PIP_INDEX_URL=http://127.0.0.1:{}/simple"])
def test_the_user_can_open_a_port(inside, site, setting):
    name, value = setting.format(site.port).split("=")
    assert inside(f"{CURL} http://localhost:{site.port}/", **{name: value}) == "hello"


def test_the_dashboards_port_stays_closed_whatever_names_it(inside, site, tmp_path, monkeypatch):
    resolve_to_loopback(monkeypatch, public=False)
    link_file(settings_for(tmp_path)).write_text(f"http://127.0.0.1:{site.port}/token/\n")
    script = f"{CURL} localhost:{site.port}; {CURL} --noproxy '' localhost:{site.port}; {CURL} a.example:{site.port}"
    inside(script, SERVICE_PORTS=str(site.port), NETWORK_ALLOW=f"a.example:{site.port}")
    assert site.connections == 0 and [each.why for each in inside.blocked] == [Why.DASHBOARD] * 2


def test_only_an_allowed_host_is_looked_up_and_reached(inside, site, monkeypatch):
    asked = resolve_to_loopback(monkeypatch, public=True)
    good, bad = (f"{name}.example:{site.port}" for name in ("good", "bad"))

    said = inside(f"{CURL} {good} {bad}; {CURL} -p {good}; {CURL} -p {bad}", repo=[good])

    assert said.count("hello") == site.connections == 2 and asked == ["good.example"] * 2
    assert f"`network: [{bad}]`" in said and inside.blocked == [BlockedHost(Host.parse(bad))]


def test_only_the_user_can_allow_a_private_address(inside, site, monkeypatch):
    resolve_to_loopback(monkeypatch, public=False)
    host = f"mirror.example:{site.port}"
    assert f"`NETWORK_ALLOW={host}`" in inside(f"{CURL} {host}", repo=[host]) and site.connections == 0
    assert inside(f"{CURL} {host}", NETWORK_ALLOW=host) == "hello"


def test_an_upload_is_streamed_and_its_host_header_is_the_allowed_one(inside, site, monkeypatch):
    resolve_to_loopback(monkeypatch, public=True)
    host = f"good.example:{site.port}"
    assert inside(f"head -c 5000000 /dev/zero | {CURL} -H 'Host: b' -XPOST -T - {host}", repo=[host]) == "5000000"
    assert site.requests[0][1]["Host"] == host


def test_allowed_connections_go_on_through_the_users_proxy_whose_password_stays_outside(inside, site, monkeypatch):
    resolve_to_loopback(monkeypatch, public=True)
    proxy = f"http://maria:p%40ss@127.0.0.1:{site.port}"
    near = f"near.example:{site.port}"
    script = f"{CURL} far.example/a {near}/b bad.example; {CURL} -p far.example:443/c; env"

    said = inside(script, repo=["far.example", near], HTTPS_PROXY=proxy, http_proxy=proxy, NO_PROXY="x, .near.example")

    assert said.count("hello") == 3 and "maria" not in said
    sign_in = f"Basic {b64encode(b'maria:p@ss').decode()}"
    assert [(line.split()[1], headers["Proxy-Authorization"]) for line, headers in site.requests] == [
        ("http://far.example/a", sign_in),
        ("/b", None),
        ("far.example:443", sign_in),
        ("/c", None),
    ]
    inside(f"{CURL} far.example", repo=["far.example"], ALL_PROXY=f"socks5://127.0.0.1:{site.port}")
    assert [each.why for each in inside.blocked] == [Why.PROXY]


def test_a_dev_server_works_and_a_program_starts_as_it_would_outside(inside):
    script = """import http.server as h, threading, urllib.request as u
s = h.HTTPServer(("127.0.0.1", 0), h.SimpleHTTPRequestHandler); threading.Thread(target=s.handle_request).start()
print("status", u.urlopen(f"http://localhost:{s.server_port}/").status)"""
    assert "status 200" in inside(f"python3 -c '{script}'")
    assert inside('yes | head -1; echo "$LC_CTYPE"') == "y\n\n"


def test_on_a_shared_loopback_the_proxy_asks_for_its_password(tmp_path, site, monkeypatch):
    monkeypatch.setattr(network, "_SHARED_LOOPBACK", True)
    with Network(settings_for(tmp_path, SERVICE_PORTS=str(site.port))).exits() as exits:
        proxy = exits.env["http_proxy"]
        for address, answer in ((proxy, "hello"), (proxy.partition("@")[2], "Use the password in HTTPS_PROXY.\n")):
            command = ["curl", "-s", "--noproxy", "", "-x", address, f"127.0.0.1:{site.port}"]
            assert subprocess.check_output(command, text=True) == answer


@pytest.mark.parametrize(
    ("program", "script"),
    [
        ("node", """node -e 'fetch("URL").then(answer => answer.text()).then(console.log)'"""),
        ("git", "git ls-remote URL"),
        ("python3", """python3 -c 'import urllib.request as u; u.urlopen("URL")'"""),
    ],
)
def test_programs_find_the_proxy(inside, site, monkeypatch, program, script):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    resolve_to_loopback(monkeypatch, public=True)
    host = f"good.example:{site.port}"
    inside(script.replace("URL", f"http://{host}/"), repo=[host])
    assert site.requests


@pytest.mark.parametrize("line", ["NETWORK_ALLOW=a..b", "NETWORK_ALLOW=*.com", "SERVICE_PORTS=80", "SERVICE_PORTS=db"])
def test_a_wrong_setting_is_refused_with_an_example(tmp_path, line):
    with pytest.raises(FoundryError, match="such as"):
        settings_for(tmp_path, **dict([line.split("=")]))

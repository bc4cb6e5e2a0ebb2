import pytest

from foundry_gh.core.files.lockfiles import hosts_named, names_hosts
from foundry_gh.core.network import MOST_BLOCKED, BlockedHost, Host, Why, explanation, hosts_in, is_public, section


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("Example.COM.", "example.com"),
        ("https://maria:secret@example.com:8443/simple/", "example.com:8443"),
        ("example.com:443", "example.com"),
        ("*.example.com", "*.example.com"),
        ("bücher.example", "xn--bcher-kva.example"),
        ("[::1]:5432", "[::1]:5432"),
        ("*", "*"),
    ],
)
def test_a_host_is_read_as_people_write_it(text, shown):
    assert str(Host.parse(text)) == shown


@pytest.mark.parametrize(
    "text", ["", "*.com", "a*.example.com", "a b", "a..b", "a:port", "a:70000", "https://${X}/", "`a`"]
)
def test_what_is_no_host_is_refused(text):
    with pytest.raises(ValueError):
        Host.parse(text)
    assert hosts_in([text, "example.com"]) == {Host("example.com")}


@pytest.mark.parametrize(
    ("allowed", "asked", "covered"),
    [
        ("example.com", "example.com:443", True),
        ("example.com", "example.com:80", True),
        ("example.com", "example.com:22", False),
        ("example.com", "a.example.com:443", False),
        ("example.com:8443", "example.com:8443", True),
        ("example.com:8443", "example.com:443", False),
        ("*.example.com", "a.b.example.com:443", True),
        ("*.example.com", "example.com:443", False),
        ("*.example.com", "badexample.com:443", False),
        ("*", "example.com:22", True),
    ],
)
def test_an_allowed_host_covers_only_itself(allowed, asked, covered):
    assert Host.parse(allowed).covers(Host.parse(asked)) is covered


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "100.64.0.1", "169.254.169.254"),
        *("224.0.0.1", "::", "::1", "fe80::1%eth0", "fd00::1", "fec0::1", "ff0e::1"),
        *("::ffff:10.0.0.1", "::10.0.0.1", "64:ff9b::a9fe:a9fe", "64:ff9b:1::1", "2002:a00:1::"),
    ],
)
def test_an_address_that_is_not_on_the_internet_is_private(address):
    assert not is_public(address)


@pytest.mark.parametrize("address", ["93.184.216.34", "2606:2800:220:1::1", "64:ff9b::5db8:d822"])
def test_an_address_on_the_internet_is_public_unless_it_is_the_machines_own(address):
    assert is_public(address) and not is_public(address, own={"93.184.216.34", "2606:2800:220:1::1"})


def test_each_blocked_host_is_named_with_the_line_that_allows_it():
    blocked = [
        BlockedHost(Host("a.example", 443)),
        BlockedHost(Host("a.example", 80)),
        BlockedHost(Host("2001:db8::1", 8443)),
        BlockedHost(Host("wiki.corp.example", 443), Why.PRIVATE),
        BlockedHost(Host("localhost", 5432), Why.MACHINE),
    ]
    text = section(blocked)
    assert '`network: [a.example, "[2001:db8::1]:8443"]`' in text and text.count("`a.example`") == 1
    assert "`NETWORK_ALLOW=wiki.corp.example`" in text and "`SERVICE_PORTS=5432`" in text
    assert section([]) == ""
    assert explanation([BlockedHost(Host(f"h{n}.example", 443)) for n in range(99)]).count("`h") == MOST_BLOCKED


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("web/package-lock.json", '"resolved": "https://a.example/x.tgz",\n"funding": {"url": "https://no.example/"}'),
        ("yarn.lock", '# https://no.example\n  resolved "https://a.example/x.tgz#1"\r\n'),
        ("yarn.lock", '  resolution: "x@https://a.example/x.git#commit=1"'),
        ("pnpm-lock.yaml", "resolution: {tarball: https://a.example/x.tgz}\ndeprecated: See https://no.example"),
        ("bun.lock", '"x": ["x@1.0.0", "https://a.example/x.tgz", {}]'),
        (".npmrc", "\ufeff@acme:registry=https://a.example/\n; registry=https://no.example/"),
        (".yarnrc.yml", 'npmRegistryServer: "https://a.example"'),
        ("uv.lock", 'source = { registry = "https://a.example/simple" }'),
        ("pyproject.toml", '[project]\nurl = "https://no.example"\n[[tool.uv.index]]\nname = "a"\nurl = "https://a.example"'),
        ("Pipfile.lock", '"url": "https://a.example/simple"'),
        ("dev-requirements.txt", "# See https://no.example\nx  # -i https://no.example\n--index-url https://u:p@a.example/"),
        ("requirements.txt", "x @ git+https://a.example/x.git"),
        ("Cargo.lock", 'source = "registry+https://no.example/index"\nsource = "sparse+https://a.example/"'),
        (".cargo/config.toml", 'index = "sparse+https://a.example/"'),
        ("Gemfile.lock", "GEM\n  remote: https://a.example/\n"),
        ("composer.lock", '"dist": {"type": "zip", "url": "https://a.example/x"}, "funding": [{"url": "https://no.example"}]'),
        ("pom.xml", "<url>https://no.example</url><repository><id>a</id><url>https://a.example/m2</url></repository>"),
        ("build.gradle.kts", '// https://no.example\nmaven { url = uri("https://a.example/m2") }'),
        ("gradle/wrapper/gradle-wrapper.properties", "distributionUrl=https\\://a.example/gradle.zip"),
        ("NuGet.Config", '<add key="a" value="https://a.example/v3/index.json" />'),
    ],
)  # fmt: skip
def test_a_repos_files_name_where_its_packages_come_from_and_nothing_else(path, text):
    assert names_hosts(path) and hosts_named(path, text) == {Host("a.example")}


def test_other_files_and_wildcards_name_no_host():
    assert not any(map(names_hosts, ["README.md", "config.toml", "node_modules/x/package-lock.json"]))
    assert hosts_named(".npmrc", "registry=https://*.example.com/") == set()

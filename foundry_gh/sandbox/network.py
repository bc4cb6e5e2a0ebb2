"""A run's network: what the programs in its sandbox can connect to. The only ways out are a proxy and named ports."""

import secrets
import socket
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import psutil
from msgspec import Struct

from foundry_gh.config.proxies import proxy_for
from foundry_gh.config.web_link import dashboard_ports
from foundry_gh.core.network import MOST_BLOCKED, BlockedHost, Host, Why, hosts_in, is_public
from foundry_gh.core.settings import Settings
from foundry_gh.sandbox import handover, proxy
from foundry_gh.sandbox.ports import LOOPBACK, Serve, accepting, join
from foundry_gh.sandbox.proxy import ProxyRoute
from foundry_gh.sandbox.registries import registry_hosts

_SHARED_LOOPBACK = sys.platform == "darwin"
_LOWEST_PORT = 1024
"""Nothing in the sandbox may listen below this."""


class Allowed(Struct, frozen=True):
    trusted: Collection[Host] = ()
    """Chosen by the user or by their own programs, so these may have private addresses."""
    public: Collection[Host] = ()
    """Chosen by the repo."""


class Exits(Struct):
    """One sandbox's ways out, and what went through them."""

    ports: tuple[int, ...] = ()
    handover: Path | None = None
    env: Mapping[str, str] = {}
    reached: set[Host] = set()
    blocked: list[BlockedHost] = []


class Network:
    def __init__(self, settings: Settings, *sources: Callable[[], Allowed]) -> None:
        """Each source is asked only about a host that those before it do not allow, so it may be slow."""
        self._settings = settings
        self._sources = sources
        self._servers: dict[int, Serve] = {}
        self.blocked: list[BlockedHost] = []

    @contextmanager
    def listening(self, serve: Serve) -> Iterator[int]:
        """Give a port of 127.0.0.1 to the programs that are started during the block, and serve it from outside.

        On macOS, or with the network open, other programs of the machine can reach it too. So `serve` must ask for a
        password.
        """
        with ExitStack() as stack:
            listener = stack.enter_context(socket.socket())
            listener.bind((LOOPBACK, 0))
            port = listener.getsockname()[1]
            # Otherwise the machine's port only reserves the number, and the sandbox's own is the one that listens.
            if _SHARED_LOOPBACK or not self._settings.network_closed:
                listener.listen()
                stack.enter_context(accepting(listener, serve))
            self._servers[port] = serve
            stack.callback(self._servers.pop, port)
            yield port

    @contextmanager
    def exits(self, own: Collection[Host] = (), unreported: Collection[Host] = ()) -> Iterator[Exits]:
        """Open the ways out for one sandbox. Its program may also reach its `own` hosts."""
        settings, exits = self._settings, Exits()
        if not settings.network_closed:
            yield exits
            return
        named = {*own, *hosts_in((*settings.network_allow, *registry_hosts(settings)))}
        local = {host.port or 0: host.name for host in named if host.is_loopback}
        local |= dict.fromkeys(settings.service_ports, "localhost")
        named |= {Host(name, port) for port in local for name in ("localhost", LOOPBACK)}

        def route_to(host: Host, scheme: str) -> ProxyRoute | BlockedHost:
            try:
                route = self._route(host, scheme, named)
            except socket.gaierror:
                exits.reached.add(host)  # It was allowed, so it must not be called blocked the next time.
                raise
            if isinstance(route, ProxyRoute):
                exits.reached.add(host)
            elif not _covered(host, unreported):
                for blocked in (exits.blocked, self.blocked):
                    if route not in blocked and len(blocked) < MOST_BLOCKED:
                        blocked.append(route)
            return route

        # Of digits, because outputs are compared without their numbers, and Java prints its options.
        password = str(secrets.randbits(128)) if _SHARED_LOOPBACK else ""
        with self.listening(partial(proxy.serve, route_to=route_to, password=password)) as port, ExitStack() as stack:
            usable = {each for each in local if each >= _LOWEST_PORT or _SHARED_LOOPBACK} - dashboard_ports(settings)
            servers = {each: partial(self._forward, local[each], each) for each in usable if each} | self._servers
            exits.ports = tuple(servers)
            exits.env = _proxy_variables(port, password)
            if not _SHARED_LOOPBACK:
                exits.handover = stack.enter_context(handover.receiving(servers))
            yield exits

    def _forward(self, name: str, port: int, client: socket.socket) -> None:
        if port not in dashboard_ports(self._settings):  # It may have started since.
            with socket.create_connection((name, port)) as server:
                join(client, server)

    def _route(self, host: Host, scheme: str, named: Collection[Host]) -> ProxyRoute | BlockedHost:
        trusted = _covered(host, named)
        if host.is_loopback and not trusted:
            return BlockedHost(host, Why.DASHBOARD if host.port in dashboard_ports(self._settings) else Why.MACHINE)
        # A name that is not allowed is never looked up, since the question itself would carry data out.
        if not (trusted or any(_covered(host, (*each.trusted, *each.public)) for each in self._allowed())):
            return BlockedHost(host)
        users_proxy = proxy_for(self._settings.environ, host, scheme)
        if users_proxy and users_proxy.scheme != "http":
            return BlockedHost(host, Why.PROXY)
        try:
            addresses = () if users_proxy and trusted else resolve(host)
        except socket.gaierror:
            if not users_proxy:
                raise
            addresses = ()  # In many companies only the proxy can look up outside names.
        own = {each.address.partition("%")[0] for interface in psutil.net_if_addrs().values() for each in interface}
        if not all(is_public(address, own) for address in addresses):
            if host.port in dashboard_ports(self._settings):
                return BlockedHost(host, Why.DASHBOARD)
            if not (trusted or any(_covered(host, each.trusted) for each in self._allowed())):
                return BlockedHost(host, Why.PRIVATE)
        return ProxyRoute(addresses, users_proxy)

    def _allowed(self) -> Iterator[Allowed]:
        return (source() for source in self._sources)


def resolve(host: Host) -> tuple[str, ...]:
    found = socket.getaddrinfo(host.name, host.port, type=socket.SOCK_STREAM)
    return tuple(dict.fromkeys(str(address[0]) for *_, address in found))


def _covered(host: Host, allowed: Iterable[Host]) -> bool:
    return any(each.covers(host) for each in allowed)


def _proxy_variables(port: int, password: str) -> dict[str, str]:
    url = f"http://{f'{proxy.USER}:{password}@' if password else ''}{LOOPBACK}:{port}"
    usual = dict.fromkeys(("http_proxy", "https_proxy", "all_proxy"), url)
    usual["no_proxy"] = "localhost,127.0.0.1,::1,0.0.0.0,.localhost"
    java = {"proxyHost": LOOPBACK, "proxyPort": port}
    java |= {"proxyUser": proxy.USER, "proxyPassword": password} if password else {}
    options = [f"-D{scheme}.{name}={value}" for scheme in ("http", "https") for name, value in java.items()]
    # Maven 3.9 and 4 each have a switch without which they ignore Java's proxy.
    options += [f"-Daether.{part}.useSystemProperties=true" for part in ("connector.http", "transport.apache")]
    if password:
        # Java sends no password for a tunnel by default, and Seatbelt does not take a mapped address for loopback.
        options += ["-Djdk.http.auth.tunneling.disabledSchemes=", "-Djava.net.preferIPv4Stack=true"]
    return {
        **usual,
        **{name.upper(): value for name, value in usual.items()},
        **dict.fromkeys(("YARN_HTTP_PROXY", "YARN_HTTPS_PROXY"), url),
        "NODE_USE_ENV_PROXY": "1",
        "NODE_NO_WARNINGS": "1",  # Node 22 would warn of the line above at every start, which fails tests of stderr.
        "JAVA_TOOL_OPTIONS": " ".join(options),
    }


def with_proxy(env: Mapping[str, str], exits: Exits) -> dict[str, str]:
    """Point a sandbox's environment at its proxy, in place of the user's."""
    java = " ".join(filter(None, [env.get("JAVA_TOOL_OPTIONS"), exits.env.get("JAVA_TOOL_OPTIONS")]))
    return {**env, **exits.env, **({"JAVA_TOOL_OPTIONS": java} if java else {})}

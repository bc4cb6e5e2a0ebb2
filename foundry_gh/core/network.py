"""Which hosts and addresses a run may connect to, and what people and agents are told of one that was blocked."""

import re
from collections.abc import Collection, Iterable, Sequence
from enum import StrEnum
from ipaddress import IPv6Address, ip_address, ip_network
from urllib.parse import urlsplit

from msgspec import Struct

from foundry_gh.core.text import listed, one_line

ANY_HOST = "*"
MOST_BLOCKED = 20
"""How many blocked hosts a run keeps."""
BLOCKED = "Foundry's sandbox blocked"
_WEB_PORTS = (80, 443)
_NAME = re.compile(r"(?:\*\.(?=.+\.))?[a-z0-9_-]{1,63}(?:\.[a-z0-9_-]{1,63}){0,20}|[0-9a-f.]*:[0-9a-f:.]+")
_LOOPBACK = re.compile(r"localhost|127(\.\d+){3}|::1|0\.0\.0\.0")
# IPv6 addresses that stand for the IPv4 address in their last 32 bits: mapped, compatible and NAT64.
_WRAPPERS = tuple(map(ip_network, ("::ffff:0:0/96", "::/96", "64:ff9b::/96")))


class Host(Struct, frozen=True):
    """A host's name, or `*.domain` for all below a domain. With no port it stands for 80 and 443."""

    name: str
    port: int | None = None

    @classmethod
    def parse(cls, text: str) -> "Host":
        """Read `name`, `name:port` or a URL. Anything else is a ValueError."""
        if text == ANY_HOST:
            return cls(text)
        parts = urlsplit(text if "://" in text else f"//{text}")
        name = (parts.hostname or "").removesuffix(".").encode("idna").decode()
        if not _NAME.fullmatch(name):
            raise ValueError(text)
        return cls(name, parts.port)

    def __str__(self) -> str:
        name = f"[{self.name}]" if ":" in self.name else self.name
        return name if self.port in (None, *_WEB_PORTS) else f"{name}:{self.port}"

    @property
    def is_loopback(self) -> bool:
        return bool(_LOOPBACK.fullmatch(self.name))

    def covers(self, other: "Host") -> bool:
        if self.name == ANY_HOST:
            return True
        named = other.name.endswith(self.name[1:]) if self.name.startswith("*.") else other.name == self.name
        return named and other.port in ((self.port,) if self.port else _WEB_PORTS)


def hosts_in(addresses: Iterable[str]) -> set[Host]:
    """Collect the host of each address, leaving out those that name none, such as `https://${MIRROR}/`."""
    hosts = set()
    for address in addresses:
        try:
            hosts.add(Host.parse(address))
        except ValueError:
            continue
    return hosts


def is_public(address: str, own: Collection[str] = ()) -> bool:
    """Tell whether an address is on the internet, and is none of this machine's `own`."""
    ip = ip_address(address.partition("%")[0])
    if isinstance(ip, IPv6Address):
        if any(ip in wrapper for wrapper in _WRAPPERS):
            ip = ip_address(ip.packed[-4:])
        elif ip.is_site_local or ip.sixtofour or ip.is_reserved:
            return False
    return ip.is_global and not ip.is_multicast and str(ip) not in own


class Why(StrEnum):
    UNLISTED = "unlisted"
    PRIVATE = "private"
    """Its address is private, and only the user may allow that."""
    MACHINE = "machine"
    DASHBOARD = "dashboard"
    PROXY = "proxy"
    """It is allowed, but lies behind a proxy of the user's that Foundry's cannot use."""


class BlockedHost(Struct, frozen=True):
    host: Host
    why: Why = Why.UNLISTED


_HOW_TO_ALLOW = {
    Why.UNLISTED: "To allow that, add `network: [{hosts}]` to .foundry.yml on the default branch.",
    Why.PRIVATE: "To allow a private address, add `NETWORK_ALLOW={hosts}` to config.local.env.",
    Why.MACHINE: "To open a port of the machine, add `SERVICE_PORTS={ports}` to config.local.env.",
    Why.DASHBOARD: "The dashboard's port is never opened.",
    Why.PROXY: "Only an http:// proxy can be used: name one in HTTPS_PROXY, or set `NETWORK_ALLOW=*`.",
}


def explanation(blocked: Sequence[BlockedHost]) -> str:
    """Name the hosts, with the line that allows them."""
    sentences = []
    for why, advice in _HOW_TO_ALLOW.items():
        if hosts := [each.host for each in blocked[:MOST_BLOCKED] if each.why is why]:
            names = list(dict.fromkeys(one_line(str(host), 260) for host in hosts))
            ports = ",".join(dict.fromkeys(str(host.port) for host in hosts))
            # In YAML, brackets would begin a list.
            words = [f'"{name}"' if why is Why.UNLISTED and "[" in name else name for name in names]
            line = advice.format(hosts=(", " if why is Why.UNLISTED else ",").join(words), ports=ports)
            sentences.append(f"{BLOCKED} {listed([f'`{name}`' for name in names], MOST_BLOCKED)}. {line}")
    return " ".join(sentences)


def section(blocked: Sequence[BlockedHost]) -> str:
    """Write the part of a PR's description that names them."""
    if not blocked:
        return ""
    caution = "Allow only a host that the work needs and that you trust, since an agent can send the code there."
    return f"### Blocked hosts\n\n{explanation(blocked)}\n\n{caution}"

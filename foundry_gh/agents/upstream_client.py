"""The relay's HTTP client, which uses the proxy and the certificates that the agent's own program would."""

from collections.abc import Mapping
from pathlib import Path

import httpx
from requests.utils import should_bypass_proxies

# A model may think for minutes between two bytes. The run's own timeouts end a call that hangs.
_TIMEOUT = httpx.Timeout(None, connect=30)


def client_for(url: str, environ: Mapping[str, str]) -> httpx.Client:
    trusted = httpx.create_ssl_context(trust_env=False)
    trusted.load_default_certs()
    for name in ("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"):
        if (file := Path(environ.get(name, ""))).is_file():
            trusted.load_verify_locations(file)
    return httpx.Client(verify=trusted, proxy=_proxy(url, environ), timeout=_TIMEOUT, trust_env=False)


def _proxy(url: str, environ: Mapping[str, str]) -> str | None:
    def variable(name: str) -> str:
        return environ.get(name) or environ.get(name.upper(), "")

    proxy = variable(f"{httpx.URL(url).scheme}_proxy") or variable("all_proxy")
    if not proxy or should_bypass_proxies(url, variable("no_proxy")):
        return None
    if proxy.lower().startswith("socks"):
        raise httpx.ProxyError("a SOCKS proxy is not supported")
    return proxy if "://" in proxy else f"http://{proxy}"

"""The relay's HTTP client, which uses the proxy and the certificates that the agent's own program would."""

from collections.abc import Mapping
from pathlib import Path

import httpx

from foundry_gh.config.proxies import proxy_for
from foundry_gh.core.network import Host

# A model may think for minutes between two bytes. The run's own timeouts end a call that hangs.
_TIMEOUT = httpx.Timeout(None, connect=30)
_USUAL_PORTS = {"http": 80, "https": 443}


def client_for(url: str, environ: Mapping[str, str]) -> httpx.Client:
    trusted = httpx.create_ssl_context(trust_env=False)
    trusted.load_default_certs()
    for name in ("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"):
        if (file := Path(environ.get(name, ""))).is_file():
            trusted.load_verify_locations(file)
    address = httpx.URL(url)
    proxy = proxy_for(environ, Host(address.host, address.port or _USUAL_PORTS.get(address.scheme)), address.scheme)
    if proxy and proxy.scheme not in _USUAL_PORTS:
        raise httpx.ProxyError(f"a {proxy.scheme} proxy is not supported")
    return httpx.Client(verify=trusted, proxy=proxy.geturl() if proxy else None, timeout=_TIMEOUT, trust_env=False)

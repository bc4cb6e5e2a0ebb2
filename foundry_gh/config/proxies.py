"""The user's own proxy, which the sandbox's proxy and the model relay both go through."""

from collections.abc import Mapping
from urllib import request as urllib_request
from urllib.parse import SplitResult, urlsplit

from foundry_gh.core.network import Host


def proxy_for(environ: Mapping[str, str], host: Host, scheme: str) -> SplitResult | None:
    def first(*names: str) -> str:
        return next((value for name in names for case in (name, name.upper()) if (value := environ.get(case))), "")

    address = first(f"{scheme}_proxy", "all_proxy").strip()
    bypass = urllib_request.proxy_bypass_environment  # type: ignore[attr-defined]
    if not address or host.is_loopback or bypass(f"{host.name}:{host.port}", {"no": first("no_proxy")}):
        return None
    return urlsplit(address if "://" in address else f"http://{address}")

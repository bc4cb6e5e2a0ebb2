"""Who gets an answer. Agents and other web pages can reach loopback too.

The token is the first part of every path. It is never a cookie, which a browser would also send to whatever else
listens on this machine, such as a server that an agent has started.
"""

import re
from secrets import compare_digest

from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Any port, so that an SSH tunnel works.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")
_HEADERS = [
    (
        b"content-security-policy",
        b"default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        b"form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    (b"referrer-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"cross-origin-opener-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
]


def guarded(app: ASGIApp, token: str) -> ASGIApp:
    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        answer = app if _admitted(Request(scope), token) else Response(status_code=403)
        await answer(scope, receive, send_with_headers)

    return guard


def _admitted(request: Request, token: str) -> bool:
    host = request.headers.get("host", "")
    path_token = request.scope["path"][1:].partition("/")[0]
    own_origin = f"http://{host}"
    # Browsers leave Origin out only when they read.
    origin = request.headers.get("origin", own_origin if request.method in ("GET", "HEAD") else "")
    return (
        compare_digest(path_token.encode(), token.encode()) and bool(_LOOPBACK.fullmatch(host)) and origin == own_origin
    )

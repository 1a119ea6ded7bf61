"""Who may talk to the server: only a page that was opened from the printed address."""

import secrets
from dataclasses import dataclass

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from eigenlens.app.headers import EVERY_RESPONSE

LOOPBACK = "127.0.0.1"
HTTP_PORT = 80  # which browsers leave out of Host and Origin


@dataclass(frozen=True)
class Guarded:
    """The token is the first part of every path. A cookie would also be sent to this machine's other ports."""

    app: ASGIApp
    port: int
    token: str
    refusal: str

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in EVERY_RESPONSE.items():
                    headers.setdefault(name, value)
            await send(message)

        responder = self.app if self._admits(scope) else PlainTextResponse(self.refusal, 403)
        await responder(scope, receive, send_with_headers)

    def _admits(self, scope: Scope) -> bool:
        headers = Headers(scope=scope)
        host, origin = headers.get("host"), headers.get("origin")
        port = "" if self.port == HTTP_PORT else f":{self.port}"
        # Another site can point its own name at the loopback, but then that name is the Host.
        is_own_host = host in (LOOPBACK + port, "localhost" + port)
        token = scope["path"].removeprefix("/").partition("/")[0]
        has_token = secrets.compare_digest(token.encode(errors="replace"), self.token.encode())
        return is_own_host and origin in (None, f"http://{host}") and has_token

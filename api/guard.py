"""Who may talk to the service, and how much they may send.

With no token, only this machine can connect, but any web page that its user opens could still
send requests there. Those carry a foreign `Origin` or, after DNS rebinding, a foreign `Host`.
"""

import asyncio
import base64
import binascii
import secrets
from ipaddress import ip_address

from fastapi.responses import Response
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from semidual.api.errors import problem
from semidual.core.errors import TooLarge
from semidual.core.settings import Settings

IDLE_SECONDS = 30
OPEN_PATHS = ("/livez", "/readyz")


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self.app, self.settings = app, settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] in OPEN_PATHS:
            return await self.app(scope, receive, send)
        headers = Headers(scope=scope)
        receive = self._limited(receive, int(headers.get("content-length", 0)), scope["path"])
        return await (self._refusal(headers) or self.app)(scope, receive, send)

    def _refusal(self, headers: Headers) -> Response | None:
        host, token = headers.get("host", ""), self.settings.token
        name = host if host.endswith("]") else host.rpartition(":")[0] or host
        if token is None and not is_loopback(name):
            return problem(
                403, "This Host is not the local machine. Set SEMIDUAL_TOKEN to serve it."
            )
        if headers.get("origin") not in (None, f"http://{host}", f"https://{host}"):
            return problem(403, "Requests from the pages of another Origin are refused.")
        if token and not secrets.compare_digest(
            _credential(headers), token.get_secret_value().encode()
        ):
            return problem(
                401,
                "Send the token as 'Authorization: Bearer …', or as the password in a browser.",
                {"WWW-Authenticate": 'Basic realm="Semidual", Bearer realm="Semidual"'},
            )
        return None

    def _limited(self, receive: Receive, declared: int, path: str) -> Receive:
        """Refuses a body that says it is too large at once, and any other when it proves to be."""
        received, expecting = 0, True

        def check(size: int) -> None:
            try:
                self.settings.check("max_body_bytes", size, "Bytes sent")
                if path.startswith("/experiments"):
                    self.settings.check("max_spec_bytes", size, "Bytes in the spec")
            except TooLarge as error:  # FastAPI lets no other exception out of its parsing.
                raise HTTPException(413, str(error)) from error

        async def limited() -> Message:
            nonlocal received, expecting
            check(declared)
            try:  # A sender that stalls would keep its temporary file for ever.
                async with asyncio.timeout(IDLE_SECONDS if expecting else None):
                    message = await receive()
            except TimeoutError as error:
                raise HTTPException(408, "The body stopped arriving. Send it again.") from error
            expecting = message.get("more_body", False)
            check(received := received + len(message.get("body", b"")))
            return message

        return limited


def _credential(headers: Headers) -> bytes:
    """A bearer token, or the password that a browser asks its user for."""
    scheme, _, value = headers.get("authorization", "").encode("latin-1").partition(b" ")
    if scheme.lower() == b"basic":
        try:
            return base64.b64decode(value).partition(b":")[2]
        except binascii.Error:
            return b""
    return value.strip() if scheme.lower() == b"bearer" else b""

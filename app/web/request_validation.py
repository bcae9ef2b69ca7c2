"""ASGI middleware that validates request bodies before routing."""

import codecs
from collections.abc import Awaitable, Callable
from contextlib import suppress

import orjson
from starlette.requests import ClientDisconnect, Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from lm4kg.web.responses import create_error_body, create_response

_MAX_BODY_BYTES = 5_000_000


def validate_request_bodies(app: ASGIApp) -> Callable[[Scope, Receive, Send], Awaitable[None]]:
    """Wrap `app` to reject a body that is too long, before reading it, or that is not strict JSON.

    FastAPI's parser accepts `NaN` and lone surrogates, which later stages cannot process.
    """

    async def handle_request(scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("method") != "POST":
            return await app(scope, receive, send)
        if not 0 <= int(dict(scope["headers"]).get(b"content-length", -1)) <= _MAX_BODY_BYTES:
            details = f"Content-Length must be set, and at most {_MAX_BODY_BYTES:,} bytes"
            return await create_response(create_error_body(413, details), 413)(scope, receive, send)
        with suppress(ClientDisconnect):
            body = await Request(scope, receive).body()
            await (_find_json_error(body) or app)(scope, _replay_body(body, receive), send)

    return handle_request


def _find_json_error(body: bytes) -> ASGIApp | None:
    """Return a 400 response if `body` is not valid JSON, or else None."""
    try:
        orjson.loads(body.removeprefix(codecs.BOM_UTF8))
    except orjson.JSONDecodeError as error:
        details = f"the body is not JSON ({error}); send UTF-8, with no NaN or lone surrogate"
        return create_response(create_error_body(400, details), 400)
    return None


def _replay_body(body: bytes, receive: Receive) -> Receive:
    """Return a `Receive` that yields the already consumed `body`, then delegates to `receive`."""
    pending = [{"type": "http.request", "body": body}]

    async def receive_message() -> Message:
        return pending.pop() if pending else await receive()

    return receive_message

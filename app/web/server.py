"""The read-only HTTP server."""

import logging
import re
import socket
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import uvicorn
from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi.middleware.trustedhost import TrustedHostMiddleware
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline

from lm4kg.core.errors import InputError, Lm4kgError
from lm4kg.cypher.retrieval import term_resolution
from lm4kg.graph import Graph
from lm4kg.web.conceptnet import create_conceptnet_router
from lm4kg.web.concurrency import RequestScheduler, limit_concurrency
from lm4kg.web.expansion import create_expansion_router
from lm4kg.web.explorer import create_explorer_router
from lm4kg.web.lookups import create_lookup_router
from lm4kg.web.paths import create_path_router
from lm4kg.web.request_validation import validate_request_bodies
from lm4kg.web.responses import REMARK_HEADER, create_error_body, create_response

_LOOPBACK_HOSTS = ("127.0.0.1", "localhost", "::1", "[::1]")
_MAX_VALIDATION_ERRORS = 10
_STATIC_DIRECTORY = Path(__file__).with_name("static")
_CONTENT_SECURITY_POLICY = "default-src 'self'; img-src 'self' data:"

log = logging.getLogger(__name__)


def _normalize_origin(text: str) -> str:
    """Return the origin `text` in the form in which a browser sends it."""
    origin = text.lower().rstrip("/")
    if not re.fullmatch(r"\*|[a-z][a-z0-9+.-]*://[^/*?#@\s]+", origin):
        raise InputError(f"the CORS value {text!r} is not an origin such as http://localhost:3000")
    return re.sub(r"^(http://.+):80$|^(https://.+):443$", r"\1\2", origin)


def create_app(
    graph: Graph, *, loopback: bool = True, origins: Sequence[str] = (), offensive: bool = False
) -> FastAPI:
    """Return the FastAPI application for `graph`.

    CORS allows only `origins`. With `loopback`, the `Host` header must name this machine.
    With `offensive`, the routes include offensive edges by default.
    """
    app: FastAPI = FastAPIOffline(title="lm4kg", version=version("lm4kg"), redoc_url=None)
    scheduler = RequestScheduler(graph.database.read)
    app.include_router(create_lookup_router(graph, scheduler, offensive))
    app.include_router(create_explorer_router(graph.database, scheduler, offensive))
    app.include_router(create_expansion_router(graph), dependencies=[Depends(limit_concurrency())])
    app.include_router(
        create_path_router(graph, offensive), dependencies=[Depends(limit_concurrency())]
    )
    app.include_router(create_conceptnet_router(graph.database, scheduler, offensive))
    app.mount("/static", StaticFiles(directory=_STATIC_DIRECTORY, follow_symlink=True))
    app.add_middleware(validate_request_bodies)
    if origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=list(map(_normalize_origin, origins)),
            allow_methods=["GET", "POST"],
            expose_headers=[REMARK_HEADER],
        )
    if loopback:  # Prevents DNS rebinding, by which any web page could read the graph.
        app.add_middleware(TrustedHostMiddleware, allowed_hosts=_LOOPBACK_HOSTS)

    @app.get("/", include_in_schema=False)
    def get_explorer_page() -> Response:
        return FileResponse(
            _STATIC_DIRECTORY / "index.html",
            headers={"Content-Security-Policy": _CONTENT_SECURITY_POLICY},
        )

    @app.exception_handler(Lm4kgError)
    def handle_error(_: Request, error: Lm4kgError) -> Response:
        status = 400 if isinstance(error, InputError) else 503
        status = 404 if isinstance(error, term_resolution.UnknownTermError) else status
        return create_response(create_error_body(status, str(error)), status)

    @app.exception_handler(RequestValidationError)
    def handle_validation_error(_: Request, error: RequestValidationError) -> Response:
        """Return FastAPI's first errors without their input, which may not be serializable."""
        first_errors = error.errors()[:_MAX_VALIDATION_ERRORS]
        errors = [{key: item[key] for key in ("type", "loc", "msg")} for item in first_errors]
        return create_response({"detail": errors}, 422)

    return app


def run_server(
    graph: Graph, host: str, port: int, origins: Sequence[str] = (), offensive: bool = False
) -> None:
    """Serve `graph` on `host` and `port` until interrupted. See `create_app` for the rest."""
    app = create_app(graph, loopback=host in _LOOPBACK_HOSTS, origins=origins, offensive=offensive)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    # asyncio disables Nagle's algorithm only if the socket's protocol is IPPROTO_TCP.
    listener = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    with listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            listener.bind((host, port))
        except OSError as error:
            raise InputError(
                f"cannot listen on {host}, port {port} ({error.strerror}); change --host or --port"
            ) from error
        graph.database.read_state()  # report a wrong address or password before the first request
        term_resolution.log.disabled = True  # Remarks are sent in a response header instead.
        listener.listen(2048)
        log.info("Serving on http://%s:%d", host, listener.getsockname()[1])
        uvicorn.Server(uvicorn.Config(app, log_level="warning", ws="none")).run([listener])

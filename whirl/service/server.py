"""The HTTP side: the routes, the checks on every request, and the server."""

import asyncio
import json
import socket
import sys
import traceback
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import uvicorn
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from whirl.errors import WhirlError
from whirl.service import entities, reconciliation
from whirl.service.access import LOOPBACK_ORIGIN, Access
from whirl.service.references import Reference
from whirl.service.requests import BODY_BYTES, Asked, Refusal, form_in, require_at_most

Handler = Callable[[Reference, Asked], Response]

_ROUTES: dict[str, tuple[Handler, list[str]]] = {
    "/": (reconciliation.reconcile, ["GET", "POST"]),
    "/reconcile": (reconciliation.reconcile, ["GET", "POST"]),
    "/suggest/entity": (reconciliation.suggest_entities, ["GET"]),
    "/suggest/property": (reconciliation.suggest_properties, ["GET"]),
    "/suggest/type": (reconciliation.suggest_types, ["GET"]),
    "/properties": (reconciliation.proposed_properties, ["GET"]),
    "/preview": (entities.preview, ["GET"]),
    "/match": (entities.match, ["POST"]),
    "/entities/{id:path}": (entities.entity, ["GET"]),
}
# A cache could keep a removed record, and a referrer would give the token away.
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_CONNECTIONS = 500
_WARMING_RECORDS = 20


def application(latest: Callable[[], Reference], access: Access) -> Starlette:
    """Each request is answered from the `latest` reference."""
    # A lookup is mostly short steps that hold the GIL, so more threads would only be in each other's way.
    worker = ThreadPoolExecutor(1)

    def route(path: str, handler: Handler, methods: list[str]) -> Route:
        async def endpoint(request: Request) -> Response:
            origin = f"{request.url.scheme}://{request.url.netloc}"
            parameters = form_in(request.scope["query_string"]) | request.path_params
            base = origin + request.scope.get("root_path", "")
            asked = Asked(parameters, await _body_of(request), origin, base)
            response = await asyncio.wrap_future(worker.submit(_answer, handler, latest, asked))
            response.headers.update(_HEADERS)
            return response

        return Route(path, endpoint, methods=methods)

    sharing = Middleware(
        CORSMiddleware,
        allow_origins=access.origins,
        allow_origin_regex=LOOPBACK_ORIGIN,
        allow_methods=["GET", "POST"],
        allow_headers=["*"],
        allow_private_network=True,
    )
    return Starlette(
        routes=[route(path, *own) for path, own in _ROUTES.items()],
        middleware=[sharing, Middleware(_guarded, access)],
        exception_handlers=dict.fromkeys([WhirlError, HTTPException], _on_error),
    )


def _guarded(app: ASGIApp, access: Access) -> ASGIApp:
    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        answer = app
        try:
            if scope["type"] == "http":
                _admit(Request(scope), access)
        except Refusal as refusal:
            answer = _refused(refusal)
        await answer(scope, receive, send)

    return guard


def _admit(request: Request, access: Access) -> None:
    """OpenRefine cannot set a header, and appends to a service's URLs. So the token may begin the path."""
    if not access.allows_host(request.headers.get("host", "")):
        raise Refusal(403, "the header Host names no loopback address", "any other name needs a token")
    if not access.allows_origin(request.headers.get("origin")):
        raise Refusal(403, "pages of this origin may not use the service", "give it to --allow-origin")
    first = request.scope["path"].removeprefix("/").partition("/")[0]
    scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
    if access.is_token(first):
        request.scope["root_path"] = f"/{first}"
    elif access.token is not None and not (scheme.lower() == "bearer" and access.is_token(bearer)):
        hint = "begin the path with /TOKEN, or send the header `Authorization: Bearer TOKEN`"
        raise Refusal(401, "the token is missing or wrong", hint)


async def _body_of(request: Request) -> bytes:
    """A body that comes in chunks tells no length."""
    body = bytearray()
    require_at_most(int(request.headers.get("content-length", 0)), BODY_BYTES, "bytes in the body")
    try:
        async for chunk in request.stream():
            body += chunk
            require_at_most(len(body), BODY_BYTES, "bytes in the body")
    except ClientDisconnect:
        raise WhirlError("the body was cut short") from None
    return bytes(body)


def _answer(handler: Handler, latest: Callable[[], Reference], asked: Asked) -> Response:
    try:
        try:
            reference = latest()
        except WhirlError as error:
            raise Refusal(503, error.message, error.hint) from None
        return handler(reference, asked)
    except WhirlError:
        raise
    except Exception as error:
        # Its message could quote a record.
        sys.stderr.write("".join([*traceback.format_tb(error.__traceback__), f"{type(error).__name__}\n"]))
        raise Refusal(500, "the service has a fault of its own") from None


async def _on_error(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        hint = "the service has GET and POST /reconcile, POST /match, and GET /entities/ID"
        return _refused(Refusal(error.status_code, error.detail.lower(), hint), error.headers)
    assert isinstance(error, WhirlError)
    return _refused(error if isinstance(error, Refusal) else Refusal(400, error.message, error.hint))


def _refused(refusal: Refusal, headers: Mapping[str, str] | None = None) -> Response:
    content = {"status": "error", "message": refusal.message, "hint": refusal.hint}
    challenge = {"WWW-Authenticate": "Bearer"} if refusal.status == 401 else {}
    return JSONResponse(content, refusal.status, {**_HEADERS, **challenge, **(headers or {})})


def warm(reference: Reference) -> None:
    """Has the indexes made and the kernels loaded, by looking up some of its own records."""
    rows = np.flatnonzero(reference.entities)[:_WARMING_RECORDS]
    records = json.dumps([reference.rows[row] for row in rows]).encode()
    with suppress(Refusal):
        entities.match(reference, Asked({}, records, "", ""))
    reconciliation.suggest_entities(reference, Asked({"prefix": "a name"}, b"", "", ""))


def listen(host: str, port: int) -> socket.socket:
    """Clients that connect before `run` wait for it."""
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise WhirlError(f"cannot listen: {error.strerror}", hint="give another --port or --host") from None
    # Or else the body of each response would wait 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def run(app: Starlette, listener: socket.socket) -> None:
    """No request is logged, since a URL may hold a record or the token."""
    config = uvicorn.Config(
        app,
        log_level="error",
        access_log=False,
        http="h11",  # It bounds the size of a request's headers.
        ws="none",
        server_header=False,
        limit_concurrency=_CONNECTIONS,
    )
    uvicorn.Server(config).run([listener])

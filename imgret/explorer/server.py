"""The page's HTTP server: loopback only, and closed to other sites that the browser has open."""

import signal
import socket
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import suppress
from importlib import resources
from pathlib import Path
from typing import Any

import uvicorn
from pydantic import BaseModel, ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from imgret.api.archive import Archive
from imgret.errors import ImgretError, InputError, ServerError
from imgret.explorer.messages import Assessor, Judgement, NewWatch, Question
from imgret.explorer.session import Session
from imgret.labels.judgements import Judgements

HOST = "127.0.0.1"
MAX_UPLOAD_BYTES = 128 << 20
MAX_MESSAGE_BYTES = 1 << 20
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; "
    "frame-ancestors 'none'; base-uri 'none'; form-action 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}

Endpoint = Callable[[Request], Awaitable[Response]]


class TooLargeError(InputError):
    """A request's body is past its limit."""


class OwnOriginOnly:
    """A foreign Host is how DNS rebinding shows itself; a foreign Origin, how another site's script does."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        # Any port will do, since the page may be reached through an SSH tunnel.
        own = (
            host.partition(":")[0] in (HOST, "localhost")
            and headers.get("origin", f"http://{host}") == f"http://{host}"
        )
        if not own or (headers.get("sec-fetch-site", "none") not in ("none", "same-origin") and scope["path"] != "/"):
            await JSONResponse({"error": "This server answers only its own page."}, 403)(scope, receive, send)
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        await self.app(scope, receive, send_with_headers)


def create_app(session: Session) -> Starlette:
    def get(work: Callable[..., Any], **defaults: str) -> Endpoint:
        async def endpoint(request: Request) -> Response:
            options = {name: request.query_params.get(name, default) for name, default in defaults.items()}
            return _response(await run_in_threadpool(work, **request.path_params, **options), "image/png")

        return endpoint

    def post(work: Callable[..., Any], message: type[BaseModel]) -> Endpoint:
        async def endpoint(request: Request) -> Response:
            parsed = message.model_validate_json(await _body(request, MAX_MESSAGE_BYTES))
            return _response(
                await run_in_threadpool(work, *request.path_params.values(), parsed), "application/octet-stream"
            )

        return endpoint

    async def upload(request: Request) -> Response:
        content = await _body(request, MAX_UPLOAD_BYTES)
        token, path = session.new_upload(request.query_params.get("name", ""))
        await run_in_threadpool(path.write_bytes, content)
        return JSONResponse({"upload": token})

    routes = [
        Route("/api/archive", get(session.overview)),
        Route("/api/scenes", get(session.scenes, text="")),
        Route("/api/scenes/{key}", get(session.scene)),
        Route("/api/scenes/{key}/{out:int}/{x:int}/{y:int}.png", get(session.map_tile, view="auto")),
        Route("/api/tiles/{tile}.png", get(session.thumbnail, view="auto")),
        Route("/api/upload", upload, methods=["POST"]),
        Route("/api/search", post(session.search, Question), methods=["POST"]),
        Route("/api/export/{kind}", post(session.export, Question), methods=["POST"]),
        Route("/api/judged", post(session.judged, Assessor), methods=["POST"]),
        Route("/api/judge", post(session.judge, Judgement), methods=["POST"]),
        Route("/api/evaluate", post(session.evaluate, Assessor), methods=["POST"]),
        Route("/api/watch", post(session.watch, NewWatch), methods=["POST"]),
        Mount("/leaflet", StaticFiles(directory=str(resources.files("xstatic.pkg.leaflet") / "data"))),
        Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
    ]
    return Starlette(
        routes=routes,
        middleware=[Middleware(OwnOriginOnly)],
        exception_handlers=dict.fromkeys((ImgretError, ValidationError), _refusal),
    )


def _response(result: Any, media_type: str) -> Response:
    return Response(result, media_type=media_type) if isinstance(result, bytes) else JSONResponse(result)


async def _body(request: Request, limit: int) -> bytes:
    refusal = TooLargeError(f"That is more than the limit of {limit >> 20} MB. Cut a smaller patch.")
    if int(request.headers.get("content-length", 0)) > limit:
        raise refusal
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            raise refusal
    return bytes(body)


def _refusal(_: Request, error: Exception) -> Response:
    text = str(error)
    if isinstance(error, ValidationError):
        text = "; ".join(f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}" for problem in error.errors()[:3])
    return JSONResponse({"error": text}, 413 if isinstance(error, TooLargeError) else 400)


def serve(archive: Archive, port: int, judgements: str | None, announce: Callable[[str], None]) -> None:
    archive.snapshot().require_tiles()
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        raise ServerError(
            f"Port {port} cannot be used ({error.strerror}). Choose another --port, or leave it out."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    with listener, tempfile.TemporaryDirectory(prefix="imgret-") as scratch:
        saved = Judgements(Path(judgements or archive.folder / "judgements.csv").absolute())
        session = Session(archive, saved, Path(scratch))
        session.warm_up()
        server = uvicorn.Server(uvicorn.Config(create_app(session), lifespan="off", ws="none", log_level="error"))
        announce(f"http://{HOST}:{listener.getsockname()[1]}/")
        # uvicorn raises the signal again once it has stopped; this lets the scratch folder be removed first.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            server.run([listener])

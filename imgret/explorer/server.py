"""The page's HTTP server, on loopback only."""

import secrets
import signal
import socket
import tempfile
import webbrowser
from collections.abc import Awaitable, Callable
from contextlib import suppress
from importlib import resources
from pathlib import Path
from typing import Any

import uvicorn
from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from imgret.api.archive import Archive
from imgret.errors import ImgretError, InputError, ServerError
from imgret.explorer.messages import JSON_OBJECT, Assessor, Judgement
from imgret.explorer.origin import HOST, OwnOriginOnly
from imgret.explorer.session import Session
from imgret.explorer.uploads import Uploads
from imgret.labels.judgements import Judgements
from imgret.options.serving import ExploreOptions
from imgret.options.spelling import as_keywords

# A request is held in memory whole.
MAX_UPLOAD_BYTES = 128 << 20
MAX_MESSAGE_BYTES = 1 << 20
_SHOWN_PROBLEMS = 3
# Far too many to guess.
_TOKEN_BYTES = 18

Endpoint = Callable[[Request], Awaitable[Response]]


class TooLargeError(InputError):
    """A request's body is past its limit."""


def serve(archive: Archive, options: ExploreOptions, announce: Callable[[str], None]) -> None:
    """Run until Ctrl-C. `announce` gets the page's address."""
    archive.snapshot().require_tiles()
    judgements = Judgements(
        Path(options.judgements or archive.folder / "judgements.csv").absolute()
    )
    with (
        _listen(options.port) as listener,
        tempfile.TemporaryDirectory(prefix="imgret-") as scratch,
    ):
        session = Session(archive, judgements, Uploads(Path(scratch)))
        session.warm_up()
        token = secrets.token_urlsafe(_TOKEN_BYTES)
        app = create_app(session, token)
        config = uvicorn.Config(app, lifespan="off", ws="none", log_level="error")
        url = f"http://{HOST}:{listener.getsockname()[1]}/{token}/"
        announce(url)
        if options.browser:
            _open_browser(url, Path(scratch))
        # uvicorn raises the signal again once it has stopped. The scratch folder must go first.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _open_browser(url: str, private: Path) -> None:
    """By way of a file, since every user of the machine can read a program's arguments."""
    page = private / "open.html"
    page.write_text(f'<meta http-equiv="refresh" content="0; url={url}">')
    webbrowser.open(page.as_uri())


def _listen(port: int) -> socket.socket:
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        raise ServerError(
            f"Port {port} cannot be used ({error.strerror}). "
            "Choose another --port, or leave it out."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def create_app(session: Session, token: str) -> Starlette:
    async def upload(request: Request) -> Response:
        content = await _body(request, MAX_UPLOAD_BYTES)
        name = request.query_params.get("name", "")
        return JSONResponse(
            {"upload": await run_in_threadpool(session.uploads.save, name, content)}
        )

    options = JSON_OBJECT.validate_json
    routes = [
        _get("archive", session.overview),
        _get("scenes", session.scenes, text=""),
        _get("scenes/{key}", session.scene),
        _get("scenes/{key}/{out:int}/{x:int}/{y:int}.png", session.map_square, view="auto"),
        _get("tiles/{tile}.png", session.thumbnail, view="auto"),
        _get("views/{shown}.png", session.picture, view="auto"),
        Route("/api/upload", upload, methods=["POST"]),
        _post("search", session.search, options),
        _post("export/{kind}", session.export, options),
        _post("watch", session.watch, options),
        _post("judged", session.judged, Assessor.model_validate_json),
        _post("judge", session.judge, Judgement.model_validate_json),
        _post("evaluate", session.evaluate, Assessor.model_validate_json),
        Mount(
            "/leaflet", StaticFiles(directory=str(resources.files("xstatic.pkg.leaflet") / "data"))
        ),
        Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
    ]
    return Starlette(
        routes=[Mount(f"/{token}", routes=routes)],
        middleware=[Middleware(OwnOriginOnly, token)],
        exception_handlers={ImgretError: _refusal, OSError: _refusal, ValidationError: _refusal},
    )


def _get(path: str, work: Callable[..., Any], **defaults: str) -> Route:
    async def endpoint(request: Request) -> Response:
        given = {name: request.query_params.get(name, value) for name, value in defaults.items()}
        result = await run_in_threadpool(work, **request.path_params, **given)
        return _response(result, "image/png")

    return Route(f"/api/{path}", endpoint)


def _post(path: str, work: Callable[..., Any], parse: Callable[[bytes], Any]) -> Route:
    async def endpoint(request: Request) -> Response:
        message = parse(await _body(request, MAX_MESSAGE_BYTES))
        result = await run_in_threadpool(work, *request.path_params.values(), message)
        return _response(result, "application/octet-stream")

    return Route(f"/api/{path}", endpoint, methods=["POST"])


def _response(result: Any, media_type: str) -> Response:
    if isinstance(result, bytes):
        return Response(result, media_type=media_type)
    return JSONResponse(result)


async def _body(request: Request, limit: int) -> bytes:
    refusal = TooLargeError(
        f"That is more than the limit of {limit >> 20} MB. Cut a smaller patch."
    )
    if int(request.headers.get("content-length", 0)) > limit:
        raise refusal
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > limit:
            raise refusal
    return bytes(body)


def _refusal(_: Request, error: Exception) -> Response:
    text = as_keywords(str(error))
    if isinstance(error, ValidationError):
        problems = error.errors()[:_SHOWN_PROBLEMS]
        text = "; ".join(f"{'.'.join(map(str, one['loc']))}: {one['msg']}" for one in problems)
    return JSONResponse({"error": text}, 413 if isinstance(error, TooLargeError) else 400)

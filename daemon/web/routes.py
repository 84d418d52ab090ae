"""The page's addresses."""

import asyncio
import mimetypes
import sqlite3
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field, ValidationError
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from specvigil.common.errors import InputError
from specvigil.daemon.commands import Acknowledge, Command, Shelve
from specvigil.daemon.recorder import RecorderStoppedError
from specvigil.daemon.records import to_json
from specvigil.daemon.status import faults, status_json
from specvigil.daemon.web import metrics, views
from specvigil.daemon.web.views import PageSource

STATIC = Path(__file__).with_name("static")


class Window(BaseModel):
    """Which of an instrument's records the page asks for."""

    count: Annotated[int, Field(ge=1, le=5000)] = 300
    after: Annotated[int, Field(ge=0, lt=2**63)] = 0


def _json(body: object, status: int = 200) -> Response:
    return Response(to_json(body), status, media_type="application/json")


def _refused(_: Request, error: Exception) -> Response:
    if isinstance(error, ValidationError):
        found = (f"{'.'.join(map(str, e['loc'])) or 'body'}: {e['msg']}" for e in error.errors())
        return _json({"error": "; ".join(found)}, 400)
    return _json({"error": str(error)}, 400 if isinstance(error, InputError) else 503)


def _file(address: str, path: Path) -> Route:
    folder = StaticFiles(directory=path.parent)

    async def send(request: Request) -> Response:
        return await folder.get_response(path.name, request.scope)

    return Route(address, send)


def _plotly_script() -> Path:
    """Found without importing plotly, whose Python the daemon has no use for."""
    package = find_spec("plotly")
    assert package and package.origin
    return Path(package.origin).with_name("package_data") / "plotly.min.js"


def _command(source: PageSource, schema: type[Command]) -> Route:
    async def carry_out(request: Request) -> Response:
        command = schema.model_validate_json(await request.body())
        who = f"page at {request.client.host}" if request.client else "page"
        answer = source.send_command(command, who)
        # Shielded, as the recorder cannot answer a future that has been cancelled.
        return _json({"answer": await asyncio.shield(asyncio.wrap_future(answer))})

    return Route(f"/api/{schema.name}", carry_out, methods=["POST"])


def application(source: PageSource) -> Starlette:
    """The page, its data, its commands, and the addresses for monitors."""

    def status(request: Request) -> Response:
        return _json(status_json(source.present) | {"role": request.scope["role"]})

    def instrument(request: Request) -> Response:
        window = Window.model_validate(dict(request.query_params))
        if not (found := source.instruments.get(request.path_params["name"])):
            return _json({"error": "there is no such instrument"}, 404)
        return _json(views.detail(source.data_dir, found, window.count, window.after))

    def health(_: Request) -> Response:
        found = faults(source.present)
        return _json({"healthy": not found, "faults": found}, 503 if found else 200)

    def liveness(_: Request) -> Response:
        moving = source.present.moving
        return _json({"moving": moving}, 200 if moving else 503)

    def measures(_: Request) -> Response:
        return Response(metrics.exposition(source.present), media_type=metrics.CONTENT_TYPE)

    mimetypes.add_type("text/javascript", ".js")  # Windows's registry may call it plain text
    expected = (ValidationError, InputError, RecorderStoppedError, sqlite3.Error, ClientDisconnect)
    return Starlette(
        routes=[
            _file("/", STATIC / "index.html"),
            _file("/static/plotly.js", _plotly_script()),
            Mount("/static", StaticFiles(directory=STATIC)),
            Route("/api/status", status),
            Route("/api/instruments/{name}", instrument),
            _command(source, Acknowledge),
            _command(source, Shelve),
            Route("/healthz", health),
            Route("/livez", liveness),
            Route("/metrics", measures),
        ],
        exception_handlers=dict.fromkeys(expected, _refused),
    )

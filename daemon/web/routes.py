"""The page's addresses."""

import asyncio
import mimetypes
import sqlite3
from datetime import datetime, timedelta
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AwareDatetime, BaseModel, Field, ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from specvigil.common.errors import InputError
from specvigil.daemon import commands
from specvigil.daemon.journal.lookup import JournalLookup
from specvigil.daemon.journal.reader import NEWEST, Span
from specvigil.daemon.outputs.output import SendCommand
from specvigil.daemon.present import Present
from specvigil.daemon.processing.instrument import Instrument
from specvigil.daemon.recorder import RecorderStoppedError
from specvigil.daemon.records import from_nanoseconds, to_json
from specvigil.daemon.status import faults, status_json
from specvigil.daemon.web import metrics, overview, views
from specvigil.daemon.web.downloads import download
from specvigil.daemon.web.event_list import Topic, list_events
from specvigil.daemon.web.result_view import result_view
from specvigil.daemon.web.trends import trends
from specvigil.daemon.web.views import PageSource

STATIC = Path(__file__).with_name("static")
COMMANDS = (
    commands.Acknowledge,
    commands.Shelve,
    commands.TakeReference,
    commands.Measure,
    commands.Maintenance,
    commands.RunCheck,
    commands.BeginRun,
    commands.EndRun,
    commands.EnterLaboratoryValues,
)
LATEST = 300  # records in the span that the page opens with
Word = Annotated[str, Field(pattern=r"^[^\x00]+$")]  # any text that a command line can carry


class Times(BaseModel):
    """A span of the journal, which may lack either end."""

    since: AwareDatetime | None = None
    until: AwareDatetime | None = None


class Window(Times):
    """What the page asks of an instrument's past. `latest` stands for a recent `since`."""

    latest: bool = False
    topics: list[Topic] = []
    events: Annotated[int, Field(ge=1, le=5000)] = 100


class Export(Times):
    """What the page asks to download of a span."""

    kind: Literal["result", "reading", "spectra", "stage", "alarm", "health", "audit"]
    run: Word | None = None


class Report(BaseModel):
    """The runs of which the page asks for a report."""

    runs: Annotated[list[Word], Field(min_length=1)]


def _json(body: object, status: int = 200) -> Response:
    return Response(to_json(body), status, media_type="application/json")


def _refused(_: Request, error: Exception) -> Response:
    if isinstance(error, ValidationError):
        return _json({"error": commands.describe_mistakes(error)}, 400)
    return _json({"error": str(error)}, 400 if isinstance(error, InputError) else 503)


def _file(address: str, path: Path) -> Route:
    folder = StaticFiles(directory=path.parent)

    async def send(request: Request) -> Response:
        return await folder.get_response(path.name, request.scope)

    return Route(address, send)


def _plotly_script() -> Path:
    """Find Plotly's script without importing its Python, which the daemon does not need."""
    package = find_spec("plotly")
    assert package and package.origin
    return Path(package.origin).with_name("package_data") / "plotly.min.js"


def _command(send_command: SendCommand, schema: type[commands.Command]) -> Route:
    async def carry_out(request: Request) -> Response:
        command = schema.model_validate_json(await request.body())
        who = f"page at {request.client.host}" if request.client else "page"
        answer = send_command(command, who)
        # Shielded, as the recorder cannot answer a future that has been cancelled.
        return _json({"answer": await asyncio.shield(asyncio.wrap_future(answer))})

    return Route(f"/api/{schema.name}", carry_out, methods=["POST"])


def _start_of_latest(journal: JournalLookup, instrument: str) -> datetime | None:
    times = [journal.earliest_of_last(kind, instrument, LATEST) for kind in ("result", "reading")]
    first = min(filter(None, times), default=None)
    return from_nanoseconds(first) - timedelta(milliseconds=1) if first else None


def _journal_routes(source: PageSource) -> list[Route]:
    station_file = str(source.station_file.absolute())

    def named(request: Request) -> Instrument:
        if found := source.instruments().get(name := request.path_params["name"]):
            return found
        raise InputError(f"there is no instrument {name!r}")

    def instrument(request: Request) -> Response:
        with JournalLookup(source.data_dir) as journal:
            return _json(views.detail(journal, named(request)))

    def past(request: Request) -> Response:
        name, asked = named(request).name, request.query_params
        window = Window.model_validate({**asked, "topics": asked.getlist("topics")})
        with JournalLookup(source.data_dir) as journal, overview.opened(source.data_dir) as db:
            since = _start_of_latest(journal, name) if window.latest else window.since
            span = Span(name, since, window.until)
            done, last = overview.summarised(db), journal.last("records")
            return _json(
                {"since": since, "summarised": done / last if last - done > overview.PAGE else 1}
                | trends(db, journal, name, span.values()[1:])
                | list_events(db, journal, span, window.topics, window.events)
            )

    def result(request: Request) -> Response:
        with JournalLookup(source.data_dir) as journal:
            return _json(result_view(journal, min(request.path_params["position"], NEWEST)))

    def of_span(command: str, schema: type[Times], web_page: bool = False) -> Route:
        async def send(request: Request) -> Response:
            asked = schema.model_validate_json(await request.body())
            options = asked.model_dump(mode="json", exclude_none=True)
            options["instrument"] = named(request).name
            words = [f"--{key}={value}" for key, value in options.items()]
            return await run_in_threadpool(download, [command, station_file, *words], web_page)

        return Route(f"/api/instruments/{{name}}/{command}", send, methods=["POST"])

    async def report(request: Request) -> Response:
        words = [f"--run={name}" for name in Report.model_validate_json(await request.body()).runs]
        return await run_in_threadpool(download, ["report", station_file, *words], web_page=True)

    return [
        Route("/api/report", report, methods=["POST"]),
        Route("/api/instruments/{name}", instrument),
        Route("/api/instruments/{name}/past", past),
        of_span("export", Export),
        of_span("shift-report", Times, web_page=True),
        Route("/api/results/{position:int}", result),
    ]


def application(source: PageSource, present: Present, send_command: SendCommand) -> Starlette:
    """The page, its data, its commands, and the addresses for monitors."""

    def status(request: Request) -> Response:
        access = {key: request.scope[key] for key in ("role", "private")}
        return _json(status_json(present) | access)

    def health(_: Request) -> Response:
        found = faults(present)
        return _json({"healthy": not found, "faults": found}, 503 if found else 200)

    def liveness(_: Request) -> Response:
        moving = present.moving
        return _json({"moving": moving}, 200 if moving else 503)

    def prometheus(_: Request) -> Response:
        return Response(metrics.exposition(present), media_type=metrics.CONTENT_TYPE)

    mimetypes.add_type("text/javascript", ".js")  # Windows's registry may call it plain text
    expected = (ValidationError, InputError, RecorderStoppedError, sqlite3.Error, ClientDisconnect)
    return Starlette(
        routes=[
            _file("/", STATIC / "index.html"),
            _file("/static/plotly.js", _plotly_script()),
            Mount("/static", StaticFiles(directory=STATIC)),
            Route("/api/status", status),
            *_journal_routes(source),
            *(_command(send_command, schema) for schema in COMMANDS),
            Route("/healthz", health),
            Route("/livez", liveness),
            Route("/metrics", prometheus),
        ],
        exception_handlers=dict.fromkeys(expected, _refused),
    )

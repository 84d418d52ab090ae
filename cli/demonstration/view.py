"""The demo's results in the terminal: a live table, or plain lines when output is redirected."""

import sys
from collections.abc import Iterator
from typing import NamedTuple, Self

from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from specvigil.daemon.events import AlarmChange, CheckResult, Health, Result
from specvigil.daemon.present import Present
from specvigil.daemon.service import Daemon
from specvigil.daemon.status import list_values
from specvigil.daemon.web.tokens import address, link

COLOURS = {"good": "green", "uncertain": "yellow", "bad": "red", "passed": "green", "failed": "red"}


class Row(NamedTuple):
    """One line of the table."""

    time: str
    place: str
    status: str
    values: str


def _rows(present: Present) -> Iterator[Row]:
    for name in present.drivers:
        for health in present.events(Health, name):
            if health.state == "function_check":
                time = f"{health.time.astimezone():%H:%M:%S}"
                yield Row(time, name, "paused", "; ".join(health.reasons))
        for check in present.events(CheckResult, name):
            time = f"{check.time.astimezone():%H:%M:%S}"
            yield Row(time, f"{name} {check.name}", check.outcome, check.message)
        for result in present.events(Result, name):
            prediction = result.prediction
            yield Row(
                f"{result.time.astimezone():%H:%M:%S}",
                f"{name} {result.point or ''}".strip(),
                prediction.status,
                "; ".join(filter(None, [list_values(prediction), *prediction.reasons])),
            )


class View:
    """Shows a running daemon in the terminal."""

    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon
        self._console = Console(highlight=False, markup=False)
        self._live = Live(console=self._console, auto_refresh=False)
        self._shown: set[str] = set()

    def __enter__(self) -> Self:
        station = self._daemon.station
        web, mqtt = station.settings.web, station.settings.mqtt
        assert web and mqtt
        # The link holds a token, which no log should.
        page = link(web, station.data_dir) if sys.stderr.isatty() else address(web)
        lines = [
            "Simulated instruments, real drivers, and models trained on simulation. Ctrl-C stops.",
            f"Live page: {page}",
            f"MQTT:      {mqtt.url}, topics specvigil/demo/#",
            f"Station:   {station.path}",
            "Try `specvigil maintenance`, `validate` or `measure` on it, from another terminal.",
        ]
        print("\n".join(lines), file=sys.stderr)
        if self._console.is_terminal:
            self._live.start()
        return self

    def __exit__(self, kind: object, *_: object) -> bool:
        self._live.stop()
        return kind is BrokenPipeError

    def update(self) -> None:
        """Show the latest values and the alarms."""
        present = self._daemon.present
        rows = list(_rows(present))
        alarms = [
            f"alarm {alarm.name} ({alarm.instrument}): {alarm.message}"
            for alarm in present.events(AlarmChange)
            if alarm.active
        ]
        if self._console.is_terminal:
            table = Table("Time", "Sample", "Status", "Latest values", box=None)
            for row in rows:
                verdict = Text(row.status, COLOURS.get(row.status, ""))
                table.add_row(row.time, row.place, verdict, Text(row.values))
            self._live.update(
                Group("", table, *(Text(a, "bold red") for a in alarms)), refresh=True
            )
            return
        lines = [
            f"{row.time}  {row.place:15} {row.status:9}  {row.values}" for row in rows
        ] + alarms
        for line in lines:
            if line not in self._shown:
                print(line, flush=True)
        self._shown = set(lines)

"""The demo's results in the terminal: a live table, or plain lines when output is redirected."""

import sys
from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple, Self

from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from specvigil.daemon.service import Daemon
from specvigil.daemon.web.tokens import link

COLOURS = {"good": "green", "uncertain": "yellow", "bad": "red"}
UNITS = {"water_pct": "water {:z.2f} %", "mass_g": "mass {:.2f} g", "brix": "sugar {:.1f} Brix"}


class Row(NamedTuple):
    time: str
    place: str
    status: str
    values: str


def _value(name: str, value: float | str) -> str:
    if isinstance(value, str):
        return value
    return UNITS[name].format(value) if name in UNITS else f"{name} {value / 1e4:.1f} %"  # from ppm


def _rows(status: dict[str, Any]) -> Iterator[Row]:
    for name, instrument in status["instruments"].items():
        for body in instrument["results"] + instrument["readings"]:
            values = ", ".join(_value(*item) for item in body.get("values", {}).items())
            yield Row(
                f"{datetime.fromisoformat(body['time']).astimezone():%H:%M:%S}",
                f"{name} {body.get('point') or ''}".strip(),
                body.get("status", ""),
                "; ".join(filter(None, [values, *body.get("reasons", [])])),
            )


class View:
    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon
        self._console = Console(highlight=False, markup=False)
        self._live = Live(console=self._console, auto_refresh=False)
        self._shown: set[str] = set()

    def __enter__(self) -> Self:
        plan, page = self._daemon.plan, self._daemon.page_url
        if plan.station.web and sys.stderr.isatty():  # the link holds a token, which no log should
            page = link(plan.station.web, self._daemon.data_dir)
        lines = [
            "Simulated instruments, real drivers, and models trained on simulation. Ctrl-C stops.",
            f"Live page: {page}",
            f"MQTT:      {plan.station.mqtt and plan.station.mqtt.url}, topics specvigil/demo/#",
            f"Station:   {plan.path}",
        ]
        print("\n".join(lines), file=sys.stderr)
        if self._console.is_terminal:
            self._live.start()
        return self

    def __exit__(self, kind: object, *_: object) -> bool:
        self._live.stop()
        return kind is BrokenPipeError

    def update(self) -> None:
        status = self._daemon.status()
        rows = list(_rows(status))
        alarms = [
            f"alarm {alarm['name']} ({alarm['instrument']}): {alarm['message']}"
            for alarm in status["alarms"]
            if alarm["active"]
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
            f"{row.time}  {row.place:12} {row.status:9}  {row.values}" for row in rows
        ] + alarms
        for line in lines:
            if line not in self._shown:
                print(line, flush=True)
        self._shown = set(lines)

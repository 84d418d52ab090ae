"""Sets up the simulators and a station for them, and runs the daemon on it."""

import logging
import os
import threading
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlencode
from urllib.request import urlopen

from specvigil.cli.demonstration.broker import embedded_broker, free_port
from specvigil.cli.demonstration.retrain import model_path
from specvigil.cli.demonstration.rocks import wet_rocks
from specvigil.cli.demonstration.view import View
from specvigil.common.errors import InputError
from specvigil.common.system import stopping_on_request
from specvigil.daemon.commands import TakeReference
from specvigil.daemon.loading import load_station
from specvigil.daemon.service import Daemon, DaemonError
from specvigil.drivers.driver import ReferenceKind
from specvigil.simulators.device import Simulator
from specvigil.simulators.laboratory import Laboratory, toml_table
from specvigil.simulators.manifold import FLUSH_SECONDS, SPAN_GAS, STREAM_MEANS
from specvigil.simulators.training import APPLE_SCANS

MARK = "# Written by `specvigil demo`. Its instruments and its models' training are simulated.\n"
SIMULATORS = {"rock": "xds", "balance": "balance", "gas": "opus", "fruit": "usb2000-serial"}
SPEED = 80  # a rock wets in 75 s
KEYS: dict[str, dict[str, object]] = {
    "rock": {"interval": 0.2, "settle": 0.1, "water_bands": False},
    "balance": {"interval": 0.5},
    "gas": {},
    "fruit": {"average": APPLE_SCANS, "reference": {"signal": "reflectance", "max_age": 3e7}},
}
BOTTLE = {"schedule": "*/2 * * * *", "tolerance": {"methane": 4000}}
STREAMS: dict[str, object] = {
    "interval": 0.5,
    "readings": [],
    "sampling": {"actuator": "valves", "settle": 8 * FLUSH_SECONDS / SPEED},
    "stream": [{"name": name, "scans": 2} for name in STREAM_MEANS],
    "check": [
        {"name": "zero", "kind": "zero", "position": "zero", **BOTTLE},
        {"name": "span", "kind": "span", "position": "span", **BOTTLE}
        | {"values": {"methane": SPAN_GAS["methane"]}},
    ],
}
ALARMS: list[dict[str, object]] = [
    {"name": "rock-saturated", "instrument": "rock", "value": "stage", "kind": "class"}
    | {"classes": ["saturated"], "point": "high", "priority": "medium"},
    {"name": "methane-high", "instrument": "gas", "value": "methane", "kind": "high"}
    | {"limit": 46, "deadband": 1, "unit": "%"},
]


def run_demo(
    duration: float | None, folder: Path | None, mqtt: str | None, influx: str | None, bucket: str
) -> None:
    """Run the simulators and a station for them, until it is stopped."""
    with ExitStack() as stack:
        if folder is None:
            scratch = TemporaryDirectory(prefix="specvigil-demo-", ignore_cleanup_errors=True)
            folder = Path(stack.enter_context(scratch))
        station = folder / "station.toml"
        if station.exists() and not station.read_bytes().startswith(MARK.strip().encode()):
            raise InputError(f"{station} is not the demo's. Choose another --data-dir")
        laboratory = Laboratory(folder / "demo-exports", SPEED, interval=0.5)
        simulators = {
            name: stack.enter_context(laboratory.build(kind)) for name, kind in SIMULATORS.items()
        }
        plant = Laboratory(laboratory.folder, SPEED)  # a second gas cell, behind valves
        ftir, valves = (stack.enter_context(plant.build(kind)) for kind in ("opus", "manifold"))
        servers: dict[str, dict[str, object]] = {"mqtt": {"url": mqtt}}
        if not mqtt:
            servers["mqtt"] = {"url": stack.enter_context(embedded_broker()), "protocol": "3.1.1"}
        servers["web"] = {"port": free_port()}
        if influx:
            servers["influx"] = {
                "url": influx,
                "bucket": bucket,
                "org": os.getenv("INFLUX_ORG", ""),
            }
            if os.getenv("INFLUX_TOKEN"):
                servers["influx"]["token_env"] = "INFLUX_TOKEN"
        text = _station(simulators, servers) + _streams(ftir, valves)
        station.write_text(text, encoding="utf-8")
        loaded = load_station(station)
        if loaded.settings.influx:
            _create_database(loaded.settings.influx.url, bucket)
        try:
            _run(Daemon(loaded), duration, simulators["fruit"], laboratory)
        except DaemonError as error:
            raise SystemExit(f"specvigil: {error}") from error


def _station(simulators: Mapping[str, Simulator], servers: Mapping[str, dict[str, object]]) -> str:
    tables = [
        toml_table("[station]", {"name": "demo", "data_dir": "demo-state"}),
        toml_table("[journal]", {"max_size_mb": 200}),
    ]
    for name, simulator in simulators.items():
        models = [] if name == "balance" else [str(model_path(name))]
        keys = {"name": name, **simulator.settings(), **KEYS[name], "models": models}
        tables.append(toml_table("[[instrument]]", keys))
    tables += [toml_table("[[alarm]]", alarm) for alarm in ALARMS]
    tables += [toml_table(f"[{name}]", keys) for name, keys in servers.items()]
    return "\n".join([MARK, *tables])


def _streams(ftir: Simulator, valves: Simulator) -> str:
    """An analyser that switches among three streams, and checks itself every two minutes."""
    cell = {"name": "streams", **ftir.settings(), **STREAMS, "models": [str(model_path("gas"))]}
    actuator = {"name": "valves", **valves.settings(), "rest": "stream1"}
    return "\n".join(["", toml_table("[[instrument]]", cell), toml_table("[[actuator]]", actuator)])


def _create_database(url: str, name: str) -> None:
    """On InfluxDB 1. Where it fails, the daemon says what its writes need."""
    quoted = name.replace("\\", "\\\\").replace('"', '\\"')
    with suppress(OSError):
        urlopen(f"{url}/query", urlencode({"q": f'CREATE DATABASE "{quoted}"'}).encode(), 2).close()


def _run(daemon: Daemon, duration: float | None, fruit: Simulator, laboratory: Laboratory) -> None:
    ended = threading.Event()
    researcher = threading.Thread(target=wet_rocks, args=(daemon, laboratory.rock, SPEED, ended))

    def attend() -> None:
        while not daemon.present.drivers:
            if ended.wait(0.01):
                return
        _take_references(daemon, fruit)
        try:
            with View(daemon) as view:
                while not ended.wait(0.2):
                    view.update()
                    _clear_old(laboratory.folder)
        finally:
            daemon.stop()  # as when the pipe that it prints to has closed

    logging.getLogger("specvigil").setLevel(logging.WARNING)
    attendant = threading.Thread(target=attend, name="view")
    attendant.start()
    researcher.start()
    try:
        with stopping_on_request(daemon.stop):
            daemon.run(duration)
    finally:
        ended.set()
        attendant.join()
        researcher.join()


def _take_references(daemon: Daemon, fruit: Simulator) -> None:
    """As an operator would: cover the probe, show it the white tile, then let the apples by."""
    fruit.view = "dark"
    steps: list[tuple[ReferenceKind, str]] = [("dark", "reference"), ("reference", "sample")]
    for kind, then in steps:
        taken = daemon.command(TakeReference(instrument="fruit", kind=kind), "demo")
        # Called on the instrument's own thread, so before whatever it measures next.
        taken.add_done_callback(lambda _, view=then: setattr(fruit, "view", view))  # type: ignore[misc]


def _clear_old(exports: Path) -> None:
    for file in sorted(exports.glob("*/*.da"), key=lambda file: file.stat().st_mtime)[:-3]:
        file.unlink()

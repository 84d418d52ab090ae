"""Sets up the simulators and a station for them, and runs the daemon on it."""

import logging
import os
import threading
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlencode
from urllib.request import urlopen

from specvigil.cli.demonstration.broker import embedded_broker, free_port
from specvigil.cli.demonstration.rocks import wet_rocks
from specvigil.cli.demonstration.station_text import (
    FIRST_WORDS,
    SIMULATORS,
    SPEED,
    station_text,
    streams_text,
)
from specvigil.cli.demonstration.view import View
from specvigil.common.errors import InputError
from specvigil.common.system import stopping_on_request
from specvigil.daemon.commands import TakeReference
from specvigil.daemon.loading import load_station
from specvigil.daemon.service import Daemon, DaemonError
from specvigil.drivers.driver import ReferenceKind
from specvigil.simulators.device import Simulator
from specvigil.simulators.laboratory import Laboratory


def run_demo(
    duration: float | None, folder: Path | None, mqtt: str | None, influx: str | None, bucket: str
) -> None:
    """Run the simulators and a station for them, until it is stopped."""
    with ExitStack() as stack:
        if folder is None:
            scratch = TemporaryDirectory(prefix="specvigil-demo-", ignore_cleanup_errors=True)
            folder = Path(stack.enter_context(scratch))
        station = folder / "station.toml"
        if station.exists() and not station.read_bytes().startswith(FIRST_WORDS.encode()):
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
        text = station_text(simulators, servers) + streams_text(ftir, valves)
        station.write_text(text, encoding="utf-8")
        loaded = load_station(station)
        if loaded.settings.influx:
            _create_database(loaded.settings.influx.url, bucket)
        try:
            _run(Daemon(loaded), duration, simulators["fruit"], laboratory)
        except DaemonError as error:
            raise SystemExit(f"specvigil: {error}") from error


def _create_database(url: str, name: str) -> None:
    """Create a database on InfluxDB 1. Where that fails, the daemon says what its writes need."""
    quoted = name.replace("\\", "\\\\").replace('"', '\\"')
    with suppress(OSError):
        urlopen(f"{url}/query", urlencode({"q": f'CREATE DATABASE "{quoted}"'}).encode(), 2).close()


def _run(daemon: Daemon, duration: float | None, fruit: Simulator, laboratory: Laboratory) -> None:
    ended = threading.Event()
    wetting = threading.Thread(target=wet_rocks, args=(daemon, laboratory.rock, SPEED, ended))

    def show() -> None:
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
    viewer = threading.Thread(target=show, name="view")
    viewer.start()
    wetting.start()
    try:
        with stopping_on_request(daemon.stop):
            daemon.run(duration)
    finally:
        ended.set()
        viewer.join()
        wetting.join()


def _take_references(daemon: Daemon, fruit: Simulator) -> None:
    """Take the fruit probe's dark and white spectra, and then show it the apples."""
    fruit.view = "dark"
    steps: list[tuple[ReferenceKind, str]] = [("dark", "reference"), ("reference", "sample")]
    for kind, then in steps:
        taken = daemon.command(TakeReference(instrument="fruit", kind=kind), "demo")
        # Called on the instrument's own thread, so before whatever it measures next.
        taken.add_done_callback(lambda _, view=then: setattr(fruit, "view", view))  # type: ignore[misc]


def _clear_old(exports: Path) -> None:
    for file in sorted(exports.glob("*/*.da"), key=lambda file: file.stat().st_mtime)[:-3]:
        file.unlink()

"""The plant's tutorial, run from its own page with the installed wheel."""

import csv
import math
import re
import subprocess
from contextlib import suppress

import pytest

from specvigil.daemon.host.mailbox import NotRunningError, ask
from specvigil.simulators.manifold import STREAM_MEANS
from support.command import eventually
from support.modbus import Plc
from support.needs import program
from support.servers import free_port, listening
from support.tutorial import Tutorial

pytestmark = pytest.mark.xdist_group("product")
STREAMS = list(STREAM_MEANS)


def three_ports():
    """The simulator takes them in a row."""
    while True:
        ports = [free_port() for _ in range(3)]
        if ports == list(range(ports[0], ports[0] + 3)):
            return dict(zip((8761, 8762, 8763), ports, strict=True))


def is_of(stream, methane, leak=0.0):
    """The streams wander by 45 % at most."""
    mean = STREAM_MEANS[stream][0]
    return 0.5 * mean < methane < 1.5 * mean + leak


@pytest.mark.timeout(600)
def test_plant(from_wheel, tmp_path):
    program("mbpoll")
    folder, ports = tmp_path / "work", three_ports()
    ports |= {5020: free_port(), 8750: free_port()}

    def status():
        with suppress(NotRunningError):
            return ask(folder / "state", "status")

    def cell():
        return status()["instruments"]["cell1"]

    def alarms():
        standing = {(a["name"], a["point"]) for a in status()["alarms"] if a["active"]}
        return {alarm for alarm in standing if alarm[0] != "methane-high"}

    def all_streams(wanted):
        return [(r["status"], r["current"]) for r in cell()["results"]] == [(wanted, True)] * 3

    with Tutorial("plant", folder, from_wheel.environ, ports) as page:
        page.follow("Describe the sampling system")
        eventually(lambda: listening(ports[8763]))
        assert "it rests at stream1" in page.follow("Start")
        eventually(status)
        assert page.follow("Commission").count("passed") == 2

        eventually(lambda: all_streams("good"))
        read = re.findall(r"^\[1\d0\]:\s+(\S+)", page.follow("Read the streams"), re.MULTILINE)
        assert all(is_of(s, float(value)) for s, value in zip(STREAMS, read, strict=True))
        assert not alarms()

        page.follow("A leaking valve")
        assert alarms() == {("check-failed", "zero")}
        eventually(lambda: all_streams("uncertain"))

        page.follow("An empty bottle")
        eventually(lambda: all_streams("good"))
        assert alarms() == {("check-incomplete", "span")}

        page.follow("Lost flow")
        eventually(lambda: alarms() >= {("no-flow", stream) for stream in STREAMS})
        assert math.isnan(Plc(ports[5020]).number(110))

        page.follow("A crash in mid-purge")
        eventually(lambda: all_streams("good"))
        with page.shell("specvigil reference station.toml", stderr=subprocess.DEVNULL):

            def purged():
                last = cell()["nonprocess"][-1]["values"].get("methane", math.inf)
                return cell()["health"]["state"] == "function_check" and last < 20_000

            eventually(purged)
            page.kill()
        page.follow("Recover")
        eventually(status)
        eventually(lambda: all_streams("good"))
        assert alarms() == {("job-interrupted", None), ("check-incomplete", "span")}

        printed = page.follow("Review")
    assert "zero, methane: 2 of 3 passed" in printed
    rows = list(csv.DictReader(printed[printed.index("seq,") :].splitlines()))
    measured = [row for row in rows if row["methane"]]
    assert len(measured) >= 12
    assert all(is_of(row["point"], float(row["methane"]), leak=45_000) for row in measured)
    # The span gas has as much methane as the first stream may, but no stream has all of its gases.
    span = {"methane": 400_000, "ethane": 150_000, "co2": 150_000}
    assert not any(all(abs(float(row[gas]) - span[gas]) < 5000 for gas in span) for row in measured)

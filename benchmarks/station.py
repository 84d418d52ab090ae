"""The daemon as a process, with real Mosquitto and InfluxDB: `python -m benchmarks.station`."""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import numpy as np
import psutil

from benchmarks import modbus
from benchmarks.common import DATA, load, show
from specvigil.analysis.training import train
from support.command import eventually
from support.servers import InfluxDB, Mosquitto, Nginx, Subscriber, free_port
from support.station import Station

SPECTRA = DATA / "gas_mixtures" / "test.csv.gz"
RECIPE = """about = "As the peer's pipeline"
steps = [{ step = "savgol", window = 15, order = 2, derivative = 1 }, { step = "snv" }]
regression = [{ step = "pls", components = 8 }]
"""


class Setup:
    def __init__(self, folder, broker, influx):
        self.folder, self.broker, self.influx = folder, broker, influx
        (folder / "recipe.toml").write_text(RECIPE)
        table = load("gas_mixtures/train.csv.gz", "1/cm", "absorbance")
        train(table, ["methane"], str(folder / "recipe.toml")).save(folder / "gas.model")

    def station(self, name, count, interval, **tables):
        self.influx.query(f"CREATE DATABASE {name}")
        played = {"driver": "replay", "path": SPECTRA, "unit": "1/cm", "signal": "absorbance"}
        played |= {"loop": True, "interval": interval, "models": [self.folder / "gas.model"]}
        return Station(
            self.folder / name,
            instrument=[played | {"name": f"cell{n}"} for n in range(count)],
            mqtt={"url": self.broker.url},
            influx={"url": self.influx.url, "bucket": name},
            **tables,
        )

    def script(self):
        """Its client knows only the newer write address, so nginx stands before the database."""
        self.influx.query("CREATE DATABASE script")
        with Nginx(self.folder / "nginx", self.influx) as proxy:
            command = [
                sys.executable,
                "-m",
                "benchmarks.station_peer",
                str(self.broker.port),
                proxy.url,
            ]
            rate, values, count = json.loads(subprocess.check_output(command))
        assert self.influx.query("SELECT count(seq) FROM result", "script")[0]["count"] == count
        return rate, values

    def throughput(self, seconds=15):
        def confirmed():
            counts = station.counts()
            backlog = max(counts["mqtt_backlog"], counts["influx_backlog"])
            return counts["results"] - backlog, time.monotonic()

        with self.station("flat_out", 1, 0) as station:
            eventually(lambda: station.counts()["results"] > 2000)
            before = confirmed()
            time.sleep(seconds)
            after = confirmed()
        rate = (after[0] - before[0]) / (after[1] - before[1])
        ours = [
            row["methane"]
            for row in self.influx.query("SELECT methane FROM result LIMIT 200", "flat_out")
        ]
        peer, values = self.script()
        assert np.allclose(ours, values, atol=1e-6 * np.ptp(ours)), "the answers differ"
        yield (
            "Spectra a second, confirmed",
            f"{rate:,.0f}; the script {peer:,.0f}: {rate / peer:.1f}x",
        )

    def plant(self, seconds=60):
        with self.station("plant", 100, 0.1) as station:
            eventually(lambda: station.counts()["results"] > 1000)
            time.sleep(seconds)
            counts = station.counts()
        polls = counts["results"] + counts["missed_polls"]
        yield "100 instruments at 10 Hz", f"{counts['missed_polls']:,} of {polls:,} polls missed"

    def latency(self, count=3000):
        delays = []

        def receive(_client, _data, message):
            arrived = time.time()
            delays.append(
                arrived - datetime.fromisoformat(json.loads(message.payload)["time"]).timestamp()
            )

        def prepare(client):
            client.on_message = receive

        with self.station("latency", 1, 0.01) as station:
            eventually(lambda: station.counts()["results"] > 100)
            with Subscriber(self.broker.port, "specvigil/+/+/result/#", prepare):
                time.sleep(count / 100)
        median, high = 1000 * np.percentile(delays, [50, 99])
        yield (
            "Spectrum to subscriber at 100 Hz",
            f"median {median:.1f} ms, 99th percentile {high:.1f} ms",
        )

    def small(self, seconds=40):
        with self.station("small", 3, 1, web={"port": free_port()}) as station:
            time.sleep(5)
            process = psutil.Process(station.process.pid)
            share = process.cpu_percent(seconds)
            megabytes = process.memory_info().rss / 1e6
        yield (
            "Three instruments at 1 Hz, with the page",
            f"{megabytes:.0f} MB, {share:.1f} % of a core",
        )

    def modbus(self):
        yield modbus.latency(self)
        yield modbus.ten_clients(self)


@contextmanager
def servers():
    """Start Mosquitto and InfluxDB, and give a Setup that uses them."""
    with (
        tempfile.TemporaryDirectory() as folder,
        Mosquitto(Path(folder, "broker")) as broker,
        InfluxDB(Path(folder, "influx")) as influx,
    ):
        yield Setup(Path(folder), broker, influx)


def main(parts):
    with servers() as setup:
        parts = parts or ["throughput", "plant", "latency", "small", "modbus"]
        show(["Work", "Result"], (row for part in parts for row in getattr(setup, part)()))


if __name__ == "__main__":
    main(sys.argv[1:])

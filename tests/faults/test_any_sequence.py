"""A station is driven through random sequences of files, edits, kills, restores and outages.

After each step, every spectrum that was written has exactly one result, and the broker's retained
topics, `status` and the page agree.
"""

import random
import shutil
import time
from collections import Counter
from contextlib import ExitStack

import pytest

from specvigil.analysis.model import load_model
from specvigil.daemon.history.backup import back_up
from specvigil.daemon.history.changes import swap
from specvigil.daemon.journal.reader import JournalReader, Span
from specvigil.daemon.records import subject
from support.command import eventually
from support.scans import following, write_scan
from support.servers import InfluxDB, Mosquitto, Subscriber, retained
from support.sizes import size
from support.syrup import AXIS, spectra
from support.web import WebStation

STREAM = "specvigil/lab/+/result/sugar/#"


class Plant:
    """A followed folder, a daemon and its servers. `STEPS` lists what can befall them."""

    def __init__(self, folder, syrup, chance, stack):
        self.folder, self.syrup, self.chance = folder, syrup, chance
        keep = f"allow_anonymous true\npersistence true\npersistence_location {folder}/broker/"
        self.broker = stack.enter_context(Mosquitto(folder / "broker", keep))
        self.influx = stack.enter_context(InfluxDB(folder / "influx"))
        self.influx.query("CREATE DATABASE lab")
        self.historian = stack.enter_context(Subscriber(self.broker.port, STREAM, session="plant"))
        self.written, self.rows, self.backups = [], [], []
        self.before_a_restore = set()  # spectra that may have been measured twice
        self.choices = dict.fromkeys(["points", "grader", "second", "renamed", "strict"], False)
        shutil.copy(syrup.model, folder / "sugar.model")
        self.station = WebStation(
            folder,
            mqtt={"url": self.broker.url},
            influx={"url": self.influx.url, "bucket": "lab"},
            **self.tables(),
        )
        stack.callback(self.station.kill)
        self.station.start()

    def tables(self):
        choices = self.choices
        models = ["sugar.model", *([self.syrup.grader] if choices["grader"] else [])]
        points = {"points": {"top": "top*", "low": "low*"}} if choices["points"] else {}
        instruments = [following(self.folder / "in", models, stale_after=3600, **points)]
        if choices["second"]:
            instruments.append(self.syrup.instrument(models=[self.syrup.other], interval=3600))
        alarm = {"name": "sweet" if choices["renamed"] else "high", "instrument": "nir"}
        alarm |= {"value": "sugar", "kind": "high", "limit": 20 if choices["strict"] else 45}
        return {"instrument": instruments, "alarm": [alarm]}

    def next_spectrum(self):
        self.written.append(f"{self.chance.choice(['top', 'low'])}{len(self.written)}")
        return self.written[-1], self.chance.choice([10, 35, 55]), len(self.written)

    def new_file(self, age=0):
        name, sugar, seed = self.next_spectrum()
        write_scan(self.folder / "in" / f"{name}.txt", sugar, seed, time.time() - age)

    def several_files(self):
        for _ in range(self.chance.randint(2, 6)):
            self.new_file()

    def late_file(self):
        self.new_file(age=self.chance.uniform(60, 86400))

    def rewritten_table(self):
        """The table is exported again in another order, with a new row."""
        name, sugar, seed = self.next_spectrum()
        self.rows.append(",".join([name, *(f"{y:.6f}" for y in spectra([sugar], seed)[0])]))
        self.chance.shuffle(self.rows)
        lines = [",".join(["id", *(f"{x:g}" for x in AXIS)]), *self.rows]
        (self.folder / "in" / "table.csv").write_text("\n".join(lines) + "\n")

    def rewritten_file(self):
        if files := sorted((self.folder / "in").glob("*.txt")):
            file = self.chance.choice(files)
            file.write_bytes(file.read_bytes())

    def edit(self):
        choice = self.chance.choice(list(self.choices))
        self.choices[choice] = not self.choices[choice]
        self.station.write(**self.tables())

    def reload(self):
        self.edit()
        self.station.ask("reload")

    def swap(self):
        candidate = self.chance.choice([self.syrup.model, self.syrup.other])
        swap(self.station.path, "sugar", load_model(candidate))

    def kill(self):
        self.several_files()
        time.sleep(self.chance.uniform(0, 0.3))
        self.station.kill()
        self.chance.choice([self.new_file, self.rewritten_table, self.edit])()
        self.station.start()

    def backup(self):
        self.backups.append(self.folder / f"backup{len(self.backups)}")
        with JournalReader(self.station.data_dir) as reader:
            back_up(reader, self.backups[-1])

    def restore(self):
        self.chance.choice([self.station.stop, self.station.kill])()
        self.before_a_restore.update(self.written)
        shutil.rmtree(self.station.data_dir)
        shutil.copytree(self.chance.choice(self.backups), self.station.data_dir)
        self.new_file()
        self.station.start()

    def outage(self):
        """A server is away while files come and one more thing happens."""
        server = self.chance.choice([self.broker, self.influx])
        server.stop()
        self.several_files()
        self.chance.choice([self.reload, self.kill, self.restore, self.late_file])()
        server.start()

    def results(self):
        with JournalReader(self.station.data_dir) as reader:
            bodies = (record.body for record in reader.records("result", Span("nir")))
            return [body for body in bodies if body["model"] == "sugar"]

    def disagreement(self):
        """What does not yet hold, or None."""
        results = self.results()
        journalled = Counter(result["id"] for result in results)
        if journalled != Counter(self.written):
            return "journal", journalled - Counter(self.written), {*self.written} - {*journalled}
        status = self.station.status()
        if not (status["counts"]["mqtt_connected"] and status["counts"]["influx_connected"]):
            return "not connected"
        stream = self.historian.on(STREAM)
        if missing := {*self.written} - {result["id"] for result in stream}:
            return "stream", missing
        numbered = {(result["seq"], result["id"]) for result in (*stream, *results)}
        assert len(numbered) == len(dict(numbered)), "a number was used twice"
        query = "SELECT id FROM result WHERE instrument = 'nir' AND model = 'sugar'"
        stored = Counter(row["id"] for row in self.influx.query(query, "lab"))
        if missing := {*self.written} - {*stored}:
            return "database", missing
        for counts in (stored, Counter(name for _, name in numbered)):
            assert {name for name in counts if counts[name] > 1} <= self.before_a_restore
        picture, page = topics_of(status), topics_of(self.station.request("/api/status").json())
        held = retained(self.broker.port)
        for topic in [topic for topic in held if topic.endswith("/maintenance")]:
            held[topic] = held[topic]["on"]
        stages = {t: body["to"] for t, body in held.items() if t.split("/")[1] == "stage"}
        held = {t: body for t, body in held.items() if t.split("/")[1] not in UNCOMPARED}
        for name, other in (("page", page), ("retained", held)):
            if topics := [t for t in picture | other if picture.get(t) != other.get(t)]:
                return name, {t: (picture.get(t), other.get(t)) for t in topics}
        if not stages.items() <= stages_of(status).items():
            return "stages", stages, stages_of(status)
        return None

    def settle(self, steps):
        found = [None]

        def agrees():
            found[0] = self.disagreement()
            return found[0] is None or time.sleep(0.1)

        try:
            eventually(agrees)
        except AssertionError as error:
            raise AssertionError(
                f"after {steps}: {found[0]}\n{self.station.log()[-3000:]}"
            ) from error


UNCOMPARED = ("counts", "stage", "run", "delivered")
STEPS = [
    Plant.new_file, Plant.several_files, Plant.late_file, Plant.rewritten_table,
    Plant.rewritten_file, Plant.reload, Plant.reload, Plant.swap, Plant.kill, Plant.backup,
    Plant.restore, Plant.outage,
]  # fmt: skip


def topics_of(status):
    """The retained messages that a status stands for."""
    topics = {"daemon/state": {"state": "online"}}
    for name, instrument in status["instruments"].items():
        topics[f"{name}/health"] = instrument["health"]
        topics[f"{name}/maintenance"] = bool(instrument["maintenance"])
        for result in instrument["results"]:
            body = {key: value for key, value in result.items() if key != "current"}
            topics[f"{name}/latest{subject(result['model'], result.get('point'))}"] = body
    for alarm in status["alarms"]:
        topics[f"{alarm['instrument']}/alarm{subject(alarm['name'], alarm['point'])}"] = alarm
    return topics


def stages_of(status):
    return {
        f"{name}/stage{subject(each['model'], each['target'], each['point'])}": each["stage"]
        for name, instrument in status["instruments"].items()
        for each in instrument["stages"]
    }


@pytest.mark.parametrize("seed", range(size(1, 8)))
def test_any_sequence_keeps_one_result_a_spectrum_and_one_picture(tmp_path, syrup, seed):
    chance, done = random.Random(seed), []
    steps = STEPS * size(1, 4)
    chance.shuffle(steps)
    with ExitStack() as stack:
        plant = Plant(tmp_path, syrup, chance, stack)
        for step in (Plant.new_file, Plant.backup, *steps):
            step(plant)
            done.append(step.__name__)
            plant.settle(done)
        plant.station.stop()
    print(f"\nseed {seed}: {len(done)} steps, {len(plant.written)} spectra")

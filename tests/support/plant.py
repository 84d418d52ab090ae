"""A gas analyser on the simulated manifold, with its daemon as a process."""

from contextlib import ExitStack
from importlib.resources import files

from specvigil.daemon.journal.reader import JournalReader, Span
from specvigil.simulators.laboratory import Laboratory
from specvigil.simulators.manifold import FLUSH_SECONDS, STREAM_MEANS
from support.command import eventually
from support.station import Station

SPEED = 100
SETTLE = 8 * FLUSH_SECONDS / SPEED
STREAMS = list(STREAM_MEANS)
CONTACTS = {"flow": "flow", "fault": "fault", "maintenance": "maintenance"}
ZERO = {"name": "zero", "kind": "zero", "position": "zero", "tolerance": {"methane": 12_000}}
SPAN = ZERO | {"name": "span", "kind": "span", "position": "span", "values": {"methane": 400_000}}
HIGH = {"name": "high", "instrument": "cell1", "value": "methane", "kind": "high", "limit": 150_000}


class Steady:
    """A stream that does not wander, so that a test knows what each should read."""

    def __init__(self, stream, means):
        self.amounts = dict(zip(stream.ppm(), means, strict=True))

    def ppm(self):
        return dict(self.amounts)


class Plant(ExitStack):
    def __init__(self, folder):
        super().__init__()
        laboratory = Laboratory(folder, speed=SPEED)
        self.manifold = manifold = laboratory.manifold
        manifold.streams = {n: Steady(s, STREAM_MEANS[n]) for n, s in manifold.streams.items()}
        self.ftir, self.valves, self.transmitter = (
            self.enter_context(laboratory.build(name)) for name in ("opus", "manifold", "modbus")
        )
        self.station, self.model = Station(folder), folder / "gas.model"
        shipped = files("specvigil.cli") / "demonstration" / "models" / "gas-simulated.model"
        self.model.write_bytes(shipped.read_bytes())

    def set_up(self, sampling=(), valves=True, **keys):
        sampling = {"settle": SETTLE, **dict(sampling)} | ({"actuator": "valves"} if valves else {})
        cell = {"name": "cell1", **self.ftir.settings(), "interval": 0.1, "models": ["gas.model"]}
        plc = {"name": "plc", **self.transmitter.settings(), "interval": 0.05}
        actuator = {"name": "valves", **self.valves.settings(), "rest": "stream1"}
        self.station.write(
            instrument=[cell | {"sampling": sampling} | keys, plc],
            actuator=[actuator] if valves else [],
            alarm=[HIGH],
        )
        return self.station

    def switch(self, position):
        """As a person or the plant's own controller does."""
        for valve in self.manifold.energised - {position}:
            self.manifold.switch(valve, False)
        self.manifold.switch(position, True)

    def journalled(self, kind="result"):
        with JournalReader(self.station.data_dir) as reader:
            return [record.body for record in reader.records(kind, Span("cell1"))]

    def next_good(self, point=None):
        seen = len(self.journalled())
        return eventually(
            lambda: [
                result
                for result in self.journalled()[seen:]
                if (result.get("point"), result["status"]) == (point, "good")
            ]
        )[0]

    def wait_for_alarm(self, name, active=True, **where):
        def found():
            alarm = self.station.alarm(name, instrument="cell1", **where)
            return alarm if alarm.get("active") is active else None

        return eventually(found)

    def alarms_raised(self):
        return {alarm["name"] for alarm in self.journalled("alarm") if alarm["active"]}

    def worst_error(self, statuses=("good",)):
        """In ppm of methane, over all process values."""
        return max(
            abs(result["values"]["methane"] - STREAM_MEANS[result.get("point", "stream1")][0])
            for result in self.journalled()
            if result["status"] in statuses
        )

"""Each driver on its simulator, under the daemon as a real process."""

from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest

from specvigil.cli import demonstration
from specvigil.common.errors import InputError
from specvigil.daemon.journal.reader import JournalReader, Span
from specvigil.simulators.faults import SUDDEN
from specvigil.simulators.laboratory import NAMES, Laboratory
from support.command import eventually
from support.instruments import main_reading, quick_keys, serial_numbers_in
from support.station import Station


def journalled(station, name):
    with JournalReader(station.data_dir) as journal:
        if reading := main_reading(name):
            values = [record.body["values"] for record in journal.records("reading", Span(name))]
            return [each[reading] for each in values if reading in each]
        return [each.spectrum for _, each in journal.measurements(Span(name))]


def test_every_driver_delivers_only_true_spectra_through_every_fault(tmp_path):
    laboratory = Laboratory(tmp_path, speed=1000, interval=0.3, delay=0.8)
    masses = iter(range(923, 100_000))
    laboratory.rock.mass_g = lambda: next(masses)
    simulators = {name: laboratory.build(name) for name in NAMES}
    for simulator in simulators.values():
        getattr(simulator, "optics", simulator).measured = []  # all of them, not just the latest
    for name in ("modbus", "modbus-rtu"):
        simulators[name].faults.rates = {"drift": 0.5}  # so that no two pressures are alike
    instruments = [
        {"name": name, "interval": 0.3, **simulator.settings(), **quick_keys(name)}
        for name, simulator in simulators.items()
    ]

    def one_more_from_each():
        for name in NAMES:
            count = len(journalled(station, name))
            eventually(lambda: len(journalled(station, name)) > count)  # noqa: B023

    with ExitStack() as running:
        for simulator in simulators.values():
            running.enter_context(simulator)
        with Station(tmp_path, instrument=instruments) as station:
            one_more_from_each()
            for simulator in simulators.values():
                simulator.faults.pending.extend(step for f in SUDDEN for step in (f, None, None))
            eventually(lambda: not any(s.faults.pending for s in simulators.values()), 200)
            one_more_from_each()
    for name, simulator in simulators.items():
        order = serial_numbers_in(name, simulator, journalled(station, name))
        assert order == sorted(set(order)), name
        if name in ("xds", "opus-folder"):
            assert order == list(range(len(order))), name


def test_a_hung_spectrometer_fails_alone_and_does_not_hold_up_the_end(tmp_path):
    laboratory = Laboratory(tmp_path, speed=1000)
    with ExitStack() as running:
        units = {name: running.enter_context(laboratory.build("usb2000")) for name in "abc"}
        instruments = [
            {"name": name, "interval": 0.1, "timeout": 600, **unit.settings()}
            for name, unit in units.items()
        ]
        with Station(tmp_path, instrument=instruments) as station:
            eventually(lambda: all(journalled(station, name) for name in units))
            units["a"].faults.pending.append("hang")
            eventually(lambda: not units["a"].faults.pending)
            counts = {name: len(journalled(station, name)) for name in units}
            eventually(lambda: all(len(journalled(station, n)) > counts[n] + 5 for n in "bc"))
            assert len(journalled(station, "a")) <= counts["a"] + 1
        eventually(lambda: not any(unit.owner for unit in units.values()))


def test_a_killed_daemon_takes_each_export_once_at_its_point(tmp_path):
    with Laboratory(tmp_path, interval=0.05).build("xds") as vision:
        vision.measured = []
        instrument = {"name": "xds", "interval": 0.05, **vision.settings(), **quick_keys("xds")}
        station = Station(tmp_path, instrument=[instrument])
        for _ in range(2):
            with station:
                count = len(journalled(station, "xds"))
                eventually(lambda: len(journalled(station, "xds")) > count + 6)  # noqa: B023
                station.kill()
                station.start()
    spectra = journalled(station, "xds")
    assert [s.id for s in spectra] == [
        f"{('low', 'middle', 'high')[n % 3]}{n // 3:04}" for n in range(len(spectra))
    ]
    assert all(spectrum.id.startswith(spectrum.point) for spectrum in spectra)


@pytest.mark.parametrize("name", ["opus", "usb2000-serial", "visa"])
def test_repeated_references_are_accepted_and_one_of_the_sample_is_refused(tmp_path, name):
    with Laboratory(tmp_path, speed=1000).build(name) as simulator:
        keys = {"signal": "counts"} if name == "opus" else {}
        keys |= {"name": name, "interval": 0.2, "reference": {"signal": "transmittance"}}
        if name == "opus":  # a gas cell would wait a minute for its sample
            keys["reference"]["settle"] = 0
        with Station(tmp_path, instrument=[simulator.settings() | keys]) as station:
            eventually(lambda: journalled(station, name))
            for simulator.view in ["reference", "dark"][: 1 if name == "opus" else 2] * 3:
                station.ask("reference", kind=simulator.view)
            simulator.view = "sample"
            with pytest.raises(InputError, match="refused"):
                station.ask("reference", kind="reference")
            simulator.view = "reference"
            count = len(journalled(station, name))
            eventually(lambda: len(journalled(station, name)) > count + 2)
    clear = journalled(station, name)[-1]
    assert clear.signal == "transmittance"
    assert np.nanmedian(clear.y) == pytest.approx(1, abs=0.02)


def test_a_first_background_waits_until_the_model_sees_an_empty_cell(tmp_path):
    model = Path(demonstration.__file__).with_name("models") / "gas-simulated.model"
    with Laboratory(tmp_path, speed=1000).build("opus") as opus:
        instrument = opus.settings() | {"name": "cell", "interval": 0.1, "models": [model]}
        with Station(tmp_path, instrument=[instrument]) as station:
            eventually(lambda: station.latest("cell").get("values"))
            with pytest.raises(InputError, match="still shows"):
                station.ask("reference")
            opus.view = "reference"
            eventually(lambda: abs(station.latest("cell")["values"]["methane"]) < 5000)
            assert "took a reference" in station.ask("reference")

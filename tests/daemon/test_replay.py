"""A replay gives what the daemon gave, whatever was in doubt at the time."""

import tempfile
from collections import Counter
from datetime import timedelta
from pathlib import Path

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from specvigil.analysis.training import train
from specvigil.daemon.history.export import with_all_doubts
from specvigil.daemon.history.replay import replay
from specvigil.daemon.journal.format import pack_measurement
from specvigil.daemon.journal.reader import JournalReader, Span
from specvigil.daemon.journal.writer import Journal
from specvigil.daemon.loading import load_station
from specvigil.daemon.present import Present
from specvigil.daemon.processing.attached_readings import RecentReadings
from specvigil.daemon.processing.instrument import Instrument
from specvigil.daemon.publisher import Publisher
from specvigil.daemon.records import now
from specvigil.drivers import registry
from specvigil.spectra.spectrum import Spectrum
from support.station import Station
from support.syrup import AXIS, spectra, write_table

DAY = 24  # hours, after which a reference is doubted; after twice that it is refused


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    """A spectrometer whose model reads a balance, under a name in another case, in a gas cell."""
    folder, random = tmp_path_factory.mktemp("replay"), np.random.default_rng(100)
    sugar, mass = random.uniform(0, 60, 60).tolist(), random.uniform(90, 110, 60).tolist()
    table = write_table(folder / "train.csv", sugar, Mass_g=mass)
    options = {"inputs": ["Mass_g"], "unit": "nm", "signal": "absorbance"}
    train(table, "sugar", "pls", **options).save(folder / "sugar.model")
    probe = {"name": "probe", "driver": "puppet", "strings": "", "models": ["sugar.model"]}
    probe |= {"reference": {}, "cell": {"pressure": "kpa", "calibration_kpa": 100}}
    sensors = {"name": "sensors", "driver": "puppet", "strings": "", "interval": 60}
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(registry.BUILT_IN, "puppet", "support.patched:Puppet")
        return load_station(Station(folder, instrument=[probe, sensors]).path)


STEPS = st.fixed_dictionaries(
    {
        "sugar": st.floats(-10, 90),
        "reference_hours": st.sampled_from([0, 0, DAY + 1, 2 * DAY + 1]),
        "kpa": st.sampled_from([100.0, 104.0, 130.0, 1.0, None]),
        "doubted": st.sampled_from([None, None, "mass_g", "kpa", "all"]),
    }
)


def run_live(loaded, folder, steps):
    readings, publisher = RecentReadings(), Publisher(Journal(folder), Present("lab"))
    probe, sensors = (Instrument(each, readings) for each in loaded.instruments.values())
    live = []
    for seed, step in enumerate(steps):
        values = {"mass_g": 100.0} | ({"kpa": step["kpa"]} if step["kpa"] else {})
        reading = Spectrum(readings=values)
        if step["doubted"] == "all":
            reading.doubts = ("not stable",)
        elif step["doubted"]:
            reading.reading_doubts = {step["doubted"]: "held"}
        sensors.measure(reading)
        then = now() - timedelta(hours=step["reference_hours"])
        kept = Spectrum(AXIS, AXIS, time=then)
        probe.memory.references.kept = {"dark": kept, "reference": kept}
        y = spectra([step["sugar"]], seed)[0].astype(np.float32)  # all that the journal holds
        measurement = probe.measure(Spectrum(AXIS, y, "nm", "absorbance"))
        packed = pack_measurement(measurement)
        number = publisher.journal.add_spectrum("probe", measurement.time, packed)
        publisher.publish_result(measurement.results[0], number, None)
        live.append(measurement.results[0].prediction)
    publisher.journal.close()
    return live


def test_a_replay_gives_the_live_status_reasons_and_values(loaded):
    probe, seen = loaded.instruments["probe"], Counter()

    @example([{"sugar": 30, "reference_hours": 0, "kpa": 104.0, "doubted": None}])
    @given(st.lists(STEPS, min_size=1, max_size=6))
    def check(steps):
        with tempfile.TemporaryDirectory() as folder:
            live = run_live(loaded, Path(folder), steps)
            with JournalReader(Path(folder)) as reader:
                again = list(replay(reader, Span("probe"), probe.models[0], probe))
                exported = [with_all_doubts(each) for _, each in reader.measurements(Span())]
        for step, then, replayed, spectrum in zip(steps, live, again, exported, strict=True):
            prediction = replayed.result.prediction
            assert (prediction.statuses, prediction.reasons) == (then.statuses, then.reasons)
            assert prediction.values == pytest.approx(then.values, rel=1e-9)
            assert replayed.live == then.values
            doubted = step["doubted"] in ("mass_g", "all") or (step["doubted"] and step["kpa"])
            if doubted or step["reference_hours"]:
                assert then.status != "good"
                assert spectrum.doubts
            if step["reference_hours"] > 2 * DAY or step["kpa"] == 1:
                assert then.status == "bad"
            seen[then.status] += 1

    check()
    assert seen.keys() == {"good", "uncertain", "bad"}


@given(sugars=st.lists(st.floats(-10, 90) | st.just(np.nan), min_size=2, max_size=20))
def test_waiting_spectra_get_together_what_each_gets_alone(loaded, sugars):
    def measured(together):
        readings = RecentReadings()
        probe, sensors = (Instrument(each, readings) for each in loaded.instruments.values())
        sensors.measure(Spectrum(readings={"mass_g": 100.0, "kpa": 104.0}))
        kept = Spectrum(AXIS, AXIS, time=now())
        probe.memory.references.kept = {"dark": kept, "reference": kept}
        scans = [
            [Spectrum(AXIS, y, "nm", "absorbance", id=f"s{number}")]
            for number, y in enumerate(spectra(sugars, 1))
        ]
        found = probe.measure_all(scans) if together else [probe.measure(*s) for s in scans]
        assert probe.last is found[-1]
        return [result for measurement in found for result in measurement.results]

    for one, other in zip(measured(True), measured(False), strict=True):
        assert (one.id, one.prediction.reasons) == (other.id, other.prediction.reasons)
        assert one.prediction.statuses == other.prediction.statuses
        assert one.prediction.values == pytest.approx(other.prediction.values, rel=1e-9)

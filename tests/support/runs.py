"""Simulated wetting runs, as spectra and weighings, or written straight into a journal."""

from datetime import UTC, datetime, timedelta

import numpy as np

from specvigil.analysis.wetting.run import Weighings
from specvigil.daemon.events import Result
from specvigil.daemon.journal.format import pack_measurement
from specvigil.daemon.journal.runs import Run
from specvigil.daemon.journal.writer import Journal
from specvigil.daemon.measurement import Measurement
from specvigil.daemon.present import Present
from specvigil.daemon.processing.models import readings_of
from specvigil.daemon.publisher import Publisher
from specvigil.simulators import rock
from specvigil.spectra.spectrum import Spectrum

START = datetime(2027, 1, 1, 9, tzinfo=UTC)
HEIGHTS_MM = {point: rock.HEIGHT_MM * share for point, share in rock.POINTS.items()}


def block_at(seconds):
    return rock.Rock(lambda: seconds)


def scans(seconds=6600, step=40, began=START, pace=1, seed=0, points=rock.POINTS):
    """The points in turn, each spectrum with its true stage as a reading."""
    random = np.random.default_rng(seed)
    for number, at in enumerate(np.arange(0, seconds, step).tolist()):
        point, height = list(points.items())[number % len(points)]
        water = block_at(pace * at).water_pct(height)
        yield Spectrum(
            rock.AXIS, rock.scan(water, random), "nm", "absorbance", id=f"{point}{number}",
            time=began + timedelta(seconds=at), point=point, readings={"truth": rock.stage(water)},
        )  # fmt: skip


def weighings(seconds=6600, step=30, began=START, pace=1):
    times = np.arange(0, seconds, step, dtype=float)
    noise = np.random.default_rng(0).normal(0, 0.004, len(times))
    mass = np.array([block_at(pace * at).mass_g() for at in times]) + noise
    return Weighings(began.timestamp() + times, mass, 100 * (mass / rock.DRY_MASS_G - 1))


def write_run(
    data_dir, name, began=START, seconds=6600, steps=(40, 30), pace=1, model=None, **more
):
    """Journal a whole run of the instruments `xds` and `balance`. No `name` is no run."""
    data_dir.mkdir(exist_ok=True)
    publisher = Publisher(Journal(data_dir), Present("lab"))
    journal, weighed = publisher.journal, weighings(seconds, steps[1], began, pace)
    if name:
        ended = began + timedelta(seconds=seconds)
        details = {"specimen": name, "heights_mm": HEIGHTS_MM} | more
        run = Run(name, instruments=["xds", "balance"], began=began, ended=ended, **details)
        journal.remember(run.change())

    def add(instrument, spectrum):
        measurement = Measurement(instrument, spectrum.time, spectrum, run=name)
        number = journal.add_spectrum(instrument, spectrum.time, pack_measurement(measurement))
        if instrument == "balance":
            result = readings_of(measurement)
        elif model:
            source = (model.name, model.version, spectrum.id, spectrum.point)
            result = Result(instrument, model.predict(spectrum), *source, time=spectrum.time)
        else:
            return
        result.run = name
        publisher.publish_result(result, number, None)

    for spectrum in scans(seconds, steps[0], began, pace, seed=int(began.timestamp())):
        add("xds", spectrum)
    for at, mass, water in zip(weighed.seconds, weighed.mass_g, weighed.water_pct, strict=True):
        readings = {"mass_g": float(mass), "water_pct": float(water)}
        add("balance", Spectrum(time=datetime.fromtimestamp(at, UTC), readings=readings))
    journal.close()

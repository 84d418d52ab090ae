"""Simulated calibration samples, as a table or as a laboratory would have them."""

import gzip
import itertools
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np

from specvigil.simulators import gas, ocean, rock
from specvigil.simulators.exports import opus_file
from specvigil.simulators.faults import Condition
from specvigil.spectra.spectrum import Floats
from specvigil.spectra.spreadsheet import write_csv

Sample = tuple[dict[str, object], Floats]
SCANS_PER_ROCK = 25
APPLE_SCANS = 5  # averaged into one spectrum
_LIT = (ocean.AXIS >= 450) & (ocean.AXIS <= 1000)  # beyond, the lamp gives too little for a ratio


def _rocks(random: np.random.Generator) -> Iterator[Sample]:
    for specimen in itertools.count(1):
        for seconds in np.sort(random.uniform(0, rock.TOTAL_SECONDS, SCANS_PER_ROCK)):
            water = rock.water_pct_after(float(seconds), random.uniform(0.1, 0.9))
            known = {"specimen": f"block{specimen}", "stage": rock.stage(water)}
            yield known | {"water_pct": round(water, 4)}, rock.scan(water, random)


def _gases(random: np.random.Generator) -> Iterator[Sample]:
    while True:
        mixture = gas.random_mixture(random)
        y = gas.ratio(gas.single_beam(mixture, random), gas.single_beam({}, random))
        yield {name: round(mixture[name]) for name in gas.MAIN}, y


def _single_gases(random: np.random.Generator) -> Iterator[Sample]:
    """Give each gas in turn, alone in nitrogen. Eight rounds take it down to a hundredth."""
    highest = dict.fromkeys(gas.MAIN, 1e6) | dict.fromkeys(gas.INTERFERING, 4e4) | {"water": 200}
    for share in itertools.cycle((1, 0.1, 0.4, 0.01, 0.7, 0.03, 0.2, 0.55)):
        for name, most in highest.items():
            amount = round(most * share)
            beam = gas.single_beam({name: amount}, random)
            if name == "water":  # the beam has only the room's
                beam *= gas.transmittance({name: amount}, gas.AXIS)
            known: dict[str, object] = {each: amount if each == name else 0 for each in highest}
            yield known, gas.ratio(beam, gas.single_beam({}, random))


def _apples(random: np.random.Generator) -> Iterator[Sample]:
    optics = ocean.Optics(int(random.integers(2**32)))

    def linearised(view: str) -> Floats:
        counts = optics.scan(view, Condition(), APPLE_SCANS) / APPLE_SCANS
        response = (counts - counts[: ocean.MASKED[optics.full_scale]].mean()) / optics.full_scale
        charge: Floats = (response / (1 - ocean.DROOP * response))[_LIT]
        return charge

    while True:
        dark, white, apple = map(linearised, ("dark", "reference", "sample"))
        yield {"brix": optics.apple.brix}, (apple - dark) / (white - dark)


@dataclass(frozen=True)
class Material:
    """A kind of sample: its axis, and an endless source of spectra with known values."""

    axis: Floats
    unit: str
    signal: str
    samples: Callable[[np.random.Generator], Iterator[Sample]]


MATERIALS = {
    "rock": Material(rock.AXIS, "nm", "absorbance", _rocks),
    "gas": Material(gas.AXIS, "1/cm", "absorbance", _gases),
    "single-gases": Material(gas.AXIS, "1/cm", "absorbance", _single_gases),
    "fruit": Material(ocean.AXIS[_LIT], "nm", "reflectance", _apples),
}


def _numbered(name: str, count: int, seed: int) -> Iterator[tuple[str, Sample]]:
    # A stream of its own, so that a simulator with the same seed never repeats a training sample.
    samples = MATERIALS[name].samples(np.random.default_rng([seed, 3]))
    return zip((f"{name}{number:03}" for number in range(1, count + 1)), samples, strict=False)


def _write(path: Path, rows: Iterable[Iterable[object]]) -> None:
    opener = gzip.open if path.suffix == ".gz" else open
    with opener(path, "xt", encoding="utf-8", newline="") as stream:
        write_csv(rows, stream)


def write_table(path: Path, name: str, count: int, seed: int = 0) -> None:
    """Write simulated samples of a material as a table."""

    def rows() -> Iterator[list[object]]:
        for index, (sample, (known, y)) in enumerate(_numbered(name, count, seed)):
            if not index:
                yield ["id", *known, *MATERIALS[name].axis.round(4).tolist()]
            yield [sample, *known.values(), *y.round(6).tolist()]

    _write(path, rows())


def write_opus_files(folder: Path, count: int, seed: int = 0) -> None:
    """Write a file for each gas mixture, and `concentrations.csv`, in ppm."""
    folder.mkdir()
    rows: list[list[object]] = [["id", *gas.MAIN]]
    start = datetime.now(UTC) - timedelta(minutes=count)
    for index, (sample, (known, y)) in enumerate(_numbered("gas", count, seed)):
        (folder / f"{sample}.0").write_bytes(opus_file(sample, start + timedelta(minutes=index), y))
        rows.append([sample, *known.values()])
    _write(folder / "concentrations.csv", rows)

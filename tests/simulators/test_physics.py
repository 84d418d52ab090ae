"""The simulated samples, held against published figures and measured spectra."""

import csv

import numpy as np
import pytest

from specvigil.simulators import gas, rock, scene
from specvigil.simulators.faults import Faults
from specvigil.spectra.table import read_table


def peak(x, y, low, high):
    """Position, height, width and half widths over a straight baseline."""
    inside = (x >= low) & (x <= high)
    x, y = x[inside], y[inside]
    y = y - np.interp(x, x[[0, -1]], y[[0, -1]])
    top, above = x[y.argmax()], x[y >= y.max() / 2]
    return top, y.max(), above[-1] - above[0], top - above[0], above[-1] - top


def first_row(path):
    with path.open() as file:
        header, row = [next(reader) for reader in [csv.reader(file)] * 2]
    channels = [(float(x), float(y)) for x, y in zip(header, row, strict=True) if x.isdecimal()]
    return np.array(channels).T


@pytest.mark.parametrize(
    ("water_pct", "published"),
    [
        (0.01, (0.006, 36.7, 17.6, 19.1)),
        (1.3, (0.071, 118.6, 52.2, 66.5)),
        (5.0, (0.157, 119.7, 53.4, 66.3)),
    ],
)
def test_the_1450_band_has_the_published_height_and_widths(water_pct, published):
    found = peak(rock.AXIS, rock.absorbance(water_pct), 1300, 1650)
    assert found[1:] == pytest.approx(published, rel=0.15)


def test_water_bands_grow_and_move_up_while_the_mineral_band_fades():
    spectra = [rock.absorbance(water) for water in (0.3, 1, 2.5, 5)]
    for low, high in ((1300, 1650), (1800, 2130)):
        peaks = np.array([peak(rock.AXIS, y, low, high)[:2] for y in spectra])
        assert (np.diff(peaks, axis=0) > 0).all()
    assert (np.diff([peak(rock.AXIS, y, 2260, 2380)[1] for y in spectra]) < 0).all()


def test_the_rock_wets_from_below_along_an_s_curve_and_gains_that_mass():
    blocks = [rock.Rock(time.item) for time in np.linspace(0, rock.TOTAL_SECONDS, 61)]
    low, high = (np.array([block.water_pct(height) for block in blocks]) for height in (0.2, 0.8))
    assert (low > high).all()
    assert list(dict.fromkeys(map(rock.stage, low))) == ["dry", "absorbing", "saturated"]
    assert 0.4 < low[np.diff(low).argmax()] / 5 < 0.6
    assert (blocks[0].mass_g(), blocks[-1].mass_g()) == pytest.approx((922.6, 968.7), abs=0.2)


def test_water_absorbs_as_measured(shared):
    nm, measured = first_row(shared / "data/water_optical_constants/water.csv")
    ratio = scene.water_absorption(nm) / measured
    assert ratio[np.isin(nm, (970, 1200, 1450, 1930))] == pytest.approx(1, abs=0.1)
    assert np.median(abs(ratio[nm > 950] - 1)) < 0.1


def test_the_wet_rocks_bands_lie_where_those_of_real_wet_soils_do(shared):
    table = read_table(shared / "data/water_stage/test.csv.gz")
    soils = -np.log10(table.y[np.array(table.columns["stage"]) == "saturated"])
    for band in ((1300, 1650), (1800, 2130)):
        real = np.median([peak(table.x, y, *band) for y in soils], axis=0)
        simulated = peak(rock.AXIS, rock.absorbance(5), *band)
        assert simulated[0] == pytest.approx(real[0], abs=10)
        assert simulated[2] == pytest.approx(real[2], rel=0.2)


@pytest.mark.parametrize("band", [(2800, 3200), (4100, 4650), (5800, 6150)])
def test_methanes_bands_are_as_strong_as_measured(shared, band):
    x, per_cm = first_row(shared / "data/gas_reference/absorptivity_1cm.csv")
    x, per_cm = x[(x >= band[0]) & (x <= band[1])], per_cm[(x >= band[0]) & (x <= band[1])]
    simulated = -np.log10(gas.transmittance({"methane": 1}, x, path_cm=1)) * 1e6
    assert simulated.sum() == pytest.approx(per_cm.sum(), rel=0.05)
    assert np.average(x, weights=simulated) == pytest.approx(np.average(x, weights=per_cm), abs=15)


def test_strong_bands_go_opaque_and_weak_ones_follow_beers_law():
    def absorbance(ppm, wavenumber):
        random = np.random.default_rng(0)
        y = gas.ratio(gas.single_beam({"ethane": ppm}, random), gas.single_beam({}, random))
        return (y - y[gas.AXIS == 6400])[wavenumber == gas.AXIS].item()

    assert absorbance(2e5, 2985) == pytest.approx(absorbance(1e5, 2985), abs=0.01)
    assert absorbance(2e5, 5925) == pytest.approx(2 * absorbance(1e5, 5925), rel=0.02)


def test_a_seed_fixes_the_faults():
    def history(seed):
        faults = Faults({"hang": 0.2, "garbage": 0.2, "ageing": 0.01, "drift": 0.1}, seed)
        return [faults.next() for _ in range(100)]

    assert history(1) == history(1) != history(2)
    assert {condition.fault for condition in history(1)} == {None, "hang", "garbage"}
    assert (history(1)[-1].lamp, history(1)[-1].shift) == pytest.approx((0.99**100, 10))

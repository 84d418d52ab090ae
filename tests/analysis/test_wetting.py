"""What a run shows without a model, on the simulated rock and on real soils."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from specvigil.analysis.selection import BIF, MIC
from specvigil.analysis.wetting import proposal
from specvigil.analysis.wetting.bands import WaterBands, absorbance_of, onset_of
from specvigil.analysis.wetting.findings import RunFindings
from specvigil.analysis.wetting.proposal import propose_stages
from specvigil.analysis.wetting.run import Weighings, reduce_scans
from specvigil.analysis.wetting.uptake import Uptake
from specvigil.common.errors import InputError
from specvigil.simulators import rock
from specvigil.simulators.scene import band
from specvigil.spectra.spectrum import Spectrum
from specvigil.spectra.table import read_table
from support.runs import HEIGHTS_MM, START, scans, weighings

NO_BALANCE = Weighings(*np.empty((3, 0)))
SHARE = 1 / (1 + np.exp(-np.linspace(-7, 7, 51)))
STAGES = ["dry" if s < 0.1 else "absorbing" if s < 0.8 else "saturated" for s in SHARE]


def weighed(mass=None, water=None):
    unknown = np.full(len(water if mass is None else mass), np.nan)
    columns = [unknown if each is None else np.asarray(each, float) for each in (mass, water)]
    return Weighings(START.timestamp() + np.arange(len(unknown)), *columns)


def played(x, rows, point=None, signal="reflectance"):
    times = (START + timedelta(seconds=row) for row in range(len(rows)))
    return [Spectrum(x, y, "nm", signal, time=next(times), point=point) for y in rows]


def by_balance(mass=None, water=None, **options):
    """The stages of one point whose spectra say nothing."""
    balance = weighed(mass, water)
    spectra = played(np.arange(3.0), np.ones((len(balance.seconds), 3)))
    return propose_stages(reduce_scans(spectra), balance, **options)[None]


def test_stages_come_alike_from_mass_and_from_a_drying_run():
    assert by_balance(water=5 * SHARE).stages == by_balance(922.6 + 46 * SHARE).stages == STAGES
    assert by_balance(922.6 + 46 * SHARE[::-1]).stages == STAGES[::-1]
    assert by_balance(water=5 * SHARE).basis == proposal.BY_BALANCE


@given(at=st.integers(0, 50), knock=st.sampled_from([-900, 300]))
def test_a_knock_on_the_balance_moves_one_row_at_most(at, knock):
    mass = 922.6 + 46 * SHARE
    mass[at] += knock
    assert np.sum(np.array(by_balance(mass).stages) != STAGES) <= 1


@pytest.mark.parametrize(
    "mass",
    [[1, 2], [3] * 20, np.r_[SHARE, SHARE[::-1]], np.sin(np.arange(50) ** 2), [0] * 9 + [922] * 30],
)
def test_readings_without_a_curve_give_no_stages(mass):
    found = by_balance(mass)
    assert found.basis is None and not any(found.stages) and "balance" in found.caveat


def test_a_known_saturation_stages_a_run_that_was_cut_short():
    assert "saturated" not in by_balance(water=5 * SHARE[:33]).stages
    assert by_balance(water=5 * SHARE[:33], saturation_pct=5).stages == STAGES[:33]


def test_each_point_is_staged_at_its_own_time():
    spectra = list(scans())
    for point, found in propose_stages(reduce_scans(spectra), weighings()).items():
        truth = [s.readings["truth"] for s in spectra if s.point == point]
        assert found.basis == proposal.BY_BOTH
        assert np.mean(np.array(found.stages) == truth) > 0.9


@pytest.mark.parametrize("seconds", [1000, 2000, 3000, 4500])
def test_a_run_cut_short_calls_nothing_saturated(seconds):
    found = propose_stages(reduce_scans(scans(seconds)), weighings(seconds))
    assert {stage for each in found.values() for stage in each.stages} <= {"dry", "absorbing", ""}
    assert all("levelled" in each.caveat for each in found.values())
    assert ("absorbing" in found["high"].stages) == (seconds > 2000)


def test_spectra_alone_call_nothing_saturated_nor_absorbing_once_they_stand_still():
    low = propose_stages(reduce_scans(scans()), NO_BALANCE)["low"]
    assert list(dict.fromkeys(low.stages)) == ["dry", "absorbing", ""]
    assert low.basis == proposal.BY_ONSET


def test_a_point_that_stays_dry_fails_nothing():
    found = propose_stages(reduce_scans(scans(points=rock.POINTS | {"top": 9})), weighings())
    assert set(found["top"].stages) == {"dry"} and found["low"].stages[-1] == "saturated"


def test_spectra_of_two_kinds_are_refused():
    first, second = scans(80)
    with pytest.raises(InputError, match="several kinds"):
        reduce_scans([first, replace(second, signal="counts")])


@pytest.fixture(scope="module")
def soils(shared):
    """Philpot's three drying series, each reversed: its axis, spectra and water contents."""
    table = read_table(shared / "data/wet_soil_marmit/philpot_2014.csv.gz")
    names, water = np.array(table.columns["soil_id"]), table.numbers("smc_g_pct")
    return [(table.x, table.y[names == n][::-1], water[names == n][::-1]) for n in np.unique(names)]


def test_the_onset_in_real_soils_is_near_the_weighed_one(soils):
    for x, rows, water in soils:
        stages = propose_stages(reduce_scans(played(x, rows)), NO_BALANCE)[None].stages
        weighed_onset = np.argmax(water >= 0.1 * water.max())
        assert abs(stages.index("absorbing") - weighed_onset) <= 0.15 * len(water)
        assert "saturated" not in stages


def test_saturation_in_real_soils_is_the_same_with_one_point_and_with_three(soils):
    for x, rows, water in soils:
        drying = propose_stages(reduce_scans(played(x, rows[::-1])), weighed(water=water[::-1]))
        last = water[::-1][drying[None].stages.index("absorbing") - 1]
        assert last / water.max() == pytest.approx(0.8, abs=0.02)

        lag, count = len(water) // 4, 2 * len(water)

        def delayed(by, water=water, count=count):
            return np.clip(np.arange(count) - int(by), 0, len(water) - 1)

        spectra = [s for n in range(3) for s in played(x, rows[delayed(n * lag)], str(n))]
        whole = np.mean([water[delayed(by)] for by in np.linspace(-lag / 2, 2.5 * lag, 20)], axis=0)
        for point, found in propose_stages(reduce_scans(spectra), weighed(water=whole)).items():
            first = water[delayed(int(point) * lag)][found.stages.index("saturated")]
            assert first / water.max() == pytest.approx(0.8, abs=0.1)


def test_an_onset_by_the_third_scan_is_not_taken_for_the_dry_depth():
    assert onset_of([0.01, 0.012, 0.09, 0.15, 0.2, 0.22]) == 2
    assert onset_of([0.01, 0.012, 0.09, 0.01, 0.01, 0.01]) is None


def test_a_band_of_known_shape_is_measured_in_any_unit():
    y = 0.4 + 0.2 * band(rock.AXIS, 1450, 30, 40) + 0.3 * band(rock.AXIS, 1930, 25)
    plain = Spectrum(rock.AXIS, y, "nm", "absorbance")
    other = Spectrum(1e7 / rock.AXIS[::-1], 100 * 10 ** -y[::-1], "1/cm", "reflectance", True)
    for spectrum in (plain, other):
        bands, rows = WaterBands.of(spectrum), absorbance_of(spectrum, spectrum.y[None])
        assert bands.depths(rows)[0] == pytest.approx([1 - 10**-0.2, 1 - 10**-0.3], abs=0.004)
        area = 0.2 * 70 * 1.0645
        height, *others, left, right, ratio = bands.features(rows)[0, :6]
        assert [height, *others] == pytest.approx([0.2, area, 70], rel=0.02)
        # Smoothing moves a lopsided band's top by two channels.
        assert [left, right] == pytest.approx([30, 40], abs=1.5) and ratio == left / right
    assert WaterBands.of(replace(plain, x=rock.AXIS / 2)) is None
    assert WaterBands.of(replace(plain, signal="counts")) is None


@given(sorptivity=st.floats(0.5, 20), step=st.sampled_from([1, 60, 300]), wait=st.integers(0, 5))
def test_the_sorptivity_of_a_true_root_law_is_found_after_any_wait(sorptivity, step, wait):
    seconds = np.arange(0, 9000.0, step)
    minutes = np.clip((seconds - 300 * wait) / 60, 0, 80)
    noise = np.random.default_rng(0).normal(0, 0.002, len(seconds))
    uptake = Uptake(seconds, 500 + sorptivity * np.sqrt(minutes) + noise)
    assert uptake.levelled and uptake.began == pytest.approx(300 * wait, abs=2)
    assert uptake.against_root_time().slope == pytest.approx(sorptivity, rel=0.01)
    assert not Uptake(seconds, np.sqrt(seconds)).levelled


def test_the_front_and_the_scores_of_the_simulated_rock():
    found, balance = reduce_scans(scans()), weighings()
    proposals = propose_stages(found, balance)
    run = RunFindings("a", found, balance, proposals, area_cm2=40, heights_mm=HEIGHTS_MM)
    assert run.front.speed.slope == pytest.approx(100 / (rock.RISE_SECONDS / 60), rel=0.15)
    assert run.sorptivity_mm == pytest.approx(run.root_time_fit.slope / 4)

    features = np.vstack([point.features for point in found.points.values()])
    stages = np.concatenate([each.stages for each in proposals.values()])
    for column, selector in enumerate((BIF(), MIC())):
        ours = sorted((scores[column] for scores in run.scores.values()), reverse=True)
        assert ours == pytest.approx(selector.fit(features, stages).scores_)

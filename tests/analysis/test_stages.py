import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from specvigil.analysis.prediction import Prediction
from specvigil.analysis.stages import StageChange, StageTracker, propose_stages
from specvigil.common.errors import InputError


def result(letter):
    """A capital is a good result, a small letter an uncertain one, and a dash a bad one."""
    if letter == "-":
        return Prediction("bad", ["no light"])
    status, probability = ("good", 0.95) if letter.isupper() else ("uncertain", 0.6)
    return Prediction(status, values={"s": letter.upper()}, probabilities={"s": probability})


def changes(letters, restart=False):
    tracker, found = StageTracker(), []
    for time, letter in enumerate(letters):
        found.append(tracker.update(time, result(letter), "s"))
        if restart:
            tracker = StageTracker(json.loads(json.dumps(tracker.state)))
    return [change for change in found if change]


def test_a_change_is_dated_from_its_beginning():
    assert changes("DDDDAA-AAA") == [
        StageChange(None, "D", 0, True),
        StageChange("D", "A", 4, True),
    ]


@pytest.mark.parametrize("rest", ["ADDDAADDD", "AD" * 50, "a" * 5 + "DD", "-" * 50, "AS" * 50])
def test_strays_and_flicker_change_nothing(rest):
    assert len(changes("DDD" + rest)) == 1


def test_uncertain_results_take_longer_and_say_so():
    assert changes("DDD" + "a" * 9)[1:] == [StageChange("D", "A", 3, False)]


@given(st.text("DASdas-", max_size=80))
def test_changes_form_a_chain_whatever_the_restarts(letters):
    found = changes(letters)
    assert found == changes(letters, restart=True)
    assert [change.before for change in found] == [None, *(c.after for c in found)][: len(found)]
    assert [change.began for change in found] == sorted(change.began for change in found)
    assert all(letters[change.began].upper() == change.after for change in found)


SHARE = 1 / (1 + np.exp(-np.linspace(-7, 7, 51)))
STAGES = ["dry" if s < 0.1 else "absorbing" if s < 0.8 else "saturated" for s in SHARE]


def test_stages_come_alike_from_mass_and_from_a_drying_run():
    assert propose_stages(5 * SHARE) == propose_stages(922.6 + 46 * SHARE) == STAGES
    assert propose_stages(SHARE[::-1]) == STAGES[::-1]


@given(at=st.integers(0, 50), knock=st.sampled_from([-900, 300]))
def test_a_knock_on_the_balance_moves_one_row_at_most(at, knock):
    mass = 922.6 + 46 * SHARE
    mass[at] += knock
    assert np.sum(np.array(propose_stages(mass)) != STAGES) <= 1


@pytest.mark.parametrize(
    "water",
    [[1, 2], [3] * 20, [0, 1, np.nan, 3, 4], np.r_[SHARE, SHARE[::-1]], np.sin(np.arange(50) ** 2)],
)
def test_readings_without_an_s_curve_are_refused(water):
    with pytest.raises(InputError):
        propose_stages(water)

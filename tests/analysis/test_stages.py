import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from specvigil.analysis.prediction import Prediction
from specvigil.analysis.stages import StageTracker, Transition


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
        Transition(None, "D", 0, True),
        Transition("D", "A", 4, True),
    ]


@pytest.mark.parametrize("rest", ["ADDDAADDD", "AD" * 50, "a" * 5 + "DD", "-" * 50, "AS" * 50])
def test_strays_and_flicker_change_nothing(rest):
    assert len(changes("DDD" + rest)) == 1


def test_uncertain_results_take_longer_and_say_so():
    assert changes("DDD" + "a" * 9)[1:] == [Transition("D", "A", 3, False)]


@given(st.text("DASdas-", max_size=80))
def test_changes_form_a_chain_whatever_the_restarts(letters):
    found = changes(letters)
    assert found == changes(letters, restart=True)
    assert [change.before for change in found] == [None, *(c.after for c in found)][: len(found)]
    assert [change.began for change in found] == sorted(change.began for change in found)
    assert all(letters[change.began].upper() == change.after for change in found)


def test_two_good_results_are_pending_and_are_enough_at_the_end():
    for letters, concluded in (("DDDSS", Transition("D", "S", 3, True)), ("DDDS", None)):
        tracker = StageTracker()
        for time, letter in enumerate(letters):
            tracker.update(time, result(letter), "s")
        assert (tracker.stage, tracker.pending) == ("D", "S")
        assert tracker.conclude() == concluded

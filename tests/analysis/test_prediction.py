from hypothesis import given
from hypothesis import strategies as st

from specvigil.analysis.classes import natural_order
from specvigil.analysis.columns import flatten
from specvigil.analysis.prediction import Prediction

RESERVED = frozenset({"id", "time"})
PARTS = ["a", "value", "status", "low", "unit", "id", "", "diagnostic", "q"]
NAMES = st.lists(st.sampled_from(PARTS), min_size=1, max_size=3).map("_".join)


def test_a_doubt_or_a_refusal_touches_only_the_values_that_it_names():
    prediction = Prediction("good", [], {"a": 1.0, "b": 2.0, "c": 3.0}, {"a": (0.0, 2.0)})
    prediction.doubt("b is high", ["b"])
    assert prediction.status == "uncertain"
    prediction.refuse("a is impossible", ["a"])
    assert prediction.statuses == {"a": "bad", "b": "uncertain", "c": "good"}
    assert (prediction.values, prediction.intervals) == ({"b": 2.0, "c": 3.0}, {})
    prediction.doubt("the lamp is old")
    assert prediction.statuses == {"a": "bad", "b": "uncertain", "c": "uncertain"}
    assert prediction.status == "bad"


def test_the_columns_have_their_documented_names():
    prediction = Prediction(
        "good", [], {"fat": 1.0, "id": "dry"}, {"fat": (0.5, 1.5)}, {"id": 0.9}, {"q": 0.1}
    )
    prediction.units = {"fat": "%"}
    assert flatten(prediction, RESERVED) == {
        **{"status": "good", "reasons": "", "diagnostic_q": 0.1},
        **{"fat": 1.0, "fat_low": 0.5, "fat_high": 1.5, "fat_status": "good", "fat_unit": "%"},
        **{"value_id": "dry", "value_id_probability": 0.9, "value_id_status": "good"},
    }


@given(st.lists(NAMES, min_size=1, max_size=8, unique=True))
def test_no_column_overwrites_another_or_moves_when_a_value_is_refused(names):
    values = {name: float(number) for number, name in enumerate(names)}
    prediction = Prediction("good", [], values, dict.fromkeys(names, (-2.0, -1.0)), {}, {"q": 0.5})
    prediction.units = dict.fromkeys(names, "%")
    row = flatten(prediction, RESERVED)
    assert len(row) == 3 + 5 * len(names)
    assert RESERVED.isdisjoint(row)
    prediction.refuse("impossible", names[:1])
    numbers = {k: v for k, v in flatten(prediction, RESERVED).items() if isinstance(v, float)}
    assert numbers.items() <= row.items()


def test_classes_have_their_natural_order():
    assert natural_order(["saturated", "Dry", "absorbing"]) == ("Dry", "absorbing", "saturated")
    assert natural_order(["grade 10", "grade 2", "other"]) == ("grade 2", "grade 10", "other")
    assert natural_order(["10", "-5", "2.5"]) == ("-5", "2.5", "10")

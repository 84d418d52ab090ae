"""Records as flat fields, with the same names in InfluxDB and in exported tables."""

from collections.abc import Iterable, Mapping

from specvigil.analysis.columns import Columns, column_names, flatten
from specvigil.analysis.prediction import Prediction
from specvigil.daemon.journal.decoding import prediction_in
from specvigil.daemon.records import Body

TAGS = ("station", "instrument", "model", "point", "name", "target", "purpose", "run")
RESERVED = frozenset([*TAGS, "time", "seq", "id", "model_version", "shadow", "simulated"])
_OF_PREDICTION = frozenset(Prediction("good").fields())


def value_fields(names: Iterable[str]) -> Mapping[str, Columns]:
    """The names of the fields that hold one model's or one sensor's values."""
    return column_names(tuple(names), RESERVED)


def fields_of(body: Body) -> Body:
    """A record's JSON as fields that hold no list or object."""
    if "values" in body:
        own = {key: value for key, value in body.items() if key not in _OF_PREDICTION}
        return own | flatten(prediction_in(body), RESERVED)
    return body | {"reasons": "; ".join(body["reasons"])} if "reasons" in body else body

"""The quick table of records holds what parsing and flattening each record would give."""

import csv
import io

import orjson
from hypothesis import given
from hypothesis import strategies as st

from specvigil.analysis.prediction import Prediction
from specvigil.daemon.events import Audit, Health, Result
from specvigil.daemon.history import record_table
from specvigil.daemon.history.record_export import WaitingRows
from specvigil.daemon.history.record_table import RecordTable
from specvigil.daemon.outputs.fields import fields_of
from specvigil.spectra.spreadsheet import csv_line, guard

ODD = [
    "a",
    "b, c",
    "=1+1",
    " @x",
    "\xa0=x",
    "-5",
    '"',
    "\\",
    "x\ny",
    "%b",
    "é",
    "",
    "\ue0000\ue001",
]
TEXTS = st.sampled_from(ODD) | st.text(max_size=3)
VALUES = st.floats(allow_nan=False, allow_infinity=False) | TEXTS
PREDICTIONS = st.builds(
    Prediction,
    st.sampled_from(["good", "uncertain"]),
    st.lists(TEXTS, max_size=2),
    st.dictionaries(st.sampled_from(["a", "a_low", "time", "%", "=b"]), VALUES, max_size=2),
)
EVENTS = (
    st.builds(Result, st.just("i"), PREDICTIONS, st.just("m"), id=st.none() | TEXTS)
    | st.builds(Audit, st.just("i"), TEXTS, TEXTS, TEXTS)
    | st.builds(Health, st.just("i"), st.just("normal"), st.lists(TEXTS, max_size=2), st.just(3))
)


def table(pages):
    with WaitingRows([]) as rows:
        for page in pages:
            rows.add(page)
        text = b"".join([csv_line(rows.columns), b"\r\n", *rows.padded(len(rows.columns))])
    return list(csv.reader(io.StringIO(text.decode(), newline="")))


def check(bodies):
    records = [orjson.dumps(body) for body in bodies]
    header, *rows = table([records[:2], records[2:], [], records])
    expected = [fields_of(body) for body in bodies] * 2
    names = list(dict.fromkeys(name for fields in expected for name in fields))
    assert header == [guard(name) for name in names]
    for row, fields in zip(rows, expected, strict=True):
        for cell, value in zip(row, map(fields.get, names), strict=True):
            if isinstance(value, float):
                assert float(cell) == value
            else:
                assert cell == ("" if value is None else guard(str(value)))


@given(st.lists(EVENTS, min_size=1, max_size=12))
def test_every_cell_is_as_the_flattening_rule_gives_it(events):
    check([event.body("lab") for event in events])


def test_odd_text_after_plain_text_of_the_same_layout():
    check([Audit("i", "me", "note", text).body("lab") for text in ODD])


def test_records_of_one_layout_are_not_parsed_one_by_one(monkeypatch):
    def record(n):
        prediction = Prediction("uncertain", [f"{n}, or so"], {"a": n / 3}, {"a": (0.0, 1e-9 * n)})
        return orjson.dumps(Result("i", prediction, "m", seq=n).body("lab"))

    parsed = []
    monkeypatch.setattr(record_table, "fields_of", lambda b: parsed.append(b) or fields_of(b))
    assert RecordTable().rows([record(n) for n in range(1000)]).count(b', or so"') == 1000
    assert len(parsed) < 10


def test_records_that_differ_only_in_a_bracket_or_a_type():
    values = [{"a": 1.5}, {"a": 1.5, "b": 2.5}, {"a": "wet"}, {"a": 1.5, "b": "2"}, {"a": -2.5}]
    check([Result("i", Prediction("good", [], each), "m").body("lab") for each in values * 3])


def test_a_page_of_very_many_layouts():
    check([Result("i", Prediction("good", [], {f"v{n}": 0.5})).body("lab") for n in range(30)] * 2)

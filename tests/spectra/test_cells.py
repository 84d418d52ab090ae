"""Lines that are read a batch at a time give what reading each alone gives."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from specvigil.common.errors import InputError
from specvigil.spectra import numerals
from specvigil.spectra.formats import number_block, table_body, text
from specvigil.spectra.formats.cells import read_cells
from specvigil.spectra.options import ReadOptions
from specvigil.spectra.read import read_rows, read_spectra

NUMBERS = st.sampled_from(["1", "-0.5", "2.25"]) | st.sampled_from([
    "+.5", "-.5", "+-1", "1e+3", "5.", "007", "NaN", "NA", "inf", "", " ", " 2 ", '"3"', '""', "x",
    '"1,5"', "1,234", "1.234", "1 2", "true", "[1]", "1_0", '"4', "−1",
])  # fmt: skip
NAMES = st.sampled_from(["a1", "b2"]) | st.sampled_from(
    ['"b,2"', '"c 3"', " d4 ", "", '""', '"e""5"', "é6", '7" disc', "id", "#8", "\u30009"]
)
ROWS = st.lists(st.tuples(NAMES, NUMBERS, NUMBERS, NAMES), min_size=1, max_size=4)
MARKS = st.sampled_from([",.", ";.", ";,", "\t.", "\t,", " .", "|."])
ENDS = st.sampled_from(["\n", "\r\n", "\n\n", " \n"])
ORDERS = st.sampled_from([(0, 1, 2, 3), (0, 3, 1, 2), (1, 0, 2), (1, 2), (0, 3), (0, 1, 2)])


def outcome(read):
    try:
        spectra, problems = read()
    except InputError as error:
        return str(error)
    return [(s.id, s.readings, str(s.y.tolist())) for s in spectra], problems


@settings(max_examples=500)
@given(ROWS, ORDERS, MARKS, ENDS, st.sampled_from([1, 12, 999]), st.booleans(), st.booleans())
def test_a_table(save, rows, order, marks, end, batch, as_long_rows, with_simdjson):
    delimiter, mark = marks
    rows = [("id", "400", "402", "note"), *[("a0", "1", "2", "3")] * 3, *rows]
    content = "".join(delimiter.join(row[i] for i in order) + end for row in rows)
    path = save(content if mark == "." else content.replace("0.5", "0,5").replace("2.25", "2,25"))

    def read():
        found = read_rows(path, ReadOptions(layout="rows", delimiter=delimiter, decimal=mark))
        return found.spectra, found.problems

    with pytest.MonkeyPatch.context() as patch:
        if not with_simdjson:
            patch.setattr(numerals, "simdjson", None)
        patch.setattr(text, "BATCH", batch)
        patch.setattr(table_body, "LONG_ROW", 1 if as_long_rows else 99)
        in_batches = outcome(read)
        patch.setattr(table_body.TableBody, "_cells_in", lambda *_: None)
        assert in_batches == outcome(read)


@settings(max_examples=200)
@given(st.lists(st.tuples(NUMBERS, NUMBERS), max_size=3), MARKS, ENDS, st.sampled_from(["", "End"]))
def test_columns(save, values, marks, end, note):
    delimiter, mark = marks
    rows = [
        ("nm", "a", "b"),
        *((str(400 + i), *y) for i, y in enumerate([("1", "2")] * 5 + values)),
    ]
    path = save("".join(delimiter.join(row) + end for row in rows) + note)

    def read():
        return read_spectra(path, ReadOptions(None, "columns", delimiter, mark)), {}

    with pytest.MonkeyPatch.context() as patch:
        at_once = outcome(read)
        patch.setattr(number_block, "read_cells", lambda *_: None)
        assert at_once == outcome(read)


@pytest.mark.parametrize(
    ("line", "delimiter", "mark"),
    [
        ("a b,0.5,,-2", ",", "."),
        ('"a b","0,5","NA","-2"\r', ",", ","),
        ("a b;+5E-1;NaN;-2;;", ";", "."),
        ('  "a b"   .5  n/a -2 ', " ", "."),
    ],
)
def test_usual_spellings_need_no_reading_row_by_row(line, delimiter, mark):
    numbers, texts = read_cells(f"{line}\n".encode() * 2, delimiter, mark, 4, [0])
    np.testing.assert_array_equal(numbers, [[0.5, np.nan, -2]] * 2)
    assert texts == [["a b", "a b"]]

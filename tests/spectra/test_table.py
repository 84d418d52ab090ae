import csv
import gzip
import io
from datetime import UTC, datetime

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from specvigil.common.errors import InputError
from specvigil.spectra.read import holds_table, read_spectra
from specvigil.spectra.table import read_table
from support.vendor_files import xlsx

CLEAN = "id,grade,fat,1450,1452.5,1455\na,süß,1.25,0.5,-0.25,1.125\nb,dry,12,0.75,0.001,2\n"
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")
ROWS = [
    ["id", "grade", "fat", 1450, 1452.5, 1455],
    ["a", "süß", 1.25, 0.5, -0.25, 1.125],
    ["b", "dry", 12, 0.75, 0.001, 2],
]


def rewritten(text, delimiter, **options):
    out = io.StringIO()
    csv.writer(out, **options).writerows(line.split(delimiter) for line in text.splitlines())
    return out.getvalue()


def reordered(*order):
    return "".join(",".join(str(row[i]) for i in order) + "\n" for row in ROWS)


SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "spaces": CLEAN.replace(",", " "),
    "decimal commas": EUROPEAN,
    "decimal commas and tabs": EUROPEAN.replace(";", "\t"),
    "decimal commas in quotes": rewritten(EUROPEAN, ";"),
    "decimal commas, points in the header": EUROPEAN.replace("1452,5", "1452.5"),
    "all quoted": rewritten(CLEAN, ",", quoting=csv.QUOTE_ALL),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "Windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old Mac": CLEAN.replace("\n", "\r"),
    "gzip": gzip.compress(CLEAN.encode()),
    "no last line end": CLEAN.strip(),
    "title": "Batch 7, March\nOperator,Lab 2\n\n" + CLEAN,
    "padded title": "Batch 7;;;;;\n;;;;;\n" + EUROPEAN,
    "Excel's hint": "sep=;\n" + EUROPEAN,
    "comments": "# made today\n" + CLEAN + "# the end, at last\n",
    "empty rows": CLEAN.replace("\n", "\n\n,,,,,\n  \n"),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "stray spaces": CLEAN.replace(",", " , ").replace("\n", " \n "),
    "letter case": CLEAN.replace("id,grade,fat", "ID,Grade,FAT"),
    "units": CLEAN.replace("1450,1452.5,1455", "1450 nm,1452.5nm,1455 (NM)"),
    "thousands": EUROPEAN.replace("1450;1452,5", "1 450;1.452,5"),
    "descending": reordered(0, 1, 2, 5, 4, 3),
    "names last": reordered(3, 4, 5, 0, 1, 2),
    "shuffled": reordered(4, 2, 3, 0, 5, 1),
    "row names": CLEAN[2:],
    "spellings": CLEAN.replace("0.5,-0.25", "+.5,−2.5E-1").replace(",2\n", ",2.\n"),
    "repeated header": CLEAN.replace("\nb", "\n" + CLEAN.splitlines()[0] + "\nb"),
    "xlsx": xlsx(data=ROWS),
    "xlsx with notes": xlsx(notes=[["Measured in March"]], data=[["Batch 7"], [], *ROWS]),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(save, form):
    path = save(SAVED[form])
    table = read_table(path)
    assert table.x.tolist() == [1450, 1452.5, 1455]
    assert table.y.tolist() == [[0.5, -0.25, 1.125], [0.75, 0.001, 2]]
    assert (table.ids, table.labels(" GRADE")) == (["a", "b"], ["süß", "dry"])
    assert table.numbers("Fat").tolist() == [1.25, 12]
    assert table.unit == ("nm" if form == "units" else None)
    assert len(table.columns) == 2
    assert holds_table(path)


@given(
    st.lists(
        st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=3, max_size=3),
        min_size=1,
    ),
    st.sampled_from([",.", ";.", ";,", "\t.", "|."]),
)
def test_any_numbers_come_back_exactly(save, rows, marks):
    text = "id,400,402.5,405\n" + "".join(f"s,{a!r},{b!r},{c!r}\n" for a, b, c in rows)
    assert read_table(save(text.translate(str.maketrans(",.", marks)))).y.tolist() == rows


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("1452.5", "1450.0"), "columns 4 and 5 are duplicates, '1450' and '1450.0'"),
        (CLEAN.replace("grade", "FAT "), "columns 2 and 3 are duplicates"),
        (CLEAN.replace("1452.5", "14S2"), "column 5, '14S2', is not a channel"),
        (CLEAN.replace("1452.5", ""), "column 5 has values and no header"),
        (CLEAN.replace("1450,1452.5", "1450 nm,1452.5 cm-1"), "in 1/cm and nm"),
        (CLEAN.replace("0.001", ""), r"row 3 \(id 'b'\), column '1452.5': the value is missing"),
        (CLEAN.replace("0.001", "inf"), "column '1452.5': the value is missing or not finite"),
        (CLEAN.replace("0.001", "true"), "row 3, column '1452.5': 'true' is not a number"),
        (CLEAN.replace("0.001", "1_0"), "'1_0' is not a number"),
        (CLEAN.replace("0.001", '"1,234"'), "'1,234' could be 1.234 or 1234"),
        (EUROPEAN.replace("0,001", "1.234"), "'1.234' could be 1.234 or 1234"),
        (CLEAN.replace(",0.001", ""), "row 3: the header has 6 cells and this row has 5"),
        (CLEAN.replace(".", ",").replace("1452,5", "1452"), "row 2: the header has 6 cells"),
        (CLEAN.replace("dry", '"dry'), "row 3: .* quotes are unmatched"),
        (CLEAN + "Mean,,6.6,0.6,-0.1,1.5\n", "row 4, 'Mean', is not a sample"),
        (CLEAN + "Average,,6,1,1,1\nSD,,7,1,1,1\nMax,,12,1,1,2\n", "row 4, 'Average', is not a"),
        (CLEAN + "id,grade,fat,400,402,404\nc,dry,1,1,1,1\n", "row 4: another table starts"),
        (CLEAN.splitlines()[0], "no rows under its header"),
        (" \n\n", "it is empty"),
        (xlsx(one=ROWS, two=ROWS), "sheets 'one', 'two' all hold spectra"),
        (xlsx(data=ROWS)[:-30], "not a whole Excel workbook"),
        (gzip.compress(CLEAN.encode())[:-5], "damaged or cut short"),
    ],
    ids=lambda value: value[:40] if isinstance(value, str) and "\n" not in value else "",
)
def test_what_is_ambiguous_or_broken_is_named(save, text, message):
    with pytest.raises(InputError, match=f"table.csv: .*{message}"):
        read_table(save(text))


def test_headings_may_be_wrapped(save):
    table = read_table(save(CLEAN.replace("id,grade,fat", 'id,"the\ngrade","fat\r\n(%)"')))
    assert (table.ids, table.labels("the grade")) == (["a", "b"], ["süß", "dry"])
    assert table.numbers("fat (%)").tolist() == [1.25, 12]


def test_a_class_may_be_called_average(save):
    table = read_table(save("grade,400,402\naverage,1,2\ngood,3,4\naverage,5,6\n"))
    assert table.labels("grade") == ["average", "good", "average"]


def test_many_titles_above_a_wide_table(save):
    text = ("Note" + "," * 5000 + "\n") * 20 + "id," + ",".join(map(str, range(5000)))
    assert read_table(save(text + "\na" + ",0.5" * 5000 + "\n")).y.shape == (1, 5000)


def test_a_note_does_not_set_the_decimal_mark(save):
    assert read_table(save('id,400,402,note\na,1.234,0.5,"1,5"\n')).y.tolist() == [[1.234, 0.5]]


def test_a_table_cut_in_its_last_number(save):
    text = "id," + ",".join(map(str, range(400, 600))) + "\na" + ",0.1234" * 200
    assert read_table(save(text)).y.shape == (1, 200)
    with pytest.raises(InputError, match="cut short"):
        read_table(save(text[:-1]))


def column(save, *cells):
    return read_table(save("id\tv\t400.5\n" + "".join(f"s\t{cell}\t0.5\n" for cell in cells)))


@pytest.mark.parametrize(
    "stray", ["n/a", "<0.1", "", "NaN", "12 %", "#DIV/0!", "see note", "1,234"]
)
@pytest.mark.parametrize("others", [["1", "2", "3"], ["0.5"]])
def test_a_stray_cell_does_not_turn_numbers_into_classes(save, stray, others):
    table = column(save, stray, *others)
    assert table.is_numeric("v")
    with pytest.raises(InputError, match=r"row 2 \(id 's'\), column 'v'"):
        table.numbers("v")


@pytest.mark.parametrize(
    "cells", [["12 %", "13 %"], ["<1", "ND", "ND", "4"], ["1.5 g/L", "x", "y"]]
)
def test_amounts_with_words_are_meant_as_numbers(save, cells):
    assert column(save, *cells).is_numeric("v")


@pytest.mark.parametrize("cells", [["wet", "dry"], ["1A", "2B", "3"], ["2007-01", "2007-02"]])
def test_classes_are_not_numbers(save, cells):
    table = column(save, *cells)
    assert not table.is_numeric("v")
    assert table.labels("v") == cells


@pytest.mark.parametrize(
    ("cell", "message"), [("", "empty"), ("N/A", "missing"), ("Wet", "nearly")]
)
def test_a_doubtful_class_is_named(save, cell, message):
    table = column(save, "wet", cell)
    assert table.filled("v").tolist() == [True, cell == "Wet"]
    with pytest.raises(InputError, match=f"row 3 .*{message}"):
        table.labels("v")


def test_a_column_may_have_its_own_decimal_mark(save):
    assert column(save, "1,234", "0,5").numbers("v").tolist() == [1.234, 0.5]
    assert column(save, "1,234.5", "1 000").numbers("v").tolist() == [1234.5, 1000]


def test_a_missing_column_lists_the_others(save):
    with pytest.raises(InputError, match=r"no column 'oil'\. Use one of 'grade', 'fat'"):
        read_table(save(CLEAN)).numbers("oil")


def test_rows_keep_their_places_when_taken(save):
    table = read_table(save("Title\n" + CLEAN.replace(",12,", ",,")))
    assert table.take(table.filled("fat")).numbers("fat").tolist() == [1.25]
    assert table.take([]).y.shape == (0, 3)
    with pytest.raises(InputError, match=r"row 4 \(id 'b'\)"):
        table.take([1]).numbers("fat")


def test_a_table_without_channels(save):
    path = save("Station,North\nid,rain\n1,7.5\n2,0\n")
    table = read_table(path)
    assert (table.y.shape, table.numbers("rain").tolist()) == ((2, 0), [7.5, 0])
    assert [spectrum.readings for spectrum in read_spectra(path)] == [{"rain": 7.5}, {"rain": 0}]


def test_spectra_keep_the_files_order_and_carry_their_row(save):
    one, two = read_spectra(
        save(
            "Point,time,lot,mass,402,400\nA,2024-01-02T03:04:05Z,007,1.5,1,2\n,,x,,,4\n,,y,2,5,6\n"
        )
    )[:2]
    assert one.x is two.x
    assert (one.x.tolist(), one.y.tolist(), one.id, one.point) == ([402, 400], [1, 2], "1", "A")
    assert one.time == datetime(2024, 1, 2, 3, 4, 5, 0, UTC)
    assert (one.readings, two.readings) == ({"lot": "007", "mass": 1.5}, {"lot": "x"})
    assert np.isnan(two.y[0])


def test_percent_or_fraction_is_never_guessed(save):
    table = read_table(save("id,400,402\na,0.4,1.1\nb,40,50\n"))
    with pytest.raises(InputError, match=r"row 3 \(id 'b'\).*to 100 or to 1") as refusal:
        table.describe("nm", "reflectance")
    assert refusal.value.options == ("percent", "fraction")
    assert table.describe("cm-1").unit == "1/cm"
    assert table.describe("nm", "reflectance", True).percent
    assert not table.describe("nm", "reflectance", False).percent
    assert not table.take([0]).describe("nm", "reflectance").percent
    assert table.describe("nm", "counts").signal == "counts"
    with pytest.raises(InputError, match="only reflectance and transmittance"):
        table.describe("nm", "absorbance", True)


@pytest.mark.parametrize("said", [{"unit": "1/cm"}, {"signal": "absorbance"}, {"percent": False}])
def test_options_cannot_contradict_the_file(save, said):
    table = read_table(save("id,signal,400 nm,402 nm\na,Reflectance (%),40,50\n"))
    assert (table.describe().signal, table.percent, table.columns) == ("reflectance", True, {})
    with pytest.raises(InputError, match="the file says"):
        table.describe(**said)


def test_a_column_named_unit_may_mean_a_plants_unit(save):
    table = read_table(save("id,unit,400,402\na,reactor,1,2\nb,dryer,1,2\n"))
    assert (table.unit, table.labels("unit")) == (None, ["reactor", "dryer"])

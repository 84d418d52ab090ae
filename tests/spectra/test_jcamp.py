from datetime import UTC, datetime
from itertools import groupby, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from specvigil.common.errors import InputError
from specvigil.spectra.read import read_spectra
from support.vendor_files import jcamp

VALUES = [1, 2, 3, 3, 2, 1, 0, -1, -2, -3]


@pytest.fixture(scope="module")
def read(save):
    return lambda text: read_spectra(save(text, "a.jdx"))


@pytest.mark.parametrize(
    "data",
    [
        "1 1 2 3 3 2\n6 1 0 -1 -2 -3",
        "1,1,2,3,3,2,1,0,-1,-2,-3",
        "1.0E+00 1E0 0.2E+01 30e-1 3 2 1 0 -1 -2 -3",
        "1+1+2+3+3+2+1+0-1-2-3",
        "1ABCCBA@abc",
        "1ABCTBA@abc",
        "1AJJ%jjjjjj\n10c",
        "1AJT%jX\n10c $$ checkpoint",
        "1AJT\n3CTjX",
        "1ASJT%SjX\n10@",
    ],
)
def test_each_compression_form(read, data):
    [spectrum] = read(jcamp(data, 10, YFACTOR=0.5, FIRSTY=0.5))
    assert spectrum.x.tolist() == list(range(1, 11))
    assert (spectrum.y * 2).tolist() == VALUES
    assert (spectrum.unit, spectrum.signal, spectrum.id) == ("1/cm", "absorbance", "sample 1")


def lettered(value, positive, negative):
    digits = str(abs(value))
    return (negative if value < 0 else positive)[int(digits[0])] + digits[1:]


@given(
    st.lists(st.sampled_from([0, 5, 55, -5]) | st.integers(-(2**31), 2**31), min_size=2),
    st.integers(1, 30),
)
def test_any_values_survive_differences_and_repeats(read, values, width):
    lines = []
    for start in [*range(0, len(values) - 1, width), len(values) - 1]:
        part = values[start : start + width + 1]
        line = f"{start + 1}{lettered(part[0], '@ABCDEFGHI', ' abcdefghi')}"
        for step, run in groupby(after - before for before, after in pairwise(part)):
            line += lettered(step, "%JKLMNOPQR", " jklmnopqr")
            line += lettered(count, " STUVWXYZs", "") if (count := len(list(run))) > 1 else ""
        lines.append(line)
    assert read(jcamp("\n".join(lines), len(values)))[0].y.tolist() == values


@pytest.mark.parametrize("data", ["1E1E2", "1 E1 E2", "1E1\n2E2"])
def test_a_squeezed_five_is_no_exponent(read, data):
    assert read(jcamp(data, 2))[0].y.tolist() == [51, 52]


def test_a_question_mark_is_a_missing_value(read):
    assert np.isnan(read(jcamp("1 5 ? 7", 3))[0].y).tolist() == [False, True, False]


@pytest.mark.parametrize(
    ("data", "first"),
    [("1.5, 0.25; 2, 7", "1.5"), ("1.5,0.25 2,7", "1.5"), ("1,5, 0,25\n2, 7", "1,5")],
)
def test_pairs(read, data, first):
    [spectrum] = read(jcamp(data, 2, "XYPOINTS=(XY..XY)", FIRSTX=first))
    assert (spectrum.x.tolist(), spectrum.y.tolist()) == ([1.5, 2], [0.25, 7])


def test_a_peak_table_with_multiplicities(read):
    [peaks] = read(jcamp("7.5, 2, S\n9, 4, D", 2, "PEAK TABLE=(XYM..XYM)"))
    assert (peaks.x.tolist(), peaks.y.tolist()) == ([7.5, 9], [2, 4])


@pytest.mark.parametrize(
    "factor", ["0.25", "2.5D-01", "2.5 E-01", "25.E-2", "0,25", "0. 25", "\n 0.25", "0.25 (AU)"]
)
def test_a_factor_however_it_is_written(read, factor):
    assert read(jcamp("1 4 8", 2, YFACTOR=factor))[0].y.tolist() == [1, 2]


def test_decimal_commas_on_an_even_axis(read):
    assert read(jcamp("1,0 2,5 3,5\n3,0 4", 3, FIRSTX="1,0"))[0].y.tolist() == [2.5, 3.5, 4]


@pytest.mark.parametrize(
    ("listed", "x"),
    [
        ([400, 401.25, 402.25, 403], [400, 401.25, 402.25, 403]),
        ([400, 401, 403, 404], [400, 401.5, 403, 404.5]),  # only rounded
    ],
)
def test_a_point_on_each_line_keeps_an_uneven_axis(read, listed, x):
    data = "\n".join(f"{position} 5" for position in listed)
    assert read(jcamp(data, 4, FIRSTX=x[0], LASTX=x[-1]))[0].x.tolist() == x


def test_linked_blocks_keep_their_own_labels(read):
    blocks = jcamp("1 1 2", 2, YFACTOR=3) + jcamp("1 1 2", 2, TITLE="two", XUNITS="NANOMETERS")
    blocks += jcamp("1, 9", 1, "PEAK TABLE=(XY..XY)")
    text = f"##TITLE= all\n##DATA TYPE= LINK\n##BLOCKS= 3\n{blocks}"
    one, two = read(text + "##END=\n")
    assert (one.y.tolist(), two.y.tolist(), two.id, two.unit) == ([3, 6], [1, 2], "two", "nm")
    assert len(read(text)) == 2  # it holds all the blocks that it states
    with pytest.raises(InputError, match="cut short"):
        read(text.replace("BLOCKS= 3", "BLOCKS= 4"))


def test_ntuples_pages(read):
    one, two = read(
        "##TITLE= run\n##NTUPLES= NIR\n##SYMBOL= X, Y, T\n##VAR_DIM= 3, 3, 2\n"
        "##UNITS= NANOMETERS, REFLECTANCE,\n SECONDS\n##FIRST= 400, , 0\n##LAST= 404, , 1\n"
        "##FACTOR= 2, 0.125, 1\n##PAGE= T=0\n##DATA TABLE= (X++(Y..Y)), XYDATA\n200ABC\n"
        "##PAGE= T=1\n##DATA TABLE= (X++(Y..Y)), XYDATA\n200 4 5 6\n##END NTUPLES= NIR\n##END=\n"
    )
    assert one.x is two.x
    assert (one.x.tolist(), one.unit, one.signal) == ([400, 402, 404], "nm", "reflectance")
    assert [(one.y * 8).tolist(), (two.y * 8).tolist()] == [[1, 2, 3], [4, 5, 6]]


@pytest.mark.parametrize(
    ("word", "data", "signal", "percent"),
    [
        ("TRANSMITTANCE", "1 0.9 1.02", "transmittance", False),
        ("TRANSMITTANCE", "1 90 95", "transmittance", True),
        ("%T", "1 0.9 0.5", "transmittance", True),
        ("log(1/R)", "1 3 4", "absorbance", False),
        ("KUBELKA-MUNK", "1 3 4", "KUBELKA-MUNK", False),
    ],
)
def test_signals(read, word, data, signal, percent):
    [spectrum] = read(jcamp(data, 2, YUNITS=word))
    assert (spectrum.signal, spectrum.percent) == (signal, percent)


def test_a_raman_shift_is_no_wavenumber(read):
    assert read(jcamp("1 1 2", 2, DATATYPE="RAMAN SPECTRUM"))[0].unit == "Raman shift 1/cm"


@pytest.mark.parametrize(
    ("labels", "time"),
    [
        ({"LONGDATE": "2020/03/04 10:00:01.5 +0530"}, datetime(2020, 3, 4, 4, 30, 1, 500000, UTC)),
        ({"DATE": "96/11/04", "TIME": "18:07:10"}, datetime(1996, 11, 4, 18, 7, 10).astimezone()),
        ({"DATE": "01/02/2024", "TIME": "18:07:10"}, None),
        ({"DATE": "03/30/90", "TIME": "18:07:10"}, None),
        ({"DATE": "96/11/04"}, None),
    ],
)
def test_times_are_read_and_never_guessed(read, labels, time):
    assert read(jcamp("1 1 2", 2, **labels))[0].time == time


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (jcamp("1 1 2", 3), "states 3 points and holds 2"),
        (jcamp("1 1 2 3 4", 3), "line 9 goes past them"),
        (jcamp("1AJJ\n3DJ", 4), "line 10 fails its check value"),
        (jcamp("1 1 2 !", 3), "line 9 is not JCAMP-DX data"),
        (jcamp("1JJ", 2), "line 9 is not JCAMP-DX data"),
        (jcamp("1 1 2 3", 3, FIRSTY=70), "first y of 70 and holds 1"),
        (jcamp("1 1 2\n3 3 4", 4, FIRSTX=101, LASTX=104), "x on line 9 is not on its axis"),
        (jcamp("1 1 2", 2, LASTX=""), "##LASTX is missing"),
        (jcamp("1 1 2", 2, YFACTOR=0), "##YFACTOR is zero"),
        (jcamp("1 1 2", 2, YFACTOR="1/1000"), "##YFACTOR is missing or is not a number"),
        (jcamp("1, 2\n2, x", 2, "XYPOINTS=(XY..XY)"), "line 10 is not JCAMP-DX data"),
        (jcamp("1, 2; 2, 3", 2, "XYPOINTS=(XY..XY)", XFACTOR=4), "first x of 1 and holds 4"),
        (jcamp("1, 2; 3", 2, "XYPOINTS=(XY..XY)"), "an x without a y"),
        (jcamp("1As99999999999999", 3), "goes past them"),
        (jcamp("1As99999999999999", 10**12), "over the limit of 1,000,000 channels"),
        (jcamp("1AS000000", 10**6) * 500, "far more points than a file of its size"),
    ],
    ids=lambda value: "" if "##T" in value else value,
)
def test_damage(read, text, message):
    with pytest.raises(InputError, match=f"a.jdx: .*{message}"):
        read(text)

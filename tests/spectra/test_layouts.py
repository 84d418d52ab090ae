"""Only a spectrum is a spectrum, and what is guessed can be overruled."""

import numpy as np
import pytest

from specvigil.analysis.alignment import Alignment
from specvigil.common.errors import InputError
from specvigil.spectra.options import ReadOptions
from specvigil.spectra.read import read_rows, read_spectra
from specvigil.spectra.table import read_table
from specvigil.spectra.units import convert_axis
from support import vendor_files as build
from support.command import json_lines, specvigil

X = np.arange(1100.0, 1160, 2)
NOISE = np.random.default_rng(0).normal(0, 0.002, (12, X.size))
Y = (0.3 + NOISE + np.outer(np.linspace(0.1, 0.9, 12) ** 2, np.sin(X / 9) ** 2)).round(5)


def lines(*rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def columns(heading, *values):
    return lines(*([[heading]] if heading else []), *zip(*values, strict=True))


def table(names, *extra):
    return lines(["id", *names], *([f"s{i}", *y[: len(names)]] for i, y in enumerate(Y)), *extra)


@pytest.mark.parametrize(
    ("heading", "values"),
    [
        ("Wavelength,Dark,Reference,Sample", [Y[1], Y[2], Y[0]]),
        ("Wavelength,Dark,White,Sample", [Y[1], Y[2], Y[0]]),
        ("Wavelength,Intensity,Background,Absorbance", [Y[1], Y[2], Y[0]]),
        ("Wavelength,Blank,leaf", [Y[1], Y[0]]),
        ("Wavelength,blank_1,leaf,BLANK 2", [Y[1], Y[0], Y[2]]),
        ("波长,空白,砂岩", [Y[1], Y[0]]),
        ("Wavelength,leaf,leaf_sd", [Y[0], Y[1]]),
        ("Wavelength,Mean,SD,Min,Max", [Y[0], Y[1], Y[2], Y[3]]),
        ("Wavelength (nm),Wavenumber (cm-1),ore", [1e7 / X, Y[0]]),
        ("Wavelength (nm),ore,Energy (eV)", [Y[0], 1239.84 / X]),
        ("Wavelength,Pixel,ore", [np.arange(X.size) + 20, Y[0]]),
        ("波长(nm),暗电流,参比,吸光度", [Y[1], Y[2], Y[0]]),
        ("Wavelength,Intensity,Absorbance,Reflectance (unitless)", [Y[1], Y[0], Y[2]]),
        ("wavelength  reflectance  standard deviation\nOre 7\ncopy of 3", [Y[0], Y[1]]),
        (None, [1e7 / X, Y[0]]),
    ],
    ids=range(15),
)
def test_columns_that_are_no_samples(save, heading, values):
    [spectrum] = read_spectra(save(columns(heading, X, *values)))
    assert np.array_equal(spectrum.x, X) and np.array_equal(spectrum.y, Y[0])


@pytest.mark.parametrize(
    "text",
    [
        columns(None, range(X.size), X, Y[0], Y[1]),
        columns('"","wl","a","b"', range(1, X.size + 1), X, Y[0], Y[1]),
        columns(",0,1", X, Y[0], Y[1]),
    ],
    ids=["pixels", "R", "pandas"],
)
def test_a_counter_is_not_the_axis(save, text):
    first, second = read_spectra(save(text))
    np.testing.assert_array_equal([first.x, first.y, second.y], [X, Y[0], Y[1]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (lines(["pixel", *range(X.size)], ["nm", *X], ["a", *Y[0]]), "row 2 is the axis"),
        (columns("nm,sample,value", [*X, *X], np.repeat([1, 2], X.size), Y[:2].flat), "long table"),
    ],
    ids=range(2),
)
def test_layouts_that_need_rearranging(save, text, message):
    with pytest.raises(InputError, match=message):
        read_spectra(save(text))


def test_samples_may_be_named_like_those_columns(save):
    names = ["Dark roast", "Std 1", "white", "Reference 2", "Blanket"]
    spectra = read_spectra(save(columns(",".join(["nm", *names]), X, *Y[:5])))
    assert [spectrum.id for spectrum in spectra] == names


def test_a_short_scan_beside_a_much_longer_one(save):
    rows = [[x, 0.5, *([x + 1, 0.25] if x < 1110 else [])] for x in X]
    long, short = read_spectra(save(lines(["nm", "a", "nm", "b"], *rows)))
    assert (long.x.size, short.x.size) == (30, 5)


@pytest.mark.parametrize(
    ("form", "unit"),
    [
        ("X{:g}", None), ("X{:g}.nm", "nm"), ("nm_{:g}", "nm"), ("波长{:g}", None),
        ("X{:g}.cm.1", "1/cm"), ("Λ {:g} отн", None), ("{:g}_ref", None), ("wl_{:g}_0", None),
    ],
)  # fmt: skip
def test_channels_with_a_shared_prefix_or_suffix(save, form, unit):
    found = read_table(save(table([form.format(x) for x in X[:12]])))
    assert (found.x.tolist(), found.unit) == (X[:12].tolist(), unit)


@pytest.mark.parametrize(
    "names", [[f"p{i}" for i in range(1, 13)], [f"TT{i}" for i in range(201, 213)]]
)
def test_a_sensor_table_stays_one(save, names):
    path = save(table(names))
    assert list(read_table(path).columns) == names
    assert list(json_lines("convert", path)[0]["readings"]) == names


def test_names_that_only_count_columns(save):
    text = lines([f"V{i}" for i in range(1, 601)], np.resize(Y, 600))
    with pytest.raises(InputError, match="axis is missing: 'V1' to 'V600'"):
        read_spectra(save(text))
    assert len(read_spectra(save(text), ReadOptions(layout="readings"))[0].readings) == 600


@pytest.mark.parametrize("form", ["Band{}", "band_{:02}", "Pixel {}", "波段{}"])
def test_numbered_bands_are_not_readings(save, form):
    path = save(table([form.format(i) for i in range(1, 31)]))
    for read in (read_spectra, read_rows):
        with pytest.raises(InputError, match=r"axis is missing: .* only count its columns"):
            read(path)
    assert len(read_spectra(path, ReadOptions(layout="readings"))[0].readings) == 30


def test_columns_that_may_be_channels_or_sensors_are_pointed_out(save, caplog):
    assert len(read_spectra(save(table([f"X{i}" for i in range(1, 28)])))[0].readings) == 27
    assert "columns 'X1' to 'X27' are taken for sensors' readings" in caplog.text


def test_a_header_of_column_numbers_is_no_physical_axis(save, caplog):
    path = save(table(range(23)))
    assert read_table(path).x.tolist() == list(range(23))
    assert "headings 0 to 22 only count its columns" in caplog.text
    [spectrum, *_] = read_table(path).describe("nm", "absorbance").spectra()
    assert np.array_equal(Alignment(spectrum.x, "nm", "absorbance")(spectrum), spectrum.y)
    with pytest.raises(InputError, match="only numbered, from 0 to 22"):
        Alignment(np.arange(5.0, 20, 1.5), "nm", "absorbance")(spectrum)


@pytest.mark.parametrize("count", [1, 2])
def test_an_unheaded_deviation_is_not_taken_for_a_spectrum(save, count):
    values = [Y[0], np.abs(NOISE[0]), Y[1], np.abs(NOISE[1])][: 2 * count]
    path = save(columns(None, X, *values))
    with pytest.raises(InputError, match=r"column 3 has no heading.* standard deviation"):
        read_spectra(path)
    assert len(read_spectra(path, ReadOptions(layout="columns"))) == 2 * count
    assert len(read_spectra(save(columns(None, X, Y[0], Y[1] / 3)))) == 2


@pytest.mark.parametrize(
    "text",
    [table([f"V{i}" for i in range(1, 13)]), columns("Länge,s1,s2,s3", X, *Y[:3])],
    ids=range(2),
)
def test_convert_gives_no_empty_spectra(save, text):
    assert "axis is missing" in specvigil("convert", save(text), status=2).stderr


def test_options_overrule_and_convert_explains(save):
    path = save(columns("Länge,s1,s2,Dark", X, *Y[:3]))
    assert json_lines("convert", path, "--layout", "columns")[1]["y"] == Y[1].tolist()
    said = specvigil("convert", path, "--layout", "columns", "--explain").stdout
    assert "Left out: dark or reference column 'Dark'" in said and "Spectra: 2" in said
    path = save("id;400;402\n試料;1.234;2\n".encode("shift_jis"))
    [spectrum] = read_spectra(path, ReadOptions(encoding="shift_jis", delimiter=";", decimal="."))
    assert (spectrum.id, spectrum.y[0]) == ("試料", 1.234)
    with pytest.raises(InputError, match="not an encoding"):
        ReadOptions(encoding="base64")


@pytest.mark.parametrize("name", ["合计", "Mittelwert", ""])
@pytest.mark.parametrize("statistic", [np.sum, np.mean])
def test_a_summary_row_is_known_by_its_arithmetic(save, name, statistic):
    path = save(table(X, [name, *statistic(Y, axis=0).round(4)]))
    with pytest.raises(InputError, match=f"row 14.* not a sample: it is the {statistic.__name__}"):
        read_table(path)
    rows = read_rows(path)
    assert (len(rows.spectra), list(rows.problems)) == (12, [14])


def test_a_sample_near_the_mean_is_a_sample(save):
    assert len(read_table(save(table(X, ["blend", *(Y.mean(axis=0) + NOISE[0]).round(5)])))) == 13


def test_a_row_of_units_is_left_out(save):
    found = read_table(save("id,fat,400,402\n,%,AU,AU\na,1.5,1,2\n"))
    assert (found.ids, found.lines) == (["a"], [3])


@pytest.mark.parametrize(
    ("word", "encoding"),
    [("饱和", "gbk"), ("干", "gbk"), ("饱和", "utf-16"), ("süß", "cp1252"), ("Größe", "cp1252")],
)
def test_encodings_even_where_the_first_letter_comes_late(save, word, encoding):
    text = "id,stage,400,402\n" + "a1,dry,0.5,0.25\n" * 20_000 + f"b1,{word},1,2\n" * 9
    assert read_table(save(text.encode(encoding))).labels("stage")[-1] == word


def test_micrometres_convert_exactly():
    assert convert_axis(np.array([1.102, 2.5]), "µm", "nm").tolist() == [1102, 2500]
    assert convert_axis(np.array([2.5]), "µm", "1/cm").tolist() == [4000]


def test_jcamp_without_its_end_mark_is_whole(save):
    text = build.jcamp("1 1 2", 2).rpartition("##END")[0]
    assert read_spectra(save(text, "a.jdx"))[0].y.tolist() == [1, 2]

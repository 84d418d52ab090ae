from datetime import UTC, datetime

import numpy as np
import pytest

from specvigil.common.errors import InputError
from specvigil.spectra.read import holds_table, read_spectra
from support.vendor_files import ocean

X, Y = [999.5, 1000, 1000.5], [0.25, -1.5, 3]
PLAIN = "999.5,0.25\n1000,-1.5\n1000.5,3\n"
TABS = PLAIN.replace(",", "\t")


@pytest.mark.parametrize("name", ["a.txt", "a.csv"])
@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        TABS.replace(".", ","),
        PLAIN.replace(",", "   ").replace(".", ","),
        PLAIN.replace(",", ";").replace(".", ","),
        PLAIN.replace(",", ", ").replace("\n", "\r"),
        "999,5;0,25\n1.000,0;-1,5\n1.000,5;3\n",
        '999.5,0.25\n"1,000.0",-1.5\n"1,000.5",3\n',
        '"999,5","0,25"\n1000,"-1,5"\n"1000,5",3',
        "９９９．５,0.25\n1000,−1.5\n1000.5,3E0\n",
        "# a note\n\nx,y\n" + PLAIN,
        "TITLE,ore\nNPOINTS,3\nMINY,-1.5\nXYDATA\n" + PLAIN + "\n[Comments]\nScans,16\n",
    ],
)
def test_two_columns(save, text, name):
    path = save(text, name)
    [spectrum] = read_spectra(path)
    assert (spectrum.x.tolist(), spectrum.y.tolist()) == (X, Y)
    assert (spectrum.unit, spectrum.signal) == (None, None)
    assert not holds_table(path)


@pytest.mark.parametrize(
    ("heading", "stated"),
    [
        ("Wavelength (nm),Absorbance", ("nm", "absorbance", False)),
        ("cm-1,%T", ("1/cm", "transmittance", True)),
        ("Wavelength,Reflectance\n[nm],[%]", ("nm", "reflectance", True)),
        ("Raman shift (cm-1),Intensity", ("Raman shift 1/cm", None, False)),
        ("Wavelength,R", (None, None, False)),
        ('"Wavelength nm.","Abs."', ("nm", "absorbance", False)),
        ("λ (nm),Absorbance (a.u.)", ("nm", "absorbance", False)),
        ("Frequency (cm-1),Absorbance (AU)", ("1/cm", "absorbance", False)),
        ("Sample 7,by Ann\ncm-1,A", ("1/cm", "absorbance", False)),
        ("XUNITS,1/CM\nYUNITS,TRANSMITTANCE\nXYDATA", ("1/cm", "transmittance", True)),
        ("DATA TYPE,RAMAN SPECTRUM\nXUNITS,1/CM\nXYDATA", ("Raman shift 1/cm", None, False)),
        ("X Units: Wavelength (microns)\nY Units: Reflectance (%)", ("µm", "reflectance", True)),
    ],
)
def test_headings_state_unit_and_signal(save, heading, stated):
    [spectrum] = read_spectra(save(f"{heading}\n{PLAIN}"))
    assert (spectrum.unit, spectrum.signal, spectrum.percent) == stated


def test_a_space_after_each_comma(save):
    [spectrum] = read_spectra(save("Wavelength (nm), Abs\n400, 0.25\n402, 0.5\n404, 1\n"))
    assert (spectrum.unit, spectrum.signal, spectrum.y[0]) == ("nm", "absorbance", 0.25)


def test_columns_under_jcamp_labels(save):
    [spectrum] = read_spectra(save("##TITLE=ore\n##XUNITS=1/CM\n##YUNITS=%T\n" + TABS, "a.txt"))
    assert (spectrum.x.tolist(), spectrum.y.tolist()) == (X, Y)
    assert (spectrum.unit, spectrum.signal, spectrum.percent) == ("1/cm", "transmittance", True)


@pytest.mark.parametrize("counter", ["", '""', "Pixel"])
def test_a_counter_before_the_axis(save, counter):
    rows = "".join(f"{i},{line}\n" for i, line in enumerate(PLAIN.split()))
    [spectrum] = read_spectra(save(f"{counter},Wavelength (nm),Abs\n{rows}"))
    assert (spectrum.x.tolist(), spectrum.y.tolist(), spectrum.unit) == (X, Y, "nm")


@pytest.mark.parametrize("cell", ["#NaN", "\ufffd", "∞", "-∞", "-?"])
def test_a_point_that_a_program_could_not_compute(save, cell):
    for text in (TABS, ocean(TABS)):
        [spectrum] = read_spectra(save(text.replace("0.25", cell), "a.txt"))
        np.testing.assert_array_equal([spectrum.x, spectrum.y], [X, [np.nan, *Y[1:]]])


def test_a_column_for_each_sample(save):
    a, b = read_spectra(save("nm,a,b\n400,1,4\n402,2,5\n404,3,6\n"))
    assert (a.id, b.id, b.x.tolist(), b.y.tolist()) == ("a", "b", [400, 402, 404], [4, 5, 6])


def test_an_axis_before_each_spectrum(save):
    a, b = read_spectra(save("a,,b,,\nnm,Abs,nm,%T,\n400,1,500,4,\n402,2,502,5,\n"))
    assert (a.id, b.id) == ("a", "b")
    assert (a.x.tolist(), a.y.tolist(), a.signal) == ([400, 402], [1, 2], "absorbance")
    assert (b.x.tolist(), b.y.tolist(), b.signal) == ([500, 502], [4, 5], "transmittance")


def test_a_table_of_channels_alone_is_not_a_spectrum(save):
    path = save("1450,1940\n0.1,0.2\n0.3,0.4\n0.5,0.6\n")
    assert holds_table(path)
    assert read_spectra(path)[2].y.tolist() == [0.5, 0.6]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PLAIN + "1001\n", "line 4 is not 2 numbers"),
        (PLAIN + "1001,abc\n", "line 4 is not 2 numbers"),
        (PLAIN + "oops\n" + PLAIN, "line 4 is not 2 numbers"),
        ("999,(0.5)\n" + PLAIN, "line 1 is not 2 numbers"),
        (",0.5\n" + PLAIN, "line 1 is not 2 numbers"),
        ("inf,0.5\n" + PLAIN, "axis is not all numbers"),
        ("#DIV/0!,0.5\n" + PLAIN, "line 1 is not 2 numbers"),
        ("nm,abs\nabout 999,0.5\n" + PLAIN, "line 2 is not 2 numbers"),
        ("nm,abs\n998,1\noops\n" + PLAIN, "line 3 is not 2 numbers"),
        ("Absorbance,Wavelength\n" + PLAIN, "'Wavelength' should be the axis"),
        ("nm,abs\n398,\n400,1\n402,2\n404,3\n", "line 2 has no value"),
        ("nan,0.5\n" + PLAIN, "axis is not all numbers"),
        ("400,5,0,25\n401,0,0,75\n401,5,1,25\n402,0,1,5\n", "line 1: its commas could be decimal"),
        ("nm,abs\n400,0,25\n402,0,75\n404,1,25\n", "line 2: its commas could be decimal"),
        (ocean("400,5,0,25\n401,0,0,75\n401,5,1,25"), "line 6: its commas could be decimal"),
        (ocean(TABS) * 2, "line 15: another export starts here"),
        ("400\n402\n404\n", "one column of numbers"),
        ("".join(f"{i},0.1234\n" for i in range(400, 600))[:-3], "last number is incomplete"),
        (ocean(TABS, pixels=4), "states 4 pixels and holds 3"),
        (ocean(TABS, pixels=2).rpartition(">>>>>End")[0], "end of its data is missing"),
        ("name,note\nore,dry\n", "neither spectra nor readings"),
    ],
    ids=lambda value: value[:20],
)
def test_damage(save, text, message):
    with pytest.raises(InputError, match=f"a.txt: .*({message})"):
        read_spectra(save(text, "a.txt"))


@pytest.mark.parametrize(
    "content",
    [
        ocean(TABS).encode(),
        ocean(TABS, pixels=2).encode(),
        ocean(TABS).rpartition(">>>>>End")[0].encode(),
        ocean(TABS.replace(".", ",")).replace("Begin", "Comienza número").encode("cp1252"),
        ocean("W\tD\tR\tS\tP\n" + TABS.replace("\t", "\t1\t2\t3\t")).encode(),
        (ocean(TABS) + ">>>>>Begin Calibration Data<<<<<\n[uJoule/count]\n0.1\n").encode(),
        ocean(PLAIN.replace(",", ";").replace(".", ",")).encode(),
        "".join(f'"{line}",\n' for line in ocean("@").splitlines()).replace('"@",', PLAIN).encode(),
    ],
    ids=[
        "plain",
        "spliced",
        "no end",
        "translated",
        "raw columns",
        "calibration",
        "semicolons",
        "quoted",
    ],
)
def test_ocean_exports(save, content):
    [spectrum] = read_spectra(save(content, "a.txt"))
    assert (spectrum.x.tolist(), spectrum.y.tolist(), spectrum.unit) == (X, Y, "nm")
    assert (spectrum.signal, spectrum.time) == (None, datetime(2016, 8, 19, 18, 19, 52, 0, UTC))


@pytest.mark.parametrize(
    ("date", "time"),
    [
        ("Mon Aug 29 16:23:13 2011", datetime(2011, 8, 29, 16, 23, 13).astimezone()),
        ("03-23-2011, 12:15:51", datetime(2011, 3, 23, 12, 15, 51).astimezone()),
        ("Mon Aug 29 16:23:13 GMT-03:00 2011", datetime(2011, 8, 29, 19, 23, 13, 0, UTC)),
        ("Mon Aug 29 16:23:13 XYZ 2011", None),
    ],
)
def test_ocean_times(save, date, time):
    assert read_spectra(save(ocean(TABS, date=date), "a.txt"))[0].time == time


@pytest.mark.parametrize("count", [2, 12])
def test_each_unheaded_column_of_an_ocean_export_is_a_spectrum(save, count):
    first, *others = read_spectra(save(ocean(TABS.replace("\n", "\t7" * count + "\n")), "a.txt"))
    assert (first.y.tolist(), [other.y.tolist() for other in others]) == (Y, [[7] * 3] * count)


def test_an_ocean_time_series(save):
    text = (
        "Data from a.txt Node\nXAxis mode: Wavelengths\n>>>>>Begin Spectral Data<<<<<\n"
        "\t\t400,5\t401\n2020-01-02 03:04:05.25\t1577\t1,5\t2\n2020-01-02 03:04:06\t1578\t3\t4\n"
    )
    one, two = read_spectra(save(text, "a.txt"))
    assert (one.x.tolist(), one.y.tolist(), two.y.tolist()) == ([400.5, 401], [1.5, 2], [3, 4])
    assert two.time == datetime(2020, 1, 2, 3, 4, 6).astimezone()
    with pytest.raises(InputError, match="line 6 does not have 2 values"):
        read_spectra(save(text[:-3], "a.txt"))

"""ASD, OMNIC, Spectral Evolution, SVC, PerkinElmer and NIRscan files, built to their layouts."""

import struct
from datetime import datetime

import pytest

from specvigil.common.errors import InputError
from specvigil.spectra.options import ReadOptions
from specvigil.spectra.read import is_readable_name, read_spectra
from support import vendor_files as build

TAKEN = datetime(2014, 11, 25, 15, 46, 27).astimezone()
RAW = "Wvl\tRad. (Ref.)\tRad. (Target)"


@pytest.mark.parametrize(
    ("content", "signal", "y"),
    [
        (build.asd([1, 10], [10, 10]), "reflectance", [0.1, 1]),
        (build.asd([1, 10], [10, 10], kind=0), "reflectance", [0.1, 1]),
        (build.asd([1, 10], [10, 10], kind=6), "transmittance", [0.1, 1]),
        (build.asd([1, 10], [10, 10], kind=8), "absorbance", [1, 0]),
        (build.asd([1, 10], [0, 0], kind=2, taken=False), "counts", [1, 10]),
        (build.asd([0.1, 1], None, version=b"ASD"), "reflectance", [0.1, 1]),
    ],
    ids=range(6),
)
def test_asd(save, content, signal, y):
    [spectrum] = read_spectra(save(content, "a.001"))
    assert (spectrum.x.tolist(), spectrum.y.tolist(), spectrum.signal) == ([350, 352], y, signal)
    assert spectrum.time == datetime(2014, 7, 11, 15, 46, 27).astimezone()


def test_a_saturated_asd_detector_is_a_doubt(save):
    [spectrum] = read_spectra(save(build.asd([1, 2], [3, 4], flags=2), "a.asd"))
    assert spectrum.doubts == ("the SWIR1 detector was saturated",)


def test_spa(save):
    [spectrum] = read_spectra(save(build.spa([90, 80, 70, 60], kind=16), "a.spa"))
    assert (spectrum.x.tolist(), spectrum.y[0]) == ([4000, 3998, 3996, 3994], 90)
    assert (spectrum.id, spectrum.signal, spectrum.percent) == ("ore", "transmittance", True)


def test_spa_that_states_too_many_points(save):
    content = bytearray(build.spa([1, 2]))
    struct.pack_into("<I", content, 564, 2**32 - 1)
    with pytest.raises(InputError, match="over the limit"):
        read_spectra(save(bytes(content), "a.spa"))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (build.sed(f"{RAW}\tTgt./Ref. %", "350\t8\t2\t25.0"), ("nm", "reflectance", True, 25)),
        (build.sed(RAW, "350,0\t8,0\t2,5"), ("nm", "radiance", False, 2.5)),
        (build.sig("338,2  9,4  4,1  8,56"), ("nm", "reflectance", True, 8.56)),
        (build.perkinelmer("4000.0\t0.5"), ("1/cm", "absorbance", False, 0.5)),
        (build.nirscan("900.5,0.25,87,49"), ("nm", "absorbance", False, 0.25)),
    ],
    ids=range(5),
)
def test_text_formats(save, text, expected):
    [s] = read_spectra(save(text, "a.txt"))
    assert (s.unit, s.signal, s.percent, *s.y) == expected
    assert s.time == TAKEN


def test_an_open_date_in_a_header_gives_no_time_until_its_order_is_given(save):
    path = save(build.sed(RAW, "350\t8\t2.5", date="06/08/2013"), "a.sed")
    assert read_spectra(path)[0].time is None
    assert read_spectra(path, ReadOptions(date_order="month-first"))[0].time.month == 6


def test_readable_names():
    assert all(map(is_readable_name, ["a.ASD", "a.0", "a.csv.gz", "a.sig"]))
    assert not any(map(is_readable_name, [".a.csv", "~$a.xlsx", "a.tmp", "a"]))

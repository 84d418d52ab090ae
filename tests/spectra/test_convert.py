import csv
import io
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from specvigil.cli.main import _flags_for
from specvigil.common.errors import InputError
from specvigil.spectra.formats.source import errors_named
from specvigil.spectra.printing import csv_lines
from specvigil.spectra.read import read_spectra
from specvigil.spectra.spectrum import Spectrum
from specvigil.spectra.spreadsheet import write_csv
from specvigil.spectra.table import read_table
from support import vendor_files as build
from support.command import json_lines, specvigil

OPUS = build.opus(build.opus_spectrum([0.1, 0.2, 0.3, 0.4]), "=2+3")


def written(rows):
    write_csv(rows, text := io.StringIO())
    return text.getvalue()


def test_text_never_becomes_a_formula_and_numbers_stay_numbers():
    cells = ["=1+1", "+a", "-a", "@a", " =a", "\ta", "-1+1", "-1.5", -2.5, "it's", None]
    guarded = ["'=1+1", "'+a", "'-a", "'@a", "' =a", "'\ta", "'-1+1", "-1.5", "-2.5", "it's", ""]
    assert list(csv.reader(io.StringIO(written([cells])))) == [guarded]


names = st.text("ab1'=+-@,;|\"\n\t#é试−°", min_size=1, max_size=8).map(str.strip).filter(bool)


@given(st.lists(st.tuples(names, names, st.floats(-1e9, 1e9)), min_size=1, max_size=5))
def test_what_is_written_reads_back(save, rows):
    header = ["id", "=note", "fat", 400, 402.5]
    table = read_table(save(written([header, *([*row, row[2], 1] for row in rows)])))
    assert list(zip(table.ids, table.columns["=note"], table.numbers("fat"), strict=True)) == rows
    assert table.y[:, 0].tolist() == [row[2] for row in rows]


def test_json_has_the_files_own_order_and_scale(save):
    percent = save(build.jcamp("1 90 ? 70", 3, YUNITS="%T"), "a.jdx")
    opus, jcamp = json_lines("convert", save(OPUS, "a.0"), percent)
    assert (opus["x"], opus["unit"]) == ([4000, 3998, 3996, 3994], "1/cm")
    assert (opus["id"], opus["time"]) == ("=2+3", "2023-02-21T12:23:57.530000Z")
    assert (jcamp["y"], jcamp["signal"], jcamp["percent"]) == (
        [90, None, 70],
        "transmittance",
        True,
    )


def test_csv_reads_back_to_the_same_spectra(save):
    odd = build.jcamp("1 90 80", 2, TITLE="试样", XUNITS="HZ", YUNITS="KUBELKA-MUNK")
    for path in (save(OPUS, "a.0"), save(odd, "a.jdx")):
        [before] = read_spectra(path)
        printed = specvigil("convert", path, path, env=os.environ | {"PYTHONIOENCODING": "ascii"})
        for after in read_spectra(save(printed.stdout)):
            assert (after.x.tolist(), after.y.tolist()) == (before.x.tolist(), before.y.tolist())
            for name in ("id", "time", "unit", "signal", "percent"):
                assert getattr(after, name) == getattr(before, name)


def test_each_axis_has_a_table_of_its_own(save):
    printed = specvigil("convert", save("400,1\n402,2\n", "a.txt"), save("500,3\n502,4\n", "b.txt"))
    tables = [[line.split(",")[2:] for line in t.split()] for t in printed.stdout.split("\n\n")]
    assert tables == [[["400", "402"], ["1.0", "2.0"]], [["500", "502"], ["3.0", "4.0"]]]


def test_one_bad_file_is_named_and_nothing_is_printed(save):
    for bad in (save(OPUS[:-50], "b.0"), save(OPUS, "a.0").with_name("absent.0")):
        done = specvigil("convert", save(OPUS, "a.0"), bad, status=2)
        assert bad.name in done.stderr
        assert not done.stdout


def test_reading_loads_only_what_the_file_needs(save):
    code = (
        "import sys, specvigil.spectra.read as r; r.read_spectra(sys.argv[1]); print(*sys.modules)"
    )
    path = save("id,400,402\na,1,2\n")
    loaded = subprocess.check_output([sys.executable, "-c", code, path], text=True).split()
    assert not {"pandas", "scipy", "brukeropus", "python_calamine"} & set(loaded)


def test_doubts_are_written_and_read_back(save):
    x = np.array([400.0, 402.0])
    found = [(None, Spectrum(x, x, id="a")), (None, Spectrum(x, x, id="b", doubts=("hot", "dim")))]
    clear, doubted = read_spectra(save(b"".join(csv_lines(found))))
    assert (clear.doubts, doubted.doubts, doubted.readings) == ((), ("hot", "dim"), {})


def test_a_command_names_the_flags_that_a_library_message_does_not():
    with pytest.raises(InputError) as refusal, errors_named(Path("a.csv")):
        raise InputError("it is unclear.", options=("date_order",))
    assert _flags_for(refusal.value) == " See --date-order."

import gzip
import io
import os
import sys
import zipfile
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from specvigil.common.errors import InputError
from specvigil.spectra import limits
from specvigil.spectra.read import holds_table, read_spectra
from specvigil.spectra.table import read_table
from support import vendor_files as build
from support.command import specvigil

FILES = build.one_of_each()
TABLES = {
    "a.csv": b'Title\nid;unit;fat;400;402,5\n"a";nm;1,5;0,5;1\nb;nm;2;3;4\n',
    "b.csv": b"nm,abs\n400,1\n402,2\n404,3\n",
    "c.csv": b"id,X400,X402,X404\na,1,2,3\nb,2,3,5\nc,4,4,4\nsum,7,9,12\n",
    "d.csv": b"nm,a,nm,b\n400,1,500,2\n402,2,502,3\n404,3,,\n",
    "a.sig": build.sig("338.2  9.4  4.1  8.56", "339.7  9.3  4.6  9.43").encode(),
    "a.xlsx": build.xlsx(data=[["id", 400, 402], ["a", 1, 2]]),
}


@pytest.mark.parametrize("name", FILES)
def test_a_file_caught_at_any_length_is_refused_or_whole(save, name):
    whole = read_spectra(save(FILES[name], name))
    for length in range(
        0, len(FILES[name]), 1 if name.endswith(("jdx", "txt", "sed", "asc")) else 7
    ):
        try:
            spectra = read_spectra(save(FILES[name][:length], name))
        except InputError as error:
            assert name in str(error)
        else:
            assert len(spectra) == len(whole), length
            assert all(np.array_equal(a.y, b.y) for a, b in zip(spectra, whole, strict=True))


@pytest.mark.filterwarnings("error")
@settings(max_examples=400)
@given(
    st.sampled_from(sorted(FILES | TABLES)),
    st.lists(
        st.tuples(st.floats(0, 1), st.integers(0, 2), st.binary(max_size=3)), min_size=1, max_size=4
    ),
)
def test_any_damage_is_an_input_error(save, name, edits):
    content = bytearray((FILES | TABLES)[name])
    for place, removed, added in edits:
        at = int(place * len(content))
        content[at : at + removed] = added
    for read in (holds_table, read_spectra, read_table):
        with suppress(InputError):
            read(save(bytes(content), name))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "file,fat\n" + "µ" * 300 + ",1\n", "no spectrum in"),
        ("a.txt", ">>>>>Begin\n>>>>>End\n400\t1\n", "end of its data is missing"),
        ("a.txt", ">>>>>Begin\n\t400\t401\n12:00\t1\t\0\n", "damaged"),
        ("a.jdx", build.jcamp("1A1J", 2, "XYDATA=(X(Y..Y))"), "damaged|an x without a y"),
        ("a.0", FILES["a.0"][:33], "ends before the data"),
        ("a.da", b"1\n", "ends before the data"),
        ("a.cal", FILES["a.cal"][:204], "cut short"),
        ("c.spc", FILES["c.spc"][:4] + b"\xff" * 4 + FILES["c.spc"][8:], "damaged"),
    ],
    ids=range(8),
)
def test_what_fuzzing_found(save, name, content, message):
    with pytest.raises(InputError, match=f"{name}: .*({message})"):
        read_table(save(content, name))


def swollen_workbook():
    with zipfile.ZipFile(
        content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1
    ) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", bytes(2**27))
    return content.getvalue()


TOO_LARGE = {
    "gzip": (lambda: gzip.compress(bytes(2**24)) * 256, "bytes unpacked"),
    "workbook": (swollen_workbook, "bytes unpacked"),
    "far cell": (lambda: build.xlsx(data={"A1": "id", "XFD1048576": 1}), "cells"),
    "channels": (lambda: b"id" + b",1" * (limits.CHANNELS + 1) + b"\n", "channels"),
    "rows": (lambda: b"id,400,402\n" + b"a,1,2\n" * (limits.ROWS + 1), "rows"),
    "lines": (lambda: b"\n" * (limits.LINES + 1), "lines"),
    "stated points": (lambda: build.spc([(0, 0, b"")], 2**32 - 1), "channels"),
    "file": (lambda: b"", "bytes"),
}


@pytest.mark.skipif(sys.platform != "linux", reason="caps the address space")
@pytest.mark.parametrize("kind", TOO_LARGE)
def test_a_file_past_a_limit_is_refused_within_little_memory(save, kind):
    import resource

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (500 * 2**20,) * 2)

    make, things = TOO_LARGE[kind]
    path = save(make(), "large")
    if kind == "file":
        os.truncate(path, limits.FILE_BYTES + 1)
    environment = os.environ | {"OMP_NUM_THREADS": "1"}
    done = specvigil("convert", path, status=2, preexec_fn=cap, env=environment)
    assert "large: " in done.stderr
    assert "over the limit" in done.stderr
    assert things in done.stderr

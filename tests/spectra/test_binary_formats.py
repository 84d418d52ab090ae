import struct
from datetime import UTC, datetime

import numpy as np
import pytest

from specvigil.common.errors import InputError
from specvigil.spectra.formats.foss import da_ends_whole, read_da
from specvigil.spectra.read import read_spectra
from specvigil.spectra.table import read_table
from support import vendor_files as build

Y = [0.5, 0.25, 0.125, 1.0]


def test_opus_padding_is_not_data(save):
    [spectrum] = read_spectra(save(build.opus(build.opus_spectrum(Y, padding=[9]), "ore"), "a.0"))
    assert spectrum.x.tolist() == [4000, 3998, 3996, 3994]
    assert spectrum.y.tolist() == Y
    assert (spectrum.unit, spectrum.signal, spectrum.id) == ("1/cm", "absorbance", "ore")
    assert spectrum.time == datetime(2023, 2, 21, 12, 23, 57, 530000, UTC)


@pytest.mark.parametrize("axes_swapped", [False, True])
def test_the_later_of_two_opus_blocks_is_read_on_its_own_axis(save, axes_swapped):
    early, early_axis = build.opus_spectrum(Y)
    late, late_axis = build.opus_spectrum([2, 3, 4], 1000.0, 1002.0)
    axes = [late_axis, early_axis] if axes_swapped else [early_axis, late_axis]
    [spectrum] = read_spectra(save(build.opus([early, late, *axes]), "a.0"))
    assert (spectrum.x.tolist(), spectrum.y.tolist()) == ([1000, 1001, 1002], [2, 3, 4])


def test_an_unknown_opus_block_is_a_warning(save, caplog):
    path = save(build.opus([(0x7C0F, b"\xff" * 40), *build.opus_spectrum(Y)]), "a.0")
    assert read_spectra(path)[0].y.tolist() == Y
    assert "a.0: skipped a block of unknown type" in caplog.text


def test_an_opus_result_goes_before_a_single_beam_and_is_scaled(save):
    blocks = build.opus_spectrum([0.5, 1], kind=build.TRANSMITTANCE, CSF=0.5, MNY=0.25, MXY=0.5)
    blocks += build.opus_spectrum(Y, kind=build.SAMPLE_BEAM)
    [spectrum] = read_spectra(save(build.opus(blocks), "a.0"))
    assert (spectrum.signal, spectrum.y.tolist()) == ("transmittance", [0.25, 0.5])


def test_an_opus_derivative_does_not_pass_for_absorbance(save):
    blocks = build.opus_spectrum(Y, kind=build.ABSORBANCE | 1 << 17)
    assert read_spectra(save(build.opus(blocks), "a.0"))[0].signal == "absorbance derivative"


def test_opus_whole_numbers_are_not_read_as_floats(save):
    _, status = build.opus_spectrum([1, 2], DPF=2)
    path = save(build.opus([(build.ABSORBANCE, struct.pack("<2i", 1, 2)), status]), "a.0")
    assert read_spectra(path)[0].y.tolist() == [1, 2]


def test_an_opus_series(save):
    kind = build.ABSORBANCE | 2 << 19
    rows = b"".join(np.float32(y).tobytes() + bytes(160) for y in (Y, Y[::-1]))
    blocks = [(kind, struct.pack("<6i", 0, 2, 24, 16, 160, 0) + rows)]
    blocks.append(build.opus_spectrum(Y, kind=kind)[1])
    spectra = read_spectra(save(build.opus(blocks), "a.0"))
    assert [spectrum.y.tolist() for spectrum in spectra] == [Y, Y[::-1]]


@pytest.mark.parametrize(
    ("blocks", "message"),
    [
        (build.opus_spectrum(Y, NPT=5), "states 5 points and holds 4"),
        (build.opus_spectrum(Y)[:1] + build.opus_spectrum(Y, kind=build.SAMPLE_BEAM), "no axis"),
        (build.opus_spectrum([0, 0], MNY=0.1, MXY=0.9), "do not lie between"),
        (build.opus_spectrum([0.1, 1e30], MXY=0.9), "do not lie between"),
        (build.opus_spectrum(Y, FXV="text"), "FXV"),
        ([(0x100F, bytes(16)), (0x101F, b"DXU\0\x02\0\xfc\xffEND\0\0\0\0\0")], "damaged"),
        ([], "holds no spectrum"),
    ],
)
def test_damaged_opus_files(save, blocks, message):
    with pytest.raises(InputError, match=f"a.0: .*{message}"):
        read_spectra(save(build.opus(blocks), "a.0"))


def test_spc_floats_are_floats_whatever_the_subfile_says(save):
    content = build.spc([(0, 0, bytes.fromhex("302AE146"))] * 2, 1, flags=0x04)
    assert [s.y.tolist() for s in read_spectra(save(content, "a.spc"))] == [[28821.09375]] * 2


@pytest.mark.parametrize(
    "content",
    [
        build.spc([(0, 0, struct.pack("<3i", 2, -4, 6))], 3, exponent=31),
        build.spc([(0, 0, struct.pack(">3i", 2, -4, 6))], 3, exponent=31, order=">"),
        build.spc([(0, 0, struct.pack("<3h", 2, -4, 6))], 3, flags=0x01, exponent=15),
        build.spc([(31, 0, struct.pack("<3i", 2, -4, 6))], 3, flags=0x04, exponent=3),
        build.spc(
            [(0, 0, struct.pack("<3f", 1, -2, 3))], 3, 0x80, x=struct.pack("<3f", 400, 401, 402)
        ),
        build.spc([(0, 3, struct.pack("<6f", 400, 401, 402, 1, -2, 3))], 0, flags=0xC4),
        build.old_spc([[1, -2, 3]]),
    ],
    ids=["whole", "big-endian", "short", "own exponent", "listed axis", "own axis", "old"],
)
def test_spc_forms(save, content):
    [spectrum] = read_spectra(save(content, "a.spc"))
    assert (spectrum.x.tolist(), spectrum.y.tolist()) == ([400, 401, 402], [1, -2, 3])


def test_old_spc_words_and_subfiles(save):
    rows = [[70000, -70000, 40000], [4, 5, 6]]
    assert [s.y.tolist() for s in read_spectra(save(build.old_spc(rows), "a.spc"))] == rows


def test_spc_transmission_in_percent(save):
    content = build.spc([(0, 0, struct.pack("<3f", 90, 50, 1))], 3, y_type=128)
    [spectrum] = read_spectra(save(content, "a.spc"))
    assert (spectrum.unit, spectrum.signal, spectrum.percent) == ("nm", "transmittance", True)
    assert spectrum.time == datetime(2016, 2, 16, 14, 23).astimezone()


@pytest.mark.parametrize("name", ["a.spc", "a.nir", "a.da", "a.0"])
def test_another_makers_file_under_the_same_suffix(save, name):
    with pytest.raises(InputError, match=f"{name}: it (is|does) (not|binary)"):
        read_spectra(save(b"\xd0\xcf\x11\xe0" + bytes(2000), name))


def test_a_growing_da_file_is_read_from_a_record_on(save):
    content = b"".join(build.da_record(name, Y) for name in "abc")
    path = save(content[:-1], "a.da")
    assert [spectrum.id for spectrum in read_da(path)] == ["a", "b"]
    assert [spectrum.id for spectrum in read_da(path, 1)] == ["b"]
    assert read_da(path, 2) == read_da(path, 9) == read_da(save(content[:100], "b.da")) == []
    with pytest.raises(InputError, match="record 3 is incomplete"):
        read_spectra(path)
    assert not da_ends_whole(path)
    [last] = read_da(save(content, "a.da"), 2)
    assert da_ends_whole(path)
    assert (last.x.tolist(), last.y.tolist()) == ([400, 402, 404, 406], Y)
    assert last.time == datetime(2014, 7, 11, 15, 46, 27).astimezone()


def test_a_damaged_da_record_does_not_hold_up_the_next(save):
    path = save(build.da_record("a", Y) + bytes(256) + build.da_record("c", Y), "a.da")
    damaged, good = read_da(path, 1)
    assert np.isnan(damaged.y).all()
    assert "record 2 is damaged" in damaged.doubts[0]
    assert good.id == "c"
    with pytest.raises(InputError, match="record 2 is damaged"):
        read_spectra(path)


def test_a_cal_file_is_a_table_with_its_reference_values(save):
    records = [("a", Y, [3.1, 0]), ("gone", Y, [9, 9]), ("c", Y[::-1], [4.2, 7])]
    table = read_table(save(build.isi(records, ["Fat", "Ash"], deleted=["gone"]), "a.cal"))
    assert (table.ids, table.x.tolist()) == (["a", "c"], [400, 402, 1100, 1104])
    assert table.y.tolist() == [Y, Y[::-1]]
    assert table.numbers("fat").tolist() == [3.1, 4.2]
    with pytest.raises(InputError, match="'a', column 'Ash': the cell is empty"):
        table.numbers("ash")

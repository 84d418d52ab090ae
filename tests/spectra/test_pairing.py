import numpy as np
import pytest

from specvigil.common.errors import InputError
from specvigil.spectra.table import read_table
from support import vendor_files as build


@pytest.fixture
def join(tmp_path):
    """Read reference values beside three OPUS files, whose first values are 1, 2 and 3."""
    for number, name in enumerate(("ore", "sand", "clay"), 1):
        content = build.opus(build.opus_spectrum([number, 0, 0, 9]), f"lot {number}")
        (tmp_path / f"{name}.0").write_bytes(content)

    def read(text, spectra=tmp_path):
        (tmp_path / "fat.csv").write_text(text)
        return read_table(tmp_path / "fat.csv", spectra)

    return read


@pytest.mark.parametrize("heading", ["id", "File"])
def test_rows_find_their_files_by_name_or_stem(join, heading, caplog):
    table = join(f"{heading};fat\nCLAY;3,5\nore.0;1,5\nsand;2,5\n")
    assert table.x.tolist() == [3994, 3996, 3998, 4000]
    assert table.y[:, -1].tolist() == [3, 1, 2]
    assert table.numbers("fat").tolist() == [3.5, 1.5, 2.5]
    assert (table.ids, table.unit, table.signal) == (
        ["CLAY", "ore.0", "sand"],
        "1/cm",
        "absorbance",
    )
    assert not caplog.text


def test_rows_find_their_files_by_sample_name_and_the_rest_are_named(join, tmp_path, caplog):
    (tmp_path / "Thumbs.db").write_bytes(bytes(100))
    assert join("id,fat\nlot 2,1\nlot 1,2\n").y[:, -1].tolist() == [2, 1]
    assert "left out: Thumbs.db (unreadable), clay.0" in caplog.text


def test_a_file_column_needs_no_folder(join):
    table = join("id,file,fat\nA,sand.0,1\nB,.\\ore.0,2\n", spectra=None)
    assert (table.ids, table.y[:, -1].tolist()) == (["A", "B"], [2, 1])


def test_rows_find_their_records_in_one_file(join, tmp_path):
    path = tmp_path / "all.da"
    path.write_bytes(build.da_record("a", [1, 1]) + build.da_record("b", [2, 2]))
    assert join("id,fat\nb,1\na,2\n", path).y[:, 0].tolist() == [2, 1]
    assert join("id,file\nb,all.da\n", None).y[:, 0].tolist() == [2]
    with pytest.raises(InputError, match=r"matches all.da \(a\), all.da \(b\)"):
        join("file,fat\nall.da,1\n", None)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,fat\nore,1\nsilt,2\nloam,3\n", "row 3 .*matches 'silt', 'loam'"),
        ("file,fat\nore.0,1\n,2\n", "row 3 .*matches ''"),
        ("id,fat\nore,1\n,2\n", "row 3 .*matches 'row 3'"),
        ("id,fat\nore,1\nlot 1,2\n", "row 3 .*an earlier row has ore.0"),
        ("name,fat\nore,1\n", "no column names the spectra"),
        ("id,400,402\nore,1,2\n", "channels of its own"),
    ],
)
def test_rows_that_do_not_pair_are_named(join, text, message):
    with pytest.raises(InputError, match=f"fat.csv: .*{message}"):
        join(text)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (
            "ore.1",
            build.opus(build.opus_spectrum([1, 2, 3, 4])),
            "matches ore.0, ore.1.*group",
        ),
        ("sand.0", build.opus(build.opus_spectrum([1, 2, 3, 4]))[:-9], "sand.0: it is cut short"),
        ("sand.0", build.opus(build.opus_spectrum([1, 2], 900.0, 800.0)), "different channels"),
        ("sand.0", build.opus(build.opus_spectrum([1, 2], kind=build.TRANSMITTANCE)), "unlike"),
    ],
    ids=["repeats", "damaged", "another range", "another signal"],
)
def test_files_that_do_not_fit_are_named(join, tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        join("id,fat\nore,1\nsand,2\n")


def test_a_slightly_moved_axis_is_interpolated_and_never_extrapolated(join, tmp_path, caplog):
    for name, shift in (("ore", 0), ("sand", 0.25)):
        y = [i + shift for i in range(100)]
        content = build.opus(build.opus_spectrum(y, 1000.0 + shift, 1099.0 + shift))
        (tmp_path / f"{name}.0").write_bytes(content)
    table = join("id,fat\nore,1\nsand,2\n")
    assert table.x.tolist() == list(range(1001, 1100))
    assert table.y.tolist() == [list(range(1, 100))] * 2
    assert (
        "Interpolated onto the axis of ore.0, from" in caplog.text
        and "cover: sand.0" in caplog.text
    )


def test_fractions_among_percent_are_named(tmp_path, caplog):
    (tmp_path / "bright.txt").write_text("nm,%R\n400,50\n402,75\n")
    (tmp_path / "dark.txt").write_text("nm,Reflectance\n400,0.5\n402,1.5\n")
    (tmp_path / "fat.csv").write_text("id,fat\nbright,1\ndark,2\n")
    table = read_table(tmp_path / "fat.csv", tmp_path)
    assert (table.y.tolist(), table.percent) == ([[0.5, 0.75], [0.5, 1.5]], False)
    assert "others are in percent: dark.txt" in caplog.text


def test_files_of_other_ranges_share_what_all_cover_but_not_other_resolutions(tmp_path):
    def write(name, x):
        (tmp_path / name).write_text("".join(f"{v:.3f}\t{v / 7000:.8f}\n" for v in x))

    write("a.txt", np.arange(600, 700, 0.25))
    write("b.txt", np.arange(640.02, 750, 0.25))
    (tmp_path / "lab.csv").write_text("file,fat\na.txt,1\nb.txt,2\n")
    table = read_table(tmp_path / "lab.csv")
    assert table.x[[0, -1]].tolist() == [640.25, 699.75]
    np.testing.assert_allclose(table.y, [table.x / 7000] * 2, atol=1e-8)
    write("b.txt", np.arange(600, 700, 0.5))
    with pytest.raises(InputError, match="one resolution"):
        read_table(tmp_path / "lab.csv")

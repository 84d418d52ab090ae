"""No command overwrites a file of another kind."""

import zipfile

import pytest

from specvigil.analysis.model import load_model
from specvigil.common.errors import InputError
from specvigil.common.files import check_output, whole_file, write_whole
from support.station import Station

PAGE = b"<!doctype html>\n<html></html>"


def test_a_file_has_its_name_only_once_it_is_whole(tmp_path):
    path = tmp_path / "results.csv"
    with pytest.raises(KeyboardInterrupt), whole_file(path) as file:
        file.write(b"half")
        assert not path.exists()
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())
    with whole_file(path) as file:
        file.write(b"whole")
    assert path.read_bytes() == b"whole"


@pytest.mark.parametrize("kind", ["model", "web page"])
@pytest.mark.parametrize("name", ["keep.csv", "journal.db", "table.html", "book.xlsx"])
def test_a_file_of_another_kind_is_kept(tmp_path, name, kind):
    path = tmp_path / name
    path.write_bytes(b"id,sugar\n")
    if path.suffix == ".xlsx":
        with zipfile.ZipFile(path, "w") as book:
            book.writestr("xl/workbook.xml", "")
    before = path.read_bytes()
    with pytest.raises(InputError, match=kind):
        check_output(path, [], kind)
    with pytest.raises(InputError, match=kind):
        write_whole(path, PAGE, kind)
    assert path.read_bytes() == before


def test_a_file_of_the_same_kind_is_replaced(tmp_path, syrup):
    for content in (PAGE, PAGE * 2):
        write_whole(tmp_path / "chart.html", content, "web page")
    assert (tmp_path / "chart.html").read_bytes() == PAGE * 2
    for model in (syrup.model, syrup.other):
        load_model(model).save(tmp_path / "any.name")
    assert load_model(tmp_path / "any.name").version == load_model(syrup.other).version


def test_commands_refuse_before_they_work(tmp_path, syrup):
    station, table = Station(tmp_path, instrument=[syrup.instrument()]), tmp_path / "keep.csv"
    table.write_text("id,sugar\n")
    assert "web page" in station.command("laboratory", "--chart", table, status=2).stderr
    with pytest.raises(InputError, match="not a model"):
        load_model(syrup.model).save(table)
    assert table.read_text() == "id,sugar\n"

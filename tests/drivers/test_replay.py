import pytest
from pydantic import ValidationError

from specvigil.drivers import replay
from specvigil.drivers.driver import InstrumentError
from specvigil.simulators.training import write_opus_files
from support.instruments import make_driver


@pytest.fixture
def keys(tmp_path):
    (tmp_path / "a.csv").write_text("id,400,500,600\na,1,2,3\nb,4,5,6\n")
    return {"driver": "replay", "path": tmp_path / "a.csv", "unit": "nm", "signal": "absorbance"}


def test_it_plays_once_even_if_reopened(keys):
    driver = make_driver(keys)
    driver.open()
    first = driver.acquire()
    driver.close()
    driver.open()
    assert (first.id, first.unit, first.time, list(first.y)) == ("a", "nm", None, [1, 2, 3])
    assert (driver.acquire().id, driver.acquire()) == ("b", None)


def test_a_loop_gives_spectra_of_their_own(keys):
    driver = make_driver(keys | {"loop": True})
    driver.open()
    spectra = [driver.acquire() for _ in range(3)]
    assert [spectrum.id for spectrum in spectra] == ["a", "b", "a"]
    assert spectra[0] is not spectra[2]


def test_many_instruments_parse_one_table_once(keys, monkeypatch):
    parsed, read = [], replay.read_spectra
    monkeypatch.setattr(replay, "read_spectra", lambda *given: parsed.append(given) or read(*given))
    drivers = [make_driver(keys) for _ in range(100)]
    for driver in drivers:
        driver.open()
    assert len(parsed) == 1
    assert {driver.acquire().id for driver in drivers} == {"a"}


def test_a_folder_plays_in_order_and_its_files_are_not_overruled(tmp_path):
    write_opus_files(tmp_path / "gas", 3)
    (tmp_path / "gas" / "concentrations.csv").unlink()
    driver = make_driver({"driver": "replay", "path": tmp_path / "gas"})
    driver.open()
    assert [driver.acquire().id[:6] for _ in range(3)] == ["gas001", "gas002", "gas003"]
    with pytest.raises(InstrumentError, match=r'gas001.0: its unit is 1/cm.*unit = "nm"'):
        make_driver({"driver": "replay", "path": tmp_path / "gas", "unit": "nm"}).open()


def test_a_missing_path_is_a_mistake_in_the_settings(keys, tmp_path):
    with pytest.raises(ValidationError, match="no file or folder"):
        make_driver(keys | {"path": tmp_path / "absent.csv"})

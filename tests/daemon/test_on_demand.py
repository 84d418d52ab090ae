"""Measuring when asked, with a name, a point and replicates."""

import time

import pytest

from specvigil.common.errors import InputError
from specvigil.simulators.laboratory import Laboratory
from support.command import eventually, json_lines
from support.station import Station
from support.syrup import replay, write_table


def station_of(tmp_path, syrup, sugar, **keys):
    table = write_table(tmp_path / "run.csv", sugar)
    return Station(tmp_path, instrument=[replay(table, name="probe", models=[syrup.model], **keys)])


def test_an_instrument_on_demand_measures_only_when_asked_and_is_never_stale(tmp_path, syrup):
    with station_of(tmp_path, syrup, [10.0, 30.0, 50.0], on_demand=True) as station:
        eventually(lambda: station.health("probe") == "normal")
        named = "--instrument", "probe", "--id", "core 7", "--point", "low"
        [result] = json_lines("measure", station.path, *named)
        assert (result["seq"], result["id"], result["point"]) == (1, "core 7", "low")
        assert result["values"]["sugar"] == pytest.approx(10, abs=1)
        assert "[good] sugar" in station.command("measure", "--point", "high").stdout
        station.ask("maintenance", on=True)
        assert station.ask("measure")[0]["purpose"] == "maintenance"
        station.ask("maintenance", on=False)
        with pytest.raises(InputError, match="gave no measurement"):
            station.ask("measure")
        time.sleep(6)  # longer than the least patience
        probe = station.status()["instruments"]["probe"]
        assert [each["current"] for each in probe["results"]] == [True, True]
        assert probe["health"]["state"] == "normal"
        assert not any(alarm["active"] for alarm in station.status()["alarms"])
    assert station.export()[0] == result


def test_replicates_give_one_result_which_is_doubted_if_they_disagree(tmp_path, syrup):
    sugar = [30.0, 30.0, 30.0, 20.0, 30.0, 40.0, 10.0]
    with station_of(tmp_path, syrup, sugar, on_demand=True, replicates=3) as station:
        [alike], [unlike] = station.ask("measure"), station.ask("measure")
        with pytest.raises(InputError, match="only 1 of 3"):
            station.ask("measure")
    assert (alike["status"], unlike["status"]) == ("good", "uncertain")
    assert unlike["values"]["sugar"] == pytest.approx(30, abs=1)
    assert "3 replicates disagree: sugar spans" in unlike["reasons"][0]
    assert len(station.export()) == 2
    replayed = json_lines("replay", station.path, syrup.model)
    assert [result["status"] for result in replayed] == ["good", "uncertain"]


def test_one_sample_at_another_point_does_not_go_stale(tmp_path, syrup):
    with station_of(tmp_path, syrup, [30.0], loop=True, interval=0.1, stale_after=2) as station:
        assert station.ask("measure", point="grab")[0]["point"] == "grab"
        time.sleep(3)
        assert not station.alarm("stale", point="grab")


def test_a_probe_that_is_moved_by_hand_needs_no_model_but_one_of_its_points(tmp_path):
    with Laboratory(tmp_path, speed=100).build("usb2000-serial") as probe:
        keys = {"name": "probe", **probe.settings(), "on_demand": True, "points": {"low": "low*"}}
        with Station(tmp_path, instrument=[keys]) as station:
            for point in (None, "lwo"):
                with pytest.raises(InputError, match="one of: low"):
                    station.ask("measure", point=point)
            assert station.ask("measure", id="low 1", replicates=2)[0]["point"] == "low"
            assert "a spectrum" in station.ask("measure", point="low", format="text")

"""Formulas, and the derived values and averages of a running daemon."""

import math
import shutil
import time
from datetime import datetime
from statistics import fmean

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from specvigil.common.errors import InputError
from specvigil.common.quantities import Quantity
from specvigil.daemon.catalogue import Entry
from specvigil.daemon.formula import Formula
from specvigil.daemon.host.clock import period_around
from specvigil.daemon.journal.reader import JournalReader
from specvigil.daemon.loading import load_station
from specvigil.daemon.state import AVERAGES
from support.command import eventually
from support.modbus import Plc
from support.servers import free_port
from support.station import Station
from support.syrup import replay, steady, write_table

VALUES = {"a": 6.0, "b": 2.0, "a-b": 50.0, "methane (ppm)": 400.0, "CO₂": 3.0, "min": 9.0}
UNITS = {"methane (ppm)": "ppm", "CO₂": "%"}
NAMES = {name: Entry("cell", "gas", Quantity(name, UNITS.get(name))) for name in VALUES}


def work_out(text):
    formula = Formula(text, NAMES)
    return formula.value([VALUES[entry.quantity.name] for entry in formula.inputs])


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("a + b * 3", 12),
        ("-b^2 + a ** 2", 32),
        ("a − b × 2 ÷ 4", 5),
        ("a - b", 4),
        ("a-b", 50),
        ("methane (ppm) / 1e4 + CO₂", 3.04),
        ("'methane (ppm)' / `b`\n + 010", 210),
        ("min(a, b, min) + max(0, a)", 8),
        ("ln(exp(b)) + sqrt(abs(-a - 3)) + log10(100)", 7),
        ("a / (b - 2)", None),
        ("sqrt(-a)", None),
        ("a ^ 9 ^ 9 ^ 9", None),
    ],
)
def test_a_formula_is_arithmetic(text, value):
    assert work_out(text) == pytest.approx(value)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("__import__('os').system('true')", "no value '__import__'"),
        ("a.real", "no value 'a.real'"),
        ("a if b else 1", "no value 'if'"),
        ("a % b", "cannot hold '%'"),
        ("a // b", "cannot be read"),
        ("a(b)", "cannot be read"),
        ("sqrt(a, b)", "cannot be read"),
        ("max(a, 1,5)", "decimal point"),
        ("(" * 240 + "a" + ")" * 240, "cannot be read"),
        ("1e6 - methane (ppm) - CO₂", "adds or compares ppm and %"),
    ],
)
def test_anything_else_is_refused(text, words):
    with pytest.raises(InputError, match=words):
        Formula(text, NAMES)


@given(st.lists(st.sampled_from([*"ab+-*/^(),.'1e0 ", "min(", "ln(", "CO₂"]) | st.text(max_size=2)))
@example(["-" * 499, "a"])
@example(["a", "+a" * 249])
def test_any_text_gives_a_finite_number_no_number_or_a_message(parts):
    try:
        value = work_out("".join(parts))
    except InputError:
        return
    assert value is None or math.isfinite(value)


def test_an_interval_allows_for_errors_that_go_together():
    ends = {0: (5.0, 7.0), 1: (1.5, 2.5)}
    assert Formula("a + b", NAMES).interval([6, 2], ends) == (6.5, 9.5)
    assert Formula("a - b", NAMES).interval([6, 2], ends) == (2.5, 5.5)
    assert Formula("a / (b - 1.9)", NAMES).interval([6, 2], ends) is None


@pytest.mark.parametrize("text", ["max(a, b)", "min(a, b)", "a * b", "a / b", "a / (a + b)"])
@given(st.floats(1.5, 2.5), st.floats(1.5, 2.5))
def test_an_interval_holds_whatever_its_inputs_intervals_allow(text, a, b):
    formula = Formula(text, NAMES)
    low, high = formula.interval([2, 2], {0: (1.5, 2.5), 1: (1.5, 2.5)})
    assert low - 1e-9 <= formula.value([a, b]) <= high + 1e-9


@pytest.mark.parametrize("text", ["abs(a - b)", "(a - b) ^ 2"])
def test_the_interval_of_a_difference_within_its_noise_reaches_zero(text):
    low, high = Formula(text, NAMES).interval([6, 5], {0: (3.0, 9.0), 1: (2.0, 8.0)})
    assert low <= 0 < 4 <= high


def test_the_size_of_a_difference_keeps_its_unit():
    assert Formula("abs(methane (ppm))", NAMES).unit == "ppm"
    with pytest.raises(InputError, match="adds or compares ppm and %"):
        Formula("abs(methane (ppm)) + CO₂", NAMES)


def derived(name, formula, **more):
    return {"name": name, "instrument": "line", "formula": formula} | more


def test_derived_values_carry_units_intervals_statuses_and_alarms(tmp_path, syrup):
    (tmp_path / "gauge.csv").write_text("id,pressure\na,200\n")
    gauge = {"name": "gauge", "driver": "replay", "path": "gauge.csv", "loop": True}
    gauge |= {"interval": 0.1, "value_units": {"pressure": "kPa"}}
    table = write_table(tmp_path / "three.csv", [20.0, 42.0, 75.0])
    line = replay(table, models=[syrup.model], loop=True, interval=0.1, value_units={"sugar": "%"})
    formulas = [
        derived("twice", "sugar + sugar", unit="ppm"),
        derived("scaled", "twice / gauge.pressure"),
        derived("bar", "pressure", unit="bar"),
        derived("root", "sqrt(sugar - 30)"),
    ]
    alarm = {"name": "much", "instrument": "line", "value": "twice", "kind": "high"}
    alarm |= {"limit": 10, "unit": "%"}
    station = Station(tmp_path, instrument=[gauge, line], derived=formulas, alarm=[alarm])
    assert "twice in ppm" in station.command("check").stdout
    with station:
        eventually(lambda: station.alarm("much", active=True) and station.counts()["results"] > 30)
        station.ask("reload")
    results = station.export("--instrument", "line")[-6:]
    for own, result in zip(results[::2], results[1::2], strict=True):
        assert (result["model"], result["time"]) == ("derived", own["time"])
        sugar, values, statuses = own["values"]["sugar"], result["values"], result["statuses"]
        assert values["twice"] == pytest.approx(2e4 * sugar)
        assert (values["scaled"], values["bar"]) == pytest.approx((100 * sugar, 2))
        assert result["intervals"]["twice"] == pytest.approx(
            [2e4 * e for e in own["intervals"]["sugar"]]
        )
        assert result["units"] == {"twice": "ppm", "bar": "bar"}
        status = "uncertain" if sugar > 70 else "good"
        root = "bad" if sugar < 30 else status
        assert statuses == {"twice": status, "scaled": status, "bar": "good", "root": root}
    states = {health["state"] for health in station.export("--kind", "health")[:-2]}
    assert "failure" not in states


def test_a_sensor_that_is_settling_after_maintenance_gives_no_good_input(tmp_path, syrup):
    def last():
        results = station.status()["instruments"]["line"]["results"]
        return next((r for r in results if r["model"] == "derived"), {})

    (tmp_path / "gauge.csv").write_text("id,pressure\na,200\n")
    gauge = {"name": "gauge", "driver": "replay", "path": "gauge.csv", "loop": True}
    gauge |= {"interval": 0.1, "value_units": {"pressure": "kPa"}, "sampling": {"settle": 600}}
    formulas = [derived("scaled", "sugar / pressure")]
    with Station(
        tmp_path, instrument=[gauge, steady(tmp_path, syrup)], derived=formulas
    ) as station:
        eventually(lambda: last().get("status") == "good")
        station.ask("maintenance", on=True, instrument="gauge")
        eventually(lambda: last()["status"] == "uncertain")
        station.ask("maintenance", on=False, instrument="gauge")
        ended = last()["seq"]
        eventually(lambda: last()["seq"] > ended + 30)
        assert last()["status"] != "good"


def test_an_edited_formula_leaves_no_value_of_the_old_one(tmp_path, syrup):
    port, line = free_port(), steady(tmp_path, syrup, interval=600)
    values = [{"address": 100, "instrument": "line", "value": "part"}]
    output = {"kind": "modbus", "port": port, "values": values}
    formulas = [derived("part", "sugar / 2")]
    with Station(tmp_path, instrument=[line], derived=formulas, output=[output]) as station:
        plc = Plc(port)
        eventually(lambda: plc.number(100) == pytest.approx(21, abs=0.5))
        station.ask("reload")
        assert plc.number(100) == pytest.approx(21, abs=0.5)
        station.write(derived=[derived("part", "sugar / 3")])
        station.ask("reload")
        assert plc.number(100) != pytest.approx(21, abs=0.5)


def test_check_lists_the_mistakes_in_formulas_and_averages(tmp_path, syrup):
    formulas = [derived("a", "suger + 1"), derived("b", "grade * 2"), derived("sugar", "sugar")]
    formulas += [derived("c", "1 + 1"), derived("d", "sugar", instrument="lime")]
    formulas += [derived("e", "sugar + sugar", unit="g/L")]
    average = {"name": "mean", "instrument": "line", "value": "grade", "period": 3600}
    averages = [average, average | {"name": "odd", "period": 7}]
    line = steady(tmp_path, syrup, value_units={"sugar": "%"})
    station = Station(tmp_path, instrument=[line], derived=formulas, average=averages)
    said = station.command("check", status=2).stderr
    for words in (
        "'a': there is no value 'suger'",
        "'b': 'grade' is a class",
        "'sugar': line already has a value",
        "'c': the formula names no value",
        "'d': there is no instrument 'lime'",
        "'e': the formula gives %, which cannot be converted to g/L",
        "'mean': 'grade' is a class",
        "'odd' period: ",
    ):
        assert words in said


def test_an_average_is_of_good_process_values_and_says_what_it_covers(tmp_path, syrup):
    def averages():
        return [r for r in station.export() if r["model"] == "average-2s"]

    port = free_port()
    table = write_table(tmp_path / "three.csv", [20.0, 40.0, 75.0])
    line = replay(table, models=[syrup.model], loop=True, interval=0.1)
    average = {"name": "mean", "instrument": "line", "value": "sugar", "period": 2}
    alarm = {"name": "high", "instrument": "line", "value": "mean", "kind": "high", "limit": 25}
    values = [{"address": 100, "instrument": "line", "value": "mean"}]
    station = Station(
        tmp_path,
        instrument=[line],
        average=[average | {"min_coverage": 99}],
        alarm=[alarm],
        output=[{"kind": "modbus", "port": port, "values": values}],
    )
    with station:
        eventually(lambda: station.alarm("high", active=True))
        eventually(lambda: 20 < (Plc(port).number(100) or 0) < 40)
        station.ask("maintenance", on=True)
        eventually(lambda: averages()[-1]["status"] == "bad")
    *measured, empty = averages()
    assert empty["values"] == {"mean_coverage": 0}
    results = [r for r in station.export() if (r["model"], r["status"]) == ("sugar", "good")]
    for each in (each for each in measured if each["status"] != "bad"):
        assert datetime.fromisoformat(each["time"]).timestamp() % 2 == 0
        assert each["statuses"] == {"mean": "uncertain", "mean_coverage": "good"}
        earlier = [result["values"]["sugar"] for result in results if result["seq"] < each["seq"]]
        if each["values"]["mean"] != pytest.approx(fmean(earlier)):
            earlier.pop()  # the first result of the next period can be what ends this one
        assert each["values"]["mean"] == pytest.approx(fmean(earlier))
        results = results[len(earlier) :]


def test_an_average_outlasts_a_kill(tmp_path, syrup):
    def saved():
        with JournalReader(station.data_dir) as reader:
            return AVERAGES.get(reader.state(), "line", "daily", "") or {}

    average = {"name": "daily", "instrument": "line", "value": "sugar", "period": 86400}
    station = Station(tmp_path, instrument=[steady(tmp_path, syrup)], average=[average]).start()
    eventually(lambda: saved().get("covered", 0) > 1)
    station.kill()
    before = saved()
    with station:
        eventually(lambda: saved() != before)
    results = [result for result in station.export() if result["model"] == "sugar"]
    assert saved()["count"] == len(results) or saved()["start"] != before["start"]


def test_an_average_starts_afresh_when_a_formula_under_it_changes(tmp_path, syrup):
    def mean():
        with JournalReader(station.data_dir) as reader:
            sums = AVERAGES.get(reader.state(), "line", "daily", "")
        return sums and sums["total"] / sums["count"]

    average = {"name": "daily", "instrument": "line", "value": "twice", "period": 86400}
    twice, line = derived("twice", "2 * part"), steady(tmp_path, syrup)
    tables = {"derived": [derived("part", "sugar / 2"), twice], "average": [average]}
    with Station(tmp_path, instrument=[line], **tables) as station:
        assert eventually(mean) == pytest.approx(42, abs=0.5)
        station.write(derived=[derived("part", "sugar * 500"), twice])
        station.ask("reload")
        assert eventually(mean) == pytest.approx(42_000, abs=500)


@pytest.mark.parametrize("name", ["derived", "average-1h", "water-bands"])
def test_a_model_cannot_have_the_name_of_computed_values(tmp_path, syrup, name):
    model = shutil.copy(syrup.model, tmp_path / f"{name}.model")
    station = Station(tmp_path, instrument=[steady(tmp_path, syrup, models=[model])])
    with pytest.raises(InputError, match=f"rename .*{name}.model, since the name"):
        load_station(station.path)


def test_no_value_from_before_maintenance_returns_to_a_register(tmp_path, syrup):
    model = shutil.copy(syrup.model, tmp_path / "average-sugar.model")  # which is no average
    port, line = free_port(), steady(tmp_path, syrup, interval=600, models=[model])
    values = [{"address": 100, "instrument": "line", "value": "sugar"}]
    output = {"kind": "modbus", "port": port, "values": values}
    with Station(tmp_path, instrument=[line], output=[output]) as station:
        plc = Plc(port)
        eventually(lambda: plc.number(100) == pytest.approx(42, abs=0.5))
        station.ask("maintenance", on=True)
        station.ask("maintenance", on=False)
        assert math.isnan(plc.number(100))
        station.ask("measure")
        assert plc.number(100) == pytest.approx(42, abs=0.5)


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="needs a zone that can be set")
@pytest.mark.parametrize("zone", ["Europe/Berlin", "Asia/Kolkata", "America/Santiago"])
@pytest.mark.parametrize("period", [900, 3600, 7200, 86400])
def test_periods_follow_the_local_clock_with_no_gap_or_overlap(monkeypatch, zone, period):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", zone)
        time.tzset()
        moment = period_around(datetime(2027, 3, 25).timestamp(), period)[1]
        while moment < datetime(2027, 11, 2).timestamp():
            start, end = period_around(moment, period)
            assert start == moment < end <= moment + period + 3600
            assert period_around(end - 1, period) == (start, end)
            assert datetime.fromtimestamp(start).minute * 60 % period == 0
            moment = end
    time.tzset()

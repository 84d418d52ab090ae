"""The page in Chromium, against the daemon as a process."""

import re
import signal
import time
from dataclasses import replace
from importlib.resources import files
from itertools import chain, groupby

import pytest
from playwright.sync_api import expect

from specvigil.analysis.model import load_model
from specvigil.analysis.training import train
from specvigil.spectra.table import read_table
from support.browser import drawn, fits_the_window, on_each_screen, page  # noqa: F401
from support.command import eventually
from support.syrup import replay, write_table
from support.web import SWEET, WebStation

# ruff: noqa: F811
KINDS_OF_TRACE = ("interval", "good", "uncertain", "bad")
MARKUP = "<a href='/x'>a</a><img src=x>"


@pytest.mark.parametrize(
    ("value", "half_width", "shown"),
    [
        (109_694, 14_300, "110 000"),
        (187_779, 235, "187 780"),
        (-3, 900, "0"),
        (4.9935, 0.2, "4.99"),
    ],
)
def test_a_value_has_only_the_digits_that_its_interval_bears_out(page, value, half_width, shown):
    script = (files("specvigil.daemon.web") / "static" / "words.js").read_text("utf-8")
    page.add_script_tag(content=f"{script}; window.number = number;", type="module")
    text = page.wait_for_function(f"window.number?.({value}, [0, {2 * half_width}])").json_value()
    assert text.replace("\u202f", " ") == shown


def test_an_operator_watches_acts_and_is_told_when_the_daemon_falls_silent(page, tmp_path, syrup):
    table = write_table(tmp_path / "run.csv", [20.0])
    line = replay(table, models=[syrup.model], loop=True, interval=0.5, stale_after=200)
    with WebStation(tmp_path, instrument=[line], alarm=[SWEET]) as station:
        page.goto(station.url)
        alarm = page.locator(".alarm", has_text="sweet")
        expect(alarm).to_contain_text("active, unacknowledged")
        expect(page.locator("#alarm-note")).to_contain_text("specvigil page")
        assert alarm.get_by_role("button", name="Acknowledge").count() == 0
        assert float(page.locator(".figure.good .value").inner_text()) == pytest.approx(20, abs=0.5)
        variables, spectrum = drawn(page, ".spectrum").values()
        assert (variables["x"][0], variables["x"][2], len(spectrum["y"])) == (1100, 1700, 61)
        # Plotly's own styles have passed the content security policy.
        expect(page.locator(".main-svg").first).to_have_css("position", "absolute")

        page.goto(station.link())
        alarm.get_by_role("button", name="Acknowledge").click()
        expect(alarm).to_contain_text("active, acknowledged")
        assert page.url == station.url
        alarm.get_by_role("button", name="Shelve…").click()
        page.keyboard.press("ArrowDown")  # choosing alone does nothing, and outlasts a refresh
        page.locator("dialog select").select_option("60")
        expect(page.locator("#contact")).not_to_have_text(page.locator("#contact").inner_text())
        assert station.alarm("sweet")["shelved_until"] is None
        page.get_by_role("button", name="Shelve", exact=True).click()
        expect(page.locator("#summary")).to_contain_text("No active alarm1 shelved")
        expect(alarm).to_contain_text("shelved until")
        assert station.alarm("sweet")["shelved_until"] == pytest.approx(time.time() + 3600, abs=300)
        alarm.get_by_role("button", name="Unshelve").click()
        expect(page).to_have_title(re.compile(r"\d alarms? · lab"))

        station.process.send_signal(signal.SIGSTOP)  # its port stays open, and nothing answers
        try:
            expect(page.locator("#silence")).to_contain_text("The daemon does not answer")
            expect(page.locator(".value")).to_have_css("text-decoration-line", "line-through")
            expect(page.locator(".verdict")).to_be_hidden()
            assert page.title().startswith("NOT LIVE")
        finally:
            station.process.send_signal(signal.SIGCONT)
        expect(page.locator("#silence")).to_be_hidden()

        stuck = station.request("/api/status").json() | {"moving": False}
        page.route("**/api/status", lambda route: route.fulfill(json=stuck))
        expect(page.locator("#silence")).to_contain_text("The daemon is stuck")
        page.unroute("**/api/status")
        expect(page.locator("#silence")).to_be_hidden()

        station.stop()
        expect(page.locator("#silence")).to_be_visible()
        station.start()
        expect(page.locator("#silence")).to_be_hidden()
        expect(alarm.get_by_role("button", name="Acknowledge")).to_be_visible()

        def drawn_in_two_stretches():
            return drawn(page, ".results")["good"]["y"].count(None) >= 2

        eventually(drawn_in_two_stretches)


def test_doubts_gaps_stages_and_awkward_names_on_a_phone(page, tmp_path, syrup):
    sugar = [10.0] * 4 + [50.0] * 4 + [300.0, 50.0, 50.0, float("nan"), 50.0, 50.0]
    table = write_table(tmp_path / "run.csv", sugar, point=[MARKUP] * len(sugar))
    taught = read_table(syrup.table).describe("nm", "absorbance")
    taught.columns["<b>class</b>"] = [MARKUP + grade for grade in taught.columns["grade"]]
    model = train(taught, ["sugar", "<b>class</b>"], "pls")
    model.save(tmp_path / "both.model")
    line = replay(table, models=["both.model"], interval=0.02, stale_after=3)
    page.set_viewport_size({"width": 360, "height": 800})
    with WebStation(tmp_path, instrument=[line]) as station:
        eventually(lambda: station.counts()["results"] == len(sugar))
        page.goto(station.url)
        band, good, doubted, bad = map(drawn(page, ".results").get, KINDS_OF_TRACE)
        results = station.export()
        assert [results[8]["status"], results[11]["status"]] == ["uncertain", "bad"]
        assert doubted["y"] == [r["values"]["sugar"] for r in results if r["status"] == "uncertain"]
        assert len(set(filter(None, bad["x"]))) == 1
        stretches = groupby(results, lambda result: result["status"] == "good")
        trusted = [[r["values"]["sugar"] for r in run] for joined, run in stretches if joined]
        assert list(filter(None, good["y"])) == list(chain(*trusted))
        assert all(good["y"][good["y"].index(run[-1]) + 1] is None for run in trusted)
        assert band["y"][0] == pytest.approx(results[0]["intervals"]["sugar"][1])

        expect(page.locator(".figure.old")).to_have_count(2)
        expect(page.locator("#events")).to_contain_text(f"{MARKUP}thin → {MARKUP}thick")
        expect(page.locator(".ytick", has_text=f"{MARKUP}thin")).to_have_count(1)
        expect(page.locator("h3", has_text="<b>class</b>")).to_have_count(1)
        stages = page.locator("#values article", has_text="<b>class</b>").locator(".ytick")
        expect(stages).to_have_text(model.classes["<b>class</b>"])
        assert page.locator("main a[href='/x'], main img, main b").count() == 0
        assert fits_the_window(page)


def test_a_hundred_instruments_put_the_ailing_first_and_can_be_searched(page, tmp_path, syrup):
    table = write_table(tmp_path / "run.csv", [20.0])
    settings = {"models": [syrup.model], "loop": True, "interval": 30}
    lines = [replay(table, name=f"line{number}", **settings) for number in range(100)]
    lines[73] |= {"stale_after": 0.1}
    with WebStation(tmp_path, instrument=lines) as station:
        page.goto(station.url)
        expect(page.locator("#summary")).to_contain_text("99 normal")
        expect(page.locator("#instruments a").first).to_contain_text("line73")
        page.get_by_label("Find an instrument").fill("line42")
        expect(page.locator("#instruments a")).to_have_count(1)
        page.locator("#instruments a").click()
        expect(page.locator("#instrument")).to_have_text("line42")
        expect(page.locator(".figure.good")).to_have_count(1)
        assert fits_the_window(page)


def test_a_wall_display_shows_thirty_long_names_whole(page, tmp_path, syrup):
    table = write_table(tmp_path / "run.csv", [20.0])
    names = [f"north-building-evaporator-outlet-{number}" for number in range(30)]
    lines = [replay(table, name=name, models=[syrup.model], stale_after=900) for name in names]
    page.set_viewport_size({"width": 1920, "height": 1080})
    with WebStation(
        tmp_path, instrument=lines, alarm=[SWEET | {"instrument": names[7]}]
    ) as station:
        page.goto(station.url)
        expect(page.locator("#instruments .alarmed")).to_contain_text(names[7])
        whole = "e => e.scrollWidth <= e.clientWidth && e.getBoundingClientRect().bottom < 1080"
        shown = page.locator("#instruments strong").evaluate_all(f"all => all.map({whole})")
        assert shown == [True] * 30


def test_each_tab_has_its_own_token_and_can_sign_out(page, tmp_path, syrup):
    line = replay(write_table(tmp_path / "run.csv", [20.0]), models=[syrup.model], stale_after=900)
    with WebStation(tmp_path, instrument=[line], alarm=[SWEET]) as station:
        page.goto(station.link())
        expect(page.get_by_role("button", name="Acknowledge")).to_be_visible()
        other = page.context.new_page()
        other.goto(station.url)
        expect(other.locator("#alarm-note")).to_contain_text("specvigil page")
        other.close()
        page.get_by_role("button", name="Sign out").click()
        expect(page.locator("#alarm-note")).to_contain_text("specvigil page")
        assert page.locator(".alarm button, #controls button").count() == 0


@on_each_screen
def test_a_second_click_on_acknowledge_meets_no_other_alarm(page, tmp_path, syrup):
    line = replay(write_table(tmp_path / "run.csv", [20.0]), models=[syrup.model], stale_after=900)
    alarms = [SWEET, SWEET | {"name": "sweeter", "limit": 6}]
    with WebStation(tmp_path, instrument=[line], alarm=alarms) as station:
        page.goto(station.link())
        buttons = page.get_by_role("button", name="Acknowledge")
        expect(buttons).to_have_count(2)
        expect(page.locator(".results .js-plotly-plot")).to_be_visible()
        box = buttons.first.bounding_box()
        for _ in range(2):
            page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
            expect(page.locator(".alarm").first).to_contain_text("active, acknowledged")
        expect(page.locator("#contact")).not_to_have_text(page.locator("#contact").inner_text())
        states = [station.alarm(name)["state"] for name in ("sweet", "sweeter")]
        assert sorted(states) == ["acknowledged", "unacknowledged"]


def test_after_a_restart_each_value_shows_its_unit_age_and_lack_of_skill(page, tmp_path, syrup):
    model = load_model(syrup.model)
    verdict = replace(model.verdict, no_skill={"sugar": "it is no better than the mean"})
    model.revised(verdict=verdict, units={"sugar": "°Bx"}).save(tmp_path / "poor.model")
    line = replay(write_table(tmp_path / "run.csv", [20.0]), models=["poor.model"])
    with WebStation(tmp_path, instrument=[line]) as station:
        eventually(lambda: station.latest("line"))
        station.stop()
        (tmp_path / "exports").mkdir()  # a folder into which nothing comes
        silent = {"name": "line", "driver": "folder", "path": "exports", "models": ["poor.model"]}
        station.write(instrument=[silent])
        station.start()
        page.goto(station.url)
        expect(page.locator(".figure.old .value")).to_have_text(re.compile(r"[\d.]+ °Bx"))
        expect(page.locator(".figure .verdict")).to_have_text("was uncertain")
        expect(page.locator(".figure .age")).to_have_text(re.compile(r"\d+ (s|min) ago"))
        expect(page.locator(".results .warning")).to_contain_text("no skill")
        assert len(drawn(page, ".spectrum")["spectrum"]["y"]) == 61

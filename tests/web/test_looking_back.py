"""Last night on the page: spans, zoom, the list of events, and a result with its spectrum."""

import re
from datetime import timedelta

import numpy as np
import pytest
from playwright.sync_api import expect

from specvigil.daemon.records import now, stamp
from specvigil.spectra.spreadsheet import write_csv
from support.browser import drawn, fits_the_window, on_each_screen, page  # noqa: F401
from support.command import eventually
from support.syrup import AXIS, replay, spectra
from support.web import Past, WebStation

# ruff: noqa: F811
SCANS, PEAK, DOUBTED = 7200, 500, 900
EVENING = (now() - timedelta(hours=13)).replace(microsecond=0)
STRANGE_CHANNEL = 45


def at(scan):
    return EVENING + timedelta(seconds=6 * scan)


@pytest.fixture(scope="module")
def station(tmp_path_factory, syrup):
    """Twelve hours of scans, and then a live one with a band that the model has never seen."""
    folder = tmp_path_factory.mktemp("night")
    with Past(folder / "state") as past:
        for scan in range(SCANS):
            status = "uncertain" if scan == DOUBTED else "good"
            past.result(at(scan), status, sugar=55.0 if scan == PEAK else 20 + scan % 7 / 10)
            if scan % 50 == 0:
                past.alarm(at(scan), "normal" if scan % 100 else "unacknowledged")
    [strange] = spectra([20.0])
    strange[STRANGE_CHANNEL] += 0.2
    with (folder / "run.csv").open("w", newline="") as file:
        write_csv([["id", "point", *AXIS], ["odd", "inlet", *strange]], file)
    line = replay(folder / "run.csv", models=[syrup.model], stale_after=9000)
    with WebStation(folder, instrument=[line]) as station:
        eventually(lambda: station.latest("line"))
        path = "/api/instruments/line/past"
        eventually(lambda: station.request(path).json()["totals"]["doubt"] == 2)
        yield station


def sugar(page):
    return list(filter(None, drawn(page, ".results").get("good", {"y": []})["y"]))


@on_each_screen
def test_the_whole_night_can_be_looked_over_and_its_span_stays_in_the_address(page, station):
    page.goto(station.url)
    assert len(sugar(page)) == 299
    page.get_by_label("Span", exact=True).select_option(label="Last 24 hours")
    expect(page.locator("#span-note")).to_contain_text("Thinned")
    assert max(sugar(page)) == 55
    assert len(drawn(page, ".results")["uncertain"]["y"]) == 2
    assert fits_the_window(page)

    page.locator("#times").click()
    for label, scan in (("From", PEAK - 10), ("To", PEAK + 10)):
        moment = at(scan).astimezone().replace(tzinfo=None).isoformat()
        page.get_by_label(label, exact=True).evaluate("(e, text) => e.value = text", moment)
    page.get_by_role("button", name="Show", exact=True).click()
    eventually(lambda: len(sugar(page)) == 21)
    page.reload()
    assert sugar(page)[10] == 55
    page.get_by_label("Zoom out").click()
    eventually(lambda: len(sugar(page)) == 61)
    page.go_back()
    eventually(lambda: len(sugar(page)) == 21)


def test_a_drag_zooms_and_a_click_opens_a_result(page, station):
    page.goto(f"{station.url}#since={stamp(at(DOUBTED - 100))}&until={stamp(at(DOUBTED + 100))}")
    assert len(sugar(page)) == 200
    chart = page.locator(".results .nsewdrag").first
    chart.hover(force=True)
    box = chart.bounding_box()
    middle = box["y"] + box["height"] / 2
    page.mouse.move(box["x"] + 0.4 * box["width"], middle)
    page.mouse.down()
    page.mouse.move(box["x"] + 0.6 * box["width"], middle, steps=4)
    page.mouse.up()
    eventually(lambda: 36 <= len(sugar(page)) <= 42)
    mark = page.locator(".results .point[d]").first.bounding_box()
    place = mark["x"] + mark["width"] / 2, mark["y"] + mark["height"] / 2
    page.mouse.move(*place)
    expect(page.locator(".results .hovertext")).to_contain_text("uncertain")
    page.mouse.click(*place)
    expect(page.locator("#result")).to_contain_text("times its limit")
    expect(page.locator("#result")).to_contain_text("keeps no spectrum")


@on_each_screen
def test_events_are_listed_with_their_times_and_a_result_opens_whole(page, station):
    page.goto(f"{station.url}#since={stamp(at(0))}&until={stamp(at(SCANS))}")
    page.get_by_role("button", name="Alarms 144").click()
    expect(page.locator("#events-note")).to_have_text("These are the newest 100 of 144.")
    page.get_by_role("button", name="Show more").click()
    rises = page.locator("#event-list li", has_text="sweet rose")
    expect(rises).to_have_count(72)
    expect(rises.last.locator("time")).to_have_attribute("datetime", stamp(at(0)))

    page.goto(f"{station.url}#topic=doubt")
    expect(page.locator("#event-list li")).to_have_count(1)
    page.locator("#event-list a").click()
    expect(page.locator("#result-title")).to_have_text("line at inlet: uncertain")
    expect(page.locator("#result li")).to_have_text(station.latest("line")["reasons"])
    page.reload()
    curves = {name: np.array(trace["y"]) for name, trace in drawn(page, "#result").items()}
    assert curves["residual"].argmax() == STRANGE_CHANNEL
    assert curves["residual"].max() > 1
    outside = (curves["spectrum"] > curves["highest"] + 0.01) | (
        curves["spectrum"] < curves["lowest"] - 0.01
    )
    assert np.flatnonzero(outside).tolist() == [STRANGE_CHANNEL]
    assert fits_the_window(page)
    page.get_by_role("button", name="Close").click()
    expect(page).to_have_url(re.compile("#topic=doubt$"))


def test_a_link_to_what_is_not_there_says_so(page, station):
    page.goto(f"{station.url}#instrument=cell9")
    expect(page.locator("#unknown")).to_contain_text("no instrument “cell9”")
    expect(page.locator("#instrument-view")).to_be_hidden()
    page.goto(f"{station.url}#result=99999999999999999999999&since=never&run=none")
    expect(page.locator("#result")).to_contain_text("does not hold this result")
    expect(page.locator("#span-note")).to_contain_text("no such run")


def test_a_span_downloads_as_a_table_and_as_a_shift_report(station):
    span = {"since": stamp(at(PEAK - 10)), "until": stamp(at(PEAK + 10))}

    def download(command, **more):
        return station.request(f"/api/instruments/line/{command}", span | more, station.token)

    assert len(download("export", kind="result").text.splitlines()) == 1 + 21
    report = download("shift-report")
    assert (report.status, "<html" in report.text[:200]) == (200, True)
    refused = download("shift-report", since=span["until"], until=span["since"])
    assert (refused.status, "Traceback" in refused.text) == (400, False)

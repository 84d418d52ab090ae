"""The operator's controls, pressed in a browser and carried out by the daemon."""

import csv
from pathlib import Path

from playwright.sync_api import expect

from support.browser import drawn, fits_the_window, on_each_screen, page  # noqa: F401
from support.command import eventually
from support.plant import ZERO, Plant
from support.servers import free_port
from support.syrup import replay, write_table
from support.web import WebStation

# ruff: noqa: F811


def by_hand(folder, syrup):
    table = write_table(folder / "run.csv", [20.0, 30.0, 40.0])
    line = replay(table, models=[syrup.model], on_demand=True, loop=True)
    return WebStation(folder, instrument=[line])


def fill_in(page, control, verb, fields):
    page.locator("#controls").get_by_role("button", name=control).click()
    for label, text in fields.items():
        page.locator("form").get_by_label(label).fill(text)
    assert fits_the_window(page)
    page.locator("form").get_by_role("button", name=verb, exact=True).click()


def answer(page, control, verb, **fields):
    """What the dialog says, once the daemon has answered."""
    fill_in(page, control, verb, fields)
    expect(page.locator(".answer")).not_to_contain_text("Waiting")
    text = page.locator(".answer").inner_text()
    page.locator("form").get_by_role("button", name="Close").click()
    return text


def saved(page, control):
    with page.expect_download() as download:
        assert answer(page, control, "Download").startswith("Saved as")
    return Path(download.value.path()).read_text(encoding="utf-8")


@on_each_screen
def test_a_run_from_its_beginning_to_its_report(page, tmp_path, syrup):
    specimen = "--<b>core</b> 1"
    with by_hand(tmp_path, syrup) as station:
        page.goto(station.link())
        assert "before sugar [good]" in answer(page, "Measure", "Measure", Sample="before")
        assert specimen in answer(page, "Begin run", "Begin", Specimen=specimen, Dry="250.5")
        expect(page.locator("#doing")).to_have_text(f"Run {specimen}")
        for name in ("one", "two"):
            answer(page, "Measure", "Measure", Sample=name)
        answer(page, "End run", "End it")
        expect(page.locator("#doing")).to_be_hidden()
        answer(page, "Measure", "Measure", Sample="after")

        page.get_by_label("Span", exact=True).select_option(index=7)
        expect(page.locator("#span option:checked")).to_contain_text(f"Run {specimen}")
        eventually(lambda: len(set(drawn(page, ".results")["good"]["customdata"]) - {None}) == 2)
        rows = csv.DictReader(saved(page, "Download").splitlines())
        assert [row["id"] for row in rows] == ["one", "two"]
        report = saved(page, "Report")
        assert "core" in report and "250.5" in report
        assert "sklearn" not in Path(f"/proc/{station.process.pid}/maps").read_text()


def test_maintenance_a_laboratory_value_and_a_refusal(page, tmp_path, syrup):
    with by_hand(tmp_path, syrup) as station:
        page.goto(station.link())
        answer(page, "Measure", "Measure", Sample="jar")
        refusal = answer(page, "Laboratory value", "Enter", result="no such jar", sugar="20.1")
        assert refusal.startswith("Refused: ")
        answer(page, "Laboratory value", "Enter", result="jar", sugar="20.1")
        [entered] = station.export("--kind", "laboratory")
        assert 20.1 in entered.values()

        fill_in(page, "Maintenance", "Begin maintenance", {})
        expect(page.locator("#doing")).to_have_text("In maintenance")
        answer(page, "Measure", "Measure")
        expect(page.locator(".nonprocess")).to_contain_text("sugar")
        fill_in(page, "End maintenance", "End maintenance", {})
        expect(page.locator("#doing")).to_be_hidden()
        expect(page.locator("#events")).to_contain_text("maintenance, by page at 127.0.0.1")


def test_a_zero_check_and_a_reference(page, tmp_path):
    with Plant(tmp_path) as plant:
        station = plant.set_up(check=[ZERO], reference={"position": "zero"})
        station.write(web={"port": free_port()})
        with station:
            page.goto(station.command("page").stdout.strip())
            assert not answer(page, "Reference", "Take it").startswith(("Refused", "Not"))
            assert "passed" in answer(page, "Check", "Run")
            expect(page.locator(".checks")).to_contain_text("zero, methane: passed")
            page.get_by_role("button", name="Checks 1").click()
            expect(page.locator("#event-list li")).to_contain_text(["zero: methane passed"])
            taken = [a["action"] for a in plant.journalled("audit") if a["who"].startswith("page")]
            assert taken == ["reference", "check"]

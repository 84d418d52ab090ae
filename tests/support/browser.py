"""Debian's Chromium, driven by Playwright. Import the `page` fixture into a test module."""

from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect, sync_playwright

from support.needs import program

PATIENCE = 60_000  # ms, as for `eventually`
expect.set_options(timeout=PATIENCE)
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture
def page():
    """A laptop's window. A script error, or a request that would leave the machine, fails."""
    faults = []

    def outside(url):
        return urlsplit(url).hostname not in (None, "127.0.0.1", "localhost")

    def refuse(route):
        faults.append(f"asked for {route.request.url}")
        route.abort()

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"), args=QUIET)
        page = browser.new_page(viewport={"width": 1280, "height": 900})
        page.set_default_timeout(PATIENCE)
        page.route(outside, refuse)
        page.on("pageerror", lambda error: faults.append(str(error)))
        yield page
        browser.close()
    assert not faults


def drawn(page, card):
    """The named traces that Plotly has been given for a card's chart, once it has drawn."""
    chart = page.locator(f"{card} .js-plotly-plot").first
    return {trace["name"]: trace for trace in chart.evaluate("c => c.data") if "name" in trace}


def fits_the_window(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")

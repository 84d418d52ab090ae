"""Debian's Chromium, driven by Playwright. Import the `page` fixture into a test module."""

from contextlib import contextmanager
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
LAPTOP = {"viewport": {"width": 1280, "height": 900}}
PHONE = {"viewport": {"width": 360, "height": 800}, "is_mobile": True, "has_touch": True}


@contextmanager
def window(**screen):
    """A browser's window. A script error, or a request that would leave the machine, fails."""
    faults = []

    def outside(url):
        return urlsplit(url).hostname not in (None, "127.0.0.1", "localhost")

    def refuse(route):
        faults.append(f"asked for {route.request.url}")
        route.abort()

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"), args=QUIET)
        context = browser.new_context(**screen)
        context.set_default_timeout(PATIENCE)
        context.route(outside, refuse)
        context.on("weberror", lambda fault: faults.append(str(fault.error)))
        yield context.new_page()
        browser.close()
    assert not faults


@pytest.fixture
def page(request):
    """A laptop's window, or each screen in turn for a test marked `on_each_screen`."""
    with window(**getattr(request, "param", LAPTOP)) as page:
        yield page


on_each_screen = pytest.mark.parametrize(
    "page", [LAPTOP, PHONE], ids=["laptop", "phone"], indirect=True
)


def drawn(page, card):
    """The named traces that Plotly has been given for a card's chart, once it has drawn."""
    chart = page.locator(f"{card} .js-plotly-plot").first
    return {trace["name"]: trace for trace in chart.evaluate("c => c.data") if "name" in trace}


def fits_the_window(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")

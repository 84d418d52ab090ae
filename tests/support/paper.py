"""Checks that a report is whole on paper and on a phone."""

import re
import subprocess

from support.needs import program

# Whatever sticks out of its chart or its card, by its text.
CLIPPED = """() => {
  const out = [];
  const check = (inner, outer) => {
    const a = inner.getBoundingClientRect(), b = outer.getBoundingClientRect();
    const over = Math.max(b.left - a.left, a.right - b.right, b.top - a.top, a.bottom - b.bottom);
    if (a.width && over > 1.5) out.push(inner.textContent.slice(0, 60) || inner.className);
  };
  for (const chart of document.querySelectorAll(".chart")) {
    const svg = chart.querySelector(".main-svg");
    check(svg, chart.closest("figure"));
    const labels = ".xtick text, .ytick text, .xtitle, .ytitle, .legendtext";
    chart.querySelectorAll(labels).forEach((label) => check(label, svg));
  }
  if (matchMedia("print").matches)
    document.querySelectorAll("table").forEach((table) => check(table, table.closest("figure")));
  return out;
}"""
LABELS = "h2, h3, th, td, dd, .xtitle, .ytitle, .legendtext, .xtick text"


def show(page, path):
    """Open a report, wait for its charts, and give the titles of its charts and tables."""
    page.goto(path.as_uri())
    if charts := page.locator(".chart").count():
        page.locator(".chart .svg-container").nth(charts - 1).wait_for()
    assert page.locator("main img, main svg a").count() == 0
    assert page.locator("main a[href]:not(.modebar-btn, [download])").count() == 0
    return page.locator("h3").all_inner_texts()


def assert_whole_on_screen(page):
    assert page.evaluate("document.documentElement.scrollWidth <= screen.width")
    assert page.evaluate(CLIPPED) == []


def assert_whole_on_paper(page, pdf, paper="A4"):
    """Print it. Every word of its headings, cells and labels is there, inside the margins."""
    page.pdf(path=pdf, format=paper)
    command = [program("pdftotext"), "-bbox", pdf, "-"]
    boxes = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout
    width = float(re.search(r'<page width="([\d.]+)"', boxes)[1])
    words = re.findall(r'<word xMin="([\d.-]+)".*?xMax="([\d.-]+)".*?>(.*?)</word>', boxes)
    assert [
        text for left, right, text in words if float(left) < 30 or float(right) > width - 30
    ] == []

    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.evaluate(CLIPPED) == []
    command = [program("pdftotext"), "-raw", pdf, "-"]
    printed = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stdout
    printed = "".join(printed.split())
    labels = {"".join(label.split()) for label in page.locator(LABELS).all_text_contents()}
    assert {label for label in labels if label not in printed} == set()
    page.evaluate("dispatchEvent(new Event('afterprint'))")
    page.emulate_media(media="screen")

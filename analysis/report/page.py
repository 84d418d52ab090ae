"""One HTML file of sections, with its charts and their library inside it."""

import io
import textwrap
from base64 import b64encode
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from html import escape
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import orjson

from specvigil.common.files import write_whole
from specvigil.spectra.spreadsheet import write_csv

BLUE, ORANGE, GREEN, RED, GREY = "#2563b8", "#d9730d", "#18875b", "#c53030", "#8793a3"
MOST_COLUMNS = 7  # of figures, side by side on paper
Trace = dict[str, Any]


@dataclass(frozen=True)
class Chart:
    """A Plotly chart, with its title and a note under it."""

    title: str
    note: str
    traces: Sequence[Trace]
    layout: dict[str, Any]
    wide: bool = False

    @property
    def json(self) -> str:
        """The chart as Plotly takes it."""
        figure = {"data": self.traces, "layout": self.layout}
        return orjson.dumps(figure, default=np.ndarray.tolist).decode()


@dataclass(frozen=True)
class Grid:
    """A table. Its first row and its first column are headings."""

    title: str
    rows: Sequence[Sequence[object]]
    note: str = ""
    wide: bool = False  # it takes the page's whole width, as one of many columns does anyway
    words: bool = False  # its cells are text, and not figures

    @property
    def parts(self) -> list[list[list[object]]]:
        """Its rows, in tables narrow enough for paper. Each repeats the first column."""
        starts = range(1, max(len(self.rows[0]), 2), MOST_COLUMNS)
        return [[[row[0], *row[n : n + MOST_COLUMNS]] for row in self.rows] for n in starts]


@dataclass(frozen=True)
class Section:
    """A part of a page, under one heading."""

    title: str
    figures: dict[str, object] = field(default_factory=dict)
    lead: str = ""
    charts: Sequence[Chart] = ()
    grids: Sequence[Grid] = ()
    text: str = ""  # shown as it is, such as a recipe
    notes: Sequence[str] = ()  # what the reader must not miss
    downloads: dict[str, str] = field(default_factory=dict)  # tables as CSV, by file name
    statements: Sequence[str] = ()  # the conclusions, which come first


def plain(text: str) -> str:
    """Escape a user's text for a label, in which Plotly would read tags."""
    return escape(text, quote=False)


def wrapped(text: str, width: int = 30) -> str:
    """Give a chart's label in lines that fit a phone, and in three at most."""
    return "<br>".join(map(plain, textwrap.wrap(text, width, max_lines=3, placeholder="…")))


def axes(x: str, y: str, **more: Any) -> dict[str, Any]:
    """Give a chart's layout, with the titles of its axes."""
    titles = {"xaxis": {"title": {"text": wrapped(x)}}, "yaxis": {"title": {"text": wrapped(y)}}}
    return titles | more


def line(x: Any, y: Any, name: str, colour: str, dash: str = "solid", **more: Any) -> Trace:
    """Draw a line."""
    style = {"color": colour, "dash": dash, "width": 1.5}
    return {"x": x, "y": y, "name": name, "mode": "lines", "line": style, **more}


def points(x: Any, y: Any, name: str, colour: str, labels: Sequence[str], **more: Any) -> Trace:
    """Draw markers, each of which shows its label when pointed at."""
    marker = {"color": colour, "size": 7, "opacity": 0.75, **more}
    text = [plain(label) for label in labels]
    return {"x": x, "y": y, "name": name, "mode": "markers", "marker": marker, "text": text}


def shown(value: object) -> str:
    """Write a cell or a figure, with a number to three digits."""
    if isinstance(value, float):
        digits = 5 if 0.999 < value < 1 else 3  # or a good R² would pass for a perfect one
        return f"{value:,.0f}" if 100 <= abs(value) < 1e12 else f"{value:.{digits}g}"
    return "–" if value is None else str(value)


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """Give rows as the text of a CSV file."""
    write_csv(rows, text := io.StringIO())
    return text.getvalue()


def render_page(title: str, subtitle: str, sections: Sequence[Section]) -> bytes:
    """Make the HTML file."""
    environment = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters["shown"] = shown
    environment.filters["base64"] = lambda text: b64encode(text.encode("utf-8-sig")).decode()
    template = environment.from_string((files(__package__) / "page.html").read_text("utf-8"))
    plotly = (files("plotly") / "package_data" / "plotly.min.js").read_text("utf-8")
    page = template.render(title=title, subtitle=subtitle, sections=sections, plotly=plotly)
    return page.encode(errors="replace")


def write_page(path: Path | str, title: str, subtitle: str, sections: Sequence[Section]) -> None:
    """Write the HTML file, in the place of no other kind of file."""
    write_whole(Path(path), render_page(title, subtitle, sections), "web page")

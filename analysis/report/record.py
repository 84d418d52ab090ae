"""What every report ends with, so that it can be filed."""

from collections.abc import Mapping
from datetime import datetime
from importlib.metadata import version

from specvigil.analysis.report.page import Grid


def record(options: Mapping[str, object], facts: Mapping[str, object] | None = None) -> Grid:
    """List when a report was made, from which files, and with which options."""
    rows: list[list[object]] = [
        ["Made", f"{datetime.now().astimezone():%Y-%m-%d %H:%M %z}"],
        ["By", f"specvigil {version('specvigil')}"],
    ]
    for name, value in options.items():
        if isinstance(value, Mapping):
            value = [f"{key} = {each}" for key, each in value.items()]
        if isinstance(value, list | tuple):
            value = ", ".join(map(str, value))
        if value is True:
            value = "yes"
        elif value is False:  # only `percent` is ever turned off on purpose
            value = "no" if name == "percent" else None
        if value not in (None, ""):
            rows.append([name.replace("_", " ").capitalize(), str(value)])
    rows += [[name, str(value)] for name, value in (facts or {}).items()]
    return Grid("Files and options", [["", ""], *rows], words=True)

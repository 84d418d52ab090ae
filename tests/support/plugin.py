"""The output of the docs, installed as a package of its own, and made to misbehave on demand."""

import os
import re
import tomllib

from support.needs import ROOT

MISBEHAVING = """

import time
from pathlib import Path


class Moody(Lines):
    deadline = 0.5

    def write(self, records):
        mood = self.settings.path.with_suffix(".mood")
        while mood.exists() and mood.read_text() == "hang":
            time.sleep(0.05)
        if mood.exists():
            raise KeyError("planted")
        super().write(records)
"""


def install_documented_output(folder):
    """Returns the environment in which the kinds `lines` and `moody` are found."""
    page = (ROOT / "docs" / "new-output.md").read_text(encoding="utf-8")
    code = re.search(r"```python\n(.*?)```", page, re.DOTALL)[1]
    package = tomllib.loads(re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1])
    ((group, points),) = package["project"]["entry-points"].items()
    assert len(code.splitlines()) <= 40
    info = folder / "lines-1.dist-info"
    info.mkdir(parents=True)
    (folder / "lines.py").write_text(code + MISBEHAVING)
    (info / "METADATA").write_text("Name: lines\nVersion: 1\n")
    (info / "entry_points.txt").write_text(
        f"[{group}]\nlines = {points['lines']}\nmoody = lines:Moody\n"
    )
    paths = filter(None, [str(folder), os.environ.get("PYTHONPATH")])
    return os.environ | {"PYTHONPATH": os.pathsep.join(paths)}

"""Fault tests have a quick form, and a long one for `make reliability`."""

import os
from pathlib import Path

LONG = bool(os.environ.get("SPECVIGIL_LONG"))


def size(quick, long):
    return long if LONG else quick


def usage(process):
    """Megabytes resident, threads and open files, as Linux has them."""
    folder = Path(f"/proc/{process.pid}")
    status = dict(line.split(":", 1) for line in (folder / "status").read_text().splitlines())
    files = len(list((folder / "fd").iterdir()))
    return int(status["VmRSS"].split()[0]) / 1000, int(status["Threads"]), files

"""Spectral Evolution `.sed` files: settings, then the reference, the target and their ratio."""

import re

from specvigil.common.errors import InputError
from specvigil.spectra.formats.header_times import header_time
from specvigil.spectra.formats.number_block import check_count, read_block, settings_in
from specvigil.spectra.formats.source import cut_short
from specvigil.spectra.options import ReadOptions
from specvigil.spectra.spectrum import Spectrum

# The headings that can be the spectrum, best first, and the signal of each.
COLUMNS = {
    r"Reflect|Tgt\./Ref": "reflectance",
    r"Transm": "transmittance",
    r"-?log|Absorb": "absorbance",
    r"Rad.*Target": "radiance",
    r"Irr.*Target": "irradiance",
    r".*Target": "counts",
}


def is_sed(head: list[str]) -> bool:
    """Tell whether the lines start as an `.sed` file does."""
    return {"version", "instrument", "detectors"} <= settings_in(head[:12], ":").keys()


def parse_sed(lines: list[str], options: ReadOptions) -> list[Spectrum]:
    """Read the reflectance or, in a file without one, the target's own signal."""
    marker = next((i for i, line in enumerate(lines[:200]) if line.startswith("Data:")), None)
    if marker is None or len(lines) < marker + 3:
        raise cut_short("its data are missing")
    settings = settings_in(lines[:marker], ":")
    headings = [heading.strip() for heading in lines[marker + 1].strip().split("\t")]
    columns = dict(
        zip(headings, read_block(lines, marker + 2, options, len(headings)), strict=True)
    )
    found = [(name, signal) for known, signal in COLUMNS.items() for name in headings
             if re.match(known, name, re.IGNORECASE)]  # fmt: skip
    if not found or "Wvl" not in columns:
        raise InputError("it has no `Wvl` column, or none of a target. Save a target's scan.")
    name, signal = found[0]
    if settings.get("channels", "").isdecimal():
        check_count(columns["Wvl"], int(settings["channels"]))
    # The reference's date and time come first, and the target's second.
    day, clock = (settings.get(key, "").rpartition(",")[2] for key in ("date", "time"))
    time = header_time(f"{day} {clock}", options.date_order)
    return [Spectrum(columns["Wvl"], columns[name], "nm", signal, "%" in name, time)]

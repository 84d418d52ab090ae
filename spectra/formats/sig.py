"""Spectra Vista (SVC) `.sig` files: settings, then the reference, the target and their ratio."""

from specvigil.spectra.formats.header_times import header_time
from specvigil.spectra.formats.number_block import read_block, settings_in
from specvigil.spectra.formats.source import cut_short
from specvigil.spectra.options import ReadOptions
from specvigil.spectra.spectrum import Spectrum


def is_sig(head: list[str]) -> bool:
    """Tell whether the lines start as an `.sig` file does."""
    return any("Spectra Vista SIG Data" in line for line in head[:3])


def parse_sig(lines: list[str], options: ReadOptions) -> list[Spectrum]:
    """Read the reflectance. Where detectors overlap, the axis steps back as it does in the file."""
    marker = next((i for i, line in enumerate(lines[:200]) if line.startswith("data=")), None)
    if marker is None:
        raise cut_short("its data are missing")
    x, _, _, reflectance = read_block(lines, marker + 1, options, 4)
    # The reference's time comes first, and the target's second.
    target_time = settings_in(lines[:marker], "=").get("time", "").rpartition(",")[2]
    time = header_time(target_time, options.date_order)
    return [Spectrum(x, reflectance, "nm", "reflectance", True, time)]

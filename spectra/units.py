"""Axis units and kinds of signal: the words that files use, and exact conversions."""

import re

import numpy as np

from specvigil.common.errors import InputError
from specvigil.spectra.spectrum import Floats

RATIOS = ("reflectance", "transmittance")
RAMAN_SHIFT = "Raman shift 1/cm"  # a unit of its own, which no wavelength converts to

_UNITS = {
    "nm": re.compile(r"nm|nanomet(?:er|re)s?|纳米"),
    "1/cm": re.compile(r"1/cm|/cm|cm\^?[-−]1|cm⁻¹|wavenumbers?|波数"),
    "µm": re.compile(r"[uµμ]m|micromet(?:er|re)s?|microns?|微米"),
}
_SIGNALS = {
    "absorbance": re.compile(r"a|abs(?:orbance)?(?:units|au)?|log1/[rt]|吸光度"),
    "reflectance": re.compile(r"r|refl|reflectance|reflection|反射率"),
    "transmittance": re.compile(r"t|transmittance|transmission|透[过射光]率"),
    "counts": re.compile(r"(?:intensity)?counts"),
    "irradiance": re.compile(r"(?:absolute)?irradiance"),
}
_IGNORED = re.compile(r"[\s()\[\]%_.]|percent(?:age)?|unitless|#1$")


def _named(word: str, spellings: dict[str, re.Pattern[str]]) -> str | None:
    bare = _IGNORED.sub("", word.lower()).rstrip("/")
    for name, spelling in spellings.items():
        if spelling.fullmatch(bare):
            return name
    return None


def unit_named(word: str) -> str | None:
    """Give our name for a unit as a file spells it, if we know it."""
    return _named(word, _UNITS)


def standard_unit(word: str) -> str:
    """Spell a unit that a user gave as it is stored: `cm-1` is `1/cm`. Other words stay."""
    return unit_named(word) or word


def unit_in(heading: str) -> str | None:
    """Find the unit in a heading such as `Wavelength (nm)`."""
    if "raman" in heading.lower() or "拉曼" in heading:
        return RAMAN_SHIFT
    words = [*reversed(re.split(r"[\s()\[\]_,]+", heading)), heading.rpartition("/")[2]]
    return next(filter(None, map(unit_named, words)), None)


def signal_named(word: str) -> tuple[str | None, bool]:
    """Give our name for a signal as a file spells it, if known, and whether it is in percent."""
    signal = _named(word, _SIGNALS)
    percent = "%" in word or "percent" in word.lower()
    return (signal, percent) if signal in RATIOS or not percent else (None, False)


def signal_word(signal: str | None, percent: bool) -> str | None:
    """Spell a signal in the way that `signal_named` reads back."""
    return f"{signal} (%)" if percent else signal


def beyond_fractions(y: Floats) -> bool:
    """Tell whether a ratio is too high to be a fraction. Noisy ends and glints may pass 1."""
    return 4 * int(np.count_nonzero(y > 2)) > y.size


def convert_axis(x: Floats, unit: str | None, to: str | None) -> Floats:
    """Convert an axis to another unit. Between nm and 1/cm, an ascending axis descends."""
    if unit == to:
        return x
    if unit == "µm" and to in ("nm", "1/cm"):
        return convert_axis(np.round(x * 1000, 9), "nm", to)  # 1.102 * 1000 is not quite 1102
    if to == "µm" and unit in ("nm", "1/cm"):
        return np.round(convert_axis(x, unit, "nm") / 1000, 12)
    if {unit, to} != {"nm", "1/cm"}:
        raise InputError(
            f"an axis in {unit or 'an unstated unit'} cannot be converted to {to}. "
            "Give spectra in nm, µm or 1/cm, and say which."
        )
    with np.errstate(divide="ignore", over="ignore"):
        return 1e7 / x


def convert_signal(y: Floats, signal: str | None, to: str | None, percent: bool = False) -> Floats:
    """Convert `y` to another signal, with ratios as fractions. `percent` says that `y` runs to 100.

    A ratio of zero or less has no absorbance, and gives a value that is not finite.
    """
    if percent:
        y = y / 100
    if signal == to:
        return y
    with np.errstate(all="ignore"):
        if signal in RATIOS and to == "absorbance":
            return -np.log10(y)
        if signal == "absorbance" and to in RATIOS:
            return 10.0**-y
    raise InputError(
        f"{signal or 'an unstated signal'} cannot be converted to {to}. "
        f"Give spectra that were measured as {to}."
    )

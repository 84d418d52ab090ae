"""The unit of each target: what the user states, or else what its column's heading does."""

import re
from collections.abc import Mapping

from specvigil.common.errors import InputError
from specvigil.common.quantities import conversion_factor, unit_in_heading
from specvigil.spectra.table import Table

LONGEST_UNIT = 20

# Brackets also hold remarks, as in `fat (lab)` or `moisture (1)`, so a unit must look like one.
_SYMBOL = r"""(?:
    (?i:(?:wt|vol|mol|mass|[wvm])\.?-?\ ?%|%\ ?(?:wt|vol|mol|m|w|v)?\.?|‰|pp[mbt][vw]?
        |°?\ ?(?:brix|bx|api|plato)|(?:[mµμud]|100\ ?m)?l|psi[ag]?|[fn]tu|cfu|btu|cst|cp)
    |°\ ?[CFP]?|℃|K|(?:100\ ?)?[kMGhdcmµμun]?(?:g|m|mol|M|Pa|bar|J|cal|eq|N|S|W|Nm)
    |s|min|h|d|t|ha|atm
)(?:\^?-?[123]|⁻?[¹²³])?"""
_BASIS = r"(?:\ ?(?i:dm|db|wb|d\.b\.|w\.b\.|dw|fw|dry|wet|lel|rh|[wvm]/[wvm]))?"
_UNIT = re.compile(rf"{_SYMBOL}(?:\ ?[/·*\ ]\ ?{_SYMBOL})*{_BASIS}", re.VERBOSE)


def heading_unit(heading: str) -> str | None:
    """Give the unit in a heading such as `methane (ppm)`, unless its brackets hold a remark."""
    text = unit_in_heading(heading)
    return text if text and _UNIT.fullmatch(text) else None


def target_units(table: Table, amounts: list[str], stated: Mapping[str, str]) -> dict[str, str]:
    """Give the units of those of `amounts` that have one. `stated` may name them in any case."""
    units = {name: unit for name in amounts if (unit := heading_unit(name))}
    for given, text in stated.items():
        name, unit = table.find(given), text.strip()
        if name is None or name not in amounts:
            raise InputError(
                f"{table.path}: {given!r} is given a unit, and is not a target that holds numbers. "
                f"Those are: {', '.join(amounts) or 'none'}."
            )
        if not (0 < len(unit) <= LONGEST_UNIT and unit.isprintable()):
            raise InputError(
                f"{text!r} cannot be the unit of {name!r}. "
                f"Write it in 1 to {LONGEST_UNIT} characters, such as ppm or g/L."
            )
        if name in units and conversion_factor(units[name], unit) != 1:
            raise InputError(
                f"{table.path}: the heading {name!r} says {units[name]}, not {unit}. "
                "Values are not converted, so correct the one or the other."
            )
        units[name] = unit
    return units

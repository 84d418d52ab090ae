"""Reads what a laboratory found, from its table or as someone types it."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from specvigil.analysis.model import Model
from specvigil.common.errors import InputError
from specvigil.common.quantities import conversion_factor, unit_in_heading
from specvigil.spectra.samples import Table, fold

_TYPED = re.compile(r"\s*([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)\s*([^\d\s.,_'].*?)?\s*")
_BRACKETS = re.compile(r"\s*[(\[（][^\[\]()（）]*[)\]）]\s*$")


@dataclass(frozen=True)
class LaboratorySample:
    """What the laboratory found in one sample, by the model's names and in its units."""

    place: str  # for messages
    time: datetime | None
    id: str | None
    point: str | None
    values: dict[str, float | str]


def target_named(name: str, model: Model) -> str | None:
    """Find the target that a name means, whatever its case and any unit in brackets."""
    for form in (fold, _without_unit):
        found = [target for target in model.targets if form(target) == form(name)]
        if len(found) == 1:
            return found[0]
    return None


def _without_unit(name: str) -> str:
    return fold(_BRACKETS.sub("", name))


def _factor(place: str, unit: str | None, target: str, units: Mapping[str, str]) -> float:
    wanted = units.get(target) or unit_in_heading(target)
    if not (unit and wanted) or fold(unit) == fold(unit_in_heading(target) or ""):
        return 1.0
    if factor := conversion_factor(unit, wanted):
        return factor
    raise InputError(f"{place}: {unit} cannot be converted to {wanted}. Give {target} in {wanted}")


def _class_named(text: str, target: str, model: Model) -> str:
    """Find the class that a text means. An unknown one stays as written, as it may be new."""
    return next((name for name in model.classes[target] if fold(name) == fold(text)), text.strip())


def typed_sample(
    typed: Mapping[str, float | str],
    time: datetime | None,
    sample: str | None,
    point: str | None,
    model: Model,
    units: Mapping[str, str],
) -> LaboratorySample:
    """Read one sample's values. A number may be followed by its unit."""
    if not typed or not (time or sample):
        raise InputError(
            "give a value, and the time or the sample that it belongs to",
            options=("value", "time", "sample"),
        )
    values: dict[str, float | str] = {}
    for name, given in typed.items():
        place, target = f"{name}={given}", target_named(name, model)
        text = given if isinstance(given, str) else f"{given:.15g}"
        number = _TYPED.fullmatch(text)
        if target in model.classes and text.strip():
            values[target] = _class_named(text, target, model)
        elif target and number and math.isfinite(value := float(number[1])):
            if number[2] and not (units.get(target) or unit_in_heading(target)):
                raise InputError(f"{place}: {target} has no stated unit. Write the number alone")
            values[target] = value * _factor(
                place, number[2] or unit_in_heading(name), target, units
            )
        else:
            raise InputError(
                f"{place}: write TARGET=NUMBER, with a decimal point and no separators. "
                f"The targets are: {', '.join(model.targets)}"
            )
    return LaboratorySample(sample or str(time), time, sample, point, values)


def read_samples(path: Path, model: Model, units: Mapping[str, str]) -> list[LaboratorySample]:
    """Read the rows of a laboratory's table that hold a value."""
    from specvigil.spectra.table import read_table  # the daemon takes only typed values

    table = read_table(path)
    columns = _columns(table, model)
    if not columns or not (table.has_ids or table.time_columns()):
        wanted = ", ".join(model.targets)
        raise InputError(f"{path}: it needs a column `time` or `id`, and one or more of {wanted}")
    values: list[dict[str, float | str]] = [{} for _ in table.ids]
    for target, name in columns.items():
        filled = table.filled(name).nonzero()[0].tolist()
        if target in model.classes:
            found = [_class_named(table.columns[name][row], target, model) for row in filled]
        else:
            factor = _factor(f"{path}: column {name!r}", unit_in_heading(name), target, units)
            found = (table.take(filled).numbers(name) * factor).tolist()
        for row, value in zip(filled, found, strict=True):
            values[row][target] = value
    points, samples = table.find("point"), []
    for row, time in enumerate(table.times(need_clock=True)):
        if not values[row]:
            continue
        # Beside a time, an id is more likely the laboratory's own number for the bottle.
        sample = table.ids[row] if table.has_ids and not time else None
        if not (time or sample):
            raise InputError(f"{table.place(row)}: it has no time. Fill it in")
        point = table.columns[points][row] if points else None
        samples.append(LaboratorySample(table.place(row), time, sample, point or None, values[row]))
    return samples


def _columns(table: Table, model: Model) -> dict[str, str]:
    """Each target's column: the one of its name, or else one that differs only in its brackets."""
    columns = {}
    for target in model.targets:
        exact = table.find(target)
        names = [exact] if exact else [n for n in table.columns if target_named(n, model) == target]
        if len(names) > 1:
            raise InputError(
                f"{table.path}: both {names[0]!r} and {names[1]!r} could hold {target}. "
                f"Head the right one {target!r}"
            )
        if names:
            columns[target] = names[0]
    return columns

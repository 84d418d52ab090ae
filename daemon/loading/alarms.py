"""Ties the station file's alarm rules to the values that they watch."""

from specvigil.common.errors import InputError
from specvigil.common.quantities import Quantity, conversion_factor
from specvigil.config.station import (
    AlarmRule,
)
from specvigil.config.station_file import StationFile
from specvigil.daemon.catalogue import Entry, find_entry
from specvigil.daemon.monitoring.alarms import INSTRUMENT_ALARMS
from specvigil.daemon.station import LoadedInstrument


def load_rules(
    file: StationFile, instrument: LoadedInstrument, rules: list[AlarmRule]
) -> tuple[AlarmRule, ...]:
    """Give an instrument's valid rules. The mistakes in the others are noted in `file`."""
    resolved = []
    for rule in rules:
        if found := file.attempt(f"[[alarm]] {rule.name!r}", _resolve_rule, rule, instrument):
            resolved.append(found)
    return tuple(resolved)


def _resolve_rule(rule: AlarmRule, instrument: LoadedInstrument) -> AlarmRule:
    """Tie a rule to its model and its value's unit. One that could never be met is refused."""
    if rule.name in INSTRUMENT_ALARMS:
        raise InputError(f"the names {', '.join(INSTRUMENT_ALARMS)} are taken by built-in alarms")
    catalogue = instrument.catalogue
    listed = any(entry.quantity.name == rule.value and not entry.shadow for entry in catalogue)
    if not listed and not rule.model and instrument.may_give_unlisted_readings:
        unit = instrument.settings.value_units.get(rule.value)
        reading = Quantity(rule.value, unit)
        catalogue = (Entry(instrument.name, None, reading, tuple(instrument.settings.points)),)
    entry = find_entry(catalogue, instrument.name, rule.value, rule.model, rule.point)
    quantity = entry.quantity
    if entry.model and bool(quantity.classes) != (rule.kind == "class"):
        what = "class" if quantity.classes else "number"
        raise InputError(f"{rule.value!r} is a {what}. Change kind")
    if entry.model and not set(rule.classes) <= set(quantity.classes):
        raise InputError(f"classes must be among {', '.join(quantity.classes)}")
    factor = _factor_for_limit(rule, quantity)
    limit = None if rule.limit is None else rule.limit * factor
    deadband = rule.deadband * factor
    if quantity.range and rule.kind != "rate":
        span = quantity.range[1] - quantity.range[0]
        if deadband > span > 0:
            raise InputError(
                f"the deadband is over the model's whole range, {span:.6g}. Make it smaller"
            )
    return rule.model_copy(
        update={"model": entry.model, "limit": limit, "deadband": deadband, "unit": quantity.unit}
    )


def _factor_for_limit(rule: AlarmRule, quantity: Quantity) -> float:
    if rule.unit is None:
        return 1.0
    if quantity.unit is None:
        raise InputError(
            f"its limit is in {rule.unit}, but {rule.value!r} has no unit. "
            "Give it one with the instrument's value_units"
        )
    factor = conversion_factor(rule.unit, quantity.unit)
    if factor is None:
        raise InputError(
            f"its limit is in {rule.unit}, which cannot be converted to {quantity.unit}, "
            f"the unit of {rule.value!r}"
        )
    return factor

"""What each zero or span gas should read, in the units of the models that read it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from specvigil.common.errors import InputError
from specvigil.common.quantities import conversion_factor
from specvigil.config.station import CheckSettings
from specvigil.daemon.catalogue import Entry, find_entry


@dataclass(frozen=True)
class BottleValue:
    """One value that a check compares."""

    name: str
    model: str
    model_version: str
    unit: str | None
    expected: float
    tolerance: float


@dataclass(frozen=True)
class Bottle:
    """One check, tied to an instrument's models."""

    instrument: str
    settings: CheckSettings
    values: tuple[BottleValue, ...]

    @property
    def name(self) -> str:
        """The check's name in the station file."""
        return self.settings.name


def bottle_for(
    check: CheckSettings, instrument: str, catalogue: Sequence[Entry], versions: Mapping[str, str]
) -> Bottle:
    """Find the model of each value in a check. `versions` are those of the live models, by name."""
    values = []
    for name, tolerance in check.tolerance.items():
        entry = find_entry(catalogue, instrument, name, check.model)
        unit = entry.quantity.unit
        if entry.model is None or entry.model not in versions or entry.quantity.classes:
            raise InputError(f"{name!r} is not a number that a model gives")
        factor = conversion_factor(check.unit, unit or "") if check.unit else 1.0
        if factor is None:
            own = f"is in {unit}" if unit else "has no unit. Give it one with value_units"
            raise InputError(f"the bottle's values are in {check.unit}, and {name!r} {own}")
        expected = check.values.get(name, 0.0) * factor
        version = versions[entry.model]
        values.append(BottleValue(name, entry.model, version, unit, expected, tolerance * factor))
    return Bottle(instrument, check, tuple(values))

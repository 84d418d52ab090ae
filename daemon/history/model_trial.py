"""Checks a new model against the one that it replaces, before it goes into service."""

from collections.abc import Iterator

import numpy as np

from specvigil.analysis.model import Model
from specvigil.analysis.prediction import Prediction
from specvigil.common.errors import InputError
from specvigil.common.quantities import conversion_factor, format_value
from specvigil.daemon.history.replay import analyse_again
from specvigil.daemon.journal.format import FILE
from specvigil.daemon.journal.reader import JournalReader
from specvigil.daemon.station import LoadedInstrument, LoadedStation

TRIALS = 5  # spectra at each point, on which both models are tried
GROSS_RATIO = 5.0  # of their values; no two units are closer than tenfold
GROSS_RANGE_RATIO = 50.0  # of their calibrated ranges, where the spectra cannot tell
Trials = list[tuple[Prediction, Prediction]]  # the old model's and the new one's


def check_replacement(old: LoadedStation, new: LoadedStation, force: bool) -> None:
    """Refuse a live model whose values are in another unit, or seem to be.

    `force` accepts one that only seems to be.
    """
    for instrument, before, successor, after in _replacements(old, new):
        old_units, new_units = instrument.units_of(before), successor.units_of(after)
        shared = [name for name in before.targets if name in after.targets]
        for name in shared:
            unit, new_unit = old_units.get(name), new_units.get(name)
            if unit and new_unit and conversion_factor(unit, new_unit) != 1:
                raise InputError(
                    f"{instrument.name} gives {name} in {unit}, and the new model in {new_unit}. "
                    f"Train it in {unit}. Or, to change the unit, stop the station, and correct "
                    "the alarms' limits and all that reads the value before you start it again"
                )
        unstated = [
            name
            for name in shared
            if name not in before.classes and not (name in before.units and name in after.units)
        ]
        if force or not unstated or before.version == after.version:
            continue
        trials = _try_both(old, instrument, before, after)
        for name in unstated:
            if difference := _gross_difference(name, before, after, trials):
                raise InputError(
                    f"{difference}. It may be in another unit. If it is right, force the change",
                    options=("force",),
                )


def check_gives_values(old: LoadedStation, new: LoadedStation) -> None:
    """Refuse a model that gives no value for the last spectra, where the live one gives some."""
    for instrument, before, _, after in _replacements(old, new):
        if after.needs_dry or before.version == after.version:  # a dry spectrum may be yet to come
            continue
        trials = _try_both(old, instrument, before, after)
        answers = [candidate for live, candidate in trials if live.values]
        if answers and not any(candidate.values for candidate in answers):
            raise InputError(
                f"the new model gives no value for the last spectra of {instrument.name}: "
                f"{'; '.join(answers[-1].reasons)}. Train it on this instrument's spectra"
            )


def _replacements(
    old: LoadedStation, new: LoadedStation
) -> Iterator[tuple[LoadedInstrument, Model, LoadedInstrument, Model]]:
    """Each live model with its successor: the one of its name, or else each that is new."""
    for name, instrument in old.instruments.items():
        if successor := new.instruments.get(name):
            names = {model.name for model in instrument.models}
            newcomers = [model for model in successor.models if model.name not in names]
            for before in instrument.models:
                namesakes = [model for model in successor.models if model.name == before.name]
                for after in namesakes or newcomers:
                    yield instrument, before, successor, after


def _try_both(
    station: LoadedStation, instrument: LoadedInstrument, before: Model, after: Model
) -> Trials:
    if not (station.data_dir / FILE).exists():
        return []
    lags, points = max(before.lags, after.lags), len(instrument.settings.points) or 1
    with JournalReader(station.data_dir) as reader:
        results_each = len({entry.model for entry in instrument.catalogue if entry.model})
        count = (lags + TRIALS) * points * results_each
        measurements, state = reader.last_measurements(instrument.name, count), reader.state()
    old, new = (analyse_again(measurements, m, instrument, state) for m in (before, after))
    trials = [(one.prediction, other.prediction) for one, other in zip(old, new, strict=True)]
    return trials[lags * points :]


def _gross_difference(name: str, before: Model, after: Model, trials: Trials) -> str | None:
    """Describe how two models differ, if it is by as much as two units would.

    Near zero, both models read noise. Then only their calibrated ranges can be compared.
    """
    pairs = [(old, new) for old, new in trials if name in old.intervals and name in new.intervals]
    telling = [
        (float(old.values[name]), float(new.values[name]))
        for old, new in pairs
        if _clear_of_zero(old, name) and _clear_of_zero(new, name)
    ]
    if telling:
        old_value, new_value = np.median(np.abs(telling), axis=0).tolist()
        if max(old_value, new_value) <= GROSS_RATIO * min(old_value, new_value):
            return None
        return (
            f"for the last spectra, {before.name} gives {name} as {format_value(old_value)}, "
            f"and the new model as {format_value(new_value)}"
        )
    old_top, new_top = (_top_of_range(model, name) for model in (before, after))
    if max(old_top, new_top) <= GROSS_RANGE_RATIO * min(old_top, new_top):
        return None
    return (
        f"{before.name} is calibrated for {name} up to {format_value(old_top)}, "
        f"and the new model up to {format_value(new_top)}"
    )


def _clear_of_zero(prediction: Prediction, name: str) -> bool:
    low, high = prediction.intervals[name]
    return low > 0 or high < 0


def _top_of_range(model: Model, name: str) -> float:
    quantity = next(each for each in model.quantities if each.name == name)
    return max(map(abs, quantity.range or (0.0, 0.0)))

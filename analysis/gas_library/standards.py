"""Reads a table as a library: which gas each row holds, how much, and in what conditions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from specvigil.analysis.gas_library.conditions import SPANS, Cell, Condition, condition_in
from specvigil.analysis.gas_library.regions import Regions, standard_noise
from specvigil.analysis.steps import Indices
from specvigil.analysis.verdict.space import Singles
from specvigil.common.errors import InputError
from specvigil.spectra.spectrum import Floats
from specvigil.spectra.table import Table

BLANK = -1  # the gas of a row that holds none
MOST_GASES = 60
SAME_SHAPE = 0.9  # the least correlation of two unnamed spectra of one interferent
FAINTEST = 25  # times its noise: a row with no higher band is a blank
WIDEST_SPREAD = 0.15  # of a condition, for its median to stand in for a missing reading


@dataclass(frozen=True, eq=False)
class Standards:
    """Spectra of single gases. The targets come first among the gases, then the interferents."""

    names: list[str]
    gases: Indices  # of each row
    amounts: Floats  # of each row's gas, as the cell's reference conditions would have them
    densities: Floats  # each row's amount over the concentration that the table gives
    spectra: Floats  # absorbance
    cell: Cell

    def by_gas(self, rows: Indices | None = None) -> list[tuple[Floats, Floats]]:
        """Give each gas's amounts and spectra, from all the rows or from some."""
        rows = np.arange(len(self.gases)) if rows is None else rows
        owns = (rows[self.gases[rows] == gas] for gas in range(len(self.names)))
        return [(self.amounts[own], self.spectra[own]) for own in owns]


def read_standards(
    table: Table,
    spectra: Floats,
    targets: Sequence[str],
    regions: Regions,
    assumed: Mapping[str, float],
) -> Standards:
    """Sort a table's rows into gases. `spectra` are its rows as absorbance."""
    cell, densities = _cell(table, assumed)
    signals = [_signal(spectrum, regions) for spectrum in spectra]
    with_bands = np.array([_has_bands(signal) for signal in signals], dtype=bool)
    names, gases, amounts = list(targets), np.full(len(table), BLANK), np.zeros(len(table))
    for gas, name in enumerate(targets):
        values = concentrations(table, name)
        if not values.any():
            raise InputError(f"{table.path}: no row holds any {name!r}. Add a spectrum of it.")
        if (values < 0).any():
            raise InputError(f"{table.place(int(values.argmin()), name)}: it is below zero.")
        if (mixed := (values > 0) & (gases != BLANK)).any():
            row = int(mixed.argmax())
            raise InputError(
                f"{table.place(row)}: it holds both {names[gases[row]]!r} and {name!r}, and a "
                "library has one gas in each row. Move mixtures to a test table, or use the "
                "recipe gas."
            )
        if not with_bands[values > 0].any():
            raise InputError(
                f"{table.path}: no spectrum of {name!r} has a band above its noise. "
                "Add a stronger one, or widen the recipe's range."
            )
        gases[values > 0], amounts = gas, amounts + values

    # An interferent's column is like a target's: it is filled only in rows of its own.
    taken = {*targets, *(condition.name for condition in cell.conditions)}
    others = {n: v for n in table.columns if n not in taken and (v := _amounts(table, n)).any()}
    for name in sorted(others, key=lambda name: np.count_nonzero(others[name])):
        own = others[name] > 0
        if (gases[own] == BLANK).all() and with_bands[own].any():
            gases[own], amounts = len(names), amounts + others[name]
            names.append(name)
    amounts *= densities

    for row in np.flatnonzero(gases != BLANK).tolist():
        if not np.isfinite(signals[row]).any():
            raise InputError(f"{table.place(row)}: its spectrum passes no light. Remove the row.")
    unnamed = np.flatnonzero(with_bands & (gases == BLANK)).tolist()
    for shares in _by_shape({row: signals[row] for row in unnamed}):
        rows = list(shares)
        gases[rows], amounts[rows] = len(names), list(shares.values())
        names.append(table.ids[rows[0]])
    if len(names) > MOST_GASES:
        raise InputError(
            f"{table.path}: its rows make {len(names)} gases, such as {names[-1]!r}, and the limit "
            f"is {MOST_GASES}. Give each interferent a column of concentrations, or remove some."
        )
    return Standards(names, gases, amounts, densities, spectra, cell)


def concentrations(table: Table, name: str) -> Floats:
    """Give a gas's column, where an empty cell means none of it."""
    filled, values = table.filled(name), np.zeros(len(table))
    values[filled] = table.take(filled).numbers(name)
    return values


def _amounts(table: Table, name: str) -> Floats:
    """A column's values if they could be concentrations, or else zeros."""
    try:
        values = concentrations(table, name)
    except InputError:
        return np.zeros(len(table))
    return values if (values >= 0).all() else np.zeros(len(table))


def _cell(table: Table, assumed: Mapping[str, float]) -> tuple[Cell, Floats]:
    """The conditions that the table states, and each row's density."""
    conditions: dict[str, Condition] = {}
    densities = np.ones(len(table))
    stated = {table.name_of(name): value for name, value in assumed.items()}
    for name in filter(table.is_numeric, table.columns):  # a `path` may be a file's
        try:
            found = condition_in(name)
        except InputError as error:
            raise InputError(f"{table.path}: {error}") from None
        if not found or not (filled := table.filled(name)).any():
            continue
        kind, zero = found
        if kind in conditions:
            raise InputError(
                f"{table.path}: both {conditions[kind].name!r} and {name!r} give the {kind}. "
                "Keep one."
            )
        values = concentrations(table, name)
        reference = float(np.median(values[filled]))
        values[~filled] = reference
        if (values + zero).min() <= 0:
            raise InputError(f"{table.place(int(values.argmin()), name)}: no cell has that {kind}.")
        alike = np.ptp(values) <= WIDEST_SPREAD * (reference + zero)
        if not alike and not filled.all():
            raise InputError(
                f"{table.place(int(filled.argmin()), name)}: the cell is empty, and the other "
                "rows differ too widely to guess it. Fill it in."
            )
        usual = stated.pop(name, reference if alike else None)
        conditions[kind] = Condition(name, kind, zero, reference, usual)
        densities *= [conditions[kind].factor(value) for value in values.tolist()]
    if stated:
        raise InputError(
            f"{table.path}: the recipe's cell names {next(iter(stated))!r}, which is not a column "
            f"of {', '.join(SPANS)}. Correct the name."
        )
    return Cell(tuple(conditions.values())), densities


def _signal(spectrum: Floats, regions: Regions) -> Singles:
    """A spectrum above its regions' baselines, with NaN where it is too dark to compare."""
    means, darkest = regions.of(spectrum)
    return np.where(darkest < 1, means - np.median(means, axis=1, keepdims=True), np.nan)


def _has_bands(signal: Singles) -> bool:
    if np.isnan(signal).any():
        return True
    return bool(np.abs(signal).max() > FAINTEST * standard_noise(signal))


def _by_shape(signals: Mapping[int, Singles]) -> list[dict[int, float]]:
    """Sort unnamed spectra into interferents, and give each row's amount relative to the first.

    Bands change shape as they grow, so each row is compared with the strongest so far of its kind.
    """
    groups: list[dict[int, float]] = []
    for row in sorted(signals, key=lambda row: np.nan_to_num(abs(signals[row]), nan=1).sum()):
        matches = [_likeness(signals[next(reversed(group))], signals[row]) for group in groups]
        if matches and (best := max(matches))[0] > SAME_SHAPE:
            group = groups[matches.index(best)]
            group[row] = best[1] * group[next(reversed(group))]
        else:
            groups.append({row: 1.0})
    return groups


def _likeness(one: Singles, other: Singles) -> tuple[float, float]:
    """Two signals' correlation where both pass light, and the second's size over the first's."""
    both = np.isfinite(one + other)
    one, other = one[both], other[both]
    if not (one.any() and other.any()):
        return 0.0, 1.0
    product = float(one @ other)
    return product / float(np.linalg.norm(one) * np.linalg.norm(other)), product / float(one @ one)

"""Where a calibration's rows come from."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import get_args

from specvigil.analysis.recipe import Recipe
from specvigil.analysis.training.joining import join_tables
from specvigil.analysis.training.request import alignment_for, described
from specvigil.common.errors import InputError
from specvigil.spectra.spectrum import Signal, Unit
from specvigil.spectra.table import Table, read_table
from specvigil.spectra.units import standard_unit

Source = Table | Path | str


@dataclass(frozen=True)
class Sources:
    """The tables to train and test on, and what the user says of their spectra."""

    table: Source | Sequence[Source]  # several are joined, on the axis of the first
    test: Source | Sequence[Source] | None = None
    spectra: Path | str | None = None  # a folder of the instrument files that the rows name
    unit: str | None = None
    signal: str | None = None
    percent: bool | None = None

    def read(self, recipe: Recipe) -> tuple[Table, list[Table]]:
        """Read the tables. What is left unstated is the recipe's or, for a test, the table's."""
        unit = standard_unit(self.unit) if self.unit else None
        for value, allowed in ((unit, get_args(Unit)), (self.signal, get_args(Signal))):
            if value and value not in allowed:
                raise InputError(f"{value!r} is not known. Use one of: {', '.join(allowed)}.")
        sources = _several(self.table)
        table = self._read(sources[0], recipe)
        if len(sources) > 1:
            first = described(table, None, None)
            others = [described(self._read(each, first), None, None) for each in sources[1:]]
            table = join_tables([first, *others], alignment_for(first, recipe))
        return table, [self._read(each, table) for each in _several(self.test)]

    def options(self) -> dict[str, object]:
        """Give each table's name and each setting, for the record."""
        table, test = (
            [str(each.path if isinstance(each, Table) else each) for each in _several(sources)]
            for sources in (self.table, self.test)
        )
        return vars(self) | {"table": table, "test": test}

    def _read(self, source: Source, other: Recipe | Table) -> Table:
        if not isinstance(source, Table) and Path(source).is_dir():
            raise InputError(
                f"{source}: it is a folder. Give the table of reference values, "
                "and the folder as its spectra.",
                options=("spectra",),
            )
        found = source if isinstance(source, Table) else read_table(source, self.spectra)
        stated = self.unit or found.unit or other.unit, self.signal or found.signal or other.signal
        known = found.unit and found.signal and stated == (found.unit, found.signal)
        if found is source and known and self.percent is None:
            return found  # its caller has described it
        return found.describe(*stated, self.percent)


def _several(sources: Source | Sequence[Source] | None) -> Sequence[Source]:
    return [sources] if isinstance(sources, Source) else sources or []

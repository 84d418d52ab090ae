"""The table that a model is trained or tested on."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from specvigil.common.errors import InputError
from specvigil.spectra.options import AUTOMATIC, ReadOptions
from specvigil.spectra.pairing import pair, sources, stack
from specvigil.spectra.read import read_file
from specvigil.spectra.samples import Table

__all__ = ["Table", "read_table"]


def read_table(
    path: Path | str,
    spectra: Path | str | None = None,
    options: ReadOptions = AUTOMATIC,
    *,
    gaps: bool = False,
) -> Table:
    """Read a table, or an instrument's file as one, with an ascending axis and no value missing.

    A table of reference values alone takes its spectra from the folder or file `spectra`, or from
    the files that its `file` column names. With `gaps`, values may be missing.
    """
    path = Path(path)
    found = read_file(path, prefer_table=True, options=options)
    table = found if isinstance(found, Table) else stack(path, sources(path, found))
    if spectra is not None or (table.find("file") and not table.x.size):
        table = pair(table, None if spectra is None else Path(spectra))
    if not (np.diff(table.x) > 0).all():
        order = np.argsort(table.x)
        headers = [table.headers[i] for i in order]
        table = replace(table, x=table.x[order], y=table.y.take(order, axis=1), headers=headers)
    if (twins := np.flatnonzero(np.diff(table.x) == 0)).size:
        raise InputError(
            f"{path}: its spectra have channel {table.headers[twins[0]]} twice. Delete one."
        )
    if not gaps and not (finite := np.isfinite(table.y)).all():
        row, channel = divmod(int(finite.argmin()), table.x.size)
        raise InputError(
            f"{table.place(row, table.headers[channel])}: the value is missing or not finite. "
            "Fill it in, or delete the row or the column."
        )
    return table

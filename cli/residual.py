"""`specvigil residual`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from specvigil.cli.training_options import Percent, SignalOption, UnitOption, words
from specvigil.common.errors import InputError

app = typer.Typer()


@app.command()
def residual(
    model_file: Annotated[Path, Argument(metavar="MODEL", help="From the recipe gas-library.")],
    file: Annotated[Path, Argument(metavar="FILE", help="A table, or an instrument's file.")],
    sample: Annotated[
        str | None, Option("--id", metavar="NAME", help="Which spectrum, if the file has several.")
    ] = None,
    chart: Annotated[
        Path | None, Option(metavar="FILE", help="Write an HTML page, in place of the table.")
    ] = None,
    unit: UnitOption = None,
    signal: SignalOption = None,
    percent: Percent = None,
) -> None:
    """Show a gas library's fit to a spectrum, and what it leaves unexplained.

    \b
    Example:
      specvigil residual exhaust.model scans/0412.spc --chart fit.html
    """
    import math

    from specvigil.analysis.batch import read_for
    from specvigil.analysis.gas_library.model import LibraryModel
    from specvigil.analysis.model import load_model
    from specvigil.common.files import check_output
    from specvigil.spectra.spreadsheet import write_csv

    if chart:
        check_output(chart, [model_file, file], "web page")
        if chart.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"{chart}: the chart is a web page. End its name with .html.")
    model = load_model(model_file)
    if not isinstance(model, LibraryModel):
        raise InputError(f"{model_file}: it fits no spectra. Train it with the recipe gas-library.")
    spectra = read_for(model, file, *words(unit, signal), percent)
    chosen = [each for each in spectra if sample in (None, each.id)]
    if len(chosen) != 1:
        ids = ", ".join(str(each.id) for each in spectra[:5])
        named = f" named {sample!r}" if sample else ""
        raise InputError(
            f"{file}: it holds {len(chosen)} spectra{named}. Name one with --id, such as: {ids}."
        )
    try:
        fit = model.fitted(chosen[0])
    except InputError as error:
        raise InputError(f"{file}: {error}.") from None
    if chart:
        from specvigil.analysis.report.gas_library import write_fit

        write_fit(chart, model, chosen[0])
        print(f"Wrote {chart}.")
        return
    points = zip(fit.x, fit.measured, fit.fitted, fit.residual, strict=True)
    rows = ([None if math.isnan(v) else round(float(v), 6) for v in point] for point in points)
    write_csv([[model.unit, "measured", "fitted", "residual"], *rows])

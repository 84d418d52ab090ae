"""`specvigil explore` and `features`: what is in a table, with no target."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from specvigil.cli import training_options as shared

app = typer.Typer()


@app.command()
def explore(
    table: shared.TableFile,
    colours: Annotated[
        list[str] | None,
        Option("--colour", "--color", metavar="COLUMN", help="Colour by it. Repeatable."),
    ] = None,
    model_file: Annotated[
        Path | None, Option("--model", metavar="MODEL", help="Place the rows against this model.")
    ] = None,
    report: Annotated[
        Path | None, Option(metavar="FILE", help="The page; by default, TABLE-explore.html here.")
    ] = None,
    unit: shared.UnitOption = None,
    signal: shared.SignalOption = None,
    percent: shared.Percent = None,
    spectra: shared.Spectra = None,
    style: shared.StyleOption = shared.Style.text,
) -> None:
    """Draw a table's spectra, and list odd rows, duplicates and dead channels.

    \b
    Examples:
      specvigil explore corn.csv --unit nm --signal absorbance --colour protein
      specvigil explore march.csv --model protein.model --report march.html
    """
    from specvigil.common.files import check_output

    report = report or Path(f"{Path(table.name.removesuffix('.gz')).stem}-explore.html")
    check_output(report, [table, model_file, spectra], "web page")

    from specvigil.analysis.inspection import exploration
    from specvigil.analysis.model import load_model
    from specvigil.analysis.report.exploration import write_exploration
    from specvigil.spectra.table import read_table

    rows = read_table(table, spectra, gaps=True)
    model = load_model(model_file) if model_file else None
    stated = shared.words(unit, signal)
    found = exploration.explore(rows, model, *stated, percent)
    options: dict[str, object] = {"table": table, "spectra": spectra, "model": model_file}
    options |= {"unit": found.table.unit, "signal": found.table.signal, "percent": percent}
    write_exploration(report, found, colours or (), options)
    if style is shared.Style.json:
        shared.print_json([found.found])
        return
    typer.echo(
        "\n".join([exploration.extent(found), *exploration.remarks(found), f"Wrote {report}."])
    )


@app.command()
def features(
    table: shared.TableFile,
    recipe: Annotated[str, Option(metavar="NAME_OR_FILE", help="See `recipes`.")],
    steps: Annotated[
        int | None, Option(min=1, help="How many of its steps; by default, up to any scaling.")
    ] = None,
    unit: shared.UnitOption = None,
    signal: shared.SignalOption = None,
    percent: shared.Percent = None,
    spectra: shared.Spectra = None,
) -> None:
    """Print what a recipe's pretreatments make of each spectrum, as CSV.

    \b
    Example:
      specvigil features rock.csv --recipe peak-tree --unit nm --signal reflectance > peaks.csv
    """
    from specvigil.analysis.inspection.features import feature_table, table_lines
    from specvigil.analysis.recipe import load_recipe
    from specvigil.analysis.training.sources import Sources

    loaded = load_recipe(recipe, needs_model=False)
    rows, _ = Sources(table, None, spectra, *shared.words(unit, signal), percent).read(loaded)
    found = feature_table(rows, loaded, steps)
    sys.stdout.buffer.writelines(table_lines(found))
    if lost := len(rows) - len(found):
        typer.echo(
            f"{lost} rows were left out, as doubted or with too many dead channels.", err=True
        )

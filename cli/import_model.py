"""`specvigil import`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from specvigil.cli.training_options import (
    Group,
    Percent,
    SignalOption,
    Skip,
    Spectra,
    Style,
    StyleOption,
    Targets,
    TargetUnits,
    UnitOption,
    named_units,
    print_model,
    words,
)

app = typer.Typer()


@app.command("import")
def import_(
    file: Annotated[Path, Argument(metavar="FILE", help="Coefficients as CSV, or an ONNX file.")],
    table: Annotated[
        Path, Option("--table", metavar="TABLE", help="Samples that it was not fitted on.")
    ],
    targets: Targets,
    output: Annotated[Path, Option(metavar="MODEL", help="The model file to write.")],
    recipe: Annotated[
        str | None, Option(metavar="NAME_OR_FILE", help="The pretreatments that come before it.")
    ] = None,
    unit: UnitOption = None,
    signal: SignalOption = None,
    percent: Percent = None,
    target_units: TargetUnits = None,
    group: Group = None,
    as_classes: Annotated[
        bool, Option("--as-classes", help="The target's numbers only name classes.")
    ] = False,
    spectra: Spectra = None,
    skip_missing: Skip = False,
    style: StyleOption = Style.text,
) -> None:
    """Make a model of a calibration from another program, with intervals and a verdict.

    \b
    Example:
      specvigil import protein.csv --table validation.csv --target protein \\
          --unit nm --signal absorbance --output protein.model
    """
    from specvigil.common.files import check_output

    check_output(output, [file, table, spectra, Path(recipe) if recipe else None], "model")

    from specvigil.analysis.importing import import_model

    stated_unit, stated_signal = words(unit, signal)
    model = import_model(
        file, table, targets, recipe, spectra=spectra, unit=stated_unit, signal=stated_signal,
        percent=percent, group=group, as_classes=as_classes, skip_missing=skip_missing,
        target_units=named_units(target_units),
    )  # fmt: skip
    model.save(output)
    print_model(model, output, style)

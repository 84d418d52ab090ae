"""`specvigil transfer`: carry a model to a second instrument."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

app = typer.Typer()


@app.command()
def transfer(
    model: Annotated[Path, typer.Argument(help="The model, which is left as it is.")],
    first: Annotated[Path, typer.Argument(help="Shared samples, on the model's instrument.")],
    second: Annotated[Path, typer.Argument(help="The same samples, on the second instrument.")],
    output: Annotated[Path, typer.Option(help="The new model file.")],
    form: Annotated[Literal["text", "json"], typer.Option("--format")] = "text",
) -> None:
    """Make a model for a second instrument, from about 15 samples measured on both.

    The tables' rows are paired by their `id`. No reference values are needed.

    \b
    Example:
      specvigil transfer corn.model lab.csv plant.csv --output corn-plant.model
    """
    from specvigil.analysis.maintenance.standards import shared_samples
    from specvigil.analysis.maintenance.transfer import transfer
    from specvigil.analysis.model import load_model
    from specvigil.common.errors import InputError
    from specvigil.common.files import check_output
    from specvigil.common.quantities import format_rounded
    from specvigil.spectra.table import read_table

    check_output(output, (model, first, second), "model")
    original = load_model(model)
    pairs = shared_samples(original, read_table(first), read_table(second))
    try:
        moved = transfer(original, *pairs)
    except InputError as error:
        raise InputError(f"{first} and {second}: {error}") from None
    moved.save(output)

    record = moved.about["transfer"]
    if form == "json":
        print(json.dumps({"model": moved.name, "model_version": moved.version, **record}))
        return
    print(f"Wrote {output}, version {moved.version}: {record['method']}.")
    print(
        f"RMS difference between the instruments, on {record['samples']} samples left out in turn:"
    )
    for name, errors in record["differences"].items():
        before, after = (
            format_rounded(errors[when], moved.units.get(name), 3) for when in ("before", "after")
        )
        print(f"  {name}: {before} before, {after} after")

"""`specvigil select`: which columns of a table best explain a target."""

import json
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from specvigil.cli import training_options as shared

if TYPE_CHECKING:
    from specvigil.analysis.training.variable_selection import Selection

app = typer.Typer()


class Method(StrEnum):
    """The values of `--method`."""

    bif = "bif"
    mic = "mic"
    mrmr = "mrmr"
    mrmr_quotient = "mrmr-quotient"
    rsbgwo = "rsbgwo"
    bgwo = "bgwo"
    bpso = "bpso"
    ga = "ga"
    forward = "forward"
    cars = "cars"
    spa = "spa"
    vip = "vip"


@app.command()
def select(
    table: shared.TableFile,
    target: Annotated[str, Option(metavar="COLUMN", help="What the variables should explain.")],
    method: Annotated[Method, Option(help="How to choose.")],
    count: Annotated[
        int | None, Option(min=1, help="How many to choose; by default, the method decides.")
    ] = None,
    threshold: Annotated[
        float | None,
        Option(min=0, max=100, help="For bif, mic, mrmr or vip: keep scores over it."),
    ] = None,
    inputs: Annotated[
        list[str] | None,
        Option("--input", metavar="COLUMN", help="Choose among just these, and any channels."),
    ] = None,
    recipe: Annotated[
        str | None,
        Option(metavar="NAME_OR_FILE", help="Choose among its features, as `features` gives them."),
    ] = None,
    opaque: Annotated[
        float | None,
        Option(metavar="ABSORBANCE", help="Leave out channels that pass this, such as 1.3."),
    ] = None,
    unit: shared.UnitOption = None,
    signal: shared.SignalOption = None,
    as_classes: shared.Classes = None,
    group: shared.Group = None,
    spectra: shared.Spectra = None,
    skip_missing: shared.Skip = False,
    repeats: Annotated[
        int, Option(min=0, max=1000, help="Further runs, to see how often each is chosen.")
    ] = 0,
    seed: shared.Seed = 0,
    jobs: shared.Jobs = None,
    scheduler: shared.Scheduler = None,
    style: shared.StyleOption = shared.Style.text,
) -> None:
    """Choose the channels that best explain a target, in order.

    In a table without channels, it chooses among the other numeric columns.

    \b
    Example:
      specvigil select gas.csv --target methane --method rsbgwo --count 12 --opaque 1.3
    """
    from specvigil.analysis.training.variable_selection import select_variables
    from specvigil.spectra.table import read_table

    rows = read_table(table, spectra)
    if unit or signal:
        rows = rows.describe(*shared.words(unit, signal), False)
    if recipe:
        from specvigil.analysis.inspection.features import feature_table
        from specvigil.analysis.recipe import load_recipe

        rows = feature_table(rows, load_recipe(recipe, needs_model=False))
    with shared.working(jobs, scheduler) as progress:
        found = select_variables(
            rows,
            target,
            method.value,
            count=count,
            threshold=threshold,
            inputs=inputs or (),
            opaque=opaque,
            as_classes=as_classes or (),
            group=group,
            skip_missing=skip_missing,
            repeats=repeats,
            seed=seed,
            progress=progress,
        )
    for warning in found.warnings:
        typer.echo(warning, err=True)
    typer.echo(_json(found) if style is shared.Style.json else _text(found))


def _json(found: "Selection") -> str:
    fields: dict[str, object] = {"selected": found.selected}
    if found.scores:
        fields["scores"] = [round(score, 4) for score in found.scores]
    if found.frequency:
        fields["frequency"] = found.frequency
    return json.dumps(fields)


def _text(found: "Selection") -> str:
    from specvigil.analysis.summary import aligned_lines

    columns = [["Variable", *found.selected]]
    if found.scores:
        columns.append(["Score", *(f"{score:.2f}" for score in found.scores)])
    if found.frequency:
        shares = [found.frequency.get(name, 0) for name in found.selected]
        columns.append(["In repeats", *(f"{share:.0%}" for share in shares)])
    return "\n".join(line.rstrip() for line in aligned_lines(list(zip(*columns, strict=True))))

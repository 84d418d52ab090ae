"""`specvigil select`: which columns of a table best explain a target."""

import json
from enum import StrEnum
from typing import Annotated, Any

import typer
from typer import Option

from specvigil.cli import calibrate as shared
from specvigil.common.errors import InputError

app = typer.Typer()


class Method(StrEnum):
    bif = "bif"
    mic = "mic"
    mrmr = "mrmr"
    mrmr_quotient = "mrmr-quotient"
    rsbgwo = "rsbgwo"
    bgwo = "bgwo"
    bpso = "bpso"
    ga = "ga"
    forward = "forward"


@app.command()
def select(
    table: shared.TableFile,
    target: Annotated[str, Option(metavar="COLUMN", help="What the variables should explain.")],
    method: Annotated[Method, Option(help="How to choose.")],
    count: Annotated[
        int | None, Option(min=1, help="How many to choose; by default, the method decides.")
    ] = None,
    threshold: Annotated[
        float | None, Option(min=0, max=100, help="For bif, mic and mrmr: keep scores over this.")
    ] = None,
    inputs: Annotated[
        list[str] | None,
        Option("--input", metavar="COLUMN", help="Offer just these, and any channels."),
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

    A table without channels offers its other numeric columns.

    \b
    Example:
      specvigil select gas.csv --target methane --method rsbgwo --count 12 --opaque 1.3
    """
    from specvigil.analysis.fitting.parallel import one_thread
    from specvigil.analysis.selection.offer import offer
    from specvigil.analysis.selection.registry import STEPS
    from specvigil.analysis.selection.stability import selection_frequency
    from specvigil.spectra.table import read_table

    selector = STEPS[method](count=count)
    own = selector.get_params()
    if threshold is not None and "threshold" not in own:
        raise InputError(f"{method} gives no scores. Leave out --threshold, and use --count.")
    settings = {"threshold": threshold, "random_state": seed, "widths": (1,)}
    selector.set_params(**{name: value for name, value in settings.items() if name in own})

    rows = read_table(table, spectra)
    if unit or signal:
        rows = rows.describe(*shared.words(unit, signal), False)
    if opaque and rows.signal not in (None, "absorbance"):
        raise InputError(f"{table}: it holds {rows.signal}, not absorbance. Leave out --opaque.")
    if skip_missing:
        rows = rows.take(rows.filled(target))
    # The genetic algorithm is for classes first, so to it 0, 1, 2 ... are classes, not amounts.
    names, X, y, groups = offer(
        rows, target, inputs or (), group, as_classes or (), opaque, codes=method is Method.ga
    )
    with shared.working(jobs, scheduler) as progress, one_thread():
        try:
            selector.fit(X, y, groups)
            found: dict[str, Any] = {"selected": [names[i] for i in selector.order_]}
            if selector.scores_ is not None:
                found["scores"] = selector.scores_.round(4).tolist()
            if repeats:
                shares = selection_frequency(selector, X, y, repeats, seed, groups, progress)
                ranked = (-shares).argsort(kind="stable")
                found["frequency"] = {names[i]: shares[i] for i in ranked if shares[i]}
        except InputError as error:
            raise InputError(f"{table}: for {target!r}, {error}.") from None

    if threshold is not None and selector.scores_[0] <= threshold:
        typer.echo(f"No score is over {threshold:g}, so only the best is given.", err=True)
    elif count and len(selector.order_) < count:
        typer.echo(f"Only {len(selector.order_)} score over {threshold:g}.", err=True)
    typer.echo(json.dumps(found) if style is shared.Style.json else _text(found))


def _text(found: dict[str, Any]) -> str:
    names, shares = found["selected"], found.get("frequency")
    width = max(map(len, ["Variable", *names]))
    lines = ["Variable".ljust(width), *(name.ljust(width) for name in names)]
    columns = []
    if "scores" in found:
        columns.append(["Score", *(f"{score:.1f}" for score in found["scores"])])
    if shares:
        columns.append(["In repeats", *(f"{shares.get(name, 0):.0%}" for name in names)])
    for cells in columns:
        lines = [
            f"{line}  {cell:>{len(cells[0])}}" for line, cell in zip(lines, cells, strict=True)
        ]
    return "\n".join(line.rstrip() for line in lines)

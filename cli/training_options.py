"""The options that the commands on tables and models share, and how those commands print."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from specvigil.common.errors import InputError

if TYPE_CHECKING:
    from specvigil.analysis.model import Model


class Unit(StrEnum):
    """The values of `--unit`."""

    nm = "nm"
    wavenumber = "1/cm"
    also_wavenumber = "cm-1"


class Signal(StrEnum):
    """The values of `--signal`."""

    absorbance = "absorbance"
    reflectance = "reflectance"
    transmittance = "transmittance"
    counts = "counts"


class Style(StrEnum):
    """The values of `--format`."""

    text = "text"
    json = "json"


def column(flag: str, text: str) -> object:
    """Declare an option that names a column of the table."""
    return Option(flag, metavar="COLUMN", help=text, show_default=False)


TableFile = Annotated[Path, Argument(metavar="TABLE", help="One row for each sample.")]
TableFiles = Annotated[
    list[Path], Argument(metavar="TABLE...", help="One row for each sample. Several are joined.")
]
Targets = Annotated[list[str], column("--target", "What to predict. Repeat it for more.")]
Inputs = Annotated[list[str] | None, column("--input", "A reading for the model to use.")]
Classes = Annotated[list[str] | None, column("--as-classes", "A target of numbered classes.")]
Group = Annotated[str | None, column("--group", "Rows that share its value stay in one fold.")]
UnitOption = Annotated[Unit | None, Option(help="Of the axis, if the file does not say.")]
SignalOption = Annotated[Signal | None, Option(help="Of the values, if the file does not say.")]
Percent = Annotated[
    bool | None,
    Option("--percent/--fraction", help="Whether a ratio runs to 100 or to 1.", show_default=False),
]
Spectra = Annotated[
    Path | None, Option(metavar="FOLDER", help="Instrument files that the rows' ids name.")
]
Test = Annotated[
    list[Path] | None, Option(metavar="TABLE", help="Other samples, to give the RMSEP. Repeatable.")
]
Report = Annotated[Path | None, Option(metavar="FILE", help="An HTML report to write.")]
Skip = Annotated[bool, Option("--skip-missing", help="Leave out rows with no reference value.")]
TargetUnits = Annotated[
    list[str] | None,
    Option("--target-unit", metavar="NAME=UNIT", help="Unless its heading says, as in 'fat (%)'."),
]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, help="The same seed gives the same model.")]
Jobs = Annotated[int | None, Option(min=1, help="Processes to use; by default, all cores.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Train on this Dask cluster.")]
StyleOption = Annotated[Style, Option("--format", help="For people, or for programs.")]


def print_model(model: "Model", output: Path, style: Style) -> None:
    """Print the errors of a model that has just been saved."""
    from specvigil.analysis.summary import summary

    metrics = model.about["metrics"]
    if style is Style.json:
        about = {"model": model.name, "model_version": model.version}
        about |= {key: model.about[key] for key in ("recipe", "source") if key in model.about}
        print_json([{**about, "targets": metrics, "units": model.units}])
    else:
        typer.echo("\n".join([*model.about.get("notes", ()), summary(metrics, model.units)]))
        if any("levels" in each for each in metrics.values()):
            typer.echo("For numbers that name classes, see --as-classes.")
        typer.echo(f"Saved {output}, version {model.version}.")


def words(unit: Unit | None, signal: Signal | None) -> tuple[str | None, str | None]:
    """Give the options as the words that the library takes."""
    unit = Unit.wavenumber if unit is Unit.also_wavenumber else unit
    return unit.value if unit else None, signal.value if signal else None


def named_units(options: list[str] | None) -> dict[str, str]:
    """Read the values of `--target-unit`."""
    units: dict[str, str] = {}
    for option in options or ():
        name, _, unit = (part.strip() for part in option.rpartition("="))
        if not name:
            raise InputError(f"--target-unit {option}: write it as NAME=UNIT, such as fat=%.")
        if units.setdefault(name, unit) != unit:
            raise InputError(f"--target-unit: {name} is given two units. Keep one.")
    return units


@contextmanager
def working(jobs: int | None, scheduler: str | None) -> Iterator[Callable[[int, int], None]]:
    """Set up the workers, and give the callback of a progress bar."""
    from rich.console import Console
    from rich.progress import Progress

    from specvigil.analysis.fitting.parallel import workers

    console = Console(stderr=True)
    bar = Progress(console=console, transient=True, disable=not console.is_terminal)
    with workers(jobs, scheduler), bar:
        task = bar.add_task("Fitting", total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def print_json(documents: Iterable[object]) -> None:
    """Print each document on a line of its own."""
    import orjson

    sys.stdout.buffer.writelines(orjson.dumps(each) + b"\n" for each in documents)

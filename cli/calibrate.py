"""`specvigil train`, `compare`, `predict`, `describe` and `recipes`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from specvigil.cli.convert import Format
from specvigil.cli.training_options import (
    Classes,
    Group,
    Inputs,
    Jobs,
    Percent,
    Report,
    Scheduler,
    Seed,
    SignalOption,
    Skip,
    Spectra,
    Style,
    StyleOption,
    TableFiles,
    Targets,
    TargetUnits,
    Test,
    UnitOption,
    column,
    named_units,
    print_json,
    print_model,
    words,
    working,
)
from specvigil.common.errors import InputError

if TYPE_CHECKING:
    pass

app = typer.Typer()


@app.command()
def train(
    table: TableFiles,
    targets: Targets,
    output: Annotated[Path, Option(metavar="MODEL", help="The model file to write.")],
    recipe: Annotated[str, Option(metavar="NAME_OR_FILE", help="See `recipes`.")] = "auto",
    unit: UnitOption = None,
    signal: SignalOption = None,
    percent: Percent = None,
    inputs: Inputs = None,
    group: Group = None,
    as_classes: Classes = None,
    spectra: Spectra = None,
    test: Test = None,
    skip_missing: Skip = False,
    target_units: TargetUnits = None,
    report: Report = None,
    csv: Annotated[
        Path | None, Option(metavar="FOLDER", help="Write each sample's figures here, and more.")
    ] = None,
    simulated: Annotated[bool, Option("--simulated", help="Mark it as from simulation.")] = False,
    seed: Seed = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    style: StyleOption = Style.text,
) -> None:
    """Train a model, estimate its error by nested cross-validation, and save it.

    \b
    Example:
      specvigil train gas.csv --target methane --target ethane --recipe gas \\
          --unit 1/cm --signal absorbance --output gas.model --report gas.html
    """
    from specvigil.common.files import check_output

    sources = [*table, *(test or ()), spectra, Path(recipe) if Path(recipe).is_file() else None]
    check_output(output, [*sources, report], "model")
    if report or csv:
        from specvigil.analysis.report.outputs import TrainingOutputs

        outputs = TrainingOutputs(report, csv)
        outputs.check([*sources, output])

    from specvigil.analysis.training.request import Request
    from specvigil.analysis.training.sources import Sources
    from specvigil.analysis.training.training import run_training

    tables = Sources(table, test, spectra, *words(unit, signal), percent)
    request = Request(
        targets, inputs or (), group, as_classes or (), skip_missing, seed,
        named_units(target_units), simulated,
    )  # fmt: skip
    with working(jobs, scheduler) as progress:
        trained = run_training(tables, recipe, request, progress)
    trained.model.save(output)
    print_model(trained.model, output, style)
    if report or csv:
        outputs.write(trained)
    if csv and not trained.calibration:
        typer.echo(f"A gas library has no CSV files, so {csv} was not written.", err=True)


@app.command()
def compare(
    table: TableFiles,
    targets: Targets,
    recipes: Annotated[
        list[str], Option("--recipe", metavar="NAME_OR_FILE", help="Repeat it for each recipe.")
    ],
    unit: UnitOption = None,
    signal: SignalOption = None,
    percent: Percent = None,
    inputs: Inputs = None,
    group: Group = None,
    as_classes: Classes = None,
    spectra: Spectra = None,
    test: Test = None,
    skip_missing: Skip = False,
    target_units: TargetUnits = None,
    report: Report = None,
    kinds: Annotated[
        str | None,
        column("--kinds", "For the report, also train on each of its values alone."),
    ] = None,
    repeats: Annotated[
        int, Option(min=1, max=1000, help="Runs of each recipe, with the seeds that follow --seed.")
    ] = 1,
    seed: Seed = 0,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    style: StyleOption = Style.text,
) -> None:
    """Put recipes side by side, on the same folds: those of the first.

    \b
    Example:
      specvigil compare corn.csv --target protein --recipe pls --recipe auto \\
          --unit nm --signal absorbance --report recipes.html
    """
    from specvigil.common.files import check_output

    if report:
        check_output(report, [*table, *(test or ()), spectra, *map(Path, recipes)], "web page")
    elif kinds:
        raise InputError("--kinds only adds to the report. Give --report too.")

    from specvigil.analysis.summary import comparison
    from specvigil.analysis.training.comparing import compare_recipes
    from specvigil.analysis.training.request import Request
    from specvigil.analysis.training.sources import Sources

    tables = Sources(table, test, spectra, *words(unit, signal), percent)
    request = Request(
        targets, inputs or (), group, as_classes or (), skip_missing, seed,
        named_units(target_units),
    )  # fmt: skip
    with working(jobs, scheduler) as progress:
        done = compare_recipes(tables, recipes, request, repeats, kinds, progress)
        if report:
            from specvigil.analysis.inspection.trials import run_trials
            from specvigil.analysis.report.comparison import write_comparison

            write_comparison(report, done, run_trials(done, progress))
    if style is Style.json:
        print_json(
            {"recipe": each.recipe.name, "seed": each.seed, "targets": each.metrics}
            for each in done.results
        )
    else:
        metrics = [each.metrics for each in done.results]
        typer.echo(comparison(list(zip(done.labels, metrics, strict=True))))


@app.command()
def predict(
    model_file: Annotated[Path, Argument(metavar="MODEL", help="A file that `train` wrote.")],
    files: Annotated[list[Path], Argument(metavar="FILE...", help="Tables, files or folders.")],
    unit: UnitOption = None,
    signal: SignalOption = None,
    percent: Percent = None,
    dry: Annotated[
        Path | None, Option(metavar="FILE", help="The dry spectrum, if the model needs one.")
    ] = None,
    form: Annotated[Format, Option("--format", help="A table, or a line each.")] = Format.csv,
) -> None:
    """Print a model's result and verdict for each spectrum.

    A table has the model's unit and signal, unless it or the options say otherwise.

    \b
    Example:
      specvigil predict gas.model scans/*.0 > results.csv
    """
    from specvigil.analysis.batch import read_for, result_rows, results
    from specvigil.analysis.model import load_model
    from specvigil.spectra.read import files_in
    from specvigil.spectra.spreadsheet import write_csv

    model = load_model(model_file)
    options = *words(unit, signal), percent
    spectra = [each for file in files_in(*files) for each in read_for(model, file, *options)]
    dried = read_for(model, dry, *options) if dry else []
    if len(dried) > 1:
        raise InputError(f"{dry}: it holds {len(dried)} spectra. Give --dry a file with one.")
    if dried and not model.needs_dry:
        raise InputError(f"{model_file}: this model uses no dry spectrum. Leave out --dry.")
    if model.simulated:
        typer.echo(f"{model_file} was trained on simulated spectra.", err=True)
    if form is Format.json:
        print_json(results(model, spectra, *dried))
    else:
        write_csv(result_rows(model, spectra, *dried))


@app.command()
def describe(
    model_file: Annotated[Path, Argument(metavar="MODEL", help="A file that `train` wrote.")],
    style: StyleOption = Style.text,
) -> None:
    """Say what a model reads and gives, where it came from, and its errors.

    Example: specvigil describe gas.model
    """
    from specvigil.analysis.description import description, description_fields
    from specvigil.analysis.model import load_model

    model = load_model(model_file)
    if style is Style.json:
        print_json([description_fields(model)])
    else:
        typer.echo(description(model))


@app.command()
def recipes(name: Annotated[str | None, Argument(help="The recipe to print.")] = None) -> None:
    """List the recipes, or print one to copy and edit.

    \b
    Example:
      specvigil recipes pls > mine.toml
    """
    import tomllib

    from specvigil.analysis.recipes import recipe_text, shipped

    if name:
        typer.echo(recipe_text(name).encode(), nl=False)
        return
    for each in shipped():
        typer.echo(f"{each:17} {tomllib.loads(recipe_text(each))['about']}")

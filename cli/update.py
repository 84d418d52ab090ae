"""Commands by which a model learns from the laboratory: `suggest` and `update`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

from specvigil.cli import training_options as shared
from specvigil.cli.station_access import journal_of
from specvigil.cli.station_options import InstrumentName, StationPath, Time, time_option
from specvigil.common.errors import InputError

app = Typer()
ModelOption = Annotated[str | None, Option(metavar="NAME", help="If it runs several.")]


@app.command()
def suggest(
    source: Annotated[Path, Argument(metavar="STATION|MODEL", help="A station file, or a model.")],
    files: Annotated[
        list[Path] | None, Argument(metavar="[FILE...]", help="With a model: spectra or tables.")
    ] = None,
    count: Annotated[int, Option(min=1, max=500, help="How many samples.")] = 10,
    since: Time = None,
    until: Time = None,
    instrument: InstrumentName = None,
    model: ModelOption = None,
    unit: shared.UnitOption = None,
    signal: shared.SignalOption = None,
    percent: shared.Percent = None,
) -> None:
    """Say which samples to send to the laboratory, so that the model learns most.

    \b
    Example:
      specvigil suggest station.toml --count 10 --since 2027-03-01
      specvigil suggest wheat.model harvest.csv --count 20
    """
    import sys

    from specvigil.analysis.maintenance.suggesting import suggest_samples
    from specvigil.spectra.spreadsheet import write_csv

    if files:
        from specvigil.analysis.model import load_model
        from specvigil.spectra.table import read_table

        if since or until or instrument or model:
            raise InputError("times, an instrument and a model's name choose from a station only")
        known, (in_unit, in_signal) = load_model(source), shared.words(unit, signal)
        tables = [
            table.describe(
                in_unit or table.unit or known.unit,
                in_signal or table.signal or known.signal,
                percent,
            )
            for table in map(read_table, files)
        ]
        chosen = suggest_samples(known, (s for table in tables for s in table.spectra()), count)
    elif source.suffix == ".model":
        raise InputError(f"{source}: name the spectra to choose from, after the model")
    else:
        from specvigil.daemon.history.export import with_all_doubts
        from specvigil.daemon.history.laboratory.versions import PairsOfModel
        from specvigil.daemon.journal.reader import Span
        from specvigil.daemon.loading import load_station

        measuring = load_station(source).instrument(instrument)
        span = Span(measuring.name, time_option("--since", since), time_option("--until", until))
        with journal_of(source) as reader:
            pairs = PairsOfModel(reader, measuring, measuring.model(model))
            spectra = (with_all_doubts(each) for _, each in reader.measurements(span))
            chosen = suggest_samples(pairs.model, spectra, count, pairs.spectra())
    rows: list[list[object]] = [["id", "time", "point", "like_it"]]
    for each in chosen:
        time = each.spectrum.time.isoformat() if each.spectrum.time else None
        rows.append([each.spectrum.id, time, each.spectrum.point, each.like_it])
    write_csv(rows, sys.stdout)


@app.command()
def update(
    station: StationPath,
    tables: Annotated[
        list[Path], Argument(metavar="TABLE...", help="What the model was trained on.")
    ],
    output: Annotated[Path, Option(metavar="MODEL", help="The model file to write.")],
    instrument: InstrumentName = None,
    model: ModelOption = None,
    recipe: Annotated[
        str | None, Option(metavar="NAME_OR_FILE", help="In place of the model's own.")
    ] = None,
    unit: shared.UnitOption = None,
    signal: shared.SignalOption = None,
    percent: shared.Percent = None,
    group: shared.Group = None,
    spectra: shared.Spectra = None,
    save_table: Annotated[
        Path | None, Option(metavar="CSV", help="Write the calibration with the new samples.")
    ] = None,
    jobs: shared.Jobs = None,
    style: shared.StyleOption = shared.Style.text,
) -> None:
    """Train a model again with its laboratory pairs, and compare the old and the new.

    \b
    Example:
      specvigil update station.toml calibration.csv --output candidate.model
    """
    import json

    from specvigil.analysis.maintenance.updating import Retraining, recipe_for_update
    from specvigil.analysis.training.sources import Sources
    from specvigil.common.files import check_output, write_whole
    from specvigil.daemon.history.laboratory.update import update_model
    from specvigil.daemon.history.laboratory.versions import PairsOfModel
    from specvigil.daemon.loading import load_station
    from specvigil.spectra.printing import csv_lines

    loaded = load_station(station)
    measuring = loaded.instrument(instrument)
    live = measuring.model(model)
    in_use = [station, *tables, *loaded.paths()]  # a model in service changes only by `swap`
    check_output(output, [*in_use, save_table], "model")
    if save_table:
        check_output(save_table, in_use)
        if save_table.exists():
            raise InputError(f"{save_table}: it exists. Choose another name")
    how = Retraining(live, recipe_for_update(live, recipe), group)
    sources = Sources(tables, None, spectra, *shared.words(unit, signal), percent)
    stated = how.recipe.model_copy(update={"unit": live.unit, "signal": live.signal})
    with journal_of(station) as reader, shared.working(jobs, None) as progress:
        pairs = PairsOfModel(reader, measuring, live)
        done = update_model(pairs, sources.read(stated)[0], how, progress)
    done.model.save(output)
    if save_table:
        write_whole(save_table, b"".join(csv_lines((None, s) for s in done.table.spectra())))
    if style is shared.Style.json:
        print(json.dumps(done.summary()))
        return
    shared.print_model(done.model, output, style)
    print("", *done.in_words(), sep="\n")
    print(f"Nothing in service has changed. Shadow {output}, or swap it for {live.name}.")

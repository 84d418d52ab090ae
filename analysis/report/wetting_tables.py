"""The numbers behind the report of some runs, as CSV files."""

from collections.abc import Iterator, Sequence
from itertools import chain

import numpy as np

from specvigil.analysis.inspection.cells import rounded_cells
from specvigil.analysis.report.page import csv_text
from specvigil.analysis.wetting.bands import DEPTH_NAMES, FEATURE_NAMES
from specvigil.analysis.wetting.findings import RunFindings
from specvigil.analysis.wetting.run import PointScans
from specvigil.spectra.spectrum import Floats

Columns = dict[str, Sequence[object]]  # some rows of a table, by heading
SPECTRA_DRAWN = 16  # at each point
DIGITS = 7


def csv_tables(runs: Sequence[RunFindings]) -> dict[str, str]:
    """Give the text of each table that has rows, by its file's name. Rows start with their run."""
    makers = {
        "runs.csv": _summary,
        "uptake.csv": _uptake,
        "stages.csv": _stages,
        "features.csv": _features,
        "scores.csv": _scores,
        "spectra.csv": _spectra,
    }
    tables = {}
    for name, columns_of in makers.items():
        if parts := [(run.name, columns) for run in runs for columns in columns_of(run)]:
            header = list(dict.fromkeys(heading for _, columns in parts for heading in columns))
            rows = (_rows(run, columns, header) for run, columns in parts)
            tables[name] = csv_text(chain([["run", *header]], *rows))
    return tables


def drawn_rows(point: PointScans) -> list[int]:
    """Choose the spectra of a point that stand for all: those nearest to evenly spaced times."""
    wanted = np.linspace(point.seconds[0], point.seconds[-1], SPECTRA_DRAWN)
    rows: list[int] = np.unique(np.searchsorted(point.seconds, wanted)).tolist()
    return rows


def _rows(run: str, columns: Columns, header: Sequence[str]) -> Iterator[Sequence[object]]:
    count = len(next(iter(columns.values())))
    cells = (columns.get(heading, [None] * count) for heading in header)
    return zip([run] * count, *cells, strict=True)


def _numbers(headings: Sequence[str], values: Floats) -> Columns:
    return dict(zip(headings, rounded_cells(values.T, DIGITS), strict=True))


def _times(seconds: Floats) -> list[str]:
    times = np.round(1e6 * seconds).astype("datetime64[us]")
    texts: list[str] = np.datetime_as_string(times, "ms", "UTC").tolist()
    return texts


def _when(run: RunFindings, seconds: Floats) -> Columns:
    return {"time": _times(seconds), "minutes": rounded_cells(run.minutes(seconds), DIGITS)}


def _summary(run: RunFindings) -> Iterator[Columns]:
    uptake, fit = run.weighings.uptake, run.root_time_fit
    speed, by_root = run.front.speed, run.front.against_root_time
    unit = "g" if run.weighings.unit == "g" else "pct"
    row = {
        "specimen": run.specimen,
        "notes": run.notes,
        "time_zero": _times(np.array([run.origin]))[0],
        "dry_mass_g": run.dry_mass_g,
        "area_cm2": run.area_cm2,
        f"uptake_{unit}": uptake.change if uptake else None,
        "levelled_off": uptake.levelled if uptake else None,
        f"sorptivity_{unit}_per_root_min": fit.slope if fit else None,
        "sorptivity_mm_per_root_min": run.sorptivity_mm,
        "sorptivity_r2": fit.r2 if fit else None,
        "front_mm_per_min": speed.slope if speed else None,
        "front_mm_per_root_min": by_root.slope if by_root else None,
    }
    yield {
        heading: [rounded_cells(value, DIGITS) if isinstance(value, float) else value]
        for heading, value in row.items()
    }


def _uptake(run: RunFindings) -> Iterator[Columns]:
    weighings = run.weighings
    if not len(weighings.seconds):
        return
    minutes = run.minutes(weighings.seconds)
    roots = np.sqrt(np.where(minutes >= 0, minutes, np.nan))
    grams = weighings.gains if weighings.unit == "g" else np.full(len(minutes), np.nan)
    values = np.column_stack([roots, weighings.mass_g, grams, weighings.water_pct])
    headings = ("root_minutes", "mass_g", "uptake_g", "water_pct")
    yield _when(run, weighings.seconds) | _numbers(headings, values)


def _stages(run: RunFindings) -> Iterator[Columns]:
    if periods := [*run.periods, *run.model_periods]:
        began, ended = np.array([(each.began, each.ended) for each in periods]).T
        yield {
            "point": [each.point for each in periods],
            "height_mm": [run.heights_mm.get(each.point or "") for each in periods],
            "stage": [each.stage for each in periods],
            **_when(run, began),
            "lasted_minutes": rounded_cells((ended - began) / 60, DIGITS),
            "basis": [each.basis for each in periods],
        }


def _features(run: RunFindings) -> Iterator[Columns]:
    for name, point in run.scans.points.items():
        if point.depths is not None and point.features is not None:
            yield {
                "point": [name] * len(point.seconds),
                **_when(run, point.seconds),
                "stage": run.proposals[name].stages,
                **_numbers(DEPTH_NAMES, point.depths),
                **_numbers(FEATURE_NAMES, point.features),
            }


def _scores(run: RunFindings) -> Iterator[Columns]:
    if run.scores:
        scores = np.array(list(run.scores.values()))
        yield {"feature": list(run.scores), **_numbers(("bif", "mic"), scores)}


def _spectra(run: RunFindings) -> Iterator[Columns]:
    channels = [f"{x:.7g}" for x in run.scans.axis]
    for name, point in run.scans.points.items():
        rows = drawn_rows(point)
        yield {
            "point": [name] * len(rows),
            **_when(run, point.seconds[rows]),
            **_numbers(channels, point.outlines[rows]),
        }

"""The numbers behind the report of some runs, as CSV files."""

import io
import math
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

import numpy as np

from specvigil.analysis.wetting.bands import DEPTH_NAMES, FEATURE_NAMES
from specvigil.analysis.wetting.findings import RunFindings
from specvigil.analysis.wetting.run import PointScans
from specvigil.spectra.spreadsheet import write_csv

Row = dict[str, object]
SPECTRA_DRAWN = 16  # at each point


def csv_tables(runs: Sequence[RunFindings]) -> dict[str, str]:
    """Each table that has any rows, by its file's name. Every row starts with its run."""
    makers = {
        "runs.csv": _summary,
        "uptake.csv": _uptake,
        "stages.csv": _stages,
        "features.csv": _features,
        "scores.csv": _scores,
        "spectra.csv": _spectra,
    }
    tables = {}
    for name, rows_of in makers.items():
        if rows := [{"run": run.name} | row for run in runs for row in rows_of(run)]:
            header = list(dict.fromkeys(column for row in rows for column in row))
            text = io.StringIO()
            write_csv([header, *([_cell(row.get(c)) for c in header] for row in rows)], text)
            tables[name] = text.getvalue()
    return tables


def drawn_rows(point: PointScans) -> list[int]:
    """The spectra of a point that stand for all: those nearest to evenly spaced times."""
    wanted = np.linspace(point.seconds[0], point.seconds[-1], SPECTRA_DRAWN)
    rows: list[int] = np.unique(np.searchsorted(point.seconds, wanted)).tolist()
    return rows


def _cell(value: object) -> object:
    if isinstance(value, float):
        return float(f"{value:.7g}") if math.isfinite(value) else None
    return value


def _when(run: RunFindings, seconds: float) -> Row:
    time = datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")
    return {"time": time.replace("+00:00", "Z"), "minutes": (seconds - run.origin) / 60}


def _summary(run: RunFindings) -> Iterator[Row]:
    uptake, fit, front = run.weighings.uptake, run.root_time_fit, run.front
    unit = "g" if run.weighings.unit == "g" else "pct"
    yield {
        "specimen": run.specimen,
        "notes": run.notes,
        "time_zero": _when(run, run.origin)["time"],
        "dry_mass_g": run.dry_mass_g,
        "area_cm2": run.area_cm2,
        f"uptake_{unit}": uptake and uptake.change,
        "levelled_off": uptake and uptake.levelled,
        f"sorptivity_{unit}_per_root_min": fit and fit.slope,
        "sorptivity_mm_per_root_min": run.sorptivity_mm,
        "sorptivity_r2": fit and fit.r2,
        "front_mm_per_min": front.speed and front.speed.slope,
        "front_mm_per_root_min": front.against_root_time and front.against_root_time.slope,
    }


def _uptake(run: RunFindings) -> Iterator[Row]:
    weighings = run.weighings
    columns = (weighings.seconds, weighings.mass_g, weighings.gains, weighings.water_pct)
    for seconds, mass, gain, water in np.column_stack(columns).tolist():
        elapsed = seconds - run.origin
        yield _when(run, seconds) | {
            "root_minutes": math.sqrt(elapsed / 60) if elapsed >= 0 else None,
            "mass_g": mass,
            "uptake_g": gain if weighings.unit == "g" else None,
            "water_pct": water,
        }


def _stages(run: RunFindings) -> Iterator[Row]:
    for spell in (*run.spells, *run.model_spells):
        place = {"point": spell.point, "height_mm": run.heights_mm.get(spell.point or "")}
        lasted = {"lasted_minutes": (spell.ended - spell.began) / 60, "basis": spell.basis}
        yield place | {"stage": spell.stage} | _when(run, spell.began) | lasted


def _features(run: RunFindings) -> Iterator[Row]:
    names = (*DEPTH_NAMES, *FEATURE_NAMES)
    for name, point in run.scans.points.items():
        if point.depths is None or point.features is None:
            continue
        rows = np.column_stack([point.seconds, point.depths, point.features]).tolist()
        for stage, (seconds, *values) in zip(run.proposals[name].stages, rows, strict=True):
            named = dict(zip(names, values, strict=True))
            yield {"point": name} | _when(run, seconds) | {"stage": stage} | named


def _scores(run: RunFindings) -> Iterator[Row]:
    for feature, (bif, mic) in run.scores.items():
        yield {"feature": feature, "bif": bif, "mic": mic}


def _spectra(run: RunFindings) -> Iterator[Row]:
    channels = [f"{x:.7g}" for x in run.scans.axis]
    for name, point in run.scans.points.items():
        for row in drawn_rows(point):
            values = dict(zip(channels, point.outlines[row].tolist(), strict=True))
            yield {"point": name} | _when(run, float(point.seconds[row])) | values

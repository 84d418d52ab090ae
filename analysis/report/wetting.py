"""The report of one wetting run, or of several laid over each other."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime

from specvigil.analysis.report import wetting_charts as charts
from specvigil.analysis.report.page import Grid, Section, render_page, shown
from specvigil.analysis.wetting.findings import RunFindings, StagePeriod
from specvigil.analysis.wetting.proposal import BY_ONSET

STRAIGHT = 0.98  # R² of the uptake against root time, below which its slope is no sorptivity
LATE = 0.25  # of the uptake: a line that starts further below zero shows a slow beginning


def render_runs(station: str, runs: Sequence[RunFindings], tables: Mapping[str, str]) -> bytes:
    """Make the HTML file. A section that no run has data for is left out."""
    sections = [
        _summary(runs),
        Section("Uptake", charts=list(charts.uptake(runs))),
        _stages(runs),
        Section("Spectra", charts=list(charts.spectra(runs))),
        _bands(runs),
    ]
    kept = [each for each in sections if each.figures or each.charts or each.grids]
    lead = "The numbers behind this report, as CSV files."
    kept.append(Section("Tables", lead=lead, downloads=dict(tables)))
    names = ", ".join(run.name for run in runs)
    title = f"Run {names}" if len(runs) == 1 else f"Runs {names}"
    return render_page(title, f"Station {station}", kept)


def _clock(seconds: float) -> str:
    return f"{datetime.fromtimestamp(seconds, UTC).astimezone():%Y-%m-%d %H:%M:%S %Z}"


def _figures(run: RunFindings) -> dict[str, object]:
    weighings, fit, front = run.weighings, run.root_time_fit, run.front
    uptake, unit = weighings.uptake, weighings.unit
    figures: dict[str, object] = {
        "Duration (min)": float(run.minutes(run.times.max())),
        "Spectra": sum(len(point.seconds) for point in run.scans.points.values()),
        "Dry mass (g)": f"{run.dry_mass_g:g}" if run.dry_mass_g else None,
        f"Uptake ({unit})": uptake.change if uptake else None,
        "Last water content (%)": weighings.final_water_pct,
        f"Sorptivity ({unit}/√min)": fit.slope if fit else None,
        "Sorptivity (mm/√min)": run.sorptivity_mm,
        "Front's speed (mm/min)": front.speed.slope if front.speed else None,
    }
    return {name: value for name, value in figures.items() if value is not None}


def _warnings(run: RunFindings) -> Iterator[str]:
    yield from run.remarks
    uptake, fit = run.weighings.uptake, run.root_time_fit
    if uptake is None:
        yield f"There is no curve of uptake, since {run.weighings.problem}."
    elif not uptake.levelled:
        yield "The balance had not levelled off by the end, so the final water is not yet known."
    if uptake and fit and (fit.r2 < STRAIGHT or fit.intercept < -LATE * uptake.change):
        yield (
            "The uptake does not follow the square root of time from the start, so its sorptivity "
            "is only the slope of the fitted stretch."
        )


def _named(runs: Sequence[RunFindings], run: RunFindings, text: str) -> str:
    return f"{run.name}: {text}" if len(runs) > 1 else text


def _summary(runs: Sequence[RunFindings]) -> Section:
    notes = [_named(runs, run, warning) for run in runs for warning in _warnings(run)]
    leads = []
    for run in runs:
        zero = "the mass began to change" if run.weighings.uptake else "it was first measured"
        leads.append(_named(runs, run, f"Time counts from {_clock(run.origin)}, when {zero}."))
    text = "\n".join(_named(runs, run, run.notes) for run in runs if run.notes)
    figures = [_figures(run) for run in runs]
    if len(runs) == 1:
        return Section("Summary", figures[0], leads[0], text=text, notes=notes)
    names = dict.fromkeys(name for each in figures for name in each)
    rows = [[name, *(each.get(name) for each in figures)] for name in names]
    grid = Grid("The runs compared", [["", *(run.name for run in runs)], *rows], " ".join(leads))
    return Section("Summary", grids=[grid], text=text, notes=notes)


def _stages(runs: Sequence[RunFindings]) -> Section:
    notes = [_named(runs, run, caveat) for run in runs for caveat in _caveats(run)]
    bases = {period.basis for run in runs for period in run.periods}
    if BY_ONSET in bases and len(bases) > 1:
        notes.append(
            "The 1930 nm band shows the very first water, so stages that rest on it alone begin "
            "to absorb earlier than the others. Their times cannot be compared."
        )
    grids = []
    for run in runs:
        proposed = Grid(_named(runs, run, "Proposed stages"), *_stage_rows(run, run.periods))
        modelled = Grid(
            _named(runs, run, "The model's stages"), *_stage_rows(run, run.model_periods)
        )
        grids += [grid for grid in (proposed, modelled) if len(grid.rows) > 1]
    return Section("Stages", charts=list(charts.stages(runs)), grids=grids, notes=notes)


def _caveats(run: RunFindings) -> Iterator[str]:
    for caveat in dict.fromkeys(each.caveat for each in run.proposals.values() if each.caveat):
        points = [name for name, each in run.proposals.items() if name and each.caveat == caveat]
        yield f"{caveat.removesuffix('.')} ({', '.join(points)})." if points else caveat


def _stage_rows(run: RunFindings, periods: Sequence[StagePeriod]) -> tuple[list[list[object]], str]:
    """A row for each stage, and a note of what they rest on."""
    rows: list[list[object]] = [["Point", "Stage", "From (min)", "For (min)"]]
    points_by_basis: dict[str, dict[str, None]] = {}
    several = len({(period.point, period.basis) for period in periods}) > len(run.scans.points)
    for period in periods:
        point = period.point or "specimen"
        minutes = max(0.0, float(run.minutes(period.began)))
        lasted = max(0.0, float(run.minutes(period.ended))) - minutes
        place = f"{point}, {period.basis}" if several else point
        rows.append([place, period.stage, shown(minutes), shown(lasted)])
        points_by_basis.setdefault(period.basis, {})[point] = None
    bases = (f"{', '.join(points)}: from {basis}." for basis, points in points_by_basis.items())
    return rows, " ".join(bases)


def _bands(runs: Sequence[RunFindings]) -> Section:
    grids = []
    for run in (run for run in runs if run.scores):
        ranked = sorted(run.scores.items(), key=lambda scored: -scored[1][1])
        rows = [[charts.feature_title(name), *scores] for name, scores in ranked]
        note = "How well each feature tells the proposed stages apart, from 0 to 100."
        title = _named(runs, run, "Scores of the peak features")
        grids.append(Grid(title, [["Feature", "BIF", "MIC"], *rows], note))
    return Section("Water bands", charts=list(charts.bands(runs)), grids=grids)

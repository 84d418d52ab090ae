"""Reads one run's spectra and weighings from the journal, and proposes its stages."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from itertools import groupby

import numpy as np

from specvigil.analysis.wetting.findings import RunFindings
from specvigil.analysis.wetting.proposal import propose_stages
from specvigil.analysis.wetting.run import Weighings, reduce_scans
from specvigil.common.errors import InputError
from specvigil.daemon.history.export import as_row
from specvigil.daemon.history.selection import Selection
from specvigil.daemon.journal.reader import JournalReader
from specvigil.daemon.measurement import Measurement
from specvigil.daemon.processing.runs import LEAST_MASS, MASS, WATER
from specvigil.drivers.balance import MOVING
from specvigil.spectra.spectrum import Spectrum

Weighing = tuple[float, float, float]  # its time, mass and water content


def read_run(
    reader: JournalReader, selection: Selection, saturation_pct: float | None = None
) -> RunFindings:
    """Read a run, or a span of time in which there was none, and propose its stages."""
    balances: dict[str, list[Weighing]] = defaultdict(list)
    attached: list[Weighing] = []
    count = 0

    def usable_spectra() -> Iterator[Spectrum]:
        nonlocal count
        for each in selection.measurements(reader, of_all=True):
            if not len(each.spectrum.y):
                balances[each.instrument] += _weighing(each)
            elif each.instrument == selection.span.instrument:
                count += 1
                attached.extend(_weighing(each))
                if _is_usable(each):
                    yield each.spectrum

    scans = reduce_scans(usable_spectra())
    if len(scans.points) > 1:
        scans.points.pop(None, None)  # such as a standard
    # With several balances, only the spectra can say which one was theirs.
    own = [rows for rows in balances.values() if rows]
    weighings = _weighings(own[0] if len(own) == 1 else attached)
    left_out = count - sum(len(point.seconds) for point in scans.points.values())
    proposals = propose_stages(scans, weighings, saturation_pct)
    found = RunFindings("without a name", scans, weighings, proposals, left_out)
    if not (run := selection.run):
        return found
    return replace(
        found,
        name=run.name,
        specimen=run.specimen,
        notes=run.notes,
        dry_mass_g=run.dry_mass_g,
        area_cm2=run.area_cm2,
        heights_mm=run.heights_mm,
    )


def _is_usable(measurement: Measurement) -> bool:
    return not (measurement.refusal or measurement.spectrum.doubts)


def _weighing(measurement: Measurement) -> list[Weighing]:
    """A measurement's weighing, unless it has none or it is in doubt.

    A specimen that takes up water is never stable, so that is no reason to doubt its mass.
    """
    spectrum = measurement.spectrum
    own = () if len(spectrum.y) else spectrum.doubts
    doubts = {*own, *map(spectrum.reading_doubts.get, (MASS, WATER))}
    if doubts - {None, MOVING}:
        return []
    mass, water = (
        value if isinstance(value := spectrum.readings.get(name), float) else np.nan
        for name in (MASS, WATER)
    )
    return [] if np.isnan([mass, water]).all() else [(measurement.time.timestamp(), mass, water)]


def _weighings(rows: Sequence[Weighing]) -> Weighings:
    table = np.array(sorted(rows)).reshape(-1, 3)
    if len(table) and (first := np.median(table[:3, 1])) >= LEAST_MASS:
        table = table[~(table[:, 1] < first / 4)]  # the specimen has been lifted off
    return Weighings(*table.T)


def with_stages(
    reader: JournalReader, selection: Selection, staged: RunFindings
) -> Iterator[Spectrum]:
    """Give a run's spectra as rows to train on, each with its `stage` and the basis of that."""
    points, run = staged.scans.points, selection.run
    specimens = {run.name: run.specimen} if run else {}
    same_time: Counter[object] = Counter()  # some instruments' times are whole seconds
    for measurement in selection.measurements(reader):
        spectrum = measurement.spectrum
        if spectrum.point not in points:
            continue
        doubts = {name: why for name, why in spectrum.reading_doubts.items() if why != MOVING}
        measurement.spectrum.reading_doubts = doubts
        spectrum = as_row(measurement, specimens)
        proposal, seconds = staged.proposals[spectrum.point], points[spectrum.point].seconds
        place = (spectrum.point, measurement.time)
        row = int(np.searchsorted(seconds, measurement.time.timestamp())) + same_time[place]
        row = min(row, len(seconds) - 1)  # one in doubt gets the stage of the next sound one
        same_time[place] += _is_usable(measurement)
        # At one of several points, the balance's figure must not pass for that point's own.
        renamed = {WATER: "specimen_water_pct"} if len(points) > 1 else {}
        readings = {renamed.get(name, name): value for name, value in spectrum.readings.items()}
        stage = {"stage": proposal.stages[row], "stage_basis": proposal.basis or ""}
        yield replace(spectrum, readings=readings | stage)


def check_staged(runs: Sequence[RunFindings]) -> None:
    """Refuse runs of which no spectrum has a stage."""
    proposals = [proposal for run in runs for proposal in run.proposals.values()]
    if not proposals:
        raise InputError("the journal has no sound spectra of that run or time")
    if not any(proposal.basis for proposal in proposals):
        raise InputError(f"{proposals[0].caveat} Choose one whole wetting or drying run")


def describe_stages(staged: RunFindings) -> Iterator[str]:
    """Say where a run's proposed stages begin, and what they rest on."""
    yield f"Stages proposed for the run {staged.name}:"
    if not staged.proposals:
        yield "  none, as the journal has no sound spectra of it"
    for point, proposal in staged.proposals.items():
        place, seconds = f"{point}: " if point else "", staged.scans.points[point].seconds
        words = []
        for stage, period in groupby(zip(proposal.stages, seconds, strict=True), lambda p: p[0]):
            times = [time for _, time in period]
            began = datetime.fromtimestamp(times[0], UTC).astimezone()
            words.append(f"{stage or 'no stage'} from {began:%H:%M:%S} ({len(times)} rows)")
        yield f"  {place}{', '.join(words)}"
        basis = f"From {proposal.basis}. " if proposal.basis else ""
        yield f"    {basis}{proposal.caveat}".rstrip()

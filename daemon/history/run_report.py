"""Gathers what the report of a run shows from the journal."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from specvigil.analysis.stages import StageTracker, Transition
from specvigil.analysis.wetting.findings import RunFindings, StagePeriod
from specvigil.common.errors import InputError
from specvigil.daemon.catalogue import WATER_BANDS
from specvigil.daemon.history.selection import Selection
from specvigil.daemon.history.wetting import read_run
from specvigil.daemon.journal.reader import JournalReader

Key = tuple[str, str, str | None]  # a model, a target and a point
SIMULATED = " (trained on simulation)"


def findings_of(
    reader: JournalReader, selection: Selection, saturation_pct: float | None = None
) -> RunFindings:
    """Work out a run's figures, or those of a span of time in which there was no run."""
    run, staged = selection.run, read_run(reader, selection, saturation_pct)
    if not (staged.scans.points or len(staged.weighings.seconds)):
        raise InputError(
            f"the journal has no sound spectra or weighings of the run {staged.name}. If it is "
            "old, they have passed keep_spectra_days. If not, check the clock of the "
            "instrument's computer"
        )
    periods, remarks = list(_model_periods(reader, selection)), []
    if run and not run.ended:
        remarks.append("The run is still open.")
    if staged.left_out:
        remarks.append(f"{staged.left_out:,} spectra are left out, being in doubt or of no point.")
    if any(SIMULATED in period.basis for period in periods):
        remarks.append("Its model was trained on simulation, and says nothing of a real specimen.")
    return replace(staged, model_periods=periods, remarks=remarks)


def _model_periods(reader: JournalReader, selection: Selection) -> Iterator[StagePeriod]:
    """The stages that the live models' results give, by the daemon's own rule."""
    trackers: dict[Key, StageTracker] = defaultdict(StageTracker)
    changes: dict[Key, list[Transition | None]] = defaultdict(list)
    last: dict[Key, float] = {}
    for _, result in reader.results(selection.span):
        if result.model == WATER_BANDS or (selection.run and result.run != selection.run.name):
            continue
        model = f"the model {result.model}{SIMULATED if result.simulated else ''}"
        for target in result.prediction.probabilities:
            key = (model, target, result.point)
            if (time := result.time.timestamp()) >= last.get(key, time):
                last[key] = time
                changes[key].append(trackers[key].update(time, result.prediction, target))
    for key, tracker in trackers.items():
        model, _, point = key
        made = list(filter(None, [*changes[key], tracker.conclude()]))
        ends = [*(change.began for change in made[1:]), last[key]]
        for change, ended in zip(made, ends, strict=False):
            basis = model if change.certain else f"{model}, on uncertain results"
            yield StagePeriod(point, change.after, change.began, ended, basis)

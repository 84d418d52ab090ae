"""Makes a model, with its verdict, from steps that were fitted here or elsewhere."""

from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any

import numpy as np

from specvigil.analysis.chains import Chain, checks_for
from specvigil.analysis.fitting.parallel import one_thread
from specvigil.analysis.fitting.splits import Fold, fold_numbers, folds_of
from specvigil.analysis.inputs import Inputs
from specvigil.analysis.model import Model, Origin
from specvigil.analysis.steps import Step, run
from specvigil.analysis.training.figures import target_metrics
from specvigil.analysis.training.samples import Samples
from specvigil.analysis.verdict.evidence import Evidence, TargetEvidence
from specvigil.analysis.verdict.fit import fit_verdict
from specvigil.analysis.verdict.outputs import Interval
from specvigil.spectra.spectrum import Floats

FOLDS = 5


def build_model(
    samples: Samples,
    targets: Mapping[str, TargetEvidence],
    about: Mapping[str, Any],
    *,
    readings: Inputs | None = None,
    folds: list[Fold] | None = None,
    units: Mapping[str, str] | None = None,
    origin: Origin = "trained",
    simulated: bool = False,
) -> Model:
    """Make a model of each target's steps, with a verdict that is fitted to these samples.

    `about` says where the steps came from. Unless it holds `metrics`, they are worked out here.
    """
    chains = {name: Chain(each.steps, each.classes) for name, each in targets.items()}
    evidence = Evidence(
        axis=samples.axis,
        unit=samples.unit,
        signal=samples.signal,
        spectra=samples.spectra,
        inputs=samples.inputs,
        input_names=tuple(samples.input_names),
        folds=folds or list(folds_of(fold_numbers(len(samples), FOLDS, 0, samples.groups))),
        targets=dict(targets),
        units=dict(units or {}),
    )
    with one_thread():
        verdict = fit_verdict(evidence)
        checks = checks_for(chains, _check_rows(samples, targets))
    metrics = about.get("metrics") or {n: target_metrics(samples, t) for n, t in targets.items()}
    metrics = {name: dict(figures) for name, figures in metrics.items()}
    for name, check in verdict.targets.items():
        if isinstance(check, Interval):
            metrics[name]["detection_limit"] = check.detection_limit
    record = {
        "specvigil": version("specvigil"),
        **about,
        "rows": len(samples),
        "data_sha256": samples.digest(),
        "metrics": metrics,
    }
    return Model(
        samples.axis, samples.unit, samples.signal, readings or Inputs(), chains, verdict, checks,
        record, needs_dry=samples.dry is not None, simulated=simulated, units=evidence.units,
        origin=origin,
    )  # fmt: skip


def outputs_of(steps: Sequence[Step], rows: Floats) -> Floats:
    """Run the steps, with NaN for each row that has no finite result."""
    with np.errstate(all="ignore"):
        outputs = run(steps, rows)
    return np.where(np.isfinite(outputs).all(axis=1, keepdims=True), outputs, np.nan)


def _check_rows(samples: Samples, targets: Mapping[str, TargetEvidence]) -> Floats:
    """Each target's first, lowest and highest rows."""
    extremes = set()
    for target in targets.values():
        known = np.where(target.kept, target.reference, np.nan)
        extremes |= {np.nanargmin(known), np.nanargmax(known), np.flatnonzero(target.kept)[0]}
    rows: Floats = samples.rows[sorted(extremes)]
    # One target's rows may be dark where another reads.
    usable = [~np.isnan(outputs_of(target.steps, rows)[:, 0]) for target in targets.values()]
    return rows[np.all(usable, axis=0)]

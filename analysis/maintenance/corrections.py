"""Makes a new version of a model, with a correction to the bias and slope of one value."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from specvigil.analysis.maintenance.laboratory import LaboratoryCheck, interval_of
from specvigil.analysis.model import Model
from specvigil.analysis.steps import Linear
from specvigil.analysis.verdict.limits import half_width
from specvigil.common.errors import InputError

FEWEST_FOR_INTERVAL = 8  # pairs, whose scatter may then widen the corrected model's interval


def corrected(model: Model, check: LaboratoryCheck) -> Model:
    """Give a new version with the proposed correction, which names `model` as its parent."""
    if check.version != model.version:
        raise InputError(
            f"the check is of version {check.version}, and {model.name} is now {model.version}. "
            "Check it against the laboratory again."
        )
    if not check.proposes:
        raise InputError(f"there is no correction of {check.target} to accept. {check.advice}")
    remaining = check.remaining / check.factors[check.kept]
    shown = half_width(remaining) if len(remaining) >= FEWEST_FOR_INTERVAL else 0.0
    slope, offset, _ = check.proposal
    return adjusted(model, check.target, slope, offset, {"pairs": len(remaining)}, shown)


def corrections_of(model: Model, target: str) -> tuple[str, float, float]:
    """Give the version that a model was corrected from, and the whole slope and offset since."""
    records = model.about.get("corrections", ())
    slope, offset = 1.0, 0.0
    if model.about.get("parent") not in [record["parent"] for record in records]:
        return model.version, slope, offset  # it has had none, or was last changed in another way
    for record in records:
        if record["target"] == target:
            slope, offset = record["slope"] * slope, record["slope"] * offset + record["offset"]
    return records[0]["parent"], slope, offset


def adjusted(
    model: Model,
    name: str,
    slope: float,
    offset: float,
    basis: Mapping[str, object],
    least_half_width: float = 0.0,
) -> Model:
    """Make a version with a slope and an offset on one value. `basis` says where they are from."""
    interval, chain = interval_of(model, name), model.chains[name]
    step = Linear(np.array([[slope]]), np.array([offset]))
    width = max(interval.half_width * max(slope, 1), least_half_width)
    targets = {**model.verdict.targets, name: replace(interval, half_width=width)}
    total = model.verdict.total
    if total:
        total = replace(total, most=total.most * max(slope, 1) + max(offset, 0))
    record = {"target": name, "slope": slope, "offset": offset, **basis, "parent": model.version}
    return model.revised(
        chains={**model.chains, name: replace(chain, steps=(*chain.steps, step))},
        verdict=replace(model.verdict, targets=targets, total=total),
        about={
            **model.about,
            "parent": model.version,
            "corrections": (*model.about.get("corrections", ()), record),
        },
    )

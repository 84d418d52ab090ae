"""Checks a model against all its laboratory pairs, and puts the corrections into service."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass

from specvigil.analysis.maintenance.agreement import ClassAgreement
from specvigil.analysis.maintenance.corrections import corrected
from specvigil.analysis.maintenance.laboratory import LaboratoryCheck, check_against_laboratory
from specvigil.analysis.model import Model
from specvigil.common.errors import InputError
from specvigil.daemon.history import changes
from specvigil.daemon.history.laboratory.pairs import Pair, kept_pairs
from specvigil.daemon.history.laboratory.versions import PairsOfModel
from specvigil.daemon.station import LoadedStation

ALL_IN_DOUBT = "Every result is in doubt, so none can show a bias. An update can learn from them."


@dataclass(frozen=True)
class TargetReview:
    """What one target's pairs say of a model."""

    target: str
    pairs: list[Pair]  # in order of time, as this version reads them
    check: LaboratoryCheck | ClassAgreement | None  # of those whose results are good

    @property
    def doubtful(self) -> list[Pair]:
        """The pairs whose errors must not pass for the model's bias."""
        return [pair for pair in self.pairs if pair.doubt]

    @property
    def alarm(self) -> str | None:
        """Why the target is out of control now, if it is."""
        return self.check.alarm if self.check else None

    def summary(self) -> dict[str, object]:
        """Give the findings as plain JSON."""
        none: dict[str, object] = {"target": self.target, "pairs": 0, "advice": ALL_IN_DOUBT}
        found = self.check.summary() if self.check else none
        return found | {"doubtful": [pair.label for pair in self.doubtful]}

    def in_words(self) -> Iterator[str]:
        """Give the findings as lines for people."""
        yield from self.check.in_words() if self.check else [f"{self.target}: {ALL_IN_DOUBT}"]
        if self.doubtful:
            last = self.doubtful[-1]
            yield (
                f"  kept, but not used, as their results are in doubt: {len(self.doubtful)}. "
                f"The last is {last.label}: {last.doubt}"
            )


def review(source: PairsOfModel) -> list[TargetReview]:
    """Check this version of the model on each target that has pairs."""
    model, reviews = source.model, []
    kept = kept_pairs(source.state, source.instrument.name, model.name)
    for target in model.targets:
        is_class = target in model.classes
        pairs = [
            source.current(pair)
            for pair in kept
            if pair.target == target and isinstance(pair.laboratory, str) == is_class
        ]
        good = [pair for pair in pairs if not pair.doubt]
        check = _check(source, target, good) if good else None
        if pairs:
            reviews.append(TargetReview(target, pairs, check))
    return reviews


def _check(
    source: PairsOfModel, target: str, pairs: list[Pair]
) -> LaboratoryCheck | ClassAgreement:
    model = source.model
    labels = [pair.label for pair in pairs]
    if target in model.classes:
        read, true = [str(p.analyser) for p in pairs], [str(p.laboratory) for p in pairs]
        return ClassAgreement(model.name, model.version, target, labels, read, true)
    return check_against_laboratory(
        model,
        target,
        [float(pair.analyser or 0) for pair in pairs],
        [float(pair.laboratory) for pair in pairs],
        labels,
        half_widths=[pair.half_width for pair in pairs],
        factors=[pair.factor or 1.0 for pair in pairs],
        unit=source.instrument.units_of(model).get(target),
    )


def accept_corrections(station: LoadedStation, model: Model, reviews: list[TargetReview]) -> str:
    """Swap in a new version of a model, with the corrections that the checks propose."""
    revised = model
    for check in (each.check for each in reviews):
        if isinstance(check, LaboratoryCheck) and check.proposes:
            revised = corrected(revised, dataclasses.replace(check, version=revised.version))
    if revised is model:
        raise InputError("no correction is proposed, so there is none to accept")
    return changes.put_correction_into_service(station, model, revised)

"""How a training report opens: what error to expect, on which samples, and what to beware of."""

from pathlib import Path

from specvigil.analysis.description import calibrated_range
from specvigil.analysis.findings import PARTS, Metrics, findings, part_to_quote
from specvigil.analysis.model import Model
from specvigil.analysis.report.page import Section, shown
from specvigil.analysis.training.training import Trained
from specvigil.analysis.verdict.outputs import Interval


def verdict(trained: Trained) -> Section:
    """Say what to expect of each target, with all that the terminal warned of."""
    model, metrics = trained.model, trained.model.about["metrics"]
    notes = list(model.about.get("notes", ()))
    if model.simulated:
        notes.append("It was trained on simulated spectra, so real ones may give larger errors.")
    targets: dict[str, list[str]] = {}  # by warning, as many hold for all of them
    for name, own in metrics.items():
        for finding in findings(own, model.units.get(name)):
            targets.setdefault(finding, []).append(name)
    for finding, names in targets.items():
        notes.append(finding if len(names) == len(metrics) else f"{', '.join(names)}: {finding}")
    expected = [_expected(name, own, trained) for name, own in metrics.items()]
    return Section("Verdict", statements=expected, notes=notes)


def _expected(name: str, metrics: Metrics, trained: Trained) -> str:
    part, model = part_to_quote(metrics), trained.model
    scores, unit = metrics[part], model.units.get(name)
    if metrics.get("no_skill"):
        return f"Do not use this model for {name}: {metrics['no_skill']}."
    if not scores:
        return f"The error of {name} is not known, as no row could be predicted without itself."
    source = f"({PARTS[part]}, {scores['rows']:,} rows)"
    if "accuracy" in scores:
        expect = f"Expect the right {name} for about {100 * scores['accuracy']:.3g} % of samples"
        return f"{expect} {source}. This holds for {_samples(part, trained)}."
    error = f"{shown(scores['rmse'])} {unit or ''}".strip()
    return (
        f"Expect an error of about {error} in {name} {source}. "
        f"This holds for {_samples(part, trained)}. {_range(name, model)}"
    )


def _range(name: str, model: Model) -> str:
    interval = model.verdict.targets[name]
    assert isinstance(interval, Interval)
    span = calibrated_range(interval, model.units.get(name))
    return f"It is calibrated {span} for 95 % of ordinary samples."


def _samples(part: str, trained: Trained) -> str:
    """The kind of new sample that the rows of this part stand for."""
    plan = trained.calibration.plan if trained.calibration else None
    if part == "test" and (tests := trained.options["test"]):
        assert isinstance(tests, list)
        return f"new samples like those of {', '.join(Path(each).name for each in tests)}"
    if part == "blocks" or (plan and plan.chronological):
        return "samples from a later time"
    if group := trained.options["group"]:
        return f"samples of a {group} that the model has not seen"
    if not plan:
        return "one gas at a time, and mixtures may do worse"
    return "new samples from the same days, batches and instrument, and later ones may do worse"

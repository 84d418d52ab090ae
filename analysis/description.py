"""What a saved model reads and gives, and where it came from, in words and as JSON."""

from specvigil.analysis.findings import findings
from specvigil.analysis.gas_library.verdict import GasInterval
from specvigil.analysis.model import Model
from specvigil.analysis.summary import summary
from specvigil.analysis.verdict.outputs import Interval
from specvigil.common.quantities import format_value


def description(model: Model) -> str:
    """Say what a model reads and gives, where it came from, and its errors."""
    about, axis = model.about, model.axis
    source = [f"{key} {about[key]}" for key in ("recipe", "seed") if key in about]
    if model.origin == "imported":
        source = [f"imported from {about.get('source', 'another program')}"]
    lines = [f"{model.name}, version {model.version}: {', '.join(source)}"]
    if model.simulated:
        lines.append("It was trained on simulated spectra.")
    if parent := about.get("parent"):
        lines.append(f"It is a transfer or correction of {parent}. The errors are the original's.")
    if len(axis):
        span = f"{len(axis)} channels from {axis[0]:g} to {axis[-1]:g} {model.unit}"
        dry = ", and a dry spectrum" if model.needs_dry else ""
        lines.append(f"It takes {model.signal}, on {span}{dry}.")
    if model.inputs:
        lines.append(f"It takes the readings {', '.join(model.inputs)}.")
    lines += about.get("notes", ())
    for name, known in model.verdict.targets.items():
        if isinstance(known, Interval):
            lines.append(f"It gives {name} {calibrated_range(known, model.units.get(name))}.")
        else:
            lines.append(f"It gives {name} as one of: {', '.join(model.classes[name])}.")
    for name, metrics in about["metrics"].items():
        # Older verdicts know nothing of skill, though their errors show it.
        unmarked = name not in model.verdict.no_skill and not metrics.get("outliers")
        if unmarked and (metrics["cv"].get("r2") or 0) < 0:
            lines.append(f"It has no skill for {name}, and its verdict omits that. Train it again.")
    return "\n".join([*lines, summary(about["metrics"], model.units)])


def description_fields(model: Model) -> dict[str, object]:
    """Give what `description` says, as plain JSON."""
    about, axis = model.about, model.axis
    quantities = {}
    for each in model.quantities:
        check = model.verdict.targets[each.name]
        own: dict[str, object] = {"unit": each.unit, "classes": each.classes}
        if isinstance(check, Interval):
            own = {"unit": each.unit, "range": each.range, "half_width": check.half_width}
        quantities[each.name] = own
    return {
        "model": model.name,
        "model_version": model.version,
        "origin": model.origin,
        "simulated": model.simulated,
        **{key: value for key, value in about.items() if key != "metrics"},
        "unit": model.unit,
        "signal": model.signal,
        "channels": len(axis),
        "axis_range": axis[[0, -1]].tolist() if len(axis) else None,
        "inputs": model.inputs,
        "needs_dry": model.needs_dry,
        "quantities": quantities,
        "targets": about["metrics"],
        "units": model.units,
        "warnings": {n: findings(m, model.units.get(n)) for n, m in about["metrics"].items()},
    }


def calibrated_range(known: Interval, unit: str | None) -> str:
    """Give a number's range and usual interval in words: `from 0 to 12.5 %, ±0.31 %`."""
    precision = (-known.half_width, known.half_width)
    low, high = format_value(known.low, None, precision), format_value(known.high, unit, precision)
    half = f"±{format_value(known.half_width, unit, precision)}"
    if isinstance(known, GasInterval):
        half = f"±{100 * known.share:.2g} % of the value, and at least {half}"
    return f"from {low} to {high}, {half}"

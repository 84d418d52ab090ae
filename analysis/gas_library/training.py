"""Makes a model from the spectra of single gases, and estimates its errors."""

import hashlib
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from importlib.metadata import version
from typing import Any

import numpy as np

from specvigil.analysis.alignment import Alignment
from specvigil.analysis.chains import Chain, checks_for
from specvigil.analysis.fitting.metrics import score
from specvigil.analysis.gas_library.bands import choose_bands
from specvigil.analysis.gas_library.fit import CurveFit
from specvigil.analysis.gas_library.model import LibraryModel
from specvigil.analysis.gas_library.regions import NO_LIGHT, Regions
from specvigil.analysis.gas_library.smoothing import fit_curves
from specvigil.analysis.gas_library.standards import Standards, concentrations, read_standards
from specvigil.analysis.gas_library.validation import HeldOut, held_out
from specvigil.analysis.gas_library.verdict import COVERAGE, GasInterval
from specvigil.analysis.inputs import Inputs
from specvigil.analysis.recipes.library_settings import LibrarySettings
from specvigil.analysis.steps import Linear
from specvigil.analysis.verdict.verdict import Verdict
from specvigil.common.errors import InputError
from specvigil.spectra.spectrum import Floats
from specvigil.spectra.table import Table
from specvigil.spectra.units import convert_axis

SUSPECT = 0.2  # a standard that the others predict this far off may be mislabelled


def train_library(
    table: Table,
    axis: Floats,
    targets: Sequence[str],
    settings: LibrarySettings,
    about: Mapping[str, Any],
    *,
    test: Table | None = None,
    group: str | None = None,
) -> LibraryModel:
    """Make a model of the table's channels on `axis`. `about` names the recipe and the seed."""
    doubted = np.array([bool(spectrum.doubts) for spectrum in table.spectra()])
    left_out, table = table.take(doubted).ids, table.take(~doubted)
    try:
        align = Alignment(axis, table.unit, "absorbance")
        rows = np.reshape([align(spectrum) for spectrum in table.spectra()], (-1, len(axis)))
        regions = _regions(axis, table.unit, settings)
    except InputError as error:
        raise InputError(f"{table.path}: {error}") from None
    spectra = np.fmin(rows, NO_LIGHT).clip(-NO_LIGHT)
    standards = read_standards(table, spectra, targets, regions, settings.cell)

    def fitted(gases: Sequence[tuple[Floats, Floats]]) -> CurveFit:
        return CurveFit(regions, fit_curves(gases, regions, settings.opaque), settings.opaque)

    fit, bands = fitted(standards.by_gas()), None
    if settings.bands:
        chosen = choose_bands(fit, standards, len(targets), settings.bands, about["seed"])
        ends = axis[regions.starts], axis[regions.ends]
        bands = [[f"{ends[0][n]:g}-{ends[1][n]:g}" for n in own] for own in chosen]
        regions = replace(regions, starts=regions.starts[sorted(n for own in chosen for n in own)])
        fit = fitted(standards.by_gas())
    judged = held_out(standards, fitted, table.labels(group) if group else None)

    pick = np.eye(len(standards.names))
    chains = {
        name: Chain((fit, Linear(pick[:, [gas]], np.zeros(1)))) for gas, name in enumerate(targets)
    }
    clean = _least_errors(fit, standards)
    intervals = {
        name: _interval(gas, standards, judged, clean[gas], settings.uncertainty)
        for gas, name in enumerate(targets)
    }
    metrics = {
        name: _metrics(each, standards, judged, table.ids) for name, each in intervals.items()
    }
    for gas, own in enumerate(metrics.values()):
        own |= {"variables": len(regions)} | ({"doubted": left_out} if left_out else {})
        if bands:
            own |= {"variables": len(bands[gas]), "selected": bands[gas]}
    sha = hashlib.sha256()
    for values in (axis, spectra, standards.amounts):
        sha.update(np.ascontiguousarray(values, dtype="<f8").data)
    record = {
        "specvigil": version("specvigil"),
        **about,
        "rows": len(table),
        "data_sha256": sha.hexdigest(),
        "metrics": metrics,
        "notes": list(_notes(standards, len(targets))),
    }
    model = LibraryModel(
        axis, table.unit, "absorbance", Inputs(), chains, Verdict(None, None, dict(intervals)),
        checks_for(chains, _check_rows(standards)), record, gases=tuple(standards.names),
        cell=standards.cell,
    )  # fmt: skip
    if test is not None:
        for name, scores in errors_on(model, test).items():
            metrics[name] |= {"test": scores, "rmsep": scores.get("rmse")}
            metrics[name] |= {key: scores.get(key) for key in ("bias", "r2", "rpd")}
    return model


def _regions(axis: Floats, unit: str | None, settings: LibrarySettings) -> Regions:
    spacings = np.abs(np.diff(convert_axis(axis, unit, "1/cm")))
    averaged = round(settings.point_width / float(np.median(spacings))) if len(spacings) else 1
    return Regions.covering(axis, settings.region_points, averaged)


def _check_rows(standards: Standards) -> Floats:
    """Two mixtures, which between them hold a middle standard of every gas."""
    middles = [spectra[np.argsort(a)[len(a) // 2]] for a, spectra in standards.by_gas()]
    return np.array([np.sum(each, axis=0) for each in (middles[::2], middles[1::2]) if each])


def _least_errors(fit: CurveFit, standards: Standards) -> Floats:
    """Each gas's standard deviation in a clean spectrum of no gas."""
    return fit.solve(np.zeros(standards.spectra.shape[1])).errors


def _interval(
    gas: int, standards: Standards, judged: HeldOut, clean: float, uncertainty: float
) -> GasInterval:
    """Cover what the fit's own standard deviation leaves of the held-out errors."""
    own = standards.gases == gas
    errors = judged.amounts[:, gas] - own * standards.amounts
    beyond = np.sqrt(np.maximum(errors**2 - (COVERAGE * judged.errors[:, gas]) ** 2, 0))
    floor = max(_upper(np.abs(errors[~own])), COVERAGE * float(clean))
    share = math.hypot(_upper(beyond[own] / standards.amounts[own]), uncertainty)
    levels = np.unique(standards.amounts[own]).tolist()
    interference = np.zeros(len(standards.names))
    for other in range(len(interference)):
        if other != gas and (rows := (standards.gases == other) & np.isfinite(beyond)).any():
            sizes = np.linalg.norm([beyond[rows], standards.amounts[rows]], axis=1)
            interference[other] = 2 * sizes[0] / sizes[1]
    return GasInterval(
        floor, 0.0, levels[-1], gas=gas, share=share, levels=tuple(levels),
        interference=interference,
    )  # fmt: skip


def _upper(errors: Floats) -> float:
    known = errors[np.isfinite(errors)]
    return float(np.quantile(known, 0.95)) if len(known) else 0.0


def _metrics(
    interval: GasInterval, standards: Standards, judged: HeldOut, ids: Sequence[str]
) -> dict[str, Any]:
    own = standards.gases == interval.gas
    values = judged.amounts[:, [interval.gas]] / standards.densities[:, None]
    references = standards.amounts / standards.densities
    cv = score(references[own], values[own])
    limit = interval.detection_limit
    metrics: dict[str, Any] = {
        "rows": int(own.sum()),
        "rmsecv": cv.get("rmse"),
        "cv": cv,
        "detection_limit": limit,
    }
    metrics |= {key: cv.get(key) for key in ("bias", "r2", "rpd")}
    errors = np.abs(values[:, 0] - references)
    if (suspects := own & (errors > SUSPECT * references + 3 * interval.half_width)).any():
        metrics["suspects"] = [
            {"id": ids[row], "reference": references.item(row), "predicted": values.item(row)}
            for row in np.flatnonzero(suspects).tolist()
        ]
    if not cv:
        metrics["notes"] = [
            "With fewer than three concentrations its curve cannot be checked, so its intervals "
            "widen with the distance from them."
        ]
    return metrics


def errors_on(model: LibraryModel, test: Table) -> dict[str, dict[str, Any]]:
    """Score each gas on the test rows that hold it, or on all if none does."""
    references = {name: concentrations(test, name) for name in model.targets}
    predictions, errors = model.predict_all(test.spectra()), {}
    for name, known in references.items():
        values = np.array([[each.values.get(name, np.nan)] for each in predictions], dtype=float)
        rows = known > 0 if known.any() else np.full(len(test), True)
        errors[name] = score(known[rows], values[rows])
        if lost := int(np.isnan(values[rows]).sum()):
            errors[name]["unpredictable"] = lost
    return errors


def _notes(standards: Standards, targets: int) -> Iterator[str]:
    if interferents := standards.names[targets:]:
        yield f"It also fits the interferents {', '.join(interferents)}."
    yield from standards.cell.in_words()

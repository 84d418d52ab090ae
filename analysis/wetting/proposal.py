"""Proposes each point's stages in a run, and says what they rest on.

A stage is a share of the water that the saturated specimen holds, and only a balance knows that.
Spectra alone show when water arrives, and never that no more will come.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import isotonic_regression, nnls

from specvigil.analysis.wetting.bands import onset_of
from specvigil.analysis.wetting.run import PointScans, Scans, Weighings
from specvigil.analysis.wetting.uptake import FEWEST, Uptake, without_spikes
from specvigil.spectra.spectrum import Floats

Points = dict[str | None, PointScans]
STAGES = ("dry", "absorbing", "saturated")
DRY_BELOW, SATURATED_FROM = 0.1, 0.8  # of the saturated specimen's water
FULL = 0.95  # of a stated water content at saturation: the run has gone all the way
AS_WET = 0.7  # of the largest change in any point's spectra: this point went all the way too
KNOTS = 16  # of the curve from a spectrum's progress to its water
SETTLED = 0.9  # of a point's progress: if reached with a quarter of its time to go, it has stopped
WORST_FIT = 0.1  # RMS share by which the points together may miss the balance

BY_BALANCE = "the balance"
BY_BOTH = "its spectra, scaled to the balance"
BY_SPECIMEN = "the balance, for the whole specimen"
BY_ONSET = "the 1930 nm band alone"


@dataclass(frozen=True)
class ProposedStages:
    """The stage of each of a point's spectra. One that is not known is empty."""

    stages: list[str]
    basis: str | None
    caveat: str = ""


def propose_stages(
    scans: Scans, weighings: Weighings, saturation_pct: float | None = None
) -> dict[str | None, ProposedStages]:
    """Propose every point's stages. `saturation_pct` is the saturated water content, if known."""
    points, uptake = scans.points, weighings.uptake
    if not points:
        return {}
    if uptake is None:
        return {name: _by_onset(each, str(weighings.problem)) for name, each in points.items()}
    shares, unfinished = _specimen_shares(uptake, weighings, saturation_pct)
    if len(points) == 1:
        [(name, point)] = points.items()
        if unfinished and uptake.wetting and point.depths is not None:
            return {name: _by_onset(point, unfinished)}
        return {name: _by_specimen(point, uptake, shares, BY_BALANCE, unfinished)}
    if not unfinished and np.ptp(shares) < FULL:
        unfinished = "the specimen did not go all the way between dry and saturated"
    if unfinished and uptake.wetting:
        return {name: _by_onset(each, unfinished) for name, each in points.items()}
    scaled = None if unfinished else _scaled_to_balance(points, uptake)
    if scaled is None:
        return {
            n: _by_specimen(p, uptake, shares, BY_SPECIMEN, unfinished) for n, p in points.items()
        }
    lesser = "its spectra changed far less than another point's"
    return {
        name: ProposedStages(_named(scaled[name]), BY_BOTH)
        if name in scaled
        else _by_onset(point, lesser, uptake.wetting)
        for name, point in points.items()
    }


def _named(shares: Floats) -> list[str]:
    return [STAGES[stage] for stage in np.digitize(shares, [DRY_BELOW, SATURATED_FROM])]


def _specimen_shares(
    uptake: Uptake, weighings: Weighings, saturation_pct: float | None
) -> tuple[Floats, str]:
    """Give the share of its saturated water at each weighing, and why the run is incomplete."""
    known = np.isfinite(weighings.water_pct)
    if known.sum() >= max(FEWEST, 0.9 * len(known)):
        ends = without_spikes(weighings.water_pct[known])[[0, -1]]
        water = ends[0] + uptake.done * (ends[1] - ends[0])
        if saturation_pct:
            return water / saturation_pct, ""
        if not uptake.wetting and water[-1] > -DRY_BELOW * water[0]:  # so the dry mass is known
            return water / water[0], ""
    shares = uptake.done if uptake.wetting else 1 - uptake.done
    return shares, "" if uptake.levelled else "the balance had not levelled off by the end"


def _by_specimen(
    point: PointScans, uptake: Uptake, shares: Floats, basis: str, unfinished: str
) -> ProposedStages:
    stages = _named(np.interp(point.seconds, uptake.seconds, shares))
    if not unfinished:
        return ProposedStages(
            stages, basis, "" if uptake.wetting else "It is taken to begin saturated."
        )
    unknown = "saturated" if uptake.wetting else "dry"
    stages = ["absorbing" if stage == unknown else stage for stage in stages]
    return ProposedStages(stages, basis, f"None is called {unknown}, since {unfinished}.")


def _by_onset(point: PointScans, reason: str, wetting: bool = True) -> ProposedStages:
    count = len(point.seconds)
    if point.depths is None:
        lack = "its spectra do not show the water bands at 1450 and 1930 nm"
        return ProposedStages(
            [""] * count, None, f"No stage is proposed, since {reason} and {lack}."
        )
    rows = np.flatnonzero(np.isfinite(point.depths[:, 1]))
    depths = point.depths[rows, 1].tolist()
    onset = onset_of(depths)
    if not wetting or (onset is None and onset_of(depths[::-1]) is not None):
        return ProposedStages(
            [""] * count, None, f"No stage is proposed, since it dried and {reason}."
        )
    dry = count if onset is None else int(rows[onset])
    wet = max(dry, _settled_from(point, dry))
    stages = ["dry"] * dry + ["absorbing"] * (wet - dry) + [""] * (count - wet)
    caveat = f"It is taken to begin dry. None is called saturated, since {reason}."
    if wet < count:
        caveat += f" The last {count - wet} spectra hardly change, and are given no stage."
    return ProposedStages(stages, BY_ONSET, caveat)


def _settled_from(point: PointScans, onset: int) -> int:
    """The row from which a wet point's spectra stand still, and may or may not be saturated."""
    count = len(point.seconds)
    progress, distance = _progress(point)
    if count - onset < 2 * FEWEST or not distance:
        return count
    row = int(np.argmax(progress >= SETTLED))
    began, settled, ended = point.seconds[[onset, row, -1]]
    return row if ended - settled > (ended - began) / 4 else count


def _progress(point: PointScans, with_baseline: bool = True) -> tuple[Floats, float]:
    """How far each spectrum has gone from the first ones toward the last, and how far that is."""
    rows = point.outlines[:, np.isfinite(point.outlines).all(axis=0)]
    if len(rows) < FEWEST or rows.shape[1] < 3:
        return np.zeros(len(rows)), 0.0
    end = max(1, len(rows) // 20)  # spectra that are averaged at each end
    way = rows[-end:].mean(axis=0) - rows[:end].mean(axis=0)
    if not with_baseline:
        channels = np.arange(len(way))
        way = way - np.polyval(np.polyfit(channels, way, 1), channels)
    gone = without_spikes(rows @ way / (np.linalg.norm(way) or 1))
    first, last = float(gone[:end].mean()), float(gone[-end:].mean())
    rising = isotonic_regression(gone).x
    return ((rising - first) / (last - first or 1)).clip(0, 1), last - first


def _scaled_to_balance(points: Points, uptake: Uptake) -> dict[str | None, Floats] | None:
    """Each point's share of its water, or None if the points together cannot follow the balance.

    A spectrum's baseline moves with the probe, but in a sand it is also what shows the last of
    the water. So the balance decides whether it counts.
    """
    fits = filter(None, (_fit_shares(points, uptake, baseline) for baseline in (False, True)))
    miss, shares = min(fits, key=lambda fit: fit[0], default=(np.inf, {}))
    return shares if miss <= WORST_FIT else None


def _fit_shares(
    points: Points, uptake: Uptake, with_baseline: bool
) -> tuple[float, dict[str | None, Floats]] | None:
    """The RMS by which the points' mean share misses the balance's, and each point's shares.

    A spectrum does not change in step with its water. So the share is a rising function of its
    progress: the one that misses least.
    """
    found = {name: _progress(point, with_baseline) for name, point in points.items()}
    furthest = max(distance for _, distance in found.values())
    wetness = {
        name: progress if uptake.wetting else 1 - progress
        for name, (progress, distance) in found.items()
        if distance > max(0.0, AS_WET * furthest)
    }
    if not wetness:
        return None
    times = np.concatenate([points[name].seconds for name in wetness])
    weighed = np.interp(times, uptake.seconds, uptake.done if uptake.wetting else 1 - uptake.done)
    curves = np.array([np.interp(times, points[n].seconds, each) for n, each in wetness.items()])
    # Knots lie where the spectra linger, as that is where the water changes most for the least.
    moving = curves[:, (weighed > 0.02) & (weighed < 0.98)]
    knots = np.unique([0, *np.quantile([0, *moving.flat], np.linspace(0, 1, KNOTS)), 1])
    ramps = np.clip((curves[..., None] - knots[:-1]) / np.diff(knots), 0, 1)
    rises, miss = nnls(ramps.mean(axis=0), weighed)
    levels = np.cumsum([0, *rises]) / (rises.sum() or 1)
    shares = {name: np.interp(each, knots, levels) for name, each in wetness.items()}
    return float(miss / np.sqrt(len(times))), shares

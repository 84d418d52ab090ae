"""One run's figures: sorptivity, its stages' times, the front's speed, and features' scores."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby

import numpy as np

from specvigil.analysis.fitting.information import Information, mic
from specvigil.analysis.wetting.bands import FEATURE_NAMES
from specvigil.analysis.wetting.proposal import ProposedStages
from specvigil.analysis.wetting.run import Scans, Weighings
from specvigil.analysis.wetting.uptake import Line, fit_line
from specvigil.spectra.spectrum import Floats

MOST_SCORED = 600  # spectra, evenly spaced: more would change a score little, and take long
FEWEST_SCORED = 12


@dataclass(frozen=True)
class StagePeriod:
    """The time that one point spent in one stage, in seconds since 1970."""

    point: str | None
    stage: str
    began: float
    ended: float
    basis: str


@dataclass(frozen=True)
class Front:
    """The height that water had reached, against the minutes that it took."""

    minutes: Floats
    heights_mm: Floats
    points: list[str]
    speed: Line | None  # mm a minute
    against_root_time: Line | None


@dataclass(frozen=True)
class RunFindings:
    """One run's measurements and proposed stages, and the figures that follow from them."""

    name: str
    scans: Scans
    weighings: Weighings
    proposals: Mapping[str | None, ProposedStages]
    left_out: int = 0  # spectra that were in doubt, or of no point
    specimen: str = ""
    notes: str = ""
    dry_mass_g: float | None = None
    area_cm2: float | None = None
    heights_mm: Mapping[str, float] = field(default_factory=dict)
    model_periods: Sequence[StagePeriod] = ()  # the stages that the station's models gave
    remarks: Sequence[str] = ()  # what the reader must know of the data

    @cached_property
    def times(self) -> Floats:
        """The times of all its spectra and weighings."""
        return np.concatenate(
            [self.weighings.seconds, *(each.seconds for each in self.scans.points.values())]
        )

    @cached_property
    def origin(self) -> float:
        """The zero of time: when the mass began to change, or else the first measurement."""
        uptake = self.weighings.uptake
        return uptake.began if uptake else float(self.times.min())

    def minutes(self, seconds: Floats | float) -> Floats:
        """Convert times to minutes from the origin."""
        return np.asarray((seconds - self.origin) / 60)

    @cached_property
    def root_time_fit(self) -> Line | None:
        """The uptake, in the weighings' unit, against the square root of the minutes."""
        return self.weighings.uptake.against_root_time() if self.weighings.uptake else None

    @property
    def sorptivity_mm(self) -> float | None:
        """The sorptivity as a depth of water, of 1 g/cm³, over the wetted face."""
        if self.root_time_fit and self.area_cm2 and self.weighings.unit == "g":
            return 10 * self.root_time_fit.slope / self.area_cm2
        return None

    @cached_property
    def periods(self) -> list[StagePeriod]:
        """Each point's proposed stages."""
        return [period for point in self.proposals for period in self._periods_at(point)]

    def _periods_at(self, point: str | None) -> Iterator[StagePeriod]:
        proposal, seconds = self.proposals[point], self.scans.points[point].seconds
        first = 0
        for stage, rows in groupby(proposal.stages):
            after = first + len(list(rows))
            if stage and proposal.basis:
                ends = float(seconds[first]), float(seconds[min(after, len(seconds) - 1)])
                yield StagePeriod(point, stage, *ends, proposal.basis)
            first = after

    @cached_property
    def front(self) -> Front:
        """When each point of known height passed from dry to absorbing."""
        arrivals = {
            period.point: after.began
            for period, after in zip(self.periods, self.periods[1:], strict=False)
            if period.stage == "dry" and after.point == period.point and period.point
            if period.point in self.heights_mm
        }
        minutes = self.minutes(np.array(list(arrivals.values())))
        heights = np.array([self.heights_mm[point] for point in arrivals])
        root = fit_line(np.sqrt(minutes), heights) if (minutes >= 0).all() else None
        return Front(minutes, heights, list(arrivals), fit_line(minutes, heights), root)

    @cached_property
    def scores(self) -> dict[str, tuple[float, float]]:
        """Each peak feature's BIF and MIC against the proposed stage, from 0 to 100."""
        points = [(p.features, self.proposals[n]) for n, p in self.scans.points.items()]
        measured = [(rows, proposal.stages) for rows, proposal in points if rows is not None]
        if not measured:
            return {}
        features, stages = (np.concatenate(each) for each in zip(*measured, strict=True))
        rows = np.flatnonzero((stages != "") & np.isfinite(features).all(axis=1))
        rows = rows[:: len(rows) // MOST_SCORED + 1]
        features, stages = features[rows], stages[rows]
        if len(rows) < FEWEST_SCORED or len(set(stages)) < 2:
            return {}
        bif, maximal = Information(features, stages, None).bif, 100 * mic(features, stages)
        pairs = zip(bif.tolist(), maximal.tolist(), strict=True)
        return dict(zip(FEATURE_NAMES, pairs, strict=True))

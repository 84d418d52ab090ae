"""Ranking by the maximal information coefficient (MIC)."""

from dataclasses import dataclass

from specvigil.analysis.estimators.base import Count
from specvigil.analysis.fitting.information import mic
from specvigil.analysis.selection.selector import Labels, Ranking, Score, Share
from specvigil.spectra.spectrum import Floats


@dataclass(eq=False, repr=False)
class MIC(Ranking):
    """Keeps the columns with the highest MIC against the target. A score is 100 x MIC."""

    count: Count | None = None
    threshold: Score | None = None
    alpha: Share = 0.6
    clumps: Count = 15

    def _score(self, X: Floats, y: Labels) -> Floats:
        return 100 * mic(X, y, self.alpha, self.clumps)

"""Cross-validation of a ridge regression in closed form, leaving out each group in turn.

The residuals of such a fit are `M y`, for a symmetric matrix M, or a multiple of that. A group's
errors when left out are its block of M, solved for its part of `M y`.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from specvigil.spectra.spectrum import Floats


class LeaveOut:
    """Holds the rows of each group. Without groups, each row is one."""

    def __init__(self, rows: int, groups: NDArray[Any] | None) -> None:
        labels = np.arange(rows) if groups is None else groups
        _, numbers, sizes = np.unique(labels, return_inverse=True, return_counts=True)
        self.count = len(sizes)
        order = np.argsort(numbers, kind="stable")
        # Groups of one size are stacked, so that they are solved in one call.
        self._stacks = [
            order[sizes[numbers[order]] == size].reshape(-1, size) for size in np.unique(sizes)
        ]

    def inverse_blocks(self, vectors: Floats, scales: Floats, identity: float = 0) -> list[Floats]:
        """Invert the groups' blocks of `M = identity * I + vectors @ diag(scale) @ vectors.T`.

        Each row of `scales` gives another M.
        """
        inverses = []
        for rows in self._stacks:
            part = vectors[rows]
            if rows.shape[1] == 1:
                inverses.append(1 / (identity + scales @ part[:, 0].T ** 2)[..., None, None])
            else:
                blocks = np.array([(part * scale) @ part.mT for scale in scales])
                inverses.append(np.linalg.inv(blocks + identity * np.eye(rows.shape[1])))
        return inverses

    def errors(self, inverses: list[Floats], residuals: Floats) -> Floats:
        """Give each row's error when its group is left out, from `M y` for each M."""
        errors = np.empty_like(residuals)
        for rows, inverse in zip(self._stacks, inverses, strict=True):
            errors[:, rows] = np.vecdot(inverse, residuals[:, rows][:, :, None])
        return errors

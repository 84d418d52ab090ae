"""Principal component analysis."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import eigh

from specvigil.spectra.spectrum import Floats


class PrincipalComponents(NamedTuple):
    """A singular value decomposition, strongest first: `scores * sizes @ loadings` is the data."""

    scores: Floats  # rows x components; each column has length 1
    sizes: Floats
    loadings: Floats  # components x columns; each row has length 1


def principal_components(
    centred: Floats, most: int | None = None, rounding: float = 1e-14
) -> PrincipalComponents:
    """Find the principal components of centred rows, or only the strongest `most`.

    A component with less than `rounding` of the first one's variance is left out.
    """
    tall = centred.shape[0] > centred.shape[1]
    wide = centred.T if tall else centred
    products = wide @ wide.T  # the smaller of the two such matrices
    if most is None or most >= len(products):
        squares, vectors = np.linalg.eigh(products)
    else:
        squares, vectors = eigh(products, subset_by_index=(len(products) - most, len(products) - 1))
    kept = np.flatnonzero(squares > max(rounding * squares[-1], 0))[::-1]
    sizes, left = np.sqrt(squares[kept]), vectors[:, kept]
    right = left.T @ wide / sizes[:, None]
    if tall:
        return PrincipalComponents(right.T, sizes, left.T)
    return PrincipalComponents(left, sizes, right)

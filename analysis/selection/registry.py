"""The names by which recipes and `specvigil select` know the published methods."""

from collections.abc import Callable
from functools import partial
from typing import Any

from specvigil.analysis import selection
from specvigil.analysis.fuzzy_svr import FuzzySVR

# The methods that choose variables for a target.
METHODS: dict[str, Callable[..., Any]] = {
    "bif": selection.BIF,
    "mic": selection.MIC,
    "mrmr": selection.MRMR,
    "mrmr-quotient": partial(selection.MRMR, quotient=True),
    "rsbgwo": selection.RSBGWO,
    "bgwo": selection.GreyWolf,
    "bpso": selection.ParticleSwarm,
    "ga": selection.GeneticSVM,
    "forward": selection.ForwardBands,
    "cars": selection.CARS,
    "spa": selection.SPA,
    "vip": selection.VIP,
}
STEPS: dict[str, Callable[..., Any]] = {
    "correlation": selection.CorrelationFilter,
    **METHODS,
    "drop-faint": selection.DropFaint,
    "whiten": selection.Whiten,
    "fuzzy-svr": FuzzySVR,
}

"""Variable selectors, as scikit-learn estimators."""

from specvigil.analysis.fitting.information import mic
from specvigil.analysis.selection.conditioning import DropFaint, Whiten
from specvigil.analysis.selection.correlation import CorrelationFilter
from specvigil.analysis.selection.forward import ForwardBands
from specvigil.analysis.selection.genetic import GeneticSVM
from specvigil.analysis.selection.information import BIF, MRMR
from specvigil.analysis.selection.maximal_information import MIC
from specvigil.analysis.selection.pls_importance import CARS, VIP
from specvigil.analysis.selection.projections import SPA
from specvigil.analysis.selection.swarms import RSBGWO, GreyWolf, ParticleSwarm

__all__ = [
    "BIF",
    "CARS",
    "MIC",
    "MRMR",
    "RSBGWO",
    "SPA",
    "VIP",
    "CorrelationFilter",
    "DropFaint",
    "ForwardBands",
    "GeneticSVM",
    "GreyWolf",
    "ParticleSwarm",
    "Whiten",
    "mic",
]

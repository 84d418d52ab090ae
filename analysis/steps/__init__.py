"""The arithmetic of a model, in NumPy. Training and the daemon both run these steps."""

from specvigil.analysis.steps.baselines import AsymmetricBaseline, RubberBand
from specvigil.analysis.steps.filter import Filter
from specvigil.analysis.steps.folding import folded
from specvigil.analysis.steps.linear import Bands, Interpolate, Linear, Remove, Scale, Take
from specvigil.analysis.steps.nested import Blend, OnChannels
from specvigil.analysis.steps.peaks import Peaks
from specvigil.analysis.steps.piecewise import Piecewise
from specvigil.analysis.steps.predictors import Activation, Kernel, Tree, WorstMargins
from specvigil.analysis.steps.scatter import MSC, SNV, Absorbance, Normalise
from specvigil.analysis.steps.step import Indices, Step, Variables, run, trace

__all__ = [
    "MSC",
    "SNV",
    "Absorbance",
    "Activation",
    "AsymmetricBaseline",
    "Bands",
    "Blend",
    "Filter",
    "Indices",
    "Interpolate",
    "Kernel",
    "Linear",
    "Normalise",
    "OnChannels",
    "Peaks",
    "Piecewise",
    "Remove",
    "RubberBand",
    "Scale",
    "Step",
    "Take",
    "Tree",
    "Variables",
    "WorstMargins",
    "folded",
    "run",
    "trace",
]

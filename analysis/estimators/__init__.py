"""Pretreatments and models as scikit-learn estimators."""

from specvigil.analysis.estimators.combined import BestClassifier, BestRegressor
from specvigil.analysis.estimators.discriminant import PLSLDASVM
from specvigil.analysis.estimators.distil import Distil
from specvigil.analysis.estimators.gaussian_process import GaussianProcess
from specvigil.analysis.estimators.interval_ridge import IntervalRidge
from specvigil.analysis.estimators.kernel_ridge import KernelRidge
from specvigil.analysis.estimators.least_squares import MLR, PCR
from specvigil.analysis.estimators.networks import NetworkClassifier, NetworkRegressor
from specvigil.analysis.estimators.pls import PLS
from specvigil.analysis.estimators.pretreatments import (
    MSC,
    SNV,
    Absorbance,
    Autoscale,
    BandAverage,
    Baseline,
    Crop,
    DropOpaque,
    MinMax,
    MovingAverage,
    NoiseScale,
    Normalise,
    PeakFeatures,
    Resample,
    SavitzkyGolay,
)
from specvigil.analysis.estimators.svm import SVC, SVR
from specvigil.analysis.estimators.trees import TreeClassifier, TreeRegressor

# Their names in a recipe.
PRETREATMENTS: dict[str, type] = {
    "absorbance": Absorbance,
    "crop": Crop,
    "drop-opaque": DropOpaque,
    "resample": Resample,
    "bands": BandAverage,
    "smooth": MovingAverage,
    "savgol": SavitzkyGolay,
    "baseline": Baseline,
    "snv": SNV,
    "msc": MSC,
    "normalise": Normalise,
    "autoscale": Autoscale,
    "noise-scale": NoiseScale,
    "minmax": MinMax,
    "peaks": PeakFeatures,
}
REGRESSORS: dict[str, type] = {
    "mlr": MLR,
    "pls": PLS,
    "pcr": PCR,
    "interval-ridge": IntervalRidge,
    "kernel-ridge": KernelRidge,
    "gaussian-process": GaussianProcess,
    "svr": SVR,
    "tree": TreeRegressor,
    "network": NetworkRegressor,
    "best": BestRegressor,
    "distil": Distil,
}
CLASSIFIERS: dict[str, type] = {
    "pls-lda-svm": PLSLDASVM,
    "svc": SVC,
    "tree": TreeClassifier,
    "network": NetworkClassifier,
    "best": BestClassifier,
}

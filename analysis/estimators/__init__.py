"""Pretreatments and models as scikit-learn estimators."""

from specvigil.analysis.estimators.networks import NetworkClassifier, NetworkRegressor
from specvigil.analysis.estimators.pls import MLR, PLS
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
    Normalise,
    PeakFeatures,
    Resample,
    SavitzkyGolay,
)
from specvigil.analysis.estimators.svm import PLSLDASVM, SVC, SVR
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
    "minmax": MinMax,
    "peaks": PeakFeatures,
}
REGRESSORS: dict[str, type] = {
    "mlr": MLR,
    "pls": PLS,
    "svr": SVR,
    "tree": TreeRegressor,
    "network": NetworkRegressor,
}
CLASSIFIERS: dict[str, type] = {
    "pls-lda-svm": PLSLDASVM,
    "svc": SVC,
    "tree": TreeClassifier,
    "network": NetworkClassifier,
}

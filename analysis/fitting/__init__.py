"""The machinery that estimators and selectors share: folds, metrics and solvers."""

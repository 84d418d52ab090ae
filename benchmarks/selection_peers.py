"""Runs one peer for benchmarks/selection.py, in the Python that it needs.

Usage: python selection_peers.py PEER FILE.npz. The answer and its time are printed as JSON.
"""

import json
import random
import sys
import time

import numpy as np


def minepy(X, y):
    from minepy import MINE

    def work():
        mine, scores = MINE(alpha=0.6, c=15), []
        for column in X.T:
            mine.compute_score(column, y)
            scores.append(mine.mic())
        return scores

    return work


def fast_select(X, y):
    from fast_select import mRMR

    mRMR(2, backend="cpu").fit(np.ascontiguousarray(X[:, :9]), y)  # compiles its kernels
    return lambda: mRMR(30, backend="cpu").fit(X, y).top_features_.tolist()


def sklearn_genetic(X, y, C, gamma):
    from genetic_selection import GeneticSelectionCV
    from sklearn.svm import SVC

    random.seed(0)
    np.random.seed(0)  # noqa: NPY002  # the peer draws from the global generators
    search = GeneticSelectionCV(
        SVC(C=float(C), gamma=float(gamma)),
        cv=5,
        scoring="balanced_accuracy",
        # Its moves change the count, so at exactly ten it would discard nearly every child.
        min_features=5,
        max_features=15,
        mutation_independent_proba=2 / X.shape[1],  # two bits, as a swap changes
        crossover_independent_proba=0.5,
        n_population=80,
        n_generations=100,
        crossover_proba=0.5,
        mutation_proba=0.3,
        caching=True,
    )

    def work():
        search.fit(X, y)
        return {
            "chosen": np.flatnonzero(search.support_).tolist(),
            "fits": len(search.scores_cache),
        }

    return work


if __name__ == "__main__":
    work = globals()[sys.argv[1]](**np.load(sys.argv[2]))
    start = time.process_time()
    answer = work()
    print(json.dumps({"seconds": time.process_time() - start, "answer": answer}))

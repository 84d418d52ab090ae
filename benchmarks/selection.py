"""The selectors beside their peers, in CPU time on one thread.

minepy builds only up to Python 3.10, and sklearn-genetic needs an older scikit-learn, so they get
an environment of their own. Without one, their rows say that they were not run.

    micromamba create -p PEERS -c conda-forge python=3.10 minepy
    PEERS/bin/pip install "scikit-learn<1.6" sklearn-genetic
    python -m benchmarks.selection --peers PEERS/bin/python
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.cross_decomposition import PLSRegression
from sklearn.model_selection import PredefinedSplit, cross_val_score
from sklearn.svm import SVC

from benchmarks.common import load, show
from specvigil.analysis.fitting.information import bin_columns
from specvigil.analysis.fitting.parallel import one_thread
from specvigil.analysis.selection import CARS, MRMR, RSBGWO, SPA, VIP, GeneticSVM, mic
from specvigil.analysis.selection.selector import inner_folds
from support.refitting import RefittingCARS, RefittingRSBGWO, RefittingSPA


def timed(work, runs=3):
    """The answer, and the quickest run. Compiling is left out, as it is for the peers."""
    times = []
    for _ in range(runs):
        start = time.process_time()
        answer = work()
        times.append(time.process_time() - start)
    return answer, min(times)


def peer(python, name, **arrays):
    with tempfile.TemporaryDirectory() as folder:
        np.savez(file := Path(folder) / "work.npz", **arrays)
        done = subprocess.run(
            [python, Path(__file__).with_name("selection_peers.py"), name, file],
            env=os.environ | {"OMP_NUM_THREADS": "1", "NUMBA_NUM_THREADS": "1"},
            stdout=subprocess.PIPE,
            check=True,
        )
    found = json.loads(done.stdout.splitlines()[-1])
    return found["answer"], found["seconds"]


def refitted(ours, theirs, X, y):
    """The same search, with scikit-learn's estimators in place of our arithmetic."""
    _, seconds = timed(lambda: ours.fit(X, y))
    _, peer_seconds = timed(lambda: theirs.fit(X, y), runs=1)
    assert list(ours.order_) == list(theirs.order_)
    if ours.history_ is not None:
        np.testing.assert_allclose(ours.history_, theirs.history_, rtol=1e-6)
    return seconds, peer_seconds, f"the same {len(ours.order_)} channels"


def importance(X, y):
    """Both fit ten components, and score every channel."""
    from chemotools.feature_selection import VIPSelector

    ours, seconds = timed(lambda: VIP(threshold=0, components=10).fit(X, y), runs=9)
    theirs, peer_seconds = timed(lambda: VIPSelector(PLSRegression(10).fit(X, y)).fit(X), runs=9)
    gap = np.abs(ours.scores_ - theirs.feature_scores_[ours.order_]).max()
    assert gap < 1e-6
    return seconds, peer_seconds, f"within {gap:.0e}"


def chemometric(X, y):
    size = f"{X.shape[0]} x {X.shape[1]:,}"
    cars = partial(refitted, CARS(components=10), RefittingCARS(components=10), X, y)
    spa = partial(refitted, SPA(starts=10), RefittingSPA(starts=10), X, y)
    yield f"VIP, {size}", "chemotools", 2, partial(importance, X, y)
    yield f"CARS, 50 runs, {size}", "PLSRegression", 10, cars
    yield f"SPA, 10 starts, {size}", "cross_val_score", 10, spa


def genetic(python):
    table = load("seed_quality_nir/seed_quality.csv")
    table = table.take(np.array(table.labels("label")) != "low_quality")
    X, y = (table.y - table.y.mean(axis=0)) / table.y.std(axis=0), np.array(table.labels("label"))
    C, gamma = 0.56, 1 / (2 * 3.2**2)  # the study's
    search = GeneticSVM(10, margin=0, whiten=False, C=C, gamma=10 * gamma)
    ours, seconds = timed(lambda: search.fit(X, y), runs=2)
    theirs, peer_seconds = peer(python, "sklearn_genetic", X=X, y=y, C=C, gamma=gamma)

    folds = PredefinedSplit(inner_folds(y, None, 5, 0))
    our_rate, their_rate = (
        cross_val_score(SVC(C=C, gamma=gamma), X[:, chosen], y, cv=folds).mean()
        for chosen in (ours.order_, theirs["chosen"])
    )
    assert len(ours.history_) == 101 and abs(1 - ours.history_[-1] - our_rate) < 0.011
    return seconds, peer_seconds, f"accuracy {our_rate:.3f}, the peer's {their_rate:.3f}"


def maximal_information(python, X, y):
    ours, seconds = timed(lambda: mic(X, y), runs=2)
    theirs, peer_seconds = peer(python, "minepy", X=X, y=y)
    gap = np.abs(ours - theirs).max()
    assert gap < 0.01
    return seconds, peer_seconds, f"within {gap:.0e}"


def mrmr(X, y):
    """fast-select takes only binned data, so the binning is in our time and not in its."""
    ours, seconds = timed(lambda: MRMR(30).fit(X, y))
    bins = {"X": bin_columns(X).astype(int), "y": bin_columns(y[:, None])[:, 0].astype(int)}
    theirs, peer_seconds = peer(sys.executable, "fast_select", **bins)
    assert list(ours.order_) == theirs
    return seconds, peer_seconds, "the same order"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--peers", help="a Python that has minepy and sklearn-genetic")
    python = parser.parse_args().peers

    table = load("gas_mixtures/train.csv.gz")
    X, y = table.y, table.numbers("methane")
    thirds = np.digitize(y, np.quantile(y, [1 / 3, 2 / 3])).astype(
        float
    )  # ordered, as minepy's are
    corn = load("corn/corn_m5.csv")
    rows = [
        *chemometric(corn.y, corn.numbers("protein")),
        *chemometric(X, y),
        (
            "RSBGWO, 323 x 4,501",
            "cross_val_score",
            30,
            lambda: refitted(RSBGWO(), RefittingRSBGWO(), X, y),
        ),
        ("mRMR, 30 of 4,501", "fast-select", 50, lambda: mrmr(X, y)),
        ("Genetic algorithm, 80 x 100, 200 rows", "sklearn-genetic", 10, lambda: genetic(python)),
        (
            "MIC, 4,501 channels, classes",
            "minepy",
            5,
            lambda: maximal_information(python, X, thirds),
        ),
        ("MIC, 4,501 channels, a number", "minepy", 5, lambda: maximal_information(python, X, y)),
    ]

    def row(work, name, target, measure):
        if not python and name in ("minepy", "sklearn-genetic"):
            return work, name, "", "", "not run: needs --peers", f"{target}x", ""
        ours, theirs, answers = measure()
        verdict = f"{target}x" if theirs / ours >= target else f"{target}x, **missed**"
        return work, name, f"{ours:.3g}", f"{theirs:.3g}", f"{theirs / ours:.1f}x", verdict, answers

    header = ["Work", "Peer", "specvigil, s", "Peer, s", "Ratio", "Target", "Answers"]
    with one_thread():
        show(header, (row(*each) for each in rows))


if __name__ == "__main__":
    main()

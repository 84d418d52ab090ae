"""The speed of prediction and of training, beside the peers.

Run as `python -m benchmarks.calibration [spectrum] [batch] [pls]`.
"""

import contextlib
import gc
import io
import sys
import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.calibration_peers import COMPONENTS, WINDOW, with_chemotools, with_onnx
from benchmarks.common import load, seconds, show
from specvigil.analysis.estimators import PLS, SNV, SavitzkyGolay
from specvigil.analysis.estimators.pls import cross_validate_pls
from specvigil.analysis.recipe import Recipe
from specvigil.analysis.training import train
from specvigil.spectra.table import Table

ONNX_WITH_VERDICT = "ONNX Runtime, with our verdict's arithmetic"


def gas(part):
    return load(f"gas_mixtures/{part}.csv.gz", "1/cm", "absorbance")


def derivative_snv_pls():
    return Recipe(steps=[SavitzkyGolay(WINDOW, 2, 1), SNV()], regression=[PLS(COMPONENTS)])


def one_spectrum():
    """Seconds for all of `model.predict`, with its check of the axis, and for each peer."""
    table, sample = gas("train"), gas("test").spectra()[0]
    model, row = train(table, ["methane"], derivative_snv_pls()), sample.y[None]
    pls, chemotools, documented = with_chemotools(table.y, table.numbers("methane"))
    check, result = model.verdict.spectrum, model.predict(sample)
    peers = {
        "chemotools, with T² and Q alone, each given the pipeline": documented,
        "the same, pretreating only once": chemotools,
        "ONNX Runtime, with T² and Q alone": (plain := with_onnx(pls)),
        ONNX_WITH_VERDICT: (whole := with_onnx(pls, check)),
    }
    np.testing.assert_allclose(result.values["methane"], chemotools(row)[0])
    np.testing.assert_allclose(documented(row), chemotools(row))
    np.testing.assert_allclose(plain(row), np.ravel(chemotools(row)), rtol=1e-3)
    value, t2, q, peak, gap, dim, *_, plateau = whole(row)
    statistics = np.array([t2, q, peak, np.sqrt(gap + t2)]) / check.space.limits
    np.testing.assert_allclose(statistics, list(result.diagnostics.values()), rtol=1e-3)
    worst = check.dim.errors(row.astype(np.float32), check.place(row).scores).max()
    np.testing.assert_allclose((value, dim), (result.values["methane"], worst), rtol=1e-3)
    assert plateau < 0

    works = [partial(model.predict, sample), *(partial(peer, row) for peer in peers.values())]
    with threadpool_limits(1):
        ours, *theirs = seconds(*works, number=50, repeat=40)
    return ours, dict(zip(peers, theirs, strict=True))


def spectrum():
    ours, peers = one_spectrum()
    show(
        ["Derivative, SNV and PLS of 4,501 points", "Peer, µs", "specvigil, µs", "Ratio"],
        (
            [peer, f"{1e6 * each:.1f}", f"{1e6 * ours:.1f}", f"{each / ours:.2f}"]
            for peer, each in peers.items()
        ),
    )


def prepared(count, channels, recipe):
    """A model of 500 made-up rows, and `count` further spectra."""
    X, y = made_up(500 + count, channels)
    axis, ids = 1100.0 + 2 * np.arange(channels), list(map(str, range(len(y))))
    columns = {"amount": list(map(str, y))}
    table = Table(Path("made-up"), axis, X, [], ids, columns, "nm", "absorbance")
    return train(table.take(range(500)), "amount", recipe), table.spectra()[500:], X, y


def batch_times(peer, model, spectra):
    """Processor seconds a spectrum, for a peer and for `predict_all` with its whole verdict."""
    works = peer, partial(model.predict_all, spectra)
    timers = [timeit.Timer(work, gc.enable, time.process_time) for work in works]
    with threadpool_limits(1):
        rounds = [[timer.timeit(1) for timer in timers] for _ in range(3)]
    return np.min(rounds, axis=0) / len(spectra)


def beside_chemotools(count, channels):
    model, spectra, X, y = prepared(count, channels, derivative_snv_pls())
    _, chemotools, _ = with_chemotools(X[:500], y[:500])
    values = [each.values["amount"] for each in model.predict_all(spectra)]
    np.testing.assert_allclose(values, chemotools(X[500:])[0], atol=1e-8)
    return batch_times(partial(chemotools, X[500:]), model, spectra)


def beside_a_loop(count, channels):
    model, spectra, _, _ = prepared(count, channels, "auto")
    return batch_times(lambda: list(map(model.predict, spectra)), model, spectra)


def batch():
    def row(compare, name, count, channels):
        theirs, ours = 1e6 * compare(count, channels)
        return (
            f"{count:,} x {channels:,}",
            name,
            f"{theirs:.1f}",
            f"{ours:.1f}",
            f"{theirs / ours:.2f}",
        )

    def rows():
        for shape in ((20_000, 700), (20_000, 200), (5_000, 3_000)):
            yield row(beside_chemotools, "derivative, SNV and PLS; chemotools, T² and Q", *shape)
        yield row(beside_a_loop, "`auto`; itself, a spectrum at a time", 20_000, 700)

    header = ["Spectra", "The model; the peer", "Peer, µs each", "`predict_all`, µs each", "Ratio"]
    show(header, rows())


def pls():
    from ikpls.fast_cross_validation.numpy import PLS as Fast
    from ikpls.numpy import PLS as Plain

    def row(X, y):
        folds = np.arange(len(y)) % 10

        def peer(kind, algorithm):
            model = kind(algorithm=algorithm, scale_X=False, scale_Y=False)
            with contextlib.redirect_stdout(io.StringIO()):
                return model.cross_validate(X, y, 20, folds, lambda _, p: p, n_jobs=1, verbose=0)

        ways = [(Plain, 1), (Fast, 1)] + [(Fast, 2)] * (X.shape[1] <= 1000)
        ours = cross_validate_pls(X, y, folds, 20)
        for way in ways:
            found = peer(*way)[0][..., 0]
            np.testing.assert_allclose(ours[:, folds == 0], found, atol=1e-4 * y.std())
        works = [lambda way=way: peer(*way) for way in ways]
        with threadpool_limits(1):
            mine, *theirs = seconds(lambda: cross_validate_pls(X, y, folds, 20), *works)
        shape, best = "{} x {}".format(*X.shape), min(theirs)
        return shape, f"{1e3 * best:.1f}", f"{1e3 * mine:.1f}", f"{best / mine:.1f}"

    corn = load("corn/corn_m5.csv")
    sets = (gas("train").y, gas("train").numbers("methane")), (corn.y, corn.numbers("protein"))
    header = ["PLS, 10 folds, 20 components", "ikpls's best way, ms", "specvigil, ms", "Ratio"]
    show(header, (row(*each) for each in (*sets, made_up(5000, 500))))


def made_up(rows, channels):
    """Twenty overlapping bands with scatter and noise, and the amount of one of them."""
    random, axis = np.random.default_rng(0), np.linspace(0, 1, channels)
    bands = np.exp(-(((axis - random.random((20, 1))) / random.uniform(0.01, 0.1, (20, 1))) ** 2))
    amounts = random.random((rows, 20))
    X = 0.1 * amounts @ bands * random.normal(1, 0.05, (rows, 1)) + random.normal(
        0, 0.02, (rows, 1)
    )
    return X + random.normal(0, 5e-4, X.shape), amounts[:, 0] + random.normal(0, 0.01, rows)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (spectrum, batch, pls)}
    for name in sys.argv[1:] or parts:
        parts[name]()

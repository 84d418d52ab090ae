"""The speed of prediction and of training, beside the peers.

Run as `python -m benchmarks.calibration [spectrum] [batch] [pls] [commands]`.
"""

import contextlib
import gc
import io
import subprocess
import sys
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.common import DATA, GASES, load, seconds, show
from specvigil.analysis.estimators import PLS, SNV, SavitzkyGolay
from specvigil.analysis.estimators.pls import cross_validate_pls
from specvigil.analysis.recipe import Recipe
from specvigil.analysis.training import train
from specvigil.analysis.verdict.dim import DECAY
from specvigil.spectra.table import Table

COMPONENTS, WINDOW = 8, 15


def gas(part):
    return load(f"gas_mixtures/{part}.csv.gz", "1/cm", "absorbance")


def with_chemotools(X, y):
    """The fitted PLS, and two functions from rows to their values, T² and Q."""
    from chemotools import derivative, outliers, scatter
    from sklearn.cross_decomposition import PLSRegression
    from sklearn.pipeline import Pipeline, make_pipeline

    pretreat = make_pipeline(
        derivative.SavitzkyGolay(WINDOW, 2, 1, mode="interp"), scatter.StandardNormalVariate()
    )
    pls = PLSRegression(COMPONENTS, scale=False).fit(treated := pretreat.fit_transform(X), y)
    t2 = outliers.HotellingT2(pls).fit(treated)
    q = outliers.QResiduals(pls, method="percentile").fit(treated)

    def predict(row):
        row = pretreat.transform(row)
        return pls.predict(row), t2.predict_residuals(row), q.predict_residuals(row)

    whole = Pipeline([*pretreat.steps, ("pls", pls)])
    tests = (
        outliers.HotellingT2(whole).fit(X),
        outliers.QResiduals(whole, method="percentile").fit(X),
    )

    def documented(row):
        return whole.predict(row), *(test.predict_residuals(row) for test in tests)

    return pls, predict, documented


def with_onnx(pls, check=None):
    """The same, as a hand-made graph in single precision, which its convolution needs.

    Given a model's `check`, the graph does that verdict's arithmetic in place of PLS's T² and Q.
    """
    import onnx
    import onnxruntime
    from scipy.signal import savgol_filter

    half, width = WINDOW // 2, pls.n_features_in_
    taps = savgol_filter(np.eye(WINDOW), WINDOW, 2, deriv=1)
    centre = pls.inverse_transform(np.zeros((1, COMPONENTS)))
    constants = {
        "kernel": taps[None, None, :, half], "head": taps[:, :half], "tail": taps[:, -half:],
        "zero": [0], "first": [WINDOW], "last": [width - WINDOW], "end": [width], "along": [2],
        "ones": np.ones(width),
    }  # fmt: skip
    graph = """
        middle = Conv(x, kernel)
        left = Slice(x, zero, first, along)
        right = Slice(x, last, end, along)
        start = MatMul(left, head)
        finish = MatMul(right, tail)
        joined = Concat <axis = 2> (start, middle, finish)
        slope = Flatten(joined)
        normal = LayerNormalization <epsilon = 0.0> (slope, ones)
    """
    if check is None:
        outputs = ["value", "t2", "q"]
        constants |= {
            "centre": centre, "rotations": pls.x_rotations_.T, "loadings": pls.x_loadings_.T,
            "slopes": pls.y_loadings_.T, "offset": pls.intercept_, "spreads": pls.x_scores_.std(0),
        }  # fmt: skip
        graph += """
            centred = Sub(normal, centre)
            scores = Gemm <transB = 1> (centred, rotations)
            value = Gemm(scores, slopes, offset)
        """
    else:
        outputs = ["value", "t2", "q", "peak", "gap", "dim", "strength", "level"]
        space, dim = check.space, check.dim
        constants |= {
            "slopes": pls.coef_, "offset": pls.intercept_ - centre @ pls.coef_.T,
            "usable": np.flatnonzero(check.usable), "centre": space.centre, "noise": space.weights,
            "loadings": space.loadings, "spreads": space.spreads, "others": -2 * space.neighbours.T,
            "squares": (space.neighbours**2).sum(axis=1), "channels": dim.channels, "decay": DECAY,
            "dim_slopes": dim.slopes, "dim_offsets": dim.offsets, "tolerances": dim.tolerances,
            "one": [1], "but_one": [width - 1], "evenly": np.full((width, 1), width**-0.5),
        }  # fmt: skip
        graph += """
            value = Gemm <transB = 1> (normal, slopes, offset)
            row = Flatten(x)
            clear = Gather <axis = 1> (row, usable)
            shifted = Sub(clear, centre)
            centred = Mul(shifted, noise)
            scores = Gemm <transB = 1> (centred, loadings)
        """
    graph += """
        scaled = Div(scores, spreads)
        t2 = Gemm <transB = 1> (scaled, scaled)
        residual = Gemm <alpha = -1.0> (scores, loadings, centred)
        q = Gemm <transB = 1> (residual, residual)
    """
    if check is not None:
        graph += """
            sizes = Abs(residual)
            peak = ReduceMax(sizes)
            gaps = Gemm(scaled, others, squares)
            gap = ReduceMin(gaps)
            dark = Gather <axis = 1> (row, channels)
            power = Mul(dark, decay)
            light = Exp(power)
            expected_power = Gemm(scaled, dim_slopes, dim_offsets)
            expected = Exp(expected_power)
            errors = Sub(light, expected)
            ratios = Div(errors, tolerances)
            misfits = Abs(ratios)
            dim = ReduceMax(misfits)
            strength = Gemm <transB = 1> (row, row)
            level = MatMul(row, evenly)
            earlier = Slice(row, zero, but_one, one)
            later = Slice(row, one, end, one)
            same = Equal(earlier, later)
        """
    declared = [f"float[1, 1] {name}" for name in outputs]
    if check is not None:
        declared.append(f"bool[1, {width - 1}] same")
    model = onnx.parser.parse_model(
        f'<ir_version: 9, opset_import: ["": 18]> pls (float[1, 1, {width}] x) => '
        f"({', '.join(declared)}) {{{graph}}}"
    )
    for name, values in constants.items():
        values = np.asarray(values)
        values = values.astype(np.float32 if values.dtype.kind == "f" else np.int64)
        model.graph.initializer.append(onnx.numpy_helper.from_array(values, name))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )

    def predict(row):
        found = session.run(None, {"x": row[None].astype("f4")})
        if check is None:
            return [each.item() for each in found]
        *numbers, same = found
        plateau = same.tobytes().find(b"\1" * (check.plateau - 1))
        return [*(each.item() for each in numbers), plateau]

    return predict


def spectrum():
    """Ours is all of `model.predict`, which also checks the axis, and gives an interval."""
    table, sample = gas("train"), gas("test").spectra()[0]
    recipe = Recipe(steps=[SavitzkyGolay(WINDOW, 2, 1), SNV()], regression=[PLS(COMPONENTS)])
    model, row = train(table, ["methane"], recipe), sample.y[None]
    pls, chemotools, documented = with_chemotools(table.y, table.numbers("methane"))
    check, result = model.verdict.spectrum, model.predict(sample)
    peers = {
        "chemotools, with T² and Q alone, each given the pipeline": documented,
        "the same, pretreating only once": chemotools,
        "ONNX Runtime, with T² and Q alone": (plain := with_onnx(pls)),
        "ONNX Runtime, with our verdict's arithmetic": (whole := with_onnx(pls, check)),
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
    show(
        ["Derivative, SNV and PLS of 4,501 points", "Peer, µs", "specvigil, µs", "Ratio"],
        (
            [peer, f"{1e6 * each:.1f}", f"{1e6 * ours:.1f}", f"{each / ours:.2f}"]
            for peer, each in zip(peers, theirs, strict=True)
        ),
    )


def batch():
    """20,000 spectra at once, in processor time. Ours includes the whole verdict on each."""
    X, y = made_up(20_500, 700)
    axis, ids = np.arange(1100.0, 2500, 2), list(map(str, range(len(y))))
    table = Table(
        Path("made-up"), axis, X, [], ids, {"amount": list(map(str, y))}, "nm", "absorbance"
    )
    known, spectra = table.take(range(500)), table.spectra()[500:]
    recipe = Recipe(steps=[SavitzkyGolay(WINDOW, 2, 1), SNV()], regression=[PLS(COMPONENTS)])
    model, auto = (train(known, "amount", each) for each in (recipe, "auto"))
    _, chemotools, _ = with_chemotools(X[:500], y[:500])
    values = [each.values["amount"] for each in model.predict_all(spectra)]
    np.testing.assert_allclose(values, chemotools(X[500:])[0], atol=1e-8)

    def each(work):
        return min(timeit.repeat(work, "gc.enable()", time.process_time, 3, 1, {"gc": gc})) / 0.02

    with threadpool_limits(1):
        rows = [
            (
                "derivative, SNV and PLS; chemotools with T² and Q",
                model,
                lambda: chemotools(X[500:]),
            ),
            (
                "`auto`; itself, a spectrum at a time",
                auto,
                lambda: list(map(auto.predict, spectra)),
            ),
        ]
        times = [(n, each(peer), each(partial(m.predict_all, spectra))) for n, m, peer in rows]
    show(
        ["20,000 x 700: the model; the peer", "Peer, µs each", "`predict_all`, µs each", "Ratio"],
        ([name, f"{peer:.1f}", f"{ours:.1f}", f"{peer / ours:.2f}"] for name, peer, ours in times),
    )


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


def commands():
    """Whole commands, from start-up to the saved file, on all cores."""
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "a.model")

        def table(rows):
            X, y = made_up(rows, 1000)
            header = ",".join(["amount", "grade", *map(str, range(1300, 2300))])
            columns = np.column_stack([y, np.digitize(y, [0.33, 0.67]), X])
            np.savetxt(
                path := Path(folder, f"{rows}.csv"),
                columns,
                "%.6g",
                ",",
                header=header,
                comments="",
            )
            return path

        def timed(*arguments):
            start, command = time.perf_counter(), [sys.executable, "-m", "specvigil.cli"]
            subprocess.run([*command, *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)
            return f"{time.perf_counter() - start:.1f}"

        def trained(path, recipe, options):
            return timed("train", path, "--recipe", recipe, "--output", model, *options.split())

        def rows():
            gases = "--unit 1/cm --signal absorbance --target " + " --target ".join(GASES)
            mixtures = DATA / "gas_mixtures/train.csv.gz"
            yield "`gas`, four gases, 323 x 4,501 (target 15 s)", trained(mixtures, "gas", gases)
            soils = (
                "--unit nm --signal reflectance --group specimen --target stage --target water_pct"
            )
            took = trained(DATA / "water_stage/train.csv.gz", "water-stage", soils)
            yield "`water-stage`, two targets, 455 x 1,891", took
            both = ["--recipe", "pls", "--recipe", "gas", *gases.split()]
            yield "`compare` of `pls` and `gas`, four gases", timed("compare", mixtures, *both)

        def recipes(paths):
            amount = "--unit nm --signal absorbance --target amount"
            grade = "--unit nm --signal absorbance --target grade --as-classes grade"
            for kind, options, names in (
                ("an amount", amount, "pls auto gas rsbgwo fuzzy-svr water-stage peak-tree"),
                ("three classes", grade, "auto ga-svm water-stage peak-tree"),
            ):
                for name in names.split():
                    times = ((trained(p, name, options), timed("predict", model, p)) for p in paths)
                    yield f"`{name}`, {kind}", *map("; ".join, times)

        show(["Command", "Seconds"], rows())
        header = ["Seconds to `train`; to `predict` those rows", "500 x 1,000", "10,000 x 1,000"]
        show(header, recipes([table(500), table(10_000)]))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (spectrum, batch, pls, commands)}
    for name in sys.argv[1:] or parts:
        parts[name]()

"""A derivative, SNV and PLS with its checks, as chemotools and ONNX Runtime do them."""

import numpy as np

from specvigil.analysis.verdict.dim import DECAY

COMPONENTS, WINDOW = 8, 15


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

"""The charts that show which of a table's spectra are odd."""

from collections.abc import Collection, Iterator

import numpy as np

from specvigil.analysis.report import charts
from specvigil.analysis.report.page import BLUE, RED, Chart, axes, line, wrapped
from specvigil.analysis.training.samples import Samples

COLOURS = (RED, *charts.CLASS_COLOURS[:4])


def oddness_charts(samples: Samples, odd: Collection[int]) -> Iterator[Chart]:
    """Draw T² against Q, and the `odd` rows' spectra beside the others."""
    oddness = samples.oddness
    if np.isnan(oddness.q).all():
        return
    kinds = ["odd" if row in odd else "ordinary" for row in range(len(samples))]
    series = charts.by_status(kinds, {"ordinary": BLUE, "odd": RED})
    note = "Each spectrum is judged by the others: T² is how extreme it is, and Q how unlike them."
    yield charts.t2_against_q(oddness.t2, oddness.q, samples.ids, series, note)
    if not odd:
        return
    others = charts.Series("the others", "#c3cad4", series[0].rows)
    traces = charts.spectra_traces(samples.axis, samples.spectra, [others])
    oddest = sorted(odd, key=oddness.worst.item, reverse=True)
    for row, colour in zip(oddest, COLOURS, strict=False):
        y = charts.short(samples.spectra[row])
        traces.append(line(samples.axis, y, wrapped(samples.ids[row]), colour))
    which = (
        f"The oddest {len(COLOURS)} of {len(odd)}, beside" if len(odd) > len(COLOURS) else "Beside"
    )
    layout = axes(charts.axis_title(samples.unit), samples.signal or "signal")
    yield Chart("Odd spectra", f"{which} some of the others.", traces, layout)

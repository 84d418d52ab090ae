"""Real wet soils with their stages, and their replay as a wetting run."""

from dataclasses import replace

import numpy as np

from specvigil.analysis.stages import StageTracker
from specvigil.analysis.training import train
from specvigil.spectra.table import read_table

CHANNELS = 1891  # 400 to 2290 nm, which every collection has


def soils(shared, *collections):
    """Each soil is dry below 10 % of its highest water content, and saturated from 80 %."""
    tables = [
        read_table(next((shared / "data/wet_soil_marmit").glob(f"{c}*"))) for c in collections
    ]
    specimens = np.array([f"{t.path.name[:4]}{s}" for t in tables for s in t.columns["soil_id"]])
    water = np.concatenate([table.numbers("smc_g_pct") for table in tables])
    shares = water / [water[specimens == specimen].max() for specimen in specimens]
    stages = np.array(["dry", "absorbing", "saturated"])[np.digitize(shares, [0.1, 0.8])]
    first = tables[0]
    return replace(
        first,
        x=first.x[:CHANNELS],
        headers=first.headers[:CHANNELS],
        y=np.vstack([table.y[:, :CHANNELS] for table in tables]),
        ids=[name for table in tables for name in table.ids],
        lines=[],
        columns={"specimen": specimens.tolist(), "stage": stages.tolist()},
    ).describe("nm", "reflectance")


def wetting_runs(shared, recipe):
    """For each drying series: trained on its even rows, with the odd ones replayed in reverse.

    Gives the changes, the true rows of the two changes, and the predictions.
    """
    table = soils(shared, "philpot")
    specimens = np.array(table.columns["specimen"])
    for specimen in np.unique(specimens):
        rows = np.flatnonzero(specimens == specimen)
        model, run = train(table.take(rows[::2]), ["stage"], recipe), table.take(rows[1::2][::-1])
        tracker, predictions = StageTracker(), model.predict_all(run.spectra())
        changes = [tracker.update(row, each, "stage") for row, each in enumerate(predictions)]
        true = [run.columns["stage"].index(stage) for stage in ("absorbing", "saturated")]
        yield [change for change in changes if change and change.before], true, predictions

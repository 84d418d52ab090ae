"""Gives a run values without a model: the depths of the water bands, and whether water has come."""

import numpy as np

from specvigil.analysis.prediction import Prediction
from specvigil.analysis.wetting.bands import DEPTH_NAMES, WaterBands, absorbance_of, is_wetter
from specvigil.common.quantities import Quantity
from specvigil.daemon.catalogue import WATER_BANDS
from specvigil.daemon.events import Result
from specvigil.daemon.measurement import Measurement
from specvigil.daemon.processing.processor import Processor
from specvigil.daemon.state import DRY_DEPTHS, State

WETTING = Quantity("wetting", classes=("dry", "absorbing"))  # spectra alone show no saturation
VERSION = "1"  # of the method, where a model's version would stand


class FollowWaterBands(Processor):
    """Compares each point's 1930 nm band with its first readings in the run."""

    def __init__(self, instrument: str, state: State) -> None:
        self._instrument = instrument
        self._dry = {
            point: kept for (point,), kept in DRY_DEPTHS.entries(state, instrument).items()
        }

    def quantities(self) -> dict[str, list[Quantity]]:
        return {WATER_BANDS: [*map(Quantity, DEPTH_NAMES), WETTING]}

    def process(self, measurement: Measurement) -> None:
        spectrum = measurement.spectrum
        if measurement.run and len(spectrum.y) and not measurement.purpose:
            source = (WATER_BANDS, VERSION, spectrum.id, spectrum.point)
            prediction = self._estimate(measurement, measurement.run)
            measurement.results.append(
                Result(self._instrument, prediction, *source, time=measurement.time)
            )

    def _estimate(self, measurement: Measurement, run: str) -> Prediction:
        spectrum = measurement.spectrum
        prediction = Prediction(
            "good", statuses=dict.fromkeys((*DEPTH_NAMES, WETTING.name), "good")
        )
        bands = WaterBands.of(spectrum)
        if measurement.refusal or not bands:
            lack = "the water bands need reflectance or absorbance from 1300 to 2130 nm"
            prediction.refuse(measurement.refusal or lack)
            return prediction
        [depths] = bands.depths(absorbance_of(spectrum, spectrum.y[None]))
        if not np.isfinite(depths).all():
            prediction.refuse("the spectrum has no signal at a water band")
            return prediction
        prediction.values = dict(zip(DEPTH_NAMES, depths.tolist(), strict=True))

        point = spectrum.point or ""
        of_run, before = self._dry.get(point, (run, []))
        dry_depths = list(before) if of_run == run else []
        wetter = is_wetter(dry_depths, float(depths[1]))
        prediction.values[WETTING.name] = "absorbing" if wetter else "dry"
        if dry_depths != before and not (spectrum.doubts or measurement.out_of_order):
            self._dry[point] = kept = (run, dry_depths)
            measurement.state_changes |= DRY_DEPTHS.change(self._instrument, point, to=kept)
        for doubt in spectrum.doubts:
            prediction.doubt(doubt)
        return prediction

"""What a balance shows of a run: when water began to enter, how fast, and whether it stopped."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from specvigil.common.errors import InputError
from specvigil.spectra.spectrum import Floats

FEWEST = 5  # readings that make a curve
LAST_PART, LEVEL = 0.1, 0.02  # level: the last tenth of the time adds under 2 % of the change
FIRST_SIGN = 0.002  # of the whole change, and above the noise: water has begun to move
FITTED = (0.1, 0.7)  # of the uptake: after the face has wetted, and before the front's end


@dataclass(frozen=True)
class Line:
    """A straight line fitted by least squares."""

    slope: float
    intercept: float
    r2: float
    first: float  # the range of x that it was fitted on
    last: float


def fit_line(x: Floats, y: Floats) -> Line | None:
    """Fit a line to some points, or give None if they do not make one."""
    if len(x) < 2 or not np.ptp(x) or not np.ptp(y):
        return None
    slope, intercept = np.polyfit(x, y, 1)
    r2 = np.corrcoef(x, y)[0, 1] ** 2
    return Line(float(slope), float(intercept), float(r2), float(x.min()), float(x.max()))


def without_spikes(readings: Floats) -> Floats:
    """Take the running median of five. An end stays as it was read, unless it is far out."""
    padded = np.pad(readings, 2, mode="edge")
    inner = readings[1:-1]
    allowed = np.ptp(np.median(sliding_window_view(inner, 3), axis=1))
    if abs(readings[0] - np.median(readings[:3])) > allowed / 2:
        padded[:3] = np.median(readings[:3])
    if abs(readings[-1] - np.median(readings[-3:])) > allowed / 2:
        padded[-3:] = np.median(readings[-3:])
    curve: Floats = np.median(sliding_window_view(padded, 5), axis=1)
    return curve


def never_falling(curve: Floats) -> Floats:
    """Give the curve midway between the nearest rising ones above and below it."""
    above: Floats = np.maximum.accumulate(curve)
    below: Floats = np.minimum.accumulate(curve[::-1])[::-1]
    return (above + below) / 2


class Uptake:
    """One run's weighings, or water contents, as a curve that only rises or only falls."""

    def __init__(self, seconds: Floats, readings: Floats) -> None:
        """Fit the curve, or raise an InputError that says why the readings make none."""
        if len(readings) < FEWEST:
            raise InputError(f"the balance gave fewer than {FEWEST} sound readings")
        smooth = without_spikes(readings)
        self.wetting = bool(smooth[-1] >= smooth[0])
        sign = 1 if self.wetting else -1
        self.seconds, self.curve = seconds, sign * never_falling(sign * smooth)
        self.change = float(self.curve[-1] - self.curve[0])
        self._scatter = float(np.median(np.abs(np.diff(readings, 2))))
        if abs(self.change) <= 4 * self._scatter:
            raise InputError("the balance shows no change beyond its noise")
        if np.abs(smooth - self.curve).max() > abs(self.change) / 4:
            raise InputError("the balance both rises and falls, as over several runs")
        if len(readings) > 4 * FEWEST and np.diff(self.done).max() > 0.75:
            raise InputError("the balance's change is one jump, as when a specimen is put on it")

    @property
    def done(self) -> Floats:
        """How much of the run's change each reading has made, from 0 to 1."""
        done: Floats = (self.curve - self.curve[0]) / self.change
        return done

    @property
    def began(self) -> float:
        """The time of the last reading before the change showed."""
        noise = min(3 * self._scatter / abs(self.change), 0.02)
        return float(self.seconds[np.argmax(self.done > max(FIRST_SIGN, noise)) - 1])

    @property
    def levelled(self) -> bool:
        """Whether the change had all but stopped by the last reading."""
        late = self.seconds[-1] - LAST_PART * (self.seconds[-1] - self.began)
        return bool(1 - np.interp(late, self.seconds, self.done) < LEVEL)

    def against_root_time(self) -> Line | None:
        """Fit the uptake against the square root of the minutes. The slope is the sorptivity."""
        done = self.done
        rows = (done >= FITTED[0]) & (done <= (FITTED[1] if self.levelled else 1))
        if not self.wetting or rows.sum() < 3:
            return None
        root = np.sqrt((self.seconds[rows] - self.began) / 60)
        return fit_line(root, self.curve[rows] - self.curve[0])

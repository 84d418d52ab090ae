"""A trained model: what the daemon loads and runs. It needs NumPy alone."""

import math
import zipfile
from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from specvigil.analysis.alignment import Alignment
from specvigil.analysis.classes import natural_order
from specvigil.analysis.inputs import Inputs, Readings
from specvigil.analysis.model_file import INDEX, digest, pack, stored, unpack, zipped
from specvigil.analysis.prediction import Prediction
from specvigil.analysis.steps import Step, Variables, folded, run, trace
from specvigil.analysis.verdict.outputs import Interval
from specvigil.analysis.verdict.verdict import Verdict
from specvigil.common.errors import InputError
from specvigil.common.files import write_whole
from specvigil.common.quantities import Quantity, Status
from specvigil.spectra.spectrum import NO_CHANNELS, Floats, Spectrum

Origin = Literal["trained", "imported"]

OPAQUE = 6.0  # the absorbance given to a channel that passed no light and that no target reads


@stored("chain")
@dataclass(frozen=True, eq=False)
class Chain:
    """From channels and inputs to one target: its value, or a score for each class."""

    steps: tuple[Step, ...]
    classes: tuple[str, ...] = ()


@stored("checks")
@dataclass(frozen=True, eq=False)
class Checks:
    """A few training rows, and what each chain gave for them when the model was made."""

    rows: Floats
    outputs: dict[str, Floats]
    slack: dict[str, float]  # what another machine's rounding may add


@stored("model")
@dataclass(eq=False)
class Model:
    axis: Floats  # ascending; empty for a model of readings alone
    unit: str | None
    signal: str | None
    readings: Inputs
    chains: dict[str, Chain]
    verdict: Verdict
    checks: Checks
    about: dict[str, Any]  # the recipe, seed, metrics and hash of the training data
    needs_dry: bool = False
    simulated: bool = False
    transfer: tuple[Step, ...] = ()  # from this instrument's spectra to the calibration's
    units: dict[str, str] = field(default_factory=dict)  # of the targets that have one
    origin: Origin = "trained"
    name: str = field(init=False, default="unsaved")
    # The file as it was read: packing an older file afresh could change its version.
    _members: dict[str, bytes] | None = field(init=False, default=None, repr=False)

    @cached_property
    def version(self) -> str:
        return digest((self._members or pack(self))[INDEX])[:8]

    @property
    def targets(self) -> list[str]:
        return list(self.chains)

    @property
    def classes(self) -> dict[str, list[str]]:
        """For each target that has classes, their names in natural order."""
        return {each.name: list(each.classes) for each in self.quantities if each.classes}

    @cached_property
    def quantities(self) -> list[Quantity]:
        """What each target is: its unit, and its classes or its calibrated range."""
        quantities = []
        for name, chain in self.chains.items():
            check = self.verdict.targets[name]
            span = (check.low, check.high) if isinstance(check, Interval) else None
            classes = natural_order(chain.classes)
            quantities.append(Quantity(name, self.units.get(name), classes, span))
        return quantities

    @property
    def inputs(self) -> list[str]:
        return list(self.readings.names)

    @property
    def lags(self) -> int:
        return self.readings.history

    @cached_property
    def reads(self) -> dict[str, NDArray[np.bool_]]:
        """For each target, which channels lie behind its variables."""
        columns = Variables.of(self.axis, self.readings.labels)
        return {n: trace(chain.steps, columns).cover(self.axis) for n, chain in self.chains.items()}

    @property
    def variables(self) -> dict[str, list[float]]:
        return {name: self.axis[read].tolist() for name, read in self.reads.items()}

    @cached_property
    def align(self) -> Alignment:
        """`align(spectrum)` gives its values on the model's axis, or raises InputError."""
        return Alignment(self.axis, self.unit, self.signal)

    @cached_property
    def _align(self) -> Alignment:
        # A transfer was learnt from interpolated spectra, and its error was measured on them.
        return self.align if self.transfer else replace(self.align, allow=self._allow)

    def _allow(self, errors: Floats) -> None:
        """Narrow lines cannot be interpolated: see what it would do to the check spectra."""
        rows, channels = self.checks.rows.copy(), len(self.axis)
        padded = np.pad(rows[:, :channels], ((0, 0), (2, 2)), "reflect", reflect_type="odd")
        rows[:, :channels] += errors * np.diff(padded, 4)
        for name, chain in self.chains.items():
            outputs, verdict = self.checks.outputs[name], self.verdict.targets[name]
            room = verdict.half_width if isinstance(verdict, Interval) else np.ptp(outputs) / 2
            if not np.abs(run(chain.steps, rows) - outputs).max() <= room / 3:
                raise InputError(
                    "the spectrum's channels lie between the model's, and its bands are too narrow "
                    f"to interpolate for {name}: measure on its axis, or use `transfer`"
                )

    @cached_property
    def _fast(self) -> list[tuple[tuple[Step, ...], list[tuple[str, tuple[str, ...], slice]]]]:
        """Folded chains, each with its targets' names, classes and places among its outputs."""
        chains, fast = list(self.chains.items()), []
        for steps, numbers in folded([c.steps for _, c in chains], self.checks.rows.shape[1]):
            targets, stop = [], 0
            for name, chain in (chains[number] for number in numbers):
                start, stop = stop, stop + (len(chain.classes) or 1)
                targets.append((name, chain.classes, slice(start, stop)))
            fast.append((steps, targets))
        return fast

    def predict(
        self, spectrum: Spectrum, *, dry: Spectrum | None = None, earlier: Sequence[Readings] = ()
    ) -> Prediction:
        """Give the values of a spectrum, with the whole verdict on them.

        `earlier` holds the readings of the rows before this one, oldest first.
        """
        prediction = self.estimate(spectrum, dry=dry, earlier=earlier)
        self.check_amounts(prediction)
        return prediction

    def check_amounts(self, prediction: Prediction) -> None:
        """Judge the final amounts, after any correction: impossible values, and their total."""
        self.verdict.check_amounts(prediction)

    def refusal(self, reasons: list[str]) -> Prediction:
        """Give the prediction in which every target is `bad`."""
        statuses: dict[str, Status] = dict.fromkeys(self.chains, "bad")
        return Prediction("bad", list(reasons), statuses=statuses, units=dict(self.units))

    @np.errstate(all="ignore")
    def estimate(
        self, spectrum: Spectrum, *, dry: Spectrum | None = None, earlier: Sequence[Readings] = ()
    ) -> Prediction:
        """Do all that `predict` does, except `check_amounts`."""
        measured = y = row = inputs = NO_CHANNELS
        doubts = spectrum.doubts
        try:
            if len(self.axis):
                measured = self._measured(spectrum)
                y = row = self._transferred(measured)
            if self.needs_dry:
                row = relative(y, self._dry(dry), self.signal)
                doubts += (
                    tuple(f"in the dry spectrum, {each}" for each in dry.doubts) if dry else ()
                )
            if self.readings.names:
                inputs, held = self.readings.row(spectrum.readings, earlier)
                row, doubts = np.concatenate([row, inputs]), (*doubts, *held)
        except InputError as error:
            return self.refusal([str(error), *spectrum.doubts])

        values: dict[str, Any] = dict.fromkeys(self.chains)
        outputs = {}
        for steps, targets in self._fast:
            output = run(steps, row[None])[0]
            numbers = output.tolist()
            if not math.isfinite(sum(numbers)):
                reason = "no value can be calculated: the spectrum is flat, or passes no light"
                return self.refusal([reason, *doubts])
            for name, classes, place in targets:
                outputs[name] = scores = output[place]
                values[name] = classes[scores.argmax()] if classes else numbers[place.start]
        prediction = Prediction("good", [], values, units=dict(self.units))
        self.verdict.judge(y, inputs, outputs, prediction, measured)
        for doubt in doubts:
            prediction.doubt(doubt)
        return self.refusal(prediction.reasons) if prediction.status == "bad" else prediction

    def predict_all(
        self, spectra: Iterable[Spectrum], dry: Spectrum | None = None
    ) -> list[Prediction]:
        """In order of time: a model with lags reads the earlier rows of the same point."""
        histories: dict[str | None, deque[Readings]] = defaultdict(lambda: deque(maxlen=self.lags))
        predictions = []
        for spectrum in spectra:
            earlier = histories[spectrum.point]
            predictions.append(self.predict(spectrum, dry=dry, earlier=earlier))
            earlier.append(spectrum.readings)
        return predictions

    def _measured(self, spectrum: Spectrum) -> Floats:
        y = self._align(spectrum)
        if not math.isfinite(y.dot(y)):
            read = np.any(list(self.reads.values()), axis=0)
            if self.signal == "absorbance":
                y = np.where((y == np.inf) & ~read, OPAQUE, y)
            if not math.isfinite(y.dot(y)):
                at = self.axis[np.nan_to_num(np.abs(y), nan=np.inf).argmax()]
                raise InputError(f"the spectrum has no usable {self.signal} at {at:g} {self.unit}")
        return y

    def _transferred(self, y: Floats) -> Floats:
        return run(self.transfer, y[None])[0] if self.transfer else y

    def _dry(self, dry: Spectrum | None) -> Floats:
        if dry is None:
            raise InputError("the model needs this specimen's dry spectrum, and none has been set")
        try:
            return self._transferred(self._measured(dry))
        except InputError as error:
            raise InputError(f"the dry spectrum does not fit: {error}") from None

    def revised(self, **changes: Any) -> "Model":
        """A new version with some fields replaced, and check outputs to match."""
        model = replace(self, **changes)
        model.checks = checks_for(model.chains, model.checks.rows)
        model.name = self.name
        return model

    @np.errstate(all="ignore")
    def check(self) -> None:
        """Its fast form must give what its steps gave when it was made, and the rest must run."""
        checks, outputs = self.checks, {}
        for steps, targets in self._fast:
            found = run(steps, checks.rows)
            for name, _, place in targets:
                outputs[name] = found[0, place]
                if not np.abs(found[:, place] - checks.outputs[name]).max() <= checks.slack[name]:
                    raise InputError(
                        f"it does not reproduce its check spectra for {name!r}. "
                        "Restore it from a copy, or train it again."
                    )
        y, inputs = np.split(checks.rows[0], [len(self.axis)])
        trial = Prediction("good", values=dict.fromkeys(outputs, 0.0))
        self.verdict.judge(self._transferred(y), inputs, outputs, trial, y)

    def save(self, path: Path | str) -> None:
        path = Path(path)
        self.check()
        write_whole(path, zipped(self._members or pack(self)))
        self.name = path.stem


@np.errstate(all="ignore")
def checks_for(chains: dict[str, Chain], rows: Floats) -> Checks:
    outputs, slack = {}, {}
    nudged = rows * (1 + 1e-14 * np.cos(np.arange(rows.size).reshape(rows.shape)))
    for name, chain in chains.items():
        outputs[name] = output = run(chain.steps, rows)
        rounding = np.abs(run(chain.steps, nudged) - output).max()
        slack[name] = float(1e-7 * np.abs(output).max() + 100 * rounding + 1e-12)
    return Checks(rows, outputs, slack)


def relative(spectra: Floats, dry: Floats, signal: str | None) -> Floats:
    """What the specimen has gained since it was dry, in the same signal."""
    return spectra - dry if signal == "absorbance" else spectra / dry


def check_replaceable(path: Path) -> None:
    """A model may replace an older model, but not, by a slip of the hand, a table."""
    if not path.is_file() or not path.stat().st_size or path.suffix == ".model":
        return
    if not zipfile.is_zipfile(path) or not zipfile.Path(path, INDEX).exists():
        raise InputError(f"{path}: it exists, and is not a model. Choose another name.")


def load_model(path: Path | str) -> Model:
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path}: no such model file. Check the path, or make one with `train`.")
    try:
        model, members = unpack(path)
        if not isinstance(model, Model):
            raise TypeError("it holds no model")
        model.check()
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except Exception as error:  # damage can show itself anywhere in zip, JSON or NumPy
        raise InputError(
            f"{path}: not a model file, or damaged ({error}). "
            "Restore it from a copy, or train it again."
        ) from error
    model.name = path.stem
    model._members = members
    return model

"""A trained model: what the daemon loads and runs. It needs NumPy alone."""

import math
from collections.abc import Iterable, Sequence
from contextvars import copy_context
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, cast, overload

import numpy as np
from numpy.typing import ArrayLike, NDArray

from specvigil.analysis.alignment import Alignment
from specvigil.analysis.batching import FEWEST_IN_BATCH, in_batches
from specvigil.analysis.chains import Chain, Checks, FoldedChains, Outputs, checks_for
from specvigil.analysis.classes import natural_order
from specvigil.analysis.dead_channels import filled, in_words
from specvigil.analysis.inputs import Inputs, Readings
from specvigil.analysis.intake import NO_FAULT, Batch, Intake
from specvigil.analysis.model_file import INDEX, digest, pack, stored, unpack, zipped
from specvigil.analysis.prediction import Prediction
from specvigil.analysis.steps import Step, Variables, run, trace
from specvigil.analysis.verdict import constants
from specvigil.analysis.verdict.outputs import Interval
from specvigil.analysis.verdict.verdict import Verdict
from specvigil.common.errors import InputError
from specvigil.common.files import write_whole
from specvigil.common.quantities import Quantity, Status
from specvigil.spectra.spectrum import Floats, Spectrum

Origin = Literal["trained", "imported"]

INCALCULABLE = "no value can be calculated: the spectrum is flat, or passes no light"

# Faulty spectra give numbers that are not finite, which the verdict judges. NumPy keeps its warning
# settings in the context, and running in a copy of this one is far quicker than `np.errstate`.
with np.errstate(all="ignore"):
    _NO_WARNINGS = copy_context()


@stored("model")
@dataclass(eq=False)
class Model:
    """Turns spectra and readings into values, and says how far each can be trusted."""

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
        """The start of the hash of all that the model holds."""
        return digest((self._members or pack(self))[INDEX])[:8]

    @property
    def targets(self) -> list[str]:
        """The names of what it predicts."""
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
        """The names of the readings that it needs."""
        return list(self.readings.names)

    @property
    def optional_inputs(self) -> list[str]:
        """The names of the readings that it uses where a sample has them."""
        return []

    @property
    def reads_blanks(self) -> bool:
        """Whether it can tell an empty cell from one that holds a sample."""
        return bool(self.verdict.spectrum and self.verdict.spectrum.space.blank is not None)

    @property
    def lags(self) -> int:
        """How many earlier rows of readings it needs."""
        return self.readings.history

    @cached_property
    def reads(self) -> dict[str, NDArray[np.bool_]]:
        """For each target, which channels lie behind its variables."""
        columns = Variables.of(self.axis, self.readings.labels)
        return {n: trace(chain.steps, columns).cover(self.axis) for n, chain in self.chains.items()}

    @property
    def variables(self) -> dict[str, list[float]]:
        """For each target, the positions of the channels that it reads."""
        return {name: self.axis[read].tolist() for name, read in self.reads.items()}

    @cached_property
    def align(self) -> Alignment:
        """`align(spectrum)` gives its values on the model's axis, or raises InputError."""
        return Alignment(self.axis, self.unit, self.signal)

    @cached_property
    def _intake(self) -> Intake:
        # A transfer was learnt from interpolated spectra, and its error was measured on them.
        align = self.align
        if not self.transfer:
            align = replace(align, check_interpolation=self._check_interpolation)
        read = np.any(list(self.reads.values()), axis=0)
        fills = self.verdict.fills_dead_channels
        spectrum, inputs = np.split(self.checks.rows[0], [len(self.axis)])
        return Intake(align, self.readings, self.needs_dry, read, fills, spectrum, inputs)

    def _check_interpolation(self, errors: Floats) -> None:
        """Refuse an axis from which interpolating would move the check spectra's values."""
        rows, channels = self.checks.rows.copy(), len(self.axis)
        padded = np.pad(rows[:, :channels], ((0, 0), (2, 2)), "reflect", reflect_type="odd")
        rows[:, :channels] += errors * np.diff(padded, 4)
        if moved := self._moved_by(rows, constants.INTERPOLATION_SHARE):
            raise InputError(
                "the spectrum's channels lie between the model's, and its bands are too narrow "
                f"to interpolate for {moved[0]}: measure on its axis, or use `transfer`"
            )

    def _moved_by(self, rows: Floats, share: float) -> list[str]:
        """List the targets that these altered check rows move by over `share` of their error."""
        moved = []
        for name, chain in self.chains.items():
            outputs, verdict = self.checks.outputs[name], self.verdict.targets[name]
            room = verdict.half_width if isinstance(verdict, Interval) else np.ptp(outputs) / 2
            if not np.abs(run(chain.steps, rows) - outputs).max() <= share * room:
                moved.append(name)
        return moved

    @overload
    def predict(
        self, spectrum: Spectrum, *, dry: Spectrum | None = None, earlier: Sequence[Readings] = ()
    ) -> Prediction: ...

    @overload
    def predict(
        self, spectrum: ArrayLike, *, dry: Spectrum | None = None, axis: ArrayLike | None = None
    ) -> Any: ...

    def predict(
        self,
        spectrum: Any,
        *,
        dry: Spectrum | None = None,
        earlier: Sequence[Readings] = (),
        axis: ArrayLike | None = None,
    ) -> Prediction | list[Prediction]:
        """Give the values of a spectrum, with the whole verdict on them.

        `earlier` holds the readings of the rows before this one, oldest first. For an array or a
        DataFrame, see `spectra_of`: one spectrum gives one prediction, and rows give a list.
        """
        if not isinstance(spectrum, Spectrum):
            predictions = self.predict_all(self.spectra_of(spectrum, axis), dry)
            return predictions[0] if np.ndim(spectrum) == 1 else predictions
        [prediction] = _NO_WARNINGS.copy().run(self._estimate, [spectrum], dry, [earlier])
        self.verdict.check_amounts(prediction)
        return prediction

    def spectra_of(self, data: Any, axis: ArrayLike | None = None) -> list[Spectrum]:
        """Read a DataFrame's rows, or an array's, as spectra in the model's unit and signal.

        An array is on the model's axis, unless another is given.
        """
        from specvigil.analysis.frames import spectra_for, table_of  # the daemon needs neither

        table = table_of(data, self.axis if axis is None else axis)
        return spectra_for(table, self.align, self.readings)

    def predict_all(
        self, spectra: Iterable[Spectrum] | ArrayLike, dry: Spectrum | None = None
    ) -> list[Prediction]:
        """Give what `predict` would for each of a series of spectra, but many times faster.

        They are in order of time: a model with lags reads the earlier rows of the same point.
        """
        if hasattr(spectra, "__array__"):
            rows = self.spectra_of(spectra)
        else:
            rows = list(cast(Iterable[Any], spectra))
            if rows and not isinstance(rows[0], Spectrum):
                rows = self.spectra_of(rows)
        predictions = self.estimate_all(rows, dry)
        for prediction in predictions:
            self.verdict.check_amounts(prediction)
        return predictions

    def estimate(
        self, spectrum: Spectrum, *, dry: Spectrum | None = None, earlier: Sequence[Readings] = ()
    ) -> Prediction:
        """Do all that `predict` does, except `check_amounts`."""
        return self.estimate_all([spectrum], dry, [earlier])[0]

    def estimate_all(
        self,
        spectra: Iterable[Spectrum],
        dry: Spectrum | None = None,
        earlier: Iterable[Sequence[Readings]] | None = None,
    ) -> list[Prediction]:
        """Do all that `predict_all` does, except `check_amounts`.

        `earlier` gives each spectrum's own history, for spectra that are not one whole series.
        """
        rows = list(spectra)
        histories = self.readings.histories(rows) if earlier is None else list(earlier)
        if 0 < len(rows) <= FEWEST_IN_BATCH:
            return _NO_WARNINGS.copy().run(self._estimate, rows, dry, histories)
        predictions = []
        with in_batches(len(rows), len(self.axis)) as parts, np.errstate(all="ignore"):
            for part in parts:
                predictions += self._estimate(rows[part], dry, histories[part])
        return predictions

    def check_amounts(self, prediction: Prediction) -> None:
        """Judge the final amounts, after any correction: impossible values, and their total."""
        self.verdict.check_amounts(prediction)

    def refusal(self, reasons: list[str]) -> Prediction:
        """Give the prediction in which every target is `bad`."""
        statuses: dict[str, Status] = dict.fromkeys(self.chains, "bad")
        return Prediction("bad", list(reasons), statuses=statuses, units=dict(self.units))

    @cached_property
    def _all_good(self) -> dict[str, Status]:
        return dict.fromkeys(self.chains, "good")

    def evaluate(self, batch: Batch) -> list[Prediction]:
        """Calculate and judge the values of a batch, all of whose numbers are finite."""
        outputs, good, units = self._outputs(batch), self._all_good, self.units
        predictions = []
        for _ in range(len(batch.spectra)):
            predictions.append(Prediction("good", [], {}, {}, {}, {}, good.copy(), units.copy()))
        incalculable: dict[int, list[str]] = {}
        for name, chain in self.chains.items():
            classes = chain.classes
            for row, numbers in enumerate(outputs[name].tolist()):
                if not math.isfinite(sum(numbers) if classes else numbers[0]):
                    incalculable.setdefault(row, []).append(name)
                elif classes:
                    predictions[row].values[name] = classes[numbers.index(max(numbers))]
                else:
                    predictions[row].values[name] = numbers[0]
        for row, names in incalculable.items():
            predictions[row].refuse(INCALCULABLE, names)
        self.verdict.judge(batch, outputs, predictions, self._outputs)
        return predictions

    @cached_property
    def _folded(self) -> FoldedChains:
        return FoldedChains(self.chains, self.checks.rows.shape[1])

    def _outputs(self, batch: Batch) -> Outputs:
        rows = batch.spectra
        if batch.dry is not None:
            rows = relative(rows, batch.dry, self.signal)
        if batch.inputs.size:
            rows = np.hstack([rows, batch.inputs])
        return self._folded.outputs(rows)

    def _estimate(
        self,
        spectra: Sequence[Spectrum],
        dry: Spectrum | None,
        histories: Sequence[Sequence[Readings]],
    ) -> list[Prediction]:
        """Calculate and judge one batch, with what was wrong with each sample as it came in."""
        batch, faults = self._intake.take(spectra, dry, histories)
        if self.transfer:
            batch.spectra = run(self.transfer, batch.measured)
            batch.dry = None if batch.dry is None else run(self.transfer, batch.dry[None])[0]
        predictions = self.evaluate(batch)
        for row, prediction in enumerate(predictions):
            if row not in faults and INCALCULABLE not in prediction.reasons:
                continue
            fault = faults.get(row, NO_FAULT)
            if fault.refusal is not None:
                prediction = predictions[row] = self.refusal([fault.refusal])
            elif fault.dead is not None:
                self._judge_filled(fault.dead, prediction)
            elif INCALCULABLE in prediction.reasons:
                again = self._intake.without_dark(spectra[row], batch.measured[row])
                if again:
                    [predictions[row]] = self._estimate([again], dry, [histories[row]])
                    continue
            for doubt in fault.doubts:
                prediction.doubt(doubt)
        return predictions

    def _judge_filled(self, dead: NDArray[np.bool_], prediction: Prediction) -> None:
        """Doubt every value, and refuse those that the check spectra show to need the channels."""
        rows, channels = self.checks.rows.copy(), len(self.axis)
        rows[:, :channels] = [filled(self.axis, row, dead) for row in rows[:, :channels]]
        where = in_words(self.axis[dead], self.unit)
        fault = f"the spectrum has no usable {self.signal} in {where}"
        if needing := self._moved_by(rows, 1):
            prediction.refuse(f"{fault}, which {', '.join(needing)} cannot do without", needing)
        if prediction.values:
            prediction.doubt(f"{fault}, so that was filled in from the channels beside it")

    def revised(self, **changes: Any) -> "Model":
        """Give a new version with some fields replaced, and check outputs to match."""
        model = replace(self, **changes)
        model.checks = checks_for(model.chains, model.checks.rows)
        model.name = self.name
        return model

    @np.errstate(all="ignore")
    def check(self) -> None:
        """Refuse a model that no longer gives what it gave for its check rows, or cannot run."""
        spectra, inputs = np.hsplit(self.checks.rows, [len(self.axis)])
        for name, found in self._outputs(Batch(spectra, spectra, inputs)).items():
            if not np.abs(found - self.checks.outputs[name]).max() <= self.checks.slack[name]:
                raise InputError(
                    f"it does not reproduce its check spectra for {name!r}. "
                    "Restore it from a copy, or train it again."
                )
        self.evaluate(Batch(spectra[:1], run(self.transfer, spectra[:1]), inputs[:1]))

    @np.errstate(all="ignore")
    def example(self) -> Prediction:
        """Give the result of its first check row, which shows the diagnostics that it has."""
        spectra, inputs = np.hsplit(self.checks.rows[:1], [len(self.axis)])
        return self.evaluate(Batch(spectra, spectra, inputs))[0]

    def save(self, path: Path | str) -> None:
        """Write the model file, whole or not at all."""
        path = Path(path)
        self.check()
        write_whole(path, zipped(self._members or pack(self)), "model")
        self.name = path.stem


def relative(spectra: Floats, dry: Floats, signal: str | None) -> Floats:
    """Give what the specimen has gained since it was dry, in the same signal."""
    return spectra - dry if signal == "absorbance" else spectra / dry


def load_model(path: Path | str) -> Model:
    """Read a model file, and check that it still gives what it gave when it was made."""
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

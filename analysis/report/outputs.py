"""The files that training writes beside the model: its report, and its numbers as CSV."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from specvigil.analysis.fitting.parallel import one_thread
from specvigil.analysis.inspection import tables
from specvigil.analysis.inspection.importance import importance
from specvigil.analysis.report.page import csv_text
from specvigil.analysis.report.training import write_report
from specvigil.analysis.training.training import Trained
from specvigil.common.errors import InputError
from specvigil.common.files import check_output, write_whole

# How each file starts. One that starts otherwise is the user's own, and is never replaced.
HEADERS = {
    "samples.csv": "id,table,part,target,",
    "importance.csv": "target,variable,from,",
    "coefficients.csv": "target,quantity,",
    "features.csv": "id,training_table,",
}


@dataclass(frozen=True)
class TrainingOutputs:
    """Where the report and the folder of CSV files go, if they are wanted."""

    report: Path | None = None
    csv: Path | None = None

    def check(self, others: Sequence[Path | None]) -> None:
        """Refuse, before training, a file that cannot be written or is one of the `others`."""
        if self.report:
            check_output(self.report, others, "web page")
        if not self.csv:
            return
        if not self.csv.is_dir():
            check_output(self.csv, [*others, self.report])
            if self.csv.exists():
                raise InputError(f"{self.csv}: it is a file. Name a folder for the CSV files.")
            return
        for name, header in HEADERS.items():
            check_output(path := self.csv / name, others)
            if path.is_file() and not path.read_bytes().startswith(header.encode()):
                raise InputError(f"{path}: training did not write it. Choose another folder.")

    def write(self, trained: Trained) -> None:
        """Write the report and the CSV files that are wanted."""
        importances, texts = {}, {}
        with one_thread():
            if calibration := trained.calibration:
                for name, fitted in calibration.targets.items():
                    importances[name] = importance(calibration.plan.samples, fitted)
                texts["samples.csv"] = csv_text(tables.sample_rows(calibration, trained.model))
                texts["importance.csv"] = csv_text(tables.importance_rows(importances))
                texts["coefficients.csv"] = csv_text(tables.coefficient_rows(calibration))
            if self.report:
                write_report(self.report, trained, importances, texts)
            if self.csv and calibration:
                self.csv.mkdir(exist_ok=True)
                for name, text in texts.items():
                    write_whole(self.csv / name, text.encode())
                features = b"".join(tables.feature_lines(calibration))
                write_whole(self.csv / "features.csv", features)

"""Files that earlier releases wrote. Add a sample for each new kind of part; never remake one."""

import json
import re
import zipfile
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

from specvigil.analysis.model import load_model
from specvigil.analysis.model_file import INDEX, KINDS, MODULES
from specvigil.spectra.spectrum import Spectrum

SAMPLES = Path(__file__).with_name("samples")
RESULTS = json.loads((SAMPLES / "results.json").read_text())


@pytest.mark.parametrize("name", RESULTS)
def test_an_old_model_gives_its_old_results(name):
    model = load_model(SAMPLES / name)
    assert model.version == RESULTS[name]["version"]
    for case in RESULTS[name]["cases"]:
        spectrum, dry = (
            y and Spectrum(model.axis, np.array(y), model.unit, model.signal)
            for y in (case["y"], case["dry"])
        )
        spectrum.readings = case["readings"]
        found, expected = model.predict(spectrum, dry=dry, earlier=case["earlier"]), case["result"]
        assert found.status == expected["status"]
        assert found.statuses == expected.get("statuses", found.statuses)
        # A library's fit and an ONNX graph work in single precision.
        room = 1e-3 if name.startswith(("library", "onnx")) else 1e-6
        assert found.values == pytest.approx(expected["values"], abs=room)
        assert found.probabilities == pytest.approx(expected["probabilities"], abs=1e-4)
        assert found.diagnostics == pytest.approx(expected["diagnostics"], rel=0.01, abs=0.01)
        for target, interval in expected["intervals"].items():
            assert found.intervals[target] == pytest.approx(
                interval, abs=1e-6 if "-1." in name else 1e-3
            )


@pytest.mark.parametrize("name", RESULTS)
def test_saving_a_loaded_model_keeps_its_version(name, tmp_path):
    load_model(SAMPLES / name).save(tmp_path / name)
    assert load_model(tmp_path / name).version == RESULTS[name]["version"]


def test_the_samples_hold_every_kind_of_part():
    indexes = "".join(zipfile.Path(SAMPLES / name, INDEX).read_text() for name in RESULTS)
    for module in MODULES.values():
        import_module(module)
    assert set(KINDS) <= set(re.findall(r'"@": "(.*?)"', indexes))

import json

import numpy as np
import pytest

from specvigil.common.errors import InputError
from specvigil.spectra.read import holds_table, read_spectra
from specvigil.spectra.table import read_table

UNITS = {"NANOMETERS": "nm", "1/CM": "1/cm", "not stated (range suggests nm)": None}


def test_every_file_reads_to_its_known_values(shared):
    folder = shared / "vendor_files"
    for name, known in json.loads((folder / "expected.json").read_text()).items():
        spectra = read_spectra(folder / name)
        first = spectra[0]
        assert len(spectra) == known.get("n_spectra", 1), name
        assert first.x.size == first.y.size == known["n_points"], name
        # One reference value was made by adding up a rounded step.
        slack = 0.01 if "TESTSPEC" in name else 1e-9
        assert first.x[[0, -1]] == pytest.approx([known["first_x"], known["last_x"]], 1e-8, slack)
        assert first.y[[0, -1]] == pytest.approx([known["first_y"], known["last_y"]], 1e-9), name
        unstated = name.endswith(("BB_PF21_4.txt", ".csv"))
        assert first.unit == (None if unstated else UNITS.get(known["x_unit"], known["x_unit"]))
        assert first.id == known.get("first_name", first.id)
        assert holds_table(folder / name) == name.endswith(".csv")
        if "first_time" in known:
            assert first.time.replace(tzinfo=None).isoformat() == known["first_time"]


def test_half_a_file_is_refused_wherever_it_states_its_extent(shared, save):
    folder = shared / "vendor_files"
    for name in json.loads((folder / "expected.json").read_text()):
        if name.endswith(("BB_PF21_4.txt", ".dpt", ".csv")):
            continue
        content = (folder / name).read_bytes()
        path = save(content[: len(content) // 2 + 1], (folder / name).name)
        with pytest.raises(InputError, match=path.name):
            read_spectra(path)


def test_compressed_and_plain_forms_agree(shared):
    plain, packed, squeezed, bruker1, bruker2 = (
        read_spectra(shared / "vendor_files/jcamp" / name)[0]
        for name in ("BRUKAFFN.DX", "BRUKPAC.DX", "BRUKSQZ.DX", "BRUKER1.JCM", "BRUKER2.JCM")
    )
    assert np.array_equal(plain.y, packed.y)
    assert np.array_equal(plain.y, squeezed.y)
    # One measurement, saved as percent transmittance and as absorbance.
    assert (bruker1.signal, bruker1.percent) == ("transmittance", True)
    assert np.abs(bruker1.y.clip(0) / 100 - 10**-bruker2.y).max() < 1e-3


def test_a_negative_spc_exponent(shared):
    spectrum = read_spectra(shared / "vendor_files/spc/m_evenz.spc")[0]
    assert spectrum.y[80] == pytest.approx(0.0156033, rel=1e-5)


def test_a_file_of_many_spectra_is_a_table(shared):
    table = read_table(shared / "vendor_files/foss/VALK10.NIR")
    assert (table.y.shape, table.ids[0], table.unit) == ((203, 1050), "T1D0AM", "nm")


def test_a_real_table_equals_numpys_reading(shared):
    path = shared / "data/corn/corn_m5.csv"
    table, plain = read_table(path), np.loadtxt(path, delimiter=",", skiprows=1)
    assert np.array_equal(table.y, plain[:, 5:])
    assert np.array_equal(table.numbers("oil"), plain[:, 2])

import numpy as np
import pytest

from specvigil.common.errors import InputError
from specvigil.spectra.units import convert_axis, convert_signal

pytestmark = pytest.mark.filterwarnings("error")


def test_nanometres_and_wavenumbers():
    x = np.array([1000.0, 2500.0])
    assert convert_axis(x, "nm", "1/cm").tolist() == [10000, 4000]
    assert convert_axis(x, "1/cm", "nm").tolist() == [10000, 4000]
    assert convert_axis(x, "nm", "nm") is x


@pytest.mark.parametrize("ratio", ["reflectance", "transmittance"])
def test_ratios_and_absorbance(ratio):
    assert convert_signal(np.array([0.1, 1]), ratio, "absorbance").tolist() == [1, 0]
    assert convert_signal(np.array([10.0]), ratio, "absorbance", percent=True).tolist() == [1]
    assert convert_signal(np.array([50.0]), ratio, ratio, percent=True).tolist() == [0.5]
    assert convert_signal(np.array([2.0]), "absorbance", ratio) == pytest.approx([0.01])
    assert not np.isfinite(convert_signal(np.array([0, -0.1]), ratio, "absorbance")).any()


@pytest.mark.parametrize(
    ("convert", "source", "target"),
    [
        (convert_axis, "Raman shift 1/cm", "1/cm"),
        (convert_axis, None, "nm"),
        (convert_signal, "counts", "absorbance"),
        (convert_signal, "reflectance", "transmittance"),
        (convert_signal, None, "absorbance"),
    ],
)
def test_nothing_else_is_converted(convert, source, target):
    with pytest.raises(InputError, match=f"cannot be converted to {target}"):
        convert(np.ones(2), source, target)

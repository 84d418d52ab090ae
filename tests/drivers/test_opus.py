import numpy as np
import pytest
from pydantic import ValidationError

from specvigil.drivers.driver import InstrumentError, SampleError
from specvigil.drivers.opus import CURES
from specvigil.simulators.laboratory import Laboratory
from support.instruments import make_driver, opened


@pytest.fixture
def opus(tmp_path):
    with Laboratory(tmp_path).build("opus") as simulator:
        yield simulator


@pytest.mark.parametrize(
    ("signal", "block"), [("absorbance", "AB"), ("transmittance", "TR"), ("counts", "ScSm")]
)
def test_a_spectrum_keeps_the_order_and_scale_of_opus_and_its_file_is_unloaded(opus, signal, block):
    with opened(opus, signal=signal, scans=4, resolution=1.0) as driver:
        spectrum = driver.acquire()
    assert (spectrum.x[0], spectrum.x[-1], spectrum.signal) == (6500, 2000, signal)
    np.testing.assert_allclose(spectrum.y, opus.measured[-1][block][::-1], rtol=1e-7)
    assert not opus.files


def test_a_candidate_background_replaces_that_of_opus_only_once_adopted(opus):
    old = opus.background
    with opened(opus) as driver:
        candidate = driver.measure_reference("reference")  # by mistake, with gas in the cell
        assert candidate.signal == "counts"
        assert opus.background is old
        assert driver.acquire().exposure == candidate.exposure
        opus.view = "reference"
        driver.measure_reference("reference")
        driver.adopt_reference("reference")
        assert opus.background is not old
        assert abs(np.median(driver.acquire().y)) < 0.01


def test_without_a_background_the_instrument_stays_open_to_take_one(opus):
    opus.background = None
    with opened(opus) as driver:
        with pytest.raises(SampleError, match="Take a background"):
            driver.acquire()
        driver.measure_reference("reference")
        driver.adopt_reference("reference")
        assert driver.acquire().signal == "absorbance"
    assert not opus.files


def test_every_error_reply_is_quoted_with_its_cure(opus):
    with opened(opus) as driver:
        for reply, cure in CURES.items():
            opus.refusals["COMMAND_LINE" if "ID" in reply else "READ_DATA"] = reply
            with pytest.raises(InstrumentError) as raised:
                driver.acquire()
            assert reply in str(raised.value)
            assert cure in str(raised.value)
            assert not opus.files


def test_a_read_error_in_place_of_the_last_ok_voids_the_spectrum(opus):
    opus.faults.spoil = lambda data, fault: data[:-3] + b"Error Reading File\n" if fault else data
    opus.faults.pending.append("garbage")
    with opened(opus) as driver, pytest.raises(InstrumentError, match="Error Reading File"):
        driver.acquire()


def test_a_warning_is_advice_and_an_error_stops_the_spectra(opus):
    with opened(opus) as driver:
        assert driver.advice() is None
        opus.status = 1
        driver.acquire()
        assert "warning" in driver.advice()
        for opus.status, message in ((2, "instrument error"), (-1, "no spectrometer")):
            with pytest.raises(InstrumentError, match=message):
                driver.acquire()


def test_a_restart_of_opus_between_polls_goes_unnoticed(opus):
    with opened(opus) as driver:
        driver.acquire()
        opus.power_up()
        assert len(driver.acquire().y) == 4501


@pytest.mark.parametrize("name", ["a'.xpm", "a\r\nb", "a.xpm\n", "a}", "a%20b", "光.xpm", ""])
def test_a_name_cannot_break_out_of_its_command(opus, name):
    with pytest.raises(ValidationError):
        make_driver(opus.settings() | {"experiment": name})


def test_ordinary_windows_names_pass(opus):
    with opened(opus, experiment_folder=r"C:\Program Files (x86)\Données, 2") as driver:
        assert len(driver.acquire().y) == 4501

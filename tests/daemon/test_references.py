from datetime import timedelta

import numpy as np
import pytest

from specvigil.common.errors import InputError
from specvigil.config.station import ReferenceSettings
from specvigil.daemon.processing.references import NoReferenceError, References
from specvigil.daemon.records import now
from specvigil.spectra.spectrum import Spectrum
from support.command import eventually
from support.patched import AXIS, PATCHED, steer
from support.station import Station


def counts(level, hours=0):
    return Spectrum(AXIS, np.full(61, level), "nm", "counts", time=now() - timedelta(hours=hours))


def references(hours=0, signal="reflectance"):
    kept = {"dark": counts(100.0), "reference": counts(2100.0, hours)}
    return References(ReferenceSettings(signal=signal), ("dark", "reference"), kept)


def test_counts_become_a_ratio_or_an_absorbance():
    assert references().apply(counts(300.0)).y == pytest.approx(0.1)
    assert references(signal="absorbance").apply(counts(300.0)).y == pytest.approx(1.0)


def test_an_old_reference_is_doubted_and_then_refused():
    assert not references(23).apply(counts(300.0)).doubts
    assert "25.0 hours old" in references(25).apply(counts(300.0)).doubts[0]
    with pytest.raises(NoReferenceError, match="hours old"):
        references(49).apply(counts(300.0))


def test_a_slightly_dimmer_lamp_passes_and_a_grey_sample_or_stray_light_does_not():
    assert references().objection("reference", counts(1950.0)) is None
    assert "50% as bright" in references().objection("reference", counts(1100.0))
    assert "light" in references().objection("dark", counts(600.0))


@pytest.fixture
def station(tmp_path, syrup):
    instrument = {"name": "probe", "driver": "puppet", "strings": "do", "interval": 0.02}
    instrument |= {"models": [syrup.model], "reference": {"signal": "absorbance"}}
    return Station(tmp_path, instrument=[instrument])


def start(station):
    return station.start(command=PATCHED, cwd=station.path.parent)


def reads(station, sugar):
    return eventually(
        lambda: abs(station.latest("probe").get("values", {}).get("sugar", -9) - sugar) < 1
    )


def test_references_on_command(tmp_path, station):
    with start(station):
        assert "no dark" in eventually(lambda: station.latest("probe"))["reasons"][0]
        station.command("reference", "--dark")
        station.command("reference")
        steer(tmp_path / "do", "absorb 0.3")
        reads(station, 30)

        assert "differs from the last one" in station.command("reference", status=2).stderr
        assert eventually(lambda: station.alarm("reference"))["active"]
        station.kill()
        start(station)
        reads(station, 30)

        steer(tmp_path / "do", "absorb 0.3 100ms")
        eventually(lambda: "other settings" in "".join(station.latest("probe")["reasons"]))
        assert station.latest("probe")["values"] == {}
        steer(tmp_path / "do", "absorb 0.3")
        assert "forced" in station.ask("reference", force=True)
        reads(station, 0)
        assert not station.alarm("reference")["active"]

        steer(tmp_path / "do", "fail")
        with pytest.raises(InputError, match="fail"):
            station.ask("reference")


def test_a_crash_in_mid_purge_ends_the_purge_before_any_value(
    tmp_path, station, mosquitto, subscriber
):
    instrument, purge = station.tables["instrument"][0], "specvigil/lab/probe/purge"
    reference = {"signal": "absorbance", "settle": 600}
    scheduled = instrument | {"reference": reference | {"schedule": "* * * * *"}}
    station.write(instrument=[scheduled], mqtt={"url": mosquitto.url})
    with start(station):
        steer(tmp_path / "clock", 118 - now().second)
        eventually(lambda: subscriber.on(purge), 90)
        station.kill()
        before = len(station.export())
        station.write(instrument=[instrument | {"reference": reference}])
        start(station)
        eventually(lambda: not subscriber.on(purge)[-1]["wanted"])
        eventually(lambda: "displace" in str(station.status()["instruments"]["probe"]["health"]))
    assert len(station.export()) == before


@pytest.mark.parametrize("confirmed", [True, False])
def test_a_scheduled_reference_waits_for_a_fresh_confirmation(
    tmp_path, station, mosquitto, subscriber, confirmed
):
    topic = "specvigil/lab/probe"
    subscriber.client.publish(f"{topic}/purged", "true", qos=1, retain=True).wait_for_publish()
    reference = {"signal": "absorbance", "schedule": "* * * * *", "settle": 0}
    reference["purge_timeout"] = 60 if confirmed else 1
    instrument = station.tables["instrument"][0] | {"reference": reference}
    station.write(instrument=[instrument], mqtt={"url": mosquitto.url})
    with start(station):
        # To just before the next minute, by a step large enough to be noticed.
        steer(tmp_path / "clock", 118 - now().second)
        eventually(lambda: subscriber.on(f"{topic}/event/purge"), 90)
        if confirmed:
            eventually(lambda: station.health("probe") == "function_check")
            before = station.counts()["results"]
            eventually(lambda: subscriber.on(f"{topic}/health")[-1]["code"] == 2)
            assert station.counts()["results"] == before
            subscriber.client.publish(f"{topic}/purged", "true")
        eventually(lambda: not subscriber.on(f"{topic}/event/purge")[-1]["wanted"])
        assert confirmed or "no purge was confirmed" in station.alarm("reference")["message"]
    taken = [e for e in station.export("--kind", "audit") if e["action"] == "reference"]
    assert [entry["who"] for entry in taken] == ["schedule"] * confirmed

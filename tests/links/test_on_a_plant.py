"""The links of a gas analyser that switches streams and checks itself."""

import math

import pytest

from specvigil.simulators.manifold import STREAM_MEANS
from support.command import eventually
from support.modbus import Plc
from support.opcua import visit
from support.plant import SPAN, STREAMS, Plant
from support.servers import free_port, listening


def test_each_stream_has_its_own_values_and_bottle_gas_reaches_none(tmp_path):
    modbus, opcua = free_port(), free_port()
    share = {"name": "share", "instrument": "cell1", "formula": "methane", "unit": "%"}
    average = {"name": "mean", "instrument": "cell1", "value": "share", "period": 5}
    values = [
        {"address": 100 + 4 * number, "instrument": "cell1", "value": "share", "point": stream}
        for number, stream in enumerate(STREAMS)
    ]
    coils = [{"address": 0, "action": "check", "instrument": "cell1", "check": "span"}]
    outputs = [
        {"kind": "modbus", "port": modbus, "values": values, "coils": coils},
        {"kind": "opcua", "port": opcua},
    ]
    true = {
        stream: pytest.approx(means[0] / 1e4, abs=1.5) for stream, means in STREAM_MEANS.items()
    }
    with Plant(tmp_path) as plant:
        station = plant.set_up(stream=[{"name": name} for name in STREAMS], check=[SPAN])
        station.write(derived=[share], output=outputs)
        with station:
            plc = Plc(modbus)
            for value in values:
                eventually(lambda value=value: plc.number(value["address"]) == true[value["point"]])
            eventually(lambda: listening(opcua))
            station.write(average=[average])
            station.ask("reload")
            assert plc.write_coil(0, True)
            while not plant.journalled("check"):
                number = plc.number(104)
                assert math.isnan(number) or number == true["stream2"]
            assert plant.journalled("check")[0]["outcome"] == "passed"

            eventually(lambda: plc.number(104) == true["stream2"])
            station.ask("maintenance", on=True)
            names = ["cell1/stream2/share", "cell1/stream3/mean_coverage", "cell1/DeviceHealth"]
            url = f"opc.tcp://127.0.0.1:{opcua}"
            (found,) = visit({"url": url, "folder": tmp_path / "pki", "read": names})
        assert [found[name]["status"] for name in names] == [*["BadOutOfService"] * 2, "Good"]
        assert found["cell1/DeviceHealth"]["value"] == 2
        means = [result for result in plant.journalled() if "mean" in result["values"]]
        assert means
        assert all(result["values"]["mean"] == true[result["point"]] for result in means)
    station.command("shift-report", "--output", tmp_path / "shift.html")
    assert "cell1, span, methane" in (tmp_path / "shift.html").read_text("utf-8")

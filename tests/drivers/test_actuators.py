"""What every actuator promises: `move` returns only when the device is there."""

import json
from contextlib import suppress

import pytest
from paho.mqtt.publish import single
from pydantic import ValidationError

from specvigil.drivers.actuators.registry import BUILT_IN
from specvigil.drivers.broker import Broker, Subscription
from specvigil.drivers.driver import InstrumentError
from specvigil.simulators.device import SocketPort
from specvigil.simulators.faults import SUDDEN
from specvigil.simulators.manifold import VALVES, Manifold
from specvigil.simulators.modbus import SimulatedValves
from specvigil.simulators.scene import stopwatch
from support.instruments import make_actuator


class MqttValves:
    """Switches the manifold on command, and reports, retained, which valve is open."""

    def __init__(self, broker, manifold, wrap=str):
        self.broker, self.manifold, self.wrap = broker, manifold, wrap

    def settings(self):
        topics = {"command_topic": "valves/set", "confirmation_topic": "valves/state"}
        mqtt = {"url": self.broker.url}
        return {"driver": "mqtt", "mqtt": mqtt, "positions": list(VALVES), **topics}

    def report(self, text):
        single("valves/state", self.wrap(text), 1, True, "127.0.0.1", self.broker.port)

    def obey(self, message):
        for valve in VALVES:
            self.manifold.switch(valve, valve == message.payload.decode())
        self.report("+".join(sorted(self.manifold.open_valves)))

    def __enter__(self):
        self.listener = Subscription(Broker(url=self.broker.url), ["valves/set"], self.obey)
        return self

    def __exit__(self, *_):
        self.listener.close()


@pytest.fixture
def manifold():
    return Manifold(stopwatch())


@pytest.fixture(params=["modbus", "modbus-rtu", "mqtt"])
def device(request, manifold):
    if request.param == "mqtt":
        return MqttValves(request.getfixturevalue("mosquitto"), manifold)
    return SimulatedValves(SocketPort(), manifold, rtu=request.param == "modbus-rtu")


@pytest.fixture
def connect():
    actuators = []

    def opened(device, **keys):
        actuators.append(make_actuator(device.settings() | keys))
        actuators[-1].close()
        assert actuators[-1].open()
        return actuators[-1]

    yield opened
    for actuator in actuators:
        actuator.close()


def test_every_built_in_actuator_is_in_this_suite():
    assert set(BUILT_IN) == {"modbus", "mqtt"}


def test_it_reaches_each_position_and_only_a_move_moves_it(device, manifold, connect):
    with device:
        actuator = connect(device)
        assert manifold.open_valves == {"stream1"}
        assert list(actuator.positions(actuator.settings)) == list(VALVES)
        assert 0 < actuator.deadline < 3600
        for position in ("span", "span", "stream2"):
            actuator.move(position)
            assert manifold.open_valves == {position}
        with pytest.raises(InstrumentError, match="no position 'vent'"):
            actuator.move("vent")
        actuator.close()
        actuator.close()
        actuator.open()
        assert manifold.open_valves == {"stream2"}
        actuator.move("zero")
        assert manifold.open_valves == {"zero"}


@pytest.mark.parametrize("stuck", ["stream1", "span"])
def test_a_stuck_valve_fails_the_move_until_it_is_mended(device, manifold, connect, stuck):
    with device:
        manifold.cause("stuck", stuck)
        with pytest.raises(InstrumentError, match="confirm"):
            (hasty := connect(device, move_timeout=0.2)).move("span")
        hasty.close()
        manifold.cause("mend")
        connect(device).move("span")
        assert manifold.open_valves == {"span"}


def test_a_device_that_has_gone_fails_the_move(device, connect):
    with device:
        actuator = connect(device, move_timeout=0.2)
    with pytest.raises(InstrumentError, match="Check"):
        actuator.move("span")


def test_coils_break_before_they_make_and_never_make_beside_a_valve_stuck_open(manifold, connect):
    with SimulatedValves(SocketPort(), manifold) as device:
        actuator = connect(device, move_timeout=0.2)
        actuator.move("zero")
        actuator.move("stream1")
        actuator.move("stream1")
        closed = [valve for valve, on in device.writes if not on]
        assert closed == ["stream1", "zero"]
        assert list(device.writes)[2:4] == [("zero", False), ("stream1", True)]
        manifold.cause("stuck", "stream1")
        with pytest.raises(InstrumentError, match="feedback input 0 stays on"):
            actuator.move("span")
        assert manifold.open_valves == {"stream1"}


def test_a_pattern_of_coils_is_set_and_other_coils_are_left_alone(manifold, connect):
    with SimulatedValves(SocketPort(), manifold) as device:
        actuator = connect(device, positions={"both": [3, 4], "shut": []}, feedback={})
        actuator.move("both")
        assert manifold.open_valves == {"stream1", "purge", "zero"}
        actuator.move("shut")
        assert manifold.open_valves == {"stream1"}


def test_a_coil_that_the_plc_overrules_fails_the_move(manifold, connect):
    manifold.switch = lambda valve, on: None
    with (
        SimulatedValves(SocketPort(), manifold) as device,
        pytest.raises(InstrumentError, match="coil 0 stays on"),
    ):
        connect(device, feedback={}, move_timeout=0.1).move("span")


@pytest.mark.parametrize("rtu", [False, True])
def test_through_every_fault_of_the_wire_a_move_that_returns_is_true(manifold, connect, rtu):
    with SimulatedValves(SocketPort(), manifold, rtu) as device:
        device.faults.delay = 0.5
        actuator = connect(device, timeout=0.3, break_time=0)
        for fault, position in zip(SUDDEN, VALVES * 2, strict=False):
            device.faults.pending.append(fault)
            for _ in range(20):
                with suppress(InstrumentError):
                    actuator.open()
                    actuator.move(position)
                    break
            assert manifold.open_valves == {position}, fault


def test_a_retained_or_earlier_confirmation_is_not_trusted(mosquitto, manifold, connect):
    device = MqttValves(mosquitto, manifold)
    device.report("span")
    actuator = connect(device, move_timeout=0.5)
    with pytest.raises(InstrumentError, match="nothing came"):
        actuator.move("span")
    with device:  # a retained command would reach it now
        patient = connect(device)
        assert manifold.open_valves == {"stream1"}
        patient.move("zero")
    with pytest.raises(InstrumentError, match="nothing came"):
        actuator.move("zero")


def test_a_position_can_have_its_own_text_and_be_confirmed_in_json(mosquitto, manifold, connect):
    with MqttValves(mosquitto, manifold, lambda text: json.dumps({"at": text})) as device:
        connect(device, positions={"nitrogen": "purge"}, key="at").move("nitrogen")
    assert manifold.open_valves == {"purge"}


COILS = {"driver": "modbus", "host": "a", "positions": {"a": [0], "b": [1]}}
TOPICS = {"driver": "mqtt", "mqtt": {"url": "mqtt://a"}, "positions": ["a"], "command_topic": "a"}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (COILS | {"feedback": {"a": [0]}}, "same names"),
        (COILS | {"feedback": {"a": [0], "b": [0]}}, "another position's"),
        (COILS | {"positions": {"a": []}}, "no position has a coil"),
        (TOPICS | {"confirmation_topic": "a"}, "confirm itself"),
    ],
)
def test_settings_that_could_confirm_a_wrong_position_are_refused(keys, message):
    with pytest.raises(ValidationError, match=message):
        make_actuator(keys)

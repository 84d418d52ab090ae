import pytest
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.reasoncodes import ReasonCode

from specvigil.common.errors import InputError
from specvigil.drivers.broker import Broker
from support.instruments import make_driver


@pytest.mark.parametrize("key", ["password_file", "password_env"])
@pytest.mark.parametrize("secret", ["hunter2", "hunter2/x", "hunter2" * 99, "hunter2\t"])
def test_a_secret_typed_in_place_of_its_file_or_variable_reaches_no_message(key, secret):
    with pytest.raises((InputError, ValueError)) as refusal:
        Broker.model_validate({"url": "mqtt://a", "username": "me", key: secret}).client()
    assert "hunter2" not in str(refusal.value)
    assert key in str(refusal.value)


@pytest.mark.parametrize(
    ("code", "cure"), [(0x9A, "retained"), (0x9B, "QoS 1"), (0x86, "password"), (0x84, "3.1.1")]
)
def test_a_refusal_gets_the_cure_for_its_reason(code, cure):
    message = Broker(url="mqtt://a").refusal(ReasonCode(PacketTypes.CONNACK, identifier=code))
    assert cure in message
    assert ("password" in message) == (cure == "password")


def test_a_windows_path_between_double_quotes_is_refused_with_its_cure():
    with pytest.raises(ValueError, match="'single' quotes"):
        make_driver({"driver": "folder", "path": "D:\nir\fruit"})

import os
import uuid

import pytest
from hypothesis import settings

from support.needs import SHARED, missing
from support.servers import InfluxDB, Mosquitto, Subscriber

# Test processes share the cores, so each keeps its arithmetic on one.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# They start hundreds of commands, each of which would compile the source again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    return SHARED if SHARED.is_dir() else missing("the reference data in ../shared")


@pytest.fixture(scope="session")
def syrup(tmp_path_factory):
    """A small made-up calibration, with its models."""
    from support.syrup import Syrup

    return Syrup(tmp_path_factory.mktemp("syrup"))


@pytest.fixture
def mosquitto(tmp_path):
    with Mosquitto(tmp_path / "mosquitto") as server:
        yield server


@pytest.fixture
def subscriber(mosquitto):
    with Subscriber(mosquitto.port) as listener:
        yield listener


@pytest.fixture(scope="session")
def influx(tmp_path_factory):
    with InfluxDB(tmp_path_factory.mktemp("influx")) as server:
        yield server


@pytest.fixture
def database(influx):
    name = f"test{uuid.uuid4().hex}"
    influx.query(f"CREATE DATABASE {name}")
    return name

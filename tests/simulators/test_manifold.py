import math
from types import SimpleNamespace

import pytest

from specvigil.common.errors import InputError
from specvigil.simulators.manifold import FLUSH_SECONDS, SPAN_GAS, Manifold


@pytest.fixture
def time():
    return SimpleNamespace(now=0.0)


@pytest.fixture
def manifold(time):
    return Manifold(lambda: time.now)


def select(manifold, valve):
    for energised in manifold.energised:
        manifold.switch(energised, False)
    manifold.switch(valve, True)


def test_the_old_gas_carries_over_and_is_flushed_out(manifold, time):
    before = manifold.ppm()["methane"]
    select(manifold, "zero")
    assert manifold.ppm()["methane"] == before
    time.now += FLUSH_SECONDS
    assert manifold.ppm()["methane"] == pytest.approx(before / math.e)
    select(manifold, "span")
    time.now += 30 * FLUSH_SECONDS
    assert {gas: round(ppm) for gas, ppm in manifold.ppm().items() if ppm > 1} == SPAN_GAS


def test_a_leak_spoils_the_zero_gas_and_shows_on_no_switch(manifold, time):
    manifold.cause("leak", "span")
    select(manifold, "zero")
    time.now += 30 * FLUSH_SECONDS
    assert manifold.ppm()["methane"] == pytest.approx(SPAN_GAS["methane"] / 11)
    assert manifold.open_valves == {"zero"}


@pytest.mark.parametrize("trouble", ["empty", "no-flow", "stuck"])
def test_with_no_flow_the_cell_keeps_its_gas(manifold, time, trouble):
    before = manifold.ppm()
    manifold.cause(trouble, "span")
    select(manifold, "span")
    time.now += 1000
    assert (manifold.flow(), manifold.ppm()) == (0, before)
    manifold.cause("mend")
    assert manifold.flow() == 1


def test_the_light_meets_as_many_molecules_as_the_pressure_gives(manifold):
    manifold.pressure_kpa /= 2
    assert manifold.ppm()["co2"] == pytest.approx(manifold.cell_ppm()["co2"] / 2)
    with pytest.raises(InputError, match="needs a valve"):
        manifold.cause("leak")

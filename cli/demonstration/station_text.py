"""The demo's station file."""

from collections.abc import Mapping

from specvigil.cli.demonstration.retrain import model_path
from specvigil.simulators.device import Simulator
from specvigil.simulators.laboratory import toml_table
from specvigil.simulators.manifold import FLUSH_SECONDS, SPAN_GAS, STREAM_MEANS
from specvigil.simulators.training import APPLE_SCANS

FIRST_WORDS = "# Written by `specvigil demo`."
HEADING = f"{FIRST_WORDS} Its instruments and its models' training are simulated.\n"
SIMULATORS = {"rock": "xds", "balance": "balance", "gas": "opus", "fruit": "usb2000-serial"}
SPEED = 80  # a rock wets in 75 s
KEYS: dict[str, dict[str, object]] = {
    "rock": {"interval": 0.2, "settle": 0.1, "water_bands": False},
    "balance": {"interval": 0.5},
    "gas": {},
    "fruit": {"average": APPLE_SCANS, "reference": {"signal": "reflectance", "max_age": 3e7}},
}
BOTTLE = {"schedule": "*/2 * * * *", "tolerance": {"methane": 4000}}
STREAMS: dict[str, object] = {
    "interval": 0.5,
    "readings": [],
    "sampling": {"actuator": "valves", "settle": 8 * FLUSH_SECONDS / SPEED},
    "stream": [{"name": name, "scans": 2} for name in STREAM_MEANS],
    "check": [
        {"name": "zero", "kind": "zero", "position": "zero", **BOTTLE},
        {"name": "span", "kind": "span", "position": "span", **BOTTLE}
        | {"values": {"methane": SPAN_GAS["methane"]}},
    ],
}
ALARMS: list[dict[str, object]] = [
    {"name": "rock-saturated", "instrument": "rock", "value": "stage", "kind": "class"}
    | {"classes": ["saturated"], "point": "high", "priority": "medium"},
    {"name": "methane-high", "instrument": "gas", "value": "methane", "kind": "high"}
    | {"limit": 46, "deadband": 1, "unit": "%"},
]


def station_text(
    simulators: Mapping[str, Simulator], servers: Mapping[str, dict[str, object]]
) -> str:
    """Write the station, with an instrument for each simulator and a table for each server."""
    tables = [
        toml_table("[station]", {"name": "demo", "data_dir": "demo-state"}),
        toml_table("[journal]", {"max_size_mb": 200}),
    ]
    for name, simulator in simulators.items():
        models = [] if name == "balance" else [str(model_path(name))]
        keys = {"name": name, **simulator.settings(), **KEYS[name], "models": models}
        tables.append(toml_table("[[instrument]]", keys))
    tables += [toml_table("[[alarm]]", alarm) for alarm in ALARMS]
    tables += [toml_table(f"[{name}]", keys) for name, keys in servers.items()]
    return "\n".join([HEADING, *tables])


def streams_text(ftir: Simulator, valves: Simulator) -> str:
    """Write an analyser that switches among three streams, and has zero and span checks."""
    cell = {"name": "streams", **ftir.settings(), **STREAMS, "models": [str(model_path("gas"))]}
    actuator = {"name": "valves", **valves.settings(), "rest": "stream1"}
    return "\n".join(["", toml_table("[[instrument]]", cell), toml_table("[[actuator]]", actuator)])

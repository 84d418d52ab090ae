"""The station at a glance, for `specvigil status`, the page and the demo."""

import time
from typing import TYPE_CHECKING

from specvigil.daemon.records import Body, now, stamp

if TYPE_CHECKING:
    from specvigil.daemon.service import Daemon

STUCK = 10.0  # seconds without a round of the recorder
LISTS = {"result": "results", "shadow": "shadows", "reading": "readings"}


def status(daemon: "Daemon") -> Body:
    instruments: dict[str, Body] = {
        name: {"driver": plan.settings.driver, "health": None, "stages": []}
        | {plural: [] for plural in LISTS.values()}
        for name, plan in daemon.plan.instruments.items()
    }
    alarms = []
    for record in daemon.bulletin.present.records():
        instrument = instruments.get(record.instrument) if record.json else None
        if record.kind == "alarm" and record.json:
            alarms.append(record.body)
        elif instrument and record.kind == "health":
            instrument["health"] = record.body
        elif instrument and record.kind in LISTS:
            instrument[LISTS[record.kind]].append(record.body)
    for name, watch in list(daemon.recorder.watches.items()):
        if name in instruments:
            instruments[name]["stages"] = watch.stages()
    return {
        "station": daemon.bulletin.station,
        "time": stamp(now()),
        "moving": time.monotonic() - daemon.recorder.moved_at < STUCK,
        "instruments": instruments,
        "alarms": alarms,
        "counts": daemon.upkeep.counts(),
    }

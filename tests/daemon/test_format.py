"""Journals of every released format must open whole. The samples are never made again."""

import gzip
import json
from pathlib import Path

import pytest

from specvigil.daemon.journal import format
from specvigil.daemon.journal.reader import JournalReader, Span
from specvigil.daemon.outputs.influx.line_protocol import line
from specvigil.daemon.state import DRY_SPECTRA
from support.command import eventually
from support.station import Station

SAMPLES = Path(__file__).with_name("samples")


def as_json(spectrum):
    [saved] = DRY_SPECTRA.change("line", to=spectrum).values()
    return saved


@pytest.mark.parametrize("version", range(1, format.VERSION + 1))
def test_a_released_journal_opens_whole_and_goes_on(
    tmp_path, syrup, mosquitto, subscriber, version
):
    held = json.loads((SAMPLES / f"journal-{version}.json").read_text(encoding="utf-8"))
    rule = {"name": "sweet", "instrument": "line", "value": "sugar", "kind": "high", "limit": -9}
    tables = {"instrument": [syrup.instrument()], "alarm": [rule], "mqtt": {"url": mosquitto.url}}
    station = Station(tmp_path, **tables)
    station.data_dir.mkdir()
    packed = (SAMPLES / f"journal-{version}.db.gz").read_bytes()
    (station.data_dir / format.FILE).write_bytes(gzip.decompress(packed))

    with station:
        eventually(lambda: station.latest("line").get("id") == "s79")
        assert station.alarm("sweet")["state"] == "acknowledged"
        assert not station.alarm("journal-damaged")

    with JournalReader(station.data_dir) as reader:
        records = reader.after(0, len(held["records"]))
        assert [[r.time, r.kind, r.instrument, r.subject, r.body] for r in records] == held[
            "records"
        ]
        assert all(line(record) for record in records)
        spectra = [as_json(each.spectrum) for _, each in reader.measurements(Span())]
        assert json.loads(json.dumps(spectra[: len(held["spectra"])])) == held["spectra"]
        state = reader.state()
    assert {key: state[key] for key in held["state"]} == held["state"]
    assert DRY_SPECTRA.entries(state, "line")
    [pair] = station.export("--kind", "laboratory")
    assert (pair["label"], pair["target"], pair["laboratory"]) == ("s1", "sugar", 10.5)
    results = station.export()
    assert [result["seq"] for result in results] == list(range(1, len(results) + 1))
    eventually(lambda: subscriber.on("specvigil/lab/+/result/#") == results)

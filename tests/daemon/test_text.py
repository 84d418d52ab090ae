"""Users' text stays text, in lines, topics and tables."""

import csv
import io

from hypothesis import given
from hypothesis import strategies as st

from specvigil.config.station import Influx
from specvigil.daemon.outputs.fields import value_fields
from specvigil.daemon.outputs.influx.line_protocol import line
from specvigil.daemon.outputs.influx.sink import InfluxSink
from specvigil.daemon.present import Present
from specvigil.daemon.records import Record, subject, to_json
from support.command import eventually
from support.station import Station
from support.syrup import replay, write_table

AWKWARD = st.text(st.sampled_from(' ,="\\\n\r\t#+/%_a水\x00\u2028'), min_size=1, max_size=8)


def test_whatever_the_names_influxdb_stores_one_whole_point(influx, database):
    sink = InfluxSink(Influx(url=influx.url, bucket=database), Present("lab"))
    sink.open()
    times = iter(range(1, 10_000))

    @given(
        AWKWARD,
        AWKWARD | st.sampled_from(["time", "seq", "model"]),
        AWKWARD,
        st.floats(allow_nan=False, allow_infinity=False),
    )
    def stores(point, target, sample, value):
        time = next(times)
        body = {"seq": time, "point": point, "id": sample, "values": {target: value}}
        body |= {"status": "good", "reasons": []}
        sink.write([Record(1, time, "result", "i", "", to_json(body))])
        (row,) = influx.query(f"SELECT * FROM result WHERE time = {time}", database)
        row = {name: cell for name, cell in row.items() if cell is not None}
        assert (row.pop("time"), row.pop("seq")) == (time, time)
        assert row.pop("id") == sample.replace("\n", " ").replace("\r", " ")
        assert row.pop("point") == point or set(point) & set("\\\n\r\t\x00")
        assert (row.pop("status"), row.pop("reasons")) == ("good", "")
        ((name, stored), (_, status)) = sorted(row.items(), key=lambda cell: len(cell[0]))
        assert (float(stored), status) == (value, "good")
        assert name == value_fields([target])[target].value or set(target) & set("\\\n\r\t\x00")

    stores()
    sink.close()
    assert influx.query("SHOW MEASUREMENTS", database) == [{"name": "result"}]


def test_a_value_that_is_not_finite_is_left_out_and_the_rest_written():
    body = to_json({"status": "good", "reasons": [], "values": {"a": float("nan"), "b": 1.2}})
    fields = 'status="good",reasons="",b=1.2,a_status="good",b_status="good"'
    assert line(Record(1, 5, "reading", "i", "", body)) == f"reading {fields} 5"


@given(st.text(min_size=1), st.text(min_size=1))
def test_any_name_is_one_topic_level_of_its_own(one, other):
    level = subject(one)
    assert level.count("/") == 1
    assert level.isprintable()
    assert not set(level) & set("+#")
    assert (level == subject(other)) == (one == other)


def test_awkward_points_and_samples_come_through(tmp_path, syrup, mosquitto, subscriber):
    points = ["=cmd()", 'top/#, "left"\n水']
    table = write_table(tmp_path / "run.csv", [10, 20], point=points)
    instrument = replay(table, models=[syrup.model])
    with Station(tmp_path, instrument=[instrument], mqtt={"url": mosquitto.url}) as station:
        eventually(lambda: len(subscriber.on("specvigil/lab/line/result/sugar/+")) == 2)
    assert [r["point"] for r in subscriber.on("specvigil/lab/line/result/sugar/+")] == points
    rows = list(csv.DictReader(io.StringIO(station.command("export").stdout)))
    assert [row["point"] for row in rows] == ["'=cmd()", points[1]]
    assert float(rows[1]["sugar_low"]) < float(rows[1]["sugar"]) < float(rows[1]["sugar_high"])

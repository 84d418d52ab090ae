"""The script that a chemist would write instead: chemotools, paho and influxdb-client, no journal.

Prints its spectra a second, and its first values. `benchmarks.station` runs it.
"""

import json
import sys
import time

import paho.mqtt.client as mqtt
from influxdb_client import InfluxDBClient, Point
from threadpoolctl import threadpool_limits

from benchmarks.calibration import gas
from benchmarks.calibration_peers import with_chemotools

COUNT = 4000


def main(port, url):
    _, predict, _ = with_chemotools(gas("train").y, gas("train").numbers("methane"))
    spectra, values = gas("test").y, []
    broker = mqtt.Client(mqtt.CallbackAPIVersion.VERSION2)
    broker.connect("127.0.0.1", int(port))
    broker.loop_start()
    with threadpool_limits(1), InfluxDBClient(url, org="-") as database:
        began = time.perf_counter()
        with database.write_api() as writer:  # batches in the background; closing waits for it
            for seq in range(COUNT):
                value, t2, q = (each.item() for each in predict(spectra[seq % len(spectra), None]))
                result = {"seq": seq, "methane": value, "t2": t2, "q": q}
                sent = broker.publish("script/result", json.dumps(result), qos=1)
                point = {"measurement": "result", "fields": result, "time": time.time_ns()}
                writer.write("script", record=Point.from_dict(point))
                values.append(value)
            sent.wait_for_publish()
        rate = COUNT / (time.perf_counter() - began)
    print(json.dumps([rate, values[: len(spectra)], COUNT]))


if __name__ == "__main__":
    main(*sys.argv[1:])

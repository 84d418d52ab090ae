"""Journals that already hold a backlog, made without running a daemon."""

from datetime import timedelta

from specvigil.analysis.model import load_model
from specvigil.daemon.events import Result
from specvigil.daemon.journal.writer import Journal
from specvigil.daemon.present import Present
from specvigil.daemon.publisher import Publisher
from specvigil.daemon.records import now
from specvigil.spectra.table import read_table


def write_backlog(station, syrup, count):
    """Results of the instrument `old`, one a second until now, that no sink has had."""
    station.data_dir.mkdir()
    publisher = Publisher(Journal(station.data_dir), Present("lab"))
    model, began = load_model(syrup.model), now() - timedelta(seconds=count)
    predictions = model.predict_all(read_table(syrup.table).describe("nm", "absorbance").spectra())
    for n in range(count):
        prediction, taken = predictions[n % len(predictions)], began + timedelta(seconds=n)
        result = Result("old", prediction, model.name, model.version, f"s{n}", time=taken)
        publisher.publish_result(result, None, None)
        if n % 5000 == 0:
            publisher.release()
    publisher.journal.close()

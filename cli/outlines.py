"""Tells the dashboards what a station's instruments and models will write to InfluxDB."""

from specvigil.config.grafana.results import InstrumentOutline, ModelOutline, ValueOutline
from specvigil.daemon.outputs.fields import value_fields
from specvigil.daemon.outputs.influx.line_protocol import key
from specvigil.daemon.processing.attached_readings import RecentReadings
from specvigil.daemon.processing.instrument import Instrument
from specvigil.daemon.station import LoadedInstrument


def _stored(field: str) -> str:
    """Give a field's name as InfluxDB stores it, without the backslashes that escape it."""
    return key(field).replace("\\", "")


def _model(instrument: LoadedInstrument, name: str) -> ModelOutline:
    quantities = [entry.quantity for entry in instrument.catalogue if entry.model == name]
    fields = value_fields(quantity.name for quantity in quantities)
    values = []
    for quantity in quantities:
        own = fields[quantity.name]
        limits = [
            rule.limit
            for rule in instrument.rules
            if (rule.model, rule.value) == (name, quantity.name)
            and rule.kind in ("high", "low")
            and rule.limit is not None
        ]
        stored = map(_stored, (own.value, own.low, own.high, own.status))
        values.append(ValueOutline(quantity, limits, *stored))
    computed = all(model.name != name for model in instrument.models)
    periods = (each.settings.period for each in instrument.averages if each.model == name)
    return ModelOutline(name, values, computed, next(periods, 0))


def outline(instrument: LoadedInstrument) -> InstrumentOutline:
    """Gather what the dashboards need to know of an instrument, from its catalogue."""
    models = dict.fromkeys(e.model for e in instrument.catalogue if e.model and not e.shadow)
    reads_no_spectra = instrument.models and not any(len(m.axis) for m in instrument.models)
    return InstrumentOutline(
        instrument.settings,
        [_model(instrument, name) for name in models],
        Instrument(instrument, RecentReadings()).patience(),
        bool(reads_no_spectra or instrument.driver.readings),
    )

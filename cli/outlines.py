"""Tells the dashboards what a station's instruments and models will write to InfluxDB."""

from specvigil.analysis.model import Model
from specvigil.config.grafana.results import InstrumentOutline, ModelOutline
from specvigil.daemon.instrument import Instrument
from specvigil.daemon.plan import InstrumentPlan
from specvigil.daemon.readings import RecentReadings
from specvigil.daemon.records import value_field
from specvigil.daemon.sinks.line_protocol import key


def _model(model: Model) -> ModelOutline:
    # InfluxDB stores a name without the backslashes that escape it in a line.
    fields = {name: key(value_field(name)).replace("\\", "") for name in model.targets}
    return ModelOutline(model.name, model.about.get("recipe", ""), fields, model.classes)


def outline(plan: InstrumentPlan) -> InstrumentOutline:
    of_readings = bool(plan.models) and not any(len(model.axis) for model in plan.models)
    return InstrumentOutline(
        plan.settings,
        [_model(model) for model in plan.models],
        Instrument(plan, RecentReadings()).patience(),
        of_readings or plan.settings.driver in ("balance", "sensors"),
    )

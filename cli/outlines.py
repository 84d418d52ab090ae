"""Tells the dashboards what a station's instruments and models will write to InfluxDB."""

from specvigil.analysis.model import Model
from specvigil.config.grafana.results import InstrumentOutline, ModelOutline
from specvigil.daemon.loading import InstrumentPlan
from specvigil.daemon.outputs.influx.line_protocol import key
from specvigil.daemon.processing.attached_readings import RecentReadings
from specvigil.daemon.processing.pipeline import Instrument
from specvigil.daemon.records import value_field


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

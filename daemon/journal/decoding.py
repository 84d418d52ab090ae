"""Turns the journal's records, of any release, back into typed events."""

from datetime import datetime

from specvigil.analysis.prediction import Prediction
from specvigil.daemon.events import (
    ALARM_KEYS,
    CHECK_KEYS,
    NONPROCESS,
    RUN_KEYS,
    AlarmChange,
    Audit,
    CheckResult,
    Event,
    Health,
    MaintenanceChange,
    Purge,
    Result,
    RunChange,
    StageChange,
)
from specvigil.daemon.records import Body, Record


def prediction_in(body: Body) -> Prediction:
    """The values in a result's JSON. Format 1 had one status for them all, and no units."""
    return Prediction(
        body["status"],
        body["reasons"],
        body["values"],
        body.get("intervals", {}),
        body.get("probabilities", {}),
        body.get("diagnostics", {}),
        statuses=body.get("statuses", {}),
        units=body.get("units", {}),
    )


def decode_result(record: Record) -> Result:
    """The result, shadow result or reading that a record holds."""
    body = record.body
    return Result(
        record.instrument,
        prediction_in(body),
        body.get("model"),
        body.get("model_version"),
        body["id"],
        body.get("point"),
        body.get("shadow", False),
        body.get("simulated", False),
        body.get("seq"),
        body.get("purpose"),
        run=body.get("run"),
        time=datetime.fromisoformat(body["time"]),
    )


def decode(record: Record) -> Event:
    """The event that a record holds. Counts are of their moment, and are never read back."""
    if record.kind in ("result", "shadow", "reading", NONPROCESS):
        return decode_result(record)
    body, instrument = record.body, record.instrument
    time = datetime.fromisoformat(body["time"])
    match record.kind:
        case "stage":
            keys = ("model", "target", "point", "from", "to", "certain", "run")
            return StageChange(instrument, *map(body.get, keys), time=time)  # type: ignore[arg-type]
        case "run":
            return RunChange(instrument, **{key: body[key] for key in RUN_KEYS}, time=time)
        case "alarm":
            return AlarmChange(instrument, **{key: body[key] for key in ALARM_KEYS}, time=time)
        case "health":
            return Health(
                instrument, body["state"], body["reasons"], body["missed_polls"], time=time
            )
        case "purge":
            return Purge(instrument, body["wanted"], time=time)
        case "maintenance":
            return MaintenanceChange(instrument, body["on"], body["who"], time=time)
        case "check":
            return CheckResult(instrument, **{key: body[key] for key in CHECK_KEYS}, time=time)
        case "audit":
            return Audit(instrument, body["who"], body["action"], body["detail"], time=time)
    raise ValueError(f"a record of {record.kind} cannot be decoded")

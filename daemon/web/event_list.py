"""Which of the journal's records are events that someone would look back for, and their words."""

import re
import sqlite3
from collections.abc import Sequence
from typing import Literal, get_args

from specvigil.config.station import DAEMON
from specvigil.daemon.journal.lookup import JournalLookup
from specvigil.daemon.journal.reader import Span
from specvigil.daemon.records import Body, Record

Topic = Literal["alarm", "stage", "health", "check", "model", "doubt", "action"]
TOPICS: dict[str, Topic] = {
    "alarm": "alarm",
    "stage": "stage",
    "health": "health",
    "check": "check",
    "result": "doubt",
    "reading": "doubt",
    "audit": "action",
}
ALARM_WORDS = {
    "unacknowledged": "rose",
    "acknowledged": "was acknowledged",
    "returned": "cleared",
    "normal": "is back to normal",
    "shelved": "is shelved",
}
FIGURES = re.compile(r"[-+]?\d[\d.,e+-]*")


def topic(record: Record) -> Topic | None:
    """Under which filter a record is listed, if it can be an event at all."""
    if record.kind == "audit" and record.body["action"] == "models":
        return "model"
    return TOPICS.get(record.kind)


def condition(record: Record) -> str | None:
    """What a record says of its series: "" if all is well, and None if each one is news.

    Alarms and health are repeated at each heartbeat, and a lasting doubt with each result.
    Figures are left out, as they differ from one repeat to the next.
    """
    if record.kind not in ("alarm", "health", "result", "reading"):
        return None
    body = record.body
    state: str = body.get("state") or body["status"]
    if state in ("good", "normal"):
        return ""
    if record.kind == "alarm":
        return f"{state} {body['active']} {body['message'] if body['latched'] else ''}"
    return FIGURES.sub("", " ".join([state, *body["reasons"]]))


def list_events(
    overview: sqlite3.Connection,
    journal: JournalLookup,
    span: Span,
    topics: Sequence[Topic],
    most: int,
) -> Body:
    """The newest events of an instrument and of the station, and how many each topic has."""
    instrument, since, until = span.values()
    within = "FROM events WHERE instrument = ? AND topic = ? AND time BETWEEN ? AND ?"
    totals, found = dict.fromkeys(get_args(Topic), 0), []
    for each in totals:
        for source in (instrument, DAEMON):
            values = (source, each, since, until)
            totals[each] += overview.execute(f"SELECT count(*) {within}", values).fetchone()[0]
            if each in topics:
                query = f"SELECT time, position, topic, count {within} ORDER BY time DESC LIMIT ?"
                found += overview.execute(query, (*values, most)).fetchall()
    newest = sorted(found, reverse=True)[:most]
    records = {record.position: record for record in journal.at([row[1] for row in newest])}
    events = [
        {"position": position, "topic": about, "count": count} | _described(records[position])
        for _, position, about, count in newest
        if position in records
    ]
    return {"events": events, "totals": totals, "more": sum(totals[t] for t in topics) > most}


def _described(record: Record) -> Body:
    body = record.body
    detail = "; ".join(body.get("reasons", ()))
    match record.kind:
        case "alarm":
            title = f"{body['name']} {ALARM_WORDS[body['state']]}"
            detail = body["message"] if body["active"] else f"It was: {body['message']}"
        case "stage":
            title = f"{body['target']}: {body['from']} → {body['to']}"
            detail = "" if body["certain"] else "No good result bore this out"
        case "health":
            title = body["state"].replace("_", " ").capitalize()
        case "check":
            title, detail = f"{body['name']}: {body['target']} {body['outcome']}", body["message"]
        case "audit":
            title, detail = f"{body['action']}, by {body['who']}", body["detail"]
        case _:
            title = f"{body.get('model') or record.kind}: {body['status']}"
    return {
        "time": body["time"],
        "instrument": record.instrument,
        "point": body.get("point"),
        "title": title,
        "detail": detail,
        "opens": "values" in body,
    }

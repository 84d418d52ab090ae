// The alarms that are not normal, the most urgent first.

import { ask } from "./daemon.js";
import { byId, fill, keep, make, note } from "./dom.js";
import { clock } from "./words.js";

const STATES = ["unacknowledged", "acknowledged", "returned", "shelved"];
const PRIORITIES = ["high", "medium", "low"];
const SHELVES = { 15: "15 minutes", 60: "1 hour", 480: "8 hours", 1440: "24 hours" };
const READ_ONLY = "To acknowledge or shelve, open the link that “specvigil page STATION.toml” prints.";
let refusal = "";

async function act(command, { name, instrument, point }, more) {
  try {
    await ask(command, { alarm: name, instrument, point, ...more });
    refusal = "";
  } catch (error) {
    refusal = `${name}: the daemon did not confirm this (${error.message}).`;
  }
}

function button(label, onclick) {
  return Object.assign(make("button", "", label), { onclick });
}

function shelf(alarm) {
  const choices = Object.entries(SHELVES).map(([minutes, label]) => new Option(label, minutes));
  const select = make("select", "", new Option("Shelve", ""), ...choices);
  select.ariaLabel = `Shelve ${alarm.name}`;
  select.onchange = () => {
    if (select.value) act("shelve", alarm, { minutes: Number(select.value) });
    select.value = "";
  };
  return select;
}

function controls(alarm) {
  if (alarm.shelved_until) return [button("Unshelve", () => act("shelve", alarm, { minutes: 0 }))];
  return [!alarm.acknowledged && button("Acknowledge", () => act("acknowledge", alarm)), shelf(alarm)];
}

function state(alarm) {
  if (alarm.shelved_until) {
    return `${alarm.active ? "active, " : ""}shelved until ${clock(alarm.shelved_until * 1000)}`;
  }
  return alarm.active ? `active, ${alarm.state}` : "back to normal";
}

function row([alarm, operator]) {
  const place = [alarm.instrument, alarm.point].filter(Boolean).join(" at ");
  const title = make("div", "", make("strong", "", alarm.name), make("small", "", `${place} · ${state(alarm)}`));
  return [
    make("span", "priority", alarm.priority),
    make("div", "what", title, make("div", "", alarm.message)),
    operator && make("div", "controls", ...controls(alarm)),
  ];
}

export function showAlarms(status) {
  const rank = (alarm) => STATES.indexOf(alarm.state) * 3 + PRIORITIES.indexOf(alarm.priority);
  const alarms = status.alarms.filter((alarm) => alarm.state !== "normal").sort((a, b) => rank(a) - rank(b));
  const operator = status.role === "operator";
  const rows = keep(byId("alarm-list"), alarms, (a) => [a.instrument, a.name, a.point], () => make("div", ""));
  alarms.forEach((alarm, index) => {
    rows[index].className = `alarm ${alarm.priority} ${alarm.state}`;
    fill(rows[index], [{ ...alarm, time: null }, operator], row);
  });
  byId("alarms").hidden = !alarms.length;
  note(byId("alarm-note"), operator ? refusal : READ_ONLY);
}

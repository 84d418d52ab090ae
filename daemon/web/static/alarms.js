// The alarms that are not normal, the most urgent first. Rows stay in place while someone uses them.

import { command } from "./daemon.js";
import { button, byId, fill, keep, make, note, write } from "./dom.js";
import { askThenAct } from "./form.js";
import { clock } from "./words.js";

const STATES = ["unacknowledged", "acknowledged", "returned", "shelved"];
const PRIORITIES = ["high", "medium", "low"];
const SHELVING_TIMES = [[15, "15 minutes"], [60, "1 hour"], [480, "8 hours"], [1440, "24 hours"]];
const READ_ONLY = "To acknowledge or shelve, open the link that “specvigil page STATION.toml” prints.";
const SETTLE = 4000; // ms after the pointer last moved or pressed here, before rows may move
const identity = ({ name, instrument, point }) => ({ alarm: name, instrument, point });
const key = (alarm) => JSON.stringify(identity(alarm));
let refusal = "";
let shown = [];
let touched = -Infinity;

for (const type of ["pointermove", "pointerdown", "keydown"]) {
  byId("alarms").addEventListener(type, () => { touched = performance.now(); });
}

async function act(name, alarm, more) {
  try {
    await command(name, { ...identity(alarm), ...more });
    refusal = "";
  } catch (error) {
    refusal = `${alarm.name}: the daemon did not confirm this (${error.message}).`;
  }
}

function shelve(alarm) {
  const fields = [{ name: "minutes", label: "For", options: SHELVING_TIMES }];
  askThenAct({ title: `Shelve ${alarm.name}`, advice: "It calls nobody out until the time is up.", verb: "Shelve", fields },
    async ({ minutes }) => { await command("shelve", { ...identity(alarm), minutes: Number(minutes) }); });
}

// Both buttons always keep their places, so that a second click meets nothing new.
function controls(alarm) {
  const acknowledge = button("Acknowledge", () => act("acknowledge", alarm), "primary");
  acknowledge.disabled = alarm.acknowledged || alarm.state === "shelved";
  const shelf = alarm.shelved_until
    ? button("Unshelve", () => act("shelve", alarm, { minutes: 0 }), "shelf")
    : button("Shelve…", () => shelve(alarm), "shelf");
  return [acknowledge, shelf];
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
    make("div", "what", title, make("div", "")),
    operator && make("div", "controls", ...controls(alarm)),
  ];
}

// While someone is at work in the list, rows keep their places and new alarms join at the end.
function inOrder(all) {
  const rank = (alarm) => STATES.indexOf(alarm.state) * 3 + PRIORITIES.indexOf(alarm.priority);
  const calling = all.filter((alarm) => alarm.state !== "normal").sort((a, b) => rank(a) - rank(b));
  if (performance.now() - touched > SETTLE) return calling;
  const now = new Map(all.map((alarm) => [key(alarm), alarm]));
  const held = shown.map((alarm) => now.get(key(alarm))).filter(Boolean);
  return [...new Set([...held, ...calling])];
}

export function showAlarms(status) {
  const operator = status.role === "operator";
  shown = inOrder(status.alarms);
  const rows = keep(byId("alarm-list"), shown, key, () => make("div", ""));
  shown.forEach((alarm, index) => {
    rows[index].className = `alarm ${alarm.priority} ${alarm.state}`;
    fill(rows[index], [{ ...alarm, time: null, message: null }, operator], () => row([alarm, operator]));
    // Apart from the rest, as its figures change often and the buttons must stay.
    write(rows[index].querySelector(".what").lastChild, (alarm.active ? "" : "It was: ") + alarm.message);
  });
  byId("alarms").hidden = !shown.length;
  note(byId("alarm-note"), operator ? refusal : READ_ONLY);
}

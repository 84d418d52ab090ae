// The list of instruments, each with its health and its first value.

import { addressWith, inAddress } from "./address.js";
import { byId, keep, make, write } from "./dom.js";
import { duration, HEALTH, healthOf, statusOf, withUnit } from "./words.js";

const MANY = 8; // with more than these, the list gains a filter, lies across the page, and has the worst health first

export const chosen = (status) => inAddress().get("instrument") ?? Object.keys(status.instruments)[0];

// Its first value and the age of that, or else why there is none.
function headline(instrument, now) {
  const latest = [...instrument.results, ...instrument.readings][0];
  const [name] = Object.keys(latest?.values ?? {});
  if (healthOf(instrument) !== "normal" || !name) return [HEALTH[healthOf(instrument)], ""];
  if (!latest.current || statusOf(latest, name) !== "good") return ["No current value", ""];
  const label = latest.point ? `${latest.point}:` : name;
  return [`${label} ${withUnit(latest, name)}`, `${duration(now - Date.parse(latest.time))} ago`];
}

const entry = ([name]) => make("a", "", make("strong", "", name), make("small", ""), make("small", "age"));

export function showInstruments(status) {
  let instruments = Object.entries(status.instruments);
  const alarmed = new Set(status.alarms.filter((alarm) => alarm.alarming).map((alarm) => alarm.instrument));
  byId("station-view").classList.toggle("many", instruments.length > MANY);
  byId("filter").hidden = instruments.length <= MANY;
  if (instruments.length > MANY) {
    const wanted = byId("filter").value.trim().toLowerCase();
    const rank = ([name, each]) => 2 * Object.keys(HEALTH).indexOf(healthOf(each)) - alarmed.has(name);
    instruments = instruments.filter(([name]) => name.toLowerCase().includes(wanted)).sort((a, b) => rank(a) - rank(b));
  }
  const links = keep(byId("instruments"), instruments, ([name]) => name, entry);
  const shown = chosen(status);
  instruments.forEach(([name, instrument], index) => {
    links[index].className = `health ${healthOf(instrument)}${alarmed.has(name) ? " alarmed" : ""}`;
    links[index].ariaCurrent = name === shown ? "page" : null;
    headline(instrument, Date.parse(status.time)).forEach((text, line) => write(links[index].children[line + 1], text));
    links[index].href = addressWith({ instrument: name, result: null });
  });
}

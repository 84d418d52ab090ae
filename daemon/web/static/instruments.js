// The list of instruments, each with its health and its first value.

import { byId, keep, make, write } from "./dom.js";
import { HEALTH, healthOf, statusOf, withUnit } from "./words.js";

const MANY = 8; // with more than these, the list gains a filter and the ailing come first

export function chosen(status) {
  const name = new URLSearchParams(location.hash.slice(1)).get("instrument");
  return Object.hasOwn(status.instruments, name) ? name : Object.keys(status.instruments)[0];
}

function headline(instrument) {
  const latest = [...instrument.results, ...instrument.readings][0];
  const [name] = Object.keys(latest?.values ?? {});
  if (healthOf(instrument) !== "normal" || !name) return HEALTH[healthOf(instrument)];
  if (!latest.current || statusOf(latest, name) !== "good") return "No current value";
  const label = latest.point ? `${latest.point}:` : name;
  return `${label} ${withUnit(latest, name)}`;
}

function entry([name]) {
  const link = make("a", "", make("strong", "", name), make("small", ""));
  link.href = `#${new URLSearchParams({ instrument: name })}`;
  return link;
}

export function showInstruments(status) {
  let instruments = Object.entries(status.instruments);
  const alarmed = new Set(status.alarms.filter((alarm) => alarm.alarming).map((alarm) => alarm.instrument));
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
    write(links[index].lastChild, headline(instrument));
  });
}

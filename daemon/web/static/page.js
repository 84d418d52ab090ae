// Asks the daemon for its status every second, and says so loudly when it gets none.

import { showAlarms } from "./alarms.js";
import { ask, hasToken, signOut, takeToken } from "./daemon.js";
import { refreshDetail, showDetail } from "./detail.js";
import { byId, fill, make, write } from "./dom.js";
import { chosen, showInstruments } from "./instruments.js";
import { showResult } from "./result.js";
import { clock, duration, HEALTH, healthOf, number, plural } from "./words.js";

const PERIOD = 1000; // ms
const OVERDUE = 6000;
const SINKS = { mqtt: "MQTT", influx: "InfluxDB" };
let status = null;
let answered = null; // by this browser's clock, which may differ from the daemon's

function showSilence(headline, advice) {
  const [strong, rest] = byId("silence").children;
  write(strong, headline);
  write(rest, advice);
  write(byId("contact"), "Not live");
  byId("silence").hidden = false;
  document.body.className = "silent";
  document.title = `NOT LIVE · ${status?.station ?? "specvigil"}`;
}

function showNoAnswer() {
  const age = answered && `Everything below is from ${clock(answered)}, ${duration(Date.now() - answered)} ago.`;
  showSilence("The daemon does not answer.", `${age ?? ""} New alarms will not show here.`);
}

function showLive() {
  const calling = status.alarms.filter((alarm) => alarm.state === "unacknowledged").length;
  write(byId("contact"), `Live · ${clock(status.time)}`);
  byId("silence").hidden = true;
  document.body.className = "live";
  document.title = `${calling ? `${plural(calling, "alarm")} · ` : ""}${status.station} · specvigil`;
}

function showSummary() {
  const states = Object.values(status.instruments).map(healthOf);
  const tally = Object.keys(HEALTH).map((state) => [state, states.filter((s) => s === state).length]);
  const active = status.alarms.filter((alarm) => alarm.alarming).length;
  const shelved = status.alarms.filter((alarm) => alarm.shelved_until).length;
  fill(byId("summary"), [tally, active, shelved], () => [
    ...tally.map(([state, count]) => count && make("span", `health ${state}`, `${count} ${HEALTH[state].toLowerCase()}`)),
    make("span", active ? "alarmed" : "", active ? plural(active, "active alarm") : "No active alarm"),
    shelved && make("span", "", `${shelved} shelved`),
  ]);
}

function showCounts() {
  const { results, journal_bytes: bytes, ...counts } = status.counts;
  const rows = [["Results", number(results)], ["Journal", `${(bytes / 1e6).toFixed(1)} MB`]];
  for (const [name, count] of Object.entries(counts)) {
    const label = name.replace(/^mqtt|^influx/, (sink) => SINKS[sink]).replaceAll("_", " ");
    if (name.endsWith("_connected")) rows.push([label.split(" ")[0], count ? "connected" : "down", !count]);
    else if (name.endsWith("_backlog")) rows.push([label, number(count)]);
    else if (count) rows.push([label, number(count), true]);
  }
  fill(byId("counts"), rows, () =>
    rows.map(([label, value, wrong]) => make("div", wrong ? "wrong" : "", make("dt", "", label), make("dd", "", value))));
}

function show() {
  byId("station-view").hidden = false;
  write(byId("station"), status.station);
  byId("sign-out").hidden = !hasToken();
  showSummary();
  showCounts();
  showAlarms(status);
  showInstruments(status);
  showDetail(status, chosen(status));
  showResult();
}

async function poll() {
  try {
    status = await ask("status");
  } catch (error) {
    if (error.status !== 401) return showNoAnswer();
    return showSilence("This page needs its token.", "Open the link that “specvigil page STATION.toml” prints.");
  } finally {
    setTimeout(poll, PERIOD);
  }
  show();
  answered = Date.now();
  if (status.moving) showLive();
  else showSilence("The daemon is stuck.", "It answers, but records nothing and raises no alarms.");
  refreshDetail();
}

// Warns if the last answer is old, as it is on a phone that has just woken.
function checkAge() {
  if (!document.hidden && document.body.className === "live" && Date.now() - answered > OVERDUE) showNoAnswer();
}

function choose() {
  takeToken();
  if (!status) return;
  show();
  refreshDetail();
}

takeToken();
addEventListener("hashchange", choose);
byId("filter").addEventListener("input", choose);
byId("sign-out").addEventListener("click", signOut);
document.addEventListener("visibilitychange", checkAge);
setInterval(checkAge, PERIOD / 2);
poll();

// The span of the journal that the trends and the events cover.

import { go, inAddress } from "./address.js";
import { byId, fill } from "./dom.js";
import { askThenAct } from "./form.js";
import { clock, localTime } from "./words.js";

const HOURS = [[1, "Last hour"], [12, "Last 12 hours"], [24, "Last 24 hours"], [168, "Last 7 days"], [720, "Last 30 days"]];
const NO_SPAN = { hours: null, since: null, until: null, run: null };
const SHORTEST = 1000; // ms
let drawn = null; // the two ends of the time axis

// { latest: true }, or the times of its ends, either of which may be missing.
export function chosenSpan(now, runs) {
  const keys = inAddress();
  const time = (text) => Date.parse(text) || undefined;
  if (keys.has("run")) {
    const run = runs.find((each) => each.name === keys.get("run"));
    return run ? { since: time(run.began), until: time(run.ended), run } : { latest: true, unknown: "run" };
  }
  if (keys.get("hours") === "all") return {};
  const hours = Number(keys.get("hours"));
  if (hours > 0) return { since: Math.max(0, now - hours * 3600000), until: now, moving: true };
  const [since, until] = [time(keys.get("since")), time(keys.get("until"))];
  return since || until ? { since, until } : { latest: true };
}

export function zoomTo(since, until) {
  const [first, last] = [since, Math.max(until, since + SHORTEST)].map((time) => new Date(Math.max(time, 1)).toISOString());
  go({ ...NO_SPAN, since: first, until: last });
}

function move(left, right) {
  const width = drawn[1] - drawn[0];
  zoomTo(drawn[0] + left * width, drawn[1] + right * width);
}

export const zoomOut = () => move(-1, 1);

function askForTimes() {
  const time = (name, label, at) => ({ name, label, type: "datetime-local", step: 1, required: true, value: localTime(at).slice(0, 19) });
  askThenAct({ title: "Choose times", verb: "Show", fields: [time("since", "From", drawn[0]), time("until", "To", drawn[1])] },
    ({ since, until }) => zoomTo(...[Date.parse(since), Date.parse(until)].sort((a, b) => a - b)));
}

export function showSpan(ends, runs) {
  const keys = inAddress();
  drawn = ends;
  const choices = [
    [{}, "Latest results"],
    ...HOURS.map(([hours, label]) => [{ hours: String(hours) }, label]),
    [{ hours: "all" }, "Whole journal"],
    ...[...runs].reverse().map((run) => [{ run: run.name }, `Run ${run.name}, ${clock(run.began)}`]),
  ].map(([changes, label]) => [JSON.stringify(changes), label]);
  const chosen = JSON.stringify(Object.fromEntries([...keys].filter(([key]) => key in NO_SPAN)));
  if (!choices.some(([changes]) => changes === chosen)) choices.push([chosen, "Chosen times"]);
  fill(byId("span"), [choices, chosen], () => choices.map(([changes, label]) => new Option(label, changes, false, changes === chosen)));
  byId("times").textContent = `${clock(ends[0])} to ${clock(ends[1])}`;
}

byId("span").onchange = ({ target }) => go({ ...NO_SPAN, ...JSON.parse(target.value) });
byId("times").onclick = askForTimes;
byId("earlier").onclick = () => move(-0.8, -0.8);
byId("later").onclick = () => move(0.8, 0.8);
byId("wider").onclick = zoomOut;
byId("narrower").onclick = () => move(1 / 3, -1 / 3);

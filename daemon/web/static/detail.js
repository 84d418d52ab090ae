// One instrument: asks for its present and for the chosen span of its past, and shows them.

import { inAddress } from "./address.js";
import { showCards } from "./cards.js";
import { showControls } from "./controls.js";
import { ask } from "./daemon.js";
import { byId, note, write } from "./dom.js";
import { chosenCount, chosenTopics, showEvents } from "./events.js";
import { chosenSpan, showSpan } from "./span.js";
import { HEALTH, healthOf, isoTimes } from "./words.js";

const PATIENCE = 30000; // ms
const SLOWEST = 60000; // ms between refreshes of a span in which little can change
const LONGEST_REST = 5000; // ms: one answer that was held up must not freeze the trends
const STEPS = 1000; // a span is refreshed when one of this many parts of it has passed
let view = {}; // the chosen instrument's status, and what has been fetched of it
let status = null;

const question = () => JSON.stringify([...inAddress()].filter(([key]) => key !== "result"));

export function showDetail(latest, name) {
  status = latest;
  const known = Object.hasOwn(status.instruments, name);
  byId("instrument-view").hidden = !known;
  note(byId("unknown"), known ? "" : `This station has no instrument “${name}”. Choose one from the list.`);
  if (view.name !== name) view = { name };
  view.instrument = known ? status.instruments[name] : null;
  view.now = Date.parse(status.time);
  if (!known) return;
  const state = healthOf(view.instrument);
  write(byId("instrument"), name);
  write(byId("health"), HEALTH[state]);
  byId("health").className = `health ${state}`;
  write(byId("reasons"), view.instrument.health?.reasons.join("; ") ?? "");
  const models = (view.detail?.models ?? []).map(
    (model) => `${model.name} ${model.version}${model.simulated ? " (trained on simulation)" : ""}`);
  write(byId("models"), [view.instrument.driver, ...models].join(" · "));
  const { run, maintenance } = view.instrument;
  note(byId("doing"), [run && `Run ${run}`, maintenance && "In maintenance"].filter(Boolean).join(" · "));
  byId("past").hidden = !view.past;
  showControls(status, view);
  showCards(view);
}

export async function refreshDetail() {
  const asked = view;
  if (asked.busy || !asked.instrument || document.hidden) return;
  const wanted = question();
  const path = `instruments/${encodeURIComponent(asked.name)}`;
  const due = wanted !== asked.answered || performance.now() >= asked.dueAt;
  const began = performance.now();
  let problem = "";
  asked.busy = true;
  try {
    asked.detail = await ask(path, PATIENCE);
    if (due) await fetchPast(asked, path);
  } catch (error) {
    problem = `The charts are out of date: ${error.message}`;
  }
  asked.busy = false;
  if (asked !== view) return;
  note(byId("detail-note"), problem);
  if (!view.past) return;
  showDetail(status, view.name);
  showCards(view, true);
  if (due && !problem) {
    showPast();
    // A slow computer or a long span is refreshed less often, so that the buttons stay quick.
    const ended = view.span.until < view.now - SLOWEST;
    const step = view.span.latest || view.past.summarised < 1 ? 0 : ended ? SLOWEST : (view.ends[1] - view.ends[0]) / STEPS;
    const rest = Math.min(3 * (performance.now() - began), LONGEST_REST);
    view.dueAt = performance.now() + Math.max(Math.min(step, SLOWEST), rest);
    view.answered = wanted;
    document.dispatchEvent(new Event("drawn"));
  }
  if (wanted !== question()) refreshDetail();
}

async function fetchPast(asked, path) {
  const span = chosenSpan(asked.now, asked.detail.runs);
  // A span that ends now is asked for without its end, as results arrive meanwhile.
  const times = isoTimes(span.moving ? { since: span.since } : span);
  const query = new URLSearchParams({ ...times, latest: Boolean(span.latest), events: chosenCount() });
  for (const topic of chosenTopics()) query.append("topics", topic);
  const past = await ask(`${path}/past?${query}`, PATIENCE);
  if (span.latest) span.since = Date.parse(past.since) || undefined;
  Object.assign(asked, { span, past, ends: axisEnds(span, past.traces, asked.now) });
}

// The ends of the time axis. An open end stretches toward the present, so that silence shows.
function axisEnds({ since, until }, traces, now) {
  const first = since ?? Math.min((until ?? now) - 1000, ...traces.map(({ time }) => time[0]));
  const last = Math.max(first, ...traces.map(({ time }) => time.at(-1)));
  return [first, until ?? Math.max(last, Math.min(now, last + Math.max(last - first, 60000)))];
}

function showPast() {
  const { past, span, ends, detail } = view;
  showSpan(ends, detail.runs);
  showEvents(past);
  note(byId("span-note"), [
    span.run?.notes,
    span.unknown && "The journal has no such run, so these are the latest results.",
    past.summarised < 1 && `The journal is still being read (${Math.floor(100 * past.summarised)} %), so this span may have gaps.`,
    past.thinned && "Thinned to the highest, lowest and doubtful results. Zoom in for all.",
  ].filter(Boolean).join(" "));
}

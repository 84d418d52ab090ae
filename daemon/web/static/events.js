// What happened in the chosen span, the newest first.

import { addressWith, go, inAddress } from "./address.js";
import { button, byId, fill, keep, make, write } from "./dom.js";
import { clock, number } from "./words.js";

const TOPICS = {
  alarm: "Alarms", stage: "Stage changes", health: "Health", check: "Checks", model: "Model changes",
  doubt: "Doubtful results", action: "Actions",
};
const [FIRST, MOST] = [100, 5000]; // events listed

export const chosenTopics = () => (inAddress().get("topic") in TOPICS ? [inAddress().get("topic")] : Object.keys(TOPICS));
export const chosenCount = () => Math.min(MOST, Math.max(FIRST, Math.floor(inAddress().get("events")) || 0));

function row(event) {
  const title = make(event.opens ? "a" : "strong", "", event.title);
  if (event.opens) {
    title.href = addressWith({ result: event.position });
    title.onclick = (click) => { click.preventDefault(); go({ result: event.position }); };
  }
  const place = [event.instrument === "daemon" && "station", event.point && `at ${event.point}`];
  const repeats = event.count > 1 && `and the next ${event.count - 1}`;
  return [
    Object.assign(make("time", "", clock(event.time)), { dateTime: event.time }),
    make("span", `topic of-${event.topic}`, event.topic),
    make("div", "", title, make("small", "", [...place, repeats].filter(Boolean).join(" · ")), make("div", "why", event.detail)),
  ];
}

export function showEvents({ events, totals, more }) {
  const sum = (topics) => topics.reduce((count, topic) => count + totals[topic], 0);
  const chosen = chosenTopics();
  const filters = [[null, "All", sum(Object.keys(TOPICS))], ...Object.entries(TOPICS).map(([topic, label]) => [topic, label, totals[topic]])]
    .map(([topic, label, count]) => ({ topic, label, count, on: topic === (chosen.length > 1 ? null : chosen[0]) }));
  const buttons = keep(byId("topics"), filters, ({ topic }) => topic, ({ topic }) => button("", () => go({ topic, events: null })));
  filters.forEach(({ label, count, on }, index) => {
    write(buttons[index], `${label} ${number(count)}`);
    Object.assign(buttons[index], { ariaPressed: on, hidden: !count && !on });
  });
  const rows = keep(byId("event-list"), events, (event) => event.position, () => make("li", ""));
  events.forEach((event, index) => fill(rows[index], [event, clock(event.time)], () => row(event)));
  const advice = chosenCount() < MOST ? "" : " Choose a shorter span for the rest.";
  const cut = `These are the newest ${number(events.length)} of ${number(sum(chosen))}.${advice}`;
  write(byId("events-note"), more ? cut : events.length ? "" : "Nothing in this span.");
  byId("more-events").hidden = !more || chosenCount() >= MOST;
}

byId("more-events").onclick = () => go({ events: Math.min(MOST, 4 * chosenCount()) });

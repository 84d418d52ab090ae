// One value, with its unit, its status, its age and its spread.

import { make } from "./dom.js";
import { duration, number, statusOf, withUnit } from "./words.js";

// Gathers what is shown of a value. One that is no longer `current` is struck through, and a result
// from the journal has no such key.
export function figure(result, name, now, label, labelClass) {
  const status = statusOf(result, name);
  const interval = result.intervals?.[name];
  const probability = result.probabilities?.[name];
  let spread = probability === undefined ? "" : `probability ${Math.floor(probability * 100)} %`;
  if (interval) spread = interval.map((end) => number(end, interval)).join(" to ");
  const old = result.current === false;
  return {
    label, labelClass, spread,
    value: name in result.values ? withUnit(result, name) : "no value",
    state: old ? "old" : status,
    verdict: old ? `was ${status}` : status,
    age: now ? `${duration(now - Date.parse(result.time))} ago` : "",
    reasons: now && status !== "good" ? result.reasons.join("; ") : "",
  };
}

export function figureNode({ label, labelClass, value, spread, state, verdict, age, stage, reasons }) {
  return make("div", `figure ${state}`,
    label && make("span", labelClass, label),
    make("div", "", make("span", "value", value), make("span", "verdict", verdict)),
    make("small", "spread", spread, make("span", "age", age)),
    // One line, always there, so that the page does not jump as doubts come and go.
    age && Object.assign(make("small", "remark", stage, stage && reasons && " · ", make("span", "doubt", reasons)), { title: reasons }));
}

// A card for each of an instrument's values, then its spectrum and its diagnostics.

import { drawDiagnostics, drawSpectra, drawTrend, seriesClass } from "./charts.js";
import { byId, fill, keep, make, note, write } from "./dom.js";
import { figure, figureNode } from "./figures.js";
import { clock, diagnosticName, duration } from "./words.js";

const LISTS = { result: "results", shadow: "shadows", reading: "readings" };
const ORDER = ["result", "reading", "shadow"];

// Charts are drawn only when `draw` says so, and then only if what they show has changed.
export function showCards(view, draw) {
  for (const [parent, cards] of [[byId("values"), valueCards], [byId("evidence"), evidenceCards]]) {
    const found = view.past ? cards(view) : [];
    const create = (card) => make("article", card.kind,
      make("h3", "", card.title, make("small", "")), make("p", "warning"), make("div", "body"), card.draw && make("div", "chart"));
    const nodes = keep(parent, found, (card) => [view.name, card.kind, card.title, card.model, card.unit], create);
    found.forEach((card, index) => {
      write(nodes[index].querySelector("h3 small"), card.subtitle || "");
      note(nodes[index].querySelector(".warning"), card.warning ?? "");
      fill(nodes[index].querySelector(".body"), card.data, card.body);
    });
    if (draw) found.forEach((card, index) => card.draw?.(nodes[index].querySelector(".chart")));
  }
}

// Whether a trace is of a value. Records of the first release have no units.
const belongs = (trace, value) => ["kind", "model", "name"].every((key) => trace[key] === value[key])
  && [null, value.unit].includes(trace.unit) && !trace.diagnostic;

// The station's values, and then those that only the span has, such as a former model's.
function valuesOf({ detail, past }) {
  const values = detail.catalogue.map((entry) => ({ ...entry, kind: entry.shadow ? "shadow" : entry.model ? "result" : "reading" }));
  values.sort((a, b) => ORDER.indexOf(a.kind) - ORDER.indexOf(b.kind));
  for (const { kind, model, name, unit, diagnostic } of past.traces) {
    const value = { kind, model, name, unit, classes: [], former: true };
    if (name && !diagnostic && !values.some((known) => belongs(value, known))) values.push(value);
  }
  return values;
}

function pointsOf({ detail, instrument, past }) {
  const named = [...instrument.results, ...instrument.readings, ...detail.spectra, ...past.traces].map((each) => each.point ?? null);
  return [...new Set([...detail.points, ...named.sort()])];
}

function valueCards(view) {
  const values = valuesOf(view);
  const several = new Set(values.filter(({ kind }) => kind === "result").map(({ model }) => model)).size > 1;
  const points = pointsOf(view);
  return values.map((value) => valueCard(view, value, points, several));
}

// Says if the latest class is ahead of the stage, as a change of stage takes several results.
function unsettled(stages, { model, point, values, current }, name) {
  const found = stages.find((each) => each.model === model && each.target === name && each.point === (point ?? null));
  return current && found && name in values && found.stage !== values[name] ? `the stage is still ${found.stage}` : "";
}

function valueCard({ detail, instrument, past, ends, now }, value, points, several) {
  const { kind, model, name, unit } = value;
  const place = (result) => points.indexOf(result.point ?? null);
  const gives = (result) => (result.model ?? null) === model && (!result.statuses || name in result.statuses)
    && [undefined, unit].includes(result.units?.[name]);
  const latest = instrument[LISTS[kind]].filter(gives).sort((a, b) => place(a) - place(b));
  // A bad result of the first release names no value, and stands for all of its model's.
  const traces = past.traces.filter((trace) => belongs({ ...trace, name: trace.name || name }, value));
  const limits = detail.limits.filter((rule) => rule.value === name && rule.model === model && kind !== "shadow" && (!value.former || latest.length));
  const why = [...detail.models, ...detail.shadows].find((each) => each.name === model)?.no_skill[name];
  return {
    kind: LISTS[kind], title: name, model, unit,
    subtitle: { result: several && model, reading: "reading", shadow: `${model}, in shadow` }[kind],
    warning: why && `The model has no skill for this value: ${why}.`,
    data: latest.map((result) => ({
      ...figure(result, name, now, result.point, `point ${seriesClass(place(result))}`),
      stage: unsettled(instrument.stages, result, name),
    })),
    body: (figures) => (figures.length ? figures.map(figureNode) : [make("p", "empty", value.former ? "No longer given" : "No result yet")]),
    draw: (node) => drawTrend(node, past, traces, value, points, limits, ends),
  };
}

const legend = (names) => names.map((name, index) => name && make("span", `point ${seriesClass(index)}`, name));

function evidenceCards(view) {
  const { detail: { models, spectra }, past, ends, now } = view;
  const cards = [];
  const points = pointsOf(view);
  if (spectra.length) {
    const bands = models.flatMap((model) => model.bands);
    const time = Math.max(...spectra.map((spectrum) => Date.parse(spectrum.time)));
    cards.push({
      kind: "spectrum", title: "Latest spectrum",
      subtitle: `${clock(time)}, ${duration(now - time)} ago${bands.length ? " · shaded where the model reads" : ""}`,
      data: points, body: legend,
      draw: (node) => drawSpectra(node, spectra, points, bands),
    });
  }
  for (const { name } of models) {
    const traces = past.traces.filter((trace) => trace.diagnostic && trace.kind === "result" && trace.model === name);
    const names = [...new Set(traces.map((trace) => trace.name))].sort();
    cards.push({
      kind: "diagnostics", title: "Drift", model: name,
      subtitle: `${models.length > 1 ? `${name} · ` : ""}diagnostics as a share of their limits`,
      data: names.map(diagnosticName), body: legend,
      draw: (node) => drawDiagnostics(node, past, traces, names, ends),
    });
  }
  return [...asideCards(view), ...cards];
}

// What the instrument read of something other than the process, which no trend shows.
function asideCards({ instrument: { nonprocess, checks, health }, now }) {
  const result = health?.state === "function_check" && nonprocess.at(-1);
  const check = ({ name, target, outcome, message, time }) => make("p", outcome === "passed" ? "" : "doubt",
    make("strong", "", `${name}, ${target}: ${outcome}`), " ", make("small", "", `${clock(time)} · ${message}`));
  return [
    result && {
      kind: "nonprocess", title: "Not the process", subtitle: result.purpose,
      data: Object.keys(result.statuses).map((name) => figure(result, name, now, name, "label")),
      body: (figures) => [make("div", "figures", ...figures.map(figureNode))],
    },
    checks.length && { kind: "checks", title: "Latest checks", data: checks, body: () => checks.map(check) },
  ].filter(Boolean);
}

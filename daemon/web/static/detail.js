// One instrument: a card for each value, then its spectrum, diagnostics and stage changes.

import { drawDiagnostics, drawSpectra, drawTrend, seriesClass } from "./charts.js";
import { ask } from "./daemon.js";
import { byId, fill, keep, make, note, write } from "./dom.js";
import { clock, diagnosticName, HEALTH, healthOf, number, span, statusOf, withUnit } from "./words.js";

let view = {}; // the chosen instrument's status, and what has been fetched of its history

export function showDetail(status, name) {
  const count = Number(byId("window").value);
  if (view.name !== name || view.count !== count) {
    view = { name, count, after: 0, records: { results: [], shadows: [], readings: [] } };
  }
  view.instrument = status.instruments[name];
  view.now = Date.parse(status.time);
  const state = healthOf(view.instrument);
  write(byId("instrument"), name);
  write(byId("health"), HEALTH[state]);
  byId("health").className = `health ${state}`;
  write(byId("reasons"), view.instrument.health?.reasons.join("; ") ?? "");
  const models = (view.detail?.models ?? []).map(
    (model) => `${model.name} ${model.version}${model.simulated ? " (trained on simulation)" : ""}`);
  write(byId("models"), [view.instrument.driver, ...models].join(" · "));
  showCards(byId("values"), view.detail ? valueCards() : []);
  showCards(byId("evidence"), view.detail ? evidenceCards() : []);
}

export async function refreshDetail() {
  const asked = view;
  if (asked.busy || document.hidden) return;
  asked.busy = true;
  let problem = "";
  try {
    const detail = await ask(`instruments/${encodeURIComponent(asked.name)}?count=${asked.count}&after=${asked.after}`);
    const restored = detail.position < asked.after; // an older journal has been put back
    for (const [kind, records] of Object.entries(detail.records)) {
      for (const record of records) record.at = Date.parse(record.time);
      asked.records[kind] = restored ? [] : [...asked.records[kind], ...records].slice(-asked.count);
    }
    Object.assign(asked, { detail, after: restored ? 0 : detail.position });
  } catch (error) {
    problem = `The charts are out of date: ${error.message}`;
  }
  asked.busy = false;
  if (asked !== view) return;
  note(byId("detail-note"), problem);
  const began = performance.now();
  if (!view.detail || began < view.restUntil) return;
  for (const [parent, cards] of [[byId("values"), valueCards()], [byId("evidence"), evidenceCards()]]) {
    showCards(parent, cards).forEach((node, index) => cards[index].draw?.(node.querySelector(".chart")));
  }
  // Long trends are drawn less often, so that the buttons stay quick on a slow computer.
  view.restUntil = began + 4 * (performance.now() - began);
}

function showCards(parent, cards) {
  const create = (card) => make("article", card.kind,
    make("h3", "", card.title, make("small", "")), make("div", "body"), card.draw && make("div", "chart"));
  const nodes = keep(parent, cards, (card) => [view.name, card.kind, card.title, card.model], create);
  cards.forEach((card, index) => {
    write(nodes[index].querySelector("h3 small"), card.subtitle ?? "");
    if (card.body) fill(nodes[index].querySelector(".body"), card.data, card.body);
  });
  return nodes;
}

function valueCards() {
  const { models, shadows } = view.detail;
  const names = new Set(view.instrument.readings.flatMap((latest) => Object.keys(latest.values)));
  const several = models.length > 1;
  return [
    ...models.flatMap((model) => model.targets.map((name) => valueCard("results", name, model, several && model.name))),
    ...[...names].map((name) => valueCard("readings", name, null, "reading")),
    ...shadows.flatMap((model) => model.targets.map((name) => valueCard("shadows", name, model, `${model.name}, in shadow`))),
  ];
}

function valueCard(kind, name, model, subtitle) {
  const ours = (record) => record.model === model?.name;
  const latest = view.instrument[kind].filter(ours);
  const points = pointsOf(latest);
  const limits = kind === "shadows" ? [] : view.detail.limits.filter(
    (rule) => rule.value === name && [null, model?.name].includes(rule.model));
  return {
    kind, title: name, model: model?.name, subtitle: subtitle || "",
    data: latest.sort((a, b) => points.indexOf(a.point) - points.indexOf(b.point)).map((each) => figure(each, name, points)),
    body: (figures) => (figures.length ? figures.map(figureNode) : [make("p", "empty", "No result yet")]),
    draw: (node) => drawTrend(node, view.records[kind].filter(ours), name, points, limits, model?.classes[name], timing()),
  };
}

const pointsOf = (records) => [...new Set([...view.detail.points, ...records.map((each) => each.point).sort()])];
const timing = () => ({ now: view.now, patience: view.detail.patience * 1000 });

function figure(latest, name, points) {
  const { point, current, reasons } = latest;
  const status = statusOf(latest, name);
  const interval = latest.intervals?.[name];
  const probability = latest.probabilities?.[name];
  let spread = probability === undefined ? "" : `probability ${Math.floor(probability * 100)} %`;
  if (interval) spread = interval.map((end) => number(end, interval)).join(" to ");
  return {
    point, spread, reasons,
    series: seriesClass(points.indexOf(point)),
    value: name in latest.values ? withUnit(latest, name) : "no value",
    state: current ? status : "old",
    verdict: current ? status : `${status}, ${span(view.now - Date.parse(latest.time))} ago`,
  };
}

function figureNode({ point, series, value, spread, state, verdict, reasons }) {
  return make("div", `figure ${state}`,
    point && make("span", `point ${series}`, point),
    make("div", "", make("span", "value", value), make("span", "verdict", verdict)),
    Object.assign(make("small", "", spread, " ", make("span", "doubt", reasons.join("; "))), { title: reasons.join("\n") }));
}

function evidenceCards() {
  const { models, spectra, stages } = view.detail;
  const cards = [];
  if (spectra.length) {
    const bands = models.flatMap((model) => model.bands);
    const points = pointsOf(spectra);
    const time = clock(Math.max(...spectra.map((spectrum) => Date.parse(spectrum.time))));
    cards.push({
      kind: "spectrum", title: "Latest spectrum",
      subtitle: time + (bands.length ? " · shaded where the model reads" : ""),
      data: points,
      body: () => points.map((point, index) => point && make("span", `point ${seriesClass(index)}`, point)),
      draw: (node) => drawSpectra(node, spectra, points, bands),
    });
  }
  for (const { name } of models) {
    const records = view.records.results.filter((record) => record.model === name);
    const names = [...new Set(records.flatMap((record) => Object.keys(record.diagnostics)))];
    cards.push({
      kind: "diagnostics", title: "Drift", model: name,
      subtitle: `${models.length > 1 ? `${name} · ` : ""}diagnostics as a share of their limits`,
      data: names,
      body: () => names.map((each, index) => make("span", `point ${seriesClass(index)}`, diagnosticName(each))),
      draw: (node) => drawDiagnostics(node, records, names, timing()),
    });
  }
  if (models.some((model) => Object.keys(model.classes).length)) {
    cards.push({ kind: "stages", title: "Stage changes", data: [view.instrument.stages, stages], body: stageList });
  }
  return cards;
}

function stageList([present, changes]) {
  const several = new Set([...present, ...changes].map((each) => each.target)).size > 1;
  const place = (each) => [several && each.target, each.point].filter(Boolean).join(" · ");
  const line = (time, each, ...words) => make("li", "", make("time", "", time), make("span", "place", place(each)), make("span", "", ...words));
  return [make("ol", "",
    ...present.map((each) => line("Now", each, make("strong", "", each.stage))),
    ...[...changes].sort((a, b) => Date.parse(b.time) - Date.parse(a.time)).map((change) => line(clock(change.time), change,
      `${change.from} → `, make("strong", "", change.to), !change.certain && make("span", "doubt", " (uncertain)"))),
  ), !changes.length && make("p", "empty", "No change yet")];
}

// One past result, opened from a trend or an event: its whole reasons, and its spectrum.

import { go, inAddress } from "./address.js";
import { drawAgainstCalibration } from "./charts.js";
import { ask } from "./daemon.js";
import { byId, make, write } from "./dom.js";
import { figure, figureNode } from "./figures.js";
import { clock, diagnosticName, duration, number } from "./words.js";

const PATIENCE = 30000; // ms
let opened = null;

function contents({ result, readings = {}, units = {}, note }) {
  const names = Object.keys(result.statuses ?? result.values);
  const facts = [
    ["Sample", result.id],
    ["Model", result.model && `${result.model} ${result.model_version ?? ""}${result.shadow ? ", in shadow" : ""}`],
    ["Number", result.seq],
    ...Object.entries(result.model ? readings : {}).map(([name, value]) => [`Reading ${name}`, `${number(value)} ${units[name] ?? ""}`]),
    ...Object.entries(result.diagnostics ?? {}).map(([name, share]) => [diagnosticName(name), `${Math.round(100 * share)} % of its limit`]),
  ].filter(([, value]) => value);
  return [
    make("p", "advice", `${clock(result.time)}, ${duration(Date.now() - Date.parse(result.time))} ago`),
    make("div", "figures", ...names.map((name) => figureNode(figure(result, name, null, name, "label")))),
    result.reasons.length && make("ul", `reasons ${result.status}`, ...result.reasons.map((reason) => make("li", "", reason))),
    make("dl", "facts", ...facts.map(([name, value]) => make("div", "", make("dt", "", name), make("dd", "", value)))),
    note && make("p", "advice", note),
  ].filter(Boolean);
}

export async function showResult() {
  const position = inAddress().get("result");
  if (position === opened || !window.Plotly) return;
  opened = position;
  if (position === null) return byId("result").close();
  const view = await ask(`results/${encodeURIComponent(position)}`, PATIENCE).catch((error) => ({ error }));
  if (position !== opened) return;
  const { result, spectrum, error } = view;
  write(byId("result-title"), error ? "No such result" : `${[result.instrument, result.point].filter(Boolean).join(" at ")}: ${result.status}`);
  byId("result-body").replaceChildren(...(error ? [make("p", "advice", error.message)] : contents(view)));
  byId("result-chart").hidden = !spectrum;
  byId("result-key").hidden = !spectrum?.residual;
  byId("result").showModal();
  if (spectrum) drawAgainstCalibration(byId("result-chart"), spectrum);
}

byId("result").onclose = () => inAddress().has("result") && go({ result: null });
byId("result-close").onclick = () => byId("result").close();

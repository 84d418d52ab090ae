// What an operator can do to the chosen instrument.

import { command, download } from "./daemon.js";
import { button, byId, keep, note } from "./dom.js";
import { askThenAct } from "./form.js";
import { isoTimes } from "./words.js";

const NEEDS_TLS = "Over a network, the other controls need TLS: give [web] a certificate and a key.";
let shown = null; // the instrument, as it was at the last refresh

function takeReference({ name }) {
  const fields = [{ name: "kind", label: "Kind", options: [["reference", "Reference (background)"], ["dark", "Dark"]] }];
  const advice = "Later spectra are measured against it, so the sample must be out of the beam.";
  askThenAct({ title: `Take a reference on ${name}`, advice, verb: "Take it", fields },
    ({ kind }) => command("reference", { instrument: name, kind }));
}

function downloadSpan({ name, span }) {
  const options = [
    ["result", "Results"], ["reading", "Readings"], ["spectra", "Spectra"], ["stage", "Stage changes"],
    ["alarm", "Alarms"], ["health", "Health"], ["audit", "Actions"],
  ];
  askThenAct({ title: `Download from ${name}`, advice: "A CSV table of the span that the trends show.", verb: "Download", fields: [{ name: "kind", label: "What", options }] },
    ({ kind }) => download(`instruments/${encodeURIComponent(name)}/export`, { kind, ...isoTimes(span) }, `${name}-${kind}.csv`));
}

function offered({ detail }) {
  return [
    detail.takes_references && ["Reference…", takeReference],
    ["Download…", downloadSpan],
  ].filter(Boolean);
}

export function showControls(status, instrument) {
  const operator = status.role === "operator";
  shown = instrument;
  const controls = operator && status.private && instrument.detail ? offered(instrument) : [];
  keep(byId("controls"), controls, ([label]) => label, ([label, open]) => button(label, () => open(shown)));
  note(byId("controls-note"), operator && !status.private ? NEEDS_TLS : "");
}

// What an operator can do to the chosen instrument.

import { command, download } from "./daemon.js";
import { button, byId, keep, note } from "./dom.js";
import { askThenAct } from "./form.js";
import { isoTimes } from "./words.js";

const NEEDS_TLS = "Over a network, the other controls need TLS: give [web] a certificate and a key.";
let shown = null; // the instrument, as it was at the last refresh

const pointField = ({ points }) => ({ name: "point", label: "Point", ...(points.length && { options: points.map((point) => [point, point]) }) });

const amount = (name, label) => ({ name, label, type: "number", step: "any", min: 0 });

// The fields whose names begin with a prefix, under the rest of their names.
function under(filled, prefix, convert = Number) {
  const found = Object.entries(filled).filter(([name]) => name.startsWith(prefix));
  return Object.fromEntries(found.map(([name, text]) => [name.slice(prefix.length), convert(text)]));
}

function beginRun({ name, detail, instrument }) {
  const fields = [
    { name: "specimen", label: "Specimen", required: true, maxLength: 200 },
    { name: "notes", label: "Notes", maxLength: 2000 },
    amount("size/dry_mass_g", "Dry mass (g)"),
    amount("size/area_cm2", "Wetted face (cm²)"),
    ...detail.points.map((point) => amount(`height/${point}`, `Height of ${point} (mm)`)),
  ];
  const advice = `${instrument.run ? `This ends the run ${instrument.run}. ` : ""}Stages, dry spectra and the balance's zero start afresh. Only the specimen is needed.`;
  askThenAct({ title: `Begin a run on ${name}`, advice, verb: "Begin", fields }, ({ specimen, notes, ...filled }) =>
    command("begin", { instrument: name, specimen, notes, ...under(filled, "size/"), heights_mm: under(filled, "height/") }));
}

function endRun({ name, instrument }) {
  askThenAct({ title: `End the run ${instrument.run}`, verb: "End it" }, () => command("end", { instrument: name }));
}

function downloadReport({ detail, span }) {
  const options = detail.runs.map(({ name }) => [name, name]).reverse();
  const fields = [
    { name: "run", label: "Run", options, value: span?.run?.name ?? options[0][0] },
    options.length > 1 && { name: "other", label: "Overlay with", options: [["", "No other"], ...options] },
  ];
  askThenAct({ title: "Download a run's report", verb: "Download", fields },
    (filled) => download("report", { runs: Object.values(filled) }, `${filled.run}.html`));
}

function measure({ name, detail }) {
  const fields = [{ name: "id", label: "Sample's name", maxLength: 200 }, pointField(detail)];
  askThenAct({ title: `Measure on ${name}`, verb: "Measure", fields },
    (filled) => command("measure", { instrument: name, format: "text", ...filled }));
}

// Each button knows which way it goes, so that it cannot undo what someone else has just done.
const maintenance = (on) => ({ name }) => {
  const verb = `${on ? "Begin" : "End"} maintenance`;
  const advice = on ? "Until it ends, results are kept apart from the process, and raise no process alarm." : "Results will count as the process again.";
  askThenAct({ title: `${verb} of ${name}`, advice, verb }, async () => { await command("maintenance", { instrument: name, on }); });
};

function runCheck({ name, detail }) {
  const fields = [{ name: "check", label: "Check", options: [["", "All, in turn"], ...detail.checks.map((check) => [check, check])] }];
  const advice = "The process is not measured meanwhile. The check goes on if you close this.";
  askThenAct({ title: `Check ${name}`, advice, verb: "Run", fields }, (filled) => command("validate", { instrument: name, ...filled }));
}

const enterLaboratoryValues = (model) => ({ name, detail }) => {
  const value = ({ name: target, unit, classes }) => ({
    name: `value/${target}`, label: unit ? `${target} (${unit})` : target,
    ...(classes.length && { options: ["", ...classes].map((each) => [each, each]) }),
  });
  const fields = [
    { name: "time", label: "When the sample was drawn", type: "datetime-local", step: 1 },
    { name: "sample", label: "Or the name of its result" },
    detail.points.length && pointField(detail),
    ...detail.catalogue.filter((entry) => entry.model === model && !entry.shadow).map(value),
  ];
  // The time goes with its zone, as the station may be in another than this browser.
  askThenAct({ title: `Laboratory values for ${model} on ${name}`, verb: "Enter", fields }, ({ time, sample, point, ...filled }) =>
    command("laboratory", { instrument: name, model, time: time && new Date(time).toISOString(), sample, point, values: under(filled, "value/", String) }));
};

function takeReference({ name }) {
  const fields = [{ name: "kind", label: "Kind", options: [["reference", "Reference (background)"], ["dark", "Dark"]] }];
  const advice = "Later spectra are measured against it, so the sample must be out of the beam.";
  askThenAct({ title: `Take a reference on ${name}`, advice, verb: "Take it", fields },
    ({ kind }) => command("reference", { instrument: name, kind }));
}

function downloadSpan({ name, span, ends }) {
  const options = [
    ["result", "Results"], ["reading", "Readings"], ["spectra", "Spectra"], ["stage", "Stage changes"],
    ["alarm", "Alarms"], ["health", "Health"], ["audit", "Actions"], ["shift", "Shift report, as a web page"],
  ];
  const path = `instruments/${encodeURIComponent(name)}`;
  const advice = "It covers the span that the trends show. Tables come as CSV.";
  askThenAct({ title: `Download from ${name}`, advice, verb: "Download", fields: [{ name: "kind", label: "What", options }] }, ({ kind }) => {
    if (kind === "shift") return download(`${path}/shift-report`, isoTimes({ since: ends[0], until: ends[1] }), `${name}-shift.html`);
    return download(`${path}/export`, { kind, ...(span.run ? { run: span.run.name } : isoTimes(span)) }, `${name}-${kind}.csv`);
  });
}

function offered({ detail, instrument }) {
  return [
    detail.measures && ["Begin run…", beginRun],
    instrument.run && ["End run…", endRun],
    detail.measures && ["Measure…", measure],
    detail.checks.length && ["Check…", runCheck],
    instrument.maintenance ? ["End maintenance…", maintenance(false)] : ["Maintenance…", maintenance(true)],
    detail.takes_references && ["Reference…", takeReference],
    ...detail.models.map(({ name }) => [detail.models.length > 1 ? `Laboratory value for ${name}…` : "Laboratory value…", enterLaboratoryValues(name)]),
    ["Download…", downloadSpan],
    detail.runs.length && ["Report…", downloadReport],
  ].filter(Boolean);
}

export function showControls(status, instrument) {
  const operator = status.role === "operator";
  shown = instrument;
  const controls = operator && status.private && instrument.past ? offered(instrument) : [];
  keep(byId("controls"), controls, ([label]) => label, ([label, open]) => button(label, () => open(shown)));
  note(byId("controls-note"), operator && !status.private ? NEEDS_TLS : "");
}

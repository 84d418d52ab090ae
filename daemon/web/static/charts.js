// The charts. A line joins only good values that follow each other without a pause.

import { go } from "./address.js";
import { zoomOut, zoomTo } from "./span.js";
import { localTime } from "./words.js";

const SERIES = 6; // colours in the style sheet
const CEILING = 200; // per cent of its limit, above which a diagnostic is drawn at the top
const SPREAD = 0.3; // of the distance between two classes
const [GOOD, UNCERTAIN, BAD] = [0, 1, 2];
const UNITS = { nm: "Wavelength (nm)", "1/cm": "Wavenumber (cm⁻¹)" };
const FULL_HEIGHT = { overlaying: "y", visible: false, range: [0, 1], fixedrange: true };

export const seriesClass = (index) => `series-${Math.max(index, 0) % SERIES}`;
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
// Plotly reads tags in any text.
const plain = (text) => String(text).replace(/[&<>]/g, (sign) => `&#${sign.charCodeAt(0)};`);

// Whether a chart is near the screen, and does not already show `data` at its size and colours.
function needsDrawing(node, data) {
  const { top, bottom, width } = node.getBoundingClientRect();
  if (!window.Plotly || bottom < -innerHeight || top > 3 * innerHeight) return false;
  const state = [data, width, colour("card")];
  const same = state.every((part, index) => part === node.drawn?.[index]);
  node.drawn = state;
  return !same;
}

function draw(node, traces, { xaxis, yaxis, ...layout }, options) {
  const axis = { gridcolor: colour("grid"), zeroline: false, automargin: true, exponentformat: "SI" };
  Plotly.react(node, traces.filter(({ x }) => x.length), {
    width: node.clientWidth,
    height: node.clientHeight,
    margin: { l: 8, r: 8, t: 6, b: 22 },
    paper_bgcolor: colour("card"),
    plot_bgcolor: colour("card"),
    font: { family: getComputedStyle(node).fontFamily, size: 11, color: colour("muted") },
    showlegend: false,
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom", // a finger scrolls the page
    xaxis: { ...axis, ...xaxis },
    yaxis: { ...axis, nticks: 5, ticklabelstandoff: 4, ...yaxis },
    ...layout,
  }, { displayModeBar: false, showTips: false, ...options });
}

function timeAxis(node, ends) {
  const tickformatstops = [
    { dtickrange: [null, 999], value: "%H:%M:%S.%L" },
    { dtickrange: [999, 59999], value: "%H:%M:%S" },
    { dtickrange: [59999, 4 * 3600000], value: "%H:%M" },
    { dtickrange: [4 * 3600000, 86399999], value: "%a %H:%M" },
    { dtickrange: [86399999, null], value: "%e %b %Y" },
  ];
  const nticks = Math.max(3, Math.floor(node.clientWidth / 90));
  const range = ends.map(localTime);
  return { type: "date", range, autorange: false, showgrid: false, tickangle: 0, hoverformat: "%e %b %H:%M:%S", nticks, tickformatstops };
}

// Plotly leaves out the time of day at midnight, and such a date alone would be read as UTC.
const fromAxis = (text) => Date.parse(text.includes(" ") ? text.replace(" ", "T") : `${text}T00:00`);

// A drag chooses a span for the whole page, and a click opens a result.
function drawOverTime(node, traces, yaxis, limits, ends) {
  const first = !node.on;
  const shapes = limits.map((limit) => limitLine(limit));
  // A trace with no marks, so that even an empty span has its axes.
  const frame = { x: ends.map(localTime), y: [null, null], mode: "lines", hoverinfo: "skip" };
  const layout = { xaxis: timeAxis(node, ends), yaxis: { fixedrange: true, ...yaxis }, yaxis2: FULL_HEIGHT, shapes };
  draw(node, [...traces, frame], layout, { doubleClick: false });
  if (!first) return;
  node.on("plotly_relayout", () => zoomTo(...node.layout.xaxis.range.map(fromAxis)));
  node.on("plotly_doubleclick", zoomOut);
  node.on("plotly_click", ({ points: [{ customdata }] }) => customdata && go({ result: customdata }));
}

function limitLine(y, yref = "y") {
  const line = { color: colour("bad"), width: 1, dash: "dash" };
  return { type: "line", xref: "paper", yref, x0: 0, x1: 1, y0: y, y1: y, line };
}

// A trace's columns as one object for each sample.
function samplesOf(trace) {
  return trace.time.map((time, index) => ({
    x: localTime(time), position: trace.position[index], status: trace.status[index], value: trace.value[index],
    low: trace.low[index], high: trace.high[index], joined: trace.joined[index], point: trace.point,
  }));
}

function stretchesOf(samples) {
  const stretches = [];
  for (const sample of samples.filter(({ status }) => status === GOOD)) {
    if (sample.joined) stretches.at(-1).push(sample);
    else stretches.push([sample]);
  }
  return stretches;
}

// Null among the samples breaks a line.
function plotted(samples, height, style) {
  return {
    x: samples.map((sample) => sample?.x ?? null),
    y: samples.map((sample, index) => sample && height(sample, index)),
    customdata: samples.map((sample) => sample?.position),
    hoverinfo: "x+y", cliponaxis: false, ...style,
  };
}

function lines(stretches, height, tint, shape) {
  const alone = stretches.filter((stretch) => stretch.length === 1).flat();
  return [
    plotted(stretches.flatMap((stretch) => [...stretch, null]), height, { name: "good", mode: "lines", line: { color: tint, width: 1.8, shape } }),
    plotted(alone, height, { mode: "markers", marker: { color: tint, size: 4 } }),
  ];
}

// Marks bad results with lines from top to bottom, as a mark at any one height could be read as a value.
function stripes(samples) {
  return plotted(samples.flatMap((sample) => [sample, sample, sample, null]), (_, index) => (index % 4) / 2, {
    name: "bad", yaxis: "y2", mode: "lines", line: { color: `${colour("bad")}70`, width: 2 },
    hoverinfo: "x+text", text: "bad: click for the reasons",
  });
}

function band(stretches, tint) {
  const corners = stretches.filter(([{ low }]) => low !== null).flatMap((stretch) => [
    ...stretch.map(({ x, high }) => ({ x, y: high })),
    ...stretch.map(({ x, low }) => ({ x, y: low })).reverse(),
    null,
  ]);
  return plotted(corners, ({ y }) => y, { name: "interval", mode: "lines", line: { width: 0 }, fill: "toself", fillcolor: `${tint}2e`, hoverinfo: "skip" });
}

// Classes stand in their natural order, all of them, whichever the span holds.
function classAxis(classes) {
  return { type: "linear", range: [-0.25, classes.length - 0.75], tickvals: [...classes.keys()], ticktext: classes.map(plain) };
}

export function drawTrend(node, past, traces, { unit, classes: known }, points, limits, ends) {
  if (!needsDrawing(node, past)) return;
  const seen = traces.flatMap(({ value }) => value).filter((value) => typeof value === "string");
  const classes = [...new Set([...known, ...[...new Set(seen)].sort()])];
  // Points in one class are drawn a little apart, or the last would hide the others.
  const shift = (point) => (SPREAD * (points.indexOf(point) - (points.length - 1) / 2)) / points.length;
  const height = ({ value, point }) => (classes.length ? classes.indexOf(value) + shift(point) : value);
  const samples = traces.map(samplesOf);
  const drawn = traces.flatMap(({ point }, index) => {
    const tint = colour(seriesClass(points.indexOf(point)));
    const stretches = stretchesOf(samples[index]);
    return [band(stretches, tint), ...lines(stretches, height, tint, classes.length ? "hv" : "linear")];
  });
  const having = (wanted) => samples.flat().filter(({ status }) => status === wanted);
  const doubted = plotted(having(UNCERTAIN), height, {
    name: "uncertain", mode: "markers", marker: { symbol: "diamond-open", size: 6, color: colour("uncertain") },
    hoverinfo: "x+y+text", text: "uncertain: click for the reasons",
  });
  const amounts = { type: "linear", hoverformat: ".6~g", title: { text: plain(unit ?? ""), standoff: 6 } };
  const yaxis = classes.length ? classAxis(classes) : amounts;
  // A class's height is no amount, and must not be shown as one.
  if (classes.length) for (const trace of [...drawn, doubted]) trace.hoverinfo = trace.hoverinfo.replace("+y", "");
  drawOverTime(node, [...drawn, doubted, stripes(having(BAD))], yaxis, limits.map((rule) => rule.limit), ends);
}

// The line is the running mean, in which a slow drift shows. The dots are results: in a thinned
// span, only those over the limit.
export function drawDiagnostics(node, past, traces, names, ends) {
  if (!needsDrawing(node, past)) return;
  const drawn = traces.flatMap((trace) => {
    const tint = colour(seriesClass(names.indexOf(trace.name)));
    const samples = samplesOf(trace);
    const notable = past.thinned ? samples.filter(({ value }) => value > 1) : samples;
    const dots = plotted(notable, ({ value }) => 100 * value, { mode: "markers", marker: { color: `${tint}55`, size: 3 } });
    return [dots, ...lines(stretchesOf(samples), ({ low }) => 100 * low, tint)];
  });
  drawOverTime(node, drawn, {
    rangemode: "tozero", autorangeoptions: { include: 115 }, hoverformat: ".0f",
    tickvals: [50, 100, 150, CEILING], ticktext: ["50 %", "limit", "150 %", `≥ ${CEILING} %`],
  }, [100], ends);
}

// Limits the axis to the bulk of the values. Where the lamp is dim, a ratio is noise that would
// flatten the rest of the spectrum.
function withoutWildEnds(spectra) {
  const values = Float64Array.from(spectra.flatMap(({ y }) => y).filter(Number.isFinite)).sort();
  const [low, high] = [0.02, 0.98].map((share) => values[Math.floor(share * values.length)]);
  const room = Math.max(high - low, Math.abs(high)) / 2;
  return room ? { clipmin: Math.min(0, low - room / 5), clipmax: high + room } : {};
}

function spectrumAxes(spectra) {
  const { unit, signal, percent } = spectra[0];
  return {
    xaxis: {
      title: { text: UNITS[unit] ?? plain(unit ?? ""), standoff: 6 }, showgrid: false, exponentformat: "none",
      autorange: unit === "1/cm" ? "reversed" : true,
    },
    yaxis: {
      title: { text: plain(signal ?? "") + (percent ? " (%)" : ""), standoff: 6 },
      autorangeoptions: ["reflectance", "transmittance"].includes(signal) ? withoutWildEnds(spectra) : {},
    },
  };
}

const curve = (name, x, y, color, more) => ({ name, x, y, mode: "lines", hoverinfo: "x+y", line: { color, width: 1.3 }, ...more });

export function drawSpectra(node, spectra, points, bands) {
  if (!needsDrawing(node, JSON.stringify([spectra.map(({ time }) => time), points, bands]))) return;
  const corners = bands.flatMap(([low, high]) => [[low, 0], [low, 1], [high, 1], [high, 0], [low, 0], [null, null]]);
  const shade = `${colour("series-0")}24`;
  const read = curve("variables", corners.map(([x]) => x), corners.map(([, y]) => y), shade,
    { yaxis: "y2", fill: "toself", fillcolor: shade, hoverinfo: "skip" });
  const traces = spectra.map(({ x, y, point }) => curve("spectrum", x, y, colour(seriesClass(points.indexOf(point)))));
  draw(node, [read, ...traces], { ...spectrumAxes(spectra), yaxis2: FULL_HEIGHT, uirevision: 1 });
}

// Above, the spectrum over the calibration's envelope. Below, what the calibration cannot explain.
export function drawAgainstCalibration(node, spectrum) {
  const { x, y, low, high, residual } = spectrum;
  const { xaxis, yaxis } = spectrumAxes([spectrum]);
  const measured = curve("spectrum", x, y, colour("series-0"));
  if (!residual) return draw(node, [measured], { xaxis, yaxis });
  const shade = `${colour("series-3")}40`;
  draw(node, [
    curve("lowest", x, low, shade, { hoverinfo: "skip" }),
    curve("highest", x, high, shade, { hoverinfo: "skip", fill: "tonexty", fillcolor: shade }),
    measured,
    curve("residual", x, residual, colour("series-2"), { yaxis: "y2" }),
  ], {
    xaxis: { ...xaxis, anchor: "y2" },
    yaxis: { ...yaxis, domain: [0.38, 1] },
    yaxis2: {
      domain: [0, 0.32], title: { text: "residual ÷ limit", standoff: 6 }, automargin: true, nticks: 4,
      gridcolor: colour("grid"), zeroline: false, autorangeoptions: { include: [-1.3, 1.3] },
    },
    shapes: [limitLine(1, "y2"), limitLine(-1, "y2")],
  });
}

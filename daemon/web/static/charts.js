// The charts. A line joins only good values that follow each other without a gap.

import { statusOf } from "./words.js";

const SERIES = 6; // colours in the style sheet
const CEILING = 200; // per cent of its limit, above which a diagnostic is drawn at the top
const SMOOTHING = 15; // results
const DOTS = 150; // of each diagnostic: more would slow the page
const UNITS = { nm: "Wavelength (nm)", "1/cm": "Wavenumber (cm⁻¹)" };

export const seriesClass = (index) => `series-${Math.max(index, 0) % SERIES}`;
const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
// Plotly reads tags in any text.
const plain = (text) => String(text).replace(/[&<>]/g, (sign) => `&#${sign.charCodeAt(0)};`);
// Plotly has no time zones: it shows a time as it is written.
const local = (at) => new Date(at - new Date(at).getTimezoneOffset() * 60000).toISOString().slice(0, -1);

function draw(node, traces, { xaxis, yaxis, ...layout }) {
  const { top, bottom } = node.getBoundingClientRect();
  if (!window.Plotly || bottom < -innerHeight || top > 3 * innerHeight) return;
  const axis = { gridcolor: colour("grid"), zeroline: false, automargin: true, exponentformat: "SI" };
  Plotly.react(node, traces, {
    width: node.clientWidth,
    height: node.clientHeight,
    margin: { l: 8, r: 8, t: 6, b: 22 },
    paper_bgcolor: colour("card"),
    plot_bgcolor: colour("card"),
    font: { family: getComputedStyle(node).fontFamily, size: 11, color: colour("muted") },
    showlegend: false,
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom", // a finger scrolls the page
    uirevision: 1,
    xaxis: { ...axis, ...xaxis },
    yaxis: { ...axis, nticks: 5, ticklabelstandoff: 4, ...yaxis },
    ...layout,
  }, { displayModeBar: false, showTips: false });
}

function timeAxis(node) {
  const tickformatstops = [
    { dtickrange: [null, 999], value: "%H:%M:%S.%L" },
    { dtickrange: [999, 59999], value: "%H:%M:%S" },
    { dtickrange: [59999, 4 * 3600000], value: "%H:%M" },
    { dtickrange: [4 * 3600000, 86399999], value: "%a %H:%M" },
    { dtickrange: [86399999, null], value: "%e %b %Y" },
  ];
  const nticks = Math.max(3, Math.floor(node.clientWidth / 90));
  return { type: "date", showgrid: false, tickangle: 0, hoverformat: "%e %b %H:%M:%S", nticks, tickformatstops };
}

// Records in order of time, cut wherever one is unwanted or far later than is usual.
function runs(records, patience, wanted) {
  const sorted = [...records].sort((a, b) => a.at - b.at);
  const steps = sorted.slice(1).map((record, index) => record.at - sorted[index].at).sort((a, b) => a - b);
  const gap = Math.min(patience, Math.max(1000, 4 * steps[steps.length >> 1]));
  const found = [[]];
  sorted.forEach((record, index) => {
    if (!wanted(record) || record.at - sorted[index - 1]?.at > gap) found.push([]);
    if (wanted(record)) found.at(-1).push(record);
  });
  return found.filter((run) => run.length);
}

function lines(stretches, value, tint, style) {
  const records = stretches.flatMap((run) => [...run, null]);
  const alone = stretches.filter((run) => run.length === 1).flat();
  return [
    {
      x: records.map((record) => record && local(record.at)),
      y: records.map((record) => record && value(record)),
      mode: "lines", line: { color: tint, width: 1.8, ...style }, hoverinfo: "x+y",
    },
    { ...marks(alone, value, { color: tint, size: 4 }), hoverinfo: "x+y" },
  ];
}

function marks(records, value, marker) {
  return {
    x: records.map((record) => local(record.at)),
    y: records.map(value),
    text: records.map((record) => [record.status, ...record.reasons].map(plain).join("<br>")),
    mode: "markers", marker, hoverinfo: "x+y+text", cliponaxis: false,
  };
}

// From top to bottom, as a mark at any one height could be read as a value.
function stripes(records) {
  const heights = [0, 0.5, 1, null];
  const { x, text } = marks(records.flatMap((record) => heights.map(() => record)), () => null);
  return {
    x, text, y: records.flatMap(() => heights), yaxis: "y2", name: "bad",
    mode: "lines", line: { color: `${colour("bad")}70`, width: 2 }, hoverinfo: "x+text",
  };
}

function band(stretches, name, tint) {
  const corners = stretches.flatMap((run) => [
    ...run.map((record) => [local(record.at), record.intervals[name][1]]),
    ...run.map((record) => [local(record.at), record.intervals[name][0]]).reverse(),
    [null, null],
  ]);
  return {
    x: corners.map(([x]) => x), y: corners.map(([, y]) => y),
    mode: "lines", line: { width: 0 }, fill: "toself", fillcolor: `${tint}2e`, hoverinfo: "skip",
  };
}

// Stretches the axis toward the present, so that silence shows as empty space.
function untilNow(records, now) {
  const times = records.map((record) => record.at);
  const [first, last] = [Math.min(...times), Math.max(...times)];
  const x = records.length ? [first, Math.min(now, last + Math.max(last - first, 60000))] : [now - 60000, now];
  return { x: x.map(local), y: [0, 0], yaxis: "y2", mode: "lines", line: { width: 0 }, hoverinfo: "skip" };
}

const FULL_HEIGHT = { overlaying: "y", visible: false, range: [0, 1], fixedrange: true };

function limitLine(y) {
  const line = { color: colour("bad"), width: 1, dash: "dash" };
  return { type: "line", xref: "paper", x0: 0, x1: 1, y0: y, y1: y, line };
}

export function drawTrend(node, records, name, points, limits, order, { now, patience }) {
  const valued = records.filter((record) => record.values[name] !== undefined);
  const named = typeof valued.at(-1)?.values[name] === "string";
  const has = (record) => typeof record.values[name] === (named ? "string" : "number");
  const value = (record) => (named ? plain(record.values[name]) : record.values[name]);
  const traces = [...new Set(records.map((record) => record.point))].flatMap((point) => {
    const tint = colour(seriesClass(points.indexOf(point)));
    const own = records.filter((record) => record.point === point);
    const good = runs(own, patience, (record) => has(record) && statusOf(record, name) === "good");
    const spread = runs(own, patience, (record) => record.intervals?.[name]);
    return [band(spread, name, tint), ...lines(good, value, tint, { shape: named ? "hv" : "linear" })];
  });
  const doubted = records.filter((record) => has(record) && statusOf(record, name) === "uncertain");
  const bad = records.filter((record) => statusOf(record, name) === "bad");
  traces.push(
    { ...marks(doubted, value, { symbol: "diamond-open", size: 6, color: colour("uncertain") }), name: "uncertain" },
    stripes(bad),
    untilNow(records, now),
  );
  const classes = { type: "category", categoryorder: "array", categoryarray: [...new Set([...(order ?? []).map(plain), ...valued.map(value)])], nticks: 12 };
  draw(node, traces, {
    xaxis: timeAxis(node),
    yaxis: named ? classes : { type: "linear", hoverformat: ".6~g", title: { text: plain(valued.at(-1)?.units?.[name] ?? ""), standoff: 6 } },
    yaxis2: FULL_HEIGHT,
    shapes: limits.map((rule) => limitLine(rule.limit)),
  });
}

// Each result is a dot, and the line is their running mean, in which a slow drift shows.
export function drawDiagnostics(node, records, names, { now, patience }) {
  const traces = names.flatMap((name, index) => {
    const tint = colour(seriesClass(index));
    const share = (record) => Math.min(CEILING, 100 * (record.diagnostics[name] ?? Infinity));
    const stretches = runs(records, patience, (record) => name in record.diagnostics);
    const means = stretches.map((run) => run.map(({ at }, end) => {
      const last = run.slice(Math.max(0, end + 1 - SMOOTHING), end + 1);
      return { at, reasons: [], mean: last.reduce((sum, record) => sum + share(record), 0) / last.length };
    }));
    const dots = marks(stretches.flat().slice(-DOTS), share, { color: `${tint}55`, size: 3 });
    return [dots, ...lines(means, (each) => each.mean, tint)];
  });
  draw(node, [...traces, untilNow(records, now)], {
    xaxis: timeAxis(node),
    yaxis: {
      rangemode: "tozero", autorangeoptions: { include: 115 }, hoverformat: ".0f",
      tickvals: [50, 100, 150, CEILING], ticktext: ["50 %", "limit", "150 %", `≥ ${CEILING} %`],
    },
    yaxis2: FULL_HEIGHT,
    shapes: [limitLine(100)],
  });
}

// Where the lamp is dim, a ratio is wild noise that would flatten the rest of the spectrum.
function withoutWildEnds(spectra) {
  const values = Float64Array.from(spectra.flatMap(({ y }) => y).filter(Number.isFinite)).sort();
  const [low, high] = [0.02, 0.98].map((share) => values[Math.floor(share * values.length)]);
  const room = Math.max(high - low, Math.abs(high)) / 2;
  return room ? { clipmin: Math.min(0, low - room / 5), clipmax: high + room } : {};
}

export function drawSpectra(node, spectra, points, bands) {
  const { unit, signal, percent } = spectra[0];
  const corners = bands.flatMap(([low, high]) => [[low, 0], [low, 1], [high, 1], [high, 0], [low, 0], [null, null]]);
  const shade = `${colour("series-0")}24`;
  const read = {
    x: corners.map(([x]) => x), y: corners.map(([, y]) => y), yaxis: "y2", name: "variables",
    mode: "lines", fill: "toself", fillcolor: shade, line: { color: shade, width: 1 }, hoverinfo: "skip",
  };
  const traces = spectra.map(({ x, y, point }) => ({
    x, y, name: "spectrum", mode: "lines", hoverinfo: "x+y",
    line: { color: colour(seriesClass(points.indexOf(point))), width: 1.3 },
  }));
  draw(node, [read, ...traces], {
    xaxis: {
      title: { text: UNITS[unit] ?? plain(unit ?? ""), standoff: 6 }, showgrid: false, exponentformat: "none",
      autorange: unit === "1/cm" ? "reversed" : true,
    },
    yaxis: {
      title: { text: plain(signal ?? "") + (percent ? " (%)" : ""), standoff: 6 },
      autorangeoptions: ["reflectance", "transmittance"].includes(signal) ? withoutWildEnds(spectra) : {},
    },
    yaxis2: FULL_HEIGHT,
  });
}

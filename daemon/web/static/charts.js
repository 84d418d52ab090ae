// The charts. A line joins only good values that follow each other without a gap.

const SERIES = 6; // colours in the style sheet
const CEILING = 200; // per cent of its limit, above which a diagnostic is drawn at the top
const DIAGNOSTICS = { t2: "T²", q: "Q" };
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
    legend: { orientation: "h", x: 1, xanchor: "right", y: 1, yanchor: "bottom" },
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

// One point's records in order of time, cut wherever one is unwanted or far later than is usual.
function runs(records, point, patience, wanted) {
  const sorted = records.filter((record) => record.point === point).sort((a, b) => a.at - b.at);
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
    mode: "markers", marker, hoverinfo: "x+y+text", showlegend: false, cliponaxis: false,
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
  return { x: x.map(local), y: [0, 0], yaxis: "y2", mode: "lines", line: { width: 0 }, hoverinfo: "skip", showlegend: false };
}

const FLOOR = { overlaying: "y", visible: false, range: [-0.04, 1], fixedrange: true };

function limitLine(y) {
  const line = { color: colour("bad"), width: 1, dash: "dash" };
  return { type: "line", xref: "paper", x0: 0, x1: 1, y0: y, y1: y, line };
}

export function drawTrend(node, records, name, points, limits, { now, patience }) {
  const valued = records.filter((record) => record.values[name] !== undefined);
  const named = typeof valued.at(-1)?.values[name] === "string";
  const has = (record) => typeof record.values[name] === (named ? "string" : "number");
  const value = (record) => (named ? plain(record.values[name]) : record.values[name]);
  const traces = [...new Set(records.map((record) => record.point))].flatMap((point) => {
    const tint = colour(seriesClass(points.indexOf(point)));
    const good = runs(records, point, patience, (record) => has(record) && record.status === "good");
    const spread = runs(records, point, patience, (record) => record.intervals?.[name]);
    return [band(spread, name, tint), ...lines(good, value, tint, { shape: named ? "hv" : "linear" })];
  });
  const doubted = records.filter((record) => has(record) && record.status === "uncertain");
  const bad = records.filter((record) => record.status === "bad");
  traces.push(
    { ...marks(doubted, value, { symbol: "diamond-open", size: 6, color: colour("uncertain") }), name: "uncertain" },
    { ...marks(bad, () => 0, { symbol: "x", size: 6, color: colour("bad") }), name: "bad", yaxis: "y2", hoverinfo: "x+text" },
    untilNow(records, now),
  );
  const classes = { type: "category", categoryarray: [...new Set(valued.map(value))], nticks: 12 };
  draw(node, traces, {
    xaxis: timeAxis(node),
    yaxis: named ? classes : { type: "linear", hoverformat: ".6~g" },
    yaxis2: FLOOR,
    shapes: limits.map((rule) => limitLine(rule.limit)),
  });
}

export function drawDiagnostics(node, records, { now, patience }) {
  const names = [...new Set(records.flatMap((record) => Object.keys(record.diagnostics)))];
  const points = [...new Set(records.map((record) => record.point))];
  const traces = names.flatMap((name, index) => {
    const stretches = points.flatMap((point) => runs(records, point, patience, (record) => name in record.diagnostics));
    const share = (record) => Math.min(CEILING, 100 * (record.diagnostics[name] ?? Infinity));
    const label = name.split("_").map((word) => DIAGNOSTICS[word] ?? word).join(" ");
    const pair = lines(stretches, share, colour(seriesClass(index)), { width: 1.2 });
    return pair.map((trace) => ({ ...trace, name: plain(label), legendgroup: name }));
  });
  draw(node, [...traces, untilNow(records, now)], {
    showlegend: true,
    xaxis: timeAxis(node),
    yaxis: {
      rangemode: "tozero", autorangeoptions: { include: 115 }, hoverformat: ".0f",
      tickvals: [0, 50, 100, 150, CEILING], ticktext: ["0", "50 %", "limit", "150 %", `≥ ${CEILING} %`],
    },
    yaxis2: FLOOR,
    shapes: [limitLine(100)],
  });
}

export function drawSpectra(node, spectra, points, bands) {
  const { unit, signal, percent } = spectra[0];
  const corners = bands.flatMap(([low, high]) => [[low, 0], [low, 1], [high, 1], [high, 0], [low, 0], [null, null]]);
  const shade = `${colour("series-0")}24`;
  const read = {
    x: corners.map(([x]) => x), y: corners.map(([, y]) => y), yaxis: "y2", name: "variables", showlegend: false,
    mode: "lines", fill: "toself", fillcolor: shade, line: { color: shade, width: 1 }, hoverinfo: "skip",
  };
  const traces = spectra.map(({ x, y, point }) => ({
    x, y, name: plain(point ?? "spectrum"), mode: "lines", hoverinfo: "x+y",
    line: { color: colour(seriesClass(points.indexOf(point))), width: 1.3 },
  }));
  draw(node, [read, ...traces], {
    showlegend: spectra.length > 1,
    xaxis: {
      title: { text: UNITS[unit] ?? plain(unit ?? ""), standoff: 6 }, showgrid: false, exponentformat: "none",
      autorange: unit === "1/cm" ? "reversed" : true,
    },
    yaxis: { title: { text: plain(signal ?? "") + (percent ? " (%)" : ""), standoff: 6 } },
    yaxis2: { ...FLOOR, range: [0, 1] },
  });
}

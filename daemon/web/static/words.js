// Numbers, times and states as people read them.

// NAMUR NE 107, the gravest first.
export const HEALTH = {
  failure: "Failure",
  function_check: "Function check",
  out_of_specification: "Out of specification",
  maintenance_required: "Maintenance required",
  starting: "Starting",
  normal: "Normal",
};
export const healthOf = (instrument) => instrument.health?.state ?? "starting";
export const diagnosticName = (name) => name.split("_").map((word) => ({ t2: "T²", q: "Q" })[word] ?? word).join(" ");
export const plural = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

// A number, rounded to suit its interval. Spaces separate the thousands, as a comma can be misread.
export function number(value, interval) {
  if (typeof value !== "number") return String(value ?? "–");
  const width = interval ? (interval[1] - interval[0]) / 2 : 0;
  const decimals = 1 - Math.floor(Math.log10(width));
  if (value && !(decimals <= 8) && Math.abs(value) < 1e-4) return value.toExponential(3);
  const digits = decimals <= 8
    ? { minimumFractionDigits: Math.max(decimals, 0), maximumFractionDigits: Math.max(decimals, 0) }
    : { maximumSignificantDigits: 7 };
  const rounded = decimals < 0 ? Math.round(value / 10 ** -decimals) * 10 ** -decimals : value;
  const text = rounded.toLocaleString("en", digits).replace(/^-(?=[0.]*$)/, "");
  return text.replaceAll(",", "\u202f").replace("-", "−");
}

// Records of the first release have one status for all their values, and no units.
export const statusOf = (record, name) => record.statuses?.[name] ?? record.status;

export function withUnit(record, name) {
  return [number(record.values[name], record.intervals?.[name]), record.units?.[name]].filter(Boolean).join(" ");
}

// A length of time, in the largest unit that suits it.
export function duration(milliseconds) {
  const seconds = Math.max(0, Math.round(milliseconds / 1000));
  if (seconds < 100) return `${seconds} s`;
  if (seconds < 6000) return `${Math.round(seconds / 60)} min`;
  if (seconds < 172800) return `${Math.round(seconds / 3600)} h`;
  return `${Math.round(seconds / 86400)} days`;
}

const TODAY = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });
const ANY_DAY = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "medium" });

// A time of day, with its date unless that is today.
export function clock(time) {
  const date = new Date(time);
  return (date.toDateString() === new Date().toDateString() ? TODAY : ANY_DAY).format(date);
}

// A time as this browser's clock would show it, as Plotly and date fields have no time zones.
export const localTime = (at) => new Date(at - new Date(at).getTimezoneOffset() * 60000).toISOString().slice(0, -1);

// The ends that a span has, as the daemon takes them.
export function isoTimes({ since, until }) {
  const ends = Object.entries({ since, until }).filter(([, time]) => time !== undefined);
  return Object.fromEntries(ends.map(([end, time]) => [end, new Date(time).toISOString()]));
}

// Requests to the daemon, with the token if this tab's link gave one.

import { addressWith, inAddress } from "./address.js";

const PATIENCE = 5000; // ms

// Moves the token from the address into this tab, so that no shared link or screenshot carries it.
export function takeToken() {
  localStorage.removeItem("token"); // where release 0.1.0 kept it, for every tab
  const token = inAddress().get("token");
  if (token === null) return;
  sessionStorage.setItem("token", token.replace(/[^\w-]/g, ""));
  history.replaceState(null, "", location.pathname + addressWith({ token: null }).replace(/^#$/, ""));
}

export const hasToken = () => sessionStorage.getItem("token") !== null;

export function signOut() {
  sessionStorage.removeItem("token");
  location.reload();
}

async function request(path, body, patience) {
  const reply = await fetch(`api/${path}`, {
    method: body ? "POST" : "GET",
    body: body && JSON.stringify(body),
    headers: hasToken() ? { Authorization: `Bearer ${sessionStorage.getItem("token")}` } : {},
    signal: patience && AbortSignal.timeout(patience),
  });
  if (reply.ok) return reply;
  const { error } = await reply.json().catch(() => ({ error: reply.statusText }));
  throw Object.assign(new Error(error), { status: reply.status });
}

export const ask = async (path, patience = PATIENCE) => (await request(path, null, patience)).json();

// A command has no time limit here, as a measurement may take minutes. The daemon sets its own.
export const command = async (name, body) => (await (await request(name, body)).json()).answer;

export async function download(path, body, name) {
  const href = URL.createObjectURL(await (await request(path, body)).blob());
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60000);
  return `Saved as ${name}.`;
}

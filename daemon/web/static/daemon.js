// Requests to the daemon, with the token if the link gave one.

const PATIENCE = 5000; // ms

// The token leaves the address at once, so that a shared link or a screenshot does not carry it.
export function takeToken() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (token === null) return;
  localStorage.setItem("token", token.replace(/[^\w-]/g, ""));
  history.replaceState(null, "", location.pathname);
}

export async function ask(path, body) {
  const token = localStorage.getItem("token");
  const reply = await fetch(`api/${path}`, {
    method: body ? "POST" : "GET",
    body: body && JSON.stringify(body),
    headers: token ? { Authorization: `Bearer ${token}` } : {},
    signal: AbortSignal.timeout(PATIENCE),
  });
  const answer = await reply.json();
  if (!reply.ok) throw Object.assign(new Error(answer.error), { status: reply.status });
  return answer;
}

// Everything is put on the page as text, never as markup.

export const byId = (id) => document.getElementById(id);

// Makes an element. Children that are false, null or empty are left out.
export function make(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children.filter((child) => child || child === 0));
  return node;
}

export function button(label, onclick, className = "") {
  return Object.assign(make("button", className, label), { type: "button", onclick });
}

// Sets a node's text, only if it differs, so that a selection in it lasts.
export function write(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

// Sets a node's text, and hides the node while there is none.
export function note(node, text) {
  write(node, text);
  node.hidden = !text;
}

// Fills a node anew only when its data has changed, so that focus and selections last.
export function fill(node, data, children) {
  const state = JSON.stringify(data);
  if (node.state !== state) node.replaceChildren(...children(data).filter(Boolean));
  node.state = state;
}

// Keeps one child for each item, in the items' order, and returns them.
export function keep(parent, items, keyOf, create) {
  const old = new Map([...parent.children].map((child) => [child.key, child]));
  const children = items.map((item) => {
    const key = JSON.stringify(keyOf(item));
    return old.get(key) ?? Object.assign(create(item), { key });
  });
  const wanted = new Set(children);
  for (const child of old.values()) {
    if (wanted.has(child)) continue;
    child.querySelectorAll(".js-plotly-plot").forEach((chart) => Plotly.purge(chart));
    child.remove();
  }
  children.forEach((child, index) => {
    if (parent.children[index] !== child) parent.insertBefore(child, parent.children[index] ?? null);
  });
  return children;
}

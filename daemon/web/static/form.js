// A dialog that asks before it acts. It lies outside all that is refreshed, so typing is never lost.

import { button, make, note } from "./dom.js";

// A field is { name, label } with `options` for a menu, or any attributes of an input.
function field({ label, options, ...attributes }) {
  const control = options ? make("select", "", ...options.map(([value, text]) => new Option(text, value))) : make("input", "");
  return make("label", "", make("span", "", label), Object.assign(control, attributes));
}

// `act` takes the fields that are filled in. The dialog stays open if it fails, or answers with text.
export function askThenAct({ title, advice, verb, fields = [] }, act) {
  const answer = Object.assign(make("p", "answer"), { role: "status", hidden: true });
  const submit = Object.assign(make("button", "primary", verb), { type: "submit" });
  const close = button("Cancel", () => dialog.close());
  const form = make("form", "", make("h2", "", title), advice && make("p", "advice", advice),
    ...fields.filter(Boolean).map(field), answer, make("div", "controls", close, submit));
  const dialog = make("dialog", "", form);
  form.onsubmit = async (event) => {
    event.preventDefault();
    const filled = [...new FormData(form)].map(([name, text]) => [name, text.trim()]).filter(([, text]) => text);
    submit.disabled = true;
    close.textContent = "Close"; // it is too late to cancel
    answer.className = "answer";
    note(answer, "Waiting for the daemon…");
    try {
      const said = await act(Object.fromEntries(filled));
      if (!said) return dialog.close();
      note(answer, said);
      submit.hidden = true;
      close.focus();
    } catch (error) {
      answer.className = "answer refused";
      note(answer, error.status ? `Refused: ${error.message}` : `Not confirmed: ${error.message}`);
      submit.disabled = false;
    }
  };
  dialog.onclose = () => dialog.remove();
  document.body.append(dialog);
  dialog.showModal();
}

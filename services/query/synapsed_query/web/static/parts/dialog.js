// A modal form.

import { fill, h } from "../lib/dom.js";
import { problem, warnings } from "./notices.js";

/**
 * Resolves to what `submit(values)` gives, or to null if it is cancelled. A failure is shown in
 * the form, which stays open, so that nothing typed is lost.
 */
export function ask({ title, body, action, isDangerous, submit }) {
  const failure = h("div");
  const accept = h(`button.${isDangerous ? "danger" : "primary"}`, { type: "submit" }, action);
  const cancel = h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");
  const form = h("form", {}, h("h2", {}, title), body, failure, h("footer", {}, cancel, accept));
  const dialog = h("dialog", { "aria-label": title }, form);
  let result = null;
  let isUnsaved = false;
  const closed = new AbortController();

  form.addEventListener("input", () => (isUnsaved = true));
  // Escape is also the way to put away a list of suggestions.
  dialog.addEventListener("cancel", (event) => {
    if (!isUnsaved) return;
    event.preventDefault();
    isUnsaved = false;
    fill(failure, warnings(["This is not saved. Press Escape again to throw it away."]));
  });
  addEventListener("beforeunload", (event) => isUnsaved && event.preventDefault(), {
    signal: closed.signal,
  });

  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (accept.disabled) return;
    accept.disabled = true;
    try {
      result = await submit(Object.fromEntries(new FormData(form)));
      dialog.close();
    } catch (error) {
      fill(failure, problem(error.message));
    } finally {
      accept.disabled = false;
    }
  });
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  });
  document.body.append(dialog);
  dialog.showModal();
  (form.querySelector("textarea, input") ?? accept).focus();
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => (closed.abort(), dialog.remove(), resolve(result))),
  );
}

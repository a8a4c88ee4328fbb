// Form controls, and a form whose values live in the address.

import { get } from "../lib/api.js";
import { debounced, fill, h } from "../lib/dom.js";
import { capitalized, words } from "../lib/format.js";
import { go, here, state } from "../lib/router.js";

let lists = 0;

export const field = (label, control) => h("label.field", {}, h("span", {}, label), control);

export const input = (name, attributes) =>
  h("input", { name, autocomplete: "off", spellcheck: "false", ...attributes });

/** `choices` are [value, label] pairs, or names that label themselves. */
export function select(name, choices, chosen) {
  const options = choices.map((choice) => {
    const [value, label] = Array.isArray(choice) ? choice : [choice, capitalized(words(choice))];
    return h("option", { value, selected: value === chosen }, label);
  });
  return h("select", { name }, options);
}

export function slider(name, attributes) {
  const control = input(name, { type: "range", ...attributes });
  const shown = h("span.reading", { "aria-hidden": "true" }, String(attributes.value));
  for (const type of ["input", "restored"]) {
    control.addEventListener(type, () => (shown.textContent = control.value));
  }
  return h("span.slider", {}, control, shown);
}

/** Takes a path, `path::Symbol` or a scope URI, and suggests some as one types. */
export function scopeInput(name, attributes, offered = []) {
  const list = h("datalist", { id: `scopes-${++lists}` });
  const control = input(name, { list: list.id, ...attributes });
  const suggest = debounced(async () => {
    const found = await suggestions(control.value.trim()).catch(() => []);
    fill(
      list,
      [...new Set([...offered, ...found])].map((value) => h("option", { value })),
    );
  });
  control.addEventListener("focus", suggest);
  control.addEventListener("input", suggest);
  return [control, list];
}

/**
 * Its `restore` shows the address's values. A control marked data-eager applies as one types, and
 * any other once it is set. `alsoClear` names the state that a new filter makes pointless.
 */
export function stateForm(tag, alsoClear, ...children) {
  const form = h(tag, { role: "search" }, children);
  const controls = [...form.elements].filter((control) => control.name);
  const defaults = new Map(controls.map((control) => [control, control.value]));
  let restored;

  function apply(replace) {
    // A pause in typing may end after the page has been left.
    if (!form.isConnected) return;
    const valueOf = (control) => (control.value === defaults.get(control) ? null : control.value);
    const values = Object.fromEntries(controls.map((control) => [control.name, valueOf(control)]));
    if (here(values) === here({})) return;
    go(here({ ...values, ...Object.fromEntries(alsoClear.map((name) => [name, null])) }), {
      replace,
    });
  }

  form.restore = () => {
    const values = controls.map((control) => state()[control.name] ?? defaults.get(control));
    // Otherwise a refresh would take back what is being typed.
    if (JSON.stringify(values) === restored) return;
    restored = JSON.stringify(values);
    controls.forEach((control, index) => {
      if (control.value !== values[index]) control.value = values[index];
      control.dispatchEvent(new Event("restored"));
    });
  };
  const applySoon = debounced(() => apply(true));
  form.addEventListener("input", (event) => "eager" in event.target.dataset && applySoon());
  form.addEventListener("change", () => apply(false));
  form.addEventListener("submit", (event) => (event.preventDefault(), apply(false)));
  return form;
}

async function suggestions(typed) {
  if (typed.length < 3 || typed.startsWith("proj:")) {
    return (await get("/api/projects")).projects.map((project) => project.scope);
  }
  const { results } = await get("/api/search", { q: typed, type: ["symbol", "file", "directory"] });
  return results.map((result) => result.entity.scope_path);
}

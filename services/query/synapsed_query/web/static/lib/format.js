// Numbers, times, names and scopes as people read them.

import { h } from "./dom.js";

const UNITS = { year: 31536e6, month: 2592e6, day: 864e5, hour: 36e5, minute: 6e4 };
const RELATIVE = new Intl.RelativeTimeFormat("en", { numeric: "auto" });
const NAMES = { memory_entry: "memory", knowledge_entity: "entity", anti_pattern: "anti-pattern" };

export const number = (value) => value.toLocaleString("en");

export const counted = (count, one, many = `${one}s`) =>
  `${number(count)} ${count === 1 ? one : many}`;

export const percent = (share) => `${Math.round(share * 100)}%`;

export const words = (name) =>
  Object.hasOwn(NAMES, name) ? NAMES[name] : name.toLowerCase().replaceAll("_", " ");

export const capitalized = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export const cut = (text, length) =>
  text.length > length ? `${text.slice(0, length - 1)}…` : text;

export function time(when) {
  const date = new Date(when);
  if (Number.isNaN(date.getTime())) return String(when);
  return h("time", { datetime: date.toISOString(), title: date.toLocaleString() }, ago(date));
}

export function keepTimesCurrent() {
  setInterval(() => {
    for (const element of document.querySelectorAll("time")) {
      element.textContent = ago(new Date(element.dateTime));
    }
  }, 30_000);
}

/** A scope URI as { project, path, symbol }. A package or a commit stands in for the path. */
export function parseScope(scope) {
  const parts = {};
  for (const segment of (scope ?? "").split(/\/(?=(?:pkg|dir|file|sym|commit):)/)) {
    const [kind, ...value] = segment.split(":");
    parts[kind] = value.join(":").replace(/(%[0-9A-F]{2})+/g, unescaped);
  }
  const path = parts.file ?? parts.dir ?? parts.pkg ?? parts.commit?.slice(0, 10) ?? "";
  return { project: parts.proj ?? parts.graph ?? "", path, symbol: parts.sym ?? "" };
}

/** The shortest name by which a scope is recognised. */
export function scopeName(scope) {
  const { project, path, symbol } = parseScope(scope);
  return symbol || path || project;
}

function unescaped(text) {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

function ago(date) {
  const offset = date - Date.now();
  const unit = Object.keys(UNITS).find((name) => Math.abs(offset) >= UNITS[name]);
  return unit ? RELATIVE.format(Math.round(offset / UNITS[unit]), unit) : "just now";
}

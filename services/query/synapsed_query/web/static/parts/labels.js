// Badges, scopes, bars and headings.

import { h } from "../lib/dom.js";
import { number, parseScope, words } from "../lib/format.js";
import { here } from "../lib/router.js";

export const ANCHOR_STATUSES = {
  fresh: "The code is as it was when this was written.",
  suspect: "The code is unchanged, but something that it calls or reads has changed.",
  stale: "The code has changed since this was written.",
  missing: "The code is no longer in the workspace.",
  unchecked: "There is no code to check this against.",
};

export const badge = (name) => h("span.badge", {}, words(name));

export const statusBadge = (status) =>
  h("span.badge.status", { "data-state": status, title: ANCHOR_STATUSES[status] }, status);

export function scopeLabel(scope) {
  const { project, path, symbol } = parseScope(scope);
  const parts = [project, path, symbol].filter(Boolean);
  const last = parts.pop();
  const before = parts.map((part) => [h("bdi", {}, part), " › "]);
  return h("span.scope", { title: scope }, before, h("bdi.last", {}, last));
}

/** A link that changes some of this page's state. */
export function stateLink(tag, changes, ...children) {
  return Object.assign(h(tag, { href: here(changes) }, children), { changes });
}

/** A link that opens something in the detail panel. */
export const opener = (tag, target, ...children) =>
  stateLink(tag, { open: target, line: null }, children);

export function bar(share) {
  const filled = h("span");
  filled.style.width = `${Math.max(0, Math.min(1, share)) * 100}%`;
  return h("span.bar", { "aria-hidden": "true" }, filled);
}

export function section(title, count, ...content) {
  const shown = typeof count === "number" ? number(count) : count;
  const heading = h("h3", {}, title, shown && h("span.count", {}, shown));
  return h("section.section", { "aria-label": title }, heading, content);
}

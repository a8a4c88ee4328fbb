// One memory in full: its code, its chain of versions and its history.

import { get, memoryPath } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { capitalized, cut, percent, time, words } from "../lib/format.js";
import { pageLink } from "../lib/router.js";
import { anchorReports } from "./anchor.js";
import { badge, opener, section, statusBadge } from "./labels.js";
import * as actions from "./memory_actions.js";
import { storedText } from "./memory_card.js";

// Fields whose earlier value means something to a reader.
const EARLIER = {
  text: "Text",
  kind: "Kind",
  importance: "Importance",
  tags: "Tags",
  scopes: "About",
};

export async function loadMemory(id) {
  const walk = (direction) =>
    get("/api/neighbors", { entity_id: id, relation_filter: "SUPERSEDES", depth: 5, direction });
  const [memory, newer, older] = await Promise.all([get(memoryPath(id)), walk("in"), walk("out")]);
  return { memory, newer: newer.neighbors.reverse(), older: older.neighbors };
}

export function memoryDetail({ memory, newer, older }) {
  const metadata = Object.keys(memory.metadata ?? {}).length > 0;
  return [
    h(
      "div.facts",
      {},
      badge(memory.memory_kind),
      memory.status !== "live" && statusBadge(memory.status),
    ),
    h("p.text.statement", {}, storedText(memory.content)),
    buttons(memory),
    section("Code", null, anchorReports(memory)),
    newer.length + older.length > 0 && section("Chain", null, chain(newer, older)),
    section("History", null, h("ol.timeline", {}, memory.history.toReversed().map(change))),
    section("Details", null, details(memory)),
    metadata &&
      section("Metadata", null, h("pre.json", {}, JSON.stringify(memory.metadata, null, 2))),
  ];
}

function buttons(memory) {
  const button = (label, action, style = "") =>
    h(`button.${style}`, { onclick: () => action(memory) }, label);
  const isLive = memory.status === "live";
  return h(
    "div.buttons",
    {},
    isLive &&
      ["stale", "suspect"].includes(memory.anchor.status) &&
      button("Confirm", actions.confirm, "primary"),
    button("Edit", actions.edit),
    isLive ? button("Archive", actions.archive) : button("Restore", actions.restore, "primary"),
    button("Delete", actions.remove, "wary"),
  );
}

function chain(newer, older) {
  const link = (note) => (other) =>
    h(
      "li",
      {},
      opener("a", other.entity_id, cut(other.name, 79)),
      h("span.muted", {}, ` · ${note}`),
    );
  const own = h("li.current", {}, h("strong", {}, "This memory"));
  return h("ol.timeline", {}, newer.map(link("newer")), own, older.map(link("older")));
}

function change({ at, action, client, previous = {} }) {
  const earlier = Object.keys(EARLIER).filter((name) => name in previous);
  const shown = (value) => [value].flat().join(", ") || "none";
  return h(
    "li",
    {},
    h("strong", {}, capitalized(action)),
    h("span.muted", {}, client && ` by ${client}`, " · ", time(at)),
    earlier.map((name) =>
      h("p.text.earlier", {}, `${EARLIER[name]} was: ${shown(previous[name])}`),
    ),
  );
}

function details(memory) {
  const tags = memory.tags.map((tag) => [
    h("a", { href: pageLink("memory", { tag }) }, `#${tag}`),
    " ",
  ]);
  const rows = {
    tags: tags.length > 0 && tags,
    importance: percent(memory.importance),
    confidence: percent(memory.confidence),
    last_used: memory.last_accessed_at ? time(memory.last_accessed_at) : "not yet",
    expires: memory.expires_at && time(memory.expires_at),
    id: h("code", {}, memory.id),
  };
  const entries = Object.entries(rows).filter(([, value]) => value);
  return h(
    "dl",
    {},
    entries.map(([name, value]) => [h("dt", {}, capitalized(words(name))), h("dd", {}, value)]),
  );
}

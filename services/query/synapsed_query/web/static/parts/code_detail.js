// A symbol, file, folder, commit or knowledge-graph entity, with what it is linked to.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { number, words } from "../lib/format.js";
import { codeBlock } from "./code.js";
import { badge, opener, scopeLabel, section, stateLink } from "./labels.js";
import { create } from "./memory_actions.js";
import { memoryCard } from "./memory_card.js";
import { hasMore, warnings } from "./notices.js";

const LINES = 200;
const LISTED = 100;
// By type: each list's title, direction and relation.
const LISTS = {
  symbol: [
    ["Callers", "in", "CALLS"],
    ["Callees", "out", "CALLS"],
  ],
  file: [
    ["Symbols", "out", "CONTAINS"],
    ["Imported by", "in", "IMPORTS"],
    ["Imports", "out", "IMPORTS"],
  ],
  knowledge_entity: [["Relations", "both", null]],
  commit: [["Files", "in", null]],
};
const FOLDER_LISTS = [["Contents", "out", "CONTAINS"]];

/** `line` is where to start reading, if not at the top. */
export async function loadCode(reading, line) {
  const { entity_id, type, scope_path: scope } = reading;
  const hasSource = type === "symbol" || type === "file";
  const start_line = line ?? reading.start_line;
  const [source, memories, ...lists] = await Promise.all([
    hasSource && get("/api/source", { target: entity_id, start_line, limit: LINES }),
    scope.startsWith("proj:") && get("/api/memory", { scope, limit: 20 }),
    ...(LISTS[type] ?? FOLDER_LISTS).map(async ([title, direction, relation_filter]) => ({
      title,
      ...(await get("/api/neighbors", { entity_id, direction, relation_filter, limit: LISTED })),
    })),
  ]);
  return { reading, source, memories, lists };
}

export function codeDetail({ reading, source, memories, lists }) {
  const text = reading.content ?? reading.doc;
  return [
    h("div.facts", {}, badge(reading.kind || reading.type), scopeLabel(reading.scope_path)),
    h("h2.name", {}, reading.name),
    source ? sourceView(source, lists[0].entity) : text && h("p.text", {}, text),
    memories && memorySection(memories, reading.scope_path),
    lists.map(neighborSection),
    warnings(lists.flatMap((list) => list.warnings)),
  ];
}

function sourceView(source, whole) {
  const [first, next] = [source.start_line, source.start_line + source.lines.length];
  const earlier = Math.max(whole.start_line, first - LINES);
  const links = [
    first > whole.start_line && stateLink("a", { line: earlier }, "Earlier lines"),
    next <= whole.end_line &&
      stateLink("a", { line: next }, `${number(whole.end_line - next + 1)} more lines`),
  ];
  return [codeBlock(source), links.some(Boolean) && h("div.facts", {}, links)];
}

function memorySection(found, scope) {
  return section(
    "Memories",
    tally(found.memories, found),
    found.memories.map(memoryCard),
    h("div.buttons", {}, h("button", { onclick: () => create(scope) }, "Add a memory")),
  );
}

function neighborSection(list) {
  const rows = list.neighbors.map((neighbor) => {
    const { entity_id, name, site, path, start_line, type, relation, direction } = neighbor;
    const line = direction === "in" && site ? site.line : start_line;
    const relationText = `${direction === "in" ? "←" : "→"} ${words(relation)}`;
    const place =
      type === "knowledge_entity" ? relationText : [path, line].filter(Boolean).join(":");
    const guess = { title: "The receiver's type is not known, so this is the best guess." };
    return opener(
      "a.link-row",
      entity_id,
      h("span.name", {}, name),
      neighbor.certainty === "likely" && h("span.badge", guess, "likely"),
      h("span.place", { title: place }, h("bdi", {}, place)),
    );
  });
  const content = rows.length ? h("div.link-rows", {}, rows) : h("p.muted", {}, "None found.");
  return section(list.title, tally(rows, list), content);
}

const tally = (items, result) => (hasMore(result) ? `${items.length}+` : items.length || null);

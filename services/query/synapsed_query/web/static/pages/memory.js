// Memory: everything that is stored, filtered.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { state } from "../lib/router.js";
import { detailPanel, markOpen } from "../parts/detail.js";
import { field, input, scopeInput, select, stateForm } from "../parts/fields.js";
import { ANCHOR_STATUSES, stateLink } from "../parts/labels.js";
import { create, KINDS } from "../parts/memory_actions.js";
import { memoryCard, placeOf } from "../parts/memory_card.js";
import { empty, hasMore, warnings } from "../parts/notices.js";
import { region } from "../parts/region.js";

const PAGE = 50;
const ANY = ["", "Any"];
const SHOWN = [
  ["", "Live"],
  ["archived", "Live and archived"],
  ["all", "Everything"],
];

export function memoryPage(leaving) {
  const text = {
    type: "search",
    "data-eager": true,
    "aria-label": "Text",
    placeholder: "Filter by words",
  };
  const add = h(
    "button.primary",
    { type: "button", onclick: () => create(state().scope) },
    "New memory",
  );
  const form = stateForm(
    "form.stack",
    ["offset"],
    // Enter submits a form of several fields only if it has such a button.
    h("button", { hidden: true }),
    h("div.query", {}, input("q", text), add),
    h(
      "div.fields",
      {},
      field("Scope", scopeInput("scope", { placeholder: "All projects" })),
      field("Kind", select("kind", [ANY, ...KINDS])),
      field("Tag", input("tag", { placeholder: "Any", "data-eager": true })),
      field("Anchor", select("anchor_status", [ANY, ...Object.keys(ANCHOR_STATUSES)])),
      field("Show", select("show", SHOWN)),
    ),
  );
  const list = h("div.stack.results");
  const lastSeen = new Map();
  const refreshList = region(list, load, (data) => draw(data, lastSeen));
  const panel = detailPanel(leaving);
  const column = h("div.scroller", {}, h("div.column", {}, form, list));
  let offset;

  async function refresh() {
    form.restore();
    markOpen(list);
    await Promise.all([refreshList(), panel.refresh()]);
    markOpen(list);
    if (offset !== state().offset) column.scrollTop = 0;
    offset = state().offset;
  }
  return { element: h("div.split", {}, column, panel.element), refresh };
}

async function load() {
  const { q, scope, kind, tag, anchor_status, show } = state();
  const filters = { q, scope, kind, tag: tag?.replace(/^#/, ""), anchor_status };
  const offset = Number(state().offset) || 0;
  const found = await get("/api/memory", {
    ...filters,
    offset,
    limit: PAGE,
    include_archived: Boolean(show),
    include_superseded: show === "all",
    include_expired: show === "all",
  });
  return { found, offset, isFiltered: offset > 0 || Object.values(filters).some(Boolean) };
}

function draw({ found, offset, isFiltered }, lastSeen) {
  const cards = found.memories.map((memory) => {
    const card = memoryCard(memory);
    const verdict = `${memory.anchor.status} ${placeOf(memory)}`;
    card.classList.toggle("changed", (lastSeen.get(memory.id) ?? verdict) !== verdict);
    lastSeen.set(memory.id, verdict);
    return card;
  });
  if (cards.length) return [warnings(found.warnings), cards, pager(offset, found)];
  const clear = h("a.button", { href: "/memory" }, "Clear the filters");
  return [
    warnings(found.warnings),
    isFiltered
      ? empty("No memory matches", "Loosen a filter, or show archived memories too.", clear)
      : empty(
          "No memories yet",
          "Agents store them with `synapse_remember` as they work. Connect one with `synapsed setup`, or write the first yourself.",
        ),
  ];
}

function pager(offset, found) {
  const isWhole = !offset && !hasMore(found);
  return h(
    "div.pager",
    {},
    offset > 0 && stateLink("a.button", { offset: Math.max(0, offset - PAGE) || null }, "Previous"),
    h(
      "span.muted",
      {},
      isWhole
        ? counted(found.count, "memory", "memories")
        : `${offset + 1} to ${offset + found.count}`,
    ),
    hasMore(found) && stateLink("a.button", { offset: offset + PAGE }, "Next"),
  );
}

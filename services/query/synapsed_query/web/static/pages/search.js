// Search: the same engine that agents use, with its workings shown.

import { get, memoryPath } from "../lib/api.js";
import { h, isShortcut } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { state } from "../lib/router.js";
import { codeBlock, marked, termsOf } from "../parts/code.js";
import { detailPanel, markOpen } from "../parts/detail.js";
import { field, input, scopeInput, select, slider, stateForm } from "../parts/fields.js";
import { badge, bar, stateLink } from "../parts/labels.js";
import { memoryFacts, memoryText } from "../parts/memory_card.js";
import { empty, warnings } from "../parts/notices.js";
import { region } from "../parts/region.js";

const TYPES = [
  ["", "Everything"],
  "memory_entry",
  "symbol",
  "function",
  "method",
  "class",
  "file",
  "section",
  "commit",
  "knowledge_entity",
];
const CHANNELS = { fts: "Words", vector: "Meaning", graph: "Graph" };
const WEIGHT = { min: 0, max: 3, step: 0.1, value: 1 };
const LINES_SHOWN = 6;

export function searchPage(leaving) {
  const query = input("q", {
    type: "search",
    "data-first": true,
    "aria-label": "Query",
    placeholder: "A question, keywords or an identifier",
  });
  const form = stateForm(
    "form.stack",
    ["open", "line"],
    h("div.query", {}, query, h("button.primary", {}, "Search")),
    h(
      "div.fields",
      {},
      field("Scope", scopeInput("scope", { placeholder: "All projects" })),
      field("Type", select("type", TYPES)),
      field("Limit", input("limit", { type: "number", min: 1, max: 50, value: 10 })),
      field("Graph depth", select("graph_depth", ["1", "2", "3"])),
      h(
        "div.fields.weights",
        {},
        field("Words weight", slider("lexical_weight", WEIGHT)),
        field("Meaning weight", slider("vector_weight", WEIGHT)),
        field("Graph weight", slider("graph_weight", WEIGHT)),
      ),
    ),
  );
  const list = h("div.stack.results");
  const refreshList = region(list, () => load(form), draw);
  const panel = detailPanel(leaving);

  function onKey(event) {
    if (event.key !== "/" || !isShortcut(event)) return;
    event.preventDefault();
    query.select();
  }
  addEventListener("keydown", onKey, { signal: leaving });

  async function refresh() {
    form.restore();
    markOpen(list);
    await Promise.all([refreshList(), panel.refresh()]);
    markOpen(list);
  }
  const column = h("div.scroller", {}, h("div.column", {}, form, list));
  return { element: h("div.split", {}, column, panel.element), refresh };
}

async function load(form) {
  const { q: query, scope, type, ...others } = state();
  if (!query?.trim()) return { projects: (await get("/api/projects")).projects };
  const tuning = Object.fromEntries(
    Object.entries(others).filter(([name]) => name in form.elements),
  );
  const found = await get("/api/search", { q: query, scope, type, ...tuning });
  // A hit that has just gone is shown without its text.
  const fuller = await Promise.allSettled(found.results.map(({ entity }) => loadBody(entity)));
  return {
    ...found,
    results: found.results.map((hit, index) => ({ ...hit, ...fuller[index].value })),
  };
}

/** Hits are cut short to spare an agent's context, and a person has room for more. */
async function loadBody({ id, type, content, start_line: start, end_line: end }) {
  if (type === "memory_entry") return { memory: await get(memoryPath(id)) };
  if (type !== "symbol" && type !== "file") return {};
  const markedLines = [...(content ?? "").matchAll(/^(\d+): /gm)].map((match) => Number(match[1]));
  const best = markedLines[0] ?? start;
  const first = best - start < LINES_SHOWN ? start : best - 2;
  const range = {
    start_line: first,
    end_line: Math.max(best, Math.min(end, first + LINES_SHOWN - 1)),
  };
  return { markedLines, source: await get("/api/source", { target: id, ...range }) };
}

function draw({ projects, query, results, warnings: messages }) {
  if (projects?.length === 0) {
    return empty("Nothing is indexed yet", "Run `synapsed index PATH`, or try `synapsed --demo`.");
  }
  if (projects) {
    const names =
      projects.length > 4
        ? counted(projects.length, "project")
        : projects.map((p) => p.name).join(", ");
    return empty(
      `Search ${names}`,
      "Code, docs and memories are searched together, by words, meaning and the call graph. Ask as you would ask a colleague.",
    );
  }
  const best = Math.max(...results.map((hit) => hit.score));
  return [
    warnings(messages),
    results.map((hit) => hitCard(hit, best, termsOf(query))),
    !results.length && empty("No results", "Try other words, a wider scope or another type."),
  ];
}

function hitCard({ entity, memory, source, markedLines, score, ranks }, best, terms) {
  const line = entity.type === "file" ? source?.start_line : null;
  const place = entity.path && [entity.path, line ?? entity.start_line].filter(Boolean).join(":");
  const heading = h(
    "div.facts",
    {},
    badge(entity.type),
    h("strong.name", {}, entity.name),
    h("span.place", { title: entity.scope_path }, h("bdi", {}, place)),
  );
  const text = entity.content && h("p.text.clamped", {}, marked(entity.content, terms));
  const body = memory
    ? [memoryText(memory, terms), memoryFacts(memory)]
    : [heading, source ? codeBlock(source, { markedLines, terms }) : text];
  const card = stateLink(
    "a.card.hit",
    { open: entity.id, line },
    body,
    workings(score, best, ranks),
  );
  card.dataset.opens = entity.id;
  return card;
}

function workings(score, best, ranks) {
  const rank = ([channel, label]) =>
    h(
      `span.rank.${ranks[channel] ? "" : "absent"}`,
      {},
      `${label} `,
      h("b", {}, ranks[channel] ? `#${ranks[channel]}` : "–"),
    );
  const shown = h("span.score", { title: "Score" }, bar(score / best), score.toFixed(3));
  return h("div.workings", {}, shown, Object.entries(CHANNELS).map(rank));
}

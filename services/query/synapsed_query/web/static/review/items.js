// The three things that wait for a person: memories in doubt, similar pairs and candidates.
// An item is { key, data, state, text, scope, question, view(), actions: [{ key, label, run }] }.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { percent, time } from "../lib/format.js";
import { anchorReports, anchorsOf } from "../parts/anchor.js";
import { codeBlock } from "../parts/code.js";
import { badge, opener, scopeLabel, section } from "../parts/labels.js";
import * as actions from "../parts/memory_actions.js";
import { placeOf, storedText } from "../parts/memory_card.js";
import { hasMore } from "../parts/notices.js";
import { region } from "../parts/region.js";

// More come in as these are dealt with.
const LOADED = 100;

export async function loadQueue(scope) {
  const [doubts, similar, pool] = await Promise.all([
    get("/api/check", { scope, limit: LOADED }),
    get("/api/similar", { scope, limit: LOADED }),
    get("/api/candidates", { scope, limit: LOADED, status: "pending" }),
  ]);
  return { doubts, similar, pool };
}

export function groupsOf({ doubts, similar, pool }) {
  const groups = [
    { title: "Code changed", total: doubts.total, items: doubts.memories.map(doubtItem) },
    { title: "Similar pairs", total: similar.total, items: similar.pairs.map(pairItem) },
    {
      title: "Candidates",
      total: hasMore(pool) ? `${pool.count}+` : pool.count,
      items: pool.candidates.map(candidateItem),
    },
  ];
  return groups.filter((group) => group.items.length);
}

function doubtItem(memory) {
  const { status } = memory.anchor;
  const isMissing = anchorsOf(memory).some((anchor) => anchor.status === "missing");
  const reanchor = { key: "r", label: "Re-anchor", run: () => actions.reanchor(memory) };
  const confirm = { key: "c", label: "Confirm", run: () => actions.confirm(memory) };
  return {
    key: memory.id,
    data: memory,
    state: status,
    text: memory.content,
    scope: placeOf(memory),
    question: isMissing ? "Its code is gone. Where does it belong?" : "Is this still true?",
    view: () => [
      section("The memory", null, statement(memory)),
      section("What changed", null, anchorReports(memory)),
      status !== "missing" && codeNow(placeOf(memory)),
    ],
    actions: [
      status === "missing" ? reanchor : confirm,
      { key: "e", label: "Rewrite", run: () => actions.edit(memory, "Rewrite") },
      status !== "missing" && reanchor,
      { key: "a", label: "Archive", run: () => actions.archive(memory) },
    ].filter(Boolean),
  };
}

function pairItem(pair) {
  const { older, newer, cosine } = pair;
  const place = (memory) => h("p", {}, scopeLabel(placeOf(memory)));
  return {
    key: `${older.id}+${newer.id}`,
    data: pair,
    state: "similar",
    text: newer.content,
    scope: placeOf(newer),
    question: `These are ${percent(cosine)} alike. Does one replace the other?`,
    view: () => [
      section("Older", null, statement(older, newer), place(older)),
      section("Newer", null, statement(newer, older), place(newer)),
      newer.anchor.path && codeNow(placeOf(newer)),
    ],
    actions: [
      { key: "s", label: "Supersede the older", run: () => actions.supersede(older, newer) },
      { key: "n", label: "Supersede the newer", run: () => actions.supersede(newer, older) },
      { key: "b", label: "Keep both", run: () => actions.keepBoth(older, newer) },
    ],
  };
}

function candidateItem(candidate) {
  const { content, scope_path: scope, client, created_at, confidence } = candidate;
  const facts = [
    `${percent(confidence)} confident`,
    client && ` · by ${client}`,
    " · ",
    time(created_at),
  ];
  return {
    key: candidate.id,
    data: candidate,
    state: "candidate",
    text: content,
    scope,
    question: "Is this worth keeping?",
    view: () => [
      section(
        "The observation",
        null,
        h("div.card", {}, h("p.text.statement", {}, storedText(content)), h("p.muted", {}, facts)),
        scope && h("p", {}, opener("a", scope, scopeLabel(scope))),
      ),
      codeNow(scope),
    ],
    actions: [
      { key: "p", label: "Promote", run: () => actions.promote(candidate) },
      { key: "d", label: "Discard", run: () => actions.discard(candidate) },
    ],
  };
}

/** What a statement is judged against. It is filled in later, and stays empty if there is no code. */
function codeNow(scope) {
  if (!scope?.includes("/file:")) return null;
  const holder = h("div");
  const draw = (source) => section("The code now", null, codeBlock(source));
  region(
    holder,
    () => get("/api/source", { target: scope }),
    draw,
    () => null,
  )();
  return holder;
}

/** Beside `other`, the words that only this one has are marked. */
function statement(memory, other) {
  const shared = new Set(other?.content.split(/\s+/));
  const compare = (word) => (shared.has(word) || !word.trim() ? word : h("mark", {}, word));
  const text = other ? memory.content.split(/(\s+)/).map(compare) : storedText(memory.content);
  const origin = h("span", {}, memory.client && `by ${memory.client} · `, time(memory.updated_at));
  const facts = h(
    "div.facts",
    {},
    badge(memory.memory_kind),
    origin,
    opener("a", memory.id, "History"),
  );
  return h("div.card", {}, h("p.text.statement", {}, text), facts);
}

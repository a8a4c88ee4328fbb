// Everything that a person can do to a memory. Each resolves to something truthy if it was done.

import { get, memoryPath, send } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { cut } from "../lib/format.js";
import { changed } from "../lib/live.js";
import { go, here } from "../lib/router.js";
import { anchorsOf } from "./anchor.js";
import { diffBlock } from "./code.js";
import { ask } from "./dialog.js";
import { field, input, scopeInput, select, slider } from "./fields.js";
import { placeOf } from "./memory_card.js";
import { toast } from "./notices.js";
import { unseenChanges } from "./unseen.js";

export const KINDS = [
  "general",
  "convention",
  "decision",
  "warning",
  "bug_root_cause",
  "fact",
  "preference",
  "workflow",
  "anti_pattern",
  "file_note",
  "symbol_note",
  "command_note",
];
const DAY = 86_400;
const LIFETIMES = [
  [DAY, "In a day"],
  [7 * DAY, "In a week"],
  [30 * DAY, "In 30 days"],
];
const SCOPE_HINT = "src/auth.py::Session.refresh, a path, or proj:NAME";

export async function create(scope = "") {
  const blank = { content: "", memory_kind: "general", importance: 0.5, tags: [] };
  const stored = await ask({
    title: "New memory",
    action: "Remember",
    body: memoryFields(blank, scope),
    submit: (values) => send("POST", "/api/memory", requestFrom(values)),
  });
  if (stored) go(here({ open: stored.entity_id, line: null }));
  return done(stored, "Remembered.");
}

export async function edit(memory, title = "Edit memory") {
  // The dialog covers the page, and with it the change that the new text is to describe.
  const { diff } = memory.anchor;
  const body = h("div.stack", {}, diff && diffBlock(diff), memoryFields(memory, placeOf(memory)));
  const initial = [...body.querySelectorAll("[name]")].map(({ name, value }) => [name, value]);
  const check = unseenChanges(memory, "Save again to store yours all the same.");
  async function submit(values) {
    // Only what was changed: sending the scope again would confirm the memory.
    for (const [name, value] of initial) if (values[name] === value) delete values[name];
    if (!Object.keys(values).length) return null;
    // A new text speaks of the code as it is now.
    const checked = await check(...Object.keys(values), ...("text" in values ? ["code"] : []));
    const { target_scope, ...others } = requestFrom(values, memory.tags);
    const place = target_scope && movedTo(memory, target_scope);
    return send("PATCH", memoryPath(memory.id), { ...others, ...place, ...checked });
  }
  return done(await ask({ title, action: "Save", body, submit }), "Saved.");
}

export async function reanchor(memory) {
  const candidates = memory.anchor.candidates ?? [];
  const attributes = { value: candidates[0], required: true, placeholder: SCOPE_HINT };
  const updated = await ask({
    title: "Re-anchor",
    action: "Re-anchor",
    body: [
      quoted(memory.content),
      field("Now about", scopeInput("target_scope", attributes, candidates)),
    ],
    async submit(values) {
      // A mistyped name would take the memory out of the queue, and tie it to nothing.
      const code = await get("/api/read", { target: values.target_scope });
      return send("PATCH", memoryPath(memory.id), movedTo(memory, code.scope_path));
    },
  });
  return done(updated, "Re-anchored.");
}

/** Moves the anchor that is shown, which is the one in most doubt and need not be the first. */
function movedTo(memory, scope) {
  const [first, ...others] = anchorsOf(memory).map((anchor) => anchor.scope_path);
  const shown = placeOf(memory);
  if (first === shown) return { target_scope: scope };
  return { extra_scopes: others.map((other) => (other === shown ? scope : other)) };
}

export function confirm(memory) {
  const check = unseenChanges(memory, "Look again before you confirm it.");
  const confirming = check("text", "code").then((checked) =>
    send("PATCH", memoryPath(memory.id), { action: "confirm", ...checked }),
  );
  return attempt(confirming, "Confirmed against the code as it is now.");
}

export const restore = (memory) => act(memory, "restore", "Restored.");

export const archive = (memory) => act(memory, "archive", "Archived.", () => restore(memory));

export function supersede(old, kept) {
  const linking = send("POST", "/api/memory/link", { source_id: old.id, target_id: kept.id });
  return attempt(linking, "Superseded.", () => restore(old));
}

export function keepBoth(older, newer) {
  const others = [newer.metadata?.distinct_from ?? []].flat();
  const metadata = { distinct_from: [...others, older.id] };
  const change = { metadata, if_updated_at: newer.updated_at };
  return attempt(send("PATCH", memoryPath(newer.id), change), "Kept both.");
}

export async function remove(memory) {
  const advice =
    "Its history goes too, and this cannot be undone. An archived memory can be restored.";
  const check = unseenChanges(memory, "Delete again to remove it all the same.");
  const deleted = await ask({
    title: "Delete this memory?",
    action: "Delete",
    isDangerous: true,
    body: [quoted(memory.content), h("p.muted", {}, advice)],
    submit: async () =>
      send("PATCH", memoryPath(memory.id), { action: "delete", ...(await check("text")) }),
  });
  if (deleted) go(here({ open: null }), { replace: true });
  return done(deleted, "Deleted.");
}

export const promote = (candidate) =>
  attempt(decide(candidate, "promote"), "Promoted to a memory.");

export async function discard(candidate) {
  const discarded = await ask({
    title: "Discard this candidate?",
    action: "Discard",
    isDangerous: true,
    body: [quoted(candidate.content), h("p.muted", {}, "It can never be promoted afterwards.")],
    submit: () => decide(candidate, "discard"),
  });
  return done(discarded, "Discarded.");
}

const decide = (candidate, verdict) =>
  send("POST", `/api/candidates/${encodeURIComponent(candidate.id)}/${verdict}`);

const quoted = (text) => h("blockquote.text", {}, cut(text, 400));

const act = (memory, action, message, undo) =>
  attempt(send("PATCH", memoryPath(memory.id), { action }), message, undo);

async function attempt(request, message, undo) {
  const result = await request.catch((failure) => toast(failure.message, { isProblem: true }));
  return done(result, message, undo);
}

async function done(result, message, undo) {
  if (result) {
    toast([message, ...(result.warnings ?? [])].join(" "), { undo });
    await changed();
  }
  return result;
}

function memoryFields(memory, scope) {
  const unchanged = memory.expires_at
    ? [
        ["", "As it is"],
        [0, "Never"],
      ]
    : [["", "Never"]];
  return [
    field("Text", h("textarea", { name: "text", rows: 6, required: true }, memory.content)),
    field(
      "About",
      scopeInput("target_scope", {
        value: scope,
        required: Boolean(memory.id),
        placeholder: SCOPE_HINT,
      }),
    ),
    h(
      "div.fields",
      {},
      field("Kind", select("memory_kind", KINDS, memory.memory_kind)),
      field(
        "Importance",
        slider("importance", { min: 0, max: 1, step: 0.01, value: memory.importance }),
      ),
      field("Expires", select("ttl_seconds", [...unchanged, ...LIFETIMES])),
    ),
    field(
      "Tags",
      input("tags", { value: memory.tags.join(", "), placeholder: "Separated by commas" }),
    ),
  ];
}

function requestFrom({ tags, ttl_seconds, ...others }, formerTags = []) {
  return { ...others, tags: splitTags(tags, formerTags), ttl_seconds: ttl_seconds || null };
}

/** An agent's tag may hold a comma. One that is left as it was stays whole. */
function splitTags(typed, formerTags) {
  if (typed === undefined) return null;
  const parts = (text) => text.split(",").map((part) => part.trim());
  const [rest, tags] = [parts(typed), []];
  while (rest.length) {
    const isNext = (tag) => tag.includes(",") && parts(tag).every((part, at) => part === rest[at]);
    const tag = formerTags.find(isNext) ?? rest[0];
    rest.splice(0, parts(tag).length);
    if (tag) tags.push(tag);
  }
  return tags;
}

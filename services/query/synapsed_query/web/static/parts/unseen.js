// Catching what has changed since a person last saw a memory, before they act on it.

import { get, memoryPath } from "../lib/api.js";
import { percent, words } from "../lib/format.js";
import { anchorsOf } from "./anchor.js";

// By the name of the form's field.
const READINGS = {
  text: ({ content }) => `Its text is now “${content}”`,
  tags: ({ tags }) => `Its tags are now: ${tags.join(", ") || "none"}.`,
  memory_kind: ({ memory_kind }) => `Its kind is now ${words(memory_kind)}.`,
  importance: ({ importance }) => `Its importance is now ${percent(importance)}.`,
  ttl_seconds: ({ expires_at }) =>
    expires_at ? `It now expires ${new Date(expires_at).toLocaleString()}.` : "It never expires.",
  target_scope: (memory) =>
    `It is now about ${anchorsOf(memory).map((anchor) => anchor.scope_path).join(", ")}.`,
};

const codeOf = (memory) =>
  JSON.stringify(anchorsOf(memory).map((each) => [each.status, each.diff, each.dependencies]));

/**
 * Gives a check, which throws if one of the named fields, or the "code", is no longer as it was in
 * `memory`. It tells of each change once, so that a second try goes through. It resolves to
 * the condition that keeps a change made after the check from being overwritten.
 */
export function unseenChanges(memory, advice) {
  const seen = {};
  return async (...names) => {
    const latest = await get(memoryPath(memory.id));
    const news = names.filter((name) => {
      const read = READINGS[name] ?? codeOf;
      const earlier = seen[name] ?? read(memory);
      seen[name] = read(latest);
      return seen[name] !== earlier;
    });
    if (!news.length) return { if_updated_at: latest.updated_at };
    const told = news.map((name) => READINGS[name]?.(latest) ?? "Its code or anchor has changed.");
    throw new Error(["This memory changed meanwhile.", ...told, advice].join(" "));
  };
}

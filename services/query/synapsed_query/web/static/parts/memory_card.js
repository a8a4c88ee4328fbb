// A memory as one item of a list.

import { h } from "../lib/dom.js";
import { cut, scopeName, time } from "../lib/format.js";
import { marked } from "./code.js";
import { badge, opener, scopeLabel, statusBadge } from "./labels.js";

export const placeOf = (memory) => memory.anchor.scope_path ?? memory.scope_path;

export function memoryCard(memory) {
  const card = opener("a.card.memory", memory.id, memoryText(memory), memoryFacts(memory));
  card.dataset.opens = memory.id;
  return card;
}

export function memoryText(memory, terms = []) {
  return h("p.text.clamped", {}, storedText(cut(memory.content, 600), terms));
}

/** Code in `backticks` is set apart. They stay, since in a shell command they mean something. */
export function storedText(text, terms = []) {
  const tick = () => h("span.tick", {}, "`");
  return text
    .split(/`([^`\n]+)`/)
    .map((part, index) =>
      index % 2 ? h("code", {}, tick(), marked(part, terms), tick()) : marked(part, terms),
    );
}

export function memoryFacts(memory) {
  const { status, moved_from: former } = memory.anchor;
  return h(
    "div.facts",
    {},
    memory.status === "live"
      ? status !== "unchecked" && statusBadge(status)
      : statusBadge(memory.status),
    badge(memory.memory_kind),
    scopeLabel(placeOf(memory)),
    former &&
      h("span.moved", { title: former }, `followed from ${formerName(former, placeOf(memory))}`),
    memory.tags.map((tag) => h("span.tag", {}, `#${tag}`)),
    h("span.when", {}, time(memory.updated_at)),
  );
}

/** What was different about the old place: the name, or else the file. */
function formerName(former, current) {
  const name = scopeName(former);
  return name === scopeName(current) ? scopeName(former.split("/sym:")[0]) : name;
}

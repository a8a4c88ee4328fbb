// Highlighted source with line numbers, and diffs.

import { h } from "../lib/dom.js";

// Shown by their code points, since they can make a line read as something that it is not.
const INVISIBLE = /[\0-\x08\x0b-\x1f\x7f\u202a-\u202e\u2066-\u2069]/g;
const SIGNS = { "+": "added", "-": "removed" };

/** `source` is an answer of /api/source. `terms` are marked wherever they occur. */
export function codeBlock(source, { markedLines = [], terms = [] } = {}) {
  const indent = commonIndent(source.lines.map((runs) => runs.map(([, text]) => text).join("")));
  const rows = source.lines.map((runs, index) => {
    const number = source.start_line + index;
    let unwanted = indent;
    const spans = runs.map(([style, text]) => {
      const kept = text.slice(unwanted);
      unwanted = Math.max(0, unwanted - text.length);
      return h(`span.${style}`, {}, marked(visible(kept), terms));
    });
    return row(markedLines.includes(number) ? "matched" : "", String(number), spans);
  });
  return block("source", rows);
}

/** Unified hunks. */
export function diffBlock(diff) {
  const lines = diff.replace(/\n$/, "").split("\n");
  const isCode = (line) => /^[-+ ]/.test(line);
  const indent = commonIndent(lines.filter(isCode).map((line) => line.slice(1)));
  const texts = lines.map((line) => visible(line.slice(1 + indent)));
  const partners = pairUp(lines);
  const rows = lines.map((line, index) => {
    if (!isCode(line)) return index > 0 && row("gap", "", line.startsWith("@@") ? "⋯" : line);
    return row(SIGNS[line[0]] ?? "", line[0], emphasized(texts[index], texts[partners.get(index)]));
  });
  return block("diff", rows);
}

export function marked(text, terms) {
  if (!terms.length) return text;
  const parts = text.split(new RegExp(`(${terms.join("|")})`, "iu"));
  return parts.map((part, index) => (index % 2 ? h("mark", {}, part) : part));
}

/** The words of a query that are worth marking. They hold nothing that a pattern treats specially. */
export const termsOf = (query) =>
  (query.match(/[\p{L}\p{N}_]{4,}/gu) ?? []).slice(0, 20).sort((a, b) => b.length - a.length);

const block = (kind, rows) => h(`div.code.${kind}`, {}, h("div.rows", {}, rows));

const row = (kind, gutter, content) =>
  h(`div.line.${kind}`, {}, h("span.gutter", {}, gutter), h("code", {}, content));

const visible = (text) =>
  text.replace(
    INVISIBLE,
    (c) => `‹U+${c.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}›`,
  );

function commonIndent(lines) {
  const indents = lines.map((line) => line.search(/\S/)).filter((indent) => indent >= 0);
  return indents.length ? indents.reduce((a, b) => Math.min(a, b)) : 0;
}

/** Where some lines are replaced by as many, maps each to its counterpart. */
function pairUp(lines) {
  const partners = new Map();
  const signs = lines.map((line) => line[0] ?? " ").join("");
  for (const { 1: removed, 2: added, index } of signs.matchAll(/(-+)(\+*)/g)) {
    if (removed.length !== added.length) continue;
    for (let at = index; at < index + removed.length; at++) {
      partners.set(at, at + removed.length).set(at + removed.length, at);
    }
  }
  return partners;
}

function emphasized(text, other) {
  if (other === undefined) return text;
  const [own, theirs] = [text, other].map((line) => line.match(/\w+|[^]/gu) ?? []);
  const shortest = Math.min(own.length, theirs.length);
  let [start, end] = [0, 0];
  while (start < shortest && own[start] === theirs[start]) start++;
  while (start + end < shortest && own.at(-1 - end) === theirs.at(-1 - end)) end++;
  const part = (from, to) => own.slice(from, to).join("");
  const stop = own.length - end;
  return [part(0, start), h("em", {}, part(start, stop)), part(stop)];
}

// Statistics: what the store holds, how indexing is going, and what it leaves out.

import { get } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { capitalized, counted, number, parseScope, words } from "../lib/format.js";
import { state } from "../lib/router.js";
import { bar, section, stateLink, statusBadge } from "../parts/labels.js";
import { empty, warnings } from "../parts/notices.js";
import { region } from "../parts/region.js";

const SKIPPED_PAGE = 100;
const WATCHING = { events: "watched for changes", timer: "checked on a timer", off: "not watched" };

export function statisticsPage() {
  const [totals, progress, skipped] = [h("div.stack"), h("div"), h("div")];
  const counts = h("div.stack");
  // The most work seen in each phase, which its progress is measured against.
  const peaks = new Map();
  let stats;
  const refreshes = [
    region(
      progress,
      () => get("/api/status"),
      (status) => workspaces(status, peaks),
    ),
    region(totals, () => stats, tiles),
    region(
      counts,
      () => stats,
      breakdowns,
      () => null,
    ),
    region(skipped, () => loadSkipped(stats), skippedFiles),
  ];
  function refresh() {
    stats = get("/api/stats");
    return Promise.all(refreshes.map((each) => each()));
  }
  return {
    element: h("div.scroller", {}, h("div.column.wide", {}, totals, progress, counts, skipped)),
    refresh,
  };
}

function tiles({ breakdown: { types }, relations, vectors, candidates }) {
  const figures = {
    Memories: types.memory_entry,
    Candidates: candidates,
    Files: types.file,
    Symbols: types.symbol,
    Relations: relations,
    Vectors: vectors,
  };
  const tile = ([name, count = 0]) =>
    h("div.card.tile", {}, h("span.muted", {}, name), h("b", {}, number(count)));
  return h("div.tiles", {}, Object.entries(figures).map(tile));
}

function workspaces(status, peaks) {
  const none = empty(
    "No folder is indexed",
    "Add one with `synapsed index PATH`, and watch it here.",
  );
  const cards = status.workspaces.map((workspace) => workspaceCard(workspace, peaks));
  return section("Workspaces", cards.length || null, cards.length ? cards : none);
}

function workspaceCard(workspace, peaks) {
  const { scope, root, state: phase, files, skipped_files, symbols } = workspace;
  const [left, unit] =
    phase === "indexing"
      ? [workspace.pending_files, "file"]
      : [workspace.pending_vectors, "vector"];
  const peak = peaks.get(root)?.phase === phase ? Math.max(peaks.get(root).peak, left) : left;
  peaks.set(root, { phase, peak });
  const sizes = [
    counted(files, "file"),
    counted(symbols, "symbol"),
    `${number(skipped_files)} skipped`,
  ];
  return h(
    "div.card.workspace",
    {},
    h(
      "div.facts",
      {},
      h("strong", {}, parseScope(scope).project),
      statusBadge(phase),
      h("code", {}, root),
    ),
    h("p.muted", {}, [...sizes, WATCHING[workspace.watching]].join(" · ")),
    left > 0 && h("div.progress", {}, bar(1 - left / peak), `${counted(left, unit)} to go`),
    warnings(workspace.warnings),
  );
}

function breakdowns({ breakdown }) {
  const charts = [
    ["Types", breakdown.types],
    ["Relations", breakdown.relations],
    ["Files by language", breakdown.languages],
  ];
  return h(
    "div.charts",
    {},
    charts.map(([title, counts]) => chart(title, Object.entries(counts))),
  );
}

function chart(title, counts) {
  const rows = counts.map(([name, count]) => [
    h("span", {}, words(name)),
    bar(count / counts[0][1]),
    h("span.figure", {}, number(count)),
  ]);
  return section(
    title,
    null,
    h("div.card.chart", {}, rows.length ? rows : h("span.muted", {}, "None yet.")),
  );
}

async function loadSkipped(stats) {
  const { reason } = state();
  const offset = Number(state().offset) || 0;
  const listed = reason && (await get("/api/skipped", { reason, offset, limit: SKIPPED_PAGE }));
  return { reasons: Object.entries((await stats).breakdown.skipped), reason, offset, listed };
}

function skippedFiles({ reasons, reason: chosen, offset, listed }) {
  const rows = reasons.map(([reason, count]) => {
    const isOpen = reason === chosen;
    const changes = { reason: isOpen ? null : reason, offset: null };
    const row = stateLink(
      "a.reason",
      changes,
      h("span", {}, capitalized(reason)),
      h("span.figure", {}, number(count)),
    );
    row.ariaExpanded = String(isOpen);
    return [row, isOpen && fileList(listed, offset)];
  });
  const total = reasons.reduce((sum, [, count]) => sum + count, 0);
  const content = total
    ? h("div.card.reasons", {}, rows)
    : h("p.muted", {}, "None, apart from any that git ignores.");
  return section("Skipped files", total || null, content);
}

function fileList({ files, total }, offset) {
  const next = offset + files.length;
  const row = ({ scope, path }) =>
    h("li", {}, h("span.muted", {}, `${parseScope(scope).project} › `), h("bdi", {}, path));
  return h(
    "div.skipped",
    {},
    h("ul", {}, files.map(row)),
    h(
      "div.facts",
      {},
      offset > 0 && stateLink("a", { offset: Math.max(0, offset - SKIPPED_PAGE) }, "Previous"),
      next < total && stateLink("a", { offset: next }, `${number(total - next)} more`),
    ),
  );
}

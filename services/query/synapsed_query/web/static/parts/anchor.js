// What has become of the code that a memory is about.

import { get, memoryPath } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { time } from "../lib/format.js";
import { diffBlock } from "./code.js";
import { ANCHOR_STATUSES, opener, scopeLabel, statusBadge } from "./labels.js";
import { prose } from "./notices.js";
import { region } from "./region.js";

export const anchorsOf = (memory) => (memory.anchors?.length ? memory.anchors : [memory.anchor]);

export function anchorReports(memory) {
  const anchors = anchorsOf(memory);
  const whole = h("div.stack.whole");
  const showWhole = region(whole, () => get(`${memoryPath(memory.id)}/diff`), wholeDiffs);
  // The diffs that come with a memory are cut short, to spare an agent's context.
  const isCut = ({ diff, dependencies = [] }) =>
    diff?.includes("…") || dependencies.some((each) => !each.diff || isCut(each));
  if (anchors.some(({ status }) => status === "missing")) {
    showWhole();
  } else if (anchors.some(isCut)) {
    whole.append(
      h("div.buttons", {}, h("button", { onclick: showWhole }, "Show the whole change")),
    );
  }
  return [anchors.map(anchorReport), whole];
}

const wholeDiffs = ({ changes }) =>
  changes.map(({ scope_path, diff }) => [
    h("h3", {}, "In full ", scopeLabel(scope_path)),
    diffBlock(diff),
  ]);

function anchorReport(anchor) {
  const { status, scope_path: scope, moved_from: former, commit } = anchor;
  const isThere = status !== "missing" && anchor.path;
  return h(
    "div.stack",
    {},
    h(
      "div.facts",
      {},
      statusBadge(status),
      isThere ? opener("a", scope, scopeLabel(scope)) : scopeLabel(scope),
    ),
    h("p.muted", {}, prose(anchor.reason || ANCHOR_STATUSES[status])),
    former && h("p.muted", {}, "It was written about ", scopeLabel(former)),
    anchor.diff && diffBlock(anchor.diff),
    anchor.dependencies?.map((dependency) => [
      h("div.facts", {}, h("span.badge", {}, dependency.change), scopeLabel(dependency.scope_path)),
      dependency.diff && diffBlock(dependency.diff),
    ]),
    anchor.candidates?.map((candidate) =>
      h("p.muted", {}, "It may now be ", opener("a", candidate, scopeLabel(candidate))),
    ),
    commit &&
      h(
        "p.muted",
        {},
        h("code", {}, commit.id.slice(0, 8)),
        ` ${commit.subject} · ${commit.author} · `,
        time(commit.date),
      ),
  );
}

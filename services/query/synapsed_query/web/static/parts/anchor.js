// What has become of the code that a memory is about.

import { h } from "../lib/dom.js";
import { time } from "../lib/format.js";
import { diffBlock } from "./code.js";
import { ANCHOR_STATUSES, opener, scopeLabel, statusBadge } from "./labels.js";
import { prose } from "./notices.js";

export const anchorsOf = (memory) => (memory.anchors?.length ? memory.anchors : [memory.anchor]);

export function anchorReport(anchor) {
  const { status, scope_path: scope, moved_from: former, commit } = anchor;
  const isThere = status !== "missing" && anchor.path;
  return h(
    "div.stack",
    {},
    h("div.facts", {}, statusBadge(status), isThere ? opener("a", scope, scopeLabel(scope)) : scopeLabel(scope)),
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
      h("p.muted", {}, h("code", {}, commit.id.slice(0, 8)), ` ${commit.subject} · ${commit.author} · `, time(commit.date)),
  );
}

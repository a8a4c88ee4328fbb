// Review: one queue, worked through by keyboard or by mouse.

import { h, isShortcut, setAttributes } from "../lib/dom.js";
import { cut, scopeName } from "../lib/format.js";
import { here, state } from "../lib/router.js";
import { detailPanel } from "../parts/detail.js";
import { scopeInput, stateForm } from "../parts/fields.js";
import { section, stateLink, statusBadge } from "../parts/labels.js";
import { empty, problem, warnings } from "../parts/notices.js";
import { redraw, region } from "../parts/region.js";
import { groupsOf, loadQueue } from "../review/items.js";

const STEPS = { j: 1, ArrowDown: 1, k: -1, ArrowUp: -1 };

export function reviewPage(leaving) {
  const filter = scopeInput("scope", { "aria-label": "Scope", placeholder: "Scope: all projects" });
  const form = stateForm("form", ["item"], filter);
  const list = h("div.stack");
  const desk = h("div.desk");
  const panel = detailPanel(leaving);
  let [items, notices, position, onDesk] = [[], [], 0, null];

  const refreshList = region(
    list,
    () => loadQueue(state().scope),
    drawList,
    (message) => {
      [items, notices] = [[], null];
      return problem(message);
    },
  );

  function drawList(queue) {
    const groups = groupsOf(queue);
    items = groups.flatMap((group) => group.items);
    notices = [...queue.doubts.warnings, ...queue.similar.warnings];
    return groups.map(({ title, total, items }) => section(title, total, items.map(queueRow)));
  }

  /** The item in the address or, once that is dealt with, the one that took its place. */
  function showCurrent() {
    const named = items.findIndex((item) => item.key === state().item);
    position = named >= 0 ? named : Math.max(0, Math.min(position, items.length - 1));
    const item = items[position];
    // Pinned, so that an arrival never slips another item under a key that is about to be pressed.
    if (!leaving.aborted) history.replaceState(null, "", here({ item: item?.key }));
    const rows = [...list.querySelectorAll("a")];
    rows.forEach((row, index) =>
      setAttributes(row, { "aria-current": index === position && "true" }),
    );
    const summary = JSON.stringify([item?.data, notices]);
    if (summary === onDesk) return;
    onDesk = summary;
    rows[position]?.scrollIntoView({ block: "nearest" });
    redraw(desk, notices && [warnings(notices), item ? itemView(item, perform) : allClear()]);
  }

  async function perform(action) {
    if (desk.hasAttribute("data-busy")) return;
    desk.toggleAttribute("data-busy");
    await action.run().finally(() => desk.toggleAttribute("data-busy"));
  }

  function onKey(event) {
    if (!isShortcut(event) || !items.length) return;
    const action = !event.repeat && items[position].actions.find(({ key }) => key === event.key);
    const next = items[position + STEPS[event.key]];
    if (action || next) event.preventDefault();
    if (action) perform(action);
    if (next) {
      history.replaceState(null, "", here({ item: next.key }));
      showCurrent();
    }
  }
  addEventListener("keydown", onKey, { signal: leaving });

  async function refresh() {
    form.restore();
    if (items.some((item) => item.key === state().item)) showCurrent();
    await Promise.all([refreshList(), panel.refresh()]);
    showCurrent();
  }
  const hint = h("p.muted.keys", {}, h("kbd", {}, "J"), h("kbd", {}, "K"), " next and previous");
  const queue = h("div.queue", {}, form, h("div.scroller", {}, list), hint);
  return {
    element: h("div.split.review", {}, queue, h("div.scroller", {}, desk), panel.element),
    refresh,
  };
}

const queueRow = (item) =>
  stateLink(
    "a.queue-row",
    { item: item.key },
    h("span.facts", {}, statusBadge(item.state), h("span.name", {}, scopeName(item.scope))),
    h("span.excerpt", {}, cut(item.text, 120)),
  );

function itemView(item, perform) {
  const buttons = item.actions.map((action, index) =>
    h(
      `button.${index ? "" : "primary"}`,
      { onclick: () => perform(action), "aria-keyshortcuts": action.key },
      action.label,
      h("kbd", { "aria-hidden": "true" }, action.key.toUpperCase()),
    ),
  );
  return [
    h("header", {}, h("h2", {}, item.question), h("div.buttons", {}, buttons)),
    h("div.sides", { "data-kind": item.state }, item.view()),
  ];
}

const allClear = () =>
  empty(
    "Nothing to review",
    "A memory comes here when its code changes, or when another says nearly the same. So do the observations that agents are unsure of.",
    h("a.button", { href: "/memory" }, "Browse the memories"),
  );

// Review: one queue, worked through by keyboard or by mouse.

import { h, isShortcut, setAttributes } from "../lib/dom.js";
import { cut, scopeName } from "../lib/format.js";
import { go, here, state } from "../lib/router.js";
import { detailPanel } from "../parts/detail.js";
import { scopeInput, stateForm } from "../parts/fields.js";
import { section, stateLink, statusBadge } from "../parts/labels.js";
import { empty, problem, warnings } from "../parts/notices.js";
import { redraw, region } from "../parts/region.js";
import { groupsOf, loadQueue } from "../review/items.js";

const STEPS = { j: 1, arrowdown: 1, k: -1, arrowup: -1 };

export function reviewPage(leaving) {
  const filter = scopeInput("scope", { "aria-label": "Scope", placeholder: "Scope: all projects" });
  const form = stateForm("form", ["item"], filter);
  const list = h("div.stack");
  const desk = h("div.desk");
  const panel = detailPanel(leaving);
  let [items, notices, position, onDesk] = [[], [], 0, null];
  // The item on the desk, and the key of the last one that this page dealt with.
  let current, handled;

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

  /**
   * The item in the address or, once that is dealt with here, the one that took its place. Neither
   * an arrival nor a departure may slip another item under a key that is about to be pressed.
   */
  function showCurrent() {
    const { item: key } = state();
    const named = items.findIndex((item) => item.key === key);
    const wasShown = Boolean(key) && key === current?.key;
    const isTaken = named < 0 && wasShown && key !== handled && items.length > 0;
    position = named >= 0 ? named : Math.max(0, Math.min(position, items.length - 1));
    current = isTaken ? { key, isTaken, actions: [] } : items[position];
    if (current?.key !== handled) handled = null;
    if (!leaving.aborted) history.replaceState(null, "", here({ item: current?.key }));
    const rows = [...list.querySelectorAll("a")];
    rows.forEach((row, index) =>
      setAttributes(row, { "aria-current": index === position && !isTaken && "true" }),
    );
    const summary = JSON.stringify([isTaken ? items[position].key : current?.data, notices]);
    if (summary === onDesk) return;
    onDesk = summary;
    rows[position]?.scrollIntoView({ block: "nearest" });
    const view = isTaken ? taken(items[position]) : current && itemView(current, perform);
    redraw(desk, notices && [warnings(notices), view ?? allClear()]);
  }

  async function perform(action) {
    if (desk.hasAttribute("data-busy")) return;
    desk.toggleAttribute("data-busy");
    handled = current.key;
    if (state().open) closePanel();
    await action.run().finally(() => desk.toggleAttribute("data-busy"));
    handled = null;
  }

  function onKey(event) {
    if (!isShortcut(event) || !current) return;
    const pressed = event.key.toLowerCase();
    const action = !event.repeat && current.actions.find(({ key }) => key === pressed);
    const step = STEPS[pressed];
    const next = step && items[current.isTaken && step > 0 ? position : position + step];
    if (action || next) event.preventDefault();
    // The panel may be showing another memory, which the key would seem to be about.
    if (action && state().open && state().open !== current.key) closePanel();
    else if (action) perform(action);
    if (next) {
      history.replaceState(null, "", here({ item: next.key }));
      showCurrent();
      if (state().open) closePanel();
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

const closePanel = () => go(here({ open: null, line: null }), { replace: true });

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

const taken = (next) =>
  empty(
    "This one has left the queue",
    "It was dealt with elsewhere, or its code changed back. Press `J` to go on.",
    stateLink("a.button", { item: next.key }, "Next"),
  );

const allClear = () =>
  empty(
    "Nothing to review",
    "A memory comes here when its code changes, or when another says nearly the same. So do the observations that agents are unsure of.",
    h("a.button", { href: "/memory" }, "Browse the memories"),
  );

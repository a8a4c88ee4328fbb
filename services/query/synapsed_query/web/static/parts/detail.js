// The side panel, which shows whatever the address's `open` names.

import { get } from "../lib/api.js";
import { h, isShortcut, setAttributes } from "../lib/dom.js";
import { go, here, state } from "../lib/router.js";
import { codeDetail, loadCode } from "./code_detail.js";
import { loadMemory, memoryDetail } from "./memory_detail.js";
import { region } from "./region.js";

export function detailPanel(leaving) {
  const close = () => go(here({ open: null, line: null }));
  const body = h("div.panel-body");
  const closer = h("button.plain.close", { "aria-label": "Close", onclick: close }, "✕");
  const element = h("aside.panel", { "aria-label": "Details", hidden: true }, closer, body);
  const draw = (data) => data && (data.memory ? memoryDetail(data) : codeDetail(data));
  const refreshBody = region(body, load, draw);
  let shown;

  const onKey = (event) => event.key === "Escape" && isShortcut(event) && state().open && close();
  addEventListener("keydown", onKey, { signal: leaving });

  async function refresh() {
    const { open } = state();
    if (open) element.hidden = false;
    await refreshBody();
    element.hidden = !state().open;
    if (open !== shown) element.scrollTop = 0;
    shown = open;
  }
  return { element, refresh };
}

/** Marks the item of a list that the panel is showing. */
export function markOpen(list) {
  for (const item of list.querySelectorAll("[data-opens]")) {
    setAttributes(item, { "aria-current": item.dataset.opens === state().open && "true" });
  }
}

async function load() {
  const { open, line } = state();
  if (!open) return null;
  const reading = await get("/api/read", { target: open });
  return reading.memory ? loadMemory(reading.entity_id) : loadCode(reading, Number(line) || null);
}

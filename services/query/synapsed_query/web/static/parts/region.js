// A part of a page that loads its own data, and is redrawn only when that differs.

import { Failure } from "../lib/api.js";
import { fill } from "../lib/dom.js";
import { problem } from "./notices.js";

/** Returns the function that refreshes it. Overlapping refreshes all end with the last one. */
export function region(element, load, draw, drawFailure = problem) {
  let drawn, latest, finished;
  async function refresh() {
    const attempt = (latest = Symbol());
    element.ariaBusy = "true";
    const data = await load().catch((error) => {
      if (error instanceof Failure) return error;
      throw error;
    });
    if (attempt !== latest) return finished;
    element.ariaBusy = "false";
    const failed = data instanceof Failure;
    const summary = JSON.stringify([failed ? data.message : data]);
    if (summary === drawn) return;
    drawn = summary;
    redraw(element, failed ? drawFailure(data.message) : draw(data));
  }
  return () => (finished = refresh());
}

/** Keeps the keyboard's place, if that was on a link or a button. */
export function redraw(element, content) {
  const identity = (control) => control.getAttribute("href") ?? control.textContent;
  const focused = element.contains(document.activeElement) && identity(document.activeElement);
  fill(element, content);
  if (!focused) return;
  const controls = [...element.querySelectorAll("a, button")];
  controls.find((control) => identity(control) === focused)?.focus({ preventScroll: true });
}

// The bar at the top: the current page, how many memories are in doubt, and the service's state.

import { get } from "../lib/api.js";
import { setAttributes } from "../lib/dom.js";
import { capitalized, counted, number } from "../lib/format.js";

const STATES = { failed: "Indexing failed", indexing: "Indexing", embedding: "Embedding" };

export function showCurrentPage(page) {
  document.title = `${capitalized(page)} · Synapsed`;
  for (const link of document.querySelectorAll(".top nav a")) {
    setAttributes(link, { "aria-current": link.pathname === `/${page}` && "page" });
  }
}

export function showConnection(answer) {
  if (answer.revision) document.getElementById("demo").hidden = !answer.demo;
  else showPulse("failed", answer.status === 401 ? "Signed out" : "Not connected");
}

export async function refreshHeader() {
  const answers = [get("/api/status"), get("/api/check", { limit: 1 })];
  // Each page reports its own failures.
  const [status, doubts] = (await Promise.allSettled(answers)).map((answer) => answer.value);
  const count = document.getElementById("doubts");
  count.hidden = !doubts?.total;
  count.textContent = number(doubts?.total ?? 0);
  count.title = `${counted(doubts?.total ?? 0, "memory", "memories")} in doubt`;
  if (!status) return;
  const state = Object.keys(STATES).find((name) => status.workspaces.some((w) => w.state === name));
  if (!status.ingest_running) showPulse("indexing", "Not watching");
  else showPulse(state ?? "ready", STATES[state] ?? "Up to date");
}

function showPulse(state, text) {
  const pulse = document.getElementById("pulse");
  pulse.dataset.state = state;
  pulse.textContent = pulse.title = text;
}

// Noticing that the store has changed, whoever changed it.

import { get } from "./api.js";

const POLL_MILLISECONDS = 1000;
// While an index is being built the store never rests, and the page must leave it most of the CPU.
const REST_PER_WORK = 4;

let listener = async () => {};

export function onChange(refresh) {
  listener = refresh;
}

/** After a write of our own, which should not wait for the next poll. */
export const changed = () => listener();

/** `report` gets each answer of /api/revision, or the Failure in its place. */
export async function watchStore(report) {
  let seen;
  for (;;) {
    const answer = await get("/api/revision").catch((failure) => failure);
    const revision = answer.revision ?? answer.status;
    const started = performance.now();
    report(answer);
    // What is on the page stays there while the service is away.
    if (revision !== seen && (answer.revision || seen === undefined)) await changed();
    seen = revision;
    const rest = Math.min(REST_PER_WORK * (performance.now() - started), 5 * POLL_MILLISECONDS);
    await new Promise((resume) => setTimeout(resume, Math.max(POLL_MILLISECONDS, rest)));
    while (document.hidden) {
      await new Promise((resume) => addEventListener("visibilitychange", resume, { once: true }));
    }
  }
}

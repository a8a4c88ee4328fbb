// Signs in, shows the page that the address names, and keeps it current.

import { fill } from "./lib/dom.js";
import { keepTimesCurrent } from "./lib/format.js";
import { onChange, watchStore } from "./lib/live.js";
import { currentPage, onNavigate } from "./lib/router.js";
import { onSignInChange, signInFromLink } from "./lib/session.js";
import { graphPage } from "./pages/graph.js";
import { memoryPage } from "./pages/memory.js";
import { reviewPage } from "./pages/review.js";
import { searchPage } from "./pages/search.js";
import { signInPage } from "./pages/sign_in.js";
import { statisticsPage } from "./pages/statistics.js";
import { refreshHeader, showConnection, showCurrentPage } from "./parts/header.js";

// Each takes a signal that aborts when it is left, and gives { element, refresh }.
const PAGES = {
  search: searchPage,
  memory: memoryPage,
  review: reviewPage,
  graph: graphPage,
  statistics: statisticsPage,
};

let shown = null;
let isSignedIn = true;

function show() {
  const create = isSignedIn ? PAGES[currentPage()] : signInPage;
  if (shown?.create !== create) {
    shown?.leaving.abort();
    const leaving = new AbortController();
    shown = { create, leaving, ...create(leaving.signal) };
    fill(document.querySelector("main"), shown.element);
    shown.element.querySelector("[data-first]")?.focus();
    showCurrentPage(currentPage());
  }
  return shown.refresh();
}

await signInFromLink();
// A link that differs only in its fragment does not load the page again.
addEventListener("hashchange", signInFromLink);
onSignInChange((signedIn) => {
  isSignedIn = signedIn;
  show();
});
onNavigate(show);
onChange(() => Promise.all([show(), refreshHeader()]));
watchStore(showConnection);
keepTimesCurrent();

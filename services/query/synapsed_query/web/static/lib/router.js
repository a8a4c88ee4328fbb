// The address holds each page's state.

let listener = () => {};

export const currentPage = () => location.pathname.split("/")[1] || "search";

export const state = () => Object.fromEntries(new URLSearchParams(location.search));

/** The address of this page with some of its state changed. */
export const here = (changes) => location.pathname + queryString({ ...state(), ...changes });

export const pageLink = (page, parameters) => `/${page}${queryString(parameters)}`;

/** With `replace`, Back skips the state that is left. */
export function go(address, { replace = false } = {}) {
  const isSame = address === location.pathname + location.search;
  history[replace || isSame ? "replaceState" : "pushState"](null, "", address);
  return listener();
}

export function onNavigate(show) {
  listener = show;
  addEventListener("popstate", show);
  addEventListener("click", (event) => {
    const link = event.target.closest("a[href]");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    // Worked out now, since the rest of the state may have changed since the link was drawn.
    go(link.changes ? here(link.changes) : link.getAttribute("href"));
  });
}

export function queryString(parameters) {
  const pairs = Object.entries(parameters).flatMap(([name, values]) =>
    [values].flat().flatMap((value) => (value == null || value === "" ? [] : [[name, value]])),
  );
  return pairs.length ? `?${new URLSearchParams(pairs)}` : "";
}

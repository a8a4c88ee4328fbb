// Graph: memories beside their code, grouped by file or folder.

import { Camera } from "../graph/camera.js";
import { Drawing } from "../graph/drawing.js";
import { Layout, positionOf } from "../graph/layout.js";
import { grouping, loadGraph, loadNeighbors, merged } from "../graph/model.js";
import { debounced, h } from "../lib/dom.js";
import { counted } from "../lib/format.js";
import { go, here, state } from "../lib/router.js";
import { detailPanel } from "../parts/detail.js";
import { input, scopeInput, stateForm } from "../parts/fields.js";
import { empty, problem, toast, warnings } from "../parts/notices.js";
import { region } from "../parts/region.js";

const LEGEND = ["fresh", "suspect", "stale", "missing", "memory", "code", "entity"];

export function graphPage(leaving) {
  const layout = new Layout();
  const drawing = new Drawing(layout);
  const drawAtRest = debounced(drawSoon, 100);
  const camera = new Camera(drawing.element, () => {
    drawing.slide(camera);
    drawAtRest();
  });
  const panel = detailPanel(leaving);
  const [notice, tally] = [h("div.graph-notice"), h("span.tally")];
  const find = input("", {
    type: "search",
    "aria-label": "Find",
    placeholder: "Find a node",
    oninput: drawSoon,
  });
  const form = stateForm(
    "form",
    ["open"],
    scopeInput("scope", { "aria-label": "Scope", placeholder: "Scope" }),
  );
  // By node, the neighbours that clicks on it have brought in.
  const expansions = new Map();
  let base, groupOf, hovered, frame, shownScope;

  const refreshBase = region(notice, loadBase, showBase, (message) => {
    showBase({ nodes: [], edges: [] });
    return problem(message);
  });

  async function loadBase() {
    const { scope } = state();
    return { scope, ...(await loadGraph(scope)) };
  }

  function showBase(loaded) {
    if (loaded.scope !== shownScope) {
      expansions.clear();
      layout.groups.clear();
      camera.wasMoved = false;
    }
    [base, shownScope, groupOf] = [loaded, loaded.scope, grouping(loaded.nodes)];
    rebuild();
    if (!camera.wasMoved) fit();
    if (base.isCut) return warnings(["Only the latest are drawn. Give a scope to see the others."]);
    return (
      !base.nodes.length &&
      empty(
        "Nothing to draw yet",
        "Memories appear here beside the code that they are about. Write one on the Memory page, or let an agent do so.",
      )
    );
  }

  function rebuild(near) {
    layout.aspect = canvas.clientWidth / canvas.clientHeight || 1;
    layout.update(merged([base, ...[...expansions.values()].flat()]), groupOf, near);
    drawing.rebuild();
    tally.textContent = `${counted(layout.nodes.size, "node")} · ${counted(layout.edges.length, "edge")}`;
    draw();
  }

  function matches() {
    const text = find.value.trim().toLowerCase();
    const isMatch = (node) => `${node.label}\n${node.path ?? ""}`.toLowerCase().includes(text);
    return text ? [...layout.nodes.values()].filter(isMatch) : null;
  }

  function draw() {
    const isMoving = layout.step() && layout.step();
    const focus = layout.nodes.get(hovered) ?? layout.nodes.get(state().open);
    const lit = focus ? [focus, ...focus.neighbors] : matches();
    drawing.draw(camera, lit && new Set(lit), focus);
    drawing.element.ariaBusy = String(isMoving);
    if (isMoving) drawSoon();
  }

  function drawSoon() {
    frame ??= requestAnimationFrame(() => ((frame = null), draw()));
  }

  function fit() {
    if (layout.nodes.size) camera.fit(layout.bounds());
    camera.wasMoved = false;
    drawSoon();
  }

  /** Each click brings in more of a node's neighbours, until there are no more. */
  async function expand(node) {
    camera.wasMoved = true;
    // The panel is about to cover or move what was under the pointer.
    hovered = undefined;
    go(here({ open: node.id, line: null }));
    const earlier = expansions.get(node.id) ?? [];
    const offset = earlier.length ? earlier.at(-1).next : 0;
    if (offset === null) return;
    const more = await loadNeighbors(node, offset).catch(({ message }) =>
      toast(message, { isProblem: true }),
    );
    if (!more || !layout.nodes.has(node.id)) return;
    expansions.set(node.id, [...earlier, more]);
    camera.resize(canvas.clientWidth, canvas.clientHeight);
    rebuild(positionOf(node));
    bringIntoView(layout.nodes.get(node.id));
    if (more.next) toast("It has more neighbours. Click it again for those.");
  }

  function bringIntoView(node) {
    const around = [node, ...node.neighbors];
    if (around.every((each) => camera.sees(camera.toScreen(positionOf(each))))) return;
    camera.fit(layout.bounds(around.map((each) => each.group)), camera.zoom);
  }

  drawing.element.addEventListener("click", ({ target }) => {
    if (camera.dragged) return;
    if (target.dataset.id) expand(layout.nodes.get(target.dataset.id));
    else go(here({ open: null, line: null }));
  });
  for (const type of ["pointermove", "pointerleave"]) {
    drawing.element.addEventListener(type, ({ target }) => {
      if (hovered !== target.dataset.id) drawSoon();
      hovered = target.dataset.id;
    });
  }
  find.addEventListener("keydown", (event) => {
    const found = event.key === "Enter" && matches();
    if (!found?.length) return;
    const node = found[(found.findIndex(({ id }) => id === state().open) + 1) % found.length];
    camera.lookAt(positionOf(node), Math.max(camera.zoom, 1.6));
    expand(node);
  });

  const button = (label, text, onclick) =>
    h("button", { "aria-label": label, title: label, onclick }, text);
  const zoom = [
    button("Zoom out", "−", () => camera.zoomBy(1 / 1.5)),
    button("Zoom in", "+", () => camera.zoomBy(1.5)),
  ];
  const tools = h(
    "div.graph-tools",
    {},
    form,
    find,
    h("div.buttons", {}, zoom, button("Fit", "Fit", fit)),
  );
  const legend = h(
    "div.legend",
    {},
    LEGEND.map((name) =>
      h("span", { "data-state": name }, name === "memory" ? "other memory" : name),
    ),
    tally,
  );
  const canvas = h("div.canvas", {}, drawing.element, notice);

  const observer = new ResizeObserver(() => {
    camera.resize(canvas.clientWidth, canvas.clientHeight);
    if (camera.wasMoved) drawSoon();
    else fit();
  });
  observer.observe(canvas);
  leaving.addEventListener("abort", () => observer.disconnect());

  async function refresh() {
    form.restore();
    drawSoon();
    await Promise.all([refreshBase(), panel.refresh()]);
  }
  return {
    element: h("div.split", {}, h("div.stage", {}, tools, canvas, legend), panel.element),
    refresh,
  };
}

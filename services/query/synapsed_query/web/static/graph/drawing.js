// Draws a layout as SVG. Text keeps its size at any zoom, and a label shows only where it fits.

import { fill, setAttributes, svg } from "../lib/dom.js";
import { cut, words } from "../lib/format.js";
import { positionOf } from "./layout.js";

const CHARACTER_WIDTH = 6.6;
const LINE_HEIGHT = 14;
const LEAST_NAMED_RADIUS = 18;

export class Drawing {
  #scene = svg("g");
  element = svg("svg.graph", { tabindex: 0, role: "group", "aria-label": "Graph" }, this.#scene);
  #drawnAt = { corner: { x: 0, y: 0 }, zoom: 1 };
  #labels = svg("g.labels");
  #shapes = new Map();

  constructor(layout) {
    this.layout = layout;
  }

  /** After the layout has gained or lost anything. */
  rebuild() {
    const { groups, edges, nodes } = this.layout;
    const kept = (item, shape) => (this.#shapes.set(item, shape), shape);
    this.#shapes.clear();
    const head = svg("path", { d: "M0 0 6 3 0 6z" });
    const arrow = {
      id: "arrow",
      refX: 12,
      refY: 3,
      markerWidth: 6,
      markerHeight: 6,
      orient: "auto",
    };
    fill(
      this.#scene,
      svg("defs", {}, svg("marker", arrow, head)),
      [...groups.values()].map((group) =>
        kept(group, svg("circle.group", {}, svg("title", {}, group.name))),
      ),
      edges.map((edge) => kept(edge, svg("line.edge", {}, svg("title", {}, words(edge.relation))))),
      [...nodes.values()].map((node) => kept(node, nodeShape(node))),
      this.#labels,
    );
  }

  /** Moves the last drawing as a whole, which keeps up with a gesture however large the graph. */
  slide(camera) {
    const { x, y } = camera.toScreen(this.#drawnAt.corner);
    const scale = camera.zoom / this.#drawnAt.zoom;
    this.#scene.setAttribute("transform", `translate(${x} ${y}) scale(${scale})`);
  }

  /** `lit` is the set of nodes to bring forward, if any, and `focus` the one that it is about. */
  draw(camera, lit, focus) {
    const { groups, edges, nodes } = this.layout;
    const points = new Map(
      [...nodes.values()].map((node) => [node, camera.toScreen(positionOf(node))]),
    );
    const size = Math.max(2, Math.min(8, 6 * camera.zoom ** 0.7));
    this.#drawnAt = { corner: camera.corner(), zoom: camera.zoom };
    this.#scene.removeAttribute("transform");
    this.element.classList.toggle("focused", Boolean(lit));
    for (const group of groups.values()) {
      const { x, y } = camera.toScreen(group);
      setAttributes(this.#shapes.get(group), { cx: x, cy: y, r: group.radius * camera.zoom });
    }
    for (const edge of edges) {
      const [from, to] = [points.get(edge.source), points.get(edge.target)];
      const isLit = edge.source === focus || edge.target === focus;
      setAttributes(this.#shapes.get(edge), {
        x1: from.x,
        y1: from.y,
        x2: to.x,
        y2: to.y,
        "data-lit": isLit,
      });
    }
    for (const [node, { x, y }] of points) {
      const half = node === focus ? size + 3 : size;
      const box = { x: x - half, y: y - half, width: 2 * half, height: 2 * half };
      const rx = isCode(node) ? half / 3 : half;
      setAttributes(this.#shapes.get(node), { ...box, rx, "data-lit": lit?.has(node) });
    }
    fill(this.#labels, labels(this.layout, camera, points, size, lit, focus));
  }
}

const isCode = (node) => node.type !== "memory_entry" && node.type !== "knowledge_entity";

const nodeShape = (node) =>
  svg(
    "rect.node",
    { "data-id": node.id, "data-state": isCode(node) ? "code" : (node.status ?? words(node.type)) },
    svg("title", {}, node.label),
  );

function labels(layout, camera, points, size, lit, focus) {
  const visible = [...(lit ?? points.keys())].filter((node) => camera.sees(points.get(node)));
  const dots = visible.map((node) => ({ ...points.get(node), width: 2 * size, height: 2 * size }));
  const taken = [];
  const overlaps = (a) => (b) =>
    Math.abs(a.x - b.x) * 2 < a.width + b.width && Math.abs(a.y - b.y) * 2 < a.height + b.height;

  /** At the first of the places that is free. */
  function place(kind, text, placesFor, obstacles) {
    const width = text.length * CHARACTER_WIDTH + 4;
    const box = placesFor(width)
      .map((point) => ({ ...point, width, height: LINE_HEIGHT }))
      .find((each) => !taken.some(overlaps(each)) && !obstacles.some(overlaps(each)));
    if (box) taken.push(box);
    return box && svg(`text.${kind}`, { x: box.x, y: box.y }, text);
  }

  function ofNode(node) {
    const { x, y } = points.get(node);
    const [text, gap] = [cut(node.label, node === focus ? 60 : 28), size + 4];
    const around = (width) => [
      { x, y: y + gap + LINE_HEIGHT / 2 },
      { x, y: y - gap - LINE_HEIGHT / 2 },
      { x: x + gap + width / 2, y },
      { x: x - gap - width / 2, y },
    ];
    return place(isCode(node) ? "code" : "note", text, around, node === focus ? [] : dots);
  }

  function ofGroup(group) {
    const top = camera.toScreen({ x: group.x, y: group.y - group.radius });
    const room = Math.max(14, (2.3 * group.radius * camera.zoom) / CHARACTER_WIDTH);
    const isWorthNaming = camera.sees(top) && group.radius * camera.zoom >= LEAST_NAMED_RADIUS;
    return (
      isWorthNaming &&
      place("title", ending(group.name, room), () => [{ x: top.x, y: top.y - 4 }], [])
    );
  }

  const byDegree = (a, b) => (b === focus) - (a === focus) || b.neighbors.size - a.neighbors.size;
  const largestFirst = [...layout.groups.values()].sort((a, b) => b.size - a.size);
  const titles = () => largestFirst.map(ofGroup);
  // From afar, names would only hide the shape of the graph.
  const names = () => (lit || camera.zoom > 1.1 ? visible.sort(byDegree).map(ofNode) : []);
  return lit ? [names(), titles()] : [titles(), names()];
}

/** As many of a path's last parts as fit. */
function ending(path, room) {
  const parts = path.split("/");
  while (parts.length > 1 && parts.join("/").length > room) parts.shift();
  return cut(parts.join("/"), 48);
}

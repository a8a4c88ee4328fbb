// Where nodes go. Each group is a circle, and a force simulation spreads its nodes inside it.
// Forces act only within a group, so the work grows with the groups' sizes and not the graph's.

const ROOM_PER_NODE = 21;
const GAP = 34;
const LINK_LENGTH = 26;
const GOLDEN_ANGLE = Math.PI * (3 - Math.sqrt(5));
const COOLING = 0.93;

export class Layout {
  /** By id, the graph's nodes with their group, and x and y from its centre. */
  nodes = new Map();
  groups = new Map();
  edges = [];
  /** Width over height of the space to fill. */
  aspect = 1;
  #heat = 0;

  /** What was already placed stays where it is, as far as there is room. New groups go near `near`. */
  update({ nodes, edges }, groupOf, near = { x: 0, y: 0 }) {
    const members = Map.groupBy(nodes, groupOf);
    const [oldNodes, oldGroups] = [this.nodes, this.groups];
    this.nodes = new Map();
    this.groups = new Map();
    for (const [name, own] of members) {
      const group = Object.assign(oldGroups.get(name) ?? { name, size: 0 }, {
        members: [],
        links: [],
      });
      group.isSettled = group.size === own.length;
      group.size = own.length;
      group.radius = ROOM_PER_NODE * Math.sqrt(own.length) + 10;
      this.groups.set(name, group);
      own.forEach((data, index) => {
        const start = oldNodes.get(data.id) ?? onSpiral(index, ROOM_PER_NODE * 0.9);
        const node = { ...data, group, x: start.x, y: start.y, neighbors: new Set() };
        node.isNew = !oldNodes.has(data.id);
        group.members.push(node);
        this.nodes.set(node.id, node);
      });
    }
    this.edges = edges.map((edge) => this.#connect(edge));
    this.#pack(near);
    this.#heat = 1;
  }

  /** One step of the simulation. False once it has come to rest. */
  step() {
    if (this.#heat < 0.01) return false;
    for (const group of this.groups.values()) if (!group.isSettled) relax(group, this.#heat);
    this.#heat *= COOLING;
    return true;
  }

  bounds(groups = [...this.groups.values()]) {
    const extreme = (pick, axis, side) =>
      pick(...groups.map((group) => group[axis] + side * group.radius));
    return {
      left: extreme(Math.min, "x", -1),
      right: extreme(Math.max, "x", 1),
      top: extreme(Math.min, "y", -1),
      bottom: extreme(Math.max, "y", 1),
    };
  }

  #connect({ relation, ...ids }) {
    const [source, target] = [this.nodes.get(ids.source), this.nodes.get(ids.target)];
    source.neighbors.add(target);
    target.neighbors.add(source);
    if (source.group === target.group) {
      const count = source.group.links.push([source, target]);
      // Started far apart, the two ends would drag each other through the middle of the group.
      if (target.isNew && target.neighbors.size === 1) {
        const step = onSpiral(count, LINK_LENGTH / Math.sqrt(count));
        [target.x, target.y] = [source.x + step.x, source.y + step.y];
      }
    }
    return { source, target, relation };
  }

  /** Each group takes the free place nearest to where it wants to be: the old and large first. */
  #pack(near) {
    const isNew = (group) => Number(group.x === undefined);
    const order = [...this.groups.values()].sort((a, b) => isNew(a) - isNew(b) || b.size - a.size);
    const [placed, stretch] = [[], Math.sqrt(this.aspect)];
    for (const group of order) {
      const wanted = isNew(group) ? near : { x: group.x, y: group.y };
      for (let index = 0; ; index++) {
        const offset = onSpiral(index, 14);
        [group.x, group.y] = [wanted.x + offset.x * stretch, wanted.y + offset.y / stretch];
        const isClear = (other) => distance(group, other) >= group.radius + other.radius + GAP;
        if (placed.every(isClear)) break;
      }
      placed.push(group);
    }
  }
}

export const positionOf = (node) => ({ x: node.group.x + node.x, y: node.group.y + node.y });

const distance = (a, b) => Math.sqrt((a.x - b.x) ** 2 + (a.y - b.y) ** 2);

function onSpiral(index, spacing) {
  const [radius, angle] = [spacing * Math.sqrt(index), index * GOLDEN_ANGLE];
  return { x: radius * Math.cos(angle), y: radius * Math.sin(angle) };
}

function relax({ members, links, radius }, heat) {
  const reach = ROOM_PER_NODE * 2.4;
  for (let first = 0; first < members.length; first++) {
    for (let second = 0; second < first; second++) {
      const apart = distance(members[first], members[second]);
      if (apart < reach) separate(members[first], members[second], (reach - apart) * 0.2 * heat);
    }
  }
  for (const [source, target] of links) {
    // A hub's many links must not pull its neighbours into a heap.
    const rest =
      LINK_LENGTH * Math.sqrt(Math.max(source.neighbors.size, target.neighbors.size, 3) / 3);
    separate(source, target, (rest - distance(source, target)) * 0.4 * heat);
  }
  for (const node of members) {
    const shrink = Math.min(
      1 - (0.1 * heat) / members.length,
      (radius - 12) / (Math.hypot(node.x, node.y) || 1),
    );
    node.x *= shrink;
    node.y *= shrink;
  }
}

function separate(a, b, by) {
  const angle = Math.atan2(a.y - b.y, a.x - b.x);
  const [x, y] = [by * Math.cos(angle), by * Math.sin(angle)];
  a.x += x;
  a.y += y;
  b.x -= x;
  b.y -= y;
}

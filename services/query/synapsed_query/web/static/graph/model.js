// What is on the graph: memories, their code, entities, and whatever has been expanded.

import { get } from "../lib/api.js";
import { parseScope } from "../lib/format.js";
import { hasMore } from "../parts/notices.js";

const MEMORY_NODES = 1000;
const ENTITIES = 200;
const NO_KNOWLEDGE = { entities: [], relations: [] };
const NEIGHBORS = 30;
const MOST_GROUPS = 60;

/** Gives { nodes, edges, isCut }. A node is { id, label, type, status, scope, path }. */
export async function loadGraph(scope) {
  const [drawing, knowledge] = await Promise.all([
    get("/api/graph/memory", { scope, limit: MEMORY_NODES }),
    scope ? NO_KNOWLEDGE : get("/api/knowledge", { limit: ENTITIES }).catch(unlessForbidden),
  ]);
  const nodes = drawing.nodes.map(({ id, label, type, anchor_status, scope_path }) => ({
    id,
    label,
    type,
    status: anchor_status,
    ...parseScope(scope_path),
  }));
  const entities = knowledge.entities.map(({ name }) => ({
    id: `entity:${name}`,
    label: name,
    type: "knowledge_entity",
  }));
  const relations = knowledge.relations.map(({ from, to, relationType }) => ({
    source: `entity:${from}`,
    target: `entity:${to}`,
    relation: relationType,
  }));
  return {
    nodes: [...nodes, ...entities],
    edges: [...drawing.edges, ...relations],
    isCut: drawing.truncated || Boolean(knowledge.nextCursor),
  };
}

/** The next few neighbours of a node, from `offset`. */
export async function loadNeighbors(node, offset) {
  const found = await get("/api/neighbors", { entity_id: node.id, limit: NEIGHBORS, offset });
  const nodes = found.neighbors.map(({ entity_id: id, name: label, type, path }) => ({
    id,
    label,
    type,
    project: node.project,
    path: path ?? node.path,
  }));
  const edges = found.neighbors.map(({ entity_id: other, direction, relation }) =>
    direction === "out"
      ? { source: node.id, target: other, relation }
      : { source: other, target: node.id, relation },
  );
  return { nodes, edges, next: hasMore(found) ? offset + NEIGHBORS : null };
}

/** One graph of several. The first to name a node describes it. */
export function merged(parts) {
  const nodes = new Map();
  const edges = new Map();
  for (const node of parts.flatMap((part) => part.nodes))
    if (!nodes.has(node.id)) nodes.set(node.id, node);
  for (const { source, target, relation } of parts.flatMap((part) => part.edges)) {
    if (source === target || !nodes.has(source) || !nodes.has(target)) continue;
    edges.set(JSON.stringify([source, target, relation]), { source, target, relation });
  }
  return { nodes: [...nodes.values()], edges: [...edges.values()] };
}

/** Names each node's group: its file, or the folder at the depth that leaves few enough groups. */
export function grouping(nodes) {
  const hasProjects = new Set(nodes.map((node) => node.project).filter(Boolean)).size > 1;
  const atDepth =
    (depth) =>
    ({ type, project, path }) => {
      if (type === "knowledge_entity") return "Knowledge graph";
      const place = path.split("/").slice(0, depth).join("/");
      return hasProjects && place ? `${project} › ${place}` : place || project;
    };
  const choices = [Infinity, 6, 5, 4, 3, 2].map(atDepth);
  return choices.find((groupOf) => new Set(nodes.map(groupOf)).size <= MOST_GROUPS) ?? atDepth(1);
}

/** A named token may have no knowledge graph. */
function unlessForbidden(failure) {
  if (failure.status === 403) return NO_KNOWLEDGE;
  throw failure;
}

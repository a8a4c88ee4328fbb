"""Cutting an answer into pages that clients accept. Together they hold each thing once."""

import re
from collections.abc import AsyncIterator
from typing import NamedTuple

import msgspec
import numpy as np

from synapsed_query.knowledge.model import Entity, Relation
from synapsed_query.knowledge.storage import GraphReads, Integers, StoredEntity, StoredRelation
from synapsed_shared.errors import Conflict, InvalidRequest

# Of indented JSON. The strictest common clients cut a tool's answer at 40,000.
PAGE_CHARACTERS = 32_000
# What the keys, quotes and indentation around each take.
_ENTITY_FRAME, _OBSERVATION_FRAME, _RELATION_FRAME = 96, 12, 78
_BATCH = 48
# Stands last in a whole graph's order, for the relations that touch no entity.
_NO_ENTITY = 0
_CURSOR = re.compile(r"([0-9]{1,18})-([0-9]{1,18})")


class Page(msgspec.Struct, rename="camel", omit_defaults=True):
    entities: list[Entity]
    relations: list[Relation]
    # Those of ``entities`` that do not contain the query, but match its words or meaning.
    approximate: list[str] = []
    next_cursor: str = ""
    remaining_entities: int = 0
    notice: str = ""


class _Section(NamedTuple):
    """An entity, and the relations that no entity before it in the answer has."""

    at: int
    entity: StoredEntity | None
    relations: list[StoredRelation]


async def whole_graph(graph: GraphReads, cursor: str, limit: int | None) -> Page:
    return await page_of(graph, np.append(await graph.entity_ids(), _NO_ENTITY), cursor, limit)


async def page_of(
    graph: GraphReads, order: Integers, cursor: str, limit: int | None, exact: int | None = None
) -> Page:
    """One page of the entities with these ids. Those after the first ``exact`` are approximate."""
    start, skip = _resume(order, cursor)
    page = Page([], [])
    relations: list[StoredRelation] = []
    room = PAGE_CHARACTERS
    async for index, entity, links in _sections(graph, order, start):
        texts = list(entity.observations.values()) if entity else []
        sizes = [len(text) + _OBSERVATION_FRAME for text in texts]
        sizes += [_relation_size(link.relation) for link in links]
        room -= len(entity.name) + len(entity.type) + _ENTITY_FRAME if entity else 0
        is_first = index == start
        if not is_first and (sum(sizes) > room or (entity and len(page.entities) == limit)):
            if entity or links:
                _continue_at(page, order, index, 0)
            break
        # Only the first can be too large for a page of its own, and so has to be split.
        stop = skip + max(1, int(np.searchsorted(np.cumsum(sizes[skip:]), room, "right")))
        room -= sum(sizes[skip:stop])
        relations += links[max(0, skip - len(texts)) : max(0, stop - len(texts))]
        if entity:
            page.entities.append(Entity(entity.name, entity.type, texts[skip:stop]))
            if exact is not None and index >= exact:
                page.approximate.append(entity.name)
        if stop < len(sizes):
            _continue_at(page, order, index, stop)
            break
        skip = 0
    page.relations = [link.relation for link in sorted(relations, key=lambda link: link.id)]
    return page


async def _sections(graph: GraphReads, order: Integers, start: int) -> AsyncIterator[_Section]:
    for first in range(start, len(order), _BATCH):
        ids = order[first : first + _BATCH].tolist()
        entities = await graph.entities(ids)
        links = await graph.relations_of([entity.name for entity in entities])
        ends = [(link.source_id or -1, link.target_id or -1) for link in links]
        seen = np.isin(np.array(ends, np.int64).reshape(-1, 2), order[:first]).any(axis=1)
        indexes = {entity_id: first + offset for offset, entity_id in enumerate(ids)}
        owned: dict[int, list[StoredRelation]] = {index: [] for index in indexes.values()}
        for link, pair, was_seen in zip(links, ends, np.ravel(seen), strict=True):
            if not was_seen:
                owned[min(indexes[end] for end in pair if end in indexes)].append(link)
        for entity in entities:
            yield _Section(indexes[entity.id], entity, owned[indexes[entity.id]])
        if ids[-1] == _NO_ENTITY:
            yield _Section(len(order) - 1, None, await graph.loose_relations())


def _resume(order: Integers, cursor: str) -> tuple[int, int]:
    """A cursor names an entity rather than a count, so other writes do not shift the pages."""
    if not cursor:
        return 0, 0
    match = _CURSOR.fullmatch(cursor)
    if not match:
        raise InvalidRequest("That is not a cursor. Pass the nextCursor of the page before.")
    found = np.flatnonzero(order == int(match[1]))
    if not len(found):
        raise Conflict(
            "The entity at that cursor is no longer in this answer. Start again with no cursor."
        )
    return int(found[0]), int(match[2])


def _continue_at(page: Page, order: Integers, index: int, skip: int) -> None:
    tool = "read_graph" if order[-1] == _NO_ENTITY else "this tool"
    page.next_cursor = f"{order[index]}-{skip}"
    page.remaining_entities = int(np.count_nonzero(order[index:]))
    left = f"{page.remaining_entities} more entities" if page.remaining_entities else "relations"
    split = ", starting with the rest of this page's last" if skip and order[index] else ""
    page.notice = (
        f"This is one page: {left} follow{split}. "
        f'For the next, call {tool} with the same arguments and cursor "{page.next_cursor}".'
    )


def _relation_size(relation: Relation) -> int:
    return len(relation.source + relation.target + relation.relation_type) + _RELATION_FRAME

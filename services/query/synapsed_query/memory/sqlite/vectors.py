"""Memories' vectors: one sqlite-vec table for each model, so that two models' never mix."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from synapsed_query.connection import Connection
from synapsed_shared.errors import Unavailable
from synapsed_shared.vectors import Vectors

# Reading or writing one vector walks its whole chunk, and the default chunk holds 1,024.
_CHUNK = 32


@dataclass(frozen=True)
class Table:
    model_id: int
    model: str
    dimensions: int

    @property
    def name(self) -> str:
        return f"memory_vectors_{self.model_id}"

    def check(self, vector: Vectors) -> None:
        if len(vector) != self.dimensions:
            raise Unavailable(
                f"The embedder {self.model} gave {len(vector)} dimensions, but {self.dimensions} "
                "before. Give a changed embedder a new name."
            )


async def tables(connection: Connection) -> dict[str, Table]:
    """By the model's name."""
    rows = await connection.rows("SELECT id, name, dimensions FROM memory_models")
    return {row[1]: Table(*row) for row in rows}


async def put(connection: Connection, model: str, vectors: Mapping[int, Vectors]) -> None:
    if not vectors:
        return
    first = next(iter(vectors.values()))
    table = (await tables(connection)).get(model) or await _create(connection, model, len(first))
    table.check(first)
    # sqlite-vec has no INSERT OR REPLACE.
    await connection.many(
        f"DELETE FROM {table.name} WHERE rowid = :entry;"
        f"INSERT INTO {table.name} (rowid, embedding) VALUES (:entry, :vector)",
        [{"entry": entry, "vector": vector.tobytes()} for entry, vector in vectors.items()],
    )


async def remove(connection: Connection, entries: Sequence[int]) -> None:
    if entries:
        for table in (await tables(connection)).values():
            sql = f"DELETE FROM {table.name} WHERE rowid = ?"
            await connection.many(sql, [(entry,) for entry in entries])


async def read(
    connection: Connection, table: Table, entries: Sequence[int]
) -> list[tuple[int, bytes]]:
    return await connection.rows(
        "SELECT v.rowid, v.embedding FROM json_each(?) wanted"
        f" CROSS JOIN {table.name} v ON v.rowid = wanted.value",
        [json.dumps(entries)],
    )


async def cosines(
    connection: Connection, table: Table, pairs: Sequence[tuple[int, int]]
) -> list[tuple[int, int, float]]:
    """Each pair of entries with its exact cosine."""
    return await connection.rows(
        "SELECT a.rowid, b.rowid, 1 - vec_distance_cosine(a.embedding, b.embedding)"
        f" FROM json_each(?) pair CROSS JOIN {table.name} a ON a.rowid = pair.value ->> 0"
        f" CROSS JOIN {table.name} b ON b.rowid = pair.value ->> 1",
        [json.dumps(pairs)],
    )


async def count(connection: Connection) -> int:
    """How many memories have a vector, under the model that has most."""
    found = (await tables(connection)).values()
    counts = [await connection.value(f"SELECT count(*) FROM {table.name}") for table in found]
    return int(max(counts, default=0))


async def drop_except(connection: Connection, model: str) -> None:
    for table in (await tables(connection)).values():
        if table.model != model:
            await connection.rows(
                f"DROP TABLE {table.name}; DELETE FROM memory_models WHERE id = ?", [table.model_id]
            )


async def _create(connection: Connection, model: str, dimensions: int) -> Table:
    model_id = await connection.value(
        "INSERT INTO memory_models (name, dimensions) VALUES (?, ?) RETURNING id",
        [model, dimensions],
    )
    table = Table(model_id, model, dimensions)
    await connection.rows(
        f"CREATE VIRTUAL TABLE {table.name} USING vec0 "
        f"(embedding float[{dimensions}] distance_metric=cosine, chunk_size={_CHUNK})"
    )
    return table

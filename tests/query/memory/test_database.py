"""The memory database as a file: crashes, migrations, backups and other programs' files."""

import contextlib
import queue
import random
import subprocess
import sys
import threading

import apsw
import pytest

from synapsed import Synapse
from synapsed_query.memory.sqlite import upkeep
from synapsed_shared.errors import Conflict, InvalidRequest, Unavailable
from synapsed_shared.store import APPLICATION_ID, Store
from tests.support.memories import found, note, recalled

WRITER = """
import asyncio, itertools, sys
from synapsed import Synapse

async def write(synapse, name):
    for number in itertools.count():
        text = f"{name}x{number} was written"
        print((await synapse.remember(text, "proj:app")).entity_id, text, flush=True)

async def main():
    async with Synapse(db_path=sys.argv[1]) as synapse:
        await asyncio.gather(*(write(synapse, f"{sys.argv[2]}x{task}") for task in range(11)))

asyncio.run(main())
"""


def execute(path, sql):
    with contextlib.closing(upkeep.connect(path)) as connection:
        return connection.execute(sql).fetchall()


def write_until_killed(path, name, count, acknowledged):
    command = [sys.executable, "-c", WRITER, path, name]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        lines = [process.stdout.readline() for _ in range(count)]
        process.kill()
        acknowledged.put([line for line in lines + list(process.stdout) if line.endswith("\n")])


async def test_acknowledged_writes_survive_33_writers_being_killed(open_store, tmp_path):
    path, choose, written = tmp_path / "store" / "synapse.db", random.Random(1), {}
    for round_ in range(2):
        acknowledged, counts = queue.Queue(), [choose.randint(15, 50) for _ in range(3)]
        threads = [
            threading.Thread(
                target=write_until_killed, args=(path, f"r{round_}p{n}", count, acknowledged)
            )
            for n, count in enumerate(counts)
        ]
        for thread in threads:
            thread.start()
        lines = [line for _ in threads for line in acknowledged.get(timeout=120)]
        assert len(lines) >= sum(counts)
        written |= dict(line.strip().split(" ", 1) for line in lines)
    assert execute(path, "PRAGMA integrity_check; PRAGMA foreign_key_check") == [("ok",)]
    async with open_store() as synapse:
        pages = [await synapse.list_memories(limit=500, offset=at) for at in range(0, 2000, 500)]
        stored = {memory.id: memory.content for page in pages for memory in page.memories}
        assert written.items() <= stored.items()
        assert (await synapse.stats()).vectors == len(stored)
        assert (await synapse.list_memories(q="written", offset=len(stored) - 1)).count == 1


def test_an_old_store_is_backed_up_and_then_matches_a_new_one(tmp_path):
    old, new = Store(tmp_path / "old.db"), Store(tmp_path / "new.db")
    execute(
        old.database,
        f"{upkeep.migration_scripts()[0]}; INSERT INTO projects VALUES (1, 'key', 'app');"
        f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = 1",
    )
    done = upkeep.migrate(old)
    assert upkeep.migrate(new).backup is upkeep.migrate(old).backup is None
    schema = "SELECT sql FROM sqlite_schema ORDER BY name"
    assert execute(old.database, schema) == execute(new.database, schema)
    assert execute(done.backup, "PRAGMA user_version; SELECT name FROM projects") == [
        (1,),
        ("app",),
    ]


def test_a_migration_that_fails_changes_nothing(tmp_path):
    store = Store(tmp_path / "old.db")
    execute(
        store.database,
        f"{upkeep.migration_scripts()[0]}; CREATE TABLE candidates (in_the_way);"
        f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = 1",
    )
    state = "PRAGMA user_version; SELECT name FROM sqlite_schema"
    before = execute(store.database, state)
    with pytest.raises(apsw.SQLError):
        upkeep.migrate(store)
    assert execute(store.database, state) == before


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("PRAGMA journal_mode = wal; CREATE TABLE theirs (x)", "another program"),
        ("CREATE TABLE theirs (x)", "another program"),
        (None, "not a Synapsed store"),
        (f"PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = 999", "newer Synapsed"),
    ],
)
async def test_a_foreign_or_newer_file_is_refused_untouched(tmp_path, sql, message):
    path = tmp_path / "theirs.db"
    execute(path, sql) if sql else path.write_text("Shopping list\n" * 100)
    before = path.read_bytes()
    with pytest.raises(InvalidRequest, match=message):
        async with Synapse(db_path=path):
            pass
    assert (path.read_bytes(), list(tmp_path.iterdir())) == (before, [path])


async def test_a_running_program_stops_writing_once_a_newer_one_has_migrated(synapse):
    await note(synapse, "apples")
    execute(synapse.settings.store.database, "PRAGMA user_version = 999")
    with pytest.raises(InvalidRequest, match="newer Synapsed"):
        await note(synapse, "boats")


async def test_a_full_database_says_so_and_takes_writes_once_it_has_room(synapse):
    async def allow(pages):
        async with synapse.context.service.database.write() as connection:
            await connection.rows(f"PRAGMA max_page_count = {pages}")

    await note(synapse, "apples")
    await allow(1)
    with pytest.raises(Unavailable, match=r"disk is full\. Free some space"):
        await note(synapse, "boats " * 5000)
    assert await recalled(synapse) == ["apples"]
    await allow(10**6)
    await note(synapse, "boats " * 5000)


async def test_a_backup_of_an_open_store_is_a_store(synapse, embedder, tmp_path):
    await note(synapse, "apples")
    copy = upkeep.backup(synapse.settings.store, tmp_path / "copy.db")
    await note(synapse, "boats")
    with pytest.raises(Conflict, match="already exists"):
        upkeep.backup(synapse.settings.store, copy)
    assert sys.platform == "win32" or copy.stat().st_mode & 0o077 == 0
    async with Synapse(db_path=copy, embedder=embedder) as restored:
        assert await recalled(restored) == await found(restored, "fruit") == ["apples"]


async def test_words_stored_by_another_version_are_analysed_again(open_store):
    async with open_store() as synapse:
        await note(synapse, "apples")
    execute(
        synapse.settings.store.database,
        "UPDATE memory_words SET words = 'other' WHERE rowid = 1;"
        "UPDATE store_values SET value = 0 WHERE name = 'words_format'",
    )
    async with open_store() as synapse:
        assert await found(synapse, "apple", vector_weight=0) == ["apples"]

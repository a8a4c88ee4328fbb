import asyncio
import contextlib
import os
import random
import shutil
import sys

import apsw
import pytest
import redis

from synapsed import Synapse
from synapsed_ingest import watcher
from tests.support.indexes import (
    by_words,
    content_of,
    fresh_content,
    index_file,
    indexed_paths,
    until,
    watching,
)
from tests.support.redis_server import RedisServer
from tests.support.repos import commit, git, repository, write

NAMES = ["load", "save", "parse", "render", "close"]
FOLDERS = ["", "src/", "src/core/", "lib/", "docs/"]


def random_file(rng):
    stem, suffix = rng.choice("abcd"), rng.choice([".py", ".py", ".ts", ".md", ".txt", ".png", ""])
    defined, called, other = rng.sample(NAMES, 2), rng.choice(NAMES), rng.choice("abcd")
    note = f"note{rng.randrange(1000)}"
    if suffix == ".py":
        parts = [f"from {other} import {called}"]
        parts += [f"def {name}():\n    '{note}'\n    return {called}()" for name in defined]
    elif suffix == ".ts":
        parts = [f"import {{ {called} }} from './{other}'"]
        parts += [f"export function {name}() {{ return {called}('{note}') }}" for name in defined]
    else:
        parts = [f"# {name}\n{note}" for name in defined]
    return f"{rng.choice(FOLDERS)}{stem}{suffix}", "\n\n".join(parts)


def change_at_random(rng, root):
    entries = sorted(path for path in root.rglob("*") if ".git" not in path.parts)
    entry = rng.choice(entries or [root / "absent"])
    path, text = random_file(rng)
    action = rng.choice(["write"] * 4 + ["edit", "rename", "rename", "delete", "ignore", "switch"])
    try:
        if action == "write":
            write(root, {path: text})
        elif action == "edit":
            entry.write_text(text)
        elif action == "rename":
            target = root / rng.choice([path, "lib", "src/core", "moved"])
            target.parent.mkdir(parents=True, exist_ok=True)
            entry.rename(target)
        elif action == "delete":
            shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
        elif action == "ignore":
            write(root, {rng.choice(FOLDERS) + ".gitignore": rng.choice(["*.ts", "core/", ""])})
        else:
            commit(root)
            git(root, "checkout", "-qf", rng.choice(["main", "other"]))
    except OSError:
        pass  # such as a file where a folder was wanted


@pytest.fixture
def redis_server(tmp_path):
    with RedisServer(tmp_path) as server:
        yield server


@pytest.mark.parametrize(("seed", "queue"), [(1, "embedded"), (2, "embedded"), (3, "redis")])
async def test_a_watched_index_equals_a_fresh_build(request, tmp_path, embedder, seed, queue):
    url = request.getfixturevalue("redis_server").url if queue == "redis" else ""
    rng = random.Random(seed)
    root = repository(tmp_path / "app", dict(random_file(rng) for _ in range(15)))
    git(root, "branch", "other")
    # With the timer out of reach, events alone have to keep the index right.
    settings = {"db_path": tmp_path / "synapse.db", "redis_url": url, "rescan_seconds": 3600}
    async with Synapse(embedder=embedder, **settings) as live, watching(live, root):
        for step in range(5):
            for _ in range(12):
                change_at_random(rng, root)
                await by_words(live, "load")
            folder = tmp_path / f"fresh{step}"
            expected = await fresh_content(root, folder)
            try:
                await until(lambda e=expected: content_of(live.settings.store, root) == e, 15)
            finally:
                assert content_of(live.settings.store, root) == expected
            # The query service's copy in RAM has followed every step too.
            async with Synapse(db_path=folder / "synapse.db") as fresh:
                assert await scores(live) == await scores(fresh)
    if url:
        with redis.Redis.from_url(url) as client:
            assert client.info("commandstats")["cmdstat_psetex"]["calls"] > 5


async def scores(synapse):
    hits = await by_words(synapse, "parse render", limit=50)
    return sorted(round(hit.score, 3) for hit in hits)


async def test_changes_made_while_nothing_ran_are_found_at_the_next_start(synapse, tmp_path):
    root = repository(tmp_path / "app", {"a.py": "def old(): ...", "same.py": "def same(): ..."})
    await synapse.index(root)
    git(root, "checkout", "-qb", "other")
    git(root, "mv", "a.py", "b.py")
    commit(write(root, {"b.py": "def new(): ..."}))

    report = await synapse.index(root)
    assert (report.files_parsed, report.entities_deleted, report.entities_created) == (1, 2, 2)
    assert content_of(synapse.settings.store, root) == await fresh_content(root, tmp_path / "fresh")

    git(root, "checkout", "-q", "main")
    report = await synapse.index(root)
    assert (report.files_parsed, report.embeddings_stored) == (1, 0)


async def test_an_edit_that_keeps_size_and_time_is_found(synapse, tmp_path):
    root = write(tmp_path / "app", {"a.py": "def aaa(): ..."})
    os.utime(root / "a.py", (1, 1))
    await synapse.index(root, embed=False)
    os.utime(write(root, {"a.py": "def bbb(): ..."}) / "a.py", (1, 1))
    await synapse.index(root, embed=False)
    assert [hit.name for hit in await by_words(synapse, "aaa bbb")] == ["bbb"]


async def has_paths(synapse, root, expected):
    await until(lambda: indexed_paths(synapse.settings.store, root) == expected, 15)


@pytest.mark.parametrize("make", [write, repository])
async def test_saves_by_rename_and_new_or_moved_folders_are_followed(synapse, tmp_path, make):
    root = make(tmp_path / "app", {"src/a.py": "def before(): ..."})
    (root / "empty/inner").mkdir(parents=True)
    async with watching(synapse, root):
        write(root, {"src/.a.py.tmp": "def after(): ..."})
        (root / "src/.a.py.tmp").replace(root / "src/a.py")
        await until(lambda: by_words(synapse, "after"))
        assert await by_words(synapse, "before") == []

        nested = {"n/" * depth + "f.py": "x = 1" for depth in range(1, 51)}
        write(root, nested | {"empty/inner/b.py": ""})
        (root / "src").rename(root / "lib")
        await has_paths(synapse, root, {"lib/a.py", "empty/inner/b.py", *nested})

        shutil.rmtree(root / "n")
        shutil.rmtree(root / "lib")
        write(root, {"lib/c.py": ""})
        await has_paths(synapse, root, {"lib/c.py", "empty/inner/b.py"})
        write(root, {"lib/d.py": ""})
        await has_paths(synapse, root, {"lib/c.py", "lib/d.py", "empty/inner/b.py"})
        assert (await synapse.status()).workspaces[0].watching == "events"


async def test_a_folder_in_place_of_an_ignored_file_is_followed(synapse, tmp_path):
    root = repository(tmp_path / "app", {".gitignore": "out\n!out/\n"})
    async with watching(synapse, root, embed=False):
        await until(lambda: is_in_state(synapse, "ready"))
        write(root, {"out": "ignored", "a.py": ""})
        await has_paths(synapse, root, {".gitignore", "a.py"})
        (root / "out").unlink()
        write(root, {"out/b.py": ""})
        await has_paths(synapse, root, {".gitignore", "a.py", "out/b.py"})


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
async def test_a_name_that_is_not_utf8_does_not_end_the_watch(synapse, tmp_path):
    root = repository(tmp_path / "app", {"a.py": ""})
    async with watching(synapse, root):
        write(root, {os.fsdecode(b"caf\xe9.py"): "", os.fsdecode(b"d\xff/x.py"): "", "b.py": ""})
        await has_paths(synapse, root, {"a.py", "b.py"})
        write(root, {"c.py": ""})
        await has_paths(synapse, root, {"a.py", "b.py", "c.py"})
        assert (await synapse.stats()).breakdown["skipped"] == {"its name is not valid UTF-8": 2}


def at_the_watch_limit(*_):
    raise OSError("OS file watch limit reached")


def with_no_events(paths, *options, real=watcher.RustNotify):
    return real([], *options)


@pytest.mark.parametrize(
    ("system", "warning"), [(at_the_watch_limit, "watch limit"), (with_no_events, "no file event")]
)
async def test_without_events_the_timer_takes_over_and_status_says_so(
    tmp_path, monkeypatch, system, warning
):
    monkeypatch.setattr(watcher, "RustNotify", system)
    root = write(tmp_path / "app", {"a.py": ""})
    async with (
        Synapse(db_path=tmp_path / "synapse.db", rescan_seconds=4) as synapse,
        watching(synapse, root, embed=False),
    ):
        await until(lambda: is_in_state(synapse, "ready"))
        write(root, {"b.py": ""})
        await has_paths(synapse, root, {"a.py", "b.py"})
        # The look that follows the start of a watch may have found that one before the timer.
        write(root, {"c.py": ""})
        await has_paths(synapse, root, {"a.py", "b.py", "c.py"})

        async def status():
            [workspace] = (await synapse.status()).workspaces
            return workspace.watching == "timer" and workspace

        assert warning in " ".join((await until(status)).warnings)


async def is_in_state(synapse, state):
    return (await synapse.status()).workspaces[0].state == state


async def test_a_deleted_index_is_rebuilt_while_it_is_being_read(synapse, tmp_path):
    root = write(tmp_path / "app", {"a.py": "def walrus(): ..."})
    async with watching(synapse, root):
        assert await by_words(synapse, "walrus")
        index_file(synapse.settings.store, root).unlink()
        write(root, {"b.py": "def narwhal(): ..."})
        await until(lambda: by_words(synapse, "narwhal"))
        assert await by_words(synapse, "walrus")


async def test_a_damaged_index_is_rebuilt(synapse, tmp_path):
    root = write(tmp_path / "app", {"a.py": "def walrus(): ..."})
    index_file(synapse.settings.store, root).write_bytes(b"not a database" * 1000)
    await synapse.index(root, embed=False)
    assert await by_words(synapse, "walrus")


async def test_a_folder_that_goes_away_fails_with_the_cause_and_recovers(synapse, tmp_path):
    root = write(tmp_path / "app", {"a.py": "def walrus(): ..."})
    async with watching(synapse, root):
        root.rename(tmp_path / "elsewhere")
        await until(lambda: is_in_state(synapse, "failed"))
        assert "is gone" in (await synapse.hybrid_query("walrus")).warnings[0]
        (tmp_path / "elsewhere").rename(root)
        await until(lambda: is_in_state(synapse, "ready"))

        await synapse.forget_workspace(str(root))
        await until(lambda: not index_file(synapse.settings.store, root).exists())


async def test_a_folder_replaced_along_with_its_parent_is_followed(synapse, tmp_path):
    root = write(tmp_path / "work/app", {"old.py": "x = 1"})
    async with watching(synapse, root):
        await has_paths(synapse, write(root, {"seen.py": ""}), {"old.py", "seen.py"})
        root.parent.rename(tmp_path / "backup")
        await has_paths(synapse, write(root, {"new.py": "x = 1"}), {"new.py"})


async def test_the_log_is_emptied_once_a_reader_is_out_of_the_way(synapse, tmp_path, monkeypatch):
    monkeypatch.setattr("synapsed_ingest.indexer._TIDY_AFTER_SECONDS", 0.5)
    monkeypatch.setattr("synapsed_ingest.indexer._TICK_SECONDS", 0.05)
    root = write(tmp_path / "app", {"a.py": "def before(): ..."})
    async with watching(synapse, root):
        await until(lambda: by_words(synapse, "before"))
        index = index_file(synapse.settings.store, root)
        log = index.with_name(index.name + "-wal")
        with contextlib.closing(apsw.Connection(str(index))) as reader, reader:
            assert reader.execute("SELECT count(*) FROM nodes").get
            write(root, {"a.py": "def after(): ..."})
            await until(lambda: by_words(synapse, "after"))
            await asyncio.sleep(1.5)
            assert log.stat().st_size
        await until(lambda: not log.stat().st_size, 10)

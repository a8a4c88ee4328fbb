"""A full disk and damaged index files, while memories are written."""

import contextlib
import errno
import os
import subprocess
import sys

import apsw
import psutil
import pytest

from tests.support.faults import (
    Writers,
    finds,
    is_complete,
    project,
    save,
    search,
    warnings,
)
from tests.support.indexes import content_of, fresh_content, index_file
from tests.support.served import eventually, scratch, serving

pytestmark = [
    pytest.mark.system,
    pytest.mark.skipif(sys.platform != "linux", reason="mounts and limits are made Linux's way"),
]


@pytest.fixture
def small_disk(tmp_path):
    """The store's folder as a file system of 32 MB, or None where we may not mount one."""
    folder = tmp_path / "store"
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", folder]
    if subprocess.run(mount, capture_output=True, check=False).returncode:
        yield None
        return
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


@contextlib.contextmanager
def filled(disk):
    with (disk / "ballast").open("wb", buffering=0) as ballast:

        def top_up():
            with pytest.raises(OSError, match=os.strerror(errno.ENOSPC)):  # noqa: PT012
                while True:
                    ballast.write(bytes(65536))

        top_up()
        yield top_up
    (disk / "ballast").unlink()


@contextlib.contextmanager
def no_file_may_grow(served):
    processes = served.processes("query") + served.processes("ingest")
    for process in processes:
        process.rlimit(psutil.RLIMIT_FSIZE, (1, psutil.RLIM_INFINITY))
    yield bool
    for process in processes:
        process.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY, psutil.RLIM_INFINITY))


async def test_a_full_disk_is_named_and_all_goes_on_once_there_is_room(tmp_path, small_disk):
    root = project(tmp_path)
    with serving(tmp_path, root) as served, Writers(served) as writers:
        eventually(lambda: is_complete(served))
        writers.wait_for_more()
        with filled(small_disk) if small_disk else no_file_may_grow(served) as top_up:
            project(tmp_path, files=20, functions=20)
            save(root, "narwhal")
            eventually(lambda: top_up() or writers.refusals)
            if small_disk:
                eventually(lambda: "Indexing failed" in served.log.read_text())
                assert "is full" in warnings(served)
            assert finds(served, "walrus")
            known, text = next(iter(writers.acknowledged.items()))
            assert served.http.get(f"/api/memory/{known}").json()["content"] == text
        eventually(lambda: finds(served, "narwhal") and is_complete(served))
        assert content_of(served.store, root) == await fresh_content(root, tmp_path / "fresh")
    assert all("disk" in text for _, text in writers.refusals), writers.refusals
    assert writers.lost_connections == 0
    if small_disk:
        with filled(small_disk):
            for command in ("recall", "serve"):
                assert "the disk is full" in served.cli(command, check=False).stderr


def overwrite(index, offset, size):
    with index.open("r+b") as file:
        file.seek(offset)
        file.write(b"\xa5" * size)


def header(index, _):
    overwrite(index, 0, 100)


def page_that_only_search_reads(index, layout):
    page_size, root_page = layout
    overwrite(index, (root_page - 1) * page_size, page_size)


def stored_text(index, _):
    """The magic number of each compressed text, which is nothing to SQLite."""
    content = index.read_bytes()
    assert b"\x28\xb5\x2f\xfd" in content
    with index.open("r+b") as file:
        file.write(content.replace(b"\x28\xb5\x2f\xfd", b"\xa5" * 4))


def second_half(index, _):
    os.truncate(index, index.stat().st_size // 2)


def everything(index, _):
    os.truncate(index, 0)


DAMAGE = [header, page_that_only_search_reads, stored_text, second_half, everything]


def settle(index):
    """Move all pages into the main file, where they are to be damaged. Gives its layout."""
    with contextlib.closing(apsw.Connection(str(index))) as connection:
        connection.set_busy_timeout(30_000)
        page = connection.execute("SELECT rootpage FROM sqlite_schema WHERE name = 'texts'").get
        connection.wal_checkpoint(mode=apsw.SQLITE_CHECKPOINT_TRUNCATE)
        return connection.pragma("page_size"), page


def is_whole(served):
    reply = search(served, "walrus")
    if reply.status_code == 503:
        assert "is damaged" in reply.text
        return False
    return reply.raise_for_status().json()["results"] and is_complete(served)


def is_as(expected, served, root):
    with contextlib.suppress(apsw.Error):
        return content_of(served.store, root) == expected


async def test_an_index_damaged_under_a_running_service_is_rebuilt(tmp_path):
    root = project(tmp_path, files=5)
    expected = await fresh_content(root, tmp_path / "fresh")
    with serving(tmp_path, root) as served, Writers(served) as writers:
        index = index_file(served.store, root)
        for damage in DAMAGE:
            eventually(lambda: is_complete(served) and finds(served, "walrus"))
            damage(index, settle(index))
            eventually(lambda: is_whole(served) and is_as(expected, served, root))
        assert (writers.refusals, writers.lost_connections) == ([], 0)


async def test_an_index_damaged_while_no_worker_ran_is_rebuilt(tmp_path):
    roots = [project(tmp_path / damage.__name__, files=5) for damage in DAMAGE]
    expected = await fresh_content(roots[0], tmp_path / "fresh")
    with scratch(tmp_path) as served:

        def all_are_whole():
            replies = [
                served.http.post("/api/query", json={"query": "walrus"}, params={"workspace": root})
                for root in map(str, roots)
            ]
            assert all(reply.is_success or "is damaged" in reply.text for reply in replies)
            return all(reply.is_success for reply in replies) and all(
                is_as(expected, served, root) for root in roots
            )

        served.start("serve", *roots)
        served.wait_until_ready()
        served.cli("stop")
        for damage, root in zip(DAMAGE, roots, strict=True):
            index = index_file(served.store, root)
            damage(index, settle(index))
        served.start("serve")
        with Writers(served) as writers:
            eventually(all_are_whole)
        assert writers.refusals == []

import asyncio

import apsw
import pytest

from synapsed_query.connection import Connection

COUNT = (
    "WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?)"
    " SELECT max(i) FROM n"
)


@pytest.fixture
async def reader(tmp_path):
    writer = apsw.Connection(str(tmp_path / "some.db"))
    writer.execute("PRAGMA journal_mode = wal; CREATE TABLE t (x); INSERT INTO t VALUES (1)").get  # noqa: B018
    connection = await Connection.open(lambda: apsw.Connection(writer.filename), only_reads=True)
    yield connection, writer
    await connection.close()
    writer.close()


async def test_a_long_read_keeps_its_snapshot_and_lets_others_run(reader):
    connection, writer = reader
    async with connection.transaction("BEGIN"):
        assert await connection.value("SELECT x FROM t") == 1
        other = asyncio.get_running_loop().create_future()
        other.get_loop().call_soon(other.set_result, None)
        writer.execute("UPDATE t SET x = 2")
        assert await connection.value(COUNT, [1_000_000]) == 1_000_000
        assert other.done()
        assert await connection.value("SELECT x FROM t") == 1
    assert await connection.value("SELECT x FROM t") == 2


async def test_a_run_of_quick_reads_lets_others_run(reader):
    connection, _ = reader
    other = asyncio.create_task(asyncio.sleep(0))
    for _ in range(1_000_000):
        await connection.value("SELECT 1")
        if other.done():
            break
    assert other.done()


async def test_a_cancelled_long_read_leaves_the_connection_usable(reader):
    connection, _ = reader

    async def read(count):
        async with connection.transaction("BEGIN"):
            return await connection.value(COUNT, [count])

    with pytest.raises(TimeoutError):
        await asyncio.wait_for(read(2_000_000), 0.02)
    assert await read(3) == 3

"""PostgreSQL as a server: setting it up, being refused by it, and losing it."""

import asyncio
import contextlib
import sys
import traceback

import pytest

from synapsed import DemoFeeder
from synapsed_query.knowledge.model import Entity
from synapsed_query.knowledge.writing import create_entities
from synapsed_shared.errors import InvalidRequest, Unavailable
from tests.support.knowledge import entity
from tests.support.memories import found, note, recalled
from tests.support.postgres import PASSWORD, USER, Postgres
from tests.support.repos import repository, write

pytestmark = pytest.mark.system


@pytest.fixture(scope="module")
def server():
    """One that these tests may stop, as long as they start it again."""
    with Postgres() as own:
        yield own


class Relay:
    """A network between the store and the server, which counts round trips and can fail."""

    def __init__(self, server, url):
        self._port, self._url = server.port, url + "?sslmode=disable"
        self.statements = 0
        self.loses_next_commit = False

    async def __aenter__(self):
        self._listener = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        port = self._listener.sockets[0].getsockname()[1]
        self.url = self._url.replace(f":{self._port}/", f":{port}/")
        return self

    async def __aexit__(self, *_):
        self._listener.close()

    async def _serve(self, from_client, to_client):
        from_server, to_server = await asyncio.open_connection("127.0.0.1", self._port)
        is_doomed = False

        async def send():
            nonlocal is_doomed
            while data := await from_client.read(1 << 16):
                # Not the question that only asks whether the server is there.
                self.statements += b"SELECT 1\0" not in data
                if self.loses_next_commit and b"COMMIT\0" in data:
                    self.loses_next_commit, is_doomed = False, True
                to_server.write(data)
            to_server.close()

        async def answer():
            while (data := await from_server.read(1 << 16)) and not is_doomed:
                to_client.write(data)
            to_client.close()

        await asyncio.gather(send(), answer(), return_exceptions=True)


async def refusal(store):
    with pytest.raises(InvalidRequest) as raised:
        async with store:
            pass
    assert PASSWORD not in "".join(traceback.format_exception(raised.value))
    return str(raised.value)


async def recovered(synapse):
    async with asyncio.timeout(60):
        while True:
            with contextlib.suppress(Unavailable):
                return await recalled(synapse)
            await asyncio.sleep(0.05)


async def assert_only_code_answers(synapse, cause=""):
    result = await synapse.hybrid_query("refresh token", vector_weight=0)
    assert "refresh" in [hit.name for hit in result.results]
    [warning] = [each for each in result.warnings if "Memories were not searched" in each]
    assert "PostgreSQL at 127.0.0.1" in warning
    assert cause in warning
    assert PASSWORD not in warning
    assert (await synapse.graph_neighbors("src/auth.py::refresh")).neighbors
    assert "return token" in (await synapse.read("src/auth.py::refresh")).content
    assert (await synapse.brief(paths=["src/auth.py::refresh"])).code
    assert warning[:20] in str((await synapse.impact("src/auth.py::refresh")).warnings)
    assert (await synapse.status()).workspaces
    for call in (synapse.recall, synapse.read_graph, lambda: synapse.remember("lost")):
        with pytest.raises(Unavailable, match="Cannot use PostgreSQL"):
            await call()


async def test_a_bare_database_url_is_never_used(open_store, postgres, postgres_url, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", postgres_url)
    async with open_store() as synapse:
        await note(synapse, "apples")
    assert postgres.sql(postgres_url, r"\dn synapsed") == ""


async def test_another_programs_tables_are_left_alone(open_store, postgres, postgres_url):
    postgres.sql(postgres_url, "CREATE TABLE memories AS SELECT 1; CREATE TABLE projects ()")
    async with open_store(database_url=postgres_url) as synapse:
        await note(synapse, "apples")
        with pytest.raises(InvalidRequest, match="shared database"):
            DemoFeeder(synapse)
    tables = "SELECT tablename FROM pg_tables WHERE schemaname = 'public' ORDER BY 1"
    assert postgres.sql(postgres_url, f"{tables}; TABLE memories") == "memories\nprojects\n1"
    assert not synapse.settings.store.database.exists()


async def test_a_schema_of_that_name_that_is_not_ours_is_refused(
    open_store, postgres, postgres_url
):
    postgres.sql(postgres_url, "CREATE SCHEMA synapsed; CREATE TABLE synapsed.theirs ()")
    assert "another program" in await refusal(open_store(database_url=postgres_url))


async def test_a_newer_schema_is_refused_also_while_running(open_store, postgres, postgres_url):
    async with open_store(database_url=postgres_url) as synapse:
        await note(synapse, "apples")
        postgres.sql(postgres_url, "UPDATE synapsed.synapsed_state SET version = 999")
        with pytest.raises(Unavailable, match="newer Synapsed"):
            await note(synapse, "boats")
    assert "newer Synapsed" in await refusal(open_store(database_url=postgres_url))
    assert postgres.sql(postgres_url, "SELECT text FROM synapsed.memories") == "apples"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (PASSWORD, f"{PASSWORD}x", "password authentication failed"),
        ("/test_", "/absent_", "Create the database"),
        ("postgresql://", "mysql://", "not of the form"),
        ("postgresql://", "", "not of the form"),
        *((PASSWORD, f"1{mark}{PASSWORD}", "write @ as %40") for mark in "@/?#["),
        ("/test_", "/x?sslmode=", "sslmode"),
        ("/test_", "/x?sslrootcert=/absent/root", "/absent/root"),
        ("/test_0", "/postgres?channel_binding=require", "Remove it from the URL"),
    ],
)
async def test_a_wrong_url_is_explained(open_store, postgres, old, new, message):
    url = postgres.url("test_0").replace(old, new)
    assert message in await refusal(open_store(database_url=url))


async def test_the_systems_authorities_vouch_for_the_server(open_store, server, monkeypatch):
    url = server.new_database() + "?sslrootcert=system&connect_timeout=30"
    certificate = server.offer_tls()
    async with open_store(database_url=url) as synapse:
        with pytest.raises(Unavailable, match="certificate verify failed"):
            await synapse.recall()
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    async with open_store(database_url=url) as synapse:
        await note(synapse, "apples")
        assert await recalled(synapse) == ["apples"]


async def test_what_is_missing_is_named(open_store, postgres, postgres_url, monkeypatch):
    latin = postgres.new_database("ENCODING LATIN1 TEMPLATE template0")
    assert "UTF8" in await refusal(open_store(database_url=latin))

    without_extensions = f"{postgres_url}?extension_control_path=/nowhere"
    assert "Install pgvector" in await refusal(open_store(database_url=without_extensions))

    postgres.sql(postgres_url, f"CREATE USER plain PASSWORD '{PASSWORD}'")
    plain = postgres_url.replace(USER + ":", "plain:")
    assert "CREATE SCHEMA" in await refusal(open_store(database_url=plain))
    postgres.sql(postgres_url, "CREATE SCHEMA synapsed AUTHORIZATION plain")
    assert "CREATE EXTENSION" in await refusal(open_store(database_url=plain))
    postgres.sql(
        postgres_url,
        "CREATE SCHEMA extensions; GRANT USAGE ON SCHEMA extensions TO plain;"
        "CREATE EXTENSION vector SCHEMA extensions; CREATE EXTENSION pg_trgm",
    )
    async with open_store(database_url=plain) as synapse:
        first = await note(synapse, "the timeout is 30 s")
        stored = await synapse.remember("the timeout is 60 s")
        assert [each.entity_id for each in stored.similar] == [first]

    monkeypatch.setitem(sys.modules, "asyncpg", None)
    assert "synapsed[postgres]" in await refusal(open_store(database_url=plain))


@pytest.mark.parametrize("end", ["stop", "kill"])
async def test_code_outlasts_the_server_and_memory_comes_back(open_store, server, repo, end):
    async with open_store(database_url=server.new_database(), workspace=repo) as synapse:
        await synapse.index(repo, embed=False)
        await synapse.remember("apples")
        getattr(server, end)()
        try:
            await assert_only_code_answers(synapse, "connection refused")
        finally:
            server.start()
        assert await recovered(synapse) == ["apples"]
        await synapse.remember("boats")
        server.restart()
        assert await found(synapse, "boats", vector_weight=0, graph_weight=0) == ["boats"]


async def test_a_server_that_hangs_holds_nobody_up_for_long(open_store, server, repo):
    async with open_store(database_url=server.new_database(), workspace=repo) as synapse:
        await synapse.index(repo, embed=False)
        await synapse.remember("apples")
        with server.frozen():
            async with asyncio.timeout(45):
                await asyncio.gather(*(assert_only_code_answers(synapse) for _ in range(25)))
                await assert_only_code_answers(synapse, "does not answer")
        assert await recovered(synapse) == ["apples"]


async def test_it_starts_without_the_server(open_store, server, repo, tmp_path):
    url, new = server.new_database(), repository(tmp_path / "new", {"a.py": "def zebra(): ..."})
    async with open_store(database_url=url, workspace=repo) as synapse:
        await synapse.index(repo, embed=False)
        await synapse.rename_project("app", "shop")
    async with contextlib.AsyncExitStack() as stack:
        server.stop()
        try:
            synapse = await stack.enter_async_context(open_store(database_url=url, workspace=repo))
            await assert_only_code_answers(synapse)
            await synapse.index(new, embed=False)
            for query, scope in (("refresh", "proj:shop"), ("zebra", "proj:new")):
                hits = (await synapse.hybrid_query(query, [scope], vector_weight=0)).results
                assert hits[0].name == query
        finally:
            server.start()
        await recovered(synapse)
        stored = await synapse.remember("Stripes", "proj:new/file:a.py/sym:zebra")
        assert stored.anchor.status == "fresh"


async def test_a_write_whose_answer_is_lost_is_not_repeated(open_store, postgres, postgres_url):
    async with (
        Relay(postgres, postgres_url) as relay,
        open_store(database_url=relay.url) as synapse,
    ):
        await synapse.record_observation("first")
        relay.loses_next_commit = True
        with pytest.raises(Unavailable, match="may or may not have been saved"):
            await synapse.record_observation("second")
    assert postgres.sql(postgres_url, "SELECT count(*) FROM synapsed.candidates") == "2"


async def test_a_cancelled_write_frees_its_lock_and_leaves_nothing(open_store, postgres_url):
    async with open_store(database_url=postgres_url) as synapse:

        async def write():
            async with synapse.context.service.knowledge.edit("default") as graph:
                await create_entities(graph, [Entity("lost", "thing", [])])
                asyncio.current_task().cancel()
                await graph.size()

        with pytest.raises(asyncio.CancelledError):
            await asyncio.create_task(write())
        await synapse.create_entities([entity("kept")])
        assert [each.name for each in (await synapse.read_graph()).entities] == ["kept"]


async def test_nothing_cached_outlives_a_database_that_is_replaced(open_store, server, repo):
    url = server.new_database()
    async with open_store(database_url=url, workspace=repo) as synapse:
        await synapse.index(repo, embed=False)
        for text in ("apples", "boats"):
            await synapse.remember(text, "src/auth.py::refresh")
        assert "apples" in await found(synapse, "fruit")
        server.sql(url, "DROP SCHEMA synapsed CASCADE")
        server.restart()
        assert await recovered(synapse) == []
        await synapse.remember("cliffs")
        assert await found(synapse, "cliffs") == ["cliffs"]


async def test_a_search_makes_few_round_trips(open_store, postgres, postgres_url, repo):
    async def trips():
        """The fewest, since a first use prepares statements and other work goes on beside it."""
        counts = []
        for _ in range(8):
            before = relay.statements
            await synapse.hybrid_query("how is a card charged", limit=1)
            counts.append(relay.statements - before)
        return min(counts)

    async with (
        Relay(postgres, postgres_url) as relay,
        open_store(database_url=relay.url, workspace=repo) as synapse,
    ):
        await synapse.index(repo)
        assert await trips() == 1
        await synapse.remember("Apples are red", "src/auth.py::refresh")
        assert await trips() == 2
        await synapse.create_entities([entity("Boats", "They float")])
        assert await trips() == 4


async def test_drawing_more_memories_makes_no_more_round_trips(
    open_store, postgres, postgres_url, tmp_path
):
    folder = write(tmp_path / "app", {f"m{number}.py": "def f(): ...\n" for number in range(30)})
    async with (
        Relay(postgres, postgres_url) as relay,
        open_store(database_url=relay.url, workspace=folder) as synapse,
    ):
        await synapse.index(folder, embed=False)
        for number in range(30):
            await synapse.remember(f"Note {number}", f"m{number}.py::f")
        counts = []
        for _ in range(4):
            before = relay.statements
            assert len((await synapse.memory_graph()).edges) == 30
            counts.append(relay.statements - before)
    assert min(counts) < 30

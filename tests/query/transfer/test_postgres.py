"""Moving memory between SQLite and PostgreSQL, and in from the PostgreSQL memory server."""

import contextlib
import json

import pytest

from synapsed import Synapse
from synapsed_query.grant import Claim
from synapsed_shared.errors import InvalidRequest
from tests.support.knowledge import entity
from tests.support.memories import CODE, note, recalled
from tests.support.postgres import PASSWORD
from tests.support.repos import git, repository, write
from tests.support.served import scratch

pytestmark = pytest.mark.system

MEMORY_SERVER = """
    CREATE TABLE entities (id serial PRIMARY KEY, name text UNIQUE NOT NULL,
        entity_type text NOT NULL, created_at timestamp DEFAULT now(), updated_at timestamp);
    CREATE TABLE observations (id serial PRIMARY KEY, entity_id integer REFERENCES entities,
        content text NOT NULL, created_at timestamp);
    CREATE TABLE relations (id serial PRIMARY KEY, from_entity_id integer REFERENCES entities,
        to_entity_id integer REFERENCES entities, relation_type text NOT NULL,
        created_at timestamp);
    INSERT INTO entities (name, entity_type) VALUES ('Zoë', 'person'), ('Acme', 'company');
    INSERT INTO observations (entity_id, content, created_at) VALUES (1, 'speaks Dutch', now()),
        (1, 'likes tea', NULL), (1, 'likes tea', 'infinity'), (NULL, 'about nobody', now());
    INSERT INTO relations (from_entity_id, to_entity_id, relation_type) VALUES (1, 2, 'works_at');
"""


async def test_a_store_moves_there_and_back_whole(tmp_path, embedder, postgres_url, exported):
    folder = write(tmp_path / "app", CODE)

    def store(name, url=""):
        path = tmp_path / name / "synapse.db"
        return Synapse(db_path=path, database_url=url, embedder=embedder, workspace=folder)

    async with store("laptop") as synapse:
        await synapse.index(folder, embed=False)
        old = await note(synapse, "Refreshing is slow", "src/auth.py::refresh", tags=["auth"])
        new = await note(synapse, "It is quick now", "src/auth.py::refresh", supersedes=[old])
        await synapse.record_observation("Perhaps cards expire")
        await synapse.create_entities([entity("Zoë", "speaks Dutch", "likes tea")])
        await synapse.create_relations([{"from": "Zoë", "to": "Acme", "relationType": "works_at"}])
        original = await exported(synapse)
    async with store("laptop", postgres_url) as synapse:
        assert await recalled(synapse) == []
        await synapse.import_from(original)
        there = await exported(synapse)
        # The folder has no origin to tell its project by.
        assert (await synapse.get_memory(new)).anchor.status == "fresh"
    async with store("other") as synapse:
        await synapse.import_from(there)
        back = await exported(synapse)
    assert original.read_text() == there.read_text() == back.read_text()


async def test_a_moved_store_keeps_its_projects_names_and_links(stores, postgres_url, exported):
    async def projects(synapse):
        listed = (await synapse.list_projects()).projects
        return [(each.name, each.key, each.workspaces, each.memories) for each in listed]

    async with stores("ann", names=["fork", "api", "web", "quiet"]) as synapse:
        for name in ("fork", "api", "web"):
            await synapse.remember(f"About {name}", f"proj:{name}")
        await synapse.link_projects("fork", "api")
        for old, new in [("api", "x"), ("web", "api"), ("x", "web"), ("quiet", "docs")]:
            await synapse.rename_project(old, new)
        before, file = await projects(synapse), await exported(synapse)
    async with stores("ann", postgres_url) as synapse:
        await projects(synapse)
        await synapse.import_from(file)
        assert await projects(synapse) == before
        assert (await exported(synapse)).read_text() == file.read_text()


@pytest.fixture
def stores(tmp_path, embedder):
    """``stores(who, url)`` opens a person's store, and indexes their clones of ``names``."""

    @contextlib.asynccontextmanager
    async def opened(who, url="", names=()):
        path = tmp_path / who / "synapse.db"
        async with Synapse(db_path=path, database_url=url, embedder=embedder) as synapse:
            for name in names:
                root = repository(tmp_path / who / name, {f"{name}.py": "A = 1\n"})
                git(root, "remote", "add", "origin", f"https://example.com/team/{name}.git")
                await synapse.index(root, embed=False)
            yield synapse

    return opened


async def test_a_moved_store_changes_no_project_of_a_team(stores, postgres_url, exported):
    async with stores("ann", names=["fork", "api", "tools"]) as ann:
        await ann.remember("About the fork", "proj:fork")
        await ann.link_projects("fork", "api")
        await ann.rename_project("tools", "ops")
        file = await exported(ann)
    async with stores("bob", postgres_url, ["api"]) as bob:
        await bob.remember("Page Bob at night", "proj:ops")
    async with stores("ann", postgres_url) as ann:
        listed = (await ann.list_projects()).projects
        checkouts = {each.name: len(each.workspaces) for each in listed}
        assert checkouts == {"api": 1, "fork": 1, "ops": 0, "ops-2": 1}
        assert "synapsed project link fork api" in (await ann.import_from(file)).notes[0]


async def test_a_token_does_not_gain_a_project_by_a_move(stores, postgres_url):
    async with stores("ann", names=["fork", "api"]) as ann:
        [claim] = await ann.context.service.catalog.claims_on(["fork"])
        await ann.link_projects("fork", "api")
    async with stores("ann", postgres_url) as ann:
        catalog = ann.context.service.catalog
        assert (await catalog.view(None)).project("api").id == claim.id
        for stored in (claim, Claim(claim.id, claim.key, claim.name)):
            assert not (await catalog.limited_to((stored,))).project_ids


async def test_the_memory_servers_tables_are_imported(synapse, each_store, postgres):
    url = postgres.new_database()
    with pytest.raises(InvalidRequest, match="lacks the PostgreSQL memory server's tables"):
        await synapse.import_from(url)
    postgres.sql(url, MEMORY_SERVER)
    report = await synapse.import_from(url)
    assert report.notes == ["Rows of observations that name no entity, and were left out: 1."]
    graph = await synapse.read_graph()
    assert [(each.name, each.entity_type, each.observations) for each in graph.entities] == [
        ("Zoë", "person", ["speaks Dutch", "likes tea"]),
        ("Acme", "company", []),
    ]
    assert [(r.source, r.relation_type, r.target) for r in graph.relations] == [
        ("Zoë", "works_at", "Acme")
    ]
    assert not any((await synapse.import_from(url)).added.values())
    assert postgres.sql(url, r"\dn synapsed") == ""


def test_commands_work_on_the_database_that_is_named(tmp_path, postgres, postgres_url):
    postgres.sql(postgres_url, MEMORY_SERVER)
    with scratch(tmp_path) as served:
        served.environment["SYNAPSE_DATABASE_URL"] = postgres_url
        assert "no store at PostgreSQL" in served.cli("export", check=False).stderr
        migrated = served.cli("migrate", "--json").stdout
        assert json.loads(migrated)["from_version"] == 0
        assert "Added: entities 2" in served.cli("import", postgres_url).stdout
        backup = served.cli("backup").stdout.strip()
        doctor = served.cli("doctor", check=False).stdout
        assert "holds the memory" in " ".join(doctor.split())
        assert PASSWORD not in migrated + doctor

        del served.environment["SYNAPSE_DATABASE_URL"]
        served.store.postgres_note.unlink()
        assert "Added: entities 2" in served.cli("import", backup).stdout


def test_a_client_without_the_url_cannot_start_a_second_memory(tmp_path, postgres_url):
    remember = ("remember", "apples", "--scope", "proj:notes")
    with scratch(tmp_path) as served:
        served.cli("recall", SYNAPSE_DATABASE_URL=postgres_url)
        served.cli(*remember)
        served.cli("stop")
        served.cli("token", "create", "ci", "--project=notes", SYNAPSE_DATABASE_URL=postgres_url)
        assert "notes" in served.cli("token", "list").stdout
        for command in (remember, ["import", "-"], ["export"], ["backup"]):
            refused = served.cli(*command, check=False)
            assert refused.returncode == 1
            assert "keeps its memory in PostgreSQL at 127.0.0.1" in refused.stderr
        assert not served.store.database.exists()
        assert PASSWORD not in served.store.postgres_note.read_text()
        assert "apples" in served.cli("export", SYNAPSE_DATABASE_URL=postgres_url).stdout

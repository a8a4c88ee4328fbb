import json
import sys

import pytest

from synapsed import Synapse
from synapsed_shared.errors import InvalidRequest
from tests.support.knowledge import entity
from tests.support.other_servers import contents, muki, wrongsynapse
from tests.support.served import result_of, scratch


def memory_file(path, name):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps({"type": "entity", **entity(name, "a fact")}))
    return path


@pytest.fixture
def data_folder(tmp_path, monkeypatch):
    if sys.platform == "win32":
        pytest.skip("the user's data folder cannot be moved by a variable")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    return tmp_path / "data"


def test_an_export_pipes_into_an_import(tmp_path):
    with scratch(tmp_path) as served:
        assert "no store" in served.cli("export", check=False).stderr
        report = served.cli("import", memory_file(tmp_path / "m.jsonl", "Zoë")).stdout
        assert "Added: entities 1, observations 1." in report
        lines, copy = served.cli("export").stdout, tmp_path / "copy.db"
        report = served.cli("import", "-", "--db", copy, "--json", stdin=lines).stdout
        assert json.loads(report)["added"]["entities"] == 1
        failed = served.cli("import", "-", stdin=lines + "oops", check=False)
        assert (failed.returncode, "line 4" in failed.stderr) == (1, True)


async def test_a_memory_file_is_imported_once_and_a_second_is_kept_apart(tmp_path):
    home, work = (memory_file(tmp_path / name / "memory.jsonl", name) for name in ("home", "work"))
    before = contents(home.parent)
    with scratch(tmp_path) as served:

        async def start(file, *calls):
            served.environment["MEMORY_FILE_PATH"] = str(file)
            async with served.mcp("stdio") as client:
                graph = result_of(await client.call_tool("read_graph"))
                for call in calls:
                    await client.call_tool(*call)
            return [found["name"] for found in graph["entities"]]

        assert await start(home, ("delete_entities", {"entityNames": ["home"]})) == ["home"]
        assert await start(work) == ["work"]
        assert await start(home) == []
        assert served.log.read_text().count(f"Imported {home}") == 1
    assert contents(home.parent) == before


async def test_a_wrongsynapse_database_as_the_store_is_imported_once(
    tmp_path, embedder, data_folder, caplog
):
    file = tmp_path / "repo" / "synapse.db"
    with wrongsynapse(file) as old:
        old.memory("kept", "Keep this")
        old.memory("unwanted", "Delete this")
    before = contents(file.parent)
    async with Synapse(db_path=file, embedder=embedder) as synapse:
        await synapse.update_memory("unwanted", action="delete")
    assert f"The store in use is {synapse.settings.db_path}" in caplog.text
    with scratch(tmp_path) as served:
        done = served.cli("export", "--db", file)
    assert "WrongSynapse" in done.stderr
    assert ("Keep this" in done.stdout, "Delete this" in done.stdout) == (True, False)
    assert contents(file.parent) == before


async def test_a_muki_database_as_the_store_is_refused_untouched(tmp_path, data_folder):
    file = muki(tmp_path / "theirs" / "muki.db", [{"content": "A fact"}])
    before = contents(file.parent)
    with pytest.raises(InvalidRequest, match="synapsed import"):
        async with Synapse(db_path=file):
            pass
    assert contents(file.parent) == before
    assert not data_folder.exists()

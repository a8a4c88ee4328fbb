"""Each of our processes is killed in the middle of a first index, while memories are written."""

import psutil
import pytest

from tests.support.faults import (
    Writers,
    finds,
    helpers,
    is_complete,
    is_gone,
    project,
    save,
    status,
)
from tests.support.indexes import content_of, fresh_content
from tests.support.served import eventually, free_port, serving

pytestmark = pytest.mark.system

PARSER, EMBEDDER = "synapsed_ingest.parser_main", "synapsed_ingest.embedder_main"


def kill(find):
    processes = eventually(find)
    for process in processes:
        process.kill()
    eventually(lambda: all(map(is_gone, processes)))


async def test_nothing_is_lost_and_the_index_equals_a_fresh_build(tmp_path, endpoint):
    root = project(tmp_path, files=60, functions=5)
    variables = endpoint.variables | {"SYNAPSE_PORT": str(free_port())}
    # While embed jobs get no answer, every kill is sure to find the index unfinished.
    with (
        endpoint.holding(texts=32),
        serving(tmp_path, root, **variables) as served,
        Writers(served) as writers,
    ):
        kill(lambda: helpers(served.process, PARSER))
        eventually(lambda: endpoint.held)

        for name, find in {
            "embedder": lambda: helpers(served.process, EMBEDDER),
            "parser": lambda: helpers(served.process, PARSER),
            "ingest": lambda: served.processes("ingest"),
        }.items():
            endpoint.held.clear()
            kill(find)
            save(root, f"after{name}")
            assert finds(served, "walrus")
            eventually(lambda name=name: finds(served, f"after{name}"))
            eventually(lambda name=name: endpoint.held or name == "parser")
        assert (writers.refusals, writers.lost_connections) == ([], 0)
        assert "The ingest process ended" in served.log.read_text()

        kill(lambda: served.processes("query"))
        eventually(lambda: finds(served, "walrus"))
        writers.wait_for_more()
        assert status(served)["state"] != "ready"

        # Nothing of ours outlives the supervisor, whose own restart is the service manager's job.
        family = psutil.Process(served.process.pid).children(recursive=True)
        served.process.kill()
        eventually(lambda: all(map(is_gone, family)))
        save(root, "meanwhile")
        served.spawn("serve")
        endpoint.release()
        eventually(lambda: finds(served, "meanwhile") and is_complete(served))
        assert content_of(served.store, root) == await fresh_content(root, tmp_path / "fresh")


def test_the_embedder_ends_when_idle_and_a_save_starts_another(tmp_path):
    root = project(tmp_path)
    with serving(tmp_path, root) as served:
        eventually(lambda: is_complete(served))
        eventually(lambda: not helpers(served.process, EMBEDDER))
        eventually(lambda: len(helpers(served.process, PARSER)) == 1)
        [ingest] = served.processes("ingest")
        assert not any("numpy" in mapping.path for mapping in ingest.memory_maps())
        save(root, "narwhal")
        eventually(lambda: finds(served, "narwhal") and is_complete(served))

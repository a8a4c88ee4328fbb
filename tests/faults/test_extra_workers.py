"""`synapsed worker` on a real Redis: what it takes, what it needs, and losing it."""

import asyncio
import contextlib
import pickle
import signal
import subprocess
import sys

import pytest

from synapsed import InvalidRequest, Settings, Synapse
from synapsed_ingest.broker import connect
from synapsed_ingest.job_queue import JobQueue
from synapsed_ingest.jobs import PARALLELISM, PARSE, JobWorker
from synapsed_ingest.rows import SourceFile
from tests.support.faults import Writers, finds, is_complete, project, save
from tests.support.indexes import content_of, fresh_content, until
from tests.support.redis_server import PASSWORD
from tests.support.repos import write
from tests.support.served import eventually, scratch

pytestmark = pytest.mark.system

# On no disk anywhere.
FILE = SourceFile("nowhere/walrus.py", b"def walrus(): ...\n")


@pytest.fixture
def start_worker(tmp_path, redis_server, endpoint):
    """Starts a worker as on another host: an empty home, and nothing but Redis in common."""
    home, log = tmp_path / "home", tmp_path / "worker.log"
    home.mkdir()

    def start(first="", **variables):
        own = {"HOME": str(home), "SYNAPSE_REDIS_URL": redis_server.url}
        with log.open("ab") as output:
            process = subprocess.Popen(
                [sys.executable, "-c", f"{first}\nfrom synapsed.cli import main; main()", "worker"],
                cwd=home,
                env=own | endpoint.variables | variables,
                stderr=output,
            )
        stack.callback(process.wait)
        stack.callback(process.kill)
        return process

    with contextlib.ExitStack() as stack:
        yield start
    assert list(home.iterdir()) == []
    assert PASSWORD not in log.read_text()


@contextlib.asynccontextmanager
async def sender(redis_server):
    """A queue whose own worker is not running, so that only extra ones can answer."""
    settings = Settings(redis_url=redis_server.url)
    async with connect(settings) as broker:
        yield JobQueue(broker, JobWorker(settings, broker, None, is_extra=False))


def workers_of(redis_server, job):
    """How many workers each queue of that job has."""
    queues = redis_server.client.keys(f"synapsed:*:{job}*:workers")
    return sorted(redis_server.client.zcard(queue) for queue in queues)


def lasting_keys(redis_server):
    return [key for key in redis_server.client.keys("*") if redis_server.client.ttl(key) == -1]


async def test_a_worker_needs_only_redis_and_not_even_a_right_clock(redis_server, start_worker):
    worker = start_worker("import time; now = time.time; time.time = lambda: now() - 3600")
    async with sender(redis_server) as jobs:
        [analysis] = await jobs.parse([FILE])
    assert "walrus" in [node.name for node in analysis.nodes]
    # The answer comes before arq has cleared the job away.
    eventually(lambda: not redis_server.client.keys("arq:*"), 30)
    worker.terminate()
    assert worker.wait(30) == 0
    assert redis_server.client.keys() == []


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


async def test_a_pickle_in_redis_is_never_run(tmp_path, redis_server, start_worker):
    client = redis_server.client
    client.set("arq:job:trap", pickle.dumps(Trap(tmp_path / "sprung")))
    client.zadd(PARSE.queue, {"trap": 1})
    client.rpush(PARSE.bell, b"\xff", "trap")
    start_worker()
    await until(lambda: not client.exists("arq:job:trap"), 60)
    async with sender(redis_server) as jobs:
        assert await jobs.parse([FILE])
    assert not (tmp_path / "sprung").exists()


async def test_jobs_wait_in_bounded_numbers_for_a_worker_of_their_own_version(
    redis_server, start_worker
):
    client = redis_server.client
    start_worker("import synapsed_shared; synapsed_shared.__version__ = '99.0'")
    await until(lambda: client.keys("synapsed:99.0:*:parse:workers"), 60)
    async with sender(redis_server) as jobs:
        parsing = [asyncio.create_task(jobs.parse([FILE])) for _ in range(100)]
        await until(lambda: client.llen(PARSE.bell) == 32)
        # Long enough for a job that seemed lost to be sent again.
        await asyncio.sleep(2.5)
        assert len(client.keys("arq:job:*")) == client.llen(PARSE.bell) == 32
        assert not any(task.done() for task in parsing)
        assert lasting_keys(redis_server) == []

        for task in parsing:
            task.cancel()
        await asyncio.wait(parsing)
    assert client.keys("arq:*") == []


async def test_workers_add_jobs_in_flight_and_losing_them_loses_nothing(
    tmp_path, redis_server, endpoint, start_worker
):
    # Cards for more embed jobs than three workers can run at once.
    root = project(tmp_path, files=3 * PARALLELISM + 2, functions=256)
    real = endpoint.models["mini"]
    # One real vector a request is enough here, and far quicker.
    endpoint.models["mini"] = lambda texts: real(texts[:1]).repeat(len(texts), axis=0)
    killed, hung = start_worker(), start_worker()
    start_worker(SYNAPSE_EMBEDDING_MODEL="narrow")
    eventually(lambda: workers_of(redis_server, "embed") == [1, 2])
    endpoint.models["narrow"] = lambda texts: other_model_was_given.extend(texts) or real(texts)
    other_model_was_given = []

    with scratch(tmp_path, SYNAPSE_REDIS_URL=redis_server.url, **endpoint.variables) as served:
        with endpoint.holding(texts=32):
            served.start("serve", root)
            # Each worker may keep one job waiting, so not every slot need be busy.
            eventually(lambda: len(endpoint.held) > PARALLELISM)
            running = lambda: len(redis_server.client.keys("arq:in-progress:*"))  # noqa: E731
            eventually(lambda: running() >= 3 * PARALLELISM + 1)
            killed.kill()
            hung.send_signal(signal.SIGSTOP)
        with Writers(served) as writers:
            save(root, "narwhal")
            eventually(lambda: finds(served, "narwhal") and is_complete(served))
        assert (writers.refusals, writers.lost_connections) == ([], 0)
        assert content_of(served.store, root) == await fresh_content(root, tmp_path / "fresh")
    assert other_model_was_given == []
    assert lasting_keys(redis_server) == []


async def test_a_worker_that_cannot_embed_leaves_that_to_the_others(
    tmp_path, redis_server, endpoint, start_worker, embedder
):
    with type(endpoint)(embedder) as own:
        start_worker(**own.variables)
        await until(lambda: workers_of(redis_server, "embed"), 60)
        own.canned = (503, b"Out of order")
        async with Synapse(redis_url=redis_server.url, **endpoint.settings) as synapse:
            report = await synapse.index(project(tmp_path))
    assert (report.state, report.warnings[1:]) == ("ready", [])
    assert report.embeddings_stored
    assert "Leaving embed jobs to others" in (tmp_path / "worker.log").read_text()


async def test_two_stores_share_one_redis(tmp_path, redis_server, embedder):
    async def index(name):
        files = {f"m{n}.py": f"def {name}{n}(): ...\n" for n in range(30)}
        root = write(tmp_path / name / "app", files)
        settings = {"db_path": tmp_path / name / "synapse.db", "redis_url": redis_server.url}
        async with Synapse(embedder=embedder, **settings) as synapse:
            assert (await synapse.index(root)).embeddings_stored >= 30
            return content_of(synapse.settings.store, root), root

    for content, root in await asyncio.gather(index("walrus"), index("narwhal")):
        assert content == await fresh_content(root, root.parent / "fresh")
    assert lasting_keys(redis_server) == []


@pytest.mark.parametrize(
    "url",
    [
        "redis://:se/cret@127.0.0.1:{}",
        "redis://localhost:{}#cret@127.0.0.1",
        "redis://127.0.0.1:{}?pasword=secret",
        "secret@127.0.0.1:{}",
    ],
)
async def test_a_url_that_cannot_be_used_is_refused_without_quoting_it(redis_server, url):
    with pytest.raises(InvalidRequest, match="SYNAPSE_REDIS_URL must look like") as caught:
        async with connect(Settings(redis_url=url.format(redis_server.port))):
            pass
    assert "cret" not in str(caught.value)
    assert caught.value.__context__ is None

"""What fault tests share: writers that never stop, and ways to ask a service how it is."""

import contextlib
import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil

from tests.support.repos import write
from tests.support.served import eventually


class Writers:
    """Clients that make memories all along. On exit, each acknowledged one must be there."""

    def __init__(self, served):
        self.acknowledged = {}
        self.refusals = []
        self.lost_connections = 0
        self._served = served
        self._stopped = threading.Event()
        self._pool = ThreadPoolExecutor()

    def __enter__(self):
        self._writers = [self._pool.submit(self._write, name) for name in ("ann", "bob")]
        return self

    def __exit__(self, failure, *_):
        try:
            if not failure:
                self.wait_for_more()
        finally:
            self._stopped.set()
            self._pool.shutdown()
        assert [writer.exception() for writer in self._writers] == [None, None]
        if not failure:
            assert {status for status, _ in self.refusals} <= {503}, self.refusals
            for identifier, text in self.acknowledged.items():
                assert self._served.http.get(f"/api/memory/{identifier}").json()["content"] == text

    def wait_for_more(self):
        enough = len(self.acknowledged) + 4
        eventually(lambda: len(self.acknowledged) >= enough)

    def _write(self, name):
        for number in itertools.count():
            if self._stopped.wait(0.2):
                return
            body = {"text": f"Note {number} by {name}", "target_scope": "proj:notes"}
            try:
                reply = self._served.http.post("/api/memory", json=body)
            except httpx.TransportError:
                self.lost_connections += 1
                continue
            if reply.is_success:
                self.acknowledged[reply.json()["entity_id"]] = body["text"]
            else:
                self.refusals.append((reply.status_code, reply.text))


def project(folder, files=1, functions=1):
    """A walrus to search for, and as much else as is asked: each file calls into the next."""
    contents = {"walrus.py": "def walrus(): ...\n"}
    for n in range(files):
        contents[f"pkg/m{n}.py"] = f"from pkg.m{n + 1} import *\n" + "".join(
            f"def f{n}_{k}():\n    return f{n + 1}_{k}()\n" for k in range(functions)
        )
    return write(folder / "app", contents)


def search(served, word):
    """The reply to a search by words."""
    return served.http.post("/api/query", json={"query": word, "vector_weight": 0})


def finds(served, word):
    """False too while the service is away, or says that it is unavailable."""
    with contextlib.suppress(httpx.TransportError):
        reply = search(served, word)
        return reply.status_code != 503 and bool(reply.raise_for_status().json()["results"])
    return False


def save(root, word):
    write(root, {f"{word}.py": f"def {word}(): ...\n"})


def status(served):
    [workspace] = served.http.get("/api/status").raise_for_status().json()["workspaces"]
    return workspace


def warnings(served):
    return " ".join(status(served)["warnings"])


def is_complete(served):
    now = status(served)
    return (now["state"], now["pending_vectors"], now["warnings"]) == ("ready", 0, [])


def helpers(process, module):
    """The live descendants of one of our processes that run ``module``."""
    found = []
    for child in psutil.Process(process.pid).children(recursive=True):
        with contextlib.suppress(psutil.Error):
            if module in child.cmdline():
                found.append(child)
    return found


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True

"""deploy/compose.yaml as plain processes on loopback, with the proxy configuration that ships."""

import contextlib
import os
import shutil
import subprocess
from pathlib import Path

import httpx
import pytest

from tests.support.postgres import Postgres
from tests.support.redis_server import RedisServer
from tests.support.served import eventually, free_port, scratch

DEPLOY = Path(__file__).parents[2] / "deploy"
TOKEN = "the-owner-of-the-deployment"
REPLICAS = ("query-1", "query-2")
COMMANDS = {"query-1": "query", "query-2": "query", "ingest": "ingest", "worker": "worker"}


@contextlib.contextmanager
def deployed(folder, *repositories, **variables):
    """Everything up, and ``repositories`` being indexed. ``variables`` go to every service."""
    with contextlib.ExitStack() as stack:
        haproxy = program("haproxy")
        postgres = stack.enter_context(Postgres())
        redis = stack.enter_context(RedisServer(folder))
        served = stack.enter_context(scratch(folder, SYNAPSE_LOG_FORMAT="json", **variables))
        deployment = Deployment(served, postgres, redis, haproxy, repositories)
        stack.callback(deployment.close)
        deployment.start(*COMMANDS, "proxy")
        yield deployment


def program(name):
    """A program from SYNAPSE_TEST_TOOLS or the system. The test is skipped without it."""
    folders = [os.environ.get("SYNAPSE_TEST_TOOLS"), os.environ["PATH"], "/usr/sbin"]
    return shutil.which(name, path=os.pathsep.join(filter(None, folders))) or pytest.skip(
        f"{name} is not installed, nor in SYNAPSE_TEST_TOOLS"
    )


class Deployment:
    """``http`` and ``url`` go through the proxy. Every service logs to ``log``."""

    def __init__(self, served, postgres, redis, haproxy, repositories):
        self.served, self.postgres, self.redis = served, postgres, redis
        self.store, self.log, self.token = served.store, served.log, TOKEN
        self.proxy_log = served.log.with_name("proxy.log")
        self.database_url = postgres.new_database()
        self.ports = {name: free_port() for name in (*REPLICAS, "proxy")}
        self.url = self.url_of("proxy")
        self.http = httpx.Client(
            base_url=self.url,
            headers={"Authorization": f"Bearer {TOKEN}"},
            trust_env=False,
            timeout=60,
        )
        self.processes = {}
        self._haproxy = haproxy
        self._repositories = repositories

    def url_of(self, name):
        return f"http://127.0.0.1:{self.ports[name]}"

    def start(self, *names):
        """Start these, or start them again, and wait for those that listen."""
        for name in names:
            self.processes[name] = self._proxy() if name == "proxy" else self._service(name)
        for name in self.ports.keys() & set(names):
            eventually(lambda name=name: self._is_ready(name))

    def kill(self, name):
        self.processes[name].kill()
        self.processes[name].wait()

    def wait_until_ready(self, states=("ready",)):
        def ready():
            workspaces = self.http.get("/api/status").raise_for_status().json()["workspaces"]
            is_whole = len(workspaces) >= len(self._repositories)
            return is_whole and all(workspace["state"] in states for workspace in workspaces)

        eventually(ready, seconds=120)

    def close(self):
        self.http.close()
        if "proxy" in self.processes:
            self.kill("proxy")
        for process in self.processes.values():
            process.terminate()

    def _service(self, name):
        if name in REPLICAS:
            variables = {
                "SYNAPSE_PORT": str(self.ports[name]),
                "SYNAPSE_TOKEN": TOKEN,
                "SYNAPSE_DATABASE_URL": self.database_url,
                "SYNAPSE_SHUTDOWN_DELAY_SECONDS": "3",
            }
        else:
            variables = {"SYNAPSE_REDIS_URL": self.redis.url}
        paths = self._repositories if name == "ingest" else ()
        return self.served.spawn(COMMANDS[name], *paths, variables=variables)

    def _proxy(self):
        addresses = {"PROXY_BIND": "proxy", "REPLICA_1": "query-1", "REPLICA_2": "query-2"}
        with self.proxy_log.open("ab") as log:
            return subprocess.Popen(
                [self._haproxy, "-db", "-f", DEPLOY / "haproxy.cfg"],
                env={key: f"127.0.0.1:{self.ports[name]}" for key, name in addresses.items()},
                stdout=log,
                stderr=log,
            )

    def _is_ready(self, name):
        log = self.proxy_log if name == "proxy" else self.log
        assert self.processes[name].poll() is None, log.read_text()
        with contextlib.suppress(httpx.TransportError):
            return self.http.get(f"{self.url_of(name)}/ready").status_code == 200

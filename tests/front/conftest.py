import json
import subprocess

import pytest

from tests.support.served import scratch

AUTH = '''\
class Session:
    def refresh(self):
        """Renew the login token before it expires."""
        return mint_token()


def mint_token():
    return "[bold]\x1b]0;title\x07"


# Two control characters in a file much shorter than this one would make it count as binary.
VERSION = 1
'''


@pytest.fixture(scope="session")
def make_repository():
    def make(folder):
        (folder / "src").mkdir(parents=True)
        (folder / "src" / "auth.py").write_text(AUTH)
        (folder / "notes.txt").write_text("Bring marmalade.\n")
        subprocess.run(["git", "init", "-q", folder], check=True)
        return folder.resolve()

    return make


@pytest.fixture
def repository(make_repository, tmp_path):
    return make_repository(tmp_path / "app")


@pytest.fixture
def idle(tmp_path):
    """A store with no service running yet."""
    with scratch(tmp_path) as served:
        yield served


class RawBridge:
    """The stdio bridge, line by line, for what the SDK's client would hide."""

    def __init__(self, served, *arguments, **options):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = served.spawn(*arguments, **pipes, **options)

    def write(self, line):
        self.process.stdin.write(line + b"\n")
        self.process.stdin.flush()

    def send(self, identifier, method, **params):
        message = {"jsonrpc": "2.0", "method": method, "params": params}
        self.write(json.dumps(message | ({"id": identifier} if identifier else {})).encode())

    def receive(self):
        return json.loads(self.process.stdout.readline())

    def ask(self, method, **params):
        self.send("asked", method, **params)
        return self.receive()["result"]

    def initialize(self):
        client = {"name": "raw", "version": "1"}
        self.ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        self.send(None, "notifications/initialized")
        return self.ask("tools/list")["tools"]


@pytest.fixture(scope="session")
def raw_bridge():
    return RawBridge

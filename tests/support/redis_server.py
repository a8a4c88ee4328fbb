"""A real Redis on loopback, with a password, that saves nothing."""

import contextlib
import shutil
import signal
import subprocess

import pytest
import redis

from tests.support.served import eventually, free_port

PASSWORD = "redis-hunter2"


class RedisServer:
    def __init__(self, folder, *options):
        if not shutil.which("redis-server"):
            pytest.skip("redis-server is not installed")
        self.port = free_port()
        self.url = f"redis://:{PASSWORD}@127.0.0.1:{self.port}"
        self.client = redis.Redis.from_url(self.url)
        self._command = ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port)]
        self._command += ["--dir", str(folder), "--save", "", "--requirepass", PASSWORD, *options]

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        """Empty, on the same port."""
        self._process = subprocess.Popen(self._command, stdout=subprocess.DEVNULL)
        eventually(self._answers)

    def stop(self):
        self.client.close()
        self._process.kill()
        self._process.wait()

    @contextlib.contextmanager
    def frozen(self):
        """It takes connections and answers nothing."""
        self._process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._process.send_signal(signal.SIGCONT)

    def _answers(self):
        assert self._process.poll() is None, "redis-server ended"
        with contextlib.suppress(redis.ConnectionError):
            return self.client.ping()

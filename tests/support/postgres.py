"""A real, throwaway PostgreSQL server on loopback, which a test may stop, kill and start again."""

import contextlib
import itertools
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import psutil
import pytest

USER = "synapse"
PASSWORD = "never-shown-4711"
PATIENCE_S = 90
# A killed server still loses nothing without fsync: what it wrote is with the operating system.
OPTIONS = {
    "listen_addresses": "127.0.0.1",
    "unix_socket_directories": "",
    "fsync": "off",
    "shared_buffers": "32MB",
}


class Postgres:
    """`with Postgres() as server: url = server.new_database()`. Skips if there is none to start."""

    def __init__(self, **options):
        self._bin = _programs()
        self._options = OPTIONS | options
        self._numbers = itertools.count(1)
        self._process = None
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]

    def __enter__(self):
        # Not under pytest's own folder, which no other account may enter.
        self._folder = Path(tempfile.mkdtemp(prefix="synapsed-postgres-", dir=_in_ram()))
        try:
            self._initialise()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self._end(signal.SIGQUIT)
        shutil.rmtree(self._folder)

    def new_database(self, options=""):
        """The URL of a new, empty database. `options` follow CREATE DATABASE."""
        name = f"test_{next(self._numbers)}"
        self.sql(self.url("postgres"), f"CREATE DATABASE {name} {options}")
        return self.url(name)

    def drop_database(self, url):
        self.sql(self.url("postgres"), f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def url(self, database):
        return f"postgresql://{USER}:{PASSWORD}@127.0.0.1:{self.port}/{database}"

    def sql(self, url, script):
        """Runs a script, and gives what it printed: a line a row, with | between the columns."""
        command = [self._bin / "psql", "-XAtq", "-v", "ON_ERROR_STOP=1", url]
        done = subprocess.run(command, input=script, capture_output=True, encoding="utf-8")
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def start(self):
        """Starts it on the same port and data, and returns once it takes connections."""
        options = [f"--{name}={value}" for name, value in self._options.items()]
        log = self._folder / "log"
        with log.open("ab") as output:
            self._process = subprocess.Popen(
                self._command("postgres", "-p", str(self.port), *options),
                cwd=self._folder,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        ready = [self._bin / "pg_isready", "-q", "-d", self.url("postgres")]
        deadline = time.monotonic() + PATIENCE_S
        while subprocess.run(ready).returncode:
            assert self._process.poll() is None, log.read_text()
            assert time.monotonic() < deadline, log.read_text()
            time.sleep(0.05)

    def stop(self):
        """A clean shutdown, which ends every session."""
        self._end(signal.SIGINT)

    def kill(self):
        """A crash: every process of the server dies where it stands."""
        with self.frozen() as processes:
            for process in processes:
                with contextlib.suppress(psutil.NoSuchProcess):
                    process.kill()
        self._process.wait(PATIENCE_S)
        # Not wait_procs: in a container, nobody may be there to collect the orphans.
        while any(map(_alive, processes)):
            time.sleep(0.02)

    def restart(self):
        self.stop()
        self.start()

    def offer_tls(self):
        """Restarts it with a self-signed certificate, whose file it gives."""
        data = self._folder / "data"
        key, certificate = data / "server.key", data / "server.crt"
        request = ["req", "-x509", "-nodes", "-newkey", "rsa:2048", "-subj", "/CN=test", "-addext"]
        command = ["openssl", *request, "subjectAltName=IP:127.0.0.1"]
        subprocess.run([*command, "-keyout", key, "-out", certificate], check=True)
        shutil.chown(key, data.owner())
        self._options["ssl"] = "on"
        self.restart()
        return certificate

    @contextlib.contextmanager
    def frozen(self):
        """Meanwhile connections stay open and nothing answers, as when a network is cut."""
        main = psutil.Process(self._process.pid)
        main.suspend()
        processes = [main, *main.children()]
        try:
            _signal_all(processes, signal.SIGSTOP)
            yield processes
        finally:
            _signal_all(processes, signal.SIGCONT)

    def _initialise(self):
        (self._folder / "password").write_text(PASSWORD)
        if os.geteuid() == 0:
            for path in (self._folder, self._folder / "password"):
                shutil.chown(path, "nobody")
        options = ["--no-sync", "--auth=scram-sha-256", "--pwfile=password", "--username", USER]
        # Otherwise hashing the password is most of what a connection costs.
        options += ["--set=scram_iterations=1"]
        # Sorts as people do, like most real servers, so that a missing COLLATE "C" shows.
        locale = ["--encoding=UTF8", "--locale=C", "--locale-provider=icu", "--icu-locale=en-US"]
        done = subprocess.run(
            self._command("initdb", *options, *locale),
            cwd=self._folder,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr

    def _command(self, program, *arguments):
        command = [self._bin / program, "-D", self._folder / "data", *arguments]
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            return ["setpriv", "--reuid=nobody", "--regid=65534", "--clear-groups", *command]
        return command

    def _end(self, how):
        if self._process and self._process.poll() is None:
            self._process.send_signal(how)
            self._process.wait(PATIENCE_S)


def _programs():
    initdb = shutil.which("initdb", path=os.environ.get("SYNAPSE_TEST_POSTGRES_BIN"))
    if initdb is None:
        pytest.skip("needs PostgreSQL with pgvector, on PATH or in SYNAPSE_TEST_POSTGRES_BIN")
    return Path(initdb).resolve().parent


def _in_ram():
    """A database is hundreds of files, which a disk is slow to make and to delete."""
    shared = Path("/dev/shm")
    return shared if shared.is_dir() and shutil.disk_usage(shared).free > 2**31 else None


def _signal_all(processes, number):
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.send_signal(number)


def _alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False

import os

import pytest

from synapsed import Settings, Synapse, load_embedder
from tests.support.postgres import Postgres


@pytest.fixture(autouse=True)
def scratch_store(monkeypatch, tmp_path):
    """No test sees the developer's own settings or store."""
    for name in list(os.environ):
        if name == "MEMORY_FILE_PATH" or (name.startswith("SYNAPSE_") and "_TEST_" not in name):
            monkeypatch.delenv(name)
    monkeypatch.setenv("SYNAPSE_DB_PATH", str(tmp_path / "default-store" / "synapse.db"))


@pytest.fixture(scope="session")
def embedder():
    """The real model, loaded once."""
    return load_embedder(Settings())


@pytest.fixture(scope="session")
def postgres():
    """A server that tests share. One that stops it makes its own, with `Postgres()`."""
    with Postgres() as server:
        yield server


@pytest.fixture
def postgres_url(postgres):
    url = postgres.new_database()
    yield url
    postgres.drop_database(url)


@pytest.fixture(scope="session")
def reused_database(postgres):
    return postgres.new_database()


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.system)])
def each_store(request, scratch_store, monkeypatch):
    """Runs a test on both kinds of memory database, which must behave alike."""
    if request.param == "postgres":
        url = request.getfixturevalue("reused_database")
        # Much quicker than a new database with its extensions.
        request.getfixturevalue("postgres").sql(url, "DROP SCHEMA IF EXISTS synapsed CASCADE")
        monkeypatch.setenv("SYNAPSE_DATABASE_URL", url)
    return request.param


@pytest.fixture
async def synapse(tmp_path, embedder):
    async with Synapse(db_path=tmp_path / "store" / "synapse.db", embedder=embedder) as opened:
        yield opened


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _no_skips_under_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _no_skips_under_ci((yield))


def _no_skips_under_ci(report):
    """CI installs every server, so a skip there means a test silently did not run."""
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"Skipped under CI: {report.longrepr}"
    return report

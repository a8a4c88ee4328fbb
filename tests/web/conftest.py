"""One service and one browser for all the tests of a module."""

import shlex
import shutil
import sys

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.repos import write
from tests.support.served import eventually, serving

# The machine may be busy, and a page polls only once a second.
expect.set_options(timeout=20_000)

AUTH = '''
import time


def issue_token(user):
    """Start a session
    that ends when it expires."""
    return {"user": user, "expires": clock() + 900}


def clock():
    return time.time()


def log_in(user):
    return issue_token(user)
'''


@pytest.fixture(scope="module")
def repo(tmp_path_factory):
    return write(tmp_path_factory.mktemp("code") / "shop", {"auth.py": AUTH})


@pytest.fixture(scope="module")
def served(tmp_path_factory, repo):
    with serving(tmp_path_factory.mktemp("served"), repo) as served:
        served.wait_until_ready()
        yield served


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@pytest.fixture
def default_browser(tmp_path):
    """A value for BROWSER, and a function that waits for the link which that is given."""
    opened = tmp_path / "opened"
    script = f"import sys, pathlib; pathlib.Path({str(opened)!r}).write_text(sys.argv[1])"
    command = shlex.join([sys.executable, "-c", script]) + " %s"
    return command, lambda: eventually(lambda: opened.exists() and opened.read_text())


@pytest.fixture
def complaints():
    """Console errors, exceptions and outside requests. A test removes those that it expects."""
    found = []
    yield found
    assert found == []


@pytest.fixture
def stranger(browser, served, complaints):
    """A page that has not signed in."""
    url = served.url
    with browser.new_context(base_url=url, viewport={"width": 1300, "height": 800}) as context:
        context.on(
            "console", lambda m: m.type in ("error", "warning") and complaints.append(m.text)
        )
        context.on("weberror", lambda failure: complaints.append(failure.error.stack))
        context.on("request", lambda r: r.url.startswith(f"{url}/") or complaints.append(r.url))
        yield context.new_page()


@pytest.fixture
def visit(stranger, served):
    """Opens an address in a page that is signed in."""

    def visit(address):
        stranger.goto(f"{address}#token={served.token}")
        expect(stranger.locator("main > div")).to_be_visible()
        return stranger

    return visit


@pytest.fixture
def call(served):
    def call(route, **body):
        return served.http.request(*route.split(), json=body).raise_for_status().json()

    return call


@pytest.fixture
def remember(call):
    def remember(text, scope="proj:shop", **others):
        return call("POST /api/memory", text=text, target_scope=scope, **others)["entity_id"]

    return remember


@pytest.fixture
def save(repo, served, call):
    def save(files):
        write(repo, files)
        call("POST /api/workspaces", workspace_path=str(repo))
        served.wait_until_ready()

    return save

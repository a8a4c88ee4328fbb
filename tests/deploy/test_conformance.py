"""The scenarios of @modelcontextprotocol/conformance that apply; docs/deployment.md says why."""

import json
import os
import subprocess

import pytest

from tests.support.served import scratch
from tests.support.topology import program

pytestmark = pytest.mark.system

SCENARIOS = (
    "server-initialize",
    "ping",
    "tools-list",
    "resources-list",
    "dns-rebinding-protection",
)


def test_the_scenarios_that_apply_pass(tmp_path):
    if not (suite := os.environ.get("SYNAPSE_TEST_CONFORMANCE")):
        pytest.skip("SYNAPSE_TEST_CONFORMANCE does not name the conformance program")
    with scratch(tmp_path) as served:
        served.start("query")
        url = f"{served.url}/mcp?token={served.token}"
        for scenario in SCENARIOS:
            results = tmp_path / scenario
            options = ["--url", url, "--scenario", scenario, "--output-dir", results]
            done = subprocess.run(
                [program("node"), suite, "server", *options], capture_output=True, text=True
            )
            assert done.returncode == 0, done.stdout + done.stderr
            (report,) = results.rglob("checks.json")
            assert {check["status"] for check in json.loads(report.read_text())} == {"SUCCESS"}

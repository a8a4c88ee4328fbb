"""schemathesis against our own OpenAPI document."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from synapsed_query.operations import all_operations
from synapsed_shared.workspaces import read_records
from tests.support.knowledge import entity
from tests.support.repos import repository, write
from tests.support.served import scratch

CODE = "def total(cart):\n    return 1\n\n\ndef pay(cart):\n    return total(cart)\n"
SCOPE = "proj:shop/file:cart.py/sym:total"
CHECKS = """
[checks]
enabled = false
not_a_server_error.enabled = true
response_schema_conformance.enabled = true

# schemathesis 4.32 rewrites this answer's prefixItems into a form that it then rejects.
[[operations]]
include-path = "/api/source"
checks.response_schema_conformance.enabled = false
"""


@pytest.mark.system
@pytest.mark.timeout(900)
@pytest.mark.parametrize("store", ["sqlite", "postgres"])
def test_no_generated_request_gets_a_server_error(request, tmp_path, store):
    url = request.getfixturevalue("postgres_url") if store == "postgres" else ""
    write(tmp_path, {"schemathesis.toml": CHECKS})
    shop = repository(tmp_path / "shop", {"cart.py": CODE}).resolve()
    spare = write(tmp_path / "spare", {}).resolve()
    with scratch(tmp_path, SYNAPSE_DATABASE_URL=url) as served:
        served.cli("index", shop)
        # With no ingest worker, nothing that a request registers is ever read.
        served.start("query")

        def post(path, **body):
            return served.http.post(path, json=body).raise_for_status().json()

        old, new = (post("/api/memory", text=text, target_scope=SCOPE) for text in ("Old", "New"))
        post("/api/knowledge/entities", entities=[entity("Cart", "Has a total")])
        values = {
            **dict.fromkeys(["target", "entity_id", "target_scope", "scope_path"], SCOPE),
            **{name: [SCOPE] for name in ("scope", "scopes", "paths", "extra_scopes")},
            **dict.fromkeys(["id", "source_id"], old["entity_id"]),
            "target_id": new["entity_id"],
            "candidate_id": post("/api/candidates", content="Slow")["candidate_id"],
            **dict.fromkeys(["query", "q", "text", "content"], "the total of a cart"),
            "graph": "default",
            "cursor": "",
            "path": str(shop / "cart.py"),
        }
        known = {"folders": [str(spare / "absent"), str(spare)], "values": values}
        report = tmp_path / "report.xml"
        options = {
            "--header": f"Authorization: Bearer {served.token}",
            # Trying every boundary of every argument takes minutes.
            "--phases": os.environ.get("SYNAPSE_TEST_FUZZ_PHASES", "fuzzing"),
            "--max-examples": os.environ.get("SYNAPSE_TEST_FUZZ_EXAMPLES", "10"),
            "--seed": os.environ.get("SYNAPSE_TEST_FUZZ_SEED", "8"),
            "--generation-database": "none",
            "--generation-with-security-parameters": "false",
            "--suppress-health-check": "all",
            "--request-timeout": "60",
            "--report-junit-path": report,
        }
        done = subprocess.run(
            [sys.executable, "-m", "schemathesis.cli", "run", f"{served.url}/schema", "--no-shrink"]
            + [f"{name}={value}" for name, value in options.items()],
            cwd=tmp_path,
            env=os.environ
            | {"SCHEMATHESIS_HOOKS": str(Path(__file__).parents[2] / "support/fuzzing_hooks.py")}
            | {"SYNAPSE_TEST_KNOWN": json.dumps(known), "NO_PROXY": "127.0.0.1"},
            capture_output=True,
            encoding="utf-8",
            check=False,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        tested = report.read_text("utf-8")
        assert [r for o in all_operations() for r in o.routes if f'"{r}"' not in tested] == []
        assert {record.root for record in read_records(served.store)} <= {str(shop), str(spare)}

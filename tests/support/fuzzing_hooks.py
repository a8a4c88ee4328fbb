"""Hooks for schemathesis: keep its paths in a scratch folder, and give it real things to name."""

import json
import os
import zlib

import schemathesis

KNOWN = json.loads(os.environ["SYNAPSE_TEST_KNOWN"])


@schemathesis.hook
def before_call(context, case, kwargs):
    # Half the cases are left as they were made. The others get past "no such thing".
    is_real = zlib.crc32(ascii((case.path_parameters, case.query, case.body)).encode()) % 2
    for part in (case.path_parameters, case.query, case.body):
        for name in list(part) if isinstance(part, dict) else ():
            if name in ("workspace_path", "workspace"):
                part[name] = KNOWN["folders"][is_real]
            elif is_real and name in KNOWN["values"] and case.method.upper() != "DELETE":
                part[name] = KNOWN["values"][name]
    if case.path == "/api/workspaces" and isinstance(case.body, dict):
        case.body["wait_seconds"] = 0

import json
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest

from benchmarks.breadth_cases import CASES
from benchmarks.figures import percentile
from loadtests.flatness import trend
from synapsed_query.operations import all_operations

ROOT = Path(__file__).parents[2]
NOUNS = ["invoice", "customer", "parcel", "ledger", "warehouse", "voucher", "courier", "tariff"]
VERBS = ["validate", "archive", "reconcile", "estimate", "dispatch", "summarize", "translate"]


def write_repository(root):
    root.mkdir()
    for noun in NOUNS:
        functions = [
            f'def {verb}_{noun}(entry):\n    """We always {verb} the {noun} before it is sent."""\n'
            + "    entry = str(entry).strip()\n" * 8
            for verb in VERBS
        ]
        (root / f"{noun}.py").write_text("\n\n".join(functions))
    return root


@pytest.mark.system
def test_agents_get_right_answers_on_every_transport_while_files_change(tmp_path, embedder):
    source, work = write_repository(tmp_path / "shop"), tmp_path / "work"
    options = ["--work", work, "--repository", source, "--agents", "15", "--seconds", "6"]
    done = subprocess.run(
        [sys.executable, "-m", "loadtests", "mixed", "saturation", "--no-semble", *options],
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    figures = json.loads((work / "figures/load.json").read_text("utf-8"))
    assert {"search by name", "neighbors", "remember"} <= figures["mixed"]["calls"].keys()
    assert figures["mixed"]["summary"]["Files saved"] > 0
    for column in figures["saturation"]["columns"].values():
        assert column["Searches a second, best round"] > 0
    assert "p99 ÷ idle p50" in (work / "figures/load.md").read_text("utf-8")
    assert not any("edited_" in file.read_text() for file in source.iterdir())


FAILING_PEER = """
import json, sys
for request in map(json.loads, sys.stdin):
    if "id" in request:
        result = {"content": [{"type": "text", "text": "Failed to load the model."}]}
        print(json.dumps({"id": request["id"], "result": result}), flush=True)
"""


@pytest.mark.system
def test_a_peer_that_cannot_search_is_an_error_in_the_report(tmp_path, embedder):
    source, work = write_repository(tmp_path / "shop"), tmp_path / "work"
    peer = work / "semble/bin/semble"
    peer.parent.mkdir(parents=True)
    peer.write_text(f"#!{sys.executable}{FAILING_PEER}")
    peer.chmod(0o700)
    options = ["--work", work, "--repository", source, "--seconds", "1"]
    done = subprocess.run(
        [sys.executable, "-m", "loadtests", "saturation", *options], cwd=ROOT, capture_output=True
    )
    assert done.returncode == 1
    report = (work / "figures/load.md").read_text("utf-8")
    assert "semble, stdio was left out: Failed to load the model." in report
    assert "Synapsed, SSE" in report


@pytest.mark.parametrize(
    ("name", "level", "leak"),
    [("Memory (MB)", 600, 0.6), ("File descriptors", 450, 0.25), ("WAL (MB)", 8, 0.05)],
)
def test_a_soak_is_flat_after_warming_up_but_not_with_a_slow_leak(name, level, leak):
    noise = random.Random(0)
    warming = [level * min(1, n / 30) * noise.uniform(0.995, 1.005) for n in range(120)]
    assert trend(name, warming).is_flat
    assert not trend(name, [value + leak * n for n, value in enumerate(warming)]).is_flat


def test_a_percentile_is_a_value_that_occurred():
    assert [percentile(range(1, 201), percent) for percent in (50, 99, 100)] == [100, 198, 200]


def test_breadth_has_a_case_for_every_operation():
    assert CASES.keys() == {operation.name for operation in all_operations()}


@pytest.mark.system
def test_a_speed_run_without_the_model_fails_instead_of_meeting_its_goals(tmp_path):
    source, work = write_repository(tmp_path / "shop"), tmp_path / "work"
    options = ["--work", work, "--repository", source, "--only", "synapsed"]
    done = subprocess.run(
        [sys.executable, "-m", "benchmarks", "speed", *options],
        cwd=ROOT,
        env=os.environ | {"HF_HUB_CACHE": str(tmp_path / "empty"), "HF_HUB_OFFLINE": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert "No vectors are being made" in done.stderr
    assert "| Yes |" not in done.stdout

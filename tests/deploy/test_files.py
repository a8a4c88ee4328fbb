"""Each file in deploy/, checked by the program that reads it wherever that is to be had."""

import json
import plistlib
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from synapsed.commands import COMMANDS as CLI_COMMANDS
from synapsed_shared.settings import Settings, variable
from tests.support.topology import COMMANDS, DEPLOY, program

ROOT = DEPLOY.parent
FILLED_IN = {"REPOSITORIES": "/srv", "POSTGRES_PASSWORD": "pg-secret", "REDIS_PASSWORD": "r-secret"}


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def compose(variables):
    files = ["--file", DEPLOY / "compose.yaml", "--env-file", DEPLOY / ".env.example"]
    return run(program("docker-compose"), *files, "config", "--format", "json", env=variables)


@pytest.mark.system
def test_compose_has_the_tested_topology_and_publishes_only_the_proxy():
    done = compose(FILLED_IN)
    assert (done.returncode, done.stderr) == (0, "")
    services = json.loads(done.stdout)["services"]
    assert {name: s["command"][0] for name, s in services.items() if "build" in s} == COMMANDS
    assert services.keys() - COMMANDS.keys() == {"proxy", "redis", "postgres"}
    published = [(n, p["host_ip"]) for n, s in services.items() for p in s.get("ports", ())]
    assert published == [("proxy", "127.0.0.1")]
    knowing = {name for name, service in services.items() if "pg-secret" in str(service)}
    assert knowing == {"postgres", "query-1", "query-2"}
    assert not services["worker"].get("volumes")


@pytest.mark.system
def test_compose_has_no_default_secret():
    for missing in FILLED_IN:
        done = compose({name: value for name, value in FILLED_IN.items() if name != missing})
        assert done.returncode
        assert missing in done.stderr


@pytest.mark.system
def test_haproxy_accepts_its_configuration_with_four_replicas():
    variables = {f"REPLICA_{number}": f"127.0.0.1:{8765 + number}" for number in range(1, 5)}
    check = [program("haproxy"), "-c", "-dW", "-f", DEPLOY / "haproxy.cfg"]
    done = run(*check, env=variables | {"PROXY_BIND": "127.0.0.1:8765"})
    assert done.returncode == 0, done.stderr


@pytest.mark.system
def test_systemd_accepts_the_units(tmp_path):
    installed = Path(sys.executable).with_name("synapsed")
    for unit in (DEPLOY / "systemd").iterdir():
        text, found = re.subn(r"(?<=ExecStart=)\S+/synapsed", str(installed), unit.read_text())
        assert found == 1
        assert re.search(r"ExecStart=\S+ (\w+)", text)[1] in CLI_COMMANDS
        (tmp_path / unit.name).write_text(text)
    done = run(program("systemd-analyze"), "verify", *tmp_path.glob("*.service"))
    # It only warns of a line that it does not understand, and may warn of the system's own units.
    assert (done.returncode, "synapsed" in done.stdout + done.stderr) == (0, False), done.stderr


@pytest.mark.system
def test_actionlint_accepts_the_workflow():
    done = run(program("actionlint"), ROOT / ".github" / "workflows" / "ci.yml")
    assert done.returncode == 0, done.stdout


def test_the_launch_agent_is_a_property_list_named_for_its_label():
    (file,) = (DEPLOY / "launchd").iterdir()
    agent = plistlib.loads(file.read_bytes())
    assert agent["Label"] == file.stem
    assert 'synapsed" serve' in agent["ProgramArguments"][-1]


def test_the_image_is_built_from_all_that_the_wheel_needs():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    wheel = project["tool"]["hatch"]["build"]["targets"]["wheel"]
    needed = {path.split("/")[0] for path in (*wheel["packages"], *wheel["force-include"])}
    needed |= {project["project"]["readme"], *project["project"]["license-files"]}
    sent = set(re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE))
    assert sent == needed | {"pyproject.toml", "requirements.lock"}


def test_every_variable_that_the_files_set_is_a_setting():
    files = [file for file in DEPLOY.rglob("*") if file.is_file() and file.name != ".env"]
    named = {name for file in files for name in re.findall(r"SYNAPSE_\w+", file.read_text())}
    assert named < set(map(variable, Settings.__struct_fields__))

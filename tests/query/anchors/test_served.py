import json

from tests.support import repos
from tests.support.anchored import APP, edited
from tests.support.served import result_of, serving


async def test_a_note_written_right_after_a_save_and_checked_in_ci(tmp_path):
    repo = repos.repository(tmp_path / "app", APP)
    with serving(tmp_path, repo) as served:
        served.wait_until_ready(("embedding", "ready"))
        async with served.mcp("http", repo) as client:
            saves = {
                "auth.py::refresh": edited("> TIMEOUT", "< TIMEOUT"),
                "new.py::wait": {
                    "new.py": "from limits import RETRIES\ndef wait():\n  return RETRIES\n"
                },
                "pause": {"other.py": "def pause():\n    return 1\n"},
            }
            for target, files in saves.items():
                repos.write(repo, files)
                arguments = {"text": f"Mind {target}", "target_scope": target}
                stored = result_of(await client.call_tool("synapse_remember", arguments))
                assert (stored["anchor"]["status"], stored.get("warnings")) == ("fresh", None)
        repos.commit(repo)
        assert "No memory is stale" in served.cli("check", cwd=repo).stdout

        repos.write(repo, edited("3\n", "4\n", "limits.py"))
        repos.commit(repo, "Retry more")
        failed = served.cli("check", "--since", "HEAD~1", cwd=repo, check=False)
        assert failed.returncode == 1
        for expected in ("new.py:2", "[suspect]", "Retry more", "+RETRIES = 4", "1 suspect"):
            assert expected in failed.stdout
        passed = served.cli("check", "--since", "HEAD", "--json", cwd=repo)
        assert json.loads(passed.stdout)["total"] == 0

from synapsed import Synapse
from synapsed_query.operations.reminders import reminders
from tests.support.repos import write


async def test_a_late_verdict_is_left_out_and_comes_with_a_later_request(tmp_path, embedder):
    root = write(tmp_path / "app", {"auth.py": "def ttl():\n    return 60\n"})
    settings = {"db_path": tmp_path / "store/synapse.db", "embedder": embedder, "workspace": root}
    async with Synapse(**settings) as synapse:
        await synapse.index(root, embed=False)
        await synapse.remember(text="Tokens last a minute.", target_scope="auth.py::ttl")
        await synapse.index(write(root, {"auth.py": "def ttl():\n    return 3600\n"}), embed=False)

    # Opened anew, it has no verdict ready, and must start a process to compare changed code.
    async with Synapse(**settings) as synapse:
        for seconds, expected in ((1e-9, None), (30, "stale")):
            arguments = {"scope": ["auth.py"], "wait_seconds": seconds}
            [note] = (await reminders.call(synapse.context, arguments)).memories
            assert note.anchor_status == expected

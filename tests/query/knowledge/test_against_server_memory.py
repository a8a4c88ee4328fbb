"""The same seeded random calls to the real server-memory and to Synapsed, both over stdio."""

import json
import os
import random
import shutil

import pytest
from mcp import Client, StdioServerParameters

from tests.support.served import scratch

PEER = os.environ.get("SYNAPSE_TEST_SERVER_MEMORY") or shutil.which("mcp-server-memory")
RESOURCE = "memory://knowledge-graph"
NAMES = [
    *("Alice", "alice", "Bob", "Bob Smith", "auth-service", "C++", "", " ", 'say "hi"', "50%_off"),
    *("Ünïcode", "ΟΔΥΣΣΕΥΣ", "İstanbul", "Straße", "数据库", "서울", "🙂", "a\\b", "NOT", "123"),
]
TYPES = ["person", "Service", "language", "", "place"]
VERBS = ["knows", "works_at", "Uses", ""]
PIECES = [
    *("likes tea", "LIKES Coffee", "runs on port 8080", "uses PostgreSQL", "line\nbreak", "\ttab"),
    *(
        "使用数据库连接",
        "it's 'quoted'",
        "a*b (c) -d",
        "naïve café",
        "\u2028",
        "null",
        '["x"]',
        "ΣΑΣ",
    ),
]

pytestmark = pytest.mark.skipif(
    not PEER, reason="needs `npm install -g @modelcontextprotocol/server-memory@2026.8.31`"
)


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    with scratch(tmp_path_factory.mktemp("differential")) as served:
        yield served


def peer(folder):
    environment = {"MEMORY_FILE_PATH": str(folder / "memory.jsonl"), "PATH": os.environ["PATH"]}
    return Client(StdioServerParameters(command=PEER, env=environment))


@pytest.mark.parametrize("seed", [1, 2, 3])
async def test_random_calls_get_the_same_answers(served, tmp_path, seed):
    calls = Calls(random.Random(seed))
    with_matches = failed = 0
    async with peer(tmp_path) as theirs, served.mcp("stdio", graph=f"seed{seed}") as ours:
        for step in range(200):
            tool, arguments = calls.next()
            expected = await theirs.call_tool(tool, arguments)
            actual = await ours.call_tool(tool, arguments)
            note = f"step {step}: {tool} {arguments}"
            assert actual.is_error == expected.is_error, note
            if expected.is_error:
                failed += 1
                error = json.loads(actual.content[0].text)["error"]
                assert error.startswith(expected.content[0].text), note
            elif tool == "search_nodes":
                with_matches += bool(expected.structured_content["entities"])
                check_search(actual.structured_content, expected.structured_content, note)
            else:
                assert actual.structured_content == expected.structured_content, note
                assert actual.content[0].text == expected.content[0].text, note
        [mine], [its] = [(await c.read_resource(RESOURCE)).contents for c in (ours, theirs)]
        assert (mine.text, mine.mime_type) == (its.text, its.mime_type)
    assert with_matches > 15
    assert failed > 0

    served.cli("import", tmp_path / "memory.jsonl", "--graph", f"copy{seed}")
    async with served.mcp("http", graph=f"copy{seed}") as copy:
        assert (await copy.call_tool("read_graph")).structured_content == json.loads(its.text)


async def test_the_tools_are_declared_alike(served, tmp_path):
    async with peer(tmp_path) as theirs, served.mcp("stdio", tools="graph") as ours:
        expected, actual = [
            {tool.name: tool for tool in (await client.list_tools()).tools}
            for client in (theirs, ours)
        ]
    assert actual.keys() == expected.keys()
    for name, tool in expected.items():
        for hint in ("read_only_hint", "destructive_hint", "idempotent_hint", "open_world_hint"):
            assert getattr(actual[name].annotations, hint) == getattr(tool.annotations, hint), name
        assert required(actual[name].input_schema) == required(tool.input_schema), name
        assert required(actual[name].output_schema) == required(tool.output_schema), name


def required(schema):
    if schema["type"] == "array":
        return [required(schema["items"])]
    fields = {name: required(schema["properties"][name]) for name in schema.get("required", [])}
    return fields or schema["type"]


def check_search(actual, expected, note):
    """Ours may be in another order, and be followed by approximate matches."""
    count = len(expected["entities"])
    exact, extra = actual["entities"][:count], actual["entities"][count:]
    assert sorted(exact, key=str) == sorted(expected["entities"], key=str), note
    assert [entity["name"] for entity in extra] == actual.get("approximate", []), note
    assert count < 5 or not extra, note
    names = {entity["name"] for entity in exact}
    theirs = [r for r in actual["relations"] if r["from"] in names or r["to"] in names]
    assert theirs == expected["relations"], note


class Calls:
    """Nothing is repeated within one call: there the two differ on purpose."""

    def __init__(self, rng):
        self.rng = rng
        self.texts = ["seen"]
        self.relations = [("Alice", "Bob", "knows")]

    def next(self):
        rng = self.rng
        makers = {
            "create_entities": (4, lambda: {"entities": [self.entity(n) for n in self.names()]}),
            "create_relations": (3, lambda: {"relations": self.links(new=True)}),
            "add_observations": (3, lambda: {"observations": self.per_entity("contents")}),
            "delete_entities": (1, lambda: {"entityNames": self.names()}),
            "delete_observations": (2, lambda: {"deletions": self.per_entity("observations")}),
            "delete_relations": (1, lambda: {"relations": self.links(new=False)}),
            "read_graph": (1, dict),
            "search_nodes": (7, lambda: {"query": self.query()}),
            "open_nodes": (2, lambda: {"names": self.names() * rng.randint(1, 2)}),
        }
        [tool] = rng.choices(list(makers), [weight for weight, _ in makers.values()])
        return tool, makers[tool][1]()

    def names(self):
        return self.rng.sample(NAMES, self.rng.randint(0, 3))

    def observations(self):
        rng = self.rng
        new = [" ".join(rng.sample(PIECES, rng.choice([0, 1, 1, 2]))) for _ in range(2)]
        self.texts += new
        return list(dict.fromkeys([*new, *rng.choices(self.texts, k=4)]))[rng.randint(0, 4) :]

    def entity(self, name):
        kind = self.rng.choice(TYPES)
        return {"name": name, "entityType": kind, "observations": self.observations()}

    def per_entity(self, field):
        names = self.names() * self.rng.randint(1, 2)
        return [{"entityName": name, field: self.observations()} for name in names]

    def links(self, new):
        rng = self.rng
        if new:
            self.relations += [(*rng.choices(NAMES, k=2), rng.choice(VERBS)) for _ in range(3)]
        chosen = dict.fromkeys([*self.relations[-2:], *rng.choices(self.relations, k=2)])
        return [dict(zip(("from", "to", "relationType"), ends, strict=True)) for ends in chosen]

    def query(self):
        rng = self.rng
        text = rng.choice(rng.choice([NAMES, TYPES, VERBS, self.texts, self.texts]))
        start = rng.randint(0, len(text) // 2)
        part = text[start : start + rng.choice([1, 2, 3, 5, 40])]
        return rng.choice([str, str.upper, str.lower])(part)

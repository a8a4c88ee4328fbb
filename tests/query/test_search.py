import zlib

import msgspec
import numpy as np
import pytest

from synapsed import InvalidRequest, NotFound, Synapse
from tests.support.indexes import by_words
from tests.support.repos import write

APP = {
    "pyproject.toml": '[project]\nname = "shop"',
    "src/auth.py": '''
        """Signing users in."""

        RETRY_LIMIT = 3


        class Session:
            def refresh(self):
                """Extend the login before it expires."""
                return issue_token(RETRY_LIMIT)


        def issue_token(attempts):
            secret = "pelican"
            return sign(secret)


        print("loaded from the flamingo registry")
    ''',
    "src/authors.py": "def list_authors():\n    return ['pelican']",
    "web/package.json": '{"name": "@shop/web"}',
    "web/users.ts": "export function getUserById(id: string) { return fetch(id) }",
    "web/images.ts": "/** Shrink a picture to fit. */\nexport function makeThumbnail() {}",
    "tests/test_auth.py": "def test_issue_token():\n    assert issue_token(1)",
    "docs/guide.md": "# Guide\n\n## Deploying\n\nUse C++ and a-b. NOT @name why? foo.bar()",
    "docs/zh.txt": "这个模块负责处理用户登录请求。\n데이터베이스에서 사용자를 찾습니다.",
    "data/long.log.txt": "\n".join(f"line {n} {'heron' * (n == 900)}" for n in range(1, 2000)),
}


@pytest.fixture
async def shop(synapse, tmp_path):
    await synapse.index(write(tmp_path / "shop", APP))
    return synapse


async def test_a_hit_says_where_it_is_and_which_lines_matched(shop):
    [hit] = await by_words(shop, "pelican", scopes=["src/auth.py"])
    assert hit.scope_path == "proj:shop/file:src/auth.py/sym:issue_token"
    assert (hit.path, hit.start_line, hit.end_line) == ("src/auth.py", 12, 14)
    assert hit.signature == "def issue_token(attempts)"
    assert hit.content.startswith('13: secret = "pelican"')
    assert hit.matched_scopes == ["proj:shop/file:src/auth.py"]


async def test_text_outside_symbols_is_found_in_bounded_pieces(shop):
    [code] = await by_words(shop, "flamingo")
    assert (code.type, code.path) == ("file", "src/auth.py")
    assert code.content.startswith("17: print(")
    [log] = await by_words(shop, "heron")
    assert log.content.startswith("900: line 900 heron")
    assert log.start_line <= 900 <= log.end_line < log.start_line + 300


async def test_words_are_found_however_they_are_spelt(shop):
    for query in ("get_user_by_id", "user id", "GETUSERBYID", "getting users"):
        assert (await by_words(shop, query))[0].name == "getUserById"
    for query in ("登录", "사용자", "데이터베이스"):
        assert [hit.path for hit in await by_words(shop, query)] == ["docs/zh.txt"]


async def test_query_syntax_is_only_text(shop):
    for query in ("foo.bar()", "C++", "NOT", "a-b", "why?", "@name", 'name: "use* NEAR(c'):
        assert "Deploying" in [hit.name for hit in await by_words(shop, query)], query
    for query in ('"', "\0", "*", "'; DROP TABLE nodes; --"):
        assert (await shop.hybrid_query(query)).vector_retrieval_used


async def test_the_definition_comes_before_its_tests_and_its_callers(shop):
    assert (await shop.hybrid_query("issue_token")).results[0].name == "issue_token"
    assert (await shop.hybrid_query("Session.refresh")).results[0].name == "refresh"
    assert (
        (await shop.hybrid_query("tests for issuing a token")).results[0].path.startswith("tests")
    )


async def test_each_channel_finds_what_the_others_cannot(shop):
    meaning = (await shop.hybrid_query("resize photo")).results[0]
    assert (meaning.path, meaning.ranks.fts, meaning.ranks.vector) == ("web/images.ts", None, 1)
    assert await by_words(shop, "resize photo") == []

    async def near(depth):
        found = await shop.hybrid_query("expires", vector_weight=0, graph_depth=depth)
        assert not found.vector_retrieval_used
        return {hit.name: hit for hit in found.results}

    callee = (await near(1))["issue_token"]
    assert (callee.ranks.fts, callee.ranks.vector) == (None, None)
    assert callee.ranks.graph
    assert msgspec.structs.astuple(callee.graph_paths[0]) == (
        "CALLS",
        "Session.refresh",
        "issue_token",
    )
    assert "auth.py" in (await near(2)).keys() - (await near(1)).keys()


async def test_weights_move_a_channels_favourite_to_the_top(shop):
    query = "resize photo pelican"
    assert (await shop.hybrid_query(query, lexical_weight=10)).results[0].ranks.fts == 1
    assert (await shop.hybrid_query(query, lexical_weight=0.01)).results[0].ranks.vector == 1


async def test_scopes_respect_boundaries_in_every_spelling(shop):
    async def paths(*scopes):
        return {hit.path for hit in (await shop.hybrid_query("pelican", scopes=scopes)).results}

    for scope in ("src/auth.py", "proj:shop/pkg:shop/dir:src/file:auth.py", "Session"):
        assert await paths(scope) == {"src/auth.py"}
    for scope in ("src", "./src/", "proj:shop/dir:src", "proj:shop/file:src"):
        assert await paths(scope) == {"src/auth.py", "src/authors.py"}
    assert {path[:4] for path in await paths("proj:shop/pkg:@shop/web", "tests")} == {
        "web/",
        "test",
    }

    nothing = await shop.hybrid_query("pelican", scopes=["src/auth"])
    assert nothing.results == []
    assert "Closest: proj:shop/file:src/auth.py" in " ".join(nothing.warnings)


async def test_types_select_entities_and_kinds(shop):
    async def names(query, *types):
        return [hit.name for hit in await by_words(shop, query, types=types)]

    assert await names("session", "class") == ["Session"]
    assert await names("web", "directory") == ["web"]
    assert await names("web", "package") == ["@shop/web"]
    assert await names("pelican", "file") == []


async def test_a_narrow_scope_in_a_large_index_fills_the_page_within_the_budget(synapse, tmp_path):
    loud = "".join(f"def cache_{n}(cache): return cache.cache\n" for n in range(400))
    parameters = ", ".join(f"parameter_number_{n}: dict[str, int]" for n in range(9))
    quiet = "".join(
        f"def reconcile_account_{n}({parameters}):\n" + f"    x = {'long_name + ' * 30}cache\n" * 9
        for n in range(12)
    )
    folder = "services/payments/src/main/settlement"
    root = write(tmp_path / "app", {"loud.py": loud, f"{folder}/ledger_entries.py": quiet})
    await synapse.index(root)

    found = await synapse.hybrid_query("cache", scopes=[folder])
    assert [hit.path for hit in found.results] == [f"{folder}/ledger_entries.py"] * 10
    assert all(hit.content and hit.signature for hit in found.results)
    assert len(msgspec.json.encode(found).decode()) <= 6_000
    assert len((await synapse.hybrid_query("cache", limit=1000)).results) == 50


async def test_one_query_spans_projects_unless_the_client_is_in_one(shop, tmp_path, embedder):
    other = write(tmp_path / "zoo", {"birds/feed.py": "def feed_pelican(): ..."})
    await shop.index(other)

    def projects(hits):
        return {hit.scope_path.split("/")[0] for hit in hits}

    assert projects(await by_words(shop, "pelican")) == {"proj:shop", "proj:zoo"}
    async with Synapse(shop.settings, workspace=other / "birds", embedder=embedder) as inside:
        assert projects(await by_words(inside, "pelican")) == {"proj:zoo"}
        both = await by_words(inside, "pelican", scopes=["proj:zoo", "proj:shop"])
        assert projects(both) == {"proj:shop", "proj:zoo"}


async def test_bad_requests_name_the_cause_and_the_remedy(shop):
    for arguments, error, message in [
        ({"query": "  "}, InvalidRequest, "empty"),
        ({"query": "x" * 10_001}, InvalidRequest, "at most 10,000"),
        ({"query": "x", "scopes": ["proj:shoop"]}, NotFound, "projects are: shop"),
        ({"query": "x", "scopes": ["proj:shop/sym:"]}, InvalidRequest, "bad part"),
        ({"query": "x", "limit": "many"}, InvalidRequest, "limit"),
        ({"query": "x", "scope": "src"}, InvalidRequest, "arguments are: query, scopes"),
    ]:
        with pytest.raises(error, match=message):
            await shop.hybrid_query(**arguments)
    found = await shop.hybrid_query("pelican", scopes='["src/authors.py"]', limit="1")
    assert [hit.path for hit in found.results] == ["src/authors.py"]


async def test_with_nothing_indexed_the_answer_says_how_to_add_a_project(synapse):
    found = await synapse.hybrid_query("anything")
    assert found.results == []
    assert "synapsed index PATH" in found.warnings[0]


class Trigrams:
    """A caller's own embedder."""

    def __init__(self, size):
        self.name, self.size = f"trigrams-{size}", size

    def embed(self, texts):
        vectors = np.zeros((len(texts), self.size))
        for row, text in enumerate(texts):
            for start in range(len(text) - 2):
                vectors[row, zlib.crc32(text[start : start + 3].encode()) % self.size] += 1
        return vectors


async def test_two_models_vectors_never_mix(shop, tmp_path):
    vectors = (await shop.stats()).vectors
    async with Synapse(shop.settings, embedder=Trigrams(384)) as own:
        before = await own.hybrid_query("thumbnial")
        assert not before.vector_retrieval_used
        assert "another model" in before.warnings[0]

        assert (await own.index(tmp_path / "shop")).embeddings_stored == vectors
        assert (await own.hybrid_query("make thumbnial")).results[0].name == "makeThumbnail"
    assert not (await shop.hybrid_query("resize photo")).vector_retrieval_used

    await shop.index(tmp_path / "shop")
    assert (await shop.hybrid_query("resize photo")).results[0].path == "web/images.ts"


async def test_without_the_model_words_work_and_answers_say_why(tmp_path):
    settings = {"embedding_model": "nobody/not-cached", "no_remote_model": True}
    async with Synapse(db_path=tmp_path / "synapse.db", **settings) as synapse:
        report = await synapse.index(write(tmp_path / "shop", APP))
        found = await synapse.hybrid_query("issue_token")

    assert (report.state, report.embeddings_stored) == ("ready", 0)
    assert found.results[0].name == "issue_token"
    assert not found.vector_retrieval_used
    for warnings in (report.warnings, found.warnings):
        assert "SYNAPSE_NO_REMOTE_MODEL" in " ".join(warnings)


async def test_an_empty_page_points_at_the_type_filter(shop):
    found = await shop.hybrid_query("pelican", types=["Functions"])
    assert found.results == []
    assert any("function, method" in warning for warning in found.warnings)

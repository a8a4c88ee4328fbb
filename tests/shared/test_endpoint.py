"""Embeddings from an OpenAI-compatible endpoint."""

import numpy as np
import pytest

from synapsed import Settings, Synapse, Unavailable, load_embedder
from tests.support.embedding_server import KEY, EmbeddingServer
from tests.support.indexes import until
from tests.support.repos import write

CODE = {
    "pets.py": 'def feed_kitten():\n    """Give milk to a young cat."""\n',
    "money.py": 'def sell_shares():\n    """Trade stock on the exchange."""\n',
}


@pytest.fixture
def server(embedder):
    with EmbeddingServer(embedder) as running:
        yield running


def reach(server, **changes):
    return load_embedder(Settings(**server.settings | changes))


def test_vectors_come_in_bounded_batches_and_in_the_order_of_their_texts(server, embedder):
    texts = [f"{animal} {n}" for n in range(20) for animal in ("cat", "bridge", "tax", "moon")]
    vectors = reach(server).embed(texts)
    assert list((vectors @ embedder.embed(texts).T).argmax(axis=1)) == list(range(80))
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-5)
    assert [len(batch) for batch in server.inputs[1:]] == [32, 32, 16]


def test_texts_too_long_for_the_model_are_cut_and_empty_ones_still_get_a_vector(server, embedder):
    server.longest_text = 300
    texts = ["a small cat", "kitten " * 100_000, " ", "the stock market"]
    vectors = reach(server).embed(texts)
    assert ((vectors * embedder.embed(texts)).sum(axis=1)[[0, 1, 3]] > 0.6).all()
    assert max(len(text) for batch in server.inputs for text in batch) <= 2000


@pytest.mark.parametrize("path", ["", "/", "/v1/", "/v1/embeddings"])
def test_the_url_is_read_as_people_type_it_and_no_proxy_is_used(server, monkeypatch, path):
    monkeypatch.setenv("http_proxy", server.url.removesuffix("/v1"))
    monkeypatch.setenv("no_proxy", "")
    url = f"http://127.0.0.1:{server.port}{path}"
    assert reach(server, embedding_url=url).name == "endpoint-mini-384"


def test_openai_variables_are_not_ours(server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    assert load_embedder().name.startswith("onnx-")
    assert not server.inputs
    with pytest.raises(Unavailable, match="SYNAPSE_EMBEDDING_API_KEY"):
        load_embedder(Settings.load(embedding_url=server.url, embedding_model="mini"))


@pytest.mark.parametrize(
    ("setting", "value", "reason"),
    [
        ("embedding_api_key", "secret-but-wrong", "answered 401.*SYNAPSE_EMBEDDING_API_KEY"),
        ("embedding_api_key", "secret\nkey", "no key can have"),
        ("embedding_model", "absent", "model absent not found.*SYNAPSE_EMBEDDING_MODEL"),
        ("embedding_url", "http://me:secret@127.0.0.1:{}/v1?key=secret", "answered 401"),
        ("embedding_url", "http://localhost:{}/secret@127.0.0.1/v1", "must be a URL"),
        ("embedding_url", "localhost:{}", "must be a URL"),
    ],
)
def test_a_wrong_setting_is_named_and_no_secret_shown(server, setting, value, reason):
    with pytest.raises(Unavailable, match=reason) as caught:
        reach(server, **{setting: value.format(server.port)})
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize(
    "body",
    [
        b"<html>Welcome</html>",
        {"data": []},
        {"data": [{"index": 1, "embedding": [1]}]},
        {"data": [{"index": 0, "embedding": []}]},
        {"data": [{"index": 0, "embedding": [None]}]},
        {"data": [{"index": 0, "embedding": [1] * 9000}]},
    ],
)
def test_an_answer_that_is_not_vectors_is_refused(server, body):
    server.canned = (200, body)
    with pytest.raises(Unavailable, match="gave no usable vectors"):
        reach(server)


@pytest.mark.parametrize("other", ["narrow", "mirrored"])
async def test_another_model_behind_the_same_name_is_not_mixed_in(server, other):
    endpoint = reach(server)
    server.canned = (503, b"Loading")
    with pytest.raises(Unavailable, match="answered 503"):
        endpoint.embed(["cat"])
    server.models["mini"], server.canned = server.models[other], None

    def says_so():
        with pytest.raises(Unavailable) as caught:
            endpoint.embed(["cat"])
        return "now serves another model" in str(caught.value)

    await until(says_so)


async def by_meaning(synapse, query):
    found = await synapse.hybrid_query(query, lexical_weight=0, graph_weight=0, types=["function"])
    return found.vector_retrieval_used and found.results[0].name


async def test_a_change_of_model_and_dimensions_makes_all_vectors_again(server, tmp_path):
    root = write(tmp_path / "app", CODE)
    for model in ("mini", "narrow"):
        async with Synapse(**server.settings | {"embedding_model": model}) as synapse:
            assert (await synapse.index(root)).embeddings_stored >= 2
            assert await by_meaning(synapse, "nourish a pet") == "feed_kitten"
            if model == "mini":
                await synapse.remember("Dogs need walks", target_scope="proj:app")
                await synapse.remember("Invoices go out monthly", target_scope="proj:app")

            async def recalled(synapse=synapse):
                found = await synapse.memory_search("puppy exercise")
                return found.vector_retrieval_used and found.results

            assert (await until(recalled))[0].content == "Dogs need walks"


async def test_search_and_memory_go_on_without_an_endpoint_and_use_it_again(server, tmp_path):
    async def answers_without_vectors(reason):
        found = await synapse.hybrid_query("kitten")
        assert found.results
        assert not found.vector_retrieval_used
        assert reason in " ".join(found.warnings)
        written = await synapse.remember(f"It {reason}", target_scope="proj:app")
        assert reason in written.embed_error

    async with Synapse(**server.settings) as synapse:
        await synapse.index(write(tmp_path / "app", CODE))

    server.stop()
    async with Synapse(**server.settings) as synapse:
        await answers_without_vectors("cannot be reached")
        server.start()
        await until(lambda: by_meaning(synapse, "nourish a pet"))

        with server.holding():
            await answers_without_vectors("took over 2 s")
            for _ in range(5):
                await answers_without_vectors("took over 2 s")
            # Only the first waited for the endpoint.
            assert sum("kitten" in texts for texts in server.held) <= 1
        await until(lambda: by_meaning(synapse, "nourish a pet"))

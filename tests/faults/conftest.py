import pytest

from tests.support.embedding_server import EmbeddingServer
from tests.support.redis_server import RedisServer


@pytest.fixture
def redis_server(tmp_path):
    with RedisServer(tmp_path) as server:
        yield server


@pytest.fixture
def endpoint(embedder):
    with EmbeddingServer(embedder) as server:
        yield server

import pytest

from tests.support.graph import Graph


@pytest.fixture
def graph_of(tmp_path):
    """Index {path: text} and return its Graph."""
    graphs = []

    def build(files):
        graphs.append(Graph(tmp_path / f"{len(graphs)}.db", files))
        return graphs[-1]

    yield build
    for graph in graphs:
        graph.close()

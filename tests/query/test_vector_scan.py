import numpy as np
import pytest

from synapsed_query.code.scan import VectorScan
from synapsed_shared.vectors import normalize, quantize

COUNT = 40_000


def scan_of(width):
    """Vectors that gather round topics, as a model's do, added in two goes."""
    random = np.random.default_rng(1)
    topics = random.standard_normal((300, width), np.float32)
    noise = random.standard_normal((COUNT + 20, width), np.float32)
    vectors = normalize(topics[random.integers(300, size=len(noise))] + 1.5 * noise)
    rows = [row.tobytes() for row in quantize(vectors[:COUNT])]
    scan = VectorScan()
    scan.put(50, np.arange(0), [])
    scan.put(100, np.arange(100), rows[:100])
    scan.put(COUNT, np.arange(100, COUNT), rows[100:])
    return scan, vectors[COUNT:]


@pytest.mark.parametrize("width", [384, 300])
def test_a_shortlist_is_short_and_holds_the_nearest(width):
    scan, queries = scan_of(width)
    priors = np.where(np.arange(COUNT) % 3, 1, 0.6).astype(np.float32)
    kept = []
    for query in queries:
        shortlist = scan.shortlist(query, priors)
        assert len(shortlist) < COUNT / 8
        nearest = np.argsort(scan.cosines(query, np.arange(COUNT)) * priors)[-10:]
        kept.append(np.isin(nearest, shortlist).mean())
    assert np.mean(kept) >= 0.99


def test_a_narrow_scope_is_scanned_whole_and_nothing_outside_it_is():
    scan, [query, *_] = scan_of(64)
    priors = np.zeros(COUNT, np.float32)
    priors[500:900] = 1
    assert scan.shortlist(query, priors).tolist() == list(range(500, 900))
    priors[:20_000] = 1
    assert scan.shortlist(query, priors).max() < 20_000


def test_a_removed_node_gives_up_its_place_without_disturbing_the_rest():
    scan, [query, new, *_] = scan_of(64)
    everything = np.arange(COUNT)
    expected = scan.cosines(query, everything)
    scan.drop(np.array([7, 9]))
    expected[[7, 9]] = 0
    scan.put(COUNT + 3, np.arange(COUNT, COUNT + 3), [quantize(new).tobytes()] * 3)
    assert scan.cosines(query, everything) == pytest.approx(expected)
    assert scan.cosines(new, np.arange(COUNT, COUNT + 3)) == pytest.approx([1] * 3, abs=1e-5)

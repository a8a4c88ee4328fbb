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
    scan = VectorScan().extended(100, np.arange(100), rows[:100])
    return scan.extended(COUNT, np.arange(100, COUNT), rows[100:]), vectors[COUNT:]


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

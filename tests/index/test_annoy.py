import numpy as np
import pytest
from builders import (
    SAMPLE,
    archive_of,
    ground,
    mosaic,
    scene,
)

import imgret
from imgret.errors import ArchiveError
from imgret.index import annoy_library
from imgret.index.forest import Forest

EXAMPLE = SAMPLE / "simulated_flow.tif"


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    folder = tmp_path_factory.mktemp("large")
    repeated = np.tile(ground(5, 16, 16), (1, 50, 50))
    return archive_of(
        [scene(folder / "s.tif", mosaic(0, 90)), scene(folder / "same.tif", repeated)],
        folder / "a",
        tile_size=16,
    )


def test_annoy_recalls_the_exact_neighbours_despite_duplicates(large):
    (segment,) = large.snapshot().segments
    assert (
        segment.record.search_k < segment.record.items / 2
    )  # so Annoy is not just visiting everything
    recalls = []
    for seed in range(150):
        quick, exact = (
            large.query(ground(10**6 + seed, 16, 16), exact=flag) for flag in (False, True)
        )
        assert (quick.method, exact.method) == ("annoy", "exact")
        recalls.append(np.mean([hit.distance <= exact[-1].distance for hit in quick]))
    assert np.mean(recalls) >= 0.98


def test_an_ordinary_query_asks_annoy_and_notices_a_short_answer(sample, monkeypatch):
    expected, asked = sample.query(EXAMPLE, k=5, exact=True), []

    class OneNeighbour:
        def get_nns_by_vector(self, *question):
            asked.append(question)
            return [0]

    monkeypatch.setattr(Forest, "annoy", OneNeighbour())
    results = imgret.Archive.open(sample.folder).query(EXAMPLE, k=5)
    assert asked and results.method == "exact" and list(results) == list(expected)


def test_annoy_built_for_another_processor(sample, monkeypatch):
    monkeypatch.setattr(annoy_library, "_SELF_CHECK", "import os; os.kill(os.getpid(), 4)")
    annoy_library._annoy_class.cache_clear()
    archive = imgret.Archive.open(sample.folder)
    with pytest.raises(ArchiveError, match="ANNOY_COMPILER_ARGS"):
        archive.query(EXAMPLE)
    assert len(archive.query(EXAMPLE, exact=True)) == 10

import numpy as np
import pytest
from builders import (
    archive_of,
    ground,
    ingest,
    scene,
    with_lava,
)

from imgret.ingestion import batching, describing, run


def test_names_and_workers_do_not_change_the_ranking(tmp_path):
    rankings = []
    for name, workers in (("a", 1), ("b", 8)):
        for seed in range(50):
            scene(
                tmp_path / name / f"{seed if name == 'a' else 99 - seed}.tif", ground(seed, 64, 128)
            )
        archive = archive_of(tmp_path / name, tmp_path / f"{name}.archive", workers=workers)
        rankings.append(
            [(hit.tile, hit.distance) for hit in archive.query(ground(7, 64, 64), k=30)]
        )
    assert rankings[0] == rankings[1]


def test_a_scene_split_into_jobs_is_the_same_scene(tmp_path, monkeypatch):
    path = scene(tmp_path / "s.tif", with_lava(ground(0, 400, 200), 125, 60, 9, 9))
    whole = archive_of(path, tmp_path / "a", overlap=0.25).snapshot()
    monkeypatch.setattr(batching, "BATCH_PIXELS", 4 * 64 * 64)
    monkeypatch.setattr(batching, "JOB_ROWS", 64)
    split = archive_of(path, tmp_path / "b", overlap=0.25).snapshot()
    assert np.array_equal(
        whole.descriptors(whole.live_rows()), split.descriptors(split.live_rows())
    )
    assert whole.column("own_area").sum() == 81 * 400 < whole.column("hot_area").sum()


def test_a_scene_that_kills_its_worker_is_isolated(tmp_path):
    for seed in range(4):
        scene(tmp_path / f"in/{seed}.tif", with_lava(ground(seed) / 2, height=seed == 2))
    result = ingest(
        tmp_path / "in", tmp_path / "a", features="feature_plugins:dies_on_lava", workers=2
    )
    assert result.scenes == 3
    assert [
        (failure.source[-5:], "crashed its worker" in failure.reason) for failure in result.failed
    ] == [("2.tif", True)]


def test_an_interrupted_run_goes_on_where_it_was(tmp_path, monkeypatch):
    for seed in range(4):
        scene(tmp_path / f"in/{seed}.tif", seed=seed)

    def interrupted(settings, jobs):
        if jobs[0].source.endswith("3.tif"):
            raise KeyboardInterrupt
        return describing.describe_batch(settings, jobs)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(batching, "BATCH_PIXELS", 4 * 64 * 64)
        patch.setattr(run, "COMMIT_TILES", 4)
        patch.setattr(run, "describe_batch", interrupted)
        ingest(tmp_path / "in", tmp_path / "a")
    result = ingest(tmp_path / "in", tmp_path / "a")
    assert (result.unchanged, result.scenes) == (3, 1)

import numpy as np
from builders import (
    archive_of,
    ingest,
    mosaic,
    scene,
)

import imgret
from imgret.archive import refitting, writer


def test_segments_merge_and_dead_files_go(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "GRACE_SECONDS", 0)
    paths = [scene(tmp_path / f"{seed}.tif", seed=seed) for seed in range(23)]
    for path in paths:
        ingest(path, tmp_path / "a")
    archive = imgret.Archive.open(tmp_path / "a")
    assert [segment["tiles"] for segment in archive.info()["segments"]] == [64, 16, 8, 4]
    assert len(list((tmp_path / "a/data").iterdir())) == 4 * 6 + 1
    assert all(archive.query(path)[0].scene == path.name for path in paths)

    tile = archive.list(where="scene = 20.tif")[0].tile
    assert archive.remove("3.tif") == [str(paths[3])] and archive.snapshot().removed
    assert all(
        hit.scene != "3.tif"
        for exact in (False, True)
        for hit in archive.query(paths[3], k=500, exact=exact)
    )
    archive.remove(paths[4:12])
    assert not archive.snapshot().removed and archive.info()["tiles"] == 14 * 4 == len(
        archive.snapshot()
    )
    assert archive.query(tile)[0].scene == "20.tif"


def test_novel_tiles_force_a_refit_and_familiar_ones_do_not(tmp_path, monkeypatch):
    monkeypatch.setattr(refitting, "CHEAP_REFIT", 0)
    stripes = (
        np.sign(
            np.sin(np.arange(256) * np.random.default_rng(0).uniform(0.3, 3, (6, 16, 1)))
        ).repeat(16, 1)
        * 0.15
        + 0.2
    )
    archive = archive_of(scene(tmp_path / "0.tif", mosaic(0, 40)), tmp_path / "a", tile_size=16)
    versions = [archive.info()["metric_version"]]
    for name, values in (("familiar", mosaic(1)), ("novel", stripes)):
        ingest(scene(tmp_path / f"{name}.tif", values), archive.folder)
        versions.append(archive.info()["metric_version"])
    assert versions[0] == versions[1] != versions[2]

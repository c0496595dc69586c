import numpy as np
from builders import (
    archive_of,
    ground,
    ingest,
    with_lava,
    write,
)


def test_unnamed_bands_are_named_once_and_remembered(tmp_path):
    numbers = np.rint(with_lava(ground()) * 5000).astype(np.uint16)[[5, 0, 4, 3]]
    first = write(tmp_path / "first.tif", numbers)
    archive = archive_of(first, tmp_path / "a", bands="B12,-,swir1,nir08", scale=2e-4)
    assert archive.info()["bands"] == ("swir22", "swir16", "nir08")
    assert archive.query(write(tmp_path / "second.tif", numbers[:, :64, :64]))[0].hot_pixels == 9
    assert ingest(first, tmp_path / "a").unchanged == 1
    assert ingest(first, tmp_path / "a", scale=1e-5).replaced == 1
    assert archive.list()[0].hot_pixels == 0


def test_one_band_of_unknown_values_gets_one_stretch(tmp_path):
    for seed in range(3):
        write(tmp_path / "in" / f"{seed}.tif", ground(seed)[0] * 300 - 30)
    archive = archive_of(tmp_path / "in", tmp_path / "a")
    hits = archive.query(ground(1)[0, :64, :64] * 300 - 30, k=2)
    assert hits[0].scene == "1.tif" and hits[0].distance < 0.01 < hits[1].distance

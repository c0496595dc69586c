import shutil

from builders import (
    ingest,
    scene,
)


def test_a_zip_of_chips_is_read_in_place(tmp_path):
    for seed in range(3):
        scene(tmp_path / f"chips/{seed}.tif", seed=seed)
    assert (
        ingest(
            shutil.make_archive(tmp_path / "chips", "zip", tmp_path / "chips"),
            tmp_path / "a",
            chips=True,
        ).tiles
        == 3
    )

import shutil

import pytest
from builders import archive_of, scene

from imgret.archive.names import SceneNames
from imgret.errors import ImgretError


@pytest.fixture
def etna(tmp_path):
    """An archive of Etna's scene, beside a scene of Stromboli that has the same file name."""
    scene(tmp_path / "stromboli/2024-01-01.tif", seed=1)
    return archive_of(scene(tmp_path / "2024/etna/2024-01-01.tif"), tmp_path / "a")


@pytest.mark.parametrize(
    ("name", "is_found"),
    [
        ("2024-01-01", True),
        ("etna/2024-01-01.tif", True),
        (r"C:\\Users\\x\\Etna\\2024-01-01.TIF", True),
        ("stromboli/2024-01-01.tif", False),
        ("/gone/stromboli/2024-01-01.tif", False),
    ],
)
def test_the_nearest_folder_must_agree(etna, name, is_found):
    assert bool(SceneNames(etna.snapshot()).find(name)) == is_found


def test_remove_takes_no_other_file_for_the_scene(etna, tmp_path, monkeypatch):
    scene(tmp_path / "2023/etna/2024-01-01.tif", seed=2)
    monkeypatch.chdir(tmp_path / "stromboli")
    for name in (
        tmp_path / "2023/etna/2024-01-01.tif",
        "2022/etna/2024-01-01.tif",
        "2024-01-01.tif",
    ):
        with pytest.raises(ImgretError, match="nothing was removed"):
            etna.remove(name)
    (tmp_path / "link").symlink_to(tmp_path / "2024/etna")
    assert len(etna.remove(tmp_path / "link/2024-01-01.tif")) == 1


def test_a_scene_whose_file_has_gone_is_removed_by_its_path(etna, tmp_path):
    shutil.rmtree(tmp_path / "2024")
    assert len(etna.remove("etna/2024-01-01.tif")) == 1

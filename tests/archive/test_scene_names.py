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


@pytest.mark.parametrize(
    "name", ["./s.tif", "../s.tif", "/in/s.tif", "in/s.tif", "s.tiff", "old/in"]
)
def test_remove_takes_no_scene_for_a_path_that_is_not_its_own(tmp_path, monkeypatch, name):
    archive = archive_of(scene(tmp_path / "old/in#2/in/s.tif"), tmp_path / "a")
    (tmp_path / "in").mkdir()
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ImgretError, match="nothing was removed"):
        archive.remove(name)


def test_a_folder_that_is_only_a_date_does_not_tell_volcanoes_apart(tmp_path):
    names = SceneNames(archive_of(scene(tmp_path / "etna/2024/s.tif"), tmp_path / "a").snapshot())
    assert names.find("/data/etna/2024/s.tif") and names.find("2024/s.tif")
    assert not names.find("/data/stromboli/2024/s.tif")

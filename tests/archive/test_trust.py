"""An archive is data: its receivers and code act only for a user who set or accepted them."""

import json
import shutil
import sys

import pytest
from builders import archive_of, cli, ground, ingest, scene, with_lava

import imgret
from imgret.errors import ImgretError
from imgret.features.extractor import load_extractor


@pytest.fixture
def become(tmp_path, monkeypatch):
    def become(user):
        monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / user))

    become("maker")
    return become


@pytest.fixture
def watched(tmp_path, become):
    example = scene(tmp_path / "example.tif", with_lava(ground()))
    archive = archive_of(example, tmp_path / "theirs")
    archive.add_watch("lava", example, notify=tmp_path / "out/alerts.jsonl")
    return shutil.copytree(archive.folder, tmp_path / "copy")


def erupt(folder, archive, seed=1):
    return ingest(scene(folder / f"new{seed}.tif", with_lava(ground(seed))), archive)


def test_the_makers_own_copy_sends_its_alerts(tmp_path, watched):
    assert erupt(tmp_path, watched).undelivered == []
    assert (tmp_path / "out/alerts.jsonl").exists()


def test_a_colleagues_alerts_wait_until_they_are_accepted(tmp_path, watched, become):
    become("colleague")
    result = erupt(tmp_path, watched)
    (request,) = result.undelivered
    assert result.alerts == 1 and not (tmp_path / "out").exists()
    assert "alerts.jsonl" in request and request in cli("info", "--archive", watched).stdout
    assert "alerts.jsonl" in cli(*request.split("run: imgret ")[1].split()).stdout
    assert erupt(tmp_path, watched, 2).undelivered == []
    sent = map(json.loads, (tmp_path / "out/alerts.jsonl").read_text().splitlines())
    assert [alert["scene"] for alert in sent] == ["new1.tif", "new2.tif"]


def test_removing_the_watch_declines_it(tmp_path, watched, become):
    become("colleague")
    erupt(tmp_path, watched)
    imgret.Archive.open(watched).remove_watch("lava")
    assert erupt(tmp_path, watched, 2).undelivered == []
    assert not (tmp_path / "out").exists()


def test_a_request_keeps_a_webhooks_secret(tmp_path, watched, become):
    archive = imgret.Archive.open(watched)
    archive.add_watch("hook", tmp_path / "example.tif", notify="http://127.0.0.1:9/secret")
    become("colleague")
    request = archive.info()["unaccepted"]
    assert "127.0.0.1:9" in request and "secret" not in request


def test_code_is_not_imported_until_it_is_accepted(tmp_path, become, monkeypatch):
    (tmp_path / "their_model.py").write_text(
        "def describe(tiles, roles): return tiles.mean((2, 3))"
    )
    monkeypatch.syspath_prepend(tmp_path)
    first = scene(tmp_path / "first.tif")
    archive_of(first, tmp_path / "a", features="their_model:describe")
    del sys.modules["their_model"]
    load_extractor.cache_clear()

    become("colleague")
    archive = imgret.Archive.open(tmp_path / "a")
    assert archive.query(archive.list()[0].tile)
    with pytest.raises(ImgretError, match=r"their_model:describe.*imgret accept"):
        archive.query(first)
    with pytest.raises(ImgretError, match="imgret accept"):
        imgret.ingest(scene(tmp_path / "second.tif", seed=1), archive.folder, workers=0)
    assert "their_model" not in sys.modules
    assert archive.accept().code == ("their_model:describe",)
    assert archive.query(first)

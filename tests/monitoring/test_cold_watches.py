"""Watches on kinds of ground, and on things."""

import shutil

import numpy as np
import pytest
from builders import archive_of, at, ground, ingest, scene
from PIL import Image
from things import CROSS, RING, field, with_stripes

import imgret
from imgret.errors import InputError


@pytest.fixture
def own(fields, tmp_path):
    return imgret.Archive.open(shutil.copytree(fields.folder, tmp_path / "own"))


def arrive(archive, tmp_path, **scenes):
    for number, (name, things) in enumerate(scenes.items()):
        field(
            tmp_path / "new" / f"{name}.tif",
            things,
            10 + number,
            transform=at(north=20_000 * (number + 1)),
        )
    ingest(tmp_path / "new", archive.folder, features=None)


def test_a_watch_on_a_thing_alerts_on_new_ones_with_their_boxes(own, tmp_path):
    assert own.add_watch("crosses", CROSS, RING, group="match").group == "match"
    crosses = [("cross", 100, 200, 0), ("cross", 300, 90, 0)]
    arrive(own, tmp_path, crosses=crosses, rings=[("ring", 200, 200, 0)], bare=[])
    (alert,) = own.alerts()
    assert (alert["scene"], alert["matches"], alert["width"]) == ("crosses.tif", 2, 44)
    assert min(abs(alert["col"] + 22 - col) for col in (100, 300)) < 10
    assert alert["distance"] <= alert["threshold"] and "2 matches for crosses" in alert["text"]
    assert (np.asarray(Image.open(alert["picture"])) == (255, 225, 0)).all(-1).sum() > 1000


def test_a_watch_on_a_thing_keeps_to_its_filter(own, tmp_path):
    own.add_watch("none", CROSS, group="match", where="lat < 0")
    arrive(own, tmp_path, crosses=[("cross", 100, 200, 0)])
    assert not own.alerts()


def test_annotations_can_set_its_threshold(own, tmp_path):
    (tmp_path / "scenes.csv").write_text("scene,grade\na.tif,1\nb.tif,1\nc.tif,0\n")
    watch = own.add_watch("crosses", CROSS, group="match", annotations=tmp_path / "scenes.csv")
    distances = {hit.scene: hit.distance for hit in own.query(CROSS, group="match", k=3)}
    assert distances["b.tif"] <= watch.threshold < distances["c.tif"]


def test_a_watch_on_things_has_nothing_to_do_with_heat(own):
    with pytest.raises(InputError, match="cold things"):
        own.add_watch("crosses", CROSS, group="match", on="onset")


@pytest.mark.parametrize("count", [1, 3])
def test_a_cold_watch_alerts_on_most_of_its_kind_and_not_just_the_nearest(tmp_path, count):
    def chips(folder, seeds):
        for seed in seeds:
            is_striped = np.full((64, 64), seed % 3 == 0)
            values = with_stripes(ground(seed, 64, 64), is_striped)
            scene(tmp_path / folder / f"{seed}.tif", values, transform=at(east=2000 * seed))
        return tmp_path / folder

    archive = archive_of(chips("old", range(60)), tmp_path / "a")
    watch = archive.add_watch("stripes", ["0.tif", "3.tif", "6.tif"][:count])
    assert "cut-off" in watch.threshold_from
    ingest(chips("new", range(60, 90)), archive.folder)
    alerted = {alert["scene"] for alert in archive.alerts()}
    assert len(alerted) >= 8 and alerted <= {f"{n}.tif" for n in range(60, 90, 3)}

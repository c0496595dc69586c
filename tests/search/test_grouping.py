import pytest
from builders import (
    SAMPLE,
    archive_of,
    at,
    ground,
    scene,
    with_lava,
)

EXAMPLE = SAMPLE / "simulated_flow.tif"


def test_scenes_rank_by_their_best_tile(sample):
    best = {}
    for hit in sample.query(EXAMPLE, k=1000):
        best.setdefault(hit.scene, hit.tile)
    assert [hit.tile for hit in sample.query(EXAMPLE, k=30, group="scene")] == list(best.values())


def test_events_join_touching_tiles(lava):
    archive, path, _ = lava
    events = archive.query(path, k=2, group="event")
    assert [(hit.tiles, hit.hot_pixels, hit.hot_area) for hit in events] == [
        (3, 480, 480 * 400),
        (1, 9, 9 * 400),
    ]
    assert events.footprints()[0].area == pytest.approx(3 * events.footprints()[1].area, rel=0.01)


def test_one_eruption_in_two_overlapping_scenes_is_one_event(tmp_path):
    values = with_lava(ground(0, 128, 200), 30, 100)
    scene(tmp_path / "in/west_2020-01-01.tif", values[:, :, :128])
    scene(tmp_path / "in/east_2020-01-01.tif", values[:, :, 72:], transform=at(east=72 * 20))
    (event,) = archive_of(tmp_path / "in", tmp_path / "a", overlap=0.5).list(
        group="event", where="hot_pixels > 0"
    )
    assert event.hot_area == 9 * 400

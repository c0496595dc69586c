"""--group match, on simulated things whose places are known."""

import csv
import json
import shutil

import numpy as np
import pytest
import rasterio
import shapely
from builders import (
    SAMPLE,
    archive_of,
    at,
    cli,
    cli_json,
    geojson,
    ground,
    ingest,
    pixel_box,
    scene,
)
from PIL import Image
from things import CROSS, LADDER, RING, SIDE, field, lie_at, places_of, with_things
from volcano import position

import imgret
from imgret.errors import InputError, SceneError
from imgret.search.matches import asking, finding


def matches(archive, like, **options):
    return archive.query(like, **{"group": "match", "k": 3} | options)


@pytest.mark.parametrize(
    ("kind", "example"), [("cross", CROSS), ("ring", RING), ("ladder", LADDER)]
)
def test_things_are_found_across_the_edges_of_tiles_and_in_any_turn(fields, kind, example):
    assert lie_at(matches(fields, example), places_of(kind))


def test_a_match_has_the_size_of_its_example_upright_or_on_its_side(fields):
    sizes = {hit.scene: (hit.width, hit.height) for hit in matches(fields, LADDER)}
    assert (sizes["a.tif"], sizes["b.tif"]) == ((88, 32), (32, 88))


def test_a_polygon_is_turned_to_fit(fields):
    notched = shapely.box(84, 284, 172, 316) - shapely.box(108, 284, 148, 292)
    example = imgret.Example("a.tif", (84, 284, 88, 32), outline=notched)
    hits = matches(fields, example)
    assert lie_at(hits, places_of("ladder"), pixels=20)
    (diagonal,) = [hit for hit in hits if hit.scene == "c.tif"]
    assert abs(diagonal.width - diagonal.height) < 8


def test_a_match_lies_on_its_tile_and_its_footprint_on_its_box(fields):
    results = matches(fields, CROSS, where="scene = a.tif", k=5)
    for hit, footprint in zip(results, results.footprints(), strict=True):
        box = pixel_box(hit.col, hit.row, hit.col + hit.width, hit.row + hit.height)
        assert shapely.hausdorff_distance(footprint, shapely.geometry.shape(box)) < 2e-4
        assert footprint.contains(shapely.Point(hit.lon, hit.lat))
    _, row, col = results[0].tile.split("-")
    assert int(col) <= 70 < int(col) + 64 and abs(int(row) + 32 - 64) <= 32


def test_no_two_matches_show_the_same_thing(fields):
    hits = matches(fields, RING, k=100)
    assert [hit.distance for hit in hits] == sorted(hit.distance for hit in hits)
    whole = [hit for hit in hits if (hit.width, hit.height) == (44, 44)]
    for first in whole:
        for second in whole[: whole.index(first)]:
            across, down = (
                max(0, 44 - abs(gap)) for gap in (first.col - second.col, first.row - second.row)
            )
            assert first.scene != second.scene or across * down / (2 * 44**2 - across * down) < 0.28


def test_matches_serve_as_examples_and_a_rejected_one_is_not_shown_again(fields):
    crosses, rings = matches(fields, CROSS), matches(fields, RING)
    assert lie_at(matches(fields, [crosses[1].match, crosses[2]]), places_of("cross"))
    both = matches(fields, [CROSS, RING], k=6)
    assert lie_at(both, places_of("cross") + places_of("ring"))
    after = matches(fields, [CROSS, RING], unlike=rings[1:], k=50)
    rejected = [(hit.scene, hit.tile) for hit in rings[1:]]
    assert not [hit for hit in after if (hit.scene, hit.tile) in rejected and hit.distance < 0.5]


def test_a_filter_tests_a_match_and_moves_no_distance(fields):
    everywhere = {hit.scene: hit for hit in matches(fields, CROSS)}
    (later,) = matches(fields, CROSS, after="2024-03", k=1)
    assert later.match == everywhere["c.tif"].match
    assert later.distance == pytest.approx(everywhere["c.tif"].distance, abs=1e-5)
    assert {hit.scene for hit in matches(fields, CROSS, other_scenes=True, k=9)} == {
        "b.tif",
        "c.tif",
    }
    lon = everywhere["a.tif"].lon
    narrow = matches(fields, CROSS, where=[f"lon >= {lon - 1e-4}", f"lon <= {lon + 1e-4}"])
    assert narrow[0].match == everywhere["a.tif"].match
    assert all(abs(hit.lon - lon) <= 1e-4 for hit in narrow)
    assert not matches(fields, CROSS, after="2030")


def test_an_area_holds_only_matches_that_reach_it(fields):
    area = shapely.geometry.shape(pixel_box(250, 250, 300, 300))
    results = matches(fields, CROSS, bbox=area, k=50)
    assert results and all(footprint.intersects(area) for footprint in results.footprints())


def test_within_gives_all_that_are_so_near(fields):
    fourth = matches(fields, CROSS, k=4)[3].distance
    assert lie_at(matches(fields, CROSS, k=None, within=fourth * 0.99), places_of("cross"))


def test_screening_finds_what_a_look_at_every_tile_does(fields, monkeypatch):
    exact = matches(fields, RING, exact=True)
    monkeypatch.setattr(asking, "CLOSE_LOOK", 20 * 64 * 64)
    monkeypatch.setattr(finding, "PART_CELLS", 16)
    screened = matches(fields, RING)
    assert (exact.method, screened.method) == ("exact", "screened")
    assert lie_at(screened, places_of("ring"))


def test_exports_hold_each_box(fields, tmp_path):
    outputs = [tmp_path / name for name in ("hits.csv", "hits.geojson", "hits.png")]
    results = matches(fields, LADDER, k=2, output=[*outputs, f"{tmp_path}/chips/"])
    rows = list(csv.DictReader(outputs[0].read_text().splitlines()))
    assert [(row["match"], int(row["width"])) for row in rows] == [
        (h.match, h.width) for h in results
    ]
    (feature, _) = json.loads(outputs[1].read_text())["features"]
    assert shapely.geometry.shape(feature["geometry"]).equals(results.footprints()[0])
    (own,) = [hit for hit in results if hit.scene == "a.tif"]
    with rasterio.open(tmp_path / "chips" / f"{own.tile}.tif") as chip:
        assert chip.shape == (32, 88)
        assert (chip.bounds.left, chip.bounds.top) == at() * (own.col, own.row)
    is_yellow = (np.asarray(Image.open(outputs[2])) == (255, 225, 0)).all(-1)
    assert all(cell.sum() > 300 for cell in np.array_split(is_yellow, 3, axis=1))


def test_the_command_shows_each_id_and_tells_of_matches_for_a_box(fields):
    query = ("query", "--archive", fields.folder, "--like", CROSS)
    best = cli_json(*query, "--group", "match")["hits"][0]
    assert best["match"] in cli(*query, "--group", "match").stdout
    assert "--group match" in cli(*query).stdout


@pytest.mark.parametrize(
    "options", [{"overlap": 0.5}, {"tile_size": 50}, {"tile_size": 200}, {"resolution": 16}]
)
def test_cells_lie_in_place_however_tiles_are_cut(fields, tmp_path, network, options):
    archive = archive_of(fields.folder.parent / "in", tmp_path / "a", features=network, **options)
    assert lie_at(matches(archive, CROSS), places_of("cross"))


def test_matches_outlive_merges_removals_and_their_sources(fields, tmp_path, network):
    sources = sorted(shutil.copytree(fields.folder.parent / "in", tmp_path / "in").iterdir())
    for source in sources:
        archive = archive_of(source, tmp_path / "a", features=network)
    assert lie_at(matches(archive, CROSS), places_of("cross"))
    archive.remove(sources[1])
    shutil.rmtree(tmp_path / "in")
    results = matches(archive, CROSS, k=2)
    assert lie_at(results, places_of("cross")[::2])
    assert "stored cells" in results.like[0].stands_for


def test_names_and_order_of_files_change_no_match(fields, tmp_path, network):
    (tmp_path / "in").mkdir()
    for old, new in zip("abc", "zyx", strict=True):
        shutil.copy(fields.folder.parent / "in" / f"{old}.tif", tmp_path / "in" / f"{new}.tif")
    renamed = archive_of(tmp_path / "in", tmp_path / "a", features=network)
    ours, theirs = matches(fields, CROSS, k=10), matches(renamed, "z" + CROSS[1:], k=10)
    assert [hit.match for hit in ours] == [hit.match for hit in theirs]


def test_no_match_lies_on_fill(tmp_path, network):
    values = with_things(ground(0, SIDE, SIDE), [("cross", 70, 64, 0)])
    values[:, :, 230:] = 0
    archive = archive_of(
        scene(tmp_path / "a.tif", values, nodata=0), tmp_path / "a", features=network
    )
    assert max(hit.col + hit.width / 2 for hit in matches(archive, CROSS, k=200)) < 240
    with pytest.raises(SceneError, match="no valid pixel"):
        matches(archive, "a.tif@300,100,40,40")


def test_a_scene_smaller_than_a_cell_has_no_match_and_does_no_harm(fields, tmp_path, network):
    tiny = scene(tmp_path / "tiny.tif", ground(1, 3, 3))
    archive = archive_of(tiny, tmp_path / "a", features=network)
    assert not matches(archive, f"{fields.folder.parent}/in/{CROSS}")


@pytest.mark.parametrize(
    "options", [{"features": "classic"}, {"features": "resnet18", "chips": True}]
)
def test_without_cells_the_hits_are_tiles_and_say_so(tmp_path, network, options, caplog):
    archive = archive_of(field(tmp_path / "a.tif", []), tmp_path / "a", **options)
    results = matches(archive, CROSS)
    assert [hit.tile for hit in results] == [hit.tile for hit in archive.query(CROSS, k=3)]
    assert "whole tiles, not matches" in results.note and results.note in caplog.text
    assert results.to_dict()["note"] == results.note


def test_the_matches_of_heat_are_events(tmp_path, network):
    ingest(SAMPLE / "scenes", tmp_path / "a", features=network, before="2024-03")
    archive = imgret.Archive.open(tmp_path / "a")
    results = matches(archive, SAMPLE / "simulated_flow.tif")
    assert results.hits == archive.query(SAMPLE / "simulated_flow.tif", group="event", k=3).hits
    assert "events" in results.note
    assert matches(archive, SAMPLE / "simulated_flow.tif", weight={"heat": 0})[0].match


def test_what_cannot_be_a_match_is_refused(fields, tmp_path):
    with pytest.raises(InputError, match="do not apply"):
        matches(fields, CROSS, metric="cosine")
    wide = scene(tmp_path / "wide.tif", ground(0, 64, 1200))
    with pytest.raises(InputError, match="1,100 pixels long"):
        matches(fields, f"{wide}@0,0,1100,60")


def test_each_polygon_of_a_file_is_an_example(fields, tmp_path):
    boxes = [(pixel_box(48, 42, 92, 86), {}), (pixel_box(178, 108, 222, 152), {})]
    boxes.append((pixel_box(300, 300, 302, 302), {}))  # a sliver
    results = matches(fields, f"{geojson(tmp_path / 'two.geojson', boxes)}@2024-01-01", k=6)
    assert len(results.like) == 2
    assert lie_at(results, places_of("cross") + places_of("ring"))


def test_a_point_stands_for_the_ground_round_it(fields):
    lon, lat = position(130, 200)
    assert lie_at(matches(fields, f"{lon},{lat}@2024-01-01"), places_of("ring"))


@pytest.mark.parametrize("box", ["300,200,32,32", "10,330,70,60", "0,0,400,400"])
def test_an_example_in_the_archive_comes_first_however_plain(fields, box):
    hit = matches(fields, f"a.tif@{box}")[0]
    assert (hit.scene, f"{hit.col},{hit.row},{hit.width},{hit.height}") == ("a.tif", box)


def test_a_small_white_thing_is_not_left_out_as_cloud(fields, tmp_path):
    values = ground(0, 128, 128)
    values[:, 60:70, 40:90] = 0.5
    (example,) = matches(fields, f"{scene(tmp_path / 'ship.tif', values)}@36,56,58,18").like
    assert "cloud" not in example.stands_for

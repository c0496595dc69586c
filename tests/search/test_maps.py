"""imgret map, on simulated ground whose kinds are known."""

import csv

import numpy as np
import pytest
import rasterio
from builders import SAMPLE, archive_of, at, cli, cli_json, ground, pixel_box, scene, write
from hypothesis import given
from hypothesis import strategies as st
from shapely.geometry import shape
from things import CROSS, LADDER, RING, lie_at, places_of, with_stripes

from imgret.errors import InputError
from imgret.search.odds import CutOff, Odds

# A strip of two tiles by eight, among 64.
IS_STRIPED = np.indices((512, 512))[1] < 128


@pytest.fixture(scope="module")
def strips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("strips")
    for number in range(2):
        values = with_stripes(ground(number, 512, 512), IS_STRIPED)
        scene(folder / "in" / f"{number}.tif", values, transform=at(east=number * 12_800))
    return archive_of(folder / "in", folder / "a")


def is_striped(tile):
    return int(tile.split("-")[2]) < 128


def judged(archive, rounds=2):
    like, unlike = ["0.tif@0,0,64,64"], []
    for _ in range(rounds):
        for hit in archive.map(like, unlike, ask=4).doubtful:
            (like if is_striped(hit.tile) else unlike).append(hit.tile)
    return like, unlike


def test_a_few_judgements_map_a_kind_and_are_never_asked_again(strips):
    like, unlike = judged(strips)
    assert len({*like, *unlike}) == 9
    result = strips.map(like, unlike)
    assert len(result.hits) == 32 and all(is_striped(hit.tile) for hit in result.hits)
    assert result.precision > 0.85 and result.recall > 0.85
    assert len(result.probabilities) == 128
    assert {result.probabilities[tile] for tile in unlike} == {0}
    assert min(hit.probability for hit in result.hits) >= result.cutoff


def test_the_geotiff_lies_on_the_ground_and_is_unknown_between_scenes(strips, tmp_path):
    like, unlike = judged(strips)
    result = strips.map(like, unlike, output=[tmp_path / "all.tif", f"{tmp_path}/each/"])
    with rasterio.open(tmp_path / "all.tif") as file:
        assert (file.bounds.left, file.bounds.top, file.res) == (500_000, 4_180_000, (320, 320))
        assert float(file.tags()["CUTOFF"]) == result.cutoff
        first, gap, second = np.hsplit(file.read(1), [32, 40])
    assert np.isnan(gap).all()
    for values in (first, second):
        assert ((values >= result.cutoff) == IS_STRIPED[::16, ::16]).all()
    with rasterio.open(tmp_path / "each/1_probability.tif") as file:
        assert file.bounds.left == 512_800 and np.array_equal(file.read(1), second)


def test_a_filter_limits_the_map(strips, tmp_path):
    result = strips.map(
        *judged(strips), bbox=shape(pixel_box(1, 1, 255, 127)), output=tmp_path / "m.tif"
    )
    assert len(result.hits) == 4 and len(result.probabilities) == 8
    empty = strips.map("0.tif", after="2030")
    assert (len(empty.hits), len(empty.doubtful), empty.precision) == (0, 0, None)
    with pytest.raises(InputError, match="No tile passes"):
        strips.map("0.tif", after="2030", output=tmp_path / "none.tif")


def test_the_doubtful_table_is_filled_in_and_given_back(strips, tmp_path):
    table = tmp_path / "round.csv"
    arguments = ("map", "--archive", strips.folder, "--like", "0.tif@0,0,64,64")
    cli(*arguments, "--doubtful", table, "--doubtful", tmp_path / "round.png")
    rows = list(csv.DictReader(table.read_text().splitlines()))
    for row in rows[:6]:  # the other four stay open
        row["grade"] = "yes" if is_striped(row["tile"]) else "no"
    with table.open("w") as stream:
        writer = csv.DictWriter(stream, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    result = cli_json(*arguments, "--annotations", table)
    assert len(result["like"]) == 1 + sum(row["grade"] == "yes" for row in rows)
    assert len(result["like"]) + len(result["unlike"]) == 7


def test_another_label_is_a_counter_example_only_in_a_table_of_classes(strips, tmp_path):
    key = strips.query("0.tif", k=1)[0].tile.split("-")[0]
    classes = f"tile,label,grade\n{key}-0-0,stripes,1\n{key}-0-256,plain,1\n"
    (tmp_path / "classes.csv").write_text(classes)
    (tmp_path / "marks.csv").write_text(f"{classes}{key}-0-320,plain,0\n")
    for name, wrong in (("classes.csv", 1), ("marks.csv", 0)):
        assert len(strips.map(annotations=tmp_path / name, label="Stripes").hits.unlike) == wrong
    with pytest.raises(InputError, match=r"several labels.*plain, stripes"):
        strips.map(annotations=tmp_path / "classes.csv")


def test_a_map_of_heat_has_the_hot_tiles_and_no_cold_one(sample):
    hot = {hit.tile for hit in sample.list(group="tile", where="hot_pixels > 0")}
    flow = SAMPLE / "simulated_flow.tif"
    for like in (flow, [flow, min(hot)]):
        result = sample.map(like)
        assert {hit.tile for hit in result.hits} == hot
        assert result.recall > 0.9


def test_a_map_of_boxes_is_one_of_matches(fields, tmp_path):
    table = tmp_path / "boxes.csv"
    table.write_text(
        "scene,col,row,width,height,grade\na.tif,48,42,44,44,1\na.tif,178,108,44,44,0\n"
    )
    result = fields.map(annotations=table, output=f"{tmp_path}/maps/")
    # The cross that is turned by 30° may be a hit, or else the first in doubt.
    assert lie_at([*result.hits, *result.doubtful][:3], places_of("cross"))
    assert lie_at(fields.map(CROSS, group="match").hits[:2], places_of("cross")[:2])
    with rasterio.open(tmp_path / "maps/b_probability.tif") as file:
        values = file.read(1)
    assert values[190 // 8, 256 // 8] >= result.cutoff > values[90 // 8, 90 // 8]


def test_scenes_off_the_earth_get_a_geotiff_each(tmp_path):
    for number in range(2):
        write(tmp_path / "in" / f"{number}.tif", ground(number)[:3], crs=None, transform=None)
    archive = archive_of(tmp_path / "in", tmp_path / "a")
    with pytest.raises(InputError, match=r"no place on the Earth.*folder"):
        archive.map("0.tif", output=tmp_path / "m.tif")
    archive.map("0.tif", output=f"{tmp_path}/maps/")
    assert len(list((tmp_path / "maps").iterdir())) == 2


@given(st.lists(st.floats(0, 1), min_size=1, max_size=40))
def test_the_estimates_are_the_means_of_the_probabilities(values):
    probabilities = np.array(values)
    cut = CutOff.best(probabilities)
    passed = probabilities[probabilities >= cut.probability]
    assert 0.25 <= cut.probability <= 0.5
    assert cut.precision == (pytest.approx(passed.mean(), abs=1e-3) if len(passed) else None)
    if len(passed):
        assert cut.recall == pytest.approx(passed.sum() / probabilities.sum(), abs=1e-3)


@pytest.mark.parametrize(("wrong_at", "moves"), [(0.45, np.less), (2.0, np.greater)])
def test_judgements_move_the_odds(wrong_at, moves):
    is_right = np.arange(20) < 10
    distances = np.where(is_right, wrong_at / 3, wrong_at)
    odds = Odds(0.5).in_view_of(is_right, lambda is_used: distances[~is_used])
    assert moves(odds.even, 0.5)
    assert odds.probabilities(np.array([odds.distance_at(0.3)])) == pytest.approx(0.3, abs=1e-5)


def test_once_all_things_are_judged_nothing_else_is_likely(fields):
    rings = fields.query(RING, group="match", k=3)
    result = fields.map(rings)
    assert lie_at(result.hits, places_of("ring"))
    assert max(hit.probability for hit in result.doubtful) < 0.3


def test_a_diagonal_match_is_judged_as_itself_through_a_table(fields, tmp_path):
    (diagonal,) = fields.query(LADDER, group="match", k=1, where="scene = c.tif")
    table = tmp_path / "round.csv"
    for grade in ("yes", "no"):
        table.write_text(f'match,grade\n"{diagonal.match}",{grade}\n')
        hits = fields.map(LADDER, annotations=table, group="match").hits
        assert [hit.match for hit in hits if hit.scene == "c.tif"] == [diagonal.match] * (
            grade == "yes"
        )


def test_answers_are_not_overwritten_and_an_open_round_is_no_error(strips, tmp_path):
    table = tmp_path / "round.csv"
    for _ in range(2):
        first = strips.map("0.tif", doubtful=table)
    assert strips.map("0.tif", annotations=table).probabilities == first.probabilities
    table.write_text(answered := table.read_text().replace("?", "maybe", 1))
    with pytest.raises(InputError, match="has been filled in"):
        strips.map("0.tif", doubtful=table)
    assert table.read_text() == answered
    with pytest.raises(InputError, match="Write yes, no"):
        strips.map("0.tif", annotations=table)


def test_heat_is_tried_after_many_wrong_cold_hits_but_is_no_hit_of_a_map(sample):
    cold = sample.list(group="tile", where="confidence = 0")[0]
    wrong = sample.query(cold, k=11)[1:]
    assert any(hit.hot_pixels for hit in sample.query(cold, wrong, k=10))
    assert not any(hit.hot_pixels for hit in sample.map(cold, wrong).hits)

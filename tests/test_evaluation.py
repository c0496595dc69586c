import re

import geopandas
import numpy as np
import pytest
from builders import (
    SAMPLE,
    archive_of,
    at,
    cli,
    cli_json,
    geojson,
    ground,
    pixel_box,
    scene,
    square,
    with_lava,
    write,
)

import imgret
from imgret.errors import InputError

LABELS = SAMPLE / "annotations.csv"
DAYS = ("2020-01-01", "2020-02-01", "2020-03-01", "2020-04-01")


def evaluate(archive, annotations=LABELS, **options):
    return imgret.evaluate(archive, annotations, **{"label": "eruption"} | options)


def ranked_count(query):
    return sum(query[f"{name}_10"] for name in ("tp", "fp", "fn", "tn"))


@pytest.fixture(scope="module")
def series(tmp_path_factory):
    """Four dates of one place, in nine overlapping tiles. The first three have lava at (60, 60), in four tiles."""
    folder = tmp_path_factory.mktemp("series")
    for number, day in enumerate(DAYS):
        scene(folder / f"in/{day}.tif", with_lava(ground(number), 58, 58, 4 * (number < 3), 4))
    return archive_of(folder / "in", folder / "a", overlap=0.5)


def test_scores_are_those_of_real_queries(sample):
    result = evaluate(sample, hold_out="Site")
    assert len(result.queries) == 12 and [system["name"] for system in result.systems] == [
        "imgret",
        "hot-pixel count",
        "chance",
    ]
    for query in result.queries:
        hits = sample.query(query["query"], k=25, group="scene", where=f"site != {query['group']}")
        ranks = [hit.rank for hit in hits if hit.attributes["label"] == "eruption"]
        assert (
            query["map"] == pytest.approx(np.mean(np.arange(1, len(ranks) + 1) / ranks)) and ranked_count(query) == 20
        )


@pytest.mark.parametrize(
    ("options", "left"),
    [({}, 24), ({"hold_out_km": 100}, 10), ({"hold_out_days": 8}, 20), ({"hold_out": "sensor"}, 10)],
)
def test_what_a_query_may_not_find(sample, options, left):
    assert ranked_count(evaluate(sample, **options).queries[0]) == left


def test_overlapping_tiles_are_left_out_and_an_object_counts_once(series, tmp_path):
    polygons = geojson(
        tmp_path / "p.geojson",
        [(pixel_box(58, 58, 62, 62), {"label": "eruption", "start": "2020-01", "end": "2020-03"})],
    )
    counts = {level: evaluate(series, polygons, level=level).queries for level in ("object", "tile", "scene")}
    assert {level: (len(found), found[0]["num_rel"], found[0]["map"]) for level, found in counts.items()} == {
        "object": (3, 2, 1), "tile": (12, 8, 1), "scene": (3, 2, 1),
    }  # fmt: skip
    assert ranked_count(counts["tile"][0]) == 36 - 4


def annotation_files(folder, archive):
    lon, lat = pixel_box(60, 60, 61, 61)["coordinates"][0][0]
    x, y = at() * (60, 60)
    tables = {
        "pixels.csv": ["scene,col,row,radius", *(f"{day}.tif,60,60,2" for day in DAYS[:3])],
        "degrees.csv": ["Longitude;Latitude;Date", *(f"{lon};{lat};{day}".replace(".", ",") for day in DAYS[:3])],
        "map.csv": ["x,y,epsg,radius,from,to", f"{x},{y},32633,30,2020-01-01,15 March 2020"],
        "scene_map.csv": ["file,x,y", *(f"C:\\data\\in\\{day}.TIF,{x},{y}" for day in DAYS[:3])],
    }
    for name, lines in tables.items():
        (folder / name).write_text("\n".join(lines))
    features = [(pixel_box(58, 58, 62, 62), {"date": day}) for day in DAYS[:3]]
    frame = geopandas.read_file(geojson(folder / "shapes.geojson", features))
    frame.to_crs(3857).to_file(folder / "shapes.gpkg")
    frame.assign(date=DAYS[:3]).to_crs(32633).to_file(folder / "shapes.shp")
    mask = np.zeros((128, 128), np.uint8)
    mask[58:62, 58:62] = 1
    for day in DAYS[:3]:
        write(folder / f"masks/{day}_mask.png", mask[::2, ::2], driver="PNG", crs=None, transform=None)
        write(folder / f"placed/lava_{day}.tif", mask)
    return [folder / name for name in (*tables, "shapes.geojson", "shapes.gpkg", "shapes.shp", "masks", "placed")]


def test_every_kind_of_annotation_gives_the_same_task(series, tmp_path):
    for path in annotation_files(tmp_path, series):
        result = imgret.evaluate(series, path)
        assert (result.protocol["level"], result.protocol["items"], len(result.queries)) == ("object", 27, 3), path.name
        assert result.mean["map"] == 1 and not result.unmatched


def test_annotations_that_match_nothing_are_reported(series, tmp_path):
    here = pixel_box(58, 58, 62, 62)
    features = [
        (here, {"date": DAYS[0]}),
        (here, {"date": DAYS[1]}),
        (here, {"date": "1999-01-01"}),
        (square(1, 1, 2, 2), {}),
    ]
    output = cli(
        "evaluate", "--archive", series.folder, "--annotations", geojson(tmp_path / "p.geojson", features)
    ).stdout
    assert re.search(r"feature 3 +no scene there is dated 1999-01-01\n.*feature 4 +no scene lies there", output)


def test_unjudged_items_count_or_are_skipped(series, tmp_path):
    (tmp_path / "l.csv").write_text(f"scene,label\n{DAYS[0]},yes\n{DAYS[1]},TRUE\n{DAYS[3]},0\n")
    counted, skipped = (imgret.evaluate(series, tmp_path / "l.csv", unjudged=way) for way in ("irrelevant", "skip"))
    assert (counted.protocol["unjudged_items"], ranked_count(counted.queries[0]), ranked_count(skipped.queries[0])) == (
        1,
        3,
        2,
    )


def test_several_graded_labels(series, tmp_path):
    (tmp_path / "l.csv").write_text(
        f"scene,label,grade\n{DAYS[0]},lava;snow,3\n{DAYS[1]},Lava,1\n{DAYS[3]},lava|snow,2\n"
    )
    result = imgret.evaluate(series, tmp_path / "l.csv")
    assert [(part["label"], part["queries"]) for part in result.broken_down("label")] == [("lava", 3), ("snow", 2)]
    assert result.queries[0]["ndcg"] < 0.9  # the grade 2 scene is cold, and comes last


def test_class_folders(tmp_path):
    for seed in range(6):
        scene(
            tmp_path / f"in/{'hot' if seed % 2 else 'cold'}/{seed // 2}.tif",
            with_lava(ground(seed), height=3 * (seed % 2)),
        )
    archive = archive_of(tmp_path / "in", tmp_path / "a", chips=True)
    result = cli_json("evaluate", "--archive", archive.folder, "--annotations", "folders")
    assert (result["mean"]["map"], len(result["queries"])) == (1, 6) and result["baselines"]["chance"]["map"] < 0.7
    (tmp_path / "l.csv").write_text("scene,label\n0.tif,x\n")
    with pytest.raises(InputError, match=r"line 2.*could be"):
        imgret.evaluate(archive, tmp_path / "l.csv")


def test_a_queries_file(sample, tmp_path):
    own = "simulated_elm_2024-04-22.tif"
    (tmp_path / "q.csv").write_text(
        f"query,example,site\nflow,{SAMPLE / 'simulated_flow.tif'},ALDER\nown,{SAMPLE / 'scenes' / own},\n"
    )
    queries = evaluate(sample, queries=tmp_path / "q.csv", hold_out="site").queries
    assert [(query["query"], query["group"], ranked_count(query)) for query in queries] == [
        ("flow", "alder", 20),
        ("own", "elm", 20),
    ]
    assert [ranked_count(query) for query in evaluate(sample, queries=tmp_path / "q.csv").queries] == [25, 24]


def test_assessors(series, tmp_path):
    votes = {"ana": "1110", "ben": "1100", "cy": "1101"}
    rows = [f"{day},eruption,{vote},{name}" for name, own in votes.items() for day, vote in zip(DAYS, own, strict=True)]
    (tmp_path / "l.csv").write_text("\n".join(["scene,label,grade,assessor", *rows]))
    result = evaluate(series, tmp_path / "l.csv")
    study = result.studies["assessors"]
    assert len(result.queries) == 2 and study["agreement"][0] == {"assessors": ["ana", "ben"], "items": 4, "kappa": 0.5}
    assert study["ceiling"]["ana"] == pytest.approx({"set_P": 2 / 3, "set_recall": 1, "set_F": 0.8})
    assert study["scores"]["ana"] == evaluate(series, tmp_path / "l.csv", assessor="Ana").mean
    assert study["scores"]["cy"]["map"] < study["scores"]["ana"]["map"] == 1


def test_a_threshold_is_chosen_and_scored_on_different_sites(sample):
    split = evaluate(sample, dev=0.5).studies["split"]
    test = split["test"]
    assert len(split["development_groups"]) == 2 and test["tp"] + test["fp"] + test["fn"] + test["tn"] == pytest.approx(
        14
    )


def test_feedback_is_scored_on_the_rest(series, tmp_path):
    (tmp_path / "l.csv").write_text("scene\n" + "\n".join(DAYS[:3]))
    rounds = imgret.evaluate(series, tmp_path / "l.csv", feedback=1, rounds=2).studies["feedback"]
    # One relevant scene is left after the first round, and none after the second.
    assert [(entry["judged"], entry["with_feedback"]) for entry in rounds] == [
        (1, {"map": 1, "P_10": pytest.approx(0.1)})
    ]


def test_trec_round_trip_and_comparison(sample, tmp_path):
    run, qrels = tmp_path / "ours.run", tmp_path / "ours.qrels"
    arguments = ("evaluate", "--archive", sample.folder, "--annotations", LABELS, "--label", "eruption")
    ours = cli_json(*arguments, "--write-run", run, "--write-qrels", qrels, "-o", tmp_path / "q.csv")["mean"]
    assert imgret.evaluate(run=run, qrels=qrels).mean == pytest.approx(ours)
    assert imgret.evaluate(sample, qrels).mean == pytest.approx(ours)
    other = archive_of(SAMPLE / "scenes", tmp_path / "other", tile_size=96)
    _, same, blind, coarse, *_ = evaluate(sample, compare=[run, "heat=0", other.folder]).systems
    assert (same["difference"]["map"], same["difference"]["p"]) == (0, 1)
    assert blind["difference"]["map"] < -0.1 and coarse["mean"] == evaluate(other).mean


def test_the_report_stands_alone_and_keeps_text_as_text(sample, tmp_path):
    (tmp_path / "l.csv").write_text(
        LABELS.read_text().replace(",alder,", ",<script>x</script>,") + "gone.tif,eruption,,,\n"
    )
    imgret.write_report(
        evaluate(sample, tmp_path / "l.csv", hold_out="site", within=3, feedback=3), tmp_path / "r.html"
    )
    page = (tmp_path / "r.html").read_text()
    assert "<script" not in page and "&lt;script&gt;" in page and "the archive has no gone.tif" in page
    assert page.count('src="data:image/svg') == 4 and page.count("src=") == page.count('src="data:') > 40


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"label": "lava"}, "eruption, none"),
        ({"hold_out": "volcano"}, "volcano"),
        ({"hold_out": "origin"}, "hold out less"),
    ],
)
def test_mistakes_are_named(sample, options, cause):
    with pytest.raises(InputError, match=cause):
        evaluate(sample, **options)


def test_the_label_and_the_date_under_other_names(series, tmp_path):
    here = pixel_box(58, 58, 62, 62)
    features = [(here, {"status": "eruption" if day in DAYS[:2] else "none", "acq_date": day}) for day in DAYS]
    path = geojson(tmp_path / "p.geojson", features)
    assert len(evaluate(series, path).queries) == 2
    with pytest.raises(InputError, match="no column holds the label 'fire'"):
        evaluate(series, path, label="fire")


def test_an_input_is_never_overwritten(sample, tmp_path):
    (path := tmp_path / "l.csv").write_text(LABELS.read_text())
    with pytest.raises(InputError, match="also an input"):
        evaluate(sample, path, output=path)
    area = geojson(tmp_path / "p.geojson", [(square(-76, 37, -75, 38), {})])
    assert (
        "also an input"
        in cli("query", "--archive", sample.folder, "--like", f"{area}@2024", "-o", area, status=2).stderr
    )

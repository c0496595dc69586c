"""An analyst's week, from a folder of downloads to an archive passed on to a colleague."""

import json
import shutil

from builders import cli, cli_json, geojson, ground, landsat, pixel_box, safe, with_lava

QUICK = ("--features", "classic", "--workers", 0)


def test_the_week(tmp_path):
    downloads, archive = tmp_path / "Downloads", ("--archive", tmp_path / "archive")
    flow, fire = (20, 20, 40, 5), (90, 70, 1, 50)
    for seed, (day, shape) in enumerate(
        {"20210201": flow, "20210211": flow, "20210221": fire, "20210303": (0, 0, 0, 0)}.items()
    ):
        product = safe(tmp_path / day, with_lava(ground(seed), *shape) * 1e4 + 1000, day=day)
        shutil.make_archive(downloads / product.name, "zip", product.parent)
    landsat(
        downloads / "landsat", (with_lava(ground(9), 14, 14, 26, 3) + 0.2) / 2.75e-5, day="20210215"
    )
    (downloads / "cut.tar").write_bytes(b"half a download")

    # Monday: what is there, then the index.
    plan = cli_json("ingest", downloads, "--dry-run", *QUICK, status=1)["products"]
    assert sorted(product["status"] for product in plan) == ["new"] * 5 + ["refused"]
    assert cli_json("ingest", downloads, *archive, *QUICK, status=1)["scenes"] == 5

    # Tuesday: a polygon and a date, within one area and period, without its own scene.
    drawn = geojson(tmp_path / "flow.geojson", [(pixel_box(0, 0, 64, 64), {})])
    search = (
        "query",
        *archive,
        "--like",
        f"{drawn}@2021-02-01",
        "--group",
        "event",
        "--other-scenes",
        "-k",
        3,
    )
    limits = ("--bbox", "14.9,37.6,15.1,37.8", "--after", "2021-02", "--before", "2021-02")
    hits = cli_json(*search, *limits, "-o", tmp_path / "hits.png", "-o", tmp_path / "hits.gpkg")[
        "hits"
    ]
    assert {hit["date"] for hit in hits} == {"2021-02-11", "2021-02-15", "2021-02-21"}

    # Wednesday: the fire is wrong.
    (wrong,) = [hit["tile"] for hit in hits if hit["date"] == "2021-02-21"]
    assert {hit["date"] for hit in cli_json(*search, "--unlike", wrong)["hits"][:2]} == {
        "2021-02-11",
        "2021-02-15",
    }

    # Thursday: dated polygons, one of which matches no scene.
    days = {
        "2021-02-01": "north",
        "2021-02-11": "south",
        "2021-02-15": "south",
        "2020-01-01": "north",
    }
    features = [
        (pixel_box(20, 20, 25, 60), {"date": day, "site": site}) for day, site in days.items()
    ]
    scores = cli_json(
        "evaluate",
        *archive,
        "--annotations",
        geojson(tmp_path / "all.geojson", features),
        "--hold-out",
        "site",
    )
    assert [group["group"] for group in scores["groups"]] == ["north", "south"] and len(
        scores["unmatched"]
    ) == 1

    # Friday: a saved query meets a new scene, and the archive goes to a colleague.
    cli(
        "watch",
        "add",
        "flows",
        *archive,
        "--like",
        f"{drawn}@2021-02-01",
        "--notify",
        tmp_path / "alerts.jsonl",
    )
    safe(downloads, with_lava(ground(5), *flow) * 1e4 + 1000, day="20210308")
    assert cli_json("ingest", downloads, *archive, *QUICK, status=1)["scenes"] == 1
    assert json.loads((tmp_path / "alerts.jsonl").read_text())["date"] == "2021-03-08"
    shutil.move(archive[1], tmp_path / "colleague")
    shutil.rmtree(downloads)
    assert (
        cli_json("query", "--archive", tmp_path / "colleague", "--like", wrong)["hits"][0]["tile"]
        == wrong
    )

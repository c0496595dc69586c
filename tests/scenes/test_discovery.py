import shutil

from builders import (
    ROLES,
    archive_of,
    cli_json,
    flat,
    ground,
    ingest,
    landsat,
    safe,
    with_lava,
)

import imgret


def sentinel_2(values):
    return values * 1e4 + 1000


def test_a_folder_of_downloads(tmp_path):
    downloads, values = tmp_path / "Down loads #1?!", with_lava(ground())
    zipped = safe(tmp_path / "s", sentinel_2(values), suffix="jp2")
    shutil.make_archive(downloads / zipped.name, "zip", zipped.parent)
    shutil.make_archive(
        downloads / "landsat", "tar", landsat(tmp_path / "l", (values + 0.2) / 2.75e-5)
    )
    safe(downloads, sentinel_2(ground(1)), day="20190701", level="1C")
    for day in ("20210101", "20210202"):
        landsat(downloads, (ground(2) + 0.2) / 2.75e-5, day=day)
    (downloads / "paper.pdf").write_text("not a raster")
    (downloads / "settings.json").write_text("{}")
    shutil.make_archive(downloads / "other", "zip", downloads, "paper.pdf")
    before = sorted(downloads.rglob("*"))

    plan = cli_json("ingest", downloads, "--dry-run", "--archive", tmp_path / "a", "--workers", 0)
    assert sorted(p["date"] for p in plan["products"]) == [
        "2019-06-01",
        "2019-07-01",
        "2020-09-27",
        "2021-01-01",
        "2021-02-02",
    ]
    assert not (tmp_path / "a").exists()
    archive = archive_of(downloads, tmp_path / "a")
    assert (archive.info()["scenes"], archive.info()["resolution"], archive.info()["bands"]) == (
        5,
        20,
        ROLES,
    )
    hits = archive.query(zipped, k=2, group="scene")
    assert [hit.source for hit in hits] == [
        str(downloads / f"{zipped.name}.zip"),
        str(downloads / "landsat.tar"),
    ]
    imgret.export(hits, f"{tmp_path}/chips/")
    assert sorted(downloads.rglob("*")) == before


def test_one_file_of_a_product_stands_for_it(tmp_path):
    product = landsat(tmp_path / "l", flat(9000))
    assert ingest(next(product.glob("*B4.TIF")), tmp_path / "a").settings["bands"] == ROLES
    assert ingest(product, tmp_path / "a").unchanged == 1
